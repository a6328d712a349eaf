"""Collision gives the same bits as Python and as machine code, and those of the first release."""

import hashlib
import os
import subprocess
import sys

import numpy as np

from covey import checksum, packed
from covey.kit import (
    Body,
    Character,
    Collider,
    CollisionBegan,
    Gravity,
    Moved,
    Offset,
    Position,
    Velocity,
    overlapping,
    raycast,
)
from tests.internals import forced
from tests.kit.levels import Drawn, physical_world, place
from tests.placing import mend, place_of

ROOM = r"""
    ##############
    #7..........7#
    #.....--..o..#
    #..<.........#
    #......../\..#
    #\.L.I../##\/#
    ##############"""


def play(switch):
    dice, world, log = np.random.default_rng(1), physical_world(), []
    world.on(CollisionBegan, lambda hit: log.append((hit.other.id, hit.x, hit.normal_y, hit.speed)))
    world.spawn(Position(), Drawn(ROOM))
    world.spawn(Position(100, 90), Velocity(20, -30), Collider(40, 4))
    for i in range(30):
        kind = Body(dice.uniform(1, 9), i % 2, i % 3 / 4) if i % 4 else Character()
        shape = Collider(8, 10, i % 3 * 2.5, sensor=i % 10 == 9)
        where, speed = dice.uniform((20, 20), (200, 90)), dice.normal(0, 600, 2)
        mover = world.spawn(
            Position(*where), Velocity(*speed), Gravity(0, i % 5 * 300), shape, kind
        )
    world.spawn(Position(), Offset(9, 0), Collider(4, 4), parent=mover)
    for step in range(40):
        with forced("python" if step < switch else "machine"):
            world.step()
            log += [checksum(world), repr(raycast(world, *dice.uniform(0, 200, 4)))]
            log += [each.id for each in overlapping(world, *dice.uniform(0, 110, 2), shape)]
    return log


def test_all_is_the_same_whichever_step_the_switch_falls_on():
    assert play(0) == play(17) == play(40)


def test_a_heap_of_bodies_comes_to_the_bits_of_the_first_release():
    world, digest = physical_world(), hashlib.sha256()
    for x, y, width, height in [(0, 60, 400, 20), (-90, 0, 20, 400), (90, 0, 20, 400)]:
        world.spawn(Position(x, y), Collider(width, height))
    world.spawn(Position(-40, 30), Velocity(25, -10), Collider(40, 6))
    bodies = [
        world.spawn(
            Position(i % 6 * 23 - 60 + i % 5, i // 6 * -25),
            Velocity(i * 37 % 200 - 100, i * 53 % 300),
            Gravity(),
            Collider(16, 18, i % 3 * 4),
            Body(1 + i % 2 / 2, i % 4 / 4, i % 3 / 5),
        )
        for i in range(30)
    ]
    for _ in range(90):
        world.step()
        digest.update(repr([place(body) for body in bodies]).encode())
    assert digest.hexdigest()[:16] == "67fbf944098667aa"


def test_a_small_world_collides_without_numba():
    program = (
        "import sys, covey, covey.kit as kit\n"
        "world = covey.World(); kit.add_collision(world)\n"
        "for x in range(20): world.spawn(kit.Position(x), kit.Collider(9, 9), kit.Body())\n"
        "world.run(20)\n"
        "assert kit.raycast(world, -99, 0, 99, 0) and 'numba' not in sys.modules"
    )
    settings = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", program], env=settings, check=True)


def test_a_body_is_followed_when_its_records_move():
    @packed
    class Kind:
        value: float = 0.0

    world = physical_world()
    world.spawn(Position(0, 50), Collider(1000, 100))
    world.spawn_many(100, Position())
    parts = Velocity(), Moved(), Gravity(), Collider(radius=5), Body()
    balls = [world.spawn(Position(x, -50), *parts) for x in range(0, 200, 20)]
    crowd = world.spawn_many(300, Position(), Kind())
    for each in crowd:
        each.add(*parts)
        each.disable(Collider)
    world.step()
    before = list(map(place_of, balls))
    for _ in range(10):
        world.step()
        mend(world, 1)
    assert list(map(place_of, balls)) != before
    world.run(30)
    assert [place(ball) for ball in balls] == [(x, -5) for x in range(0, 200, 20)]
