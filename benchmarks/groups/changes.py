"""`where(changed=...)`: finding a few changes should cost about one copy of the class.

A side of Covey's is a whole step. The writes that it finds are made outside the timing.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from benchmarks.measure import Result
from covey import Entity, Query, World, compiled, packed, where

ROUNDS = 20


@packed
class Position:
    x: float = 0.0
    y: float = 0.0


@packed
class Seen:
    times: int = 0


@dataclass
class Label:
    text: str = ""
    size: int = 0


@compiled
@where(changed=[Position])
def count(seen: Seen) -> None:
    seen.times += 1


def count_by_query(rows: Annotated[Query[Seen], where(changed=[Position])]) -> None:
    with rows.arrays() as seen:
        seen["times"] += 1


def best(prepare: Callable[[], object], *sides: Callable[[], object]) -> list[float]:
    """Return each side's best seconds. The sides alternate, and `prepare` begins each round."""
    seconds = np.zeros((ROUNDS, len(sides)))
    for round_ in seconds:
        prepare()
        for index, side in enumerate(sides):
            start = time.perf_counter()
            side()
            round_[index] = time.perf_counter() - start
    return seconds.min(axis=0).tolist()


def packed_row(
    work: str, world: World, system: Callable[..., None], share: float, target: float | None = None
) -> Result:
    rows, rng = len(world.query(Position)), np.random.default_rng(1)
    changed = int(rows * share)
    source, copy = np.ones((rows, 2)), np.ones((rows, 2))

    def write() -> None:
        with world.query(Position).arrays() as positions:
            positions["y"][rng.choice(rows, changed, replace=False)] += 1

    world.add_system(system)
    world.step()
    ours, theirs = best(write, lambda: np.copyto(copy, source), world.step)[::-1]
    with world.query(Seen).arrays() as seen:
        assert seen["times"].sum() == rows + ROUNDS * changed
    work = f"changed, {rows:,} packed with {share:.0%} changed{work}"
    return Result(work, "numpy.copyto", ours, theirs, "time", target)


def filled(rows: int) -> World:
    world = World()
    world.spawn_many(rows, Position(), Seen())
    return world


def bench_packed(scale: int) -> Iterator[Result]:
    rows = 1_000_000 * scale
    yield packed_row("", filled(rows), count, 0.01, 2)
    yield packed_row("", filled(rows), count, 1.0)
    yield packed_row(", by a Query", filled(rows), count_by_query, 0.01)
    thinned = filled(rows)
    for id in np.random.default_rng(2).choice(rows, rows // 10, replace=False).tolist():
        thinned.entity(id + 1).despawn()
    yield packed_row(", after a tenth were despawned", thinned, count, 0.01)
    mixed = World()
    kinds = [packed(type(f"Kind{n}", (), {"__annotations__": {"x": int}})) for n in range(8)]
    for number in range(rows):
        mixed.spawn(Position(), Seen(), kinds[number % 8](0))
    yield packed_row(", of 8 kinds in turn", mixed, count, 0.01, 2)


def bench_objects(scale: int) -> Iterator[Result]:
    rows, world, seen = 10_000 * scale, World(), []
    labels = [entity[Label] for entity in world.spawn_many(rows, Label())]
    last = [("", 0)] * rows

    @where(changed=[Label])
    def note(entity: Entity) -> None:
        seen.append(entity)

    def write() -> None:
        for label in labels[::100]:
            label.size += 1

    def by_hand() -> None:
        for index, label in enumerate(labels):
            if (now := (label.text, label.size)) != last[index]:
                last[index] = now

    world.add_system(note)
    world.step()
    ours, theirs = best(write, world.step, by_hand)
    assert len(seen) == rows + ROUNDS * rows // 100
    work = f"changed, {rows:,} objects with 1% changed"
    yield Result(work, "comparing by hand", ours, theirs, "time")
