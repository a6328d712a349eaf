"""The horde: where it comes from, and how it finds its way round the walls."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tcod.path
from art import BEETLE
from rules import FOE, FOES, HERO, SHOT, SHOT_SPEED, SIDE, TILE, TILES, Horde, Player

from covey import (
    Commands,
    Dt,
    EntityId,
    Lookup,
    Res,
    Rng,
    Time,
    World,
    compiled,
    kit,
    math,
    packed,
    where,
)
from covey.kit import Collider, Moved, PackedSprite, Position, Rotation, Scale, Velocity

NO_WAY = np.iinfo(np.int32).max
STEP, DIAGONAL_STEP = 5, 7
PATCH = 16  # The side of the squares in which beetles are counted.
ROOMY = 2.5  # With this many in the patch ahead, a beetle waits.
HEALTH, ELBOW, AGILITY = 14.0, 9.0, 5.0
THINKING = 4  # A beetle steers once in this many steps.
FIRST_CLEARING, CLEARING = 300, 780  # None appears nearer to the player.
SHELLS = ((235, 70, 70), (240, 130, 60), (200, 90, 235), (120, 215, 80))


@packed
class Beetle:
    health: float
    speed: float
    red: int
    green: int
    blue: int
    flash: float = 0.0
    in_range: bool = True


class Terrain(NamedTuple):
    """Arrays by row and column. They follow from the state, so they are a transient resource."""

    steps: np.ndarray
    """How far each tile is from the player's; `NO_WAY` for a wall."""
    counts: np.ndarray
    """How many beetles are in each patch."""


@dataclass
class Survey:
    """What the `Terrain` was last worked out for."""

    goal: tuple[int, int] | None = None
    walls: np.ndarray | None = None


def add_terrain(world: World) -> None:
    steps, counts = np.zeros((TILES, TILES), np.int32), np.zeros((SIDE // PATCH,) * 2, np.int32)
    world.resources.add(Terrain(steps, counts), transient=True)
    world.resources.add(Survey(), transient=True)


def survey(world: World, player: Res[Player], terrain: Res[Terrain], last: Res[Survey]) -> None:
    walls = world.query(kit.TileMap).single().layer("walls").array != 0
    goal = int(player.y / TILE), int(player.x / TILE)
    if goal != last.goal or not np.array_equal(walls, last.walls):
        terrain.steps.fill(NO_WAY)
        terrain.steps[goal] = 0
        tcod.path.dijkstra2d(terrain.steps, ~walls, STEP, DIAGONAL_STEP, out=terrain.steps)
        last.goal, last.walls = goal, walls


def is_open(terrain: Terrain, x: float, y: float) -> bool:
    return terrain.steps[int(y / TILE), int(x / TILE)] != NO_WAY


def walk_from(terrain: Terrain, x: float, y: float) -> float:
    """Return about how far it is to the player, round the walls."""
    return int(terrain.steps[int(y / TILE), int(x / TILE)]) * TILE / STEP


@compiled
def muster(
    beetles: Lookup[Beetle],
    horde: Res[Horde],
    player: Res[Player],
    terrain: Res[Terrain],
    rng: Rng,
    commands: Commands,
) -> None:
    """Make up the horde's numbers, out of sight."""
    clearing = CLEARING if len(beetles) else FIRST_CLEARING
    for _ in range(horde.size - len(beetles)):
        x, y = rng.uniform(0, SIDE), rng.uniform(0, SIDE)
        while math.hypot(x - player.x, y - player.y) < clearing or not is_open(terrain, x, y):
            x, y = rng.uniform(0, SIDE), rng.uniform(0, SIDE)
        size = 1.9 if rng.random() < 0.01 else rng.uniform(0.8, 1.15)
        health, speed = HEALTH * size * size * size, rng.uniform(45, 70) / size
        red, green, blue = SHELLS[int(rng.random() * rng.random() * 4)]
        shade = rng.uniform(0.7, 1)
        red, green, blue = int(red * shade), int(green * shade), int(blue * shade)
        commands.spawn(
            Beetle(health, speed, red, green, blue),
            Position(x, y),
            Velocity(),
            Moved(),
            Rotation(math.atan2(player.y - y, player.x - x)),
            Scale(size, size),
            Collider(radius=6 * size, layer=FOE, mask=HERO | SHOT, sensor=True, events=False),
            PackedSprite(BEETLE, rng.uniform(0, 4), speed / 5, FOES, tint=(red, green, blue, 255)),
        )


def forget(terrain: Res[Terrain]) -> None:
    terrain.counts.fill(0)


@compiled
@where(having=[Beetle])
def count(pos: Position, terrain: Res[Terrain]) -> None:
    terrain.counts[int(pos.y / PATCH), int(pos.x / PATCH)] += 1


def downhill(before: int, here: int, after: int) -> float:
    """Return the pull along one axis, from the steps of three tiles in a line."""
    return -max(here - before, 0) if before < after else max(here - after, 0)


@compiled(parallel=True)
def crawl(
    me: EntityId,
    beetle: Beetle,
    pos: Position,
    vel: Velocity,
    heading: Rotation,
    player: Res[Player],
    terrain: Res[Terrain],
    time: Res[Time],
    rng: Rng,
    dt: Dt,
) -> None:
    if (me + time.tick) % THINKING == 0:
        steer(beetle, pos, vel, heading, player, terrain, rng, dt * THINKING)
    if not is_open(terrain, pos.x + vel.x * dt, pos.y):
        vel.x = 0.0
    if not is_open(terrain, pos.x + vel.x * dt, pos.y + vel.y * dt):
        vel.y = 0.0


def steer(
    beetle: Beetle,
    pos: Position,
    vel: Velocity,
    heading: Rotation,
    player: Player,
    terrain: Terrain,
    rng: Rng,
    dt: float,
) -> None:
    """Head for the player, wait behind a throng, and elbow towards the emptier side."""
    steps, counts = terrain.steps, terrain.counts
    row, column = int(pos.y / TILE), int(pos.x / TILE)
    here = int(steps[row, column])
    way_x, way_y = player.x - pos.x, player.y - pos.y
    if here > DIAGONAL_STEP:
        way_x = downhill(int(steps[row, column - 1]), here, int(steps[row, column + 1]))
        way_y = downhill(int(steps[row - 1, column]), here, int(steps[row + 1, column]))
    length = math.sqrt(way_x * way_x + way_y * way_y) + 1e-9
    way_x, way_y = way_x / length, way_y / length

    ahead = int(counts[int(pos.y / PATCH + way_y), int(pos.x / PATCH + way_x)])
    pace = beetle.speed * min(max(1.5 - ahead / ROOMY, 0.0), 1.0)
    row, column = int(pos.y / PATCH), int(pos.x / PATCH)
    push_x = int(counts[row, column - 1]) - int(counts[row, column + 1]) + rng.uniform(-3, 3)
    push_y = int(counts[row - 1, column]) - int(counts[row + 1, column]) + rng.uniform(-3, 3)
    vel.x += (way_x * pace + push_x * ELBOW - vel.x) * AGILITY * dt
    vel.y += (way_y * pace + push_y * ELBOW - vel.y) * AGILITY * dt
    turn = math.atan2(vel.y + way_y * 15, vel.x + way_x * 15) - heading.angle
    vel.spin = (turn - math.floor(turn / math.tau + 0.5) * math.tau) * AGILITY


@compiled
def switch_colliders(
    me: EntityId, beetle: Beetle, pos: Position, player: Res[Player], commands: Commands
) -> None:
    """Most of the horde is where no shot can be, and need not collide."""
    dx, dy = pos.x - player.x, pos.y - player.y
    farthest = player.reach * (1 + player.speed / SHOT_SPEED) + TILE
    if beetle.in_range != (dx * dx + dy * dy < farthest * farthest):
        beetle.in_range = not beetle.in_range
        if beetle.in_range:
            commands.enable(me, Collider)
        else:
            commands.disable(me, Collider)


@compiled
def flash(beetle: Beetle, look: PackedSprite, dt: Dt) -> None:
    """Bring a beetle that has been hit back from white to its own colour."""
    if beetle.flash > 0:
        beetle.flash = max(beetle.flash - 6 * dt, 0.0)
        white = int(255 * beetle.flash)
        look.tint = max(beetle.red, white), max(beetle.green, white), max(beetle.blue, white), 255
