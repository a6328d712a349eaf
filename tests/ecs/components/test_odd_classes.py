"""Any class of the user's is a component, an event or a resource, however it was made."""

import dataclasses
from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np
import pytest

from covey import (
    Commands,
    CoveyError,
    Entity,
    EntityId,
    Events,
    Lookup,
    Res,
    World,
    optional,
    packed,
    where,
)
from tests.kinds import both

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Frozen:
    n: int = 0


class Empty(NamedTuple): ...


class Mood(Enum):
    CALM = 0


class Touchy:
    def __eq__(self, other):
        raise AssertionError("compared")

    def __len__(self):
        raise AssertionError("tested for truth")

    __hash__ = None


class Obliging:
    def __getattr__(self, name):
        return 1


@dataclass
class Box(Generic[T]):
    item: T


def made_by_exec():
    names = {}
    exec("class Scripted: ...", names)
    return names["Scripted"]()


ODD = [
    Frozen(),
    Empty(),
    Mood.CALM,
    Touchy(),
    Obliging(),
    Box(1),
    dataclasses.make_dataclass("Made", ["n"])(1),
    made_by_exec(),
]
each_odd = pytest.mark.parametrize("value", ODD, ids=[type(value).__name__ for value in ODD])


@each_odd
def test_an_odd_class_is_a_component_by_every_route(world, value):
    cls, seen, hooked = type(value), [], []
    world.query(cls).on_enter(lambda each: hooked.append("enter"))
    world.query(cls).on_exit(lambda each: hooked.append("exit"))

    def system(id: EntityId, own: cls, others: Lookup[cls], commands: Commands):
        seen.append(own is others[id])
        commands.remove(id, cls)

    entity = world.spawn(value)
    world.spawn_many(2, value)
    assert entity[cls] is entity.get(cls) is world.query(cls).first() is value
    world.add_system(system)
    world.step()
    assert seen == [True] * 3
    assert hooked == ["enter"] * 3 + ["exit"] * 3


@each_odd
def test_an_odd_class_is_a_resource_and_an_event(world, value):
    cls, seen = type(value), []

    def system(resource: Res[cls], events: Events[cls]):
        seen.extend([resource, *events])

    world.resources.add(value)
    world.add_system(system)
    world.on(cls, seen.append)
    world.emit(value)
    world.step()
    assert [each is value for each in seen] == [True] * 3


def test_a_generic_class_may_be_named_with_its_arguments(world):
    box, heard = Box(1), []
    entity = world.spawn(box)
    world.resources.add(box)
    world.on(Box[int], heard.append)
    world.emit(box)
    assert entity[Box[int]] is world.query(Box[int]).single() is world.resources[Box[int]] is box
    assert heard == [box]
    assert not world.query(Entity).without(Box[int])
    assert entity.remove(Box[int]) is box


def test_a_generic_class_with_its_arguments_is_no_instance(world):
    for call in (world.spawn, world.emit, world.resources.add):
        with pytest.raises(TypeError, match=r"Box is a class.*Write Box\(\.\.\.\)"):
            call(Box[int])


@pytest.mark.parametrize("term", [World, Any, Frozen | Box, list[Frozen]])
def test_a_term_that_nothing_could_match_is_refused(world, term):
    with pytest.raises(CoveyError, match="takes a"):
        world.query(term)


@both
def test_the_type_of_a_component_finds_that_component(world, k):
    entity = world.spawn(k.Position(1, 2), k.Frozen())
    for component in entity.components:
        assert entity[type(component)] == component
        entity.remove(type(component))
    assert entity.components == []


def test_a_protocol_gives_the_first_added_of_its_matches(world):
    @runtime_checkable
    class Drawable(Protocol):
        def draw(self): ...

    class Apple:
        def draw(self): ...

    class Zebra:
        def draw(self): ...

    for first, second in [(Zebra(), Apple()), (Apple(), Zebra())]:
        entity = world.spawn(first, second)
        assert entity[Drawable] is world.query(Drawable).single() is first
        entity.despawn()


def test_a_packed_field_may_name_an_enum_nested_in_its_class(world):
    @packed
    class Door:
        class State(IntEnum):
            OPEN = 1

        state: "State" = State.OPEN

    assert world.spawn(Door())[Door].state is Door.State.OPEN


def test_near_misses_get_coveys_own_errors(world):
    for call, words in [
        (lambda: world.spawn_many(np.arange(2), Frozen()), "whole count"),
        (lambda: World(seed=np.arange(2)), "whole number"),
        (lambda: world.query(Box).having(optional(Frozen)), "Write Frozen"),
        (lambda: where(having=None), "lists of classes"),
    ]:
        with pytest.raises(CoveyError, match=words):
            call()
