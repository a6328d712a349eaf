import pygame
import pytest

from covey import Entity
from covey.app import KeyDown, MouseDown
from covey.demos.tanks.controls import BUTTON_WIDTH, BUTTONS_LEFT, lanes_shown
from covey.demos.tanks.race import Hull, LeftTrack, Race, RightTrack, Tank, Turret
from tests.display import desktop  # noqa: F401
from tests.internals import Program, Run, draw

TANKS = Program.from_module("covey.demos.tanks")


def press(world, *names):
    for name in names:
        world.emit(KeyDown(name))
        world.step()


def in_lane(world, lane):
    return next(e for e, tank in world.query(Entity, Tank) if tank.lane == lane)


@pytest.mark.parametrize("tanks", [0, 1, 12, 10_000])
def test_headless_each_step_is_one_turn(tanks):
    run = Run(TANKS, {"tanks": tanks})
    run.play(50)
    report = TANKS.report(run.world)
    assert report["tanks"] == len(run.world) == tanks
    assert report["distance"] == 50 * report["speed"]


def test_speeds_are_whole_from_0_to_4_and_follow_the_seed():
    def speeds(seed):
        world = TANKS.build({"tanks": 100}, seed)
        return [track.speed for row in world.query(LeftTrack, RightTrack) for track in row]

    assert set(speeds(1)) == {0, 1, 2, 3, 4}
    assert speeds(1) == speeds(1) != speeds(2)


def test_a_track_that_is_off_does_no_work_and_keeps_its_speed():
    world = TANKS.build()
    tank = in_lane(world, 1)
    tank.add(LeftTrack(3), RightTrack(1))
    speed = TANKS.report(world)["speed"]
    press(world, "down", "l", "space")
    assert (tank[Hull].distance, TANKS.report(world)["speed"]) == (1, speed - 3)
    press(world, "l", "t", "space")
    assert tank[Hull].distance == 5
    assert not tank.is_enabled(Turret)


def test_a_hull_that_is_off_stands_and_still_counts():
    world = TANKS.build({"tanks": 1})
    in_lane(world, 0).add(LeftTrack(2), RightTrack(2))
    press(world, "space", "h", "space")
    assert TANKS.report(world) == {"tanks": 1, "distance": 4, "speed": 4}


def test_enter_runs_on_at_five_turns_a_second_until_pressed_again():
    world = TANKS.build()
    for key in ("x", "return", "return"):
        world.emit(KeyDown(key))
        for _ in range(115):
            world.step()
        assert world.resources[Race].turn == (0 if key == "x" else 10)


def test_a_click_switches_the_part_under_it_on_any_page():
    world = TANKS.build({"tanks": 100})
    press(world, "up")
    lane = next(lanes_shown(world))
    world.emit(MouseDown(BUTTONS_LEFT + 3.5 * BUTTON_WIDTH, lane.top + 2, 1))
    assert [tank.lane for tank in world.query(Tank).without(RightTrack)] == [96]


@pytest.mark.parametrize(("tanks", "steps"), [(0, 1), (12, 0), (24, 300), (25, 0), (50_000, 9)])
def test_drawing_shows_the_race_and_changes_nothing(tanks, steps):
    run = Run(TANKS, {"tanks": tanks})
    run.play(steps)
    press(run.world, "h", "t")
    report = TANKS.report(run.world)
    before, again = (pygame.image.tobytes(draw(run.world), "RGB") for _ in range(2))
    assert (before, report) == (again, TANKS.report(run.world))
    run.play(2)
    assert pygame.image.tobytes(draw(run.world), "RGB") != before


def test_real_keys_take_turns_in_a_real_window(desktop):  # noqa: F811
    game = desktop.play("demo", "tanks", "--json", title="tanks")
    game.key("space", "space", "space")
    game.play_for(0.3)  # No turn is taken unasked.
    game.key("Escape")
    report = game.result()["report"]
    assert report["distance"] == 3 * report["speed"] > 0
