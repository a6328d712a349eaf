"""What a pygame user would write by habit either works, or raises at that line with the way out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pygame
import pytest

from covey import CoveyError, World, restore, snapshot
from covey.app import Input, KeyDown, KeyUp, Window
from covey.kit import (
    Actions,
    Camera,
    Death,
    PygameInput,
    Shape,
    Sprite,
    Text,
    add_drawing,
    add_input,
)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Shape(10, "red"), r"height is a number.*Shape\(width, height, colour"),
        (lambda: Shape((10, 20)), "width is a number"),
        (lambda: Shape(10, anchor="topleft"), "anchor is two numbers"),
        (lambda: Shape(10, offset=5), "offset is two numbers"),
        (lambda: Shape(10, opacity=128), "from 0 to 1"),
        (lambda: Shape(10, color="red"), 'Did you mean "colour"'),
        (lambda: Shape(radius=10), 'kind="circle"'),
        (lambda: Sprite("a", color="red"), 'Did you mean "tint"'),
        (lambda: Text("a", "red"), r"Text\(text, size, colour"),
        (lambda: Text("a", font=object()), "font file's name"),
        (lambda: setattr(Shape(10), "color", "red"), 'Did you mean "colour"'),
        (lambda: setattr(Sprite("a"), "angle", 90), "Give the entity a Rotation"),
        (lambda: setattr(Sprite("a"), "image", pygame.Surface((1, 1))), "assets.add"),
        (lambda: Camera(follow="player"), "world.find"),
        (lambda: Window((800, 600)), "title comes first"),
    ],
)
def test_a_wrong_field_raises_before_anything_is_drawn(mistake, message):
    with pytest.raises(CoveyError, match=message):
        mistake()


def test_paths_vectors_and_numpy_numbers_are_taken():
    assert Sprite(Path("ship.png")).image == "ship.png"
    shape = Shape(np.float32(4), offset=pygame.Vector2(1, 2), opacity=1.02, layer=np.int64(1))
    assert (shape.width, shape.offset.y, shape.layer) == (4, 2, 1)


def test_a_subclass_may_have_fields_and_attributes_of_its_own():
    @dataclass
    class Flag(Sprite):
        color: str = "red"

    flag = Flag("flag", color="blue")
    flag.angle = 3
    assert (flag.color, flag.angle) == ("blue", 3)


@pytest.mark.parametrize(("value", "way_out"), [(Death(), "death=Death"), (Camera(), "resources")])
def test_what_is_no_component_is_not_spawned_in_silence(value, way_out):
    world = World()
    add_drawing(world)
    with pytest.raises(TypeError, match=way_out):
        world.spawn(Shape(10), value)


def test_a_system_fonts_name_points_to_match_font():
    with pytest.raises(FileNotFoundError, match=r'match_font\("Arial"\)'):
        add_drawing(World()).font("Arial")


@pytest.mark.parametrize(
    ("name", "meant"), [("K_SPACE", "space"), ("Esc", "escape"), ("K_a", "a"), (" ", "space")]
)
def test_a_name_that_no_key_has_is_refused_with_the_one_meant(name, meant):
    with pytest.raises(ValueError, match=f'Did you mean "{meant}"'):
        add_input(World(), {"fire": name})
    with pytest.raises(ValueError, match=f'Did you mean "{meant}"'):
        Input().held(name)


@pytest.mark.parametrize("take", [Input().held, KeyDown, KeyUp])
def test_a_key_code_is_refused(take):
    with pytest.raises(TypeError, match="given by name"):
        take(pygame.K_SPACE)


def test_a_key_in_place_of_its_action_names_the_action():
    world = World()
    add_input(world, {"fire": "space"})
    with pytest.raises(ValueError, match='an input of "fire"'):
        world.resources[Actions].held("space")


def test_actions_bring_the_input_resource():
    world = World()
    add_input(world, {})
    world.emit(KeyDown("x"))
    assert world.resources[Input].held("x")


def test_a_restore_leaves_no_key_stuck_down(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame.display.init()
    pygame.event.clear()
    world, player = World(), PygameInput()
    add_input(world, {"left": "a", "fire": "space", "load": "f9"})

    def feed(kind, *keys):
        for key in keys:
            pygame.event.post(pygame.Event(kind, key=key))
        player.feed(world)
        world.step()

    feed(pygame.KEYDOWN, pygame.K_a, pygame.K_SPACE)
    snap = snapshot(world)
    feed(pygame.KEYUP, pygame.K_a)
    feed(pygame.KEYDOWN, pygame.K_F9)
    restore(world, snap)
    feed(pygame.KEYDOWN)
    actions = world.resources[Actions]
    assert [name for name in actions.bindings if actions.held(name)] == ["fire"]
