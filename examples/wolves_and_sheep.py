"""Wolves and sheep on a grid of grass. All the sheep act, then all the wolves, then the grass."""

from typing import NamedTuple

import numpy as np

from covey import Commands, EntityId, LiveNear, Res, Rng, Space, World, columns, compiled, packed

STEPS = np.array([(-1, -1), (0, -1), (1, -1), (-1, 0), (1, 0), (-1, 1), (0, 1), (1, 1)])


@packed
class Sheep:
    x: int
    y: int
    energy: float


@packed
class Wolf:
    x: int
    y: int
    energy: float


class Land(NamedTuple):
    wait: np.ndarray  # The steps until each cell's grass is grown.
    regrowth: int
    sheep_births: float
    wolf_births: float
    grass_meal: int = 5
    sheep_meal: int = 13


@compiled
def graze(
    id: EntityId, sheep: Sheep, land: Res[Land], space: Res[Space], rng: Rng, commands: Commands
) -> None:
    dx, dy = STEPS[rng.randrange(8)]
    space.move(sheep, dx, dy)
    sheep.energy -= 1
    if land.wait[sheep.x, sheep.y] <= 0:
        land.wait[sheep.x, sheep.y] = land.regrowth
        sheep.energy += land.grass_meal
    if sheep.energy < 1:
        commands.despawn(id)
    elif rng.random() < land.sheep_births:
        sheep.energy /= 2
        commands.spawn(sheep)


@compiled
def hunt(
    id: EntityId,
    wolf: Wolf,
    flock: LiveNear[Sheep],
    land: Res[Land],
    space: Res[Space],
    rng: Rng,
    commands: Commands,
) -> None:
    dx, dy = STEPS[rng.randrange(8)]
    space.move(wolf, dx, dy)
    wolf.energy -= 1
    for prey, _, _ in flock.around(wolf, 0):
        commands.despawn(prey)
        wolf.energy += land.sheep_meal
        break
    if wolf.energy < 0:
        commands.despawn(id)
    elif rng.random() < land.wolf_births:
        wolf.energy /= 2
        commands.spawn(wolf)


def grow(land: Res[Land]) -> None:
    np.subtract(land.wait, 1, out=land.wait)


def setup(world, side=100, sheep=1000, wolves=500, regrowth=10, sheep_births=0.4, wolf_births=0.2):
    draw = np.random.default_rng(world.random.getrandbits(64)).integers
    wait = draw(2, size=(side, side)) * (1 + draw(regrowth, size=(side, side)))
    land = world.resources.add(Land(wait, regrowth, sheep_births, wolf_births))
    world.resources.add(Space((side, side)))
    for kind, count, meal in (Sheep, sheep, land.grass_meal), (Wolf, wolves, land.sheep_meal):
        x, y = draw(side, size=(2, count))
        world.spawn_many(count, columns(kind, x=x, y=y, energy=1 + draw(2 * meal, size=count)))
    world.add_system(graze, "fixed", order="random")
    world.add_system(hunt, "fixed", order="random")
    world.add_system(grow, "fixed")


def report(world: World) -> dict[str, int]:
    return {"sheep": len(world.query(Sheep)), "wolves": len(world.query(Wolf))}
