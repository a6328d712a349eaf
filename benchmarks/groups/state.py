"""State: rollback, saving and loading, beside plain copies of the same data."""

import copy
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.measure import Result, in_turn
from covey import World, checksum, columns, load, packed, restore, save, snapshot
from covey.app.program import Program
from covey.toolchain.loops import forced

PLATFORMER = Path(__file__).parents[2] / "examples" / "platformer" / "game.py"


@packed
class Position:
    x: float = 0.0
    y: float = 0.0


@packed
class Velocity:
    x: float = 0.0
    y: float = 0.0


@dataclass(slots=True)
class Place:
    x: float
    y: float


@dataclass
class Health:
    points: int
    most: int = 100


@dataclass
class Bag:
    owner: str
    items: list[object] = field(default_factory=list)


def packed_world(count: int) -> tuple[World, dict[str, np.ndarray]]:
    """Return a world, and the same numbers as two bare arrays."""
    place, speed = np.random.default_rng(1).random((2, count, 2))
    world = World()
    world.spawn_many(
        count,
        columns(Position, x=place[:, 0], y=place[:, 1]),
        columns(Velocity, x=speed[:, 0], y=speed[:, 1]),
    )
    return world, {"place": place.copy(), "speed": speed.copy()}


def check_same(world: World, arrays: dict[str, np.ndarray]) -> None:
    with world.query(Position, Velocity).arrays() as found:
        for records, array in zip(found, arrays.values(), strict=True):
            assert np.array_equal(np.column_stack([records["x"], records["y"]]), array)


def bench_rollback_packed(scale: int) -> Iterator[Result]:
    count = 1_000_000 * scale
    world, arrays = packed_world(count)

    def two_copies() -> None:
        kept = [array.copy() for array in arrays.values()]
        for array, old in zip(arrays.values(), kept, strict=True):
            array[...] = old

    ours, theirs = in_turn(lambda: restore(world, snapshot(world)), two_copies, rounds=25)
    check_same(world, arrays)
    work = f"Snapshot and restore, {count:,} packed"
    yield Result(work, "two copies of the fields' bytes", ours, theirs, "time", 2)


def bench_rollback_objects(scale: int) -> Iterator[Result]:
    count = 10_000 * scale
    world = World()
    for n in range(count):
        world.spawn(Place(n * 0.5, 1.0), Health(n % 100), Bag(f"unit {n}", ["rope", "lamp"]))
    rows = [list(row) for row in world.query(Place, Health, Bag)]

    def two_deep_copies() -> None:
        rows[:] = copy.deepcopy(copy.deepcopy(rows))

    ours, theirs = in_turn(lambda: restore(world, snapshot(world)), two_deep_copies, rounds=4)
    assert [list(row) for row in world.query(Place, Health, Bag)] == rows
    work = f"Snapshot and restore, {count:,} object entities"
    yield Result(work, "copy.deepcopy of the components, twice", ours, theirs, "faster", 15)

    # A list of objects fits no column.
    for n, bag in enumerate(world.query(Bag)):
        bag.items = rows[n][2].items = [Health(1), "lamp"]
    ours, theirs = in_turn(lambda: restore(world, snapshot(world)), two_deep_copies, rounds=2)
    assert [list(row) for row in world.query(Place, Health, Bag)] == rows
    yield Result(f"{work}, with objects in lists", "the same", ours, theirs, "faster")


def bench_rollback_platformer(scale: int) -> Iterator[Result]:
    program = Program.from_file(PLATFORMER)
    world, steady = program.build(), program.build()
    for each in (world, steady):
        for _ in range(200):
            for event in program.script(each):
                each.emit(event)
            each.step()
    start = snapshot(world)

    def roll_back(snapshots: bool = False) -> None:
        restore(world, start)
        for _ in range(8):
            world.step()
            if snapshots:
                snapshot(world)

    def rewind() -> None:
        """Not timed. Its last step leaves the world as warm as one that was never restored."""
        restore(steady, start)
        steady.step()

    with forced("machine"):
        sides = (roll_back, lambda: roll_back(snapshots=True), rewind, lambda: steady.run(8))
        ours, with_snapshots, _, theirs = in_turn(*sides, rounds=60)
        world.step()
    assert checksum(world) == checksum(steady)
    work = "Rolling the platformer back 8 steps and playing them again"
    yield Result(work, "8 steps", ours, theirs, "time", 2.5)
    yield Result(f"{work}, with a snapshot of each", "8 steps", with_snapshots, theirs, "time")


def bench_save_and_load(scale: int) -> Iterator[Result]:
    count = 1_000_000 * scale
    world, arrays = packed_world(count)
    before = checksum(world)
    with tempfile.TemporaryDirectory() as folder:
        ours_path, theirs_path = Path(folder, "world.save"), Path(folder, "arrays.npz")

        def save_and_load() -> None:
            save(world, ours_path)
            load(world, ours_path, types=[Position, Velocity])

        def with_numpy(sync: bool = False) -> None:
            with open(theirs_path, "wb") as file:
                np.savez(file, **arrays)
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
            with np.load(theirs_path) as found:
                arrays.update({name: found[name] for name in arrays})

        sides = (save_and_load, with_numpy, lambda: with_numpy(sync=True))
        ours, theirs, synced = in_turn(*sides, rounds=7)
    check_same(world, arrays)
    assert checksum(world) == before
    work = f"Save and load, {count:,} packed"
    yield Result(work, "numpy.savez and numpy.load", ours, theirs, "time", 2)
    yield Result(work, "the same, synced to the disk as a save is", ours, synced, "time")
