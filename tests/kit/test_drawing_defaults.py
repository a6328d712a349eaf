"""What is drawn is the state, with no setting to ask for it."""

from dataclasses import dataclass

import numpy as np
import pygame
import pytest

from covey import World, kit, load, restore, save, snapshot
from covey.kit import Camera, CameraRig, PackedSprite, Position, Shape, Sprite, Text
from tests.kit.canvas import BLACK, BLUE, GREEN, RED, WHITE, at, block, inked, new_world, pixels


@pytest.mark.parametrize("kind", [pygame.Color, list, np.array])
def test_a_colour_that_is_changed_in_place_is_drawn_as_it_is(kind):
    world, colour = new_world(), kind((255, 255, 255))
    world.spawn(Position(20, 20), Shape(10, colour=colour))
    world.spawn(Position(50, 20), Sprite("white", tint=colour))
    world.spawn(Position(50, 60), Text("W", 40, colour))
    assert pixels(world)[..., 1].any()
    colour[1] = 0
    assert at(world, 20, 20) == at(world, 50, 20) == (255, 0, 255)
    assert not pixels(world)[..., 1].any()


@pytest.mark.parametrize("kind", [pygame.Vector2, list, np.array])
def test_so_is_a_point_also_after_a_restore(kind):
    world = new_world()
    entity = world.spawn(Position(20, 20), Shape(10, offset=kind((0, 0)), anchor=kind((0, 0))))
    assert inked(world) == (20, 20, 10, 10)
    snap = snapshot(world)
    entity[Shape].offset[0] = 30
    assert inked(world) == (50, 20, 10, 10)
    restore(world, snap)
    assert inked(world) == (20, 20, 10, 10)
    entity[Shape].anchor[1] = 1
    assert inked(world) == (20, 10, 10, 10)
    entity.despawn()
    assert not pixels(world).any()


@pytest.mark.parametrize("sort_by_y", [(), [0]])
def test_what_is_on_the_screen_is_over_the_rest_of_its_layer(sort_by_y):
    world = World()
    kit.add_drawing(world, sort_by_y=sort_by_y).add("green", block(GREEN))
    score = world.spawn(Position(50, 50), Shape(10, colour=RED, screen=True))[Shape]
    world.spawn(Position(50, 52), Shape(10, colour=BLUE))
    world.spawn(Position(50, 51), PackedSprite(kit.image_id("green")))
    assert at(world) == RED
    score.screen = False
    assert at(world) == BLUE
    score.screen, score.layer = True, -1
    assert at(world) == BLUE


def test_each_tint_is_its_own_and_its_alpha_counts_on_an_opaque_image():
    world = new_world()
    for x, tint in (20, RED), (40, None), (60, (0, 0, 255, 0)), (80, "green"):
        world.spawn(Position(x, 50), kit.Rotation(x // 70), Sprite("white", tint=tint))
    seen = [at(world, x) for x in (20, 40, 60, 80)]
    assert np.allclose(seen, [RED, WHITE, BLACK, GREEN], atol=5)


def test_a_camera_starts_on_its_first_target_and_glides_to_the_next():
    world = new_world()
    hero, boss = world.spawn(Position(2000, 900)), world.spawn(Position(3000, 900))
    world.resources.add(CameraRig(smoothing=0.2))
    assert Camera(follow=hero).to_canvas(2000, 900) == (0, 0)
    assert Camera(5, 5, follow=hero).x == 5
    camera = world.resources[Camera]
    camera.follow = hero
    assert (camera.x, camera.y) == (2000, 900)
    camera.follow = boss
    world.step()
    assert 2000 < camera.x < 2100


def test_a_camera_that_was_saved_at_the_origin_is_loaded_there(tmp_path):
    world, other = new_world(), new_world()
    camera = world.resources.add(Camera(follow=world.spawn(Position(70, 80))))
    camera.x = camera.y = 0.0
    save(world, tmp_path / "game")
    restore(world, snapshot(world))
    load(other, tmp_path / "game")
    assert world.resources[Camera].x == other.resources[Camera].x == 0


def test_an_offset_shakes_the_world_alone_whatever_the_bounds():
    world = new_world()
    camera = world.resources.add(Camera(50, 50, anchor=(50, 50), offset=(7, -3)))
    world.resources.add(CameraRig((0, 0, 100, 100), smoothing=1))
    shape = world.spawn(Position(50, 50), Shape(10))[Shape]
    world.step()
    assert inked(world) == (52, 42, 10, 10)
    assert camera.to_canvas(50, 50) == (57, 47) and camera.to_world(57, 47) == (50, 50)
    shape.screen = True
    assert inked(world) == (45, 45, 10, 10)
    with pytest.raises(TypeError, match="offset is two numbers"):
        camera.offset = 3


def test_a_subclass_of_the_camera_takes_its_own_fields_after_follow():
    @dataclass
    class Shaky(Camera):
        shake: float = 0.0

    assert Shaky(0, 0, 1, (0, 0), None, 3.0).shake == 3.0


def test_align_lines_up_the_lines_of_a_text():
    world = new_world()
    text = world.spawn(Position(50, 50), Text("WWWW\nI"))[Text]
    places = []
    for text.align in "left", "centre", "right":
        places.append(pixels(world)[:, 52:].any(axis=(1, 2)).nonzero()[0].mean())
    assert places[0] < 30 and places[1] == pytest.approx(50, abs=2) and places[2] > 70
    assert world.resources[kit.Assets].font().align == pygame.FONT_LEFT
    with pytest.raises(TypeError, match='"left", "centre" or "right"'):
        text.align = "center"
