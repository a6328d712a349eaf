"""Links that machine code changes: large families, hooks, interrupts, and links that come late."""

import pytest

from covey import ChildOf, Commands, Entity, EntityId, World, checksum, compiled, packed, relation
from tests.internals import batch, forced, internals, ledger, link_batch, native_commands
from tests.internals import commands as command_queues
from tests.interrupting import at_each_line, check_whole


@relation
@packed
class Watches:
    since: int = 0


@packed
class Order:
    doomed: bool = False
    parent: int = 0


@compiled
def obey(id: EntityId, order: Order, commands: Commands) -> None:
    if order.doomed:
        commands.despawn(id)
        heir = commands.reserve()
        commands.add(heir, Order())
        commands.link(heir, Watches(id), heir)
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
        assert len(world) == 1 + ropes and Watches not in watcher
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


def test_an_interrupt_leaves_each_family_whole_or_gone(in_python):
    def build():
        world = World()
        watcher = world.spawn(name="watcher")
        for name in "ab":
            top = rope(world, 3, Order(doomed=True))
            top.name = name
            watcher.link(Watches(), top)
        held = [watcher[Watches, top], list(world.query(Entity).having(Watches))]
        world.add_system(obey)
        return world, held

    only = tuple(each.__file__ for each in (batch, ledger, link_batch, native_commands))
    for (world, _), line, _ in at_each_line(
        build, lambda it: it[0].step(), KeyboardInterrupt, only
    ):
        check_whole(world)
        tops = list(filter(None, map(world.find, "ab")))
        assert world.find("watcher").targets(Watches) == tops, line
        assert len(world.query(Entity).having(ChildOf)) == 2 * len(tops), line
        world.step()
        assert not world.query(Entity).having(ChildOf) and not world.find("b"), line
