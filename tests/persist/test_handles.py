"""Handles whose value is replaced, and those that a restore must bring back."""

import io
import pickle
from dataclasses import dataclass, field

import pytest

from covey import Near, World, checksum, load, packed, relation, restore, save, snapshot, where


@packed
class Point:
    x: float = 0.0


@packed
class Ship:
    heading: Point = Point()
    colour: tuple[int, int] = (1, 2)


@relation
@packed
class Likes:
    strength: float = 0.0


@dataclass
class Kept:
    items: list = field(default_factory=list)


def test_a_handle_shows_a_new_value_and_keeps_one_that_a_handle_replaces(world):
    entity = world.spawn(Ship(Point(0)))
    old = entity[Ship]
    heading = old.heading
    entity.add(Ship(Point(1)))
    assert old is entity[Ship] and heading == Point(1)
    entity.add(world.spawn(Ship(Point(2), (3, 4)))[Ship])
    assert (old, heading, entity[Ship].heading) == (Ship(Point(1)), Point(1), Point(2))
    assert repr(old) == repr(Ship(Point(1)))
    with pytest.raises(RuntimeError, match="This Ship has been replaced"):
        old.colour = (0, 0)


def test_the_values_of_two_links_swap(world):
    ann, bob, cy = world.spawn_many(3)
    ann.link(Likes(1), bob)
    ann.link(Likes(2), cy)
    p, q = ann[Likes, bob], ann[Likes, cy]
    ann.link(q, bob)
    ann.link(p, cy)
    assert (ann[Likes, bob], ann[Likes, cy]) == (Likes(2), Likes(1))


def test_a_replaced_value_in_a_field_is_saved_as_a_value(world):
    entity, kept = world.spawn(Ship(Point(1))), world.resources.add(Kept())
    kept.items.append(entity[Ship])
    entity.add(world.spawn(Ship(Point(2)))[Ship])
    save(world, file := io.BytesIO())
    snap, expected = snapshot(world), checksum(world)
    load(other := World(), io.BytesIO(file.getvalue()), [Point, Ship, Kept])
    restore(third := World(), pickle.loads(pickle.dumps(snap)))
    restore(world, snap)
    for each in world, other, third:
        assert each.resources[Kept].items == [Ship(Point(1))] and checksum(each) == expected


@pytest.mark.parametrize(
    "change",
    [
        lambda entity: entity.add(Ship(Point(2))),
        lambda entity: entity.add(entity.world.spawn(Ship(Point(2)))[Ship]),
        lambda entity: setattr(entity[Ship], "heading", Point(2)),
        lambda entity: entity.add(entity.remove(Ship)),
        lambda entity: entity.despawn(),
    ],
    ids=["replace", "swap", "assign", "remove", "despawn"],
)
@pytest.mark.parametrize("in_a_field", [False, True])
def test_a_restore_brings_back_the_handles_of_its_moment(world, change, in_a_field):
    entity, kept = world.spawn(Ship(Point(1))), world.resources.add(Kept())
    ship = entity[Ship]
    kept.items += [ship, ship.heading] * in_a_field
    snap, expected = snapshot(world), checksum(world)
    for x in 5, 6:
        change(entity)
        entity.get(Ship)
        restore(world, snap)
        assert checksum(world) == expected
        entity[Ship].heading.x = x
        assert ship is world.query(Ship).single() and ship.heading.x == x
        assert kept.items == [Ship(Point(x)), Point(x)] * in_a_field


@packed
class Spot:
    x: float = 0.0
    y: float = 0.0


@pytest.mark.parametrize("source", ["replaced", "neighbour"])
def test_a_read_only_value_does_wherever_a_value_does(world, source):
    def look(near: Near[Spot]):
        found.extend(spot for _, spot in near.within(0, 0, 9))

    @where(changed=[Kept])
    def notice(kept: Kept):
        noticed.append(kept)

    entity, found, noticed = world.spawn(Spot(1, 2)), [], []
    world.add_system(look)
    world.add_system(notice)
    world.step()
    value = entity[Spot] if source == "replaced" else found[0]
    entity.add(world.spawn(Spot())[Spot])
    world.spawn(Kept([value]))
    world.emit_after(1, value)
    world.resources.add(value).x += 1
    world.run(2)
    snap, expected = snapshot(world), checksum(world)
    save(world, file := io.BytesIO())
    load(world, io.BytesIO(file.getvalue()), [Spot, Kept])
    assert checksum(world) == expected
    restore(world, snap)
    assert checksum(world) == expected
    world.step()
    assert noticed == [Kept([Spot(1, 2)])] and world.resources.remove(Spot) == Spot(2, 2)
