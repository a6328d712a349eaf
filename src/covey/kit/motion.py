"""Where entities are and how they move: the components, and `add_motion`."""

from __future__ import annotations

from covey import Dt, Entity, Query, World, packed
from covey.kit.following import add_following
from covey.kit.pose import Moved, Offset, ParentScale, Position, Rotation
from covey.systems.when_hot import when_hot


@packed
class Velocity:
    """Units a second, and `spin` in radians a second, which turns a `Rotation`."""

    x: float = 0.0
    y: float = 0.0
    spin: float = 0.0


@packed
class Acceleration:
    """Added to `Velocity` each second."""

    x: float = 0.0
    y: float = 0.0


@packed
class Gravity:
    """A second acceleration, so that steering need not mind it. Only entities with it fall."""

    x: float = 0.0
    y: float = 1200.0


@when_hot(row_seconds=2.5e-6)
def move(
    moved: Moved,
    pos: Position,
    vel: Velocity | None,
    push: Acceleration | None,
    pull: Gravity | None,
    rotation: Rotation | None,
    dt: Dt,
) -> None:
    moved.x = moved.y = moved.angle = 0.0
    if vel is not None:
        ax = ay = 0.0
        if push is not None:
            ax += push.x
            ay += push.y
        if pull is not None:
            ax += pull.x
            ay += pull.y
        vel.x += ax * dt
        vel.y += ay * dt
        moved.x = vel.x * dt
        moved.y = vel.y * dt
        pos.x += moved.x
        pos.y += moved.y
        if rotation is not None:
            moved.angle = vel.spin * dt
            rotation.angle += moved.angle


def add_motion(world: World) -> None:
    """Move entities by their `Velocity`, and children by their `Offset`, in the fixed stage.

    The systems are named "kit.move" and "kit.follow". A second call does nothing.
    """
    if "kit.move" in world.timings():
        return
    placed: Query[Entity] = world.query(Entity).having(Position)
    unmoved = placed.any_of(Velocity, Offset).without(Moved)
    unscaled = placed.having(Offset).without(ParentScale)

    def track() -> None:
        for entity in unmoved:
            entity.add(Moved())
        for entity in unscaled:  # From a save of a world that had no motion.
            entity.add(ParentScale())

    world.add_system(track, "fixed", before=["kit.move"], name="kit.track")
    world.add_system(move, "fixed", name="kit.move")
    add_following(world)
