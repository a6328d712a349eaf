"""Drawing through the kit, against the least that pygame can be asked to do."""

import os

import numpy as np

from benchmarks.measure import Result, Skip, in_turn
from covey import World, columns
from covey.kit import Position, Sprite, Velocity, add_drawing, add_motion

SIZE = (1280, 720)


def bench_sprites(scale):
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        import pygame
    except ImportError:
        raise Skip("needs pygame-ce") from None
    for side in (16, 32):
        yield sprites(pygame, 5_000 * scale, side)


def sprites(pygame, count, side):
    """Time whole frames, after a step each, against blitting a list that is made beforehand."""
    world = World()
    add_motion(world)
    assets = add_drawing(world)
    dice = np.random.default_rng(1)
    images = []
    for colour in ("tomato", "gold", "skyblue", "orchid"):
        image = pygame.Surface((side, side), pygame.SRCALPHA)
        pygame.draw.circle(image, colour, (side / 2, side / 2), side / 2)
        assets.add(colour, image)
        n = count // 4
        # All stay on the canvas, so that the kit can leave none out.
        x, y = dice.uniform(60, SIZE[0] - 60, n), dice.uniform(60, SIZE[1] - 60, n)
        vx, vy = dice.uniform(-30, 30, (2, n))
        place, speed = columns(Position, x=x, y=y), columns(Velocity, x=vx, y=vy)
        world.spawn_many(n, place, speed, Sprite(colour))
        images += [image] * n

    ours, theirs = pygame.Surface(SIZE, depth=32), pygame.Surface(SIZE, depth=32)
    blits = []

    def advance():
        with world.query(Position).arrays() as pos:  # A frame shows the start of the fixed step.
            corners = np.floor(np.stack([pos["x"], pos["y"]], axis=1) - side / 2 + 0.5)
        blits[:] = zip(images, map(tuple, corners.astype(int).tolist()), strict=True)
        world.step()

    _, kit, bare = in_turn(
        advance, lambda: world.render(ours), lambda: theirs.fblits(blits), rounds=40
    )
    assert ours.get_buffer().raw == theirs.get_buffer().raw
    work = f"Drawing {count:,} moving sprites, {side} pixels a side"
    return Result(work, "a bare `Surface.fblits` from a list", kit, bare, "time", 2.0)
