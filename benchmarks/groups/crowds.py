"""Packed sprites by the ten thousand, and the whole of `examples/horde`.

OpenGL may be a software driver here, so what is submitted to it is timed apart from its raster.
"""

import os
import statistics
import time
from pathlib import Path

import numpy as np

from benchmarks.groups.kit import SIZE, load_pygame
from benchmarks.measure import Result, Skip, in_turn
from covey import Commands, EntityId, Res, World, columns, compiled, kit, packed
from covey.app import Window
from covey.app.program import Program
from covey.kit import PackedSprite, Position, Rotation, Velocity
from covey.kit.drawing import opengl
from covey.toolchain.loops import forced

DOT = kit.image_id("dot")
HORDE = Path(__file__).parents[2] / "examples" / "horde" / "game.py"


def crowd(pygame, count, smooth=True):
    """Return a world of moving, turning, tinted discs that all stay in view, and their image."""
    world, dice = World(), np.random.default_rng(1)
    image = pygame.Surface((16, 16), pygame.SRCALPHA)
    pygame.draw.aacircle(image, "white", (8, 8), 7)
    kit.add_motion(world)
    kit.add_drawing(world, smooth=smooth).add("dot", image)
    x, y = dice.uniform(60, SIZE[0] - 60, count), dice.uniform(60, SIZE[1] - 60, count)
    vx, vy, spin, angle = dice.uniform(-9, 9, (4, count))
    tints = np.c_[dice.integers(0, 256, (count, 3)), np.full(count, 255)]
    world.spawn_many(
        count,
        columns(Position, x=x, y=y),
        columns(Velocity, x=vx, y=vy, spin=spin),
        columns(Rotation, angle=angle),
        columns(PackedSprite, image=DOT, tint=tints),
        kit.Moved(),
    )
    return world, image


def submit_only(world):
    """Have a world draw by OpenGL, but for the raster and the reading back."""
    if (gpu := opengl.gpu()) is None:
        raise Skip("needs moderngl, and a display with OpenGL 3.3")
    gpu._paint = gpu._submit
    world.resources.add(Window(gpu=True), transient=True)


def bench_software(scale):
    pygame, count = load_pygame(), 20_000 * scale
    for smooth in (False, True):
        yield software(pygame, count, smooth)


def software(pygame, count, smooth):
    world, image = crowd(pygame, count, smooth)
    with world.query(Position).arrays() as pos:
        blits = [(image, (int(x) - 8, int(y) - 8)) for x, y in pos.tolist()]
    ours, theirs = pygame.Surface(SIZE, depth=32), pygame.Surface(SIZE, depth=32)
    with forced("machine"):
        _, drawn, bare = in_turn(
            world.step, lambda: world.render(ours), lambda: theirs.fblits(blits), rounds=20
        )
    inked = [pygame.surfarray.array3d(each).any(axis=2) for each in (ours, theirs)]
    assert (inked[0] == inked[1]).mean() > 0.95
    work = f"Drawing {count:,} turning, tinted sprites of 16 pixels in software, {smooth=}"
    return Result(work, "`fblits` of them unturned and untinted", drawn, bare, "time", 3.0)


def bench_submit(scale):
    pygame, count = load_pygame(), 100_000 * scale
    world, _ = crowd(pygame, count)
    submit_only(world)
    try:
        import arcade
    except ImportError:
        raise Skip("needs arcade, which pins an old pymunk: install it apart") from None
    window = arcade.Window(*SIZE, visible=False)
    texture, sprites = arcade.make_circle_texture(16, arcade.color.WHITE), arcade.SpriteList()
    for pos, vel, turn, look in world.query(Position, Velocity, Rotation, PackedSprite):
        sprite = arcade.Sprite(texture, 1, pos.x, pos.y, turn.angle)
        sprite.velocity, sprite.change_angle = (vel.x / 60, vel.y / 60), vel.spin / 60
        sprite.color = tuple(map(int, look.tint))
        sprites.append(sprite)
    canvas = pygame.Surface(SIZE, depth=32)

    def ours():
        world.step()
        world.render(canvas)

    def theirs():
        sprites.update()
        sprites.write_sprite_buffers_to_gpu()

    with forced("machine"):
        mine, peers = in_turn(ours, theirs, rounds=10)
    last = list(world.query(Position))[-1]
    assert np.allclose(sprites[-1].position, (last.x, last.y))
    window.close()
    work = f"Moving, turning and submitting {count:,} tinted sprites to OpenGL"
    yield Result(work, "arcade's `SpriteList`", mine, peers, "faster", 50)


@packed
class Batch:
    size: int


@compiled
def spawn_bare(batch: Res[Batch], commands: Commands):
    for number in range(batch.size):
        commands.spawn(Position(number, 0), Velocity())


@compiled
def spawn_shown(batch: Res[Batch], commands: Commands):
    for number in range(batch.size):
        commands.spawn(Position(number, 0), Velocity(), PackedSprite(DOT))


@compiled
def despawn(id: EntityId, _: Position, commands: Commands):
    commands.despawn(id)


def bench_spawn(scale):
    pygame, count, worlds = load_pygame(), 20_000 * scale, [World(), World()]
    with forced("machine"):
        for world, spawn in zip(worlds, (spawn_shown, spawn_bare), strict=True):
            kit.add_drawing(world).add("dot", pygame.Surface((16, 16)))
            world.resources.add(Batch(count))
            world.add_system(despawn)
            world.add_system(spawn)
            world.step()
            world.render(pygame.Surface(SIZE, depth=32))  # Drawing's indexes are kept from here on.
        shown, bare = in_turn(*(world.step for world in worlds), rounds=30)
    assert len(worlds[0].query(PackedSprite)) == len(worlds[1]) == count
    work = f"Spawning and despawning {count:,} with a packed sprite"
    yield Result(work, "the same without", shown, bare, "time", 2.0)


def bench_horde(scale):
    os.environ["COVEY_THREADS"] = "2"
    pygame, count, seconds = load_pygame(), 50_000 * scale, []
    try:
        program = Program.from_file(HORDE)
    except ImportError:
        raise Skip("needs tcod") from None
    canvas = pygame.Surface(SIZE, depth=32)
    with forced("machine"):
        world = program.build({"beetles": count})
        submit_only(world)
        while world.time.tick < 900:
            began, tick = time.perf_counter(), world.time.tick
            for event in program.script(world):
                world.emit(event)
            world.step()
            world.render(canvas)
            if world.time.tick > tick > 300:
                seconds.append(time.perf_counter() - began)
            assert program.report(world)["health"] > 0
    work = f"The horde's step and submit, {count:,} enemies, two threads"
    yield Result(f"{work}: mean", "1/60 s", statistics.mean(seconds), 1 / 60, "time", 1.0)
    yield Result(f"{work}: worst frame", "1/60 s", max(seconds), 1 / 60, "time")
