"""Sheets, and the event at an animation's end."""

import pygame
import pytest

from covey import CoveyError, World, restore, snapshot
from covey.kit import AnimationEnded, Assets, Sheet, Sprite, add_drawing


def grid(margin=0, spacing=0):
    step = 12 + spacing
    image = pygame.Surface((2 * margin + 4 * step - spacing, 2 * margin + 3 * step - spacing))
    for n in range(12):
        image.fill((n + 1, 0, 0), (margin + n % 4 * step, margin + n // 4 * step, 12, 12))
    return image


def test_frames_are_numbered_along_the_rows():
    assets = Assets()
    assets.add("run", Sheet(grid(1, 2), 12, 12, margin=1, spacing=2), [3, 4, 11, 3])
    frames = [pygame.surfarray.array_red(assets.image("run", n)) for n in range(4)]
    assert [set(frame.flat) for frame in frames] == [{4}, {5}, {12}, {4}]


def test_a_wrong_cut_is_not_silent():
    assets = Assets()
    assets.add("slivers", grid(), frames=12)
    with pytest.warns(UserWarning, match="slivers of 4 by 36.*Sheet"):
        assets.image("slivers")
    for words, sheet in {
        "no grid": Sheet(grid(1, 2), 12, 12),
        "no 12": Sheet(grid(), 12, 12),
    }.items():
        assets.add("bad", sheet, [12])
        with pytest.raises(CoveyError, match=words):
            assets.image("bad")


def test_an_end_is_told_once_with_nothing_loaded_and_again_after_a_rollback():
    world, ends = World(), []
    assets = add_drawing(world)
    assets.add("hit", Sheet("absent.png", 8, 8), range(3), fps=30, loop=False)
    assets.add("idle", "absent.png", frames=2)
    world.on(AnimationEnded, lambda end: ends.append((world.time.tick, end.entity, end.image)))
    first, second, changed, gone = (world.spawn(Sprite(n)) for n in ("hit", "idle", "hit", "hit"))
    world.run(2)
    second[Sprite].image, changed[Sprite].image = "hit", "idle"
    gone.despawn()
    world.run(4)
    snap = snapshot(world)
    world.run(20)
    assert ends == [(6, first, "hit"), (8, second, "hit")]
    restore(world, snap)
    world.run(20)
    assert ends[2:] == [(8, second, "hit")]


def test_an_end_is_told_for_a_sprite_that_came_before_its_animation():
    class Turret(Sprite): ...

    world, ends = World(), []
    first = world.spawn(Sprite("hit"))
    assets = add_drawing(world)
    second = world.spawn(Turret("hit"))
    assets.add("hit", "absent.png", frames=3, fps=30, loop=False)
    world.on(AnimationEnded, lambda end: ends.append((world.time.tick, end.entity)))
    world.run(20)
    assert ends == [(6, first), (6, second)]
