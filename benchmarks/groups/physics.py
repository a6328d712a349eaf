"""The kit's motion and collision against Pymunk, and on a large map against a small one."""

import contextlib
import functools
import math
from dataclasses import dataclass

import numpy as np

from benchmarks.measure import Result, Skip, in_turn
from covey import (
    Commands,
    EntityId,
    LiveNear,
    Lookup,
    World,
    columns,
    compiled,
    packed,
    snapshot,
    where,
)
from covey.kit import (
    Body,
    Character,
    Collider,
    Collisions,
    Gravity,
    Moved,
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
    def row(words, state):
        world, space = twins([(0, 50, 1000, 100)], [(0, -RADIUS, 0, 0)], 1200)
        with state(world):
            ours, theirs = in_turn(world.step, functools.partial(space.step, DT), repeat=200)
        assert np.allclose(*places(world, space), atol=0.2)
        return Result(f"One body on one floor, a step, {words}", "Pymunk", ours, theirs, "time", 30)

    # Before any machine code is forced, which would stay. At 60 steps a second it is Python.
    yield row("with default settings, flat out", lambda w: contextlib.nullcontext(w.run(40_000)))
    for side, words in SIDES.items():
        yield row(words, functools.partial(settled, side))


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


FOES, SHOTS = 1, 2


@packed
class Foe:
    wounds: int = 0


@packed
class Shot:
    pass


@compiled
@where(having=[Shot])
def strike(me: EntityId, hits: Collisions, foes: Lookup[Foe], commands: Commands):
    for other in hits.began(me):
        foes[other].wounds += 1
        commands.despawn(me)


@compiled
@where(having=[Shot])
def strike_near(me: EntityId, pos: Position, near: LiveNear[Position, Foe], commands: Commands):
    for _, _, _, foe in near.around(pos, RADIUS + 1):
        foe.wounds += 1
        commands.despawn(me)


def bench_hits(scale):
    count, shots = 20_000 * scale, 1000 * scale
    dice, across = np.random.default_rng(1), math.ceil(math.sqrt(count))
    spots = dice.permutation(np.column_stack(np.divmod(np.arange(count), across)) * 4.0 * RADIUS)

    def horde(system, shapes):
        world = physical_world() if shapes else World()
        add_motion(world)
        world.add_system(system, "fixed", after=["kit.collide" if shapes else "kit.move"])

        def spawn(at, *parts):
            world.spawn_many(len(at), columns(Position, x=at[:, 0], y=at[:, 1]), Moved(), *parts)

        spawn(spots, Velocity(6, 0), Foe(), *shapes[:1])

        def play():
            tick = world.time.tick
            aims = spots[tick % 20 :: 20][:shots] + np.array([tick * 6 * DT, -4])
            spawn(aims, Velocity(0, 240), Shot(), *shapes[1:])
            world.step()

        with forced("machine"):
            play()
        return world, play

    foe = Collider(radius=RADIUS, layer=FOES, mask=SHOTS, events=False)
    shot = Collider(radius=1, layer=SHOTS, mask=FOES, sensor=True, events=False)
    (world, play), (twin, play_twin) = horde(strike, [foe, shot]), horde(strike_near, [])
    ours, theirs = in_turn(play, play_twin, rounds=10, repeat=10)
    wounds = [[each.wounds for each in side.query(Foe)] for side in (world, twin)]
    assert wounds[0] == wounds[1] and sum(wounds[0]) == shots * world.time.tick
    work = f"{shots:,} hits a step among {count:,} colliders, handled in compiled code"
    yield Result(work, "the same by LiveNear", ours, theirs, "time", 4)
