"""Neighbour searches: `Grid` beside SciPy, and the swarm's step beside Numba by hand and Mesa."""

import importlib
import math
import os
from collections.abc import Callable, Iterator
from types import ModuleType

import numba
import numpy as np

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # The demo imports pygame.

from benchmarks.measure import Result, Skip, in_turn
from covey import Near, Res, World, columns, compiled, packed
from covey.demos.swarm.flock import (
    ALIGNMENT,
    COHESION,
    FEAR,
    ROOM,
    SEPARATION,
    SIGHT,
    SPEED,
    Hawk,
    Heading,
    Position,
    Sky,
    fly,
)
from covey.spatial import Grid

NEIGHBOURS = 8
CLUMPS = 20
# So short that the boids stay evenly spread, and that sums taken in another order stay close.
DT = 1e-4
HAWK = (10.0, 10.0, 3.0)


def peer(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise Skip(f"{name} is not installed") from None


def scatter(count: int) -> tuple[np.ndarray, float]:
    """Even points that have `NEIGHBOURS` each within `SIGHT`, and the side of their square."""
    side = math.sqrt(count * math.pi * SIGHT**2 / NEIGHBOURS)
    return np.random.default_rng(1).random((count, 2)) * side, side


def stepper(world: World, threads: int) -> Callable[[], None]:
    def step() -> None:
        before = os.environ.get("COVEY_THREADS", "")
        os.environ["COVEY_THREADS"] = str(threads)
        try:
            world.step(DT)
        finally:
            os.environ["COVEY_THREADS"] = before

    return step


def bench_pairs(scale: int) -> Iterator[Result]:
    tree = peer("scipy.spatial").cKDTree
    count = 100_000 * scale
    points, _ = scatter(count)
    sides = (
        lambda: Grid(points).pairs(SIGHT),
        lambda: tree(points).query_pairs(SIGHT, output_type="ndarray"),
    )
    assert np.array_equal(*(np.sort(side() @ [count, 1]) for side in sides))
    ours, theirs = in_turn(*sides)
    work = f"All pairs within a radius, {count:,} points, index build included"
    yield Result(work, "SciPy's `cKDTree.query_pairs`", ours, theirs, "faster", 8)


@packed
class Seen:
    count: int = 0
    offset: float = 0.0


@packed
class Reach:
    radius: float = 0.0


@compiled
def look(pos: Position, seen: Seen, near: Near[Position], reach: Res[Reach]) -> None:
    count, offset = 0, 0.0
    for _, other in near.within(pos.x, pos.y, reach.radius):
        count += 1
        offset += other.x - pos.x
    seen.count, seen.offset = count, offset


def lookers(points: np.ndarray, radius: float) -> tuple[World, int]:
    """A world in which each point visits its neighbours, and how many are found in a step."""
    world = World()
    world.resources.add(Reach(radius))
    world.spawn_many(len(points), columns(Position, x=points[:, 0], y=points[:, 1]), Seen())
    world.add_system(look)
    world.step()
    expected = peer("scipy.spatial").cKDTree(points)
    with world.query(Seen).arrays() as seen:
        found = int(seen["count"].sum())
    assert found == expected.count_neighbors(expected, radius)
    return world, found


def bench_clumps(scale: int) -> Iterator[Result]:
    count = 100_000 * scale
    points, side = scatter(count)
    even, even_found = lookers(points, SIGHT)
    rng = np.random.default_rng(2)
    centres = rng.random((CLUMPS * scale, 2)) * side
    # The second radius suits the clumps alone: the hard case for an index with one cell size.
    for spread, radius in ((2.0, SIGHT), (0.2, SIGHT / 30)):
        mixed = points.copy()
        mixed[::2] = rng.normal(rng.choice(centres, count // 2), spread)
        clumped, found = lookers(mixed, radius)
        ours, theirs = in_turn(clumped.step, even.step)
        work = f"Neighbours, half of {count:,} points in clumps, {found / count:.0f} found each"
        against = "even density, for each neighbour found"
        yield Result(work, against, ours / found, theirs / even_found, "time", 3)


def boids(count: int) -> tuple[np.ndarray, np.ndarray, float]:
    points, side = scatter(count)
    angles = np.random.default_rng(3).random(count) * math.tau
    return points, np.column_stack([np.cos(angles), np.sin(angles)]), side


def swarm(points: np.ndarray, headings: np.ndarray, side: float) -> World:
    world = World()
    world.resources.add(Sky(side, side))
    world.resources.add(Hawk(*HAWK))
    world.spawn_many(
        len(points),
        columns(Position, x=points[:, 0], y=points[:, 1]),
        columns(Heading, x=headings[:, 0], y=headings[:, 1]),
    )
    world.add_system(fly)
    return world


def state(world: World) -> np.ndarray:
    with world.query(Position, Heading).arrays() as (pos, heading):
        return np.column_stack([pos["x"], pos["y"], heading["x"], heading["y"]])


@numba.njit(error_model="numpy")
def fly_by_hand(points, headings, side, dt, keys, order, starts, copies):
    """The usual fast way: cells as wide as the sight, a counting sort, boids in cell order."""
    across = int(side / SIGHT) + 3
    starts[:] = 0
    for boid in range(len(points)):
        keys[boid] = (int(points[boid, 1] / SIGHT) + 1) * across + int(points[boid, 0] / SIGHT) + 1
        starts[keys[boid] + 2] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    for boid in range(len(points)):
        place = starts[keys[boid] + 1]
        starts[keys[boid] + 1] += 1
        order[place] = boid
        copies[place, 0], copies[place, 1] = points[boid, 0], points[boid, 1]
        copies[place, 2], copies[place, 3] = headings[boid, 0], headings[boid, 1]

    for place in range(len(points)):
        boid = order[place]
        px, py = copies[place, 0], copies[place, 1]
        count = centre_x = centre_y = crowd_x = crowd_y = flow_x = flow_y = 0.0
        for row in range(-1, 2):
            cell = keys[boid] + row * across
            for other in range(np.uint64(starts[cell - 1]), np.uint64(starts[cell + 2])):
                dx, dy = copies[other, 0] - px, copies[other, 1] - py
                squared = dx * dx + dy * dy
                # A weight of 0 or 1: with an `if` here, the whole step takes half as long again.
                seen = 1.0 if squared <= SIGHT * SIGHT else 0.0
                closeness = max(1.0 - squared * (1.0 / (ROOM * ROOM)), 0.0)
                count += seen
                centre_x += dx * seen
                centre_y += dy * seen
                crowd_x += dx * closeness
                crowd_y += dy * closeness
                flow_x += copies[other, 2] * seen
                flow_y += copies[other, 3] * seen
        gather, follow = COHESION / count, ALIGNMENT / count
        turn_x = gather * centre_x - SEPARATION * crowd_x + follow * flow_x
        turn_y = gather * centre_y - SEPARATION * crowd_y + follow * flow_y
        dx, dy = px - HAWK[0], py - HAWK[1]
        distance = math.sqrt(dx * dx + dy * dy)
        if 0.0 < distance < HAWK[2]:
            fright = FEAR * (1.0 / distance - 1.0 / HAWK[2])
            turn_x += dx * fright
            turn_y += dy * fright
        x, y = copies[place, 2] + turn_x * dt, copies[place, 3] + turn_y * dt
        length = math.sqrt(x * x + y * y)
        x, y = x / length, y / length
        px, py = px + x * SPEED * dt, py + y * SPEED * dt
        headings[boid, 0], headings[boid, 1] = x, y
        points[boid, 0] = px if 0.0 <= px < side else px % side
        points[boid, 1] = py if 0.0 <= py < side else py % side


def bench_boids(scale: int) -> Iterator[Result]:
    count = 100_000 * scale
    points, headings, side = boids(count)
    one, two = swarm(points, headings, side), swarm(points, headings, side)
    keys, order = np.empty((2, count), np.uint32)
    starts = np.empty((int(side / SIGHT) + 3) ** 2 + 2, np.uint32)
    copies = np.empty((count, 4))
    single, double, by_hand = in_turn(
        stepper(one, 1),
        stepper(two, 2),
        lambda: fly_by_hand(points, headings, side, DT, keys, order, starts, copies),
        rounds=80,
    )
    assert np.array_equal(state(one), state(two))
    assert np.allclose(state(one), np.hstack([points, headings]), rtol=0, atol=1e-9)
    work = f"Boid step, {count:,}, about {NEIGHBOURS} neighbours each"
    goal = 0.9 if count >= 1_000_000 else 1.3
    yield Result(work, "the same written by hand on arrays in Numba", single, by_hand, "time", goal)
    yield Result("The same on two threads", "one thread", double, single, "faster", 1.5)


def mesa_swarm(points: np.ndarray, headings: np.ndarray, side: float) -> tuple[Callable, list]:
    """The same rules in the manner of Mesa's own flocking example; a step, and the agents."""
    mesa, spaces = peer("mesa"), peer("mesa.experimental.continuous_space")
    hawk = np.array(HAWK[:2])

    class Boid(spaces.ContinuousSpaceAgent):
        def steer(self) -> None:
            flock, distances = self.space.get_agents_in_radius(self.position, SIGHT)
            offsets = self.space.calculate_difference_vector(self.position, agents=flock)
            closeness = np.maximum(1.0 - (distances / ROOM) ** 2, 0.0)
            flow = np.array([boid.heading for boid in flock]).sum(axis=0)
            turn = (COHESION * offsets.sum(axis=0) + ALIGNMENT * flow) / len(flock)
            turn -= SEPARATION * (closeness @ offsets)
            away = self.position - hawk
            distance = math.hypot(*away)
            if 0.0 < distance < HAWK[2]:
                turn += away * FEAR * (1.0 / distance - 1.0 / HAWK[2])
            self.wish = self.heading + turn * DT

        def move(self) -> None:
            self.heading = self.wish / math.hypot(*self.wish)
            self.position = (self.position + self.heading * SPEED * DT) % side

    model = mesa.Model(seed=1)
    bounds = [[0, side], [0, side]]
    space = spaces.ContinuousSpace(bounds, torus=False, random=model.random, n_agents=len(points))
    agents = [Boid(space, model) for _ in points]
    for agent, point, heading in zip(agents, points, headings, strict=True):
        agent.position, agent.heading = point, heading

    def step() -> None:
        model.agents.do("steer")
        model.agents.do("move")

    return step, agents


def bench_mesa(scale: int) -> Iterator[Result]:
    count = 2_000 * scale
    start = boids(count)
    world = swarm(*start)
    step, agents = mesa_swarm(*start)
    ours, theirs = in_turn(stepper(world, 1), step, rounds=3, repeat=3)
    expected = [[*agent.position, *agent.heading] for agent in agents]
    assert np.allclose(state(world), expected, rtol=0, atol=1e-9)
    against = "Mesa's continuous space, same rules"
    yield Result(f"Boid step, {count:,}, one thread", against, ours, theirs, "faster", 100)


@packed
class Seeker:
    found: int = 0


@compiled
def seek(seeker: Seeker, near: Near[Position]) -> None:
    seeker.found = near.nearest(HAWK[0], HAWK[1], math.inf)


def bench_one_search(scale: int) -> Iterator[Result]:
    world, (points, _) = World(), scatter(count := 100_000 * scale)
    x, y = points.T.copy()
    crowd, seeker = world.spawn_many(count, columns(Position, x=x, y=y)), world.spawn(Seeker())
    world.add_system(seek)

    def argmin() -> np.intp:
        return np.argmin((x - HAWK[0]) ** 2 + (y - HAWK[1]) ** 2)

    ours, theirs = in_turn(world.step, argmin, repeat=5)
    assert seeker[Seeker].found == crowd.ids[argmin()]
    work = f"One row's `nearest` among {count:,}"
    yield Result(work, "a NumPy `argmin` of the distances", ours, theirs, "time", 2)
