"""The skirmish demo: how a step grows with the armies, and what a whole frame costs."""

import dataclasses
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.measure import Result, Skip, in_turn
from covey import Entity, World
from covey.app.program import Program
from covey.toolchain.loops import forced

GROWTH = 12
FRAME = 1 / 60
ROUND = 30  # steps; a multiple of how often units look about, which is not in every step
INTO_THE_BATTLE = 1800  # steps


def program() -> Program:
    try:
        import pygame  # noqa: F401
    except ImportError:
        raise Skip("pygame is not installed") from None
    return Program.from_module("covey.demos.skirmish")


def melee(units: int) -> World:
    """Scatter both armies over the field, so that the same share of them fights at any size."""
    from covey.demos.skirmish.parts import Field, Order
    from covey.kit import Position

    world = program().build({"units": units})
    field, random = world.resources[Field], np.random.default_rng(1)
    with world.query(Position, Order).arrays() as (pos, order):
        pos["x"] = order["x"] = random.uniform(0, field.width, len(pos))
        pos["y"] = order["y"] = random.uniform(0, field.height, len(pos))
    for _ in range(120):
        world.step()
    return world


def bench_step(scale: int) -> Iterator[Result]:
    from covey.demos.skirmish.parts import Wounds

    def wounded(world: World) -> float:
        return float(np.mean([wounds.points > 0 for wounds in world.query(Wounds)]))

    sizes = (20_000 * scale, 2_000 * scale)
    for name, make in (("drawn up", lambda n: program().build({"units": n})), ("melee", melee)):
        large, small = map(make, sizes)
        with forced("machine"):
            ours, theirs = in_turn(large.step, small.step, rounds=6, repeat=ROUND)
        assert abs(wounded(large) - wounded(small)) < 0.1
        work = f"A skirmish step, {sizes[0]:,} units, {name}"
        yield Result(work, "a tenth of the units, as dense", ours, theirs, "time", GROWTH)


def bench_frame(scale: int) -> Iterator[Result]:
    skirmish = program()
    import pygame

    from covey.demos._screen import SIZE

    world, canvas = skirmish.build({"units": 2_000 * scale}), pygame.Surface(SIZE)

    def step() -> None:
        for event in skirmish.script(world):
            world.emit(event)
        world.step()

    def frame() -> float:
        start = time.perf_counter()
        step()
        canvas.fill("black")
        world.render(canvas)
        return time.perf_counter() - start

    with forced("machine"):
        for _ in range(INTO_THE_BATTLE):
            step()
        seconds = [frame() for _ in range(420)][120:]  # The first frames paint the turned sprites.
    assert skirmish.report(world)["dying"]
    for name, percentile in (("median", 50), ("95th percentile", 95)):
        work = f"A skirmish frame in mid-battle, {2_000 * scale:,} units, step and drawing, {name}"
        ours = float(np.percentile(seconds, percentile))
        yield Result(work, "1/60 s", ours, FRAME, "time", 0.6 if scale == 1 else None)


def bench_prefab(scale: int) -> Iterator[Result]:
    program()
    from covey.demos.skirmish.muster import armies
    from covey.ecs.components.packed import layout_of

    prefab, count = armies().prefabs["blue spearman"], 20_000 * scale
    parts = prefab.spawn(World()).components
    packed = [layout.copy(part) for part in parts if (layout := layout_of(type(part)))]
    objects = [part for part in parts if not layout_of(type(part))]

    def from_prefab() -> None:
        world = World()
        for _ in range(count):
            prefab.spawn(world)
        assert len(world.query(Entity)) == count

    def by_hand() -> None:
        world = World()
        for _ in range(count):
            world.spawn(*packed, *map(dataclasses.replace, objects))

    ours, theirs = in_turn(from_prefab, by_hand, rounds=1)
    yield Result(f"prefab.spawn, {count:,} spearmen", "world.spawn of copies", ours, theirs, "time")
