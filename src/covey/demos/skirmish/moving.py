"""How the crowd finds its foes and moves. The kit does the moving itself, and the jostling."""

import math
from typing import Annotated

from covey import Dt, Dying, Lookup, Near, Res, compiled, where
from covey.demos.skirmish.parts import Blue, Field, Flying, Order, Pike, Red, Target, Unit, Weapon
from covey.kit import Moved, Position, Rotation, Velocity

AGILITY = 6.0  # The share of the way to its wanted velocity that a walker goes in a second.
LEAN = 14.0  # paces a second
AT_POST = 5.0
JET_TURN = 2.4  # radians a second
PATROL = 260.0  # How far from its post a jet will give chase.

Living = Annotated[Lookup[Position], where(without=[Dying])]


@compiled(parallel=True)
@where(without=[Dying])
def look(
    pos: Position,
    unit: Unit,
    target: Target,
    blue: Blue | None,
    blues: Annotated[Near[Position], where(having=[Blue], without=[Flying, Dying])],
    reds: Annotated[Near[Position], where(having=[Red], without=[Flying, Dying])],
    blue_jets: Annotated[Near[Position], where(having=[Blue, Flying], without=[Dying])],
    red_jets: Annotated[Near[Position], where(having=[Red, Flying], without=[Dying])],
) -> None:
    """Aim at the nearest foe in sight; at one in the air first, if the unit can hit it."""
    x, y, sight = pos.x, pos.y, unit.sight
    foe = 0
    if unit.hits_air:
        foe = blue_jets.nearest(x, y, sight) if blue is None else red_jets.nearest(x, y, sight)
    if foe == 0:
        foe = blues.nearest(x, y, sight) if blue is None else reds.nearest(x, y, sight)
    target.foe = foe


@compiled
@where(without=[Flying, Dying])
def march(
    pos: Position,
    vel: Velocity,
    moved: Moved,
    facing: Rotation,
    unit: Unit,
    order: Order,
    target: Target,
    weapon: Weapon,
    pike: Pike | None,
    living: Living,
    field: Res[Field],
    dt: Dt,
) -> None:
    order.hurry = max(order.hurry - dt, 0.0)
    dx, dy, close_enough = order.x - pos.x, order.y - pos.y, AT_POST
    fighting = order.hurry == 0.0 and target.foe in living
    if fighting:
        foe = living[target.foe]
        dx, dy, close_enough = foe.x - pos.x, foe.y - pos.y, 0.9 * reach_of(weapon, pike)
    distance = math.sqrt(dx * dx + dy * dy)
    pace = 0.0
    if distance > close_enough:
        # One that is getting nowhere only leans, or the rear ranks would crush the front.
        progress = (moved.x * dx + moved.y * dy) / (distance * dt)
        pace = min(max(progress, 0.0) + LEAN, unit.speed) / distance
    vel.x += (dx * pace - vel.x) * AGILITY * dt
    vel.y += (dy * pace - vel.y) * AGILITY * dt
    if not fighting and distance < 3 * AT_POST:  # At its post, it faces the middle of the field.
        dx, dy = field.width / 2 - pos.x, 0.0
    vel.spin = turn_towards(facing.angle, dx, dy) * AGILITY
    pos.x = min(max(pos.x, 0.0), field.width)
    pos.y = min(max(pos.y, 0.0), field.height)


@compiled
@where(having=[Flying], without=[Dying])
def fly(
    pos: Position,
    vel: Velocity,
    facing: Rotation,
    unit: Unit,
    order: Order,
    target: Target,
    weapon: Weapon,
    living: Living,
    dt: Dt,
) -> None:
    """A jet cannot stop: it circles its post, and makes a pass at a foe whenever it is loaded."""
    order.hurry = max(order.hurry - dt, 0.0)
    dx, dy = order.x - pos.x, order.y - pos.y
    ready = order.hurry == 0.0 and weapon.wait < 1.0 and dx * dx + dy * dy < PATROL * PATROL
    if ready and target.foe in living:
        dx, dy = living[target.foe].x - pos.x, living[target.foe].y - pos.y
    vel.spin = min(max(turn_towards(facing.angle, dx, dy) * 4, -JET_TURN), JET_TURN)
    vel.x = math.cos(facing.angle) * unit.speed
    vel.y = math.sin(facing.angle) * unit.speed


def reach_of(weapon: Weapon, pike: Pike | None) -> float:
    return weapon.reach if pike is None else weapon.reach + pike.reach


def turn_towards(angle: float, dx: float, dy: float) -> float:
    """Return the shorter turn from an angle to a direction."""
    return (math.atan2(dy, dx) - angle + math.pi) % math.tau - math.pi
