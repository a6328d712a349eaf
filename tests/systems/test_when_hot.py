"""Motion and neighbour searches are Python until they are hot, and nobody can tell."""

import math
import os
import subprocess
import sys

import numpy as np

from covey import Entity, EntityId, LiveNear, Near, World, checksum, kit
from covey.spatial import Grid
from tests.internals import QueryRows, code_cache, following, forced, internals, marking, motion

STEPS = 6


def huddle(id: EntityId, pos: kit.Position, vel: kit.Velocity, near: Near[kit.Position]):
    for _, other in near.within(pos.x, pos.y, 30):
        vel.x = 0.9 * vel.x + (other.x - pos.x)  # The order counts.
    vel.y += near.nearest(pos.x, pos.y, math.inf) % 7


def dodge(pos: kit.Position, vel: kit.Velocity, near: LiveNear[kit.Position]):
    for _, way, _ in near.around(pos, 10):
        pos.y = 0.99 * pos.y - way.y


def crowd():
    dice, world = np.random.default_rng(2), World()
    kit.add_motion(world)
    for i in range(60):
        parts = [kit.Gravity(), kit.Acceleration(3, i), kit.Scale(-1.5, 0.7)][i % 4 :]
        at, speed = kit.Position(*dice.uniform(0, 100, 2)), kit.Velocity(*dice.normal(0, 50, 3))
        parent = world.spawn(at, speed, kit.Rotation(), *parts)
        for depth in range(i % 3):
            parts = kit.Position(), kit.Offset(5, -3, depth), kit.Rotation(), kit.Scale(1, 2)
            parent = world.spawn(*parts, parent=parent)
    return world


def play(switch):
    world, log = crowd(), []
    world.add_system(huddle, "fixed")
    world.add_system(dodge, "fixed")
    grid = None
    for step in range(STEPS):
        with forced("python" if step < switch else "machine"):
            world.step()
            log.append(checksum(world))
            if grid is not None:  # It may have been built on the other side.
                log += grid.pairs(9).tolist(), grid.within(50, 50, 80).tolist()
            grid = Grid([(pos.x, pos.y) for pos in world.query(kit.Position)])
        world.query(Entity).having(kit.Velocity).first().despawn()
    return log


def test_checksums_are_equal_whichever_step_the_switch_falls_on():
    expected = play(STEPS)
    for switch in range(STEPS):
        assert play(switch) == expected


def test_an_endless_angle_gives_nan_on_both_sides():
    for side in "python", "machine":
        world = World()
        kit.add_motion(world)
        parent = world.spawn(kit.Position(), kit.Rotation(math.inf))
        child = world.spawn(kit.Position(), kit.Offset(1, 0), parent=parent)
        with forced(side):
            world.step()
        assert math.isnan(child[kit.Position].x)


def test_the_switch_compiles_nothing_in_play_and_drops_the_rows_that_python_kept():
    def kept():
        views = internals(world).store.views.by_key.values()
        return [v for v in views if isinstance(v, QueryRows) and kit.Moved in v.selector.terms]

    world, missed = crowd(), []
    with forced("python"):
        world.step()
    assert kept()
    for system in motion.move, following.follow:
        marking(system).switch.machine_code()
    with code_cache.on_miss(missed.append):
        world.step()
    assert (missed, kept()) == ([], [])


PROGRAM = """
import sys, time
from tests.systems.test_when_hot import *
from covey.toolchain import loops

loops.HOT_SECONDS = math.inf  # This machine may be busy.
world = crowd()
world.add_system(huddle)
world.add_system(dodge)
world.compile()
world.step()
assert not {"numba", "llvmlite"} & set(sys.modules)

world = World()
kit.add_motion(world)
world.spawn_many(2000, kit.Position(), kit.Velocity(60, 0))
steps = 0
while not marking(motion.move).switch.current() or steps % 5:
    world.step()
    steps += 1
    time.sleep(0.05)
assert steps > 1 and {pos.x for pos in world.query(kit.Position)} == {steps}
assert "covey.compiler.jit.build" not in sys.modules, "It was compiled here."
"""


def test_a_small_world_imports_no_numba_and_a_large_one_plays_on_while_it_compiles(tmp_path):
    settings = {"COVEY_CACHE_DIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-W", "error", "-c", PROGRAM],
        env={**os.environ, **settings, "COVEY_COMPILE": "1"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert len(list(tmp_path.glob("code/*"))) == 1
