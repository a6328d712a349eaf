import pygame
import pytest

from covey import CoveyError, World
from covey.kit import (
    Assets,
    Death,
    Position,
    Shape,
    Sprite,
    Text,
    add_drawing,
)
from tests.kit.canvas import BLUE, GREEN, RED, at, block, frame, halves, inked, new_world


@pytest.fixture
def world():
    return new_world()


def test_files_are_loaded_once_and_cut_into_frames(tmp_path):
    pygame.image.save(halves(), tmp_path / "sheet.png")
    world = World()
    assets = add_drawing(world, tmp_path)
    assets.add("walk", "sheet.png", frames=2, fps=1)
    world.spawn(Position(50, 50), Sprite("walk"))
    world.spawn(Position(50, 20), Sprite("sheet.png"))
    assert (at(world), at(world, 55, 20)) == (RED, BLUE)
    (tmp_path / "sheet.png").unlink()
    world.step(1.0)
    assert at(world) == BLUE
    assets.add("walk", block(GREEN))
    assert at(world) == GREEN
    assert add_drawing(world) is assets is world.resources[Assets]


def test_a_colour_key_stays_clear(world):
    image = halves()
    image.set_colorkey(RED)
    world.resources[Assets].add("keyed", image)
    world.spawn(Position(50, 50), Sprite("keyed"))
    assert inked(world) == (50, 45, 10, 10)


def test_a_missing_file_names_itself_the_entity_and_the_way_out(tmp_path):
    pygame.image.save(block(RED), tmp_path / "hero.png")
    world = World()
    add_drawing(world, tmp_path)
    sprite = world.spawn(Position(50, 50), Sprite("heor.png"), name="hero")[Sprite]
    for _ in range(2):
        with pytest.raises(FileNotFoundError, match=r'Did you mean "hero.png"\?\nGive') as caught:
            frame(world)
    assert isinstance(caught.value, CoveyError)
    assert caught.value.__notes__[0] == 'In the Sprite of Entity 1 "hero".'
    sprite.image = "hero.png"
    assert at(world) == RED


@pytest.mark.parametrize(
    ("renderable", "message"),
    [
        (lambda: Sprite(block(RED)), "given by its name"),
        (lambda: Sprite("junk"), "no image that pygame can read"),
        (lambda: Sprite("uneven"), "cannot be cut into 3"),
        (lambda: Text("a", font="lost.ttf"), 'no font "lost.ttf"'),
        (lambda: Text("a", font="junk"), "not a font"),
        (lambda: Text("a", colour="oragne"), 'not a colour. Did you mean "orange"'),
        (lambda: Shape(5, kind="star"), '"box" or "circle"'),
        (lambda: Shape(5, layer="top"), "Shape.layer is a number"),
        (lambda: Shape(5, death=0.5), "Death"),
        (lambda: Shape(5, death=Death(0)), "more than 0 seconds"),
    ],
)
def test_a_mistake_gets_a_clear_error(tmp_path, renderable, message):
    (tmp_path / "junk").write_text("junk")
    world = World()
    add_drawing(world, tmp_path).add("uneven", block(RED), frames=3)
    with pytest.raises(CoveyError, match=message):
        world.spawn(renderable())
        frame(world)
