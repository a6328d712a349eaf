"""Shells, bites and loot: what switches parts off, and on again."""

import math

from covey import Dying, Entity, Res, where
from covey.demos.battle.effects import Shake, burst, explode, shout, sparks
from covey.demos.battle.parts import (
    PARTS,
    Bite,
    Game,
    Hull,
    LeftTrack,
    Levers,
    Loot,
    Player,
    RightTrack,
    Shell,
    Team,
    Totals,
    Turret,
    broken_parts,
    works,
)
from covey.kit import CollisionBegan, Contacts, Position, Rotation, Velocity

PLAYER_SHIELD = 1.5
BITE_SECONDS, BITE_RECOIL = 2.0, 420
CRATE_ARMOUR = 2
BOUNTY = 25
NAMES = {LeftTrack: "Left track", RightTrack: "Right track", Turret: "Turret", Bite: "Teeth"}


def shell_hits(hit: CollisionBegan) -> None:
    shell, target = hit.entity.get(Shell), hit.other
    if shell is None:
        return
    world = hit.entity.world
    sparks(world, hit.x, hit.y, math.atan2(hit.normal_y, hit.normal_x))
    if Hull in target:
        strike(target, hit.x, hit.y)
    elif works(target, Bite):
        knock_out(target, Bite)
    elif Loot in target:
        burst(world, target[Position].x, target[Position].y, "smoke", 0.7, grow=3)
        target.die()
    elif Shell not in target and shell.ricochets:
        shell.ricochets -= 1
        hit.entity[Rotation].angle = math.atan2(hit.entity[Velocity].y, hit.entity[Velocity].x)
        return
    hit.entity.die()


def strike(victim: Entity, x: float, y: float) -> bool:
    """Take a plate of armour, and the part nearest to (x, y). Return whether the blow told."""
    hull, pos, world = victim[Hull], victim[Position], victim.world
    if hull.shield or Dying in victim:
        return False
    hull.armour -= 1
    side = math.sin(math.atan2(y - pos.y, x - pos.x) - victim[Rotation].angle)
    nearest = RightTrack if side > 0.4 else LeftTrack if side < -0.4 else Turret
    if part := next((part for part in (nearest, *PARTS) if works(victim, part)), None):
        knock_out(victim, part)
    if Player in victim:
        hull.shield = PLAYER_SHIELD
        world.resources[Shake].strength = 7
    if hull.armour <= 0:
        if hull.team is Team.RED:
            earn(victim, BOUNTY)
        explode(world, pos.x, pos.y)
        victim.add(Levers())
        victim.die()
    return True


def knock_out(entity: Entity, part: type) -> None:
    entity.disable(part)
    entity.world.resources[Totals].parts_lost += 1
    if (hull := entity.get(Hull)) is None or hull.armour:
        shout(entity, f"{NAMES[part]} out", "bad" if Player in entity else "plain")


def earn(source: Entity, gold: int) -> None:
    game, totals = source.world.resources[Game], source.world.resources[Totals]
    game.gold += gold
    totals.best = max(totals.best, game.gold)
    shout(source, f"+{gold}", "gold")


@where(without=[Dying])
def bite(biter: Entity, jaws: Bite, pos: Position, contacts: Res[Contacts]) -> None:
    world, own = biter.world, biter.get(Hull)
    jaws.wait = max(jaws.wait - world.time.fixed_dt, 0.0)
    for victim in contacts.of(biter):
        hull = victim.get(Hull)
        if jaws.wait or hull is None or (own and own.team is hull.team):
            continue
        if strike(victim, pos.x, pos.y):
            world.resources[Totals].bites += 1
            jaws.wait = BITE_SECONDS
            dx, dy = pos.x - victim[Position].x, pos.y - victim[Position].y
            burst(world, pos.x - dx / 2, pos.y - dy / 2, "chomp", 0.45, grow=1.8)
            away = math.atan2(dy, dx)
            biter.add(Velocity(BITE_RECOIL * math.cos(away), BITE_RECOIL * math.sin(away)))


@where(without=[Dying])
def give_loot(crate: Entity, loot: Loot, contacts: Res[Contacts]) -> None:
    takers = [other for other in contacts.of(crate) if Hull in other and Dying not in other]
    if not takers:
        return
    taker, hull = takers[0], takers[0][Hull]
    if loot.repairs:
        if broken_parts(taker) or hull.armour < hull.full_armour:
            shout(taker, "Repaired", "good")
        for part in broken_parts(taker):
            taker.enable(part)
        hull.armour = min(hull.armour + CRATE_ARMOUR, hull.full_armour)
    if Player in taker:
        earn(crate, loot.gold)
    crate.die()
