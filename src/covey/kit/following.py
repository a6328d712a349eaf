"""Children that follow their parent, by their `Offset`."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey import Entity, EntityId, Lookup, Res, World, compiled, portable_cos, portable_sin, where
from covey.kit.pose import Moved, Offset, Position, Rotation, Scale


class Lineage(NamedTuple):
    """A transient resource: the ids of the followers, elders first, and of their parents."""

    children: NDArray[np.int64]
    parents: NDArray[np.int64]


class Turning(NamedTuple):
    """A transient resource: whether offsets are turned by the portable sine, or by `math`'s."""

    portable: bool


def place(
    child: int,
    parent: int,
    portable: bool,
    offsets: Any,
    places: Any,
    turns: Any,
    scales: Any,
    steps: Any,
) -> None:
    """Put a child at its offset. The last five arguments give components by id."""
    if child not in offsets or child not in places or parent not in places:
        return
    offset = offsets[child]
    x, y = offset.x, offset.y
    if parent in scales:
        x *= scales[parent].x
        y *= scales[parent].y
    angle = turns[parent].angle if parent in turns else 0.0
    dx, dy = turned(x, y, angle, portable)
    places[child].x = places[parent].x + dx
    places[child].y = places[parent].y + dy
    if child in turns:
        turns[child].angle = angle + offset.angle
    if child in steps:
        moved = steps[child]
        moved.x = moved.y = moved.angle = 0.0
        if parent in steps:
            lead = steps[parent]
            old_x, old_y = turned(x, y, angle - lead.angle, portable)
            moved.x = lead.x + (dx - old_x)
            moved.y = lead.y + (dy - old_y)
            moved.angle = lead.angle


def turned(x: float, y: float, angle: float, portable: bool) -> tuple[float, float]:
    if portable:
        cos, sin = portable_cos(angle), portable_sin(angle)
    else:
        cos, sin = math.cos(angle), math.sin(angle)
    return x * cos - y * sin, x * sin + y * cos


@compiled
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
) -> None:
    # Rows come in no useful order, and parents must go first: so one row places them all.
    if len(lineage.children) and id == lineage.children[0]:
        for i in range(len(lineage.children)):
            child, parent = lineage.children[i], lineage.parents[i]
            place(child, parent, turning.portable, offsets, places, turns, scales, steps)


def add_following(world: World) -> None:
    followers = world.query(Entity).having(Offset, Position)
    known: dict[int, int] = {}

    def trace() -> None:
        # Nothing tells of a change of parent, so this asks each follower.
        parents = {child.id: parent.id for child in followers if (parent := child.parent)}
        if parents != known:
            known.clear()
            known.update(parents)
            world.resources.add(_elders_first(parents), transient=True)

    def any_followers(world: World) -> bool:
        return bool(len(followers))

    world.resources.add(_elders_first({}), transient=True)
    followers.on_enter(_place_at_once)
    world.add_system(trace, "fixed", ["kit.move"], when=any_followers, name="kit.trace")
    world.add_system(follow, "fixed", after=["kit.move"], when=any_followers, name="kit.follow")
    world.add_system(
        follow,
        "fixed",
        after=["kit.follow"],
        when=lambda world: any_followers(world) and "kit.push" in world.timings(),
        name="kit.catch_up",
    )


def _elders_first(parents: dict[int, int]) -> Lineage:
    waiting = dict(parents)
    children: list[int] = []
    for link in sorted(parents):
        line = []
        while link in waiting:
            line.append(link)
            link = waiting.pop(link)
        children += reversed(line)
    return Lineage(np.array(children, np.int64), np.array([parents[c] for c in children], np.int64))


def _place_at_once(child: Entity) -> None:
    """Place a new follower, which might otherwise be drawn before the next fixed step."""
    if (parent := child.parent) is not None:
        by_id = [
            {each.id: each[cls] for each in (child, parent) if cls in each and each.is_enabled(cls)}
            for cls in (Offset, Position, Rotation, Scale, Moved)
        ]
        place(child.id, parent.id, child.world.resources[Turning].portable, *by_id)
