"""A class that was defined again is explained wherever the two can be confused."""

import sys
import types

import pytest

from covey import CoveyError, Events, Lookup, Query, Res, World, checksum, where

pytestmark = pytest.mark.filterwarnings("error")
AGAIN = "Position was defined again"
CELL = """
from covey import Events, packed
@packed
class Position:
    x: float = 0.0
def move(pos: Position): pos.x += 1
def hear(events: Events[Position]): pass
hear.__annotations__  # From Python 3.14, an annotation is evaluated when it is first read.
"""


@pytest.fixture
def cells(monkeypatch):
    module = types.ModuleType("notebook")
    monkeypatch.setitem(sys.modules, "notebook", module)

    def run():
        exec(CELL, vars(module))
        return types.SimpleNamespace(**vars(module))

    return run(), run()


def test_errors_explain(cells):
    old, new = cells
    world = World()
    query = world.query(new.Position)
    entity = world.spawn(old.Position())
    world.resources.add(old.Position())

    def look(places: Lookup[new.Position]):
        places[entity.id]

    world.add_system(look)
    for slip in (
        lambda: entity[new.Position],
        lambda: entity.remove(new.Position),
        lambda: world.resources[new.Position],
        query.single,
    ):
        with pytest.raises(CoveyError, match=AGAIN):
            slip()
    with pytest.warns(UserWarning, match=AGAIN), pytest.raises(KeyError, match=AGAIN):
        world.step()
    world.spawn(new.Position())
    with pytest.raises(CoveyError, match=AGAIN):
        checksum(world)


@pytest.mark.parametrize("system_first", [False, True])
def test_an_idle_system_warns_once_at_the_users_line(cells, system_first):
    world = World()
    changes = [lambda: world.spawn(cells[0].Position()), lambda: world.add_system(cells[1].move)]
    changes.pop(system_first)()
    world.step()
    changes.pop()()
    with pytest.warns(UserWarning, match=f'"move" does not see.*{AGAIN}') as told:
        world.step()
        world.step()
    assert [each.filename for each in told] == [__file__]


def test_queries_filters_and_optional_resources_warn(cells):
    old, new = cells

    def listing(rows: Query[new.Position]): ...
    def maybe(place: Res[new.Position] | None): ...

    @where(without=[new.Position])
    def others(pos: old.Position): ...

    for act in (
        lambda world: world.query(new.Position),
        lambda world: world.query(old.Position).without(new.Position),
        lambda world: world.resources.add(new.Position()),
        *(lambda world, s=s: (world.add_system(s), world.step()) for s in (listing, maybe, others)),
    ):
        world = World()
        world.spawn(world.resources.add(old.Position()))
        with pytest.warns(UserWarning, match=AGAIN):
            act(world)


def test_an_event_that_misses_its_listener_warns(cells):
    old, new = cells
    for listen in (lambda w: w.add_system(old.hear), lambda w: w.on(old.Position, print)):
        listen(world := World())
        with pytest.warns(UserWarning, match=AGAIN):
            world.emit(new.Position())


def test_no_warning_once_the_old_entities_are_gone(cells):
    old, new = cells
    world = World()
    world.spawn(old.Position()).despawn()
    entity = world.spawn(new.Position())
    world.add_system(new.move)
    world.step()
    assert entity[new.Position].x == 1


def test_a_factorys_classes_may_share_a_name():
    world, kinds = World(), [type("Kind", (), {}) for _ in range(2)]
    for kind in kinds:
        world.spawn(world.resources.add(kind()))
    assert [len(world.query(kind)) for kind in kinds] == [1, 1]


def test_a_factorys_class_draws_no_warning_while_only_its_sibling_is_in_use():
    def kind():
        class Kind: ...

        return Kind

    for make in (kind, lambda: type("Kind", (), {})):
        world, used, unused, given = World(), make(), make(), []

        def visit(each: unused): ...
        def maybe(each: Res[unused] | None, events: Events[unused]):
            given.append((each, events))  # noqa: B023

        world.add_system(visit)
        world.add_system(maybe)
        world.on(unused, given.append)
        world.spawn(world.resources.add(used()))
        world.emit(used())
        world.step()
        assert given == [(None, ())] and not len(world.query(unused))


def test_a_cell_that_has_run_a_third_time_warns_too(cells):
    exec(CELL, vars(sys.modules["notebook"]))
    world = World()
    world.spawn(cells[0].Position())
    with pytest.warns(UserWarning, match=AGAIN):
        world.query(cells[1].Position)


def test_an_error_tells_apart_two_modules_classes_of_one_name(cells):
    own = type("Position", (), {"__module__": "game"})
    with pytest.raises(KeyError, match=r"is game\.Position, .* than notebook\.Position"):
        World().spawn(own())[cells[0].Position]
