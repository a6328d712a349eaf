"""Children that follow their parent, by their `Offset`."""

from __future__ import annotations

import math as platform_math
from typing import Any

from covey import ChildOf, Entity, EntityId, Links, Lookup, Res, World, math, packed, where
from covey.kit.pose import Moved, Offset, ParentScale, Position, Rotation, Scale
from covey.systems.when_hot import when_hot
from covey.world import internals


@packed
class Sine:
    """A transient resource, which shows compiled code the world's `platform_sine`."""

    of_platform: bool = False


def add_following(world: World) -> None:
    sine, settings = world.resources.add(Sine(), transient=True), internals(world)
    followers = world.query(Offset, Position)

    def any_follower(world: World) -> bool:
        if sine.of_platform != settings.platform_sine:
            sine.of_platform = settings.platform_sine
        return len(followers) > 0

    # Not also `ChildOf`: a hook on a relation takes all its links out of machine code.
    world.query(Entity).having(Offset, Position).on_enter(_begin_following)
    world.add_system(
        follow,
        "fixed",
        after=["kit.move"],
        when=any_follower,
        name="kit.follow",
        order="parents_first",
    )


@when_hot(row_seconds=15e-6, resources=(Sine(),))
@where(having=[Offset, Position, ChildOf])
def follow(
    id: EntityId,
    parents: Links[ChildOf],
    sine: Res[Sine],
    offsets: Lookup[Offset],
    positions: Lookup[Position],
    rotations: Lookup[Rotation],
    scales: Lookup[Scale],
    inherited: Lookup[ParentScale],
    moves: Lookup[Moved],
) -> None:
    parent = parents.target(id)
    _place(id, parent, sine.of_platform, offsets, positions, rotations, scales, inherited, moves)


def _begin_following(child: Entity) -> None:
    """Place a new follower at once, or it might be drawn before the next fixed step."""
    child.add(ParentScale())
    if (parent := child.parent) is not None:
        by_id = [
            {each.id: each[cls] for each in (child, parent) if cls in each and each.is_enabled(cls)}
            for cls in (Offset, Position, Rotation, Scale, ParentScale, Moved)
        ]
        _place(child.id, parent.id, internals(child.world).platform_sine, *by_id)


def _place(
    child: int,
    parent: int,
    platform_sine: bool,
    offsets: Any,
    positions: Any,
    rotations: Any,
    scales: Any,
    inherited: Any,
    moves: Any,
) -> None:
    """Put a child at its offset in its parent's frame. The last six give components by id."""
    if child not in offsets or child not in positions or parent not in positions:
        return

    scale_x = scale_y = 1.0
    if parent in offsets and parent in inherited:
        scale_x, scale_y = inherited[parent].x, inherited[parent].y
    if parent in scales:
        scale_x *= scales[parent].x
        scale_y *= scales[parent].y
    if child in inherited:
        inherited[child].x, inherited[child].y = scale_x, scale_y

    offset, angle = offsets[child], rotations[parent].angle if parent in rotations else 0.0
    x, y = offset.x * scale_x, offset.y * scale_y
    dx, dy = _turned(x, y, angle, platform_sine)
    positions[child].x, positions[child].y = positions[parent].x + dx, positions[parent].y + dy
    if child in rotations:
        is_mirrored = (scale_x < 0) != (scale_y < 0)
        rotations[child].angle = angle + (-offset.angle if is_mirrored else offset.angle)

    if child in moves:
        moved = moves[child]
        moved.x = moved.y = moved.angle = 0.0
        if parent in moves:
            # It went as far as its parent did, and round its parent as that turned.
            led, old_dx, old_dy = moves[parent], dx, dy
            if led.angle != 0 or angle == 0:  # Taking -0.0 from itself changes its sign.
                old_dx, old_dy = _turned(x, y, angle - led.angle, platform_sine)
            moved.x, moved.y = led.x + (dx - old_dx), led.y + (dy - old_dy)
            moved.angle = led.angle


def _turned(x: float, y: float, angle: float, platform_sine: bool) -> tuple[float, float]:
    if angle == 0:
        cos, sin = 1.0, angle
    elif not abs(angle) < 1e300:  # The sine would raise, and stop every other child.
        cos = sin = math.nan
    elif platform_sine:
        # Given the very same value, LLVM would call `sincos`, which may round unlike Python's two.
        cos, sin = platform_math.cos(angle), platform_math.sin(angle * 2.0 / 2.0)
    else:
        cos, sin = math.cos(angle), math.sin(angle)
    return x * cos - y * sin, x * sin + y * cos
