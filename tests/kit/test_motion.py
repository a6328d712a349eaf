"""Motion in the fixed stage, and children that follow their parents."""

import math
import subprocess
import sys

import pytest
from pytest import approx

import covey
from covey import World, restore, snapshot
from covey.kit import (
    Acceleration,
    Gravity,
    Moved,
    Offset,
    ParentScale,
    Position,
    Rotation,
    Scale,
    Velocity,
    add_motion,
)
from tests.internals import internals
from tests.kit.levels import place


@pytest.fixture
def world():
    world = World(fixed_dt=0.25)
    add_motion(world)
    return world


def test_velocity_moves_and_spin_turns(world):
    ship = world.spawn(Position(1, 2), Velocity(4, -8, spin=2), Rotation(1))
    world.step()
    assert place(ship) == (2, 0)
    assert ship[Rotation].angle == 1.5
    assert ship[Moved] == Moved(1, -2, 0.5)


def test_acceleration_and_gravity_add_up_before_the_move(world):
    rocket = world.spawn(Position(), Velocity(), Acceleration(4, -16), Gravity(0, 8))
    world.step()
    assert rocket[Velocity] == Velocity(1, -2)
    assert place(rocket) == (0.25, -0.5)


def test_motion_does_not_depend_on_the_frame_rate():
    ends = []
    for frames in (2, 8, 32):
        world = World(fixed_dt=1 / 8)
        add_motion(world)
        ball = world.spawn(Position(), Velocity(3, -9), Gravity())
        for _ in range(frames):
            world.step(1 / frames)
        ends.append(place(ball))
    assert ends[0] == ends[1] == ends[2] != (0, 0)


def test_a_teleport_is_not_part_of_the_step_that_drawing_goes_back_along(world):
    ship = world.spawn(Position(), Velocity(4, 0))
    world.step()
    ship[Position].x = 500
    world.step()
    assert (ship[Position].x, ship[Moved].x) == (501, 1)


def test_without_its_velocity_an_entity_rests(world):
    button = world.spawn(Position(), Velocity(4, 0), Gravity(0, 0))
    world.step()
    button.remove(Velocity)
    world.step()
    assert place(button) == (1, 0)
    assert button[Moved] == Moved()


def test_a_second_add_motion_does_not_double_the_speed(world):
    add_motion(world)
    ship = world.spawn(Position(), Velocity(4, 0))
    world.step()
    assert place(ship) == (1, 0)


def test_a_child_is_placed_at_once_in_its_parents_turned_and_scaled_frame(world):
    hull = world.spawn(Position(10, 20), Rotation(math.pi / 2), Scale(2, -1))
    gun = world.spawn(Position(), Rotation(), Offset(3, 1, angle=0.5), parent=hull)
    assert place(gun) == approx((11, 26))
    assert gun[Rotation].angle == math.pi / 2 - 0.5  # It is mirrored.


def test_a_childs_step_is_the_way_it_really_went(world):
    hull = world.spawn(Position(), Rotation(), Velocity(4, 0, spin=2))
    gun = world.spawn(Position(), Offset(10, 0), parent=hull)
    for _ in range(3):
        x, y = place(gun)
        world.step()
        assert (x + gun[Moved].x, y + gun[Moved].y) == approx(place(gun))


def test_a_long_chain_follows_in_one_step_whatever_order_it_was_made_in(world):
    links = [world.spawn(Position(), Offset(1, 0)) for _ in range(1500)]
    head = world.spawn(Position(), Velocity(0, 4))
    for link, parent in zip(links, [*links[1:], head], strict=True):
        link.parent = parent
    world.step()
    assert place(links[0]) == (1500, 1)


def test_a_child_follows_a_new_parent_and_stays_put_with_none(world):
    one, two = world.spawn(Position(10, 0)), world.spawn(Position(0, 0), Velocity(0, 4))
    ball = world.spawn(Position(), Offset(1, 1), parent=one)
    world.step()
    ball.parent = two
    world.step()
    assert place(ball) == (1, 3)
    ball.parent = None
    world.step()
    assert place(ball) == (1, 3)


def test_a_child_without_an_offset_moves_by_itself(world):
    gun = world.spawn(Position(), Velocity(4, 0))
    shell = world.spawn(Position(5, 5), Velocity(0, 4), parent=gun)
    world.step()
    assert place(shell) == (5, 6)


def test_adding_motion_loads_no_numba_and_neither_part_loads_pygame():
    code = (
        "import sys, covey, covey.kit as kit; world = covey.World();"
        "kit.add_motion(world); assert 'numba' not in sys.modules;"
        "kit.add_collision(world); assert 'pygame' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_offsets_turn_by_the_same_sine_on_every_platform_unless_an_old_recording_plays(world):
    angle = next(n / 7 for n in range(999) if covey.math.sin(n / 7) != math.sin(n / 7))
    hull = world.spawn(Position(), Rotation(angle))
    for sine in covey.math.sin, math.sin:
        gun = world.spawn(Position(), Offset(1, 0), parent=hull)
        assert gun[Position].y == sine(angle)
        restore(world, snapshot(world))
        world.step()
        assert gun[Position].y == sine(angle)
        internals(world).platform_sine = True


def test_a_child_takes_its_parents_scale_and_mirroring_and_its_own_multiplies_that(world):
    figure = world.spawn(Position(100, 0), Scale(-2, 2))
    arms = [
        world.spawn(Position(), Rotation(), Offset(5, 0, math.pi / 6), *own, parent=figure)
        for own in ([], [Scale(0.5, 0.5)])
    ]
    hands = [world.spawn(Position(), Offset(10, 0), parent=arm) for arm in arms]
    reach = 10 * math.cos(math.pi / 6)
    for _ in range(2):
        assert list(map(place, hands)) == [approx((90 - 2 * reach, 10)), approx((90 - reach, 5))]
        world.step()
    assert Scale not in arms[0] and arms[1][Scale] == Scale(0.5, 0.5)
    assert hands[1][ParentScale] == ParentScale(-1, 1)
    figure[Scale].x = 2
    world.step()
    assert place(hands[1]) == approx((110 + reach, 5))
    arms[0].remove(Offset)
    world.step()
    assert hands[0][ParentScale] == ParentScale(1, 1)


def test_a_child_follows_the_parent_that_it_was_given_before_the_move(world):
    one, two = world.spawn(Position(10, 0)), world.spawn(Position(), Velocity(0, 4))
    ball = world.spawn(Position(), Offset(), parent=one)
    world.add_system(lambda: setattr(ball, "parent", two), "fixed", before=["kit.move"])
    world.step()
    assert place(ball) == (0, 1)


def test_children_follow_in_a_step_that_despawns_one_of_them(world):
    ship = world.spawn(Position(), Velocity(4, 0))
    lost, kept = (world.spawn(Position(), Offset(), parent=ship) for _ in range(2))

    def shoot():
        lost.despawn()

    world.add_system(shoot, "fixed", before=["kit.move"])
    world.step()
    assert kept[Position].x == 1
