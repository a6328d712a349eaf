"""Drawing through the kit, against the least that pygame can be asked to do."""

import base64
import json
import os
import tempfile
import zlib
from pathlib import Path

import numpy as np

from benchmarks.measure import Result, Skip, in_turn
from covey import World, columns, kit, snapshot
from covey.kit import Position, Sprite, Velocity, add_drawing, add_motion

SIZE = (1280, 720)


def load_pygame():
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        import pygame
    except ImportError:
        raise Skip("needs pygame-ce") from None
    return pygame


def bench_sprites(scale):
    pygame = load_pygame()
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

    _, whole, bare = in_turn(
        advance, lambda: world.render(ours), lambda: theirs.fblits(blits), rounds=40
    )
    assert ours.get_buffer().raw == theirs.get_buffer().raw
    work = f"Drawing {count:,} moving sprites, {side} pixels a side"
    return Result(work, "a bare `Surface.fblits` from a list", whole, bare, "time", 2.0)


def bench_large_map(scale):
    pygame = load_pygame()
    canvases = [pygame.Surface((640, 360), depth=32) for _ in range(2)]
    with tempfile.TemporaryDirectory() as folder:
        tiles = np.random.default_rng(1).integers(0, 256, (64, 16, 3))
        pygame.image.save(pygame.surfarray.make_surface(tiles), Path(folder, "tiles.png"))
        worlds = [level(Path(folder), side) for side in (1000, 50)]

        def frame(world, canvas):
            world.step()
            world.render(canvas)
            snapshot(world)

        sides = [lambda pair=pair: frame(*pair) for pair in zip(worlds, canvases, strict=True)]
        large, small = in_turn(*sides, rounds=30, repeat=5)
    assert canvases[0].get_buffer().raw == canvases[1].get_buffer().raw
    work = "20 characters on a 1,000 x 1,000 map: step, draw and snapshot"
    yield Result(work, "the same on 50 x 50", large, small, "time", 1.3)


def level(folder, side):
    """A map with a full background and a floor in every tenth row, whose top left is in view."""
    back = np.random.default_rng(2).integers(1, 4, (1000, 1000), "<u4")[:side, :side]
    ground = np.zeros_like(back)
    ground[9::10] = 4
    size, cell = {"width": side, "height": side}, {"tilewidth": 16, "tileheight": 16}
    packing = {"type": "tilelayer", "encoding": "base64", "compression": "zlib", **size}
    layers = [
        {"name": name, "data": base64.b64encode(zlib.compress(cells.tobytes())).decode(), **packing}
        for name, cells in {"back": back, "ground": ground}.items()
    ]
    tileset = {"firstgid": 1, "image": "tiles.png", **cell}
    content = {"orientation": "orthogonal", "tilesets": [tileset], "layers": layers, **size, **cell}
    (folder / f"{side}.tmj").write_text(json.dumps(content))

    world = World()
    add_motion(world)
    kit.add_collision(world)
    add_drawing(world, folder)
    kit.load_map(world, f"{side}.tmj", solid=["ground"])
    for n in range(20):
        walker = Velocity(30, 0), kit.Gravity(), kit.Collider(12, 24), kit.Character()
        hero = world.spawn(
            Position(330 + 15 * (n // 2), 120 + 160 * (n % 2)), *walker, kit.Shape(12, 24)
        )
    world.resources.add(kit.Camera(anchor=(500, 180), follow=hero))
    return world
