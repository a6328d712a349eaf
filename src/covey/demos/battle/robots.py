"""A driver for the enemy, and for the player's tank when nobody is playing."""

import math

from covey import Dying, Entity, World, where
from covey.demos.battle.arena import BLOCKS, FENCE, in_sight
from covey.demos.battle.machines import turn_to
from covey.demos.battle.parts import Bite, Hull, Levers, Loot, Player, Robot, Turret, broken_parts
from covey.kit import Position, Rotation, Velocity

THINK_EVERY = 6  # ticks
FIGHTING_RANGE = 280
ELBOW_ROOM = 62


@where(without=[Dying])
def think(entity: Entity, robot: Robot, levers: Levers, world: World) -> None:
    if (world.time.tick + entity.id) % THINK_EVERY:
        return
    if world.random.random() < 0.015:
        robot.circling = -robot.circling
    plan = decide(entity, robot.circling)
    levers.throttle, levers.steer, levers.fire = plan.throttle, plan.steer, plan.fire
    levers.aim = plan.aim + world.random.uniform(-0.08, 0.08)


def decide(entity: Entity, circling: float) -> Levers:
    """Go for a crate when in need, and else for the enemy. This changes nothing."""
    world, pos, hull = entity.world, entity[Position], entity[Hull]
    living = world.query(Entity, Hull).without(Dying)
    foe = _nearest(pos, [other for other, its in living if its.team is not hull.team])
    crate = _nearest(pos, list(world.query(Entity).having(Loot).without(Dying)))
    plan, heading = Levers(aim=entity[Levers].aim), None
    if foe is not None:
        there = foe[Position]
        distance, heading = _way(pos, there)
        if turret := entity.get(Turret):
            lead = distance / turret.shell_speed * (1.0 if Player in entity else 0.5)
            x, y = there.x + foe[Velocity].x * lead, there.y + foe[Velocity].y * lead
            plan.aim = math.atan2(y - pos.y, x - pos.x)
            if in_sight(pos.x, pos.y, x, y):
                plan.fire = abs(turn_to(plan.aim, turret.angle)) < 0.2
                heading += circling * min(math.pi / 2 * (FIGHTING_RANGE / (distance + 1)) ** 2, 2.4)
        elif Bite in entity and entity[Bite].wait:
            heading += circling * 2.2
    if crate is not None and (broken_parts(entity) or Player in entity):
        heading = _way(pos, crate[Position])[1]
    if heading is not None:
        turn = turn_to(_round_walls(pos, heading, circling), entity[Rotation].angle)
        plan.steer = min(max(turn * 2, -1.0), 1.0)
        plan.throttle = 1.0 if abs(turn) < 0.9 else 0.3
    return plan


def _way(start: Position, end: Position) -> tuple[float, float]:
    dx, dy = end.x - start.x, end.y - start.y
    return math.hypot(dx, dy), math.atan2(dy, dx)


def _nearest(pos: Position, entities: list[Entity]) -> Entity | None:
    return min(entities, key=lambda other: _way(pos, other[Position])[0], default=None)


def _round_walls(pos: Position, heading: float, circling: float) -> float:
    """Bend a heading away from the walls that are near, and along those that are in the way."""
    x, y, here = math.cos(heading), math.sin(heading), (pos.x, pos.y)
    for block in BLOCKS + FENCE:
        dx, dy = block.away(*here)
        distance = math.hypot(dx, dy)
        if 0 < distance < ELBOW_ROOM:
            dx, dy, fear = dx / distance, dy / distance, 1.6 * (1 - distance / ELBOW_ROOM)
            blocked = max(-(x * dx + y * dy), 0.0) * fear
            along = math.copysign(2 * blocked, dx * y - dy * x - 0.6 * circling)
            x, y = x + dx * (fear + blocked) - dy * along, y + dy * (fear + blocked) + dx * along
    return math.atan2(y, x)
