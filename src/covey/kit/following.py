"""Children that follow their parent, by their `Offset`."""

from __future__ import annotations

import math

from covey import Entity, World
from covey.kit.pose import Moved, Offset, Position, Rotation, Scale


def add_following(world: World) -> None:
    followers = world.query(Entity, Offset).having(Position)

    def follow() -> None:
        waiting = dict(followers)
        for entity in list(waiting):
            line = []
            link: Entity | None = entity
            while link is not None and link in waiting:
                line.append((link, waiting.pop(link)))
                link = link.parent
            for child, offset in reversed(line):
                _place(child, offset)

    followers.on_enter(_place)
    world.add_system(follow, "fixed", ["kit.collide"], ["kit.move"], name="kit.follow")


def _place(child: Entity, offset: Offset) -> None:
    parent = child.parent
    anchor = None if parent is None else parent.get(Position)
    if parent is None or anchor is None:
        return
    rotation, scale, step = parent.get(Rotation), parent.get(Scale), parent.get(Moved) or Moved()
    angle = rotation.angle if rotation else 0.0
    x, y = (offset.x * scale.x, offset.y * scale.y) if scale else (offset.x, offset.y)
    dx, dy = _turned(x, y, angle)
    pos = child[Position]
    pos.x, pos.y = anchor.x + dx, anchor.y + dy
    if own := child.get(Rotation):
        own.angle = angle + offset.angle
    if moved := child.get(Moved):
        old_x, old_y = _turned(x, y, angle - step.angle)
        moved.x, moved.y, moved.angle = step.x + dx - old_x, step.y + dy - old_y, step.angle


def _turned(x: float, y: float, angle: float) -> tuple[float, float]:
    cos, sin = math.cos(angle), math.sin(angle)
    return x * cos - y * sin, x * sin + y * cos
