"""Files of each format version, which every later release must open.

Never rewrite one, and never change the classes here. For a new version, add files beside them:
python -m tests.persist.test_fixtures NUMBER
"""

import collections
import datetime
import decimal
import enum
import fractions
import math
import random
import sys
import types
import uuid
from array import array
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pygame
import pytest

from covey import (
    Behaviour,
    During,
    Dying,
    Entity,
    EntityId,
    Events,
    Res,
    Rng,
    Signal,
    World,
    checksum,
    load,
    optional,
    packed,
    relation,
    restore,
    save,
    snapshot,
    where,
)
from covey.app import Input, KeyDown, track_input
from covey.persist import codec, record, replay
from tests.internals import KINDS
from tests.persist import forging

FOLDER = Path(__file__).with_name("fixtures")
VERSIONS = [1, 2, 3]


class Side(enum.IntEnum):
    RED = 1
    BLUE = 2


@packed
class Unit:
    ready: bool = True
    x: float = 0.0
    side: Side = Side.RED
    foe: EntityId = 0
    fuel: np.float32 = 0.5


class Tile(NamedTuple):
    column: int
    row: int


@dataclass
class Chest:
    things: Any = None


@dataclass
class Guard(Behaviour):
    alarm: Signal = field(default_factory=Signal)


class Route(list):
    pass


class Ticket:
    def __init__(self, number):
        self.number = number


codec(Ticket, lambda ticket: ticket.number, Ticket)
TYPES = [Side, Unit, Tile, Chest, Guard, Route]


def plain_things():
    return [
        *(None, True, -3, 2**70, math.inf, math.nan, "żółć 🐦", "\ud800", b"\0", bytearray(b"a")),
        *({(1, 2): [Side.BLUE]}, {3}, frozenset({4}), Tile(1, 2), 1j, range(3), slice(2), Chest),
        *(collections.deque([1], 2), collections.OrderedDict(a=1), collections.Counter("a")),
        *(collections.defaultdict(int, a=1), types.SimpleNamespace(a=1), array("d", [1])),
        *(fractions.Fraction(1, 3), decimal.Decimal("0.1"), uuid.UUID(int=1), Path("a/b")),
        *(datetime.date(2000, 1, 2), datetime.time(3), datetime.datetime(2000, 1, 2, 3)),
        *(datetime.timedelta(1), np.arange(4, dtype="<i2").reshape(2, 2), np.float32(2)),
        *(np.ones(1, [("a", "u1"), ("b", "<f8", (2,))]), np.array([None, 1], object)),
        Route([1]),
        *(pygame.Vector2(1, 2), pygame.Vector3(1, 2, 3), pygame.Color(1, 2, 3)),
        *(pygame.Rect(1, 2, 3, 4), pygame.FRect(1, 2, 3, 4.5), Unit(x=2)),
    ]


def march(unit: Unit, rng: Rng) -> None:
    unit.x += rng.random()


def note(keys: Events[KeyDown], chest: Res[Chest]) -> None:
    chest.things += [key.name for key in keys]


def game():
    world = World(seed=7)
    track_input(world)
    world.resources.add(Chest([]))
    world.add_system(march)
    world.add_system(note, stage="fixed")
    return world


def write_fixtures(version):
    world = game()
    world.spawn().despawn()
    boss = world.spawn(Unit(side=Side.BLUE), Guard(), name="boss")
    gone = world.spawn(Unit())
    world.spawn(Unit(foe=boss.id), Chest(plain_things()), name="things", parent=boss).disable(Unit)
    query = world.query(Entity, optional(Unit)).without(Dying)
    generators = [random.Random(1), np.random.default_rng(1)]
    tied = [boss, gone, boss[Unit], boss[Guard], boss.prop("hp", 5), query, world, Ticket(8)]
    world.spawn(Chest([*tied, *generators]), name="tied").disable(Chest)
    world.spawn(Chest([world.spawn_many(1), world.spawn_many(0)]))
    gone.despawn()
    world.step(0.04)
    world.emit(KeyDown("a"))
    save(world, FOLDER / f"{version}.save")
    print("save", checksum(world))
    with record(world, FOLDER / f"{version}.recording"):
        world.step()
        snap = snapshot(world)
        boss.emit(KeyDown("b"), bubble=True)
        world.step(0.03)
        restore(world, snap)
        world.emit(KeyDown("c"))
        world.step(0.02)
    print("recording", checksum(world))


class Can(enum.IntFlag):
    WALK = 1
    FLY = 2


@packed
class Skills:
    can: Can = Can.FLY


def rare_things():
    zone = datetime.timezone(datetime.timedelta(hours=1), "CET")
    return [Can.FLY | 8, datetime.time(1, tzinfo=zone, fold=1), np.str_("é"), Path]


def write_rare_fixture(version):
    world = World()
    things = [*rare_things(), Rng(3), np.random.default_rng(5).spawn(2)[1]]
    world.spawn(Skills(), Chest(things), name="rare")
    with record(world, FOLDER / f"{version}-rare.recording"):
        world.step()


class Phase(enum.Enum):
    TITLE = 1
    PLAY = 2


@packed
class Point:
    x: float = 0.0
    y: float = 0.0


@packed
class Hull:
    centre: Point = field(default_factory=Point)
    size: tuple[float, float] = (1.0, 1.0)


@relation
@packed
class Likes:
    strength: float = 1.0


@relation(symmetric=True)
@dataclass
class Pact:
    terms: list[str]


@relation(exclusive=True, cascade=True)
@packed
class OwnedBy: ...


@dataclass
class Bell:
    name: str


@dataclass
class Shield:
    pass


PARTS = [Phase, Point, Hull, Likes, Pact, OwnedBy, Bell, Shield, Chest, Tile]


@where(changed=[Hull, Tile])
def notice(entity: Entity, hull: Hull, tile: Tile, chest: Res[Chest]) -> None:
    chest.things.append(entity.name)


def game_of_parts():
    """A world for what files hold from version 2 on."""
    world = World(seed=7)
    world.resources.add(Chest([]))
    world.resources.add(Shield())
    world.states.set(Phase.TITLE)
    world.on(Bell, lambda bell: world.resources[Chest].things.append(bell.name))
    world.add_system(notice)
    return world


def write_parts_fixtures(version):
    world = game_of_parts()
    ann, bob, cy = (
        world.spawn(Hull(Point(n, 2), (3, 4)), Tile(n, 0), name=name)
        for n, name in enumerate(["ann", "bob", "cy"])
    )
    ann.link(Likes(0.5), cy)
    ann.link(Likes(2), bob)
    bob.link(Pact(["peace"]), cy)
    world.spawn(name="sword").link(OwnedBy(), bob)
    world.states.set(Phase.PLAY)
    world.spawn(During(Phase.PLAY), name="banner")
    world.step()
    world.resources.remove(Shield)
    timers = [world.emit_after(2 / 60, Bell("often"), True), cy.emit_after(1, Bell("once"))]
    world.spawn(Chest([*timers, ann[Hull].centre]), name="held")
    world.resources[Chest].things.clear()
    ann[Hull].centre.x = 9
    cy.add(Tile(5, 5))
    save(world, FOLDER / f"{version}-parts.save")
    print("parts save", checksum(world))
    with record(world, FOLDER / f"{version}-parts.recording"):
        world.step()
        snap = snapshot(world)
        world.run(3)
        restore(world, snap)
        world.states.set(Phase.TITLE)
        world.emit_after(0, Bell("late"))
        world.run(2)
    print("parts recording", checksum(world))


@pytest.mark.filterwarnings("error")
def test_links_states_timers_changes_and_nested_fields_of_version_2_open():
    world = game_of_parts()
    load(world, FOLDER / "2-parts.save", types=PARTS)
    assert checksum(world) == "0842c0bd35bbed9c391ab0fecabad78f"
    ann, bob, cy, sword, held = map(world.find, ["ann", "bob", "cy", "sword", "held"])
    assert list(ann.targets(Likes)) == [cy, bob] and ann[Likes, cy].strength == 0.5
    assert cy[Pact, bob] is bob[Pact, cy] and cy[Pact, bob].terms == ["peace"]
    assert world.states[Phase] is Phase.PLAY and Shield not in world.resources
    often, once, centre = held[Chest].things
    assert once.remaining == pytest.approx(1) and ann[Hull] == Hull(Point(9, 2), (3, 4))
    world.run(2)
    assert world.resources[Chest].things == ["ann", "cy", "often"]
    often.cancel()
    centre.y = 7
    world.run(4)
    assert world.resources[Chest].things[3:] == ["ann"]
    bob.despawn()
    assert not sword.alive


@pytest.mark.filterwarnings("error")
def test_the_same_replay_with_a_change_of_state_and_a_timer_from_outside():
    world = game_of_parts()
    replay(world, FOLDER / "2-parts.recording", types=PARTS)
    assert checksum(world) == "968e45478955b221b7f480e6dbc5161f"
    assert world.resources[Chest].things == ["ann", "cy", "often", "late"]
    assert world.states[Phase] is Phase.TITLE and not len(world.query(During))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("version", VERSIONS)
def test_the_rarer_values_of_each_version_replay(version):
    world = World()
    replay(world, FOLDER / f"{version}-rare.recording", types=[Can, Skills, Chest])
    *things, rng, generator = world.find("rare")[Chest].things
    assert repr(things) == repr(rare_things()) and world.find("rare")[Skills].can is Can.FLY
    assert rng.random() == Rng(3).random() and generator.bit_generator.seed_seq.spawn_key == (1,)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_save_of_each_version_opens(version):
    world = game()
    load(world, FOLDER / f"{version}.save", types=TYPES)
    assert checksum(world) == "fcd8aa384e11bf1fd1ed6fa751783879"
    boss, things = world.find("boss"), world.find("things")
    assert (boss.id, boss.children, world.time.tick) == (2**32 + 1, [things], 2)
    assert things[Unit] == Unit(foe=boss.id) and not things.is_enabled(Unit)
    assert repr(things[Chest].things) == repr(plain_things())
    held, gone, unit, guard, hp, query, itself, ticket, *generators = world.find("tied")[
        Chest
    ].things
    assert (held, gone.alive, unit.side, len(query), ticket.number) == (boss, False, 2, 5, 8)
    assert guard is boss[Guard] and hp is boss.prop("hp", 0) and itself is world
    assert generators[0].random() == random.Random(1).random()
    world.step()
    assert world.resources[Chest].things == world.resources[Input].keys == ["a"]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_recording_of_each_version_replays(version):
    world = game()
    replay(world, FOLDER / f"{version}.recording", types=TYPES)
    assert checksum(world) == "3f1810aa028b5c5bcdb68a36b971733e"
    assert world.resources[Chest].things == ["a", "c"]


def test_the_fixtures_hold_every_kind_of_value():
    descriptions = b"".join(forging.chunks_of(path)[0][1] for path in FOLDER.glob("*.save"))
    assert [
        tag for tag in KINDS if bytes([0xA0 + len(tag)]) + tag.encode() not in descriptions
    ] == []


if __name__ == "__main__":
    write_fixtures(int(sys.argv[1]))
    write_rare_fixture(int(sys.argv[1]))
    write_parts_fixtures(int(sys.argv[1]))
