"""What later Pythons and other platforms bring: deferred annotations, lazy imports, frozendict."""

import builtins
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from covey import Entity, FormatError, World, kit, load
from covey.cli import main
from tests.internals import Program, backend, cache_folder

HERE = Path(__file__).parent
HEAD = """
import pathlib, pytest
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, NotRequired, TypedDict
from covey import *
from covey import scenes
if TYPE_CHECKING:
    from elsewhere import Owner, Real, Surface
def setup(world: Owner, n: Real = 1): ...
w = World()
def reloaded(*types):
    save(w, "a.save")
    restore(w, snapshot(w))
    load(other := World(), "a.save", types=types)
    assert checksum(other) == checksum(w)
    return other
def spawned(text, *types):
    pathlib.Path("s.toml").write_text("[[entities]]\\n" + text)
    scenes.read("s.toml", types=types).spawn(w)
    return w.query(types[0]).single()
"""
DEFERRED = {
    "plain class": """
class Hero:
    def __init__(self, hp: int = 3, owner: Owner | None = None):
        self.hp, self.owner = hp, owner
assert spawned("components.Hero = {hp = 2}", Hero).hp == 2
assert reloaded(Hero).query(Hero).single().hp == 2
""",
    "transient fields": """
@dataclass
class Look:
    next: Look | None = None
    a: Transient[Surface] = None
    b: Transient[Surface | None] = None
    c: Transient[Surface] | None = None
    d: Transient[pathlib.Absent] = None
w.spawn(Look(Look(), *[(n for n in "ab")] * 4))
assert reloaded(Look).query(Look).single() == Look(Look())
""",
    "scene": """
class Stats(TypedDict):
    hp: float
    icon: NotRequired[Surface]
class Pair(NamedTuple):
    x: float
    icon: Surface = None
@dataclass
class Look:
    stats: Stats
    pair: Pair
    image: Surface | None = None
look = spawned("components.Look = {stats = {hp = 2}, pair = {x = 1}}", Look)
assert repr(look.stats) == "{'hp': 2.0}" and look.pair == (1, None)
""",
    "behaviour": """
class Hero(Behaviour):
    def process(self, other: Hero, x: int) -> None: ...
    def on_render(self, surface: Surface) -> None:
        self.seen = surface
hero = w.spawn(Hero())[Hero]
w.render("canvas")
assert hero.seen == "canvas"
""",
    "systems": """
@where(having=[])
def early(v: V, q: Query[V]) -> Owner: v.x += len(q)
@packed
class V:
    x: float = 0.0
    def plus(self, other: V) -> V: return V(self.x + other.x)
class Pair(NamedTuple):
    a: Real
def twice(x: Real, by: Real = 2.0) -> Real: return Pair(x).a * by
@compiled
def go(v: V) -> Owner: v.x = twice(v.plus(v).x)
def by_hand(v): v.x += 1
by_hand.__annotations__ = {"v": V}
v = w.spawn(V(1.0))[V]
for system in early, go, where(having=[])(by_hand):
    w.add_system(system)
w.step()
assert v.x == 9
def unknown(p: Owner): ...
with pytest.raises(SystemDefinitionError, match="annotation 'Owner' cannot be resolved"):
    w.add_system(unknown)
@compiled
def guarded(v: V):
    with v: v.x = 0
w.add_system(guarded)
with pytest.raises(CompileError, match="no `with` statement"):
    w.step()
""",
}
PARTS = """
from enum import IntEnum
from covey import packed
SCALE = 3.0
class Mode(IntEnum):
    ON = 1
@packed
class P:
    x: float = 0.0
@packed
class Idle: ...
def half(x): return x / 2
"""
LAZY = """
lazy import math, not_installed
lazy from parts import SCALE, Idle, Mode, P, half
@packed
class Switch:
    mode: Mode
@compiled
def go(p: P): p.x = half(math.sqrt(16.0)) * SCALE
w.add_system(go)
import parts, sys
p = w.spawn(parts.P(), parts.Idle(), Switch(1))[parts.P]
w.step()
assert p.x == 6 and len(reloaded(sys.modules[__name__]).query(parts.Idle)) == 1
"""
FROZEN = """
@dataclass
class Prices:
    table: frozendict[int, list[float]]
prices = spawned("components.Prices = {table = {2 = [1], 1 = []}}", Prices)
before = snapshot(w)
prices.table[2].append(5.0)
restore(w, before)
for world in w, reloaded(Prices):
    assert repr(world.query(Prices).single().table) == "frozendict({2: [1.0], 1: []})"
w.query(Prices).single().table[1].append({frozendict(a=(1, 2)): w.query(Entity).single()})
reloaded(Prices)
RATES = frozendict(low=2.0, high=3.0)
@packed
class Tax:
    rate: float = 0.0
@compiled
def levy(tax: Tax): tax.rate = RATES["high"]
tax = (taxed := World()).spawn(Tax())[Tax]
taxed.add_system(levy)
taxed.step()
assert tax.rate == 3
"""


def since(*version):
    return pytest.mark.skipif(sys.version_info < version, reason=f"needs Python {version}")


either_spelling = pytest.mark.parametrize(
    "first",
    [
        pytest.param("from __future__ import annotations", id="strings"),
        pytest.param("", id="deferred", marks=since(3, 14)),
    ],
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(source):
        Path("parts.py").write_text(PARTS)
        Path("modern.py").write_text(source)
        return Program.from_file("modern.py")

    yield run
    for name in "modern", "parts":
        sys.modules.pop(name, None)


@either_spelling
@pytest.mark.parametrize("case", DEFERRED)
def test_an_annotation_may_name_what_is_not_there_yet(run, first, case):
    assert run(first + HEAD + DEFERRED[case]).settings.parse({"n": "2"}) == {"n": 2}


@since(3, 15)
@either_spelling
def test_lazily_imported_names_are_found(run, first):
    assert run(first + HEAD + LAZY).module.Switch(1).mode.name == "ON"


@since(3, 15)
def test_a_frozendict_is_read_from_a_scene_copied_saved_and_compiled(run):
    assert len(run(HEAD + FROZEN).module.w.query(Entity)) == 1


@dataclass
class Prices:
    table: object


def test_a_saved_frozendict_opens_or_names_the_python_that_it_needs(world):
    file = HERE / "persist" / "fixtures" / "frozendict.save"
    if hasattr(builtins, "frozendict"):
        load(world, file, types=[Prices])
        assert world.query(Prices).single().table == {"a": 1}
    else:
        with pytest.raises(FormatError, match=r"frozendict, which needs Python 3\.15"):
            load(world, file, types=[Prices])


@pytest.mark.parametrize(
    ("system", "machine", "python", "newest"),
    [
        ("linux", "x86_64", "3.15", ["0.68"]),
        ("win32", "AMD64", "3.14", ["0.68"]),
        ("darwin", "arm64", "3.14", ["0.68"]),
        ("darwin", "x86_64", "3.13", ["0.62"]),
        ("darwin", "x86_64", "3.14", []),
        ("emscripten", "wasm32", "3.13", []),
    ],
)
def test_each_platform_asks_for_a_numba_that_it_has(system, machine, python, newest):
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text())["project"]
    place = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    numbas = [Requirement(line) for line in project["dependencies"] if line.startswith("numba")]
    asked = [each.specifier for each in numbas if each.marker.evaluate(place)]
    assert [max(each.filter(["0.62", "0.63", "0.68"])) for each in asked] == newest


def test_a_cache_folder_that_denies_writing_is_tried_once(tmp_path, monkeypatch):
    monkeypatch.setenv("COVEY_CACHE_DIR", str(tmp_path))
    assert (cache_folder(), list(tmp_path.iterdir())) == (tmp_path, [])
    tries = []

    def deny(*arguments):
        tries.append(arguments)
        raise PermissionError

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", deny)
        assert (cache_folder(), len(tries)) == (None, 1)


def test_the_original_pygame_gets_one_message_where_it_will_not_do(run, monkeypatch, capsys):
    pygame = pytest.importorskip("pygame")
    monkeypatch.delattr(pygame, "IS_CE")
    run("import pygame\ndef setup(world): ...")
    assert main(["run", "modern.py", "--headless", "--steps", "1"]) == 0
    assert main(["run", "modern.py", "--steps", "1"]) == 1
    assert capsys.readouterr().err.count("\n") == 1
    assets = kit.add_drawing(world := World())
    for use in (
        backend.start_on_display,
        lambda: world.render(pygame.Surface((4, 4))),
        assets.font,
        lambda: assets.image("hero.png"),
    ):
        with pytest.raises(ImportError, match="the original pygame is installed in its place"):
            use()
