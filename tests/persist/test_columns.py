"""Many instances of a class are copied by columns, and must come out as single ones do."""

import enum
import random
import threading
from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pytest

from covey import Behaviour, CoveyError, Entity, Transient, World, checksum, restore, snapshot
from covey.persist import codec


class Mood(enum.Enum):
    CALM = 1


class Pair(NamedTuple):
    left: Any
    right: Any


@dataclass(eq=False)
class Open:
    a: Any = None
    b: Any = None


@dataclass(eq=False, slots=True)
class Slotted:
    a: Any = None
    b: Any = None


@dataclass(eq=False, frozen=True)
class Frozen:
    a: Any = None
    b: Any = None


@dataclass(eq=False)
class Acting(Behaviour):
    a: Any = None
    b: Any = None


CLASSES = [Open, Slotted, Frozen, Acting]


def tangle(seed):
    """A world whose columns are mostly of one kind each, with a few exceptions and shared parts."""
    rng, world, made = random.Random(seed), World(), []
    entities = [world.spawn() for _ in range(12)]

    def kind(depth):
        inner = [kind(depth - 1) for _ in range(2)] if depth else [rng.random] * 2
        cls = rng.choice(CLASSES[:3])
        make = rng.choice(
            [
                lambda: rng.choice([None, 1, "a", Mood.CALM, (1, (2.0,)), rng.choice(entities)]),
                lambda: [inner[0]() for _ in range(rng.randrange(3))],
                lambda: {"k": inner[0]()},
                lambda: {rng.randrange(3)},
                lambda: Pair(inner[0](), 1),
                lambda: deque([inner[0]()]),
                *[lambda: cls(inner[0](), inner[1]())] * 2,
            ]
        )

        def one():
            made.append(rng.choice(made) if made and rng.random() < 0.02 else make())
            return made[-1]

        return one

    for cls in CLASSES:
        a, b = kind(3), kind(1)
        for entity in rng.sample(entities, 9):
            made.append(cls(a(), b()))
            entity.add(made[-1])
    holders = [each for each in made if type(each) in (Open, Slotted, Acting)]
    for each in rng.sample(holders, rng.randrange(3)):
        rng.choice([lambda it: setattr(it, "a", rng.choice(made)), lambda it: delattr(it, "b")])(
            each
        )
    if rng.random() < 0.3:
        entities[0].add(world.query(Open).first())
        world.query(Open).first().extra = 1
    world.resources.add(Open(rng.sample(made, rng.randrange(3))))
    return world


def outline(world):
    """Return the world's values with their sharing, and each mutable object among them."""
    numbers, found = {}, []

    def walk(value):
        if isinstance(value, Entity):
            return value.id, value.world is world
        if isinstance(value, tuple):
            return type(value), *map(walk, value)
        if not isinstance(value, (list, dict, set, deque, *CLASSES)):
            return value
        if id(value) in numbers:
            return "again", numbers[id(value)]
        numbers[id(value)] = len(found)
        found.append(value)
        if type(value) is Slotted:
            return Slotted, walk(value.a), walk(getattr(value, "b", "absent"))
        if type(value) in CLASSES:
            owner = walk(value.entity) if type(value) is Acting else None
            return type(value), owner, *map(walk, vars(value).items())
        return type(value), *map(walk, value.items() if type(value) is dict else value)

    rows = [[walk(each.get(cls)) for cls in CLASSES] for each in world.query(Entity)]
    return [rows, walk(world.resources[Open])], found


def test_values_sharing_and_cycles_come_back_in_this_world_and_another():
    for seed in range(60):
        world, other = tangle(seed), World()
        expected, held = outline(world)
        snap = snapshot(world)
        for target in (world, world, other):
            for each in held:  # The snapshot shares none of these.
                each.clear() if hasattr(each, "clear") else object.__setattr__(each, "a", "spoilt")
            restore(target, snap)
            found, held = outline(target)
            assert found == expected, seed


@dataclass
class Cached:
    image: Transient[Any] = None
    service: Any = None
    items: list = field(default_factory=list)


def test_transient_fields_and_resources_are_shared_and_never_looked_into():
    world, images = World(), [[threading.Lock()] for _ in range(8)]
    service = world.resources.add(Open(threading.Lock()), transient=True)
    for image in images:
        world.spawn(Cached(image, service if image is images[0] else Open()))
    restore(world, snapshot(world))
    assert all(it.image is image for it, image in zip(world.query(Cached), images, strict=True))
    assert world.query(Cached).first().service is service


def test_the_one_entity_of_many_that_cannot_be_copied_is_named():
    world = World()
    entities = [world.spawn(Cached(), name=f"unit {n}") for n in range(8)]
    before = snapshot(world), checksum(world)
    entities[5][Cached].items.append(threading.Lock())
    with pytest.raises(CoveyError, match=r'On Entity 6 "unit 5": A Cached cannot be copied'):
        snapshot(world)
    restore(world, before[0])
    assert checksum(world) == before[1]


def test_a_codec_taught_after_a_snapshot_serves_the_next():
    class Late:
        decoded = False

    def decode(_):
        made = Late()
        made.decoded = True
        return made

    world = World()
    for _ in range(8):
        world.spawn(Late())
    snapshot(world)
    codec(Late, lambda _: 0, decode)
    restore(world, snapshot(world))
    assert all(each.decoded for each in world.query(Late))
