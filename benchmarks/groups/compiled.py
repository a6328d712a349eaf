"""Compiled systems and bulk changes, beside C, EnTT and esper."""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import esper
import numpy as np

from benchmarks.measure import Result, Skip, in_turn
from covey import Commands, Dt, EntityId, Res, World, columns, compiled, packed

SOURCES = Path(__file__).parent.parent / "native"
# With this step and whole velocities every sum is exact, so a peer's fused multiply-add agrees.
DT = 1 / 64


@packed
class Position:
    x: float = 0.0
    y: float = 0.0


@packed
class Velocity:
    x: float = 0.0
    y: float = 0.0


@dataclass(slots=True)
class PlainPosition:
    x: float = 0.0
    y: float = 0.0


@dataclass(slots=True)
class PlainVelocity:
    x: float = 0.0
    y: float = 0.0


@compiled
def move(pos: Position, vel: Velocity, dt: Dt) -> None:
    pos.x += vel.x * dt
    pos.y += vel.y * dt


@compiled
def renew(id: EntityId, pos: Position, vel: Velocity, commands: Commands) -> None:
    commands.despawn(id)
    commands.spawn(Position(pos.x + vel.x, pos.y + vel.y), Velocity(vel.x, vel.y))


def velocities(count):
    return np.random.default_rng(0).integers(-9, 10, (count, 2)).astype(np.float64)


def world_of(speeds, system=move):
    world = World()
    velocity = columns(Velocity, x=speeds[:, 0], y=speeds[:, 1])
    entities = world.spawn_many(len(speeds), Position(), velocity)
    world.add_system(system)
    return world, entities


def positions(world):
    with world.query(Position, Velocity).arrays() as (pos, _):
        return np.column_stack([pos["x"], pos["y"]])


def pointer(array):
    return ctypes.c_void_p(array.ctypes.data)


def aligned(array):
    """A copy that starts on a cache line, as Covey's own arrays do."""
    room = np.empty(array.nbytes + 64, np.uint8)
    copy = room[-room.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[:] = array
    return copy


def library(compiler, source, *flags):
    if not shutil.which(compiler):
        raise Skip(f"there is no {compiler} on the path")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        built = Path(folder, "peer.so")
        command = [compiler, "-O3", "-march=native", "-shared", "-fPIC", *flags]
        subprocess.run([*command, SOURCES / source, "-o", built], check=True)
        return ctypes.CDLL(str(built))


def entt_headers():
    prefix = os.environ.get("CONDA_PREFIX")
    places = [os.environ.get("ENTT_INCLUDE"), prefix and Path(prefix, "include")]
    for place in filter(None, [*places, "/usr/local/include", "/usr/include"]):
        if Path(place, "entt", "entt.hpp").exists():
            return place
    raise Skip("set ENTT_INCLUDE to the folder that holds entt/entt.hpp")


@contextmanager
def esper_world(speeds):
    esper.switch_world("compiled")
    for x, y in speeds.tolist():
        esper.create_entity(PlainPosition(), PlainVelocity(x, y))
    try:
        yield
    finally:
        esper.switch_world("default")
        esper.delete_world("compiled")


def esper_positions():
    return np.array([(pos.x, pos.y) for _, pos in sorted(esper.get_component(PlainPosition))])


def bench_move_against_c(scale) -> Iterator[Result]:
    peer, speeds = library("cc", "move.c"), velocities(1_000_000 * scale)

    def trial():
        world, _ = world_of(speeds)
        places, copy = aligned(np.zeros_like(speeds)), aligned(speeds)
        args = pointer(places), pointer(copy), ctypes.c_size_t(len(copy)), ctypes.c_double(DT)
        times = in_turn(lambda: world.step(DT), lambda: peer.move(*args), rounds=100)
        assert np.array_equal(positions(world), places)
        return times

    # Where the pages happen to lie moves either side by a tenth, so each gets its best of five.
    ours, theirs = np.min([trial() for _ in range(5)], axis=0)
    work = f"Move, {len(speeds):,}, one thread, a whole step"
    yield Result(work, "the same loop in C", ours, theirs, "time", 1.1)


def bench_move_against_entt(scale) -> Iterator[Result]:
    flags = ["-std=c++20", "-DNDEBUG", f"-I{entt_headers()}", *["-DMANY"] * (scale > 1)]
    peer, speeds = library("c++", "move_entt.cpp", *flags), velocities(1_000_000 * scale)
    peer.make.restype = ctypes.c_void_p

    def against(name, step, target):
        world, _ = world_of(speeds)
        registry = ctypes.c_void_p(peer.make(pointer(speeds), ctypes.c_size_t(len(speeds))))
        dt, places = ctypes.c_double(DT), np.zeros_like(speeds)
        times = in_turn(lambda: world.step(DT), lambda: step(registry, dt), rounds=30, repeat=5)
        peer.finish(registry, pointer(places))
        assert np.array_equal(positions(world), places)
        return Result(f"Move, {len(speeds):,}", name, *times, "time", target)

    yield against("an EnTT view", peer.move_view, 1.0)
    yield against("an EnTT owning group", peer.move_group, None)


def bench_move_against_esper(scale) -> Iterator[Result]:
    class Movement(esper.Processor):
        def process(self, dt):
            for _, (pos, vel) in esper.get_components(PlainPosition, PlainVelocity):
                pos.x += vel.x * dt
                pos.y += vel.y * dt

    speeds = velocities(10_000 * scale)
    world, _ = world_of(speeds)
    with esper_world(speeds):
        esper.add_processor(Movement())
        times = in_turn(lambda: world.step(DT), lambda: esper.process(DT), rounds=20, repeat=20)
        assert np.array_equal(positions(world), esper_positions())
    yield Result(f"Move, {len(speeds):,}", "esper", *times, "faster", 75)


def bench_half_switched_off(scale) -> Iterator[Result]:
    speeds = velocities(1_000_000 * scale)
    (dense, _), (half, entities) = world_of(speeds), world_of(speeds)
    on = np.random.default_rng(1).random(len(speeds)) < 0.5
    for index in np.flatnonzero(~on).tolist():
        entities[index].disable(Velocity)
    ours, theirs = in_turn(lambda: half.step(DT), lambda: dense.step(DT), rounds=200)
    assert np.array_equal(positions(half), positions(dense)[on])
    work = f"Move, {len(speeds):,} with a random half switched off"
    each = ours / on.sum(), theirs / len(speeds)
    yield Result(work, "the dense case, for each matched entity", *each, "time", 2.5)


def bench_few_matches(scale) -> Iterator[Result]:
    def world_with_100_movers(count):
        world = World()
        entities = world.spawn_many(count, Position())
        for index in np.random.default_rng(2).choice(count, 100, replace=False).tolist():
            entities[index].add(Velocity(1.0, 2.0))
        world.add_system(move)
        return world

    count = 1_000_000 * scale
    large, small = world_with_100_movers(count), world_with_100_movers(1000)
    times = in_turn(lambda: large.step(DT), lambda: small.step(DT), rounds=30, repeat=200)
    assert np.array_equal(positions(large), positions(small))
    work = f"A system that matches 100 scattered entities of {count:,}"
    yield Result(work, "the same in a world of 1,000", *times, "time", 3)


class Wind(NamedTuple):
    gusts: np.ndarray
    shelter: np.ndarray
    strength: float


@packed
class Breeze:
    x: float = 1.0
    y: float = 1.0


@compiled
def blow(pos: Position, vel: Velocity, wind: Res[Wind], dt: Dt) -> None:
    pos.x += vel.x * dt * wind.gusts[3] * wind.strength
    pos.y += vel.y * dt * wind.shelter[1, 2]


@compiled
def drift(pos: Position, vel: Velocity, breeze: Res[Breeze], dt: Dt) -> None:
    pos.x += vel.x * dt * breeze.x
    pos.y += vel.y * dt * breeze.y


def bench_resources(scale) -> Iterator[Result]:
    def against_none(what, system, resource):
        speeds = velocities(100)
        (world, _), (bare, _) = world_of(speeds, system), world_of(speeds)
        world.resources.add(resource)
        times = in_turn(lambda: world.step(DT), lambda: bare.step(DT), rounds=30, repeat=200)
        assert np.array_equal(positions(world), positions(bare))
        return Result(f"A system with {what}, 100 rows", "the same without it", *times, "time", 1.5)

    yield against_none("a Res that holds arrays", blow, Wind(np.ones(8), np.ones((4, 4)), 1.0))
    yield against_none("a packed Res", drift, Breeze())


@packed
class Body:
    place: Position = field(default_factory=Position)
    speed: Velocity = field(default_factory=Velocity)


@compiled
def move_body(body: Body, dt: Dt) -> None:
    body.place.x += body.speed.x * dt
    body.place.y += body.speed.y * dt


def bench_nested(scale) -> Iterator[Result]:
    speeds = velocities(1_000_000 * scale)
    world, (apart, _) = World(), world_of(speeds)
    world.spawn_many(len(speeds), columns(Body, speed=speeds))
    world.add_system(move_body)
    times = in_turn(lambda: world.step(DT), lambda: apart.step(DT), rounds=50)
    with world.query(Body).arrays() as bodies:
        assert np.array_equal(bodies["place"]["y"], positions(apart)[:, 1])
    work = f"Move, {len(speeds):,}, position and velocity nested in one class"
    yield Result(work, "the same as two components", *times, "time")


FIRST_STEP = """
from covey import Dt, World, compiled, packed

@packed
class Position:
    x: float = 0.0

@compiled
def move(pos: Position, dt: Dt) -> None:
    pos.x += dt

world = World()
entity = world.spawn(Position())
world.add_system(move)
world.step(0.25)
assert entity[Position].x == 0.25
"""


def bench_first_step(scale) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:

        def launch(source):
            env = os.environ | {"COVEY_CACHE_DIR": folder}
            return lambda: subprocess.run([sys.executable, "-c", source], env=env, check=True)

        times = in_turn(launch(FIRST_STEP), launch("import numba"), rounds=5)
    yield Result("First step, cache warm, whole process", "importing Numba", *times, "time", 3)


def bench_spawn_many(scale) -> Iterator[Result]:
    count = 1_000_000 * scale
    ours = theirs = float("inf")
    # Timed by hand, so that neither side pays for tearing its world down.
    for _ in range(3):
        world = World()
        start = time.perf_counter()
        world.spawn_many(count, Position(), Velocity(1.0, 2.0))
        ours = min(ours, time.perf_counter() - start)
        with esper_world(velocities(0)):
            start = time.perf_counter()
            for _ in range(count):
                esper.create_entity(PlainPosition(), PlainVelocity(1.0, 2.0))
            theirs = min(theirs, time.perf_counter() - start)
            made = len(esper.get_component(PlainVelocity))
        assert made == len(world.query(Position, Velocity)) == count
    yield Result(f"spawn_many, {count:,} with two components", "esper", ours, theirs, "faster", 75)


def bench_commands(scale) -> Iterator[Result]:
    def renew_in_esper():
        for entity, (pos, vel) in esper.get_components(PlainPosition, PlainVelocity):
            esper.delete_entity(entity)
            esper.create_entity(
                PlainPosition(pos.x + vel.x, pos.y + vel.y), PlainVelocity(vel.x, vel.y)
            )
        esper.clear_dead_entities()

    speeds = velocities(10_000 * scale)
    world, _ = world_of(speeds, renew)
    with esper_world(speeds):
        times = in_turn(lambda: world.step(DT), renew_in_esper)
        assert sorted(positions(world).tolist()) == sorted(esper_positions().tolist())
    work = f"Despawn and spawn through Commands, {len(speeds):,} a step"
    yield Result(work, "esper's delete and create", *times, "faster", 2)
