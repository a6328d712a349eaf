import dataclasses
import math
import random
import threading
from collections import deque
from dataclasses import dataclass, field
from enum import Enum
from typing import Annotated

import numpy as np
import pygame
import pytest

from covey import (
    Behaviour,
    ChildOf,
    Commands,
    CoveyError,
    Entity,
    EntityId,
    Lookup,
    Query,
    Rng,
    Signal,
    SystemDefinitionError,
    Transient,
    World,
    checksum,
    compiled,
    load,
    packed,
    restore,
    save,
    snapshot,
    where,
)
from covey.persist import record, replay
from tests.internals import forced
from tests.interrupting import at_each_line, check_whole
from tests.kinds import PACKED, both
from tests.persist.conftest import again, path  # noqa: F401
from tests.placing import mend

VALUES = (0.0, -0.0, 1.0, 2.0, math.nan, -math.nan, math.inf)


def watching(world, *classes, stage="update", **narrowing):
    """Add a system, and return what steps the world and gives the ids that it saw."""
    seen = []

    @where(changed=classes, **narrowing)
    def watch(id: EntityId):
        seen.append(id)

    def step():
        seen.clear()
        world.render(None) if stage == "render" else world.step()
        return seen[:]

    world.add_system(watch, stage)
    return step


def values_in(world, k):
    """By brute force: what each row holds, as text in which equal values are spelled alike."""
    return {
        (entity.id, cls): [repr(getattr(part, f.name) + 0) for f in dataclasses.fields(cls)]
        for cls in (k.Position, k.Health)
        for entity, part in world.query(Entity, cls).without(k.Frozen)
    }


def edit(world, k, rng):
    """Make one change, by any route."""
    entity, value = rng.choice(list(world.query(Entity))), rng.choice(VALUES)
    cls = rng.choice([k.Position, k.Health, k.Frozen])
    match rng.randrange(10):
        case 0 | 1 if k.Position in entity:
            setattr(entity[k.Position], rng.choice("xy"), value)
        case 2:
            entity.add(rng.choice([k.Position(value), k.Health(rng.randrange(2)), k.Frozen()]))
        case 3:
            entity.discard(cls)
        case 4 if cls in entity:
            rng.choice([entity.enable, entity.disable])(cls)
        case 5:
            parts = [type(part) for part in entity.components]
            entity.despawn()
            world.spawn(*(each.__mro__[-2]() for each in parts))
        case 6 if rng.random() < 0.2:
            world.spawn_many(rng.choice([3, 70]), k.Position(), k.Health())
        case 7 if k is PACKED:
            with world.query(k.Position).arrays() as positions:
                positions["y"][rng.randrange(9) :: 9] = value
        case 8:
            mend(world, rng.choice([1, 2, None]))


@both
@pytest.mark.parametrize("side", ["python", "machine"])
@pytest.mark.parametrize("by_query", [False, True], ids=["rows", "query"])
def test_changed_equals_a_brute_force_comparison(k, side, by_query, tmp_path):
    rng, seen, order = random.Random(5), [], []
    narrowing = where(changed=[k.Position, k.Health], without=[k.Frozen])

    @narrowing
    def each(entity: Entity, commands: Commands):
        seen.append(entity.id)
        if k.Position in entity and rng.random() < 0.3:
            entity[k.Position].x = rng.choice(VALUES)
        if rng.random() < 0.1:
            commands.add(rng.choice(list(entity.world.query(Entity))).id, k.Health(7))

    def once(rows: Annotated[Query[Entity], narrowing], world: World):
        seen.extend(entity.id for entity in rows)
        assert len(rows) == len(seen)
        edit(world, k, rng)

    def note_order(rows: Query[Entity]):
        order[:] = [entity.id for entity in rows]

    def build():
        world = World()
        world.add_system(note_order)
        world.add_system(once if by_query else each)
        return world

    world, last, taken = build(), {}, None
    world.spawn_many(70, k.Position(), k.Health())
    with forced(side):
        for turn in range(120):
            for _ in range(rng.randrange(5)):
                edit(world, k, rng)
            if turn % 30 == 7:
                taken = snapshot(world), last
            elif turn % 30 == 17:
                restore(world, taken[0])
                last = taken[1]
            elif turn % 30 == 27:
                before, world = world, build()
                save(before, tmp_path / "save")
                load(world, tmp_path / "save", types=vars(k).values())
                assert checksum(world) == checksum(before)
            due = {key[0] for key, value in values_in(world, k).items() if last.get(key) != value}
            seen.clear()
            world.step()
            assert seen == [id for id in order if id in due] and len(seen) == len(due), turn
            last = values_in(world, k)


@packed
class Odd:
    flag: bool = False
    small: np.float32 = 0.0
    byte: np.int8 = 0
    big: int = 0


@packed
class Narrow:
    a: np.uint8 = 0
    b: np.uint8 = 0
    c: np.uint8 = 0


@packed
class Tag: ...


@pytest.mark.parametrize("side", ["python", "machine"])
def test_every_field_of_every_width_counts_and_only_in_its_own_row(world, side):
    entities = list(world.spawn_many(130, Odd(), Narrow()))
    step = watching(world, Odd, Narrow, Tag)
    writes = [(Odd, "flag", True), (Odd, "small", math.nan), (Odd, "byte", -128)]
    writes += [(Odd, "big", -(2**63)), (Narrow, "a", 128), (Narrow, "c", 1)]
    with forced(side):
        assert len(step()) == 130
        for entity in (entities[0], entities[62], entities[63], entities[-1]):
            for cls, name, value in writes:
                setattr(entity[cls], name, value)
                assert step() == [entity.id]
            entity[Odd].small = -math.nan
            assert step() == []
            entity.add(Tag())
            assert step() == [entity.id]


@packed
class Count:
    runs: int = 0
    other: EntityId = 0


def test_compiled_systems_see_each_others_writes_and_not_their_own(world):
    @compiled(parallel=True)
    @where(changed=[Narrow])
    def note(narrow: Narrow, count: Count):
        narrow.a += 1
        count.runs += 1

    @where(changed=[Narrow], having=[Tag])
    @compiled
    def poke(count: Count, narrows: Lookup[Narrow]):
        narrows[count.other].b += 1

    entities = list(world.spawn_many(200, Narrow(), Count()))
    for entity, other in (entities[0], entities[150]), (entities[150], entities[70]):
        entity.add(Tag(), Count(0, other.id))
    world.add_system(note)
    world.add_system(poke)
    world.run(4)
    entities[0][Narrow].c = 1
    world.run(4)
    runs = {at: n for at, entity in enumerate(entities) if (n := entity[Count].runs) != 1}
    # Each poke wakes `note`, whose write to 150 wakes the poke of 70.
    assert runs == {0: 2, 70: 4, 150: 3}
    assert (entities[150][Narrow].b, entities[70][Narrow].b) == (2, 3)


@pytest.mark.parametrize("grouped", [False, True])
def test_compiled_commands_count_and_a_random_order_keeps_to_the_rows_due(world, grouped):
    @compiled
    def churn(id: EntityId, narrow: Narrow, rng: Rng, commands: Commands):
        draw = rng.randrange(0, 40)
        if draw == 0:
            commands.despawn(id)
            commands.spawn(Narrow(narrow.a, 0, 0))
        elif draw == 1:
            commands.add(id, Narrow(rng.randrange(0, 2), 0, 0))
            commands.add(id, Tag())
        elif draw == 2:
            narrow.a = rng.randrange(0, 2)

    @where(changed=[Narrow])
    def watch(id: EntityId):
        seen.append(id)

    seen, last = [], {}
    world.spawn_many(400, Narrow())
    world.add_system(churn)
    world.add_system(watch, order="random")
    for _ in range(30):
        if grouped:
            mend(world, 2)
        seen.clear()
        world.step()
        now = {entity.id: narrow.a for entity, narrow in world.query(Entity, Narrow)}
        assert sorted(seen) == sorted(id for id in now if last.get(id) != now[id])
        last = now


class Colour(Enum):
    RED = 1
    BLUE = 2


class Node:
    def __init__(self, value=0):
        self.value, self.next = value, self

    def __eq__(self, other):
        raise AssertionError("A user's __eq__ is not asked.")

    __hash__ = object.__hash__


@dataclass(slots=True)
class Slotted:
    value: object = 0


@dataclass
class Holder:
    held: object = None
    cache: Transient[object] = None
    signal: Signal = field(default_factory=Signal)


def long_chain():
    head = Node()
    for _ in range(3000):
        head, head.next = Node(), head
    return head


DEEP = {
    "list": (lambda: [[1, math.nan], []], lambda it: it[1].append(0)),
    "dict": (lambda: {"a": {1: 2}, "b": 0}, lambda it: it["a"].update({1: 3})),
    "set": (lambda: {1, (2, 3)}, lambda it: it.symmetric_difference_update({1, 4})),
    "objects in a set": (
        lambda: {Node(1), Node(2)},
        lambda it: setattr(min(it, key=id), "value", 3),
    ),
    "objects as keys": (lambda: {Node(1): 1}, lambda it: it.update(dict.fromkeys(it, 2))),
    "cycle": (Node, lambda it: setattr(it.next, "value", Colour.RED)),
    "attribute": (Node, lambda it: delattr(it, "value")),
    "slots": (lambda: Slotted(Slotted()), lambda it: setattr(it.value, "value", np.zeros(2))),
    "array": (lambda: np.array([[math.nan, 1]]), lambda it: it.fill(1)),
    "records": (lambda: np.zeros(2, "f8,i4"), lambda it: it["f1"].fill(1)),
    "deque": (lambda: deque([1, 2]), deque.rotate),
    "bytearray": (lambda: bytearray(2), lambda it: it.append(0)),
    "random": (lambda: random.Random(1), random.Random.random),
    "vector": (lambda: pygame.Vector2(1, 2), lambda it: it.update(1 + 1e-9, 2)),
    "packed": (Odd, lambda it: setattr(it, "big", 1)),
}


@pytest.mark.parametrize("make, change", DEEP.values(), ids=DEEP)
def test_an_objects_attributes_count_at_any_depth(world, make, change):
    entity, step = world.spawn(Holder(make())), watching(world, Holder)
    assert step() == [entity.id]
    entity.add(Holder(make(), cache=threading.Lock()))
    entity[Holder].signal.connect(print)
    assert step() == []
    change(entity[Holder].held)
    assert step() == [entity.id] and step() == []


def test_a_long_chain_is_compared_without_recursion(world):
    world.spawn(Holder(long_chain()))
    step = watching(world, Holder)
    assert len(step()) == 1 and step() == []


class Shape(Behaviour): ...


@dataclass
class Disc(Shape):
    held: object = None


@dataclass
class Slab(Shape):
    held: object = None


def test_references_are_not_followed_and_a_base_class_matches(world, again):  # noqa: F811
    other = world.spawn(Narrow())
    held = [other, world, world.time, world.random, other.emit_after(9, Tag()), other[Narrow]]
    entity = world.spawn(Disc(held), name="it")
    step = watching(world, Shape)
    step()
    world.random.random()
    world = again(world, Disc, Narrow, Tag)
    step = step if world.timings() else watching(world, Shape)  # Added after the load.
    assert step() == []
    world.entity(other.id)[Narrow].a = 1
    assert step() == [entity.id]
    world.find("it").add(Slab(world.find("it").remove(Disc).held))
    assert step() == [entity.id]


@both
def test_rows_stay_due_while_a_system_is_skipped_or_raises(world, k):
    entity, seen, gate = world.spawn(k.Health()), [], [True]

    @where(changed=[k.Health])
    def watch(health: k.Health):
        seen.append(health.points)
        assert len(seen) != 2

    world.add_system(watch, when=lambda world: gate[0])
    world.step()
    entity[k.Health].points, gate[0] = 3, False
    world.step()
    gate[0] = True
    with pytest.raises(AssertionError):
        world.step()
    world.run(2)
    assert seen == [10, 3, 3]


@both
def test_a_render_system_is_not_state_and_sees_all_after_a_restore(world, k):
    entity, step = world.spawn(k.Health()), watching(world, k.Health, stage="render")
    before = checksum(world)
    assert step() == [entity.id] and step() == [] and checksum(world) == before
    restore(world, snapshot(world))
    assert step() == [entity.id]


def test_a_query_of_changed_rows_has_every_method(world):
    k, checks = PACKED, []
    a, b, c, d = world.spawn_many(4, k.Health(1))
    d.add(k.Frozen())
    for child in (b, c):
        child.parent = a

    def system(rows: Annotated[Query[k.Health], where(changed=[k.Health])]):
        if world.time.tick == 2:
            assert (a in rows, b in rows, len(rows)) == (False, True, 3)
            assert rows.having(k.Frozen).single().points == 5 and "changed" in repr(rows)
            assert not hasattr(rows, "__dict__")
            with rows.without(k.Frozen).arrays() as health:
                health["points"] += 1
            assert len(rows.linked(ChildOf, a)) == 2 and not list(rows.linked(ChildOf, b))
            c.despawn()
            world.spawn(k.Health(8))
            assert [each.points for each in rows] == [6, 5]
            with pytest.raises(CoveyError, match="takes no hooks"):
                rows.on_enter(print)
            checks.append(rows.despawn())

    world.add_system(system)
    world.step()
    for entity in (b, c, d):
        entity[k.Health].points = 5
    world.step()
    assert checks == [2] and [each.points for each in world.query(k.Health)] == [1, 8]


@both
def test_a_recording_replays_with_the_rows_that_were_due(k, tmp_path):
    def build():
        @where(changed=[k.Position])
        def count(health: k.Health):
            health.points += 1

        world = World()
        world.add_system(count)
        return world

    world, other = build(), build()
    entities = world.spawn_many(3, k.Position(), k.Health())
    world.step()
    entities[1][k.Position].x = 1
    with record(world, tmp_path / "run"):
        world.run(2)
    replay(other, tmp_path / "run", types=vars(k).values())
    assert [health.points for health in other.query(k.Health)] == [11, 12, 11]


def test_slips_are_refused(world):
    def once(): ...
    def looks(tags: Annotated[Lookup[Tag], where(changed=[Tag])]): ...
    def each(entity: Entity): ...

    slips = [
        (lambda: where(changed=Tag), r"changed=\[Tag\]"),
        (lambda: world.add_system(where(changed=[Tag])(once)), "runs once"),
        (lambda: world.add_system(looks), "changed= narrows"),
        (lambda: world.add_system(where(changed=[Tag], without=[Tag])(each)), "never run"),
        (lambda: where(changed=[Tag])(where(changed=[Odd])(each)), "one list"),
    ]
    for call, message in slips:
        with pytest.raises(SystemDefinitionError, match=message):
            call()
    with pytest.raises(CoveyError, match="takes a class"):
        where(changed=[Tag()])
    assert not world.timings()
    world.spawn(Holder(threading.Lock()), name="it")
    with pytest.raises(CoveyError, match=r'watch the Holder of Entity 1 "it".*Transient'):
        watching(world, Holder)()


@both
def test_an_interrupt_loses_no_change(k):
    def build():
        world, seen = World(), set()

        @where(changed=[k.Health])
        def watch(id: EntityId):
            seen.add(id)

        world.add_system(watch)
        a, _, c = world.spawn_many(3, k.Health())
        world.step()
        seen.clear()
        a[k.Health].points = 1
        c.despawn()
        return world, seen, {a.id, world.spawn(k.Health()).id}

    with forced("python"):
        for (world, seen, due), _, _ in at_each_line(build, lambda it: it[0].step(), MemoryError):
            check_whole(world)
            world.step()
            assert seen == due


def test_the_frame_of_a_changed_query_has_only_the_rows_that_are_due():
    pytest.importorskip("pandas")
    world, frames = World(), []
    a, b = world.spawn_many(2, PACKED.Health(1))

    def system(rows: Annotated[Query[PACKED.Health], where(changed=[PACKED.Health])]):
        frames.append(rows.frame().index.tolist())

    world.add_system(system)
    world.step()
    b[PACKED.Health].points = 2
    world.run(2)
    assert frames == [[a.id, b.id], [b.id], []]


@packed
class Level:
    height: float = 0.0


@packed
class Nudge:
    count: int = 0


@compiled
@where(changed=[Level, Nudge])
def negate(level: Level):
    level.height = -level.height


@pytest.mark.parametrize("value", [0.0, math.nan])
def test_a_change_of_sign_that_does_not_count_is_kept_alike_plain_and_compiled(value, monkeypatch):
    def played(compiling):
        monkeypatch.setenv("COVEY_COMPILE", compiling)
        world = World()
        entity = world.spawn(Level(value), Nudge())
        world.add_system(negate)
        world.step()
        entity[Nudge].count += 1
        world.step()
        return checksum(world)

    assert played("0") == played("1")
