"""What the mouse does in the world: entities that follow it, and selecting by click or box."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from covey import Dying, Entity, World, packed
from covey.app import Input, MouseDown, MouseMove, MouseUp, track_input
from covey.kit.camera import camera_of
from covey.kit.drawing.renderable import Renderable
from covey.kit.pose import Position

if TYPE_CHECKING:
    from numpy.typing import NDArray

LEFT = 1
CLICK = 4.0
"""Canvas pixels: a shorter drag is a click."""


@packed
class Cursor:
    """Keeps the entity's `Position` at the point of the world that is under the pointer."""


@packed
class Selectable:
    """Can be selected by a click within `radius` of its `Position`, or a box that reaches that."""

    radius: float = 8.0


@packed
class Selected:
    """The tag of the entities that are selected. Add and remove it yourself as you like."""


@dataclass
class Selection:
    """The resource that holds the drag under way."""

    __added_by__ = "kit.add_pointer(world)"

    area: tuple[float, float, float, float] | None = None
    """The canvas's `(left, top, width, height)` in which a press selects; None for all of it."""
    start: tuple[float, float] | None = None
    """The point of the world where the button went down, while it is held."""
    box: tuple[float, float, float, float] | None = None
    """The world's `(left, top, right, bottom)` that is being dragged out, if any."""


def add_pointer(world: World) -> None:
    """Move `Cursor` entities with the mouse, and let its left button pick `Selectable` ones.

    Shift adds to the selection. `Dying` entities leave it. A second call does nothing.
    """
    if "kit.point" in world.timings():
        return
    if Input not in world.resources:
        track_input(world)
    if Selection not in world.resources:
        world.resources.add(Selection())
    world.on(MouseDown, lambda event: _press(world, event))
    world.on(MouseMove, lambda event: _drag(world, event.x, event.y))
    world.on(MouseUp, lambda event: _release(world, event))
    world.query(Entity).having(Selected, Dying).on_enter(lambda entity: entity.discard(Selected))
    world.add_system(_point, "input", name="kit.point")


def _point(world: World) -> None:
    # In each step, and not only when the mouse moves, because the camera may have.
    pointer = world.resources[Input].pointer
    _drag(world, *pointer)
    for entity, pos in world.query(Entity, Position).having(Cursor):
        pos.x, pos.y = pointer if _is_on_screen(entity) else camera_of(world).to_world(*pointer)


def _is_on_screen(entity: Entity) -> bool:
    """Say whether its `Position` is on the canvas, since all that it shows ignores the camera."""
    shown = entity.all(Renderable)
    return bool(shown) and all(each.screen for each in shown)


def _press(world: World, event: MouseDown) -> None:
    selection = world.resources[Selection]
    if event.button != LEFT:
        return
    if selection.area is not None:
        left, top, width, height = selection.area
        if not (left <= event.x < left + width and top <= event.y < top + height):
            return
    selection.start, selection.box = camera_of(world).to_world(event.x, event.y), None


def _drag(world: World, x: float, y: float) -> None:
    selection = world.resources[Selection]
    if selection.start is None:
        return
    camera = camera_of(world)
    (x0, y0), (x1, y1) = selection.start, camera.to_world(x, y)
    if selection.box is not None or max(abs(x1 - x0), abs(y1 - y0)) * camera.zoom >= CLICK:
        selection.box = min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)


def _release(world: World, event: MouseUp) -> None:
    selection = world.resources[Selection]
    if event.button != LEFT or selection.start is None:
        return
    _drag(world, event.x, event.y)
    box = selection.box
    ids, distances = _reached(world, box or (*selection.start, *selection.start))
    selection.start = selection.box = None
    if box is None and len(ids):
        ids = ids[[distances.argmin()]]
    chosen = [entity for entity in map(world.entity, ids.tolist()) if entity is not None]
    if not world.resources[Input].held("left shift", "right shift"):
        kept = set(chosen)
        for entity in world.query(Entity).having(Selected):
            if entity not in kept:
                entity.remove(Selected)
    for entity in chosen:
        if entity.alive and Selected not in entity:
            entity.add(Selected())


def _reached(
    world: World, box: tuple[float, float, float, float]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the ids of those whose circle meets a box, and their squared distances from it."""
    drawn = world.query(Entity).having(Selectable, Renderable)
    fixed = [entity.id for entity in drawn if _is_on_screen(entity)]
    camera = camera_of(world)
    on_canvas = (*camera.to_canvas(*box[:2]), *camera.to_canvas(*box[2:]))
    with world.query(Entity, Position, Selectable).without(Dying).arrays() as (ids, pos, circle):
        on_screen = np.isin(ids, fixed)
        left, top, right, bottom = np.where(on_screen[:, None], on_canvas, box).T
        dx = pos["x"] - np.clip(pos["x"], left, right)
        dy = pos["y"] - np.clip(pos["y"], top, bottom)
        distances = dx * dx + dy * dy
        near = distances <= circle["radius"] ** 2
    if box[:2] == box[2:] and (near & on_screen).any():  # A button hides what lies under it.
        near &= on_screen
    return ids[near], distances[near]
