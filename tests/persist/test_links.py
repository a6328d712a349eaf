"""Links in saves, snapshots, checksums and recordings."""

from dataclasses import dataclass

import pytest

from covey import (
    ChildOf,
    Entity,
    FormatError,
    World,
    checksum,
    load,
    packed,
    relation,
    restore,
    save,
    snapshot,
)
from covey.persist import record, replay, schema
from tests.persist.parts import Box


@relation
@packed
class Likes:
    strength: float = 1.0


@relation
@dataclass
class Owes:
    witness: Entity
    goods: list


TYPES = [Likes, Owes, Box]


def test_the_checksum_goes_by_values_and_by_the_order_at_each_end():
    def made(*pairs, strength=1.0, detour=False):
        world = World()
        people = world.spawn_many(4)
        for person in people if detour else ():
            person.link(Likes(), person)
        for source, target in pairs:
            people[source].link(Likes(strength), people[target])
        for person in people:
            person.unlink(Likes, person)
        return checksum(world)

    assert made(detour=True) == made()
    assert made((0, 1), (2, 3)) == made((2, 3), (0, 1), detour=True)
    orders = [[(0, 1), (0, 2)], [(0, 2), (0, 1)], [(1, 0), (2, 0)], [(2, 0), (1, 0)]]
    assert len({made(*orders[0], strength=2), *(made(*pairs) for pairs in orders)}) == 5


@pytest.mark.parametrize("by_file", [False, True])
def test_values_and_linked_queries_come_back_in_another_world(path, by_file):
    world, other = World(), World()
    a, b = world.spawn(name="a"), world.spawn(name="b")
    a.link(Owes(b, goods := ["wool"]), b)
    a.link(Likes(2), b)
    b.add(Box((goods, world.query(Entity).having(Owes).linked(Likes, b))))
    other.spawn().link(Likes(), other.spawn(parent=other.spawn()))
    if by_file:
        save(world, path)
        load(other, path, types=TYPES)
    else:
        restore(other, snapshot(world))
    assert checksum(other) == checksum(world) and not other.query(Entity).having(ChildOf)
    a, b = other.find("a"), other.find("b")
    shared, query = b[Box].value
    assert a[Owes, b] == Owes(b, goods) and a[Owes, b].goods is shared is not goods
    assert list(query) == [a]


def test_a_recording_replays_links(path):
    def build():
        world = World(seed=4)

        def mingle(world: World):
            newcomer = world.spawn()
            newcomer.link(Likes(world.random.random()), world.query(Entity).first())

        world.add_system(mingle)
        world.step()
        return world

    world, again = build(), build()
    with record(world, path):
        world.run(70)
    replay(again, path, types=TYPES)
    assert checksum(again) == checksum(world) and len(again.entity(1).sources(Likes)) == 71


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (None, "Today, which is no relation"),
        ({"exclusive": True}, "it is exclusive, and an entity has two"),
        ({"symmetric": True}, "two of them join the same entities"),
        ({"acyclic": True}, "they make a cycle"),
    ],
)
def test_a_file_that_breaks_todays_rules_is_refused(path, rules, message):
    world = World()
    a, b, c = world.spawn_many(3)
    world.link_many([a, a, b], Likes(), [b, c, a])
    save(world, path)
    before = checksum(world)

    @schema(name="Likes")
    @packed
    class Today:
        strength: float = 1.0

    with pytest.raises(FormatError, match=message):
        load(world, path, types=[Today if rules is None else relation(**rules)(Today)])
    assert checksum(world) == before


@pytest.mark.parametrize("before", [packed, dataclass])
@pytest.mark.parametrize("today", [packed, dataclass])
def test_a_component_whose_class_has_become_a_relation_is_refused(path, before, today):
    world = World()
    world.spawn(before(type("Owner", (), {}))())
    save(world, path)
    expected = checksum(world)
    with pytest.raises(FormatError, match="components of Owner, which is now a relation"):
        load(world, path, types=[relation(today(type("Owner", (), {})))])
    assert checksum(world) == expected


def test_a_relation_may_gain_a_field_or_stop_being_packed(path):
    world = World()
    a, b = world.spawn_many(2)
    a.link(Likes(3), b)
    save(world, path)

    @schema(name="Likes")
    @relation
    @dataclass
    class Today:
        strength: float = 1.0
        since: int = 7

    load(world, path, types=[Today])
    assert a[Today, b] == Today(3, 7) and Likes not in a


def test_a_links_live_value_in_a_component_cannot_be_saved(path):
    world = World()
    a = world.spawn()
    a.link(Likes(), a)
    a.add(Box(a[Likes, a]))
    with pytest.raises(FormatError, match="live value of a link"):
        save(world, path)
