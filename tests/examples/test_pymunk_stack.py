"""The Pymunk example: query hooks keep a foreign physics engine true to the world."""

import math
from pathlib import Path

import pytest
from pytest import approx

from covey import Entity, load, save
from covey.app import KeyDown, MouseDown
from covey.kit import Position
from tests.internals import Program, draw

pytest.importorskip("pymunk")
STACK = Program.from_file(Path(__file__).parents[2] / "examples" / "pymunk_stack.py")
Physics, Rigid, Rope = STACK.module.Physics, STACK.module.Rigid, STACK.module.Rope


def run(world, steps):
    for _ in range(steps):
        world.step()


def in_space(world):
    space = world.resources[Physics].space
    return len(space.shapes), len(space.constraints)


def test_a_tower_left_alone_stands():
    world = STACK.build({"wrecker": False})
    run(world, 300)
    assert STACK.report(world) == {"boxes": 8, "storeys": 8}


def test_the_ball_stays_on_its_rope_and_fells_the_tower():
    world = STACK.build()
    rope, pos = world.query(Rope, Position).single()
    for _ in range(300):
        world.step()
        assert math.hypot(pos.x - rope.x, pos.y - rope.y) < rope.length + 3
    assert STACK.report(world)["storeys"] < 4
    assert draw(world).get_at((round(pos.x), round(pos.y)))[:3] == approx((70, 130, 180), abs=2)


def test_the_space_follows_every_kind_of_change():
    world = STACK.build()
    _, one, two, *_, ball = world.query(Entity).having(Rigid)
    assert in_space(world) == (10, 1)
    world.emit(MouseDown(100, 100))
    assert in_space(world) == (11, 1)
    one.despawn()
    two.die()
    ball.disable(Rigid)
    assert in_space(world) == (8, 0)
    ball.enable(Rigid)
    assert in_space(world) == (9, 1)
    world.emit(KeyDown("space"))
    assert in_space(world) == (9, 0)


def test_a_load_builds_the_space_anew(tmp_path):
    world, other = STACK.build(), STACK.build({"storeys": 2, "wrecker": False})
    run(world, 30)
    save(world, tmp_path / "swing.covey")
    load(other, tmp_path / "swing.covey", types=[STACK.module])
    assert in_space(other) == (10, 1)
    ends = []
    for each in (world, other):
        run(each, 20)
        pos = each.query(Position).having(Rope).single()
        ends.append((pos.x, pos.y))
    assert ends[1] == approx(ends[0], abs=1)
