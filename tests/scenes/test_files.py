import copy
import json
import random
import unicodedata
from pathlib import Path

import pytest

from covey import CoveyError, Dying, FormatError, World, checksum, scenes
from tests.internals import document
from tests.scenes import classes
from tests.scenes.classes import Cargo, Health, Position, Shell, Side, Target, Team, Turret

FILES = Path(__file__).parent / "files"
FIXTURES = pytest.mark.parametrize("name", ["level-1.toml", "level-1.json"])


def spawned(path):
    world = World()
    scenes.read(path, types=[classes]).spawn(world)
    return world


@FIXTURES
def test_format_1_reads_for_good(name):
    world = spawned(FILES / name)
    boss, zoe = world.find("boss"), world.find("Zoë")
    assert len(world) == 3 and Dying in zoe
    assert (boss[Position].x, boss[Position].y) == (10.0, -4.5)
    assert (boss[Health].points, boss[Health].armour) == (250, 0.5)
    assert (boss[Side].team, boss[Side].leader) == (Team.BLUE, zoe.id)
    assert boss[Cargo] == Cargo("café crème", ["rope"], {"fuel": 3})
    assert boss[Target].entity == zoe and not boss.is_enabled(Target)
    assert [child[Turret] for child in boss.children] == [Turret(40.0, Shell(7))]


@FIXTURES
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name, encoding, ending):
    text = (FILES / name).read_text(encoding="utf-8")
    if encoding != "cp1252":
        text = text.replace("Zoë", unicodedata.normalize("NFD", "Zoë"), 1)
    text = text.replace("\n", ending)
    path = tmp_path / f"Château 1{Path(name).suffix.upper()}"
    path.write_bytes(text.encode(encoding))
    assert checksum(spawned(str(path))) == checksum(spawned(FILES / name))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", b"", "ends in .toml or .json"),
        ("a.toml", "version = 1".encode("utf-16-le"), "zero bytes: save the file with"),
        ("a.json", "{}".encode("utf-16-be"), "zero bytes: save the file with"),
        ("a.toml", "[[entities]]\nname = \u201cx\u201d".encode(), "line 2.*curly quotes"),
        ("a.toml", "version\u00a0= 1".encode(), "no-break or invisible space"),
        ("a.toml", b"version = 1\nversion = 1\n", "not valid TOML.*line 2"),
        ("a.toml", b"version = " + b"9" * 5000, "not valid TOML"),
        ("a.json", b" ", "It is empty"),
        ("a.json", b'{\n"entities": [],\n}', r"trailing comma.*\(at line 3\)"),
        ("a.json", b"{\n// note\n}", "line 2.*JSON has no comments"),
        ("a.json", b'{"a": -Infinity}', 'write "nan", "inf" or "-inf"'),
        ("a.json", b'{"entities": [', "not valid JSON.*truncated"),
        ("a.json", b'{"prefabs": {"a": {},\n"\\u0061": {}}}', 'Line 2 repeats the key "a"'),
        ("a.json", b"[]", r'Expected a table with "prefabs" and "entities", but found \[\]'),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FormatError, match=rf"{name}: .*{message}"):
        scenes.read(tmp_path / name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2\nnovelty = 1", "version: It is in scene format 2.*Upgrade Covey"),
        ('version = "1"', 'version: Expected the scene format\'s version, 1, but found "1"'),
        ("[[entitys]]", 'Unknown key "entitys". Did you mean "entities"'),
        ("[entities]", r"Expected a list of entities \(\[\[double"),
        ("[[entities]]\nHealth = {}", 'Unknown key "Health". A component goes under "components"'),
        ('[[entities]]\nextends = "a"', 'an entity names its "prefab"'),
        ("prefabs.a.components.Helth = {}", 'components: Unknown class "Helth".*mean "Health"'),
        ("prefabs.a.components.Dyin = {}", 'Did you mean "Dying"'),
        ('prefabs.a.components."os.system" = {}', r"Unknown class \"os\.system\""),
        ('prefabs.a.components."covey.World" = {}', "World cannot be a component"),
        ("prefabs.a.components.Team = {}", "Team cannot be a component"),
        (
            "prefabs.a.components.Health.pionts = 1",
            'Unknown Health field "pionts".*"points"',
        ),
        ('prefabs.a.components = { Dying = {}, "covey.Dying" = {} }', "the same class"),
        ('prefabs.a.disabled = ["Health"]', r"disabled\[0\]: There is no Health here"),
        ('prefabs.tank = {}\nentities = [{ prefab = "tnak" }]', 'prefab "tnak".*mean "tank"'),
        ('prefabs.a.extends = "b"\nprefabs.b.extends = "a"', 'cycle: "a" -> "b" -> "a"'),
        ('prefabs.a.children = [{ prefab = "a" }]', 'cycle: "a" -> "a"'),
        ('entities = [{ name = "a" }, { name = "a" }]', r"\[1\].*taken by entities\[0\]"),
        (
            'prefabs.a.children = [{ name = "x" }]\n'
            'entities = [{ prefab = "a" }, { prefab = "a" }]',
            "taken by an earlier use of this prefab",
        ),
    ],
)
def test_a_mistake_names_the_file_the_place_and_the_nearest_name(read, text, message):
    with pytest.raises(FormatError, match=rf"level\.toml.*{message}"):
        read(text)


def test_keys_and_brackets_inside_text_are_not_structure(read):
    label = '{"a": 1, "a": 2} \\" ' + "[a." * 200
    entities = [{"components": {"Cargo": {"label": label}}}]
    toml = f"# {'a.' * 200}\n[[entities]]\ncomponents.Cargo.label = '''{label}'''"
    for content in ({"entities": entities}, toml):
        assert read(content).spawn(World())[0][Cargo].label == label


def doubling(levels, leaf):
    prefabs = {f"p{n + 1}": {"children": [{"prefab": f"p{n}"}] * 2} for n in range(levels)}
    return json.dumps({"prefabs": {"p0": leaf, **prefabs}})


def chain(order):
    prefabs = {f"p{n}": {"extends": f"p{n - 1}"} if n else {} for n in order(range(5000))}
    return json.dumps({"prefabs": prefabs})


def heirs():
    prefabs = {"p": {"components": {"Cargo": {"items": ["x"] * 10_000}}}}
    heir = {"prefab": "p", "components": {"Cargo": {"label": "mine"}}}
    return json.dumps({"prefabs": prefabs, "entities": [heir] * 5000})


TOO_MUCH = {
    "heirs.json": (heirs, "entities: It expands to 50,015,000 values"),
    "size.toml": (lambda: "#" * (document.MOST_BYTES + 1), "larger than a scene may be"),
    "lists.json": (lambda: "[" * 1_000_000, "nest more than 64"),
    "lists.toml": (lambda: "a = " + "[" * 1_000_000, "nest more than 64"),
    "some lists.toml": (lambda: "a = " + "[" * 70 + "]" * 70, "nest more than 64"),
    "key.toml": (lambda: '"a".' * 500_000 + "a = 1", "nest more than 64"),
    "chain.json": (lambda: chain(list), "nest more than 64"),
    "backward chain.json": (lambda: chain(reversed), "nest more than 64"),
    "entities.json": (lambda: doubling(30, {}), "p19: It expands to 1,048,575 entities"),
    "values.json": (
        lambda: doubling(15, {"components": {"Cargo": {"items": ["x"] * 1000}}}),
        "values, and one spawn may make 20,000,000",
    ),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_a_file_past_a_limit_is_refused(tmp_path, name):
    make, message = TOO_MUCH[name]
    (tmp_path / name).write_text(make())
    with pytest.raises(FormatError, match=message):
        scenes.read(tmp_path / name, types=[classes])


def outcome(path):
    world = World()
    try:
        scenes.read(path, types=[classes]).spawn(world)
    except FormatError as error:
        assert path.name in str(error) and len(world) == 0
        return "refused"
    return "read"


@FIXTURES
def test_damaged_bytes_are_read_or_refused_cleanly(tmp_path, name):
    rng, clean, seen = random.Random(1), (FILES / name).read_bytes(), set()
    for _ in range(250):
        data = bytearray(clean)
        for _ in range(rng.randint(1, 3)):
            at, source = rng.randrange(len(data)), rng.randrange(len(clean))
            patch = rng.choice([rng.randbytes(1), clean[source : source + rng.randrange(9)]])
            data[at : at + rng.randrange(4)] = patch
        (tmp_path / name).write_bytes(data)
        seen.add(outcome(tmp_path / name))
    assert seen == {"read", "refused"}


def test_any_value_in_any_place_is_read_or_refused_cleanly(tmp_path):
    clean = json.loads((FILES / "level-1.json").read_bytes())
    odd = [None, True, -1, 2**70, 1e308, "", "boss", "heavy", [], [[]], ["Health"], {}, {"": {}}]
    rng, seen = random.Random(2), set()
    for _ in range(400):
        document = copy.deepcopy(clean)
        slots = [(document, key) for key in document]
        for holder, key in slots:
            inner = holder[key]
            if isinstance(inner, dict | list):
                slots += [(inner, k) for k in (inner if type(inner) is dict else range(len(inner)))]
        (holder, key), (other, other_key) = rng.sample(slots, 2)
        holder[key] = copy.deepcopy(rng.choice([*odd, other[other_key]]))
        (tmp_path / "level.json").write_text(json.dumps(document))
        seen.add(outcome(tmp_path / "level.json"))
    assert seen == {"read", "refused"}


def test_a_missing_file_is_coveys_error_and_the_usual_one(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.toml") as caught:
        scenes.read(tmp_path / "absent.toml")
    assert isinstance(caught.value, CoveyError)
