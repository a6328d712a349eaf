"""The camera's rig, the order by y, and pictures that stay clean and steady."""

import math

import pygame
import pytest

from covey import CoveyError, World, kit
from covey.app import MouseDown, MouseMove, MouseUp
from covey.kit import Camera, CameraRig, Position, Shape
from tests.kit.canvas import BLUE, GREEN, RED, at, frame, new_world, pixels


def following(x, y, **rig):
    world = new_world()
    camera = Camera(zoom=2, anchor=(50, 50), follow=world.spawn(Position(x, y)))
    world.resources.add(CameraRig(**rig))
    return world, world.resources.add(camera)


def test_the_view_keeps_within_its_bounds_and_is_centred_on_small_ones():
    world, camera = following(999, 999, bounds=(0, 0, 200, 30))
    world.step()
    assert (camera.to_world(100, 0)[0], camera.y) == (200, 15)
    with pytest.raises(CoveyError, match="left, top, right, bottom"):
        CameraRig(pygame.Rect(0, 0, 9, 9))


@pytest.mark.parametrize("rate", [20, 60, 240])
def test_smoothing_is_the_same_at_any_frame_rate(rate):
    world, camera = following(0, 0, smoothing=0.25)
    camera.follow[Position].x = 100
    for _ in range(rate // 4):
        world.step(1 / rate)
    assert camera.x == pytest.approx(100 * (1 - 1 / math.e), abs=0.1)


@pytest.mark.parametrize("lost", [math.nan, math.inf])
def test_a_smoothed_camera_finds_a_target_that_was_nowhere(lost):
    world, camera = following(lost, 0, smoothing=0.25)
    world.step()
    camera.follow[Position].x = 100
    world.step()
    assert (camera.x, camera.y) == (100, 0)


def test_only_the_listed_layers_are_sorted_by_y():
    world = World()
    kit.add_drawing(world, sort_by_y=[0])
    red = world.spawn(Position(50, 52), Shape(20, colour=RED))
    world.spawn(Position(50, 50), Shape(20, colour=BLUE))
    assert at(world) == RED
    red[Position].y = 50  # A tie goes by id.
    assert at(world) == BLUE
    world.spawn(Position(50, 55), Shape(20, colour=RED, layer=1))
    world.spawn(Position(50, 45), Shape(20, colour=GREEN, layer=1))
    assert at(world) == GREEN


def lefts(world):
    return tuple(pixels(world).max(axis=1).argmax(axis=0)[:2].tolist())


@pytest.mark.parametrize("zoom", [1, 1.5])
def test_still_things_keep_their_distance_as_the_camera_pans(zoom):
    world, gaps = new_world(), set()
    world.spawn(Position(30.3, 40), Shape(16, colour=RED))
    world.spawn(Position(30, 20), Shape(9, colour=GREEN))
    for step in range(10):
        world.resources.add(Camera(step * 0.37, 0, zoom))
        red, green = lefts(world)
        gaps.add(red - green)
    assert len(gaps) == 1


def test_what_the_camera_follows_stands_still_with_its_parts():
    world, seen = new_world(), set()
    kit.add_motion(world)
    hero = world.spawn(Position(), kit.Velocity(22, 0), Shape(9, colour=RED))
    world.spawn(Position(), kit.Offset(3.3, 20), Shape(4, colour=GREEN), parent=hero)
    world.resources.add(Camera(anchor=(50, 50), follow=hero))
    for _ in range(20):
        world.step()
        seen.add(lefts(world))
    assert len(seen) == 1


@pytest.mark.parametrize(("factor", "angle"), [(0.6, 0), (4, 0), (2.5, 0.4), (90, 0)])
def test_scaling_does_not_darken_an_edge(factor, angle):
    world, canvas = new_world(), pygame.Surface((100, 100))
    image = pygame.Surface((16, 16), pygame.SRCALPHA)
    image.fill("white", (8, 4, 4, 8))
    world.resources[kit.Assets].add("blob", image)
    world.spawn(
        Position(50, 50), kit.Scale(factor, factor), kit.Rotation(angle), kit.Sprite("blob")
    )
    canvas.fill("white")
    world.render(canvas)
    assert pygame.surfarray.array3d(canvas).min() >= 245 and pixels(world).max() > 200


@pytest.mark.parametrize("text", ["\u200b", "\u00ad\n\ufeff", "\n", "\ufe0f"], ids=ascii)
def test_text_with_no_width_draws_nothing(text):
    world = new_world()
    label = world.spawn(Position(50, 50), kit.Text(text))
    assert not pixels(world).any()
    label[kit.Text].text += "\na\ud800"
    assert pygame.surfarray.array3d(frame(world)).any()


def test_what_is_drawn_on_the_screen_is_pointed_at_on_the_screen():
    world = new_world()
    kit.add_pointer(world)
    world.resources.add(Camera(100, 100))
    button = world.spawn(Position(55, 50), Shape(40, screen=True), kit.Selectable(20))
    under = world.spawn(Position(150, 150), Shape(40), kit.Selectable(20))
    cursor = world.spawn(Position(), Shape(4, screen=True), kit.Cursor())
    for event in (MouseMove(50, 50), MouseDown(50, 50), MouseUp(50, 50)):
        world.emit(event)
    world.step()
    assert kit.Selected in button and kit.Selected not in under
    assert cursor[Position] == Position(50, 50)
