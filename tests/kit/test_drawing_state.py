"""Drawing and input across snapshots, saves and scene files."""

import pygame
import pytest

from covey import World, checksum, load, restore, save, scenes, snapshot
from covey.app import GamepadAxis, KeyDown, KeyUp, MouseDown, MouseMove, MouseUp
from covey.kit import (
    Actions,
    Camera,
    Death,
    Position,
    Released,
    Selectable,
    Selected,
    Shape,
    Sprite,
    Text,
    add_drawing,
    add_input,
    add_pointer,
)


def new_world():
    world = World()
    frames = [pygame.Surface((12, 12)) for _ in range(3)]
    for frame, colour in zip(frames, ("red", "green", "blue"), strict=True):
        frame.fill(colour)
    add_drawing(world).add("blink", frames, fps=10)
    add_input(world, {"jump": "space", "left": "pad left x-", "right": []})
    add_pointer(world)
    return world


def picture(world):
    canvas = pygame.Surface((60, 60))
    world.render(canvas)
    return pygame.image.tobytes(canvas, "RGB")


@pytest.fixture(params=["restore", "load here", "load elsewhere"])
def keep(request, tmp_path):
    """Keep a world's state; return a function that gives a world with that state again."""

    def keep(world):
        snap = snapshot(world)
        save(world, tmp_path / "kit.save")

        def bring_back():
            target = new_world() if request.param == "load elsewhere" else world
            if request.param == "restore":
                restore(target, snap)
            else:
                load(target, tmp_path / "kit.save")
            return target

        return bring_back

    return keep


def test_frames_are_the_same_afterwards_with_deaths_and_animations_under_way(keep):
    def film(world):
        frames = []
        for _ in range(6):
            frames.append((picture(world), len(world), checksum(world)))
            world.step(0.07)
        return frames

    world = new_world()
    for turn in range(12):
        parts = [Sprite("blink", death=Death(0.3, grow=2)), Shape(9, colour=(turn * 20, 99, 0))]
        entity = world.spawn(Position(20 + turn * 2, 30), *parts[:: 1 if turn % 2 else -1])
        world.step(0.03)
        picture(world)
        if turn % 3 == 0:
            entity.despawn()
        elif turn > 8:
            entity.die()
    world.resources[Camera].follow = world.spawn(Position(3, 4), Text("hi", layer=1))
    bring_back = keep(world)
    expected = film(world)
    assert expected[0][1] > expected[-1][1]
    assert film(bring_back()) == expected


def test_drawing_changes_no_state_and_writes_still_show_afterwards(keep):
    world = new_world()
    world.spawn(Position(30, 30), Sprite("blink"))
    before, shown = checksum(world), picture(world)
    assert checksum(world) == before
    world = keep(world)()
    assert picture(world) == shown
    world.query(Sprite).single().visible = False
    assert not any(picture(world))


def test_bindings_held_keys_and_a_drag_go_on_afterwards(keep):
    world = new_world()
    world.spawn(Position(30, 30), Selectable(), name="unit")
    world.resources[Actions].bind("jump", "j")
    for event in (KeyDown("j"), GamepadAxis("left x", -0.6), MouseDown(0, 0), MouseMove(9, 9)):
        world.emit(event)
    world, released = keep(world)(), []
    world.on(Released, released.append)
    assert world.resources[Actions].axis("left", "right") == pytest.approx(-0.5)
    world.emit(KeyUp("j"))
    world.emit(MouseUp(50, 50))
    assert released == [Released("jump")]
    assert Selected in world.find("unit")


def test_a_prefab_can_hold_renderables(tmp_path):
    (tmp_path / "units.toml").write_text("""
[prefabs.unit.components]
Position = { x = 30, y = 30 }
Sprite = { image = "blink", tint = [255, 0, 0], death = { seconds = 0.2, grow = 2 } }
Shape = { width = 5, colour = "gold", offset = [0, -9], kind = "circle" }
""")
    world, by_hand = new_world(), new_world()
    scenes.read(tmp_path / "units.toml").prefabs["unit"].spawn(world)
    sprite = Sprite("blink", tint=(255, 0, 0), death=Death(0.2, grow=2))
    by_hand.spawn(Position(30, 30), sprite, Shape(5, None, "gold", "circle", offset=(0, -9)))
    assert world.query(Sprite).single() == sprite
    assert picture(world) == picture(by_hand)
