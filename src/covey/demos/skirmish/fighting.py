"""Blows, wounds, deaths and upgrades."""

import math
from typing import Annotated

from covey import Commands, Die, Dt, Dying, Entity, EntityId, Lookup, Near, Rng, compiled, where
from covey.demos.skirmish.moving import Living, reach_of
from covey.demos.skirmish.parts import (
    Battle,
    Blue,
    Experience,
    Flying,
    Health,
    Missile,
    Pike,
    Shield,
    Shot,
    Target,
    Unit,
    Weapon,
    Wounds,
    side_of,
)
from covey.kit import Moved, Position, Rotation, Sprite, Velocity

HITS_FOR_SHIELD = 12
HITS_FOR_PIKE = 36
BLAST_SECONDS = 0.45
GRAZE = 18.0  # A shot misses a foe that is farther than this from where it lands.
THROW = 5.0  # The speed that a blast gives, for each pace of its radius.
ROCKET_ARC = 0.8  # A jet fires only ahead: the cosine of the widest angle.


@compiled
@where(without=[Dying])
def attack(
    id: EntityId,
    pos: Position,
    facing: Rotation,
    target: Target,
    weapon: Weapon,
    pike: Pike | None,
    blue: Blue | None,
    living: Living,
    velocities: Lookup[Velocity],
    rng: Rng,
    commands: Commands,
    dt: Dt,
) -> None:
    weapon.wait = max(weapon.wait - dt, 0.0)
    if weapon.wait > 0.0 or target.foe not in living:
        return
    dx, dy = living[target.foe].x - pos.x, living[target.foe].y - pos.y
    distance = math.sqrt(dx * dx + dy * dy)
    if distance > reach_of(weapon, pike):
        return
    ahead = dx * math.cos(facing.angle) + dy * math.sin(facing.angle)
    if weapon.missile == Missile.ROCKET and ahead < ROCKET_ARC * distance:
        return
    weapon.wait = weapon.reload * rng.uniform(0.8, 1.2)
    seconds = max(distance / weapon.speed, dt)
    damage = weapon.damage if pike is None else weapon.damage + pike.damage
    lead, scatter = velocities[target.foe], 0.04 * weapon.speed
    commands.spawn(
        Shot(weapon.missile, id, target.foe, blue is not None, damage, weapon.blast, seconds),
        Position(pos.x, pos.y),
        Velocity(
            dx / seconds + lead.x + rng.uniform(-scatter, scatter),
            dy / seconds + lead.y + rng.uniform(-scatter, scatter),
        ),
        Moved(),
    )


@compiled
def land(
    id: EntityId,
    shot: Shot,
    pos: Position,
    vel: Velocity,
    living: Living,
    walkers: Annotated[Near[Position], where(having=[Unit], without=[Flying, Dying])],
    blues: Lookup[Blue],
    wounds: Lookup[Wounds],
    shields: Lookup[Shield],
    experience: Lookup[Experience],
    velocities: Lookup[Velocity],
    commands: Commands,
    dt: Dt,
) -> None:
    shot.seconds -= dt
    if shot.seconds > 0.0:
        return
    if not shot.landed and shot.foe in living:
        dx, dy = living[shot.foe].x - pos.x, living[shot.foe].y - pos.y
        if dx * dx + dy * dy < GRAZE * GRAZE:
            wound(shot.foe, shot.damage, wounds, shields)
            if shot.shooter in experience:
                experience[shot.shooter].hits += 1
    if shot.landed or shot.blast == 0.0:
        commands.despawn(id)
        return
    shot.landed, shot.seconds = True, BLAST_SECONDS
    vel.x = vel.y = 0.0
    for other, there in walkers.within(pos.x, pos.y, shot.blast):
        if (other in blues) != shot.blue:
            wound(other, shot.damage, wounds, shields)
            dx, dy = there.x - pos.x, there.y - pos.y
            throw = THROW * shot.blast / (math.sqrt(dx * dx + dy * dy) + 1.0)
            velocities[other].x += dx * throw
            velocities[other].y += dy * throw


def wound(id: EntityId, damage: float, wounds: Lookup[Wounds], shields: Lookup[Shield]) -> None:
    wounds[id].points += damage * (1.0 - shields[id].blocks if id in shields else 1.0)


@compiled
@where(without=[Dying])
def fall_or_rise(
    id: EntityId,
    health: Health,
    wounds: Wounds,
    experience: Experience | None,
    shield: Shield | None,
    pike: Pike | None,
    commands: Commands,
) -> None:
    if wounds.points >= health.points:
        commands.die(id)
    elif experience is not None:
        if shield is None and experience.hits >= HITS_FOR_SHIELD:
            commands.add(id, Shield())
        elif pike is None and experience.hits >= HITS_FOR_PIKE:
            commands.add(id, Pike())


def dress(spearman: Entity) -> None:
    """A query hook: however a spearman came by an upgrade, it is healed and looks the part."""
    spearman.world.resources[Battle].upgrades += 1
    spearman[Wounds].points = 0.0
    spearman[Sprite].image = f"{side_of(spearman)} {'pikeman' if Pike in spearman else 'guard'}"


def mourn(event: Die) -> None:
    """`Dying` already keeps a unit out of fights, collisions and the selection."""
    unit = event.entity
    if Unit in unit:
        unit.world.resources[Battle].fallen += 1
        if Flying not in unit:  # A jet's wreck flies on.
            unit.disable(Velocity)
