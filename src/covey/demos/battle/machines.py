"""What working parts do. A part that is switched off reaches a system as None, or not at all."""

import math

from covey import Dt, Dying, Entity, Res, World, where
from covey.demos.battle import builds
from covey.demos.battle.arena import in_sight
from covey.demos.battle.effects import burst, shout
from covey.demos.battle.parts import (
    Bite,
    Hull,
    LeftTrack,
    Levers,
    Loot,
    Player,
    RightTrack,
    Team,
    Totals,
    Turret,
    broken_parts,
)
from covey.kit import Offset, Position, Rotation, Velocity

GRIP = 9.0
"""How quickly a velocity comes round to the one wanted, in shares a second."""
TURN_SPEED = 3.2
MENDING_SECONDS = {Team.BLUE: 4.0, Team.RED: 7.0}
POUNCE_RANGE, POUNCE_SPEED = 115.0, 135.0


def turn_to(wanted: float, angle: float) -> float:
    """The shortest turn from one angle to another."""
    return math.remainder(wanted - angle, math.tau)


def ease(vel: Velocity, x: float, y: float, dt: float) -> None:
    vel.x += (x - vel.x) * GRIP * dt
    vel.y += (y - vel.y) * GRIP * dt


def drive(
    levers: Levers,
    left: LeftTrack | None,
    right: RightTrack | None,
    rotation: Rotation,
    vel: Velocity,
    dt: Dt,
) -> None:
    speed = spin = 0.0
    if left and right:
        speed = levers.throttle * (left.speed + right.speed) / 2
        spin = levers.steer * TURN_SPEED
    elif track := left or right:
        # One track drags the hull round the dead one. Steering only widens or tightens the circle.
        side = 1 if left else -1
        effort = levers.throttle or abs(levers.steer) / 2
        speed = effort * track.speed * 0.7
        spin = effort * TURN_SPEED * (0.5 * side + 0.4 * levers.steer)
    ease(vel, speed * math.cos(rotation.angle), speed * math.sin(rotation.angle), dt)
    vel.spin = spin


@where(without=[Dying])
def aim_and_fire(
    entity: Entity, levers: Levers, turret: Turret, pos: Position, totals: Res[Totals], dt: Dt
) -> None:
    most = turret.turn_speed * dt
    turret.angle += min(max(turn_to(levers.aim, turret.angle), -most), most)
    turret.wait = max(turret.wait - dt, 0.0)
    if levers.fire and not turret.wait:
        turret.wait = turret.reload
        totals.shots += 1
        builds.shell(entity.world, pos.x, pos.y, entity[Hull].team, turret)
        dx, dy = builds.BARREL * math.cos(turret.angle), builds.BARREL * math.sin(turret.angle)
        burst(entity.world, pos.x + dx, pos.y + dy, "flash", 0.12, grow=1.6)
    gun, kick = entity.children[0][Offset], -6 * min(turret.wait / turret.reload, 1) ** 8
    gun.angle = turret.angle - entity[Rotation].angle - entity[Velocity].spin * dt
    gun.x, gun.y = kick * math.cos(gun.angle), kick * math.sin(gun.angle)


@where(having=[Loot])
def pounce(pos: Position, vel: Velocity, bite: Bite | None, world: World, dt: Dt) -> None:
    """Loot slides to a halt, unless it can bite and has a hull in reach."""
    x = y = 0.0
    nearest = POUNCE_RANGE
    for prey in world.query(Position).having(Hull).without(Dying) if bite else ():
        distance = math.hypot(prey.x - pos.x, prey.y - pos.y)
        if 0 < distance < nearest and in_sight(pos.x, pos.y, prey.x, prey.y):
            nearest, x, y = distance, (prey.x - pos.x) / distance, (prey.y - pos.y) / distance
    ease(vel, x * POUNCE_SPEED, y * POUNCE_SPEED, dt)


@where(without=[Dying])
def mend(entity: Entity, hull: Hull, dt: Dt) -> None:
    """The crew gets parts going again, slowly and one at a time."""
    hull.shield = max(hull.shield - dt, 0.0)
    broken = broken_parts(entity)
    hull.mending = hull.mending + dt / MENDING_SECONDS[hull.team] if broken else 0.0
    if hull.mending >= 1:
        hull.mending = 0.0
        entity.enable(broken[0])
        if Player in entity:
            shout(entity, "Mended", "good")
