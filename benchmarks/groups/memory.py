"""Memory, as `tracemalloc` counts it: every Python object and NumPy array, spare room included."""

import gc
import random
import statistics
import sys
import time
import tracemalloc
from collections import deque
from dataclasses import dataclass

from benchmarks.groups.turnover import Position, Velocity, move
from benchmarks.measure import Result
from covey import (
    Behaviour,
    Commands,
    Entity,
    EntityId,
    Events,
    World,
    compiled,
    packed,
)

MILLION = 1_000_000


def held() -> int:
    # Python keeps up to 4,096 attribute names that were looked up, and fills that table slowly.
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    gc.collect()
    return tracemalloc.get_traced_memory()[0]


def bench_packed(scale):
    count = MILLION * scale
    world = World()
    world.add_system(move)
    world.compile()
    tracemalloc.start()
    world.spawn_many(count, Position(), Velocity())
    world.step()
    extra = held() / count - 32
    work = "Packed entities, after a step"
    first = Result(work, "their fields' bytes", extra, 0, "size", 24, "bytes more each")

    chance = random.Random(1)
    kinds = [
        packed(type(f"Kind{n}", (), {"__annotations__": {"x": float, "y": float}}))
        for n in range(200)
    ]
    before = held()
    for kind in kinds:
        for id in chance.sample(range(1, count + 1), 100):
            world.entity(id).add(kind(1.0, 2.0))
    extra = (held() - before) / 1e6
    tracemalloc.stop()
    assert all(len(world.query(kind)) == 100 for kind in kinds)
    yield first
    work = "200 packed classes, each on 100 scattered entities"
    yield Result(work, "the world before", extra, 0, "size", 64 * scale, "MB more")


@packed
class Fuse:
    left: int = 20


@packed
class Burst:
    x: float = 0.0


@dataclass
class Hit:
    damage: int


@dataclass
class Fader(Behaviour):
    hits: int = 0

    def on_bind(self):
        self.entity.world.on(Hit, self.count)

    def count(self, hit):
        self.hits += 1

    def on_update(self, dt):
        self.entity.prop("age", 0.0).value += dt


@compiled
def burn(id: EntityId, fuse: Fuse, pos: Position, commands: Commands) -> None:
    fuse.left -= 1
    if fuse.left == 0:
        commands.emit(Burst(pos.x))
        commands.despawn(id)
        commands.spawn(Position(), Velocity(), Fuse())


def busy_world():
    """A world that spawns, despawns and emits by every route in each step, at a steady size."""
    world = World()
    for left in range(1, 21):
        world.spawn_many(3, Position(), Velocity(), Fuse(left))
    living = deque()
    index = set()
    world.query(Entity, Fader).on_enter(lambda entity, _: index.add(entity))
    world.query(Entity, Fader).on_exit(lambda entity, _: index.remove(entity))

    def churn(world: World, bursts: Events[Burst]):
        parent = world.spawn(Fader(), Position(), name=f"unit {world.time.tick:09}")
        child = world.spawn(Hit(len(bursts)), parent=parent)
        child.on(Hit, lambda hit: None)
        child.emit(Hit(1), bubble=True)
        living.append(parent)
        if len(living) > 5:
            living.popleft().die()
        for pos in world.query(Position).having(Fader):
            pos.x += 1

    def never_runs(hits: Events[Hit]): ...

    for system in (move, burn, churn):
        world.add_system(system)
    world.add_system(never_runs, stage="render")
    world.add_system(never_runs, when=lambda world: False)
    return world


def median_frame(world, frames):
    times = []
    for _ in range(frames):
        start = time.perf_counter()
        world.step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def bench_soak(scale):
    frames = 100_000 * scale
    world = busy_world()
    world.compile()
    tracemalloc.start()
    for _ in range(1000):
        world.step()
    early, size = held(), len(world)
    for _ in range(frames - 1000):
        world.step()
    growth = (held() - early) / 1e3
    tracemalloc.stop()
    assert len(world) == size
    young = busy_world()
    median_frame(young, 1000)
    pairs = [(median_frame(world, 100), median_frame(young, 100)) for _ in range(10)]
    work = f"{frames:,} frames of spawning, events and despawning"
    # Python's dicts and sets are resized now and then, so the size wanders by a few kilobytes.
    yield Result(work, "frame 1,000", growth, 0, "size", 16, "kB more")
    yield Result(
        "A frame after those", "frame 1,000", *map(min, zip(*pairs, strict=True)), "time", 1.1
    )
