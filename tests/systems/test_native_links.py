"""Links that machine code changes: large families, hooks, interrupts, and links that come late."""

import numpy as np
import pytest

from covey import (
    ChildOf,
    Commands,
    Entity,
    EntityId,
    World,
    checksum,
    compiled,
    packed,
    relation,
    restore,
    snapshot,
)
from tests.internals import batch, forced, internals, ledger, link_batch, placing
from tests.internals import commands as command_queues
from tests.interrupting import at_each_line, check_whole
from tests.placing import crowded, mend, place_of


@relation
@packed
class Watches:
    since: int = 0


@packed
class Order:
    doomed: bool = False
    parent: int = 0


@packed
class Wealth:
    coins: int = 0


@compiled
def obey(id: EntityId, order: Order, commands: Commands) -> None:
    if order.doomed:
        commands.despawn(id)
        heir = commands.reserve()
        commands.add(heir, Order())
        commands.link(heir, Watches(id), heir)
        if id % 2:
            commands.add(heir, Wealth(id))
        commands.reserve()
    elif order.parent:
        parent, order.parent = order.parent, 0
        commands.link(id, ChildOf(), parent)


@compiled
def cull(id: EntityId, order: Order, commands: Commands) -> None:
    if order.doomed:
        commands.despawn(id)


@pytest.fixture
def in_python(monkeypatch):
    """The commands of compiled systems that Python has applied."""
    applied, apply = [], command_queues.apply
    monkeypatch.setenv("COVEY_COMPILE", "1")
    monkeypatch.setattr(command_queues, "apply", lambda *both: (applied.append(1), apply(*both)))
    return applied


def rope(world, length, order):
    """Return its top."""
    ids = world.spawn_many(length, Order()).ids
    world.link_many(ids[1:], ChildOf(), ids[:-1])
    world.entity(int(ids[0])).add(order)
    return world.entity(int(ids[0]))


@pytest.mark.parametrize(
    ("ropes", "length", "by_python"), [(3000, 3, 0), (1, 900, 0), (2, 3000, 2)]
)
def test_families_of_any_size_go_as_in_plain_code(ropes, length, by_python, in_python, monkeypatch):
    def played(compiling):
        monkeypatch.setenv("COVEY_COMPILE", compiling)
        world = World()
        watcher = world.spawn()
        for _ in range(ropes):
            watcher.link(Watches(), rope(world, length, Order(doomed=True)))
        world.add_system(obey)
        in_python.clear()
        world.step()
        assert len(world) == 1 + 2 * ropes and Watches not in watcher
        check_whole(world)
        return checksum(world), internals(world).store.free

    assert played("0") == played("1")
    assert len(in_python) == by_python


@pytest.mark.parametrize("length", [3, 3000])
def test_a_cycle_of_any_length_is_refused_and_no_other_link_is(length, in_python):
    world = World()
    top, other = rope(world, length, Order()), rope(world, 2, Order())
    bottom = top.sources(ChildOf, deep=True)[-1]
    other[Order].parent = bottom.id
    world.add_system(obey)
    world.step()
    assert other.parent == bottom
    top[Order].parent = other.id
    with pytest.raises(ValueError, match="would make a cycle"):
        world.step()
    assert top.parent is None


def test_python_applies_only_what_a_hook_hears(in_python):
    world, heard = World(), []
    world.add_system(obey)
    rope(world, 3, Order(doomed=True)).name = "first"
    world.step()
    assert not in_python and world.find("first") is None

    hook = world.on_unlink(ChildOf, lambda child, _, parent: heard.append(child.parent == parent))
    rope(world, 3, Order(doomed=True))
    rope(world, 1, Order(doomed=True))
    world.step()
    assert heard == [True, True] and len(in_python) == 1

    hook.cancel()
    rope(world, 3, Order(doomed=True))
    world.step()
    assert len(heard) == 2 and len(in_python) == 1


def test_a_system_takes_on_links_that_come_after_it(in_python):
    world = World()
    world.add_system(cull)
    world.compile()
    with forced("machine"):
        for _ in range(5):
            rope(world, 3, Order(doomed=True))
        world.step()
    assert len(world) == 0 and len(in_python) == 1


@pytest.mark.parametrize("watched", ["not", "by bits", "by rows", "by a hook"])
def test_a_reserved_entity_lies_among_those_of_its_kind(watched, monkeypatch):
    def played(compiling):
        monkeypatch.setenv("COVEY_COMPILE", compiling)
        world = crowded(World())
        store, everyone = internals(world).store, world.query(Entity)
        world.spawn_many(200, Order())
        world.spawn_many(200, Order(), Wealth())
        if watched == "by bits":
            store.bits(everyone._selector)
        elif watched == "by rows":
            list(everyone)
        elif watched == "by a hook":
            everyone.without(Order, Wealth).on_enter(lambda it: it.id % 3 or it.despawn())
        world.add_system(obey)
        for _ in range(4):
            for order in list(world.query(Order))[::3]:
                order.doomed = True
            world.step()
        check_whole(world, [(Order,)])
        assert store.ids_in(store.bits(everyone._selector).slots()).tolist() == [
            each.id for each in everyone
        ]
        rich, poor = (
            {place_of(each) >> 6 for each in everyone.having(Order) if (Wealth in each) == has}
            for has in (True, False)
        )
        assert rich.isdisjoint(poor)
        return checksum(world), store.free

    assert played("0") == played("1")


@pytest.mark.parametrize("side", ["python", "machine"])
def test_parents_come_first_while_the_hierarchy_changes(side, monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", "1")
    world, dice, visited = crowded(World()), np.random.default_rng(1), []

    def visit(entity: Entity, order: Order) -> None:
        visited.append(entity)

    def rank(entity):
        return len(entity.targets(ChildOf, deep=True)), place_of(entity)

    world.add_system(visit, order="parents_first")
    for turn in range(9):
        if turn % 3 == 2:
            mend(world)
        for _ in range(40 * (turn % 3 == 0)):
            living = list(world.query(Entity))
            world.spawn(Order(), parent=dice.choice([None, *living[-6:], *living[:2]]))
        if turn % 3 == 1:
            dice.choice(list(world.query(Entity).having(ChildOf))).despawn()
        visited.clear()
        with forced(side):
            world.step()
        assert visited == sorted(world.query(Entity), key=rank)
    assert rank(visited[-1])[0] > 4


def test_an_interrupt_leaves_each_family_whole_or_gone(in_python):
    world = crowded(World())
    watcher = world.spawn(name="watcher")
    for name in "ab":
        top = rope(world, 3, Order(doomed=True))
        top.name = name
        watcher.link(Watches(), top)
    world.add_system(obey)
    start = snapshot(world)

    def build():
        restore(world, start)
        return watcher[Watches, top], list(world.query(Entity).having(Watches))

    only = tuple(each.__file__ for each in (batch, ledger, link_batch, placing))
    for _, line, _ in at_each_line(build, lambda _: world.step(), KeyboardInterrupt, only):
        check_whole(world)
        tops = list(filter(None, map(world.find, "ab")))
        assert world.find("watcher").targets(Watches) == tops, line
        assert len(world.query(Entity).having(ChildOf)) == 2 * len(tops), line
        world.step()
        assert not world.query(Entity).having(ChildOf) and not world.find("b"), line
