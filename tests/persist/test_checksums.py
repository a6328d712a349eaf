"""A checksum is equal for equal state, and changes with any of it."""

import math

import numpy as np
import pytest

from covey import World, checksum, save
from tests.internals import internals
from tests.persist.parts import Box, Frozen, Log, Padded, Ping, Position, Shape, new_world


def of(value):
    world = World()
    world.spawn(Box(value))
    return checksum(world)


def filled():
    world = new_world()
    world.spawn(Position(), Box([0]), Frozen(), name="a")
    world.spawn(Padded())
    return world


def test_every_kind_of_change_gives_another_checksum():
    changes = [
        lambda w, e: None,
        lambda w, e: setattr(e[Position], "y", -0.0),
        lambda w, e: e[Box].value.append(0),
        lambda w, e: setattr(e[Box], "extra", 1),
        lambda w, e: e.disable(Box),
        lambda w, e: e.disable(Position),
        lambda w, e: e.remove(Frozen),
        lambda w, e: e.prop("hp", 1),
        lambda w, e: e.prop("hp", 1.0),
        lambda w, e: setattr(e, "parent", w.entity(2)),
        lambda w, e: w.spawn(),
        lambda w, e: w.spawn(name="b"),
        lambda w, e: w.spawn().despawn(),
        lambda w, e: w.random.random(),
        lambda w, e: w.step(0.0),
        lambda w, e: w.step(0.001),
        lambda w, e: setattr(w.time, "scale", 2),
        lambda w, e: w.resources[Log].lines.append("world"),
        lambda w, e: w.emit(Ping()),
    ]
    found = set()
    for change in changes:
        world = filled()
        change(world, world.find("a"))
        found.add(checksum(world))
    assert len(found) == len(changes)


def test_values_that_python_calls_equal_are_told_apart():
    values = [1, 1.0, True, "1", b"1", [1], (1,), {1}, np.int64(1), np.ones(1), np.ones((1, 1))]
    values += [{1: 0, 2: 0}, {2: 0, 1: 0}, [[], [[]]], [[[]], []]]
    assert len(set(map(of, values))) == len(values)


def test_history_in_memory_leaves_no_trace_in_the_checksum_or_the_file(tmp_path):
    worlds = World(), World()
    for world, order in zip(worlds, (1, -1), strict=True):
        entities = list(world.spawn_many(200))
        if order == 1:
            entities[0].add(Box(), Frozen(), Position(5))
            for cls in (Box, Frozen, Position):
                entities[0].remove(cls)
            internals(world).store.pool(Padded).reserve(range(1, 201))
            internals(world).store.pool(Padded).data.view(np.uint8)[:] = 0xAB
        for entity in entities[::7][::order]:
            entity.add(*[Padded(level=entity.id), Position(entity.id)][::order])
        save(world, tmp_path / f"{order}.save")
    assert checksum(worlds[0]) == checksum(worlds[1])
    assert (tmp_path / "1.save").read_bytes() == (tmp_path / "-1.save").read_bytes()


def test_a_shared_constant_counts_as_two_equal_copies_do():
    red = [255, 0, 0]
    assert of([red, red]) == of([red, list(red)])


@pytest.mark.parametrize("wrap", [float, np.float32, np.array, Position, complex])
def test_the_sign_of_a_nan_does_not_count(wrap):
    assert of(wrap(math.nan)) == of(wrap(-math.nan)) != of(wrap(0.0))


def test_nor_does_it_in_packed_memory():
    worlds = World(), World()
    for world, nan in zip(worlds, (math.nan, -math.nan), strict=True):
        world.spawn(Position(nan))
    assert checksum(worlds[0]) == checksum(worlds[1])


def test_the_order_of_attributes_does_not_count():
    one, other = Shape(), Shape()
    one.a, one.b = 1, 2
    other.b, other.a = 2, 1
    assert of(one) == of(other)


def test_sets_of_objects_on_cycles_count_by_contents_and_not_by_address():
    def ring(sizes):
        members = [Shape(size) for size in sizes]
        for number, member in enumerate(members):
            member.near = {members[number - 1], members[(number + 1) % len(members)]}
        return set(members)

    rings = [ring([1, 1, 2, 1, 1, 3, 1, 1]) for _ in range(10)]
    assert len(set(map(of, rings))) == 1
    assert of(rings[0]) != of(ring([1, 1, 2, 3, 1, 1, 1, 1]))


def test_where_a_cycle_closes_counts():
    def chain(back_to):
        boxes = [Box([n % 2]) for n in range(40)]
        for box, following in zip(boxes, [*boxes[1:], boxes[back_to]], strict=True):
            box.value.append(following)
        return boxes[0]

    assert of(chain(3)) == of(chain(3)) != of(chain(5))
