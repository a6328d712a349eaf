"""Wolves hunt sheep, and sheep eat grass. How far may a wolf see before it starves its own kind?

    covey run examples/predator_prey.py --set sight=3

The sweep that answers the question is in docs/sweeps.md. Lengths are in patches of grass, and
times in steps. Only drawing needs pygame, so the model runs on a cluster that lacks it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covey import Commands, EntityId, Lookup, Near, Res, Rng, World, compiled, packed, where
from covey.app import SettingError, Window

try:
    import pygame
except ModuleNotFoundError:
    pygame = None

WIDTH, HEIGHT = 128, 60
SHEEP_SPEED, WOLF_SPEED = 0.20, 0.30
SWERVE = 0.3  # The most that an animal's heading drifts in a step.
BITE = 0.5  # How close a wolf must come.

# Energy. An animal starves at 0, and at FULL shares what it has with a newborn.
FULL = 2.0
HUNGER = 0.01  # Lost in each step.
GRASS_MEAL, SHEEP_MEAL = 0.15, 0.35


@packed
class Position:
    x: float = 0.0
    y: float = 0.0


@packed
class Animal:
    energy: float = 1.0
    speed: float = 0.0
    heading_x: float = 0.0
    heading_y: float = 0.0


@packed
class Sheep:
    caught: bool = False


@packed
class Wolf:
    sight: float = 1.0


class Meadow(NamedTuple):
    grass: np.ndarray  # The height of each patch, from 0 to 1.
    growth: float  # In each step.


def grow(meadow: Res[Meadow]) -> None:
    np.minimum(meadow.grass + meadow.growth, 1.0, out=meadow.grass)


@compiled
def roam(pos: Position, animal: Animal, rng: Rng) -> None:
    x = animal.heading_x + rng.uniform(-SWERVE, SWERVE)
    y = animal.heading_y + rng.uniform(-SWERVE, SWERVE)
    head_along(animal, x, y)
    pos.x = (pos.x + animal.heading_x * animal.speed) % WIDTH
    pos.y = (pos.y + animal.heading_y * animal.speed) % HEIGHT


@compiled
@where(having=[Sheep])
def graze(pos: Position, animal: Animal, meadow: Res[Meadow]) -> None:
    column, row = int(pos.x) % WIDTH, int(pos.y) % HEIGHT
    animal.energy += GRASS_MEAL * meadow.grass[column, row]
    meadow.grass[column, row] = 0.0


@compiled
def hunt(
    pos: Position,
    animal: Animal,
    wolf: Wolf,
    near: Near[Position, Sheep],
    places: Lookup[Position],
    flock: Lookup[Sheep],
    commands: Commands,
) -> None:
    prey = near.nearest(pos.x, pos.y, wolf.sight)
    # A despawn waits until the system ends, so `caught` keeps a second wolf from the same meal.
    if prey == 0 or flock[prey].caught:
        return
    x, y = places[prey].x - pos.x, places[prey].y - pos.y
    if x * x + y * y > BITE * BITE:
        head_along(animal, x, y)
    else:
        flock[prey].caught = True
        animal.energy += SHEEP_MEAL
        commands.despawn(prey)


@compiled
def live(
    me: EntityId, pos: Position, animal: Animal, wolf: Wolf | None, commands: Commands
) -> None:
    animal.energy -= HUNGER
    if animal.energy <= 0.0:
        commands.despawn(me)
    elif animal.energy >= FULL:
        animal.energy /= 2
        young = Animal(animal.energy, animal.speed)
        if wolf is None:
            commands.spawn(pos, young, Sheep())
        else:
            commands.spawn(pos, young, wolf)


def head_along(animal: Animal, x: float, y: float) -> None:
    length = math.sqrt(x * x + y * y)
    if length > 0.0:
        animal.heading_x, animal.heading_y = x / length, y / length


@dataclass
class Census:
    """The head counts at the start, and after each step."""

    sheep: list[int]
    wolves: list[int]


def count(world: World, census: Res[Census]) -> None:
    census.sheep.append(len(world.query(Sheep)))
    census.wolves.append(len(world.query(Wolf)))


def setup(
    world: World, sight: float = 1.0, regrowth: int = 100, sheep: int = 600, wolves: int = 40
) -> None:
    """`sight` is how far a wolf sees, and `regrowth` the steps that grass takes to grow back."""
    if min(sight, sheep, wolves) < 0 or regrowth < 1:
        raise SettingError("sight, sheep and wolves take 0 or more, and regrowth 1 or more.")
    random = world.random
    grass = np.array([[random.random() for _ in range(HEIGHT)] for _ in range(WIDTH)])
    world.resources.add(Meadow(grass, 1 / regrowth))
    world.resources.add(Census([sheep], [wolves]))
    for number, kind, speed in (sheep, Sheep(), SHEEP_SPEED), (wolves, Wolf(sight), WOLF_SPEED):
        for _ in range(number):
            pos = Position(random.uniform(0, WIDTH), random.uniform(0, HEIGHT))
            world.spawn(pos, Animal(random.uniform(0.5, FULL), speed), kind)

    for system in grow, roam, graze, hunt, live, count:
        world.add_system(system, stage="fixed")

    if pygame:
        world.resources.add(
            Window("Wolves and sheep", (FIELD[0], FIELD[1] + CHART)), transient=True
        )
        world.resources.add(pygame.Font(None, 26), transient=True)
        world.add_system(draw_meadow, stage="render")
        world.add_system(draw_chart, stage="render")


def report(world: World) -> dict[str, float]:
    census = world.resources[Census]
    return {
        "sheep_left": census.sheep[-1],
        "wolves_left": census.wolves[-1],
        "mean_sheep": sum(census.sheep) / len(census.sheep),
        "mean_wolves": sum(census.wolves) / len(census.wolves),
    }


# The rest is drawing.

ZOOM = 10
FIELD = (WIDTH * ZOOM, HEIGHT * ZOOM)
CHART = 120  # pixels high
EARTH, GREEN = np.array([58, 48, 36]), np.array([62, 122, 58])
COLOURS = {Sheep: (240, 238, 228), Wolf: (255, 112, 67)}


def draw_meadow(world: World, meadow: Res[Meadow], canvas: Res[pygame.Surface]) -> None:
    shades = (EARTH + (GREEN - EARTH) * meadow.grass[..., None]).astype(np.uint8)
    canvas.blit(pygame.transform.scale(pygame.surfarray.make_surface(shades), FIELD))
    canvas.set_clip((0, 0), FIELD)
    for kind, radius in (Sheep, 3), (Wolf, 4):
        with world.query(Position).having(kind).arrays() as pos:
            for x, y in pos.tolist():
                pygame.draw.circle(canvas, COLOURS[kind], (x * ZOOM, y * ZOOM), radius)
    canvas.set_clip(None)


def draw_chart(census: Res[Census], font: Res[pygame.Font], canvas: Res[pygame.Surface]) -> None:
    sheep, wolves = census.sheep[-canvas.width :], census.wolves[-canvas.width :]
    scale = (CHART - 40) / max(1, *sheep, *wolves)
    for left, kind, name, counts in (12, Sheep, "sheep", sheep), (150, Wolf, "wolves", wolves):
        line = [(x, canvas.height - 6 - heads * scale) for x, heads in enumerate(counts)]
        if len(line) > 1:
            pygame.draw.aalines(canvas, COLOURS[kind], False, line)
        label = font.render(f"{counts[-1]:,} {name}", True, COLOURS[kind])
        canvas.blit(label, (left, FIELD[1] + 8))
