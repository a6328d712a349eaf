"""What a field may hold, and that it comes back the same."""

import array
import collections
import copy
import datetime
import decimal
import enum
import fractions
import math
import random
import threading
import types
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import attrs
import numpy as np
import pygame
import pytest

from covey import (
    CoveyError,
    Entity,
    EntityId,
    MissingComponentError,
    Rng,
    Transient,
    World,
    checksum,
    load,
    optional,
    save,
    snapshot,
)
from covey.persist import codec
from tests.persist import parts
from tests.persist.parts import Bell, Box, Frozen, Link, Mood, Picture, Ping, Position

T = TypeVar("T")


class Cell(NamedTuple):
    column: int
    row: int = 0


class Layers(enum.Flag):
    LAND = 1
    AIR = 2


class Door:
    class State(enum.Enum):
        OPEN = (1, "wide")


@attrs.frozen
class Stats:
    speed: float
    tags: list = attrs.Factory(list)


@dataclass
class Holder(Generic[T]):
    item: T


@dataclass(unsafe_hash=True)
class Town:
    name: str
    roads: object = field(default=None, compare=False)


class Grain:
    __slots__ = ("__secret", "unset")

    def __init__(self):
        self.__secret = 4

    def secret(self):
        return self.__secret


TYPES = (Cell, Layers, Door, Stats, Holder, Town, Grain)
PADDED = np.dtype([("a", "u1"), ("b", "<f8", (2,))], align=True)

VALUES = [
    *(None, True, 0, -(2**63), 2**63, -(7**900), -0.0, math.inf, math.nan, 1e-320, 2 - 3j),
    *("", "Ελληνικά 日本語 עברית 🐦", "lone \ud800 surrogate", b"\x00\xff", bytearray(b"ab")),
    *([], (), [1, 1.0, True], {(1, (2, 3)): "tuple key", None: 1, 2.5: 2, b"k": 3}, {1, 2}),
    *(frozenset({1}), range(1, 9, 2), slice(1, None), collections.deque([1, 2], maxlen=3)),
    *(collections.OrderedDict(b=1, a=2), collections.Counter("abb"), types.SimpleNamespace(a=[1])),
    *(collections.defaultdict(list, a=[1]), collections.defaultdict(Box), uuid.UUID(int=5)),
    *(decimal.Decimal("1.10"), fractions.Fraction(1, 3), Path("art/é.png"), datetime.time(1, 2)),
    *(datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), datetime.date(2020, 1, 2)),
    *(datetime.timedelta(1, 2, 3), array.array("h", [1, -2]), array.array("d", [0.5])),
    *(Mood.ANGRY, Layers.LAND | Layers.AIR, Layers(0), Door.State.OPEN, {Mood.CALM: 1}),
    *(Cell(1, 2), {Cell(1): Ping(2)}, {Ping(1): 1}, Stats(1.5, ["a"]), Holder[int](3)),
    *(Position(1, 2), Box, int, np.float32, pygame.Rect, type(None), Entity),
    *(np.float32(0.1), np.float64(2), np.int8(-3), np.True_, np.str_("é"), np.str_("")),
    *(np.arange(6.0).reshape(2, 3), np.arange(6).reshape(2, 3).T, np.arange(9)[::2], np.array(3)),
    *(np.zeros((0, 3), np.uint8), np.array(["a", "日本"]), np.array([math.nan, 1j]), PADDED),
    *(np.ones(2, PADDED), np.array([1], ">i4"), np.array(["2020"], "M8[D]"), np.ones(2, PADDED)[0]),
    np.array([[Ping(1), None], [[1], "a"]], object),
    *(pygame.Vector2(0.1, 2), pygame.Vector3(1, 2, 3), pygame.Rect(1, 2, 3, 4)),
    *(pygame.FRect(0.5, 2, 3, 4), pygame.Color(1, 2, 3, 4)),
]


def back(again, value, *types):
    world = World()
    world.spawn(Box(value), name="it")
    return again(world, *TYPES, *types).find("it")[Box].value


def test_values_come_back_equal_and_of_the_same_type(again):
    for value, found in zip(VALUES, back(again, VALUES), strict=True):
        assert type(found) is type(value)
        assert repr(found) == repr(value)
        if isinstance(value, np.ndarray):
            assert (found.dtype, found.flags.writeable) == (value.dtype, True)


@pytest.mark.parametrize(
    ("base", "parts"),
    [
        (list, [Ping(1), (2,)]),
        (dict, {Ping(1): [2]}),
        (pygame.Vector2, (1, 2.5)),
        (pygame.Rect, (1, 2, 3, 4)),
        (pygame.Color, (1, 2, 3, 4)),
    ],
)
def test_a_subclass_of_a_list_a_dict_or_a_pygame_value_keeps_both_halves(again, base, parts):
    class Extended(base):
        pass

    value = Extended(parts)
    value.notes = [value]
    found = back(again, value, Extended)
    assert type(found) is Extended and found == base(parts)
    assert found.notes[0] is found


def test_a_bulk_spawn_copies_the_attributes_of_a_subclass_of_a_vector():
    class Place(pygame.Vector2):
        pass

    place = Place(1, 2)
    place.notes = []
    first, second = (entity[Place] for entity in World().spawn_many(2, place))
    assert first == place and first.notes == [] and first.notes is not second.notes


def test_random_generators_go_on_where_they_were(again):
    generators = [random.Random(1), np.random.default_rng(2), Rng(3)]
    generators.append(np.random.Generator(np.random.MT19937(4)))
    generators[0].gauss()
    twins = copy.deepcopy(generators)
    found = back(again, generators)
    assert found[0].gauss() == twins[0].gauss()
    assert [each.random() for each in found] == [each.random() for each in twins]


def test_private_and_unset_slots_are_kept_as_they_are(again):
    grain = back(again, Grain())
    assert grain.secret() == 4
    assert not hasattr(grain, "unset")


def test_what_was_shared_stays_shared(again):
    world = World()
    shared, grid, vector = [1], np.zeros(3), pygame.Vector2()
    first = world.spawn(Box([shared, grid, vector]), Bell(), name="first")
    held = [shared, grid, vector, first[Box], first[Bell].rung, first.prop("hp", 3)]
    world.spawn(Box(held), name="second")
    world.resources.add(Box(shared))
    world = again(world)
    first = world.find("first")
    owned = [*first[Box].value, first[Box], first[Bell].rung, first.prop("hp", 0)]
    assert list(map(id, world.find("second")[Box].value)) == list(map(id, owned))
    assert world.resources[Box].value is owned[0]


def test_cycles_through_lists_tuples_keys_and_frozen_sets(again):
    ring = ([],)
    ring[0].append(ring)
    a, b, c = Town("a"), Town("b"), Town("c")
    a.roads, b.roads, c.roads = {b: 1, a: 0}, {a}, frozenset({c, a})
    ring, a, c = back(again, [ring, a, c])
    assert ring[0][0] is ring
    assert a.roads[a] == 0
    assert a in next(iter(a.roads)).roads
    assert c in c.roads


def test_a_chain_of_ten_thousand_entities(again):
    world, last = World(), None
    for _ in range(10_000):
        last = world.spawn(Link(last), Box(last and last[Box]), parent=last)
    entity, length = again(world).entity(last.id), 1
    while (other := entity[Link].other) is not None:
        assert other == entity.parent and entity[Box].value is other[Box]
        entity, length = other, length + 1
    assert length == 10_000


@pytest.mark.parametrize("wrap", [lambda x: [x], lambda x: (x,), Box, Cell, collections.deque])
def test_nesting_has_no_limit(again, wrap):
    value = 0
    for _ in range(1500):
        value = wrap([value] if wrap is collections.deque else value)
    value, depth = back(again, value), 0
    while not isinstance(value, int):
        value, depth = value.value if wrap is Box else value[0], depth + 1
    assert depth == 1500


def test_entities_point_at_the_right_entity_or_stay_dead(again):
    world = World()
    dead = world.spawn()
    dead.despawn()
    living = world.spawn(name="living")
    world.spawn(Box([dead, {living: 1}]), name="it")
    world = again(world)
    dead, table = world.find("it")[Box].value
    assert not dead.alive and dead.world is world
    assert table[world.find("living")] == 1


def test_the_result_of_a_bulk_spawn_may_be_held(again):
    world = World()
    world.spawn().despawn()
    held = [world.spawn_many(3, Frozen()), world.spawn_many(4, Frozen())]
    world.resources.add(Box(held))
    world = again(world)
    first, second = world.resources[Box].value
    assert [*first, *second] == list(world.query(Entity))


def test_a_held_handle_is_its_entitys_handle_or_stays_released(again):
    world = World()
    a, b = world.spawn(Position(1, 2), name="a"), world.spawn(Position())
    world.spawn(Box([a[Position], b[Position]]), name="it")
    b.remove(Position)
    world = again(again(world))
    live, gone = world.find("it")[Box].value
    live.x = 7
    assert world.find("a")[Position].x == 7
    world.find("a").remove(Position)
    for handle in (live, gone):
        with pytest.raises(MissingComponentError):
            handle.x  # noqa: B018


def test_the_world_its_parts_and_its_queries_stay_references(again):
    def fresh():
        world = World()
        world.resources.add(Picture(image=threading.Lock()), transient=True)
        return world

    world = fresh()
    query = world.query(EntityId, Position, optional(Box)).without(Frozen).any_of(Position, Link)
    held = [world, world.random, world.time, world.resources, world.resources[Picture], query]
    world.spawn(Box(held), name="it")
    world = again(world, fresh=fresh)
    *held, query = world.find("it")[Box].value
    own = [world, world.random, world.time, world.resources, world.resources[Picture]]
    assert list(map(id, held)) == list(map(id, own))
    world.spawn(Position(), Frozen())
    assert [(world.spawn(Position(3)).id, Position(3), None)] == list(query)


def test_a_transient_field_loads_as_its_default(path):
    @dataclass
    class Sprite:
        lock: Transient[object]
        cache: Transient[dict] = field(default_factory=dict)

    class Plain:
        image: Transient[object] = "none yet"

    world, plain = World(), Plain()
    plain.image = threading.Lock()
    entity = world.spawn(Sprite(threading.Lock(), {1: threading.Lock()}), plain)
    save(world, path)
    load(world, path, types=[Sprite, Plain])
    assert entity[Sprite] == Sprite(None, {})
    assert entity[Plain].image == "none yet"


def test_a_codec_teaches_saves_and_snapshots_a_class_that_need_not_be_listed(again):
    class Guarded:
        def __init__(self, owner):
            self.owner, self.lock = owner, threading.Lock()

    codec(Guarded, lambda it: {"owner": it.owner}, lambda data: Guarded(data["owner"]))
    box = Box()
    box.value = guarded = Guarded(box)
    lock = guarded.lock
    first, second = back(again, [guarded, guarded])
    assert first is second is first.owner.value
    assert first.lock is not lock


class Stack(set):
    pass


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (threading.Lock(), "Its class is lock. Annotate the field as Transient"),
        (lambda: 0, "code is not state"),
        (Stack(), "Its class is Stack"),
        (World().spawn(), "from another world"),
        (World(), "from another world"),
        (np.ones(1, [("a", object)]), "no form that every platform reads"),
        (pygame.Surface((1, 1)), "Its class is Surface"),
        (snapshot(World()), "Its class is Snapshot"),
    ],
)
def test_anything_else_fails_the_save_naming_the_entity_and_the_field(path, value, words):
    world = World()
    world.spawn(Box({"bag": [0, Picture(value)]}), name="boss")
    for call in (lambda: save(world, path), lambda: checksum(world)):
        with pytest.raises(CoveyError, match=words) as caught:
            call()
        assert "Box.value['bag'][1].name of Entity 1 \"boss\" cannot be saved" in str(caught.value)
    assert not list(path.parent.iterdir())


def test_a_snapshot_names_the_entity_that_it_cannot_copy():
    world = World()
    world.spawn(Box(threading.Lock()), name="boss")
    with pytest.raises(CoveyError, match=r'Entity 1 "boss".*Box.*Transient'):
        snapshot(world)


def test_a_codec_whose_data_holds_the_value_is_refused(path):
    class Knot:
        pass

    codec(Knot, lambda knot: [knot], lambda data: Knot())
    world = World()
    world.spawn(parts.Box(Knot()))
    with pytest.raises(CoveyError, match="could never be decoded"):
        save(world, path)
