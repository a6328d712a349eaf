"""Any callable is a system, and none silently does nothing."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Protocol

import pytest

from covey import Commands, Entity, Query, Res, SystemDefinitionError, World, where


class Shape: ...


class Circle(Shape): ...


class Square(Shape): ...


class Sized(Protocol):
    size: float


def test_one_function_can_be_narrowed_in_two_ways(world):
    seen = []

    def visit(entity: Entity):
        seen.append(entity)

    circle, square = world.spawn(Circle()), world.spawn(Square())
    world.add_system(where(having=[Square])(visit))
    world.add_system(where(having=[Circle])(visit))
    world.add_system(visit)
    world.step()
    assert seen[:2] == [square, circle]
    assert len(seen) == 4
    world.remove_system(visit)
    assert world.timings() == {}


def test_narrowing_a_bound_method_leaves_other_instances_alone(world):
    class Tally:
        count = 0

        def visit(self, entity: Entity):
            self.count += 1

    some, every = Tally(), Tally()
    world.spawn(Circle())
    world.spawn(Square())
    world.add_system(where(having=[Circle])(some.visit))
    world.add_system(every.visit)
    world.step()
    world.remove_system(some.visit)
    world.step()
    assert (some.count, every.count) == (1, 4)


def test_systems_that_compare_equal_are_still_two(world):
    @dataclass
    class Ticker:
        ticks: int = 0

        def __call__(self):
            self.ticks += 1

    first, second = Ticker(), Ticker()
    world.add_system(first)
    world.add_system(second, before=[first])
    world.remove_system(first)
    world.step()
    assert (first.ticks, second.ticks) == (0, 1)


def test_a_system_may_answer_for_any_attribute(world):
    seen = []

    class Obliging:
        def __getattr__(self, name):
            if name.startswith("__") and "covey" not in name and name != "__qualname__":
                raise AttributeError(name)
            return 1

        def __call__(self, circle: Circle):
            seen.append(circle)

    world.spawn(Circle())
    world.add_system(Obliging())
    world.step()
    assert len(seen) == 1


def test_string_annotations_see_nested_classes_and_through_decorators(world):
    seen = []

    class Tracker:
        class Mark: ...

        @contextlib.contextmanager(lambda: (yield))()
        def __call__(self, mark: Mark, circle: Circle):
            seen.append(mark)

    world.spawn(Tracker.Mark(), Circle())
    world.add_system(Tracker())
    world.step()
    assert len(seen) == 1


def test_a_base_class_of_a_resource_may_be_asked_for_before_its_entities_exist(world):
    seen = []

    def visit(shape: Shape):
        seen.append(shape)

    world.resources.add(Square())
    world.add_system(visit)
    with pytest.raises(SystemDefinitionError, match=r"Res\[Shape\]"):
        world.step()
    world.spawn(Circle())
    world.step()
    assert len(seen) == 1


def test_a_protocol_that_can_match_nothing_is_refused_at_the_first_run(world):
    def measure(sized: Sized): ...

    world.add_system(measure)
    with pytest.raises(SystemDefinitionError, match="no class inherits from that Protocol"):
        world.step()


@where(without=[Shape])
def barred_by_its_base(circle: Circle): ...
@where(any_of=[Circle, Square], without=[Circle, Square])
def every_choice_barred(entity: Entity): ...
def barred_query(query: Annotated[Query[Circle], where(without=[Circle])]): ...
def sequence_for_query(circles: Sequence[Circle]): ...
def random_for_rng(rng: random.Random): ...


@pytest.mark.parametrize(
    ("system", "words"),
    [
        (barred_by_its_base, "needs Circle and is also without it"),
        (every_choice_barred, "needs Circle or Square"),
        (barred_query, r"never run over a row of query\(Circle\).without\(Circle\)"),
        (sequence_for_query, "not a component class"),
        (random_for_rng, "rng: Rng"),
    ],
)
def test_a_system_that_could_never_match_is_refused(world, system, words):
    with pytest.raises(SystemDefinitionError, match=words):
        world.add_system(system)


def test_a_resource_is_no_term_of_a_query(world):
    def system(query: Query[Res[Circle]]): ...

    with pytest.raises(SystemDefinitionError, match="a Res is not one"):
        world.add_system(system)


def test_commands_refuse_an_entity_of_another_world(world):
    ours, foreign = world.spawn(), World().spawn()

    def system(commands: Commands):
        commands.despawn(foreign)

    world.add_system(system)
    with pytest.raises(ValueError, match="another world"):
        world.step()
    assert ours.alive


@pytest.mark.parametrize("fails", [False, True])
def test_commands_kept_past_their_run_are_refused_and_not_lost(world, fails):
    kept = []

    def system(commands: Commands):
        kept.append(commands)
        commands.emit(Square())
        if fails:
            raise OSError

    world.on(Square, lambda event: kept[0].spawn(Circle()))
    world.add_system(system)
    with contextlib.suppress(OSError):
        world.step()
    assert len(world) == (0 if fails else 1)
    with pytest.raises(RuntimeError, match="has ended"):
        kept[0].spawn(Circle())
