"""The kit's motion and collision against Pymunk, and on a large map against a small one."""

import contextlib
import functools
import math
from dataclasses import dataclass

import numpy as np

from benchmarks.measure import Result, Skip, in_turn
from covey import World, snapshot
from covey.kit import (
    Body,
    Character,
    Collider,
    Gravity,
    Position,
    Velocity,
    add_collision,
    add_motion,
)
from covey.kit.collision.tiles import TileGrid, Tiles
from covey.toolchain.loops import forced

RADIUS, DT = 5, 1 / 60
SIDES = {"python": "as Python", "machine": "as machine code"}


def physical_world():
    world = World()
    add_motion(world)
    add_collision(world)
    return world


def twins(walls, balls, gravity, bounce=0.0):
    """The same boxes (x, y, width, height) and balls (x, y, vx, vy) in Covey and in Pymunk."""
    try:
        import pymunk
    except ImportError:
        raise Skip("needs pymunk") from None
    world, space = physical_world(), pymunk.Space()
    space.gravity = 0, gravity
    for x, y, width, height in walls:
        world.spawn(Position(x, y), Collider(width, height, events=False))
        box = pymunk.BB(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        shape = pymunk.Poly.create_box_bb(space.static_body, box)
        shape.elasticity = 1.0
        space.add(shape)
    for x, y, vx, vy in balls:
        ball = Collider(radius=RADIUS, events=False)
        world.spawn(Position(x, y), Velocity(vx, vy), Gravity(0, gravity), ball, Body(1, bounce))
        body = pymunk.Body(1, math.inf)  # The kit's do not turn either.
        body.position, body.velocity = (x, y), (vx, vy)
        shape = pymunk.Circle(body, RADIUS)
        shape.elasticity = bounce
        space.add(body, shape)
    return world, space


def places(world, space):
    ours = [(pos.x, pos.y) for pos in world.query(Position).having(Body)]
    return np.array(ours), np.array([tuple(body.position) for body in space.bodies])


@contextlib.contextmanager
def settled(side, world):
    """Machine code is only fetched by force: a forced loop pays to read the environment."""
    with forced(side):
        world.step()
        if side == "python":
            yield
    if side == "machine":
        yield


def bench_one_body(scale):
    for side, words in SIDES.items():
        world, space = twins([(0, 50, 1000, 100)], [(0, -RADIUS, 0, 0)], 1200)
        with settled(side, world):
            ours, theirs = in_turn(world.step, functools.partial(space.step, DT), repeat=200)
        assert np.allclose(*places(world, space), atol=0.2)
        yield Result(f"One body on one floor, a step, {words}", "Pymunk", ours, theirs, "time", 30)


def bench_box(scale):
    count, dice = 1000 * scale, np.random.default_rng(1)
    across = math.ceil(math.sqrt(count))
    half = across * 2 * RADIUS
    walls = [(x * (half + 50), 0, 100, 4 * half) for x in (-1, 1)]
    walls += [(0, y * (half + 50), 4 * half, 100) for y in (-1, 1)]
    spots = np.column_stack(np.divmod(np.arange(count), across)) * 4 * RADIUS + 2 * RADIUS - half
    balls = np.hstack([spots, dice.uniform(-100, 100, (count, 2))]).tolist()
    for words, gravity, bounce in (("flying", 0, 1.0), ("in a heap", 300, 0.0)):
        world, space = twins(walls, balls, gravity, bounce)
        step = functools.partial(space.step, DT)
        with settled("machine", world):
            in_turn(world.step, step, rounds=0, repeat=300)
            ours, theirs = in_turn(world.step, step, rounds=8, repeat=10)
        # The two solvers differ, so only this much is the same.
        assert all(np.abs(each).max() < half for each in places(world, space))
        work = f"{count:,} bodies in a box, {words}, a step"
        yield Result(work, "Pymunk", ours, theirs, "time", 1.0)


@dataclass
class Floors(Tiles):
    side: int

    def grid(self, world):
        return floors(self.side)


@functools.cache
def floors(side):
    cells = np.zeros((side, side), np.int32)
    cells[4::5] = cells[:, ::12] = 1
    return TileGrid(cells, 16, 16)


def bench_map(scale):
    def level(side):
        world = physical_world()
        world.spawn(Position(), Floors(side))
        for each in range(20):
            place = Position(40 + each % 4 * 192, 40 + each // 4 * 80)
            world.spawn(place, Velocity(), Gravity(), Collider(12, 20), Character())

        def play():
            for velocity in world.query(Velocity):
                velocity.x = 120 if world.time.tick % 120 < 60 else -120
            world.step()
            snapshot(world)

        return world, play

    for side, words in SIDES.items():
        (large, play_large), (small, play_small) = level(1000 * scale), level(50)
        with forced(side):
            ours, theirs = in_turn(play_large, play_small, rounds=10, repeat=20)
        assert list(large.query(Position)) == list(small.query(Position))
        work = f"20 characters on {1000 * scale:,} tiles square: step and snapshot, {words}"
        yield Result(work, "the same on 50 square", ours, theirs, "time", 1.3)
