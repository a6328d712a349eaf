import itertools
from dataclasses import dataclass, field

import pytest

import covey
from covey import Behaviour, CoveyError, Entity, FormatError, Signal, World, checksum, packed
from tests.scenes.classes import Cargo, Door, Health, Position, Shell, Side, Target, Turret

TANKS = """
[prefabs.tank]
components.Health = { points = 100, armour = 2 }
components.Turret = { range = 5, shell = { damage = 3, speed = 4 } }
components.Cargo = { items = ["rope"], counts = { fuel = 1 } }
children = [{ components.Position = { x = 1 } }]
disabled = ["Turret"]

[prefabs.heavy]
extends = "tank"
components.Health = { points = 250 }
components.Turret.shell.damage = 9
components.Cargo.counts = { shells = 2 }
children = [{ components.Position = { x = 2 } }]

[prefabs.armed]
extends = "heavy"
disabled = []
"""


def test_an_heir_overrides_field_by_field_and_adds_children(read):
    heavy = read(TANKS).prefabs["heavy"].spawn(World())
    assert (heavy[Health].points, heavy[Health].armour) == (250, 2.0)
    assert heavy[Turret] == Turret(5.0, Shell(9, 4.0))
    assert heavy[Cargo] == Cargo("", ["rope"], {"shells": 2})
    assert [child[Position].x for child in heavy.children] == [1.0, 2.0]


def test_a_snapshot_shares_a_scene_or_prefab_that_a_field_holds(read):
    scene, world = read(TANKS), World()
    world.spawn(Cargo(items=[scene, scene.prefabs["tank"]]))
    covey.restore(other := World(), covey.snapshot(world))
    assert other.query(Cargo).single().items == [scene, scene.prefabs["tank"]]


def test_disabled_is_inherited_until_given_again(read):
    prefabs, world = read(TANKS).prefabs, World()
    assert not prefabs["heavy"].spawn(world).is_enabled(Turret)
    assert prefabs["armed"].spawn(world).is_enabled(Turret)
    assert len(world.query(Turret)) == 1


def test_overrides_replace_or_add_and_keep_the_switch(read):
    world = World()
    home = world.spawn()
    prefab = read(TANKS).prefabs["tank"]
    tank = prefab.spawn(world, Health(7), Turret(1), Position(3, 4), name="mine", parent=home)
    assert (tank[Health].points, tank[Health].armour, tank[Position].y) == (7, 0.0, 4.0)
    assert tank[Turret] == Turret(1) and not tank.is_enabled(Turret)
    assert world.find("mine") == tank and home.children == [tank]
    assert prefab.spawn(world)[Health].points == 100


def test_spawns_share_no_value(read):
    prefab, world = read(TANKS).prefabs["tank"], World()
    first = prefab.spawn(world)
    first[Cargo].items.append("gold")
    first[Cargo].counts.clear()
    first[Turret].shell.damage = first[Health].points = 0
    second = prefab.spawn(world)
    assert second[Cargo] == Cargo("", ["rope"], {"fuel": 1})
    assert (second[Turret].shell.damage, second[Health].points) == (3, 100)


def test_a_prefab_may_leave_a_required_field_to_its_users(read):
    text = "prefabs.door.components.Door = { open = true }\n"
    door, world = read(text).prefabs["door"], World()
    with pytest.raises(FormatError, match=r"prefabs\.door\.components\.Door: Door\.key has no"):
        door.spawn(world)
    assert door.spawn(world, Door("iron"))[Door].key == "iron"
    text += '[[entities]]\nprefab = "door"\n'
    with pytest.raises(FormatError, match=r"entities\[0\]: Door\.key has no default"):
        read(text)
    (made,) = read(text + 'components.Door.key = "brass"').spawn(world)
    assert made[Door] == Door("brass", True)


@pytest.mark.parametrize("freed", [0, 1, 2, 5])
def test_names_reach_forward_back_and_into_the_world(read, freed):
    world = World()
    old = world.spawn(name="old")
    for entity in [world.spawn() for _ in range(freed)]:
        entity.despawn()
    a, b = read("""
        [[entities]]
        name = "a"
        components = { Target.entity = "inner", Side.leader = "b" }
        [[entities]]
        name = "b"
        components = { Target.entity = "old", Side.leader = "a" }
        children = [{ name = "inner", components.Target.entity = "inner" }]
    """).spawn(world)
    (inner,) = b.children
    assert (a[Target].entity, b[Target].entity, inner[Target].entity) == (inner, old, inner)
    assert (a[Side].leader, b[Side].leader) == (b.id, a.id)


@dataclass
class Picky:
    friend: Entity

    def __post_init__(self):
        raise ValueError("no friends")


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ('name = "player"', r'entities\[1\] \("player"\): The name "player" is taken by Entity 1'),
        ('components.Target.entity = "playr"', 'entity: Unknown entity "playr". Did you mean "pl'),
        ('components.Side.leader = "zzz"', 'Unknown entity "zzz". No entity of this spawn'),
        ('components.Picky.friend = "first"', "No Picky can be made .*no friends"),
    ],
)
def test_a_refused_spawn_changes_nothing(read, last, message):
    scene = read(
        f'[[entities]]\nname = "first"\ncomponents.Health = {{}}\n[[entities]]\n{last}', Picky
    )
    world, twin, seen = World(), World(), []
    for each in (world, twin):
        each.spawn(name="player")
        each.spawn().despawn()
    world.query(Health).on_enter(seen.append)
    with pytest.raises(FormatError, match=message):
        scene.spawn(world)
    assert not seen and checksum(world) == checksum(twin)
    assert world.spawn().id == twin.spawn().id


def test_a_refused_prefab_spawn_changes_nothing(read):
    tank, world = read(TANKS).prefabs["tank"], World()
    dead = world.spawn()
    dead.despawn()
    world.spawn(name="taken")
    before = checksum(world)
    for overrides, keywords in [
        ((Health,), {}),
        ((Health(), Health()), {}),
        ((), {"name": "taken"}),
        ((), {"name": ["list"]}),
        ((), {"parent": dead}),
    ]:
        with pytest.raises(CoveyError):
            tank.spawn(world, *overrides, **keywords)
    assert checksum(world) == before


@dataclass
class Guard(Behaviour):
    ward: Entity
    saw: tuple = ()
    alarm: Signal[int] = field(default_factory=Signal)

    def on_start(self):
        me = self.entity
        self.saw = (me[Health].points, self.ward[Health].points, len(me.children), me.name)


def test_on_start_finds_the_whole_scene_in_place(read):
    entities = [
        {"name": me, "components": {"Guard": {"ward": you}, "Health": {"points": points}}}
        for me, you, points in [("a", "b", 1), ("b", "a", 2)]
    ]
    entities[0] |= {"children": [{}, {}], "disabled": ["Guard"]}
    a, b = read({"entities": entities}, Guard).spawn(World())
    assert (a[Guard].saw, b[Guard].saw) == ((1, 2, 2, "a"), (2, 1, 0, "b"))
    assert a[Guard].alarm is not b[Guard].alarm


def test_hooks_never_see_a_disabled_component_switched_on(read):
    world, calls = World(), []
    world.query(Turret).on_enter(lambda turret: calls.append("on"))
    world.query(Turret).on_exit(lambda turret: calls.append("off"))
    world.query(Health).without(Turret).on_enter(lambda health: calls.append("unarmed"))
    tank = read(TANKS).prefabs["tank"].spawn(world)
    assert calls == ["unarmed"]
    tank.enable(Turret)
    assert calls == ["unarmed", "on"]


def test_a_hook_may_despawn_or_raise_and_the_others_still_run(read):
    scene = read({"entities": [{"name": name, "components": {"Health": {}}} for name in "abc"]})
    world, entered = World(), []

    def enter(entity, health):
        entered.append(entity.name)
        if entity.name == "a":
            world.find("c").despawn()
            raise RuntimeError("hook")

    world.query(Entity, Health).on_enter(enter)
    with pytest.raises(RuntimeError, match="hook"):
        scene.spawn(world)
    assert sorted(entered) == ["a", "b", "c"] and len(world) == 2


def test_a_scene_equals_the_same_spawns_in_code(read):
    world, twin = World(), World()
    read(TANKS + '[[entities]]\nprefab = "tank"\nname = "t"').spawn(world)
    cargo = Cargo("", ["rope"], {"fuel": 1})
    tank = twin.spawn(Health(100, 2), Turret(5.0, Shell(3, 4.0)), cargo, name="t")
    tank.disable(Turret)
    twin.spawn(Position(1), parent=tank)
    assert checksum(world) == checksum(twin)


def test_an_unknown_prefab_is_a_key_error_with_the_nearest_name(read):
    prefabs = read(TANKS).prefabs
    assert list(prefabs) == ["tank", "heavy", "armed"] and prefabs.get("boat") is None
    with pytest.raises(KeyError, match=r'level.toml: Unknown prefab "tnak". Did you mean "tank"'):
        prefabs["tnak"]


def test_a_packed_components_own_code_runs_for_each_spawn(read, world):
    numbers = itertools.count()

    @packed
    class Serial:
        number: int = field(default_factory=numbers.__next__)

    @packed
    class Stamped:
        number: int = 0

        def __post_init__(self):
            self.number += next(numbers)

    @packed
    class Holder:
        serial: Serial

    text = "[prefabs.a.components]\nSerial = {}\nStamped = {}\nHolder.serial = {}"
    prefab = read(text, Serial, Stamped, Holder).prefabs["a"]
    made = [prefab.spawn(world) for _ in range(2)]
    found = [part.number for e in made for part in (e[Serial], e[Stamped], e[Holder].serial)]
    assert len(set(found)) == 6
