"""The ball. Loose, it has physics components; in hand, it has an `Offset` instead."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from covey import Behaviour, Entity, on
from covey.demos.court import arena
from covey.demos.court.arena import BALL, FLOOR, NET, RIM, RIM_HEIGHT, WALL, Hoop
from covey.demos.court.effects import puff
from covey.kit import (
    Body,
    Collider,
    CollisionBegan,
    Gravity,
    Offset,
    Position,
    Rotation,
    Sprite,
    Velocity,
)

if TYPE_CHECKING:
    from pygame import Surface

RADIUS = 14
GRAVITY = 1500
OUT_OF_REACH = 0.35  # seconds after a throw
TRAIL_EVERY = 0.02  # seconds


@dataclass(frozen=True)
class Scored:
    """Bubbles up from the ball to the match."""

    hoop: Entity
    points: int
    cry: str


@dataclass(frozen=True)
class Missed:
    """Bubbles up from the ball to the match."""


@dataclass
class Ball(Behaviour):
    worth: int = 0
    """The points riding on the shot under way; 0 if there is none."""
    cry: str = ""
    loose_for: float = 0.0
    burning: bool = False
    trail: float = 0.0

    def on_start(self) -> None:
        self.entity.add(Rotation(), Sprite("ball", layer=arena.BALLS))
        self._let_go(0, 0)

    def on_update(self, dt: float) -> None:
        ball, pos = self.entity, self.entity[Position]
        self.trail += dt
        if self.burning and self.trail >= TRAIL_EVERY:
            self.trail = 0.0
            puff(ball, pos.x, pos.y, 30, arena.FLAME, arena.PROPS)
        if self.held:
            return
        self.loose_for += dt
        vel = ball[Velocity]
        if vel.y > 0:  # On the way up it passes through the hoop, so that lay-ups work.
            ball[Collider].mask = WALL | RIM | NET
        if ball[Body].grounded:
            vel.spin = vel.x / RADIUS
            if pos.y < FLOOR - 2 * RADIUS and abs(vel.x) < 5:  # Balanced on a rim or a board.
                vel.x = math.copysign(40, arena.MIDDLE - pos.x)

    def on_render(self, canvas: Surface) -> None:
        pos = self.entity[Position]
        arena.cast_shadow(canvas, self.entity.world, pos.x, FLOOR - pos.y + 120)

    @property
    def held(self) -> bool:
        return Offset in self.entity

    @property
    def free(self) -> bool:
        return not self.held and self.loose_for > OUT_OF_REACH

    def catch(self, holder: Entity) -> None:
        self._end_shot()
        for part in (Velocity, Gravity, Collider, Body):
            self.entity.remove(part)
        self.entity.parent = holder
        self.entity.add(Offset())

    def throw(self, x: float, y: float, vx: float, vy: float, worth: int, cry: str) -> None:
        ball = self.entity
        ball.parent = ball.world.find("match")
        ball.remove(Offset)
        ball.add(Position(x, y))
        self._let_go(vx, vy)
        self.worth, self.cry = worth, cry

    @on(CollisionBegan)
    def touch(self, hit: CollisionBegan) -> None:
        layer = hit.other[Collider].layer
        if layer == RIM and self.cry == "Swish!":
            self.cry = "Bucket!"
        elif layer == WALL and hit.normal_y < 0:
            self._end_shot()
        elif layer == NET and hit.normal_y < -0.3:
            vel, hoop = self.entity[Velocity], hit.other[Hoop]
            vel.x, vel.y = vel.x * 0.1 + hoop.facing * 50, min(vel.y * 0.4, 260)
            hoop.swish()
            if hoop.lit and self.worth:
                worth, self.worth = self.worth, 0
                self.entity.emit(Scored(hit.other, worth, self.cry), bubble=True)

    def _end_shot(self) -> None:
        if self.worth:
            self.worth = 0
            self.entity.emit(Missed(), bubble=True)

    def _let_go(self, vx: float, vy: float) -> None:
        self.loose_for = 0.0
        self.entity.add(
            Velocity(vx, vy, spin=-vx / 60),
            Gravity(0, GRAVITY),
            Collider(radius=RADIUS, layer=BALL, mask=WALL if vy < 0 else WALL | RIM | NET),
            Body(bounce=0.62, friction=0.08),
        )


def lob(x: float, y: float, target: float, fixed_dt: float) -> tuple[float, float]:
    """Return the velocity that takes a ball from (x, y) down through rim height at `target`."""
    peak = min(y, RIM_HEIGHT) - 90 - 0.16 * abs(target - x)
    up, down = (math.sqrt(2 * (level - peak) / GRAVITY) for level in (y, RIM_HEIGHT))
    # A fixed step pulls before it moves, which would lose half a step's pull in each second.
    return (target - x) / (up + down), -GRAVITY * (up + fixed_dt / 2)
