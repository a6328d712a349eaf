"""Worlds of many kinds that share a position, each with a class and a move system of its own.

"Dense C" loops over contiguous arrays for each kind, the best that an archetype store can do.
"""

import ctypes
import gc
import time
import tracemalloc
from collections.abc import Iterator

import numpy as np

from benchmarks.groups.compiled import DT, Position, aligned, entt_headers, library, pointer
from benchmarks.measure import Result, in_turn
from covey import Commands, Dt, Entity, EntityId, Res, Rng, World, compiled, packed, where
from covey.world import internals

MILLION = 1_000_000
SHARE_REPLACED = 0.05


@packed
class Plan:
    count: int = 0
    skew: float = 1.0
    """Above 1, the kinds with low numbers are drawn more often."""


@packed
class Total:
    sum: float = 0.0


class Mixed:
    """A world of `count` entities, of `kinds` kinds that were spawned in turn."""

    def __init__(self, kinds, count):
        fields = {"__annotations__": {"x": float, "y": float}}
        self.kinds = [packed(type(f"Kind{n}", (), dict(fields))) for n in range(kinds)]
        self.world = World()
        self.plan = self.world.resources.add(Plan(count))
        self.spawn = self.switch("commands.spawn(Position(), kinds[{n}](x, y))")
        self.add = self.switch("commands.add(id, kinds[{n}](x, y))")
        spawn = self.spawn

        @compiled
        def populate(plan: Plan, commands: Commands) -> None:
            for n in range(plan.count):
                spawn(commands, 0, n % kinds, n % 7 - 3.0, n % 5 - 2.0)

        maker = self.world.spawn(Plan(count))
        self.run(populate, 1)
        maker.despawn()
        for kind in self.kinds:
            self.world.add_system(mover(kind), name=f"move {kind.__name__}")

    def switch(self, statement):
        """Return a function that carries out `statement` for the kind of a number."""
        scope = {"Position": Position} | {kind.__name__: kind for kind in self.kinds}
        cases = "".join(
            f"    if kind == {n}: {statement.replace('kinds[{n}]', kind.__name__)}\n"
            for n, kind in enumerate(self.kinds)
        )
        exec(f"def by_kind(commands, id, kind, x, y):\n{cases}", scope)
        return scope["by_kind"]

    def run(self, system, steps):
        self.world.add_system(system)
        for _ in range(steps):
            self.step()
        self.world.remove_system(system)

    def step(self):
        self.world.step(DT)

    def replacer(self):
        """Return a system that replaces some entities by others, of kinds drawn at random."""
        spawn, kinds = self.spawn, len(self.kinds)

        @compiled
        def replace(id: EntityId, pos: Position, plan: Res[Plan], rng: Rng, commands: Commands):
            if rng.random() < SHARE_REPLACED:
                commands.despawn(id)
                spawn(commands, 0, int(rng.random() ** plan.skew * kinds), 1.0, -2.0)

        return replace

    def chooser(self):
        """Return a system that gives a kind to each entity that has none."""
        add, kinds = self.add, len(self.kinds)

        @compiled
        @where(without=self.kinds)
        def choose(id: EntityId, pos: Position, rng: Rng, commands: Commands) -> None:
            add(commands, id, rng.randrange(kinds), 1.0, -2.0)

        return choose

    def columns(self):
        """Return the positions, speeds and kinds' numbers, in the world's order."""
        parts = []
        for number, kind in enumerate(self.kinds):
            with self.world.query(Entity, Position, kind).arrays() as (ids, pos, speed):
                fields = pos["x"], pos["y"], speed["x"], speed["y"], np.full(len(ids), number)
                parts.append(np.column_stack([ids % 2**32, *fields]))
        table = np.concatenate(parts)
        table = table[table[:, 0].argsort()]
        return aligned(table[:, 1:3].copy()), aligned(table[:, 3:5].copy()), table[:, 5].astype("i")

    def against_c(self, work, target):
        peer, (places, speeds, kinds) = library("cc", "move.c"), self.columns()
        masks = [kinds == number for number in range(len(self.kinds))]
        arrays = [[aligned(column[mask]) for mask in masks] for column in (places, speeds)]
        lists = [np.array([each.ctypes.data for each in column]) for column in arrays]
        lists.append(np.array(list(map(len, arrays[0]))))
        args = *map(pointer, lists), ctypes.c_size_t(len(masks)), ctypes.c_double(DT)
        times = in_turn(self.step, lambda: peer.move_kinds(*args), rounds=120)
        places = self.columns()[0]
        assert all(np.array_equal(places[m], a) for m, a in zip(masks, arrays[0], strict=True))
        return Result(work, "dense C", *times, "time", target)

    def against_entt(self, work):
        flags = "-std=c++20", "-DNDEBUG", f"-I{entt_headers()}", f"-DKINDS={len(self.kinds)}"
        peer, columns = library("c++", "kinds_entt.cpp", *flags), self.columns()
        peer.make.restype = ctypes.c_void_p
        count = ctypes.c_size_t(len(columns[0]))
        registry = ctypes.c_void_p(peer.make(*map(pointer, columns), count))
        times = in_turn(self.step, lambda: peer.step(registry, ctypes.c_double(DT)), rounds=30)
        peer.finish(registry, pointer(columns[0]))
        assert np.array_equal(self.columns()[0], columns[0])
        return Result(work, "EnTT views, freshly made", *times, "time", 1)


def mover(kind):
    @compiled
    def move(pos: Position, speed: kind, dt: Dt) -> None:
        pos.x += speed.x * dt
        pos.y += speed.y * dt

    return move


def bench_in_turn_and_after_turnover(scale) -> Iterator[Result]:
    for kinds in (8, 26):
        mixed = Mixed(kinds, MILLION * scale)
        yield mixed.against_c(f"{kinds} kinds spawned in turn, {MILLION * scale:,}", 1.3)
        mixed.run(mixed.replacer(), round(3 / SHARE_REPLACED))
        yield mixed.against_c("The same after each entity was replaced three times", 1.3)


def bench_entt(scale) -> Iterator[Result]:
    mixed = Mixed(26, MILLION * scale)
    yield mixed.against_entt("26 kinds spawned in turn")
    mixed.run(mixed.replacer(), round(3 / SHARE_REPLACED))
    yield mixed.against_entt("The same after each entity was replaced three times")


def bench_drift(scale) -> Iterator[Result]:
    mixed = Mixed(26, MILLION * scale)
    replace = mixed.replacer()
    for skew in (1.5, 2.0, 1.0, 0.6):
        mixed.plan.skew = skew
        mixed.run(replace, 10)
    yield mixed.against_c("26 kinds whose shares have drifted", 1.5)


def bench_later_add(scale) -> Iterator[Result]:
    mixed = Mixed(26, MILLION * scale)

    @compiled
    def replace(id: EntityId, pos: Position, rng: Rng, commands: Commands) -> None:
        if rng.random() < SHARE_REPLACED:
            commands.despawn(id)
            commands.spawn(Position())

    choose = mixed.chooser()
    mixed.world.add_system(choose, after=[replace])
    mixed.run(replace, 40)
    mixed.world.remove_system(choose)
    yield mixed.against_c("26 kinds, each made by a later add, after turnover", 1.5)


@compiled
def cull(id: EntityId, pos: Position, rng: Rng, commands: Commands) -> None:
    if rng.random() < 0.9:
        commands.despawn(id)


def bench_mass_despawn(scale) -> Iterator[Result]:
    mixed = Mixed(1, MILLION * scale)
    mixed.run(cull, 1)
    yield mixed.against_c("Move, after a random 90% are despawned", 1.5)
    yield mixed.against_entt("The same")


def mending(mixed, work) -> Iterator[Result]:
    """Step a world that has just been disordered, until it has been mended."""
    homes, seconds, mends = internals(mixed.world).store.homes, [], []
    for _ in range(120):
        mends.append(homes.cursor != 0)
        start = time.perf_counter()
        mixed.step()
        seconds.append(time.perf_counter() - start)
    first, last = np.flatnonzero(mends)[[0, -1]]
    before, during = np.median(seconds[1:first]), np.array(seconds[first:])
    yield Result(
        f"Mending {work}: the mean step",
        "the step before",
        during[: last - first].mean(),
        before,
        "time",
    )
    yield Result("The worst step", "the step before", during.max(), before, "time", 2)
    yield Result("The steps until it is done", "", last + 1, 0, "size", 100, "steps")


def bench_mending(scale) -> Iterator[Result]:
    for kinds in (1, 26):
        mixed = Mixed(kinds, MILLION * scale)
        mixed.run(cull, 1)
        yield from mending(mixed, f"{kinds} kinds after 90% are despawned")
    mixed = Mixed(8, 0)
    mixed.world.spawn_many(MILLION * scale, Position())
    mixed.run(mixed.chooser(), 1)
    yield from mending(mixed, "8 kinds that a later add made")


@compiled
def total_up(pos: Position, total: Res[Total]) -> None:
    total.sum = total.sum * 0.5 + pos.x


def shift(world: World) -> None:
    with world.query(Position).arrays() as pos:
        pos["x"] += 1.0


def bench_over_all_kinds(scale) -> Iterator[Result]:
    for work, system in (("A system that depends on row order", total_up), ("arrays()", shift)):
        mixed, alone = Mixed(8, MILLION * scale), Mixed(8, MILLION * scale)
        mixed.world.resources.add(Total())
        mixed.world.add_system(system)
        times = in_turn(mixed.step, alone.step, rounds=25)
        assert np.array_equal(mixed.columns()[0][:, 1], alone.columns()[0][:, 1])
        yield Result(f"{work} over all of 8 kinds, with the moves", "the moves", *times, "time")


def bench_memory(scale) -> Iterator[Result]:
    Mixed(26, 1000).step()  # So that the machine code is loaded.
    tracemalloc.start()
    mixed = Mixed(26, count := MILLION * scale)
    mixed.step()
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    del mixed
    gc.collect()
    extra = (held - tracemalloc.get_traced_memory()[0]) / count - 32
    yield Result(
        "Memory, 26 kinds in turn", "the fields' bytes", extra, 0, "size", 32, "bytes more each"
    )
