"""Slips that come from the habits of other libraries. Each message has a way out."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
import pytest

from covey import ChildOf, CoveyError, EntityId, World, columns, packed

Mode = Enum("Mode", "MENU PLAY")


@packed
class Position:
    def __init__(self, x):
        self.x = x


@dataclass
class Health:
    points: int = 3


class Movement:
    def process(self, world: World): ...


class Rendering:
    def __call__(self, world: World): ...


def optional_id(world):
    @packed
    class Missile:
        target: EntityId | None = None


SLIPS = [
    (lambda world: world.add_system(Movement), "Pass a method, such as Movement(...).process."),
    (lambda world: world.add_system(Movement()), "Pass a method, such as Movement(...).process."),
    (lambda world: world.add_system(Rendering), "Pass an instance, Rendering()."),
    (lambda world: world.on(Mode.PLAY, print), "handle Entered or Exited"),
    (lambda world: world.query(Mode.PLAY), "Write Mode."),
    (lambda world: world.resources[Mode], "world.states[Mode]"),
    (lambda world: world.query(Health).having([Health]), "without the brackets"),
    (lambda world: world.spawn_many(Health(), 10), "a whole count first"),
    (lambda world: world.spawn_many(3)[np.arange(2)], "spawned.ids[places]"),
    (lambda world: world.link_many([], world.spawn_many(1), ChildOf()), "before its target"),
    (lambda world: columns(Health, points=[1]), "call spawn() in a loop"),
    (lambda world: Position(1), "Declare it in the class body, as in x: float."),
    (optional_id, "with 0 for nobody"),
]


@pytest.mark.parametrize(("slip", "way_out"), SLIPS)
def test_a_slip_is_told_the_way_out(slip, way_out):
    with pytest.raises(CoveyError) as caught:
        slip(World())
    assert way_out in str(caught.value)


def test_a_class_stands_for_the_systems_of_its_instances():
    ran = []

    class First:
        def process(self):
            ran.append("first")

    class Second:
        def __call__(self):
            ran.append("second")

    world = World()
    world.add_system(Second())
    world.add_system(First().process, before=[Second])
    world.step()
    world.remove_system(First)
    world.step()
    assert ran == ["first", "second", "second"]
