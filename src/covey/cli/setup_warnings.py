"""Warns of what `setup` has spawned that nothing will act on: it would fail in silence."""

import sys
from collections.abc import Iterator

from covey import Entity, World
from covey.app import Window
from covey.cli.output import say


def warn_of_setup(world: World) -> None:
    for warning in _warnings(world):
        say(f"warning: {warning}")


def _warnings(world: World) -> Iterator[str]:
    if world.query(Entity).having(Window).first() is not None:
        yield "a Window is a resource. Write world.resources.add(Window(...), transient=True)."
    if "covey.kit" not in sys.modules:
        return
    from covey import kit

    for cls, system, install in (
        (kit.Renderable, "kit.draw", "add_drawing"),
        (kit.Collider, "kit.collide", "add_collision"),
    ):
        if system not in world.timings():
            entity = world.query(Entity).having(cls).first()
            if entity is not None:
                name = type(entity[cls]).__name__
                yield f"the {name} of {entity} does nothing without kit.{install}(world)."
    for placed in (kit.Velocity, kit.Offset, kit.Collider):
        for entity in world.query(Entity).having(placed).without(kit.Position):
            if kit.Position not in entity:  # Or else it is switched off on purpose.
                yield f"{entity} needs a kit.Position for its {placed.__name__}."
                break
