"""Everything that moves, as lists of parts. No kind has a class, or a system, of its own."""

import math

from covey import Entity, World
from covey.demos.battle import arena
from covey.demos.battle.effects import Gauge, Jaws, LeftTread, RightTread, burst
from covey.demos.battle.parts import (
    CRATES,
    HULLS,
    SHELLS,
    WALLS,
    Bite,
    Hull,
    LeftTrack,
    Levers,
    Loot,
    Player,
    RightTrack,
    Robot,
    Shell,
    Team,
    Turret,
)
from covey.kit import Body, Collider, Death, Offset, Position, Rotation, Sprite, Velocity

HULL_RADIUS = 21
BARREL = 30


def player(world: World) -> Entity:
    turret = Turret(reload=0.5, shell_speed=620, turn_speed=9)
    parts = Player(), LeftTrack(175), RightTrack(175), turret
    return _machine(world, arena.MIDDLE_X, arena.MIDDLE_Y, "blue", 8, *parts)


def tank(world: World, x: float, y: float) -> Entity:
    turret = Turret(reload=2.6, shell_speed=290, turn_speed=1.8, wait=1.5)
    return _machine(world, x, y, "red", 3, LeftTrack(95), RightTrack(95), turret)


def bunker(world: World, x: float, y: float) -> Entity:
    """A tank with no tracks."""
    turret = Turret(reload=1.6, shell_speed=360, turn_speed=1.2, wait=1.2)
    return _machine(world, x, y, "grey", 4, turret, Body(mass=1000))


def chomper(world: World, x: float, y: float) -> Entity:
    """A tank with no turret, and a mimic's bite."""
    return _machine(world, x, y, "purple", 2, LeftTrack(145), RightTrack(145), Bite())


def crate(world: World, x: float, y: float) -> Entity:
    burst(world, x, y, "ring", 0.5, grow=2.5)
    return world.spawn(
        Loot(gold=10, repairs=True),
        Position(x, y),
        Velocity(),
        Rotation(world.random.uniform(-0.3, 0.3)),
        Collider(radius=15, layer=CRATES, events=False),
        Body(mass=0.2),
        Sprite("crate", layer=1, death=Death(0.25, grow=1.7)),
    )


def mimic(world: World, x: float, y: float) -> Entity:
    """A crate with a bite."""
    entity = crate(world, x, y)
    entity.add(Loot(gold=50, repairs=False), Bite())
    return entity


def shell(world: World, x: float, y: float, team: Team, turret: Turret) -> Entity:
    cos, sin, foe = math.cos(turret.angle), math.sin(turret.angle), Team(1 - team)
    # It starts inside the hull, so a barrel pushed into a wall does not shoot through it.
    return world.spawn(
        Shell(team, ricochets=1 if team is Team.BLUE else 0),
        Position(x + cos * HULL_RADIUS / 2, y + sin * HULL_RADIUS / 2),
        Velocity(cos * turret.shell_speed, sin * turret.shell_speed),
        Rotation(turret.angle),
        Collider(radius=5, layer=SHELLS[team], mask=WALLS | CRATES | HULLS[foe] | SHELLS[foe]),
        Body(mass=0.08, bounce=1),
        Sprite(f"{team.name.lower()} shell", layer=2.5, anchor=(0.8, 0.5)),
    )


def _machine(world: World, x: float, y: float, paint: str, armour: int, *parts: object) -> Entity:
    team = Team.BLUE if paint == "blue" else Team.RED
    facing = math.atan2(arena.MIDDLE_Y - y, arena.MIDDLE_X - x)
    entity = world.spawn(
        Hull(team, armour, armour),
        Levers(aim=facing),
        Position(x, y),
        Velocity(),
        Rotation(facing),
        Collider(radius=HULL_RADIUS, layer=HULLS[team], events=False),
        Body(),
        Sprite(f"{paint} hull", layer=3, death=Death(5.0, "wreck")),
        Gauge(layer=8, upright=True),
    )
    entity.add(*parts)
    if Player not in entity:
        entity.add(Robot(circling=world.random.choice((-1.0, 1.0))))
    if LeftTrack in entity:
        entity.add(LeftTread("tread", layer=2, offset=(0, -16)))
    if RightTrack in entity:
        entity.add(RightTread("tread", layer=2, offset=(0, 16)))
    if Bite in entity:
        entity.add(Jaws("jaws", layer=4, offset=(20, 0)))
    if Turret in entity:
        entity[Turret].angle = facing
        world.spawn(
            Offset(), Position(), Rotation(), Sprite(f"{paint} gun", layer=4), parent=entity
        )
    burst(world, x, y, "ring", 0.6, grow=3.5)
    return entity
