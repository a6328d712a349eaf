"""A hundred thousand boids flock and flee the mouse, in one compiled parallel system."""

import math
from importlib.util import find_spec

import numpy as np

from covey import Events, Res, World, columns
from covey.app import Input, KeyDown, MouseMove, Quit, SettingError, Window
from covey.demos._screen import SIZE, VIEW_HEIGHT, VIEW_TOP, VIEW_WIDTH
from covey.demos.swarm.flock import NIGHT, SIGHT, SPEED, Hawk, Heading, Position, Sky, fly
from covey.spatial import Grid

MOST_BOIDS = 20_000_000
NEIGHBOURS = 8  # How many a boid sees at the start, on average. The sky is sized to suit.
HAWK_PIXELS = 60
CROSSING_SECONDS = 7  # At the least: a small sky is magnified, so its boids fly more slowly.


def setup(world: World, boids: int = 100_000) -> None:
    if not 0 <= boids <= MOST_BOIDS:
        raise SettingError(f'The setting "boids" runs from 0 to {MOST_BOIDS:,}, not {boids:,}.')
    area = max(boids, NEIGHBOURS) * math.pi * SIGHT**2 / NEIGHBOURS
    width = math.sqrt(area * VIEW_WIDTH / VIEW_HEIGHT)
    height = area / width
    world.resources.add(Sky(width, height, speed=min(SPEED, width / CROSSING_SECONDS)))
    world.resources.add(Hawk())
    world.resources.add(Window("Covey: swarm", SIZE, NIGHT), transient=True)

    random = np.random.default_rng(world.random.getrandbits(64))
    xs, ys = random.random((2, boids))
    angles = random.permutation(np.linspace(0, math.tau, boids, endpoint=False))
    world.spawn_many(
        boids,
        columns(Position, x=xs * width, y=ys * height),
        columns(Heading, x=np.cos(angles), y=np.sin(angles)),
    )

    world.add_system(press_keys, stage="input")
    world.add_system(follow_mouse, stage="input")
    world.add_system(fly, when=lambda world: world.time.scale > 0)
    if find_spec("pygame"):  # A headless flock needs no pygame.
        from covey.demos.swarm import view

        world.resources.add(view.Meter(), transient=True)
        world.add_system(view.draw_flock, stage="render")
        world.add_system(view.draw_hud, stage="render")


def press_keys(world: World, presses: Events[KeyDown], sky: Res[Sky]) -> None:
    for press in presses:
        match press.name:
            case "1":
                sky.cohesion = not sky.cohesion
            case "2":
                sky.separation = not sky.separation
            case "3":
                sky.alignment = not sky.alignment
            case "space":
                world.time.scale = 0.0 if world.time.scale else 1.0
            case "escape":
                world.emit(Quit())


def follow_mouse(mouse: Res[Input], sky: Res[Sky], hawk: Res[Hawk]) -> None:
    units = sky.width / VIEW_WIDTH
    hawk.x, hawk.y = mouse.x * units, (mouse.y - VIEW_TOP) * units
    in_sky = 0.0 <= hawk.y < sky.height
    hawk.reach = HAWK_PIXELS * units * (2.5 if mouse.buttons else 1.0) if in_sky else 0.0


def script(world: World) -> list[object]:
    """Sweep the mouse over the sky in a slow figure of eight."""
    angle = world.time.elapsed * 0.25
    x = VIEW_WIDTH * (0.5 + 0.35 * math.sin(angle))
    y = VIEW_HEIGHT * (0.5 + 0.25 * math.sin(2 * angle))
    return [MouseMove(round(x), round(y) + VIEW_TOP)]


def report(world: World) -> dict[str, object]:
    """`alignment` is the mean cosine between a boid's heading and its neighbours' mean heading.

    A boid with no neighbours counts as 0.
    """
    with world.query(Position, Heading).arrays() as (pos, heading):
        grid = Grid(np.column_stack([pos["x"], pos["y"]]))
        xs, ys = heading["x"].copy(), heading["y"].copy()
    pairs = grid.pairs(SIGHT)
    boid, neighbour = pairs.ravel(), pairs[:, ::-1].ravel()
    flow_x = np.bincount(boid, xs[neighbour], len(grid))
    flow_y = np.bincount(boid, ys[neighbour], len(grid))
    length = np.hypot(flow_x, flow_y)
    cosines = (xs * flow_x + ys * flow_y)[length > 0] / length[length > 0]
    return {"boids": len(grid), "alignment": float(cosines.sum()) / max(len(grid), 1)}
