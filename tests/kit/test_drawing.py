import math
import random
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pygame
import pytest

from covey.kit import (
    Camera,
    Death,
    Moved,
    Offset,
    Position,
    Renderable,
    Rotation,
    Scale,
    Shape,
    Sprite,
    Text,
    add_motion,
)
from tests.kit.canvas import (
    BLACK,
    BLUE,
    GREEN,
    RED,
    WHITE,
    Dot,
    at,
    frame,
    inked,
    new_world,
    pixels,
)


@pytest.fixture
def world():
    return new_world()


class Overlay(Sprite):
    pass


class SlowSprite(Sprite):
    def draw(self, canvas, pose):
        super().draw(canvas, pose)


class SlowShape(Shape):
    def draw(self, canvas, pose):
        super().draw(canvas, pose)


def test_a_sprite_is_centred_on_its_position(world):
    world.spawn(Position(50, 30), Sprite("red"))
    assert inked(world) == (45, 25, 10, 10)


def test_without_a_position_offset_and_anchor_place_it(world):
    world.spawn(Sprite("red", offset=(7, 9), anchor=(0, 1)))
    assert inked(world) == (7, 0, 10, 9)


def test_a_write_to_a_field_shows_in_the_next_frame(world):
    sprite = Sprite("red")
    world.spawn(Position(50, 50), sprite)
    assert at(world) == RED
    sprite.image = "white"
    assert at(world) == WHITE
    sprite.tint = pygame.Color("blue")
    assert at(world) == BLUE
    sprite.opacity = 0.5
    assert at(world)[2] == pytest.approx(128, abs=6)
    sprite.visible = False
    assert at(world) == BLACK
    sprite.visible, sprite.offset = True, (20, 0)
    assert inked(world) == (65, 45, 10, 10)


def test_layers_come_first_then_entities_then_the_order_added(world):
    first = world.spawn(Position(50, 50), Sprite("red", layer=1))
    second = world.spawn(Position(50, 50), Sprite("green"))
    assert at(world) == RED
    first[Sprite].layer = 0
    assert at(world) == GREEN
    second.add(Shape(4, colour=BLUE))
    assert at(world) == BLUE


def test_a_users_subclass_is_drawn_in_its_place_among_sprites(world):
    world.spawn(Position(50, 50), Sprite("red"))
    dot = world.spawn(Position(50, 50), Dot(layer=1))
    world.spawn(Position(56, 50), Sprite("blue", layer=2))
    assert [at(world, x) for x in (46, 49, 51)] == [RED, GREEN, BLUE]
    dot[Dot].layer = -1
    assert at(world, 49) == RED


@pytest.mark.filterwarnings("error")  # With slots, `dataclass` leaves a first class behind.
def test_a_class_defined_after_the_first_frame_is_drawn_too(world):
    entity = world.spawn(Position(50, 50), Sprite("red"))
    frame(world)

    @dataclass(slots=True)
    class Late(Dot):
        pass

    entity.add(Late())
    assert at(world) == GREEN


def test_each_of_an_entitys_renderables_can_be_switched_and_removed(world):
    entity = world.spawn(Position(50, 50), Sprite("red"), Overlay("blue"))
    assert at(world) == BLUE
    entity.disable(Overlay)
    assert at(world) == RED
    entity.enable(Overlay)
    entity.add(Overlay("green"))
    assert at(world) == GREEN
    entity.remove(Overlay)
    assert at(world) == RED
    entity.despawn()
    assert at(world) == BLACK


def test_a_renderable_can_move_to_another_entity_between_frames(world):
    one, other = world.spawn(Position(20, 20), Dot()), world.spawn(Position(70, 70), Sprite("red"))
    frame(world)
    one.discard(Dot)
    one.add(other.remove(Sprite))
    assert inked(world) == (15, 15, 10, 10)
    one[Sprite].image = "blue"
    assert at(world, 20, 20) == BLUE


def test_flip_rotation_and_scale_act_about_the_position(world):
    entity = world.spawn(Position(50, 50), Sprite("halves"))
    assert (at(world, 45), at(world, 55)) == (RED, BLUE)
    entity[Sprite].flip = True
    assert (at(world, 45), at(world, 55)) == (BLUE, RED)
    entity[Sprite].flip = False
    entity.add(Rotation(math.pi / 2), Scale(2, 1))
    assert inked(world) == (45, 30, 10, 40)
    assert (at(world, 50, 35), at(world, 50, 65)) == (RED, BLUE)
    entity[Sprite].upright = True
    assert inked(world) == (30, 45, 40, 10)


def test_a_child_is_drawn_at_its_parents_scale_times_its_own_and_upright_is_never_mirrored(world):
    add_motion(world)
    parent = world.spawn(Position(50, 50), Scale(-2, 1))
    child = world.spawn(Position(), Offset(), Scale(1, 2), Sprite("halves"), parent=parent)
    assert (inked(world), at(world, 45), at(world, 55)) == ((30, 40, 40, 20), BLUE, RED)
    child[Sprite].upright = True
    assert (inked(world), at(world, 45), at(world, 55)) == ((30, 40, 40, 20), RED, BLUE)
    child.remove(Offset)
    assert inked(world) == (40, 40, 20, 20)


def test_an_offset_turns_and_scales_with_the_entity(world):
    world.spawn(Position(50, 50), Rotation(math.pi / 2), Scale(2, 2), Dot(offset=(10, 0)))
    assert inked(world) == (48, 68, 4, 4)


def test_drawing_goes_back_along_the_last_fixed_step(world):
    world.spawn(Position(60, 50), Moved(40, 0), Sprite("red"))
    world.step(1 / 240)
    assert inked(world) == (25, 45, 10, 10)


def test_the_camera_moves_and_zooms_all_but_screen_renderables(world):
    entity = world.spawn(Position(20, 20), Sprite("red"))
    world.resources.add(Camera(10, 20, zoom=2, anchor=(50, 50)))
    assert inked(world) == (60, 40, 20, 20)
    assert world.resources[Camera].to_world(70, 50) == (20, 20)
    entity[Sprite].screen = True
    assert inked(world) == (15, 15, 10, 10)


def test_a_followed_entity_stands_still_on_the_canvas(world):
    entity = world.spawn(Position(500, 900), Moved(7, 3), Sprite("red"))
    world.resources.add(Camera(anchor=(50, 50), follow=entity))
    for dt in (0.004, 0.007, 0.02):
        world.step(dt)
        assert inked(world) == (45, 45, 10, 10)
    entity.despawn()
    world.step()
    with pytest.raises(ValueError, match="zoom must be more than 0"):
        world.resources[Camera].zoom = 0


@pytest.mark.parametrize(("image", "last"), [("cycle", RED), ("once", BLUE)])
def test_an_animation_starts_when_its_image_is_set(world, image, last):
    world.step(0.13)
    sprite = world.spawn(Position(50, 50), Sprite(image))[Sprite]
    for _ in range(2):
        seen = []
        for _ in range(4):
            sprite.image = image
            seen.append(at(world))
            world.step(0.1)
        assert seen == [RED, GREEN, BLUE, last]
        sprite.image = "white"


def test_text_and_shapes_are_drawn(world):
    text = world.spawn(Position(50, 50), Text("I", 40, "red"))
    narrow = inked(world)[2]
    text[Text].text = "III"
    assert inked(world)[2] > 2 * narrow > 0
    text[Text].text = ""
    assert not pixels(world).any()
    world.spawn(Position(50, 50), Shape(40, colour="blue", kind="circle", outline=3))
    assert inked(world) == (30, 30, 40, 40)
    assert (at(world, 31, 50), at(world), at(world, 31, 31)) == (BLUE, BLACK, BLACK)


@pytest.mark.parametrize("angle", [0.0, math.pi / 2])
def test_an_enormous_picture_is_painted_only_where_it_is_seen(world, angle):
    floor = world.spawn(Position(50, 50), Rotation(angle), Shape(1e7, 20, RED))
    assert inked(world) == ((40, 0, 20, 100) if angle else (0, 40, 100, 20))
    floor.despawn()
    world.spawn(Position(50, 50), Rotation(angle), Scale(-400, 400), Sprite("halves"))
    before, after = at(world, 2, 2), at(world, 98, 98)
    assert before[2] > after[2]
    assert before[0] < after[0]


def test_what_is_nowhere_is_not_drawn(world):
    for value in (math.nan, math.inf, 1e300):
        world.spawn(Position(value, 50), Sprite("red"), SlowShape(5))
    world.spawn(Position(50, 50), Rotation(math.nan), Sprite("red"), SlowShape(5))
    world.spawn(Position(50, 50), Scale(0, 1), Sprite("red"), SlowShape(5))
    assert not pixels(world).any()


@pytest.mark.parametrize("seed", range(4))
def test_batches_show_what_calling_draw_on_each_shows(seed):
    fast, slow = new_world(), new_world()
    for world, sprite, shape in ((fast, Sprite, Shape), (slow, SlowSprite, SlowShape)):
        dice = random.Random(seed)
        world.resources.add(Camera(5, -5, dice.choice([1, 1.3])))
        world.frames = []
        entities = []
        for _ in range(25):
            for _ in range(4):
                common = {"layer": dice.randrange(3), "opacity": dice.choice([1, 0.6])}
                common |= {"anchor": (dice.random(), 0.5), "offset": (dice.uniform(-9, 9), 0)}
                common["death"] = dice.choice([None, Death(0.2, grow=2), Death(0.3, "once", False)])
                image = sprite(dice.choice(["halves", "cycle"]), dice.random() < 0.5, **common)
                look = dice.choice([image, shape(9, 14, GREEN, corner=3, **common)])
                entity = world.spawn(Position(dice.uniform(-20, 120), dice.uniform(0, 99)), look)
                if dice.random() < 0.5:
                    entity.add(Rotation(dice.uniform(-7, 7)), Scale(dice.uniform(-2, 2), 1.5))
                entities.append(entity)
            dice.choice(entities).die()
            dice.choice(entities).despawn()
            if look := dice.choice(entities).get(Renderable):
                look.layer = dice.randrange(3)
            world.step(0.04)
            world.frames.append(pixels(world))
    assert fast.frames[-1].any()
    assert np.array_equal(fast.frames, slow.frames)


def test_a_renderable_costs_no_call_in_a_step_or_an_unchanged_frame(world):
    def calls():
        frame(world)
        counted = []
        sys.setprofile(lambda _, event, __: counted.append(event))
        try:
            world.step()
            frame(world)
        finally:
            sys.setprofile(None)
        return len(counted)

    world.spawn_many(10, Position(50, 50), Sprite("cycle", death=Death()))
    few = calls()
    world.spawn_many(500, Position(50, 50), Sprite("cycle", death=Death()))
    assert calls() < few + 50


def test_ever_changing_text_does_not_pile_up(world, monkeypatch):
    from tests.internals import draw_list, surface_cache

    monkeypatch.setattr(draw_list, "SPARE_LOOKS", 20)
    text = world.spawn(Position(50, 50), Text(""))[Text]
    world.spawn(Position(5, 5), Sprite("red"))
    for score in range(100):
        text.text = str(score)
        assert at(world, 5, 5) == RED
    assert len(world.resources[surface_cache.SurfaceCache]) < 30


def test_a_headless_world_needs_no_pygame():
    code = """
import sys
sys.modules["pygame"] = None
from covey import World
from covey.kit import *
world = World()
add_drawing(world).add("hero", "hero.png")
add_input(world, {"jump": "space"})
add_pointer(world)
entity = world.spawn(Position(), Sprite("hero", death=Death(0.1)), Text("a"), SelectionBox())
entity.die()
world.step()
assert entity.alive
world.step(0.1)
assert not entity.alive
"""
    subprocess.run([sys.executable, "-c", code], check=True)
