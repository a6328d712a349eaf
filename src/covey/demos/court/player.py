"""The player: commands come in as `Pressed` and `Released`, and move the physics."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from covey import Behaviour, Entity
from covey.demos.court import arena
from covey.demos.court.arena import FLOOR, PLAYER, RIM_HEIGHT, STAR, WALL, Ledge, lit_hoop
from covey.demos.court.ball import GRAVITY, RADIUS, Ball, lob
from covey.demos.court.effects import puff
from covey.kit import (
    Actions,
    Assets,
    Body,
    Collider,
    Gravity,
    Offset,
    Pose,
    Position,
    Pressed,
    Released,
    Renderable,
    Sprite,
    Velocity,
)

if TYPE_CHECKING:
    from pygame import Surface

HALF_HEIGHT = 44
RUN, AIM_RUN, GRIP, AIR_GRIP = 430, 150, 3800, 2300
JUMP, FALL = 900, 2200
GRACE = 0.1
"""Seconds by which a jump may be pressed too early, or too late."""
DRIBBLE = 0.4  # seconds a bounce
SWEEP, SWEET = 0.85, 0.7
"""The seconds in which the meter fills, and the share of it that hits the hoop."""
LEEWAY = 15  # pixels by which a shot may be off and still go in
HANDS = 60  # above the centre, when aiming
DUNK_REACH = 105


@dataclass(frozen=True)
class Jumped:
    """Bubbles up from the player to the match."""


@dataclass
class Meter(Renderable):
    """The shot meter. The kit draws it among the sprites, knowing only that it has `draw`."""

    power: float = 0.0
    leeway: float = 0.0

    def draw(self, canvas: Surface, pose: Pose) -> None:
        width, left = 96, pose.x - 48
        canvas.fill("#0d0b1e", (left - 3, pose.y - 3, width + 6, 16))
        canvas.fill("#4a4775", (left, pose.y, width, 10))
        canvas.fill(arena.FLAME, (left, pose.y, width * self.power, 10))
        sweet = (left + width * (SWEET - self.leeway), pose.y, width * 2 * self.leeway, 10)
        canvas.fill("#6df59a", sweet)
        canvas.fill("white", (left + width * self.power - 1, pose.y - 5, 3, 20))


@dataclass
class Player(Behaviour):
    ball: Entity
    facing: int = 1
    aimed_for: float | None = None
    since_ground: float = 1.0
    since_jump_key: float = 1.0
    dribbled: float = 0.0

    def on_start(self) -> None:
        self.entity.add(
            Velocity(),
            Gravity(0, FALL),
            Collider(34, 2 * HALF_HEIGHT, layer=PLAYER, mask=WALL),
            Body(),
            Sprite("stand", offset=(0, HALF_HEIGHT + 4), anchor=(0.5, 1), layer=arena.PEOPLE),
            Meter(offset=(0, -HANDS - 42), visible=False, layer=arena.WORDS),
        )

    def on_bind(self) -> None:
        self.entity.world.on(Pressed, self.press)
        self.entity.world.on(Released, self.release)

    def press(self, command: Pressed) -> None:
        if not self.entity.world.time.scale:
            return
        if command.action == "jump":
            self.since_jump_key = 0.0
        elif command.action == "shoot" and self.ball[Ball].held and not self._dunk():
            self.aimed_for = 0.0

    def release(self, command: Released) -> None:
        if command.action != "shoot" or self.aimed_for is None:
            return
        if self.entity.world.time.scale:
            far = self._distance() > arena.THREE_POINTS
            self.ball[Ball].throw(*self._shot(), 3 if far else 2, "Downtown!" if far else "Swish!")
        self.aimed_for = None

    def on_update(self, dt: float) -> None:
        if not dt:  # Paused.
            return
        actions = self.entity.world.resources[Actions]
        self._run(actions.axis("left", "right"), dt)
        self._jump(actions.held("jump"), dt)
        self._choose_ledges(actions.held("drop"))
        self._handle_ball(dt)
        self._show()

    def on_render(self, canvas: Surface) -> None:
        world, pos = self.entity.world, self.entity[Position]
        arena.cast_shadow(canvas, world, pos.x, FLOOR - HALF_HEIGHT - pos.y)
        if self.aimed_for is not None:
            x, y, vx, vy = self._shot()
            for dot in range(8):
                t = 0.05 * (dot + 1)
                place = x + vx * t - 5, y + vy * t + GRAVITY * t * t / 2 - 5
                canvas.blit(world.resources[Assets].image("dot", dot), place)

    @property
    def power(self) -> float:
        """Rises to 1 and falls back, for as long as the key is held."""
        return 1 - abs((self.aimed_for or 0.0) / SWEEP % 2 - 1)

    def _run(self, way: float, dt: float) -> None:
        vel, grounded = self.entity[Velocity], self.entity[Body].grounded
        wanted = way * (AIM_RUN if self.aimed_for is not None and grounded else RUN)
        most = (GRIP if grounded else AIR_GRIP) * dt
        vel.x += min(max(wanted - vel.x, -most), most)
        if self.aimed_for is not None:
            way = self._target() - self.entity[Position].x
        if way:
            self.facing = 1 if way > 0 else -1

    def _jump(self, held: bool, dt: float) -> None:
        player, pos, vel = self.entity, self.entity[Position], self.entity[Velocity]
        self.since_ground = 0.0 if player[Body].grounded and vel.y >= 0 else self.since_ground + dt
        if self.since_jump_key < GRACE and self.since_ground < GRACE:
            vel.y, self.since_jump_key, self.since_ground = -JUMP, GRACE, GRACE
            puff(player, pos.x, pos.y + HALF_HEIGHT, 34, arena.DUSK, arena.PROPS)
            player.emit(Jumped(), bubble=True)
        self.since_jump_key += dt
        player[Gravity].y = FALL * (1.8 if vel.y < 0 and not held else 1)  # A tap is a hop.

    def _choose_ledges(self, dropping: bool) -> None:
        feet = self.entity[Position].y + HALF_HEIGHT
        below = [ledge for ledge in self.entity.world.query(Ledge) if ledge.top > feet - 2]
        ledges = 0 if dropping else sum(ledge.layer for ledge in below)
        self.entity[Collider].mask = WALL | STAR | ledges

    def _handle_ball(self, dt: float) -> None:
        ball, pos, at = self.ball[Ball], self.entity[Position], self.ball[Position]
        if ball.free and abs(at.x - pos.x) < 46 and abs(at.y - pos.y) < 70:
            ball.catch(self.entity)
            self.dribbled = 0.0
        if not ball.held:
            return
        hand = self.ball[Offset]
        if self.aimed_for is not None:
            self.aimed_for += dt
            hand.x, hand.y = 8 * self.facing, -HANDS
        elif self.entity[Body].grounded:
            self.dribbled += dt
            fall = 1 - abs(self.dribbled / DRIBBLE % 1 * 2 - 1)
            hand.x, hand.y = 28 * self.facing, HALF_HEIGHT - RADIUS - 30 * (1 - fall * fall)
        else:
            hand.x, hand.y = 24 * self.facing, -16

    def _show(self) -> None:
        sprite, meter = self.entity[Sprite], self.entity[Meter]
        sprite.flip = self.facing < 0
        meter.visible = self.aimed_for is not None
        if meter.visible:
            sprite.image = "aim"
            meter.power, meter.leeway = self.power, LEEWAY / self._spread()
        elif not self.entity[Body].grounded:
            sprite.image = "leap"
        else:
            moving = self.entity.world.resources[Actions].axis("left", "right")
            pose = "run" if moving else "stand"
            sprite.image = f"{pose} dribbling" if self.ball[Ball].held else pose

    def _target(self) -> float:
        hoop = lit_hoop(self.entity.world)
        return arena.MIDDLE if hoop is None else hoop.x

    def _distance(self) -> float:
        return abs(self._target() - self.entity[Position].x)

    def _spread(self) -> float:
        """Pixels between the weakest shot and the strongest: long ones need better timing."""
        return 110 + 0.3 * self._distance()

    def _shot(self) -> tuple[float, float, float, float]:
        pos = self.entity[Position]
        x, y = pos.x + 8 * self.facing, pos.y - HANDS
        lands = self._target() + self.facing * (self.power - SWEET) * self._spread()
        return x, y, *lob(x, y, lands, self.entity.world.time.fixed_dt)

    def _dunk(self) -> bool:
        above = RIM_HEIGHT - self.entity[Position].y
        if above < -25 or math.sqrt(self._distance() ** 2 + above**2) > DUNK_REACH:
            return False
        self.ball[Ball].throw(self._target(), RIM_HEIGHT - 20, 0, 800, 4, "Slam dunk!")
        return True
