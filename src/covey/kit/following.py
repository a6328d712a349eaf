"""Children that follow their parent, by their `Offset`."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey import (
    ChildOf,
    Entity,
    EntityId,
    Links,
    Lookup,
    Res,
    World,
    where,
)
from covey import math as exact
from covey.kit.pose import InheritScale, Moved, Offset, Position, Rotation, Scale
from covey.systems.when_hot import when_hot

COUNT, DUE = range(2)


class Lineage(NamedTuple):
    """A transient resource: this step's followers, elders first, and their parents, by id."""

    children: NDArray[np.int64]
    parents: NDArray[np.int64]
    state: NDArray[np.int64]
    """The `COUNT` of those listed, and whether placing them is `DUE`."""


class Turning(NamedTuple):
    """A transient resource: whether offsets are turned by the portable sine, or by `math`'s."""

    portable: bool


_NOBODY = np.zeros(0, np.int64)
_SAMPLES = Lineage(_NOBODY, _NOBODY, np.zeros(2, np.int64)), Turning(False)


def place(
    child: int,
    parent: int,
    portable: bool,
    offsets: Any,
    places: Any,
    turns: Any,
    scales: Any,
    steps: Any,
    heirs: Any,
) -> None:
    """Put a child at its offset. The last six arguments give components by id."""
    if child not in offsets or child not in places or parent not in places:
        return
    offset, own, base = offsets[child], places[child], places[parent]
    x, y, turn = offset.x, offset.y, offset.angle
    wide = tall = 1.0
    if parent in scales:
        wide, tall = scales[parent].x, scales[parent].y
        x *= wide
        y *= tall
    if child in heirs and child in scales:
        scales[child].x = wide * heirs[child].x
        scales[child].y = tall * heirs[child].y
        if (wide < 0) != (tall < 0):
            turn = -turn
    angle = turns[parent].angle if parent in turns else 0.0
    dx, dy = turned(x, y, angle, portable)
    own.x = base.x + dx
    own.y = base.y + dy
    if child in turns:
        turns[child].angle = angle + turn
    if child in steps:
        moved = steps[child]
        moved.x = moved.y = moved.angle = 0.0
        if parent in steps:
            lead = steps[parent]
            old_x, old_y = dx, dy
            if lead.angle != 0 or angle == 0:  # Taking -0.0 from itself changes its sign.
                old_x, old_y = turned(x, y, angle - lead.angle, portable)
            moved.x = lead.x + (dx - old_x)
            moved.y = lead.y + (dy - old_y)
            moved.angle = lead.angle


def turned(x: float, y: float, angle: float, portable: bool) -> tuple[float, float]:
    if portable:
        cos, sin = exact.cos(angle), exact.sin(angle)
    elif angle == 0:
        cos, sin = 1.0, angle
    elif abs(angle) < 1e300:
        # Given the very same value, LLVM would call `sincos`, which may round unlike Python's two.
        cos, sin = math.cos(angle), math.sin(angle * 2.0 / 2.0)
    else:  # Where Python would raise, and machine code not.
        cos = sin = math.nan
    return x * cos - y * sin, x * sin + y * cos


@when_hot(row_seconds=3e-6, resources=_SAMPLES)
@where(having=[Offset, Position, ChildOf])
def trace(id: EntityId, parents: Links[ChildOf], lineage: Res[Lineage]) -> None:
    count = lineage.state[COUNT]
    lineage.children[count], lineage.parents[count] = id, parents.target(id)
    lineage.state[COUNT] = count + 1


@when_hot(row_seconds=15e-6, resources=_SAMPLES)
@where(having=[Offset, Position])
def follow(
    id: EntityId,
    lineage: Res[Lineage],
    turning: Res[Turning],
    offsets: Lookup[Offset],
    places: Lookup[Position],
    turns: Lookup[Rotation],
    scales: Lookup[Scale],
    steps: Lookup[Moved],
    heirs: Lookup[InheritScale],
) -> None:
    # The first row places them all, by the links that the step began with.
    if lineage.state[DUE]:
        lineage.state[DUE] = 0
        for i in range(lineage.state[COUNT]):
            child, parent = lineage.children[i], lineage.parents[i]
            place(child, parent, turning.portable, offsets, places, turns, scales, steps, heirs)


def add_following(world: World) -> None:
    followers = world.query(Entity).having(Offset, Position)
    counted = world.query(Offset, Position)  # The same rows, which are quicker to count so.
    state = np.zeros(2, np.int64)
    lineage = world.resources.add(Lineage(_NOBODY, _NOBODY, state), transient=True)

    def begin_tracing(world: World) -> bool:
        nonlocal lineage
        state[COUNT], count = 0, len(counted)
        if count > len(lineage.children):
            children, parents = np.zeros((2, 2 * count), np.int64)
            lineage = world.resources.add(Lineage(children, parents, state), transient=True)
        return count > 0

    def begin_placing(world: World) -> bool:
        state[DUE] = 1
        return bool(state[COUNT])

    followers.on_enter(_place_at_once)
    followers.having(InheritScale).on_enter(_give_scale)
    world.add_system(
        trace, "fixed", ["kit.move"], when=begin_tracing, name="kit.trace", order="parents_first"
    )
    world.add_system(follow, "fixed", after=["kit.move"], when=begin_placing, name="kit.follow")
    world.add_system(
        follow,
        "fixed",
        after=["kit.follow"],
        when=lambda world: begin_placing(world) and "kit.push" in world.timings(),
        name="kit.catch_up",
    )


def _give_scale(child: Entity) -> None:
    if Scale not in child:
        child.add(Scale())
    _place_at_once(child)


def _place_at_once(child: Entity) -> None:
    """Place a new follower, which might otherwise be drawn before the next fixed step."""
    if (parent := child.parent) is not None:
        by_id = [
            {each.id: each[cls] for each in (child, parent) if cls in each and each.is_enabled(cls)}
            for cls in (Offset, Position, Rotation, Scale, Moved, InheritScale)
        ]
        place(child.id, parent.id, child.world.resources[Turning].portable, *by_id)
