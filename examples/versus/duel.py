"""The rules of the duel: shoot the other player off the ledges. All here is the same for both."""

from dataclasses import dataclass
from enum import IntFlag

from netcode import Buttons

from covey import Dt, Entity, Res, World, kit, math

WIDTH, DEPTH = 1200, 640
LEDGES = [(600, 460, 760), (380, 350, 190), (820, 350, 190), (600, 250, 220)]  # x, y and width
COLOURS = "#5ee6ff", "#ff8a5d"
RUN, LEAP, FALL, SHOT_SPEED, SPREAD, RELOAD = 260, 640, 1600, 620, 0.04, 0.4
GROUND, FIGHTERS, SHOTS = 1, (2, 4), 8  # Collision layers


class Button(IntFlag):
    LEFT = 1
    RIGHT = 2
    JUMP = 4
    FIRE = 8


@dataclass
class Pads:
    """What each player holds in this step."""

    held: tuple[int, int] = (0, 0)


@dataclass
class Fighter:
    player: int
    facing: int
    falls: int = 0
    hits: int = 0
    """Each since the last fall makes the next throw further."""
    reload: float = 0.0
    stunned: float = 0.0


@dataclass
class Shot:
    way: int


@dataclass
class Spent:
    shot: Entity


def fighter_of(world: World, player: int) -> Entity:
    return world.find(f"player {player}")


def steer(
    fighter: Fighter, feet: kit.Character, vel: kit.Velocity, pads: Res[Pads], dt: Dt
) -> None:
    held = Button(pads.held[fighter.player])
    way = (Button.RIGHT in held) - (Button.LEFT in held)
    fighter.facing = way or fighter.facing
    fighter.stunned = max(fighter.stunned - dt, 0.0)
    if not fighter.stunned:
        vel.x += (RUN * way - vel.x) * (0.3 if feet.grounded else 0.08)
        if feet.grounded and Button.JUMP in held:
            vel.y = -LEAP


def shoot(entity: Entity, fighter: Fighter, pos: kit.Position, pads: Res[Pads], dt: Dt) -> None:
    player, way, world = fighter.player, fighter.facing, entity.world
    entity.children[0][kit.Shape].offset = (9.0 * way, -8.0)
    fighter.reload = max(fighter.reload - dt, 0.0)
    if Button.FIRE in Button(pads.held[player]) and not fighter.reload:
        fighter.reload = RELOAD
        slant = world.random.uniform(-SPREAD, SPREAD)
        # Covey's math: Python's sine differs between platforms, and the two worlds would part.
        speed = SHOT_SPEED * way * math.cos(slant), SHOT_SPEED * math.sin(slant)
        shot = world.spawn(
            Shot(way),
            kit.Position(pos.x + 20 * way, pos.y - 6),
            kit.Velocity(*speed),
            kit.Collider(radius=5, layer=SHOTS, mask=FIGHTERS[1 - player], sensor=True),
            kit.Shape(16, 7, COLOURS[player], corner=3),
        )
        shot.emit_after(1.0, Spent(shot))


def strike(hit: kit.CollisionBegan) -> None:
    if hit.entity.alive and (shot := hit.entity.get(Shot)):
        fighter, vel = hit.other[Fighter], hit.other[kit.Velocity]
        fighter.hits, fighter.stunned = fighter.hits + 1, 0.25
        vel.x, vel.y = shot.way * (240 + 70 * fighter.hits), -260
        hit.entity.despawn()


def bring_back(fighter: Fighter, pos: kit.Position, vel: kit.Velocity, world: World) -> None:
    if pos.y > DEPTH + 100:
        fighter.falls, fighter.hits = fighter.falls + 1, 0
        pos.x, pos.y, vel.x, vel.y = world.random.uniform(400, 800), 60, 0, 0


def build() -> World:
    world = World(seed=1)
    world.resources.add(Pads())
    world.on(Buttons, lambda buttons: world.resources.add(Pads(buttons.held)))
    world.on(kit.CollisionBegan, strike)
    world.on(Spent, lambda spent: spent.shot.despawn())
    for system in (steer, shoot, bring_back):
        world.add_system(system, "fixed")
    kit.add_motion(world)
    kit.add_collision(world)
    kit.add_drawing(world)
    for x, y, width in LEDGES:
        solid = kit.Collider(width, 20, layer=GROUND, events=False)
        look = kit.Shape(width, 20, "#47527a", corner=6)
        world.spawn(kit.Position(x, y), solid, kit.OneWay(), look)
    for player, way in enumerate((1, -1)):
        fighter = world.spawn(
            Fighter(player, way),
            kit.Position(WIDTH / 2 - 170 * way, 420),
            kit.Velocity(),
            kit.Gravity(0, FALL),
            kit.Character(),
            kit.Collider(28, 40, layer=FIGHTERS[player], mask=GROUND | SHOTS, events=False),
            kit.Shape(28, 40, COLOURS[player], corner=8, layer=1),
            name=f"player {player}",
        )
        visor = kit.Shape(16, 8, "#10142a", corner=3, layer=2)
        world.spawn(kit.Position(), kit.Offset(), visor, parent=fighter)
    return world
