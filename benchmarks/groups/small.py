"""Small worlds, and packed components handled one at a time from Python."""

from collections.abc import Iterator

import esper
import numpy as np

from benchmarks.groups.compiled import (
    DT,
    PlainPosition,
    PlainVelocity,
    Position,
    Velocity,
    esper_world,
    positions,
    velocities,
    world_of,
)
from benchmarks.groups.plain import Burning as PlainBurning
from benchmarks.measure import Result, in_turn
from covey import Commands, Dt, EntityId, World, columns, compiled, packed


@packed
class Burning:
    heat: float = 1.0


@packed
class Age:
    steps: int = 0


def bench_commands(scale) -> Iterator[Result]:
    def world_where(replacing):
        @compiled
        def live(id: EntityId, pos: Position, vel: Velocity, age: Age, dt: Dt, out: Commands):
            pos.x += vel.x * dt
            pos.y += vel.y * dt
            age.steps += 1
            if replacing and age.steps % 100 == 0:
                out.despawn(id)
                out.spawn(pos, vel, age)

        world, speeds = World(), velocities(1000 * scale)
        velocity = columns(Velocity, x=speeds[:, 0], y=speeds[:, 1])
        world.spawn_many(len(speeds), Position(), velocity, columns(Age, steps=range(len(speeds))))
        world.add_system(live)
        return world

    changing, still = world_where(True), world_where(False)
    times = in_turn(lambda: changing.step(DT), lambda: still.step(DT), rounds=30, repeat=200)
    assert sorted(positions(changing).tolist()) == sorted(positions(still).tolist())
    work = f"Move and replace 1% of {1000 * scale:,} through Commands"
    yield Result(work, "the same step with no commands", *times, "time", 5)


def bench_many_systems(scale) -> Iterator[Result]:
    @compiled
    def move(pos: Position, vel: Velocity, dt: Dt):
        pos.x += vel.x * dt

    stepped, run = World(), World()
    for world in stepped, run:
        world.spawn_many(10 * scale, Position(), Velocity(1.0, 0.0))
        for _ in range(21):
            world.add_system(move)
    first, second = np.ones(20 * scale), np.ones(20 * scale)

    def add():
        for _ in range(1000):
            first + second

    def step():
        for _ in range(1000):
            stepped.step()

    by_step, by_run, adding = in_turn(step, lambda: run.run(1000), add, rounds=50)
    assert np.array_equal(positions(stepped), positions(run))
    work, peer = f"21 systems of {10 * scale} rows", f"adding two NumPy arrays of {20 * scale}"
    yield Result(f"{work}, by step()", peer, by_step / 1000, adding / 1000, "time", 6)
    yield Result("The same, by run(1000)", peer, by_run / 1000, adding / 1000, "time", 3)


def bench_single_operations(scale) -> Iterator[Result]:
    speeds = velocities(1000 * scale)
    world, entities = world_of(speeds)
    entities, burning, plain = list(entities), Burning(), PlainBurning()
    world.step(0)

    def get():
        return [entity[Velocity] for entity in entities]

    def get_in_esper():
        return [esper.component_for_entity(id, PlainVelocity) for id in ids]

    def add_then_remove():
        for entity in entities:
            entity.add(burning)
        for entity in entities:
            entity.remove(Burning)

    def add_then_remove_in_esper():
        for id in ids:
            esper.add_component(id, plain)
        for id in ids:
            esper.remove_component(id, PlainBurning)

    def spawn_then_despawn():
        for entity in [world.spawn(Position(), Velocity()) for _ in entities]:
            entity.despawn()

    def spawn_then_despawn_in_esper():
        for id in [esper.create_entity(PlainPosition(), PlainVelocity()) for _ in entities]:
            esper.delete_entity(id, immediate=True)

    with esper_world(speeds):
        ids = sorted(id for id, _ in esper.get_component(PlainVelocity))
        for work, sides, target in (
            (
                "Packed, one at a time: add, then remove",
                (add_then_remove, add_then_remove_in_esper),
                4,
            ),
            ("The same: spawn, then despawn", (spawn_then_despawn, spawn_then_despawn_in_esper), 3),
            ("The same: entity[T]", (get, get_in_esper), 1.2),
        ):
            yield Result(work, "esper", *in_turn(*sides, rounds=30, repeat=5), "time", target)
        assert np.array_equal([v.x for v in get()], [v.x for v in get_in_esper()])
        assert len(world) == len(esper.get_component(PlainPosition)) and not len(
            world.query(Burning)
        )
