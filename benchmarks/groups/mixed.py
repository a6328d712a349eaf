"""Worlds of many kinds that share a position, each with a class and a move system of its own.

"Dense C" loops over contiguous arrays for each kind, the best that an archetype store can do.
"""

import ctypes
import gc
import time
import tracemalloc
from collections.abc import Iterator
from unittest import mock

import numpy as np

from benchmarks.groups.compiled import DT, Position, aligned, entt_headers, library, pointer
from benchmarks.measure import Result, in_turn
from covey import Commands, Dt, Entity, EntityId, Res, Rng, World, compiled, packed, where
from covey.core.storage import regrouping
from covey.core.storage.ids import Ids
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

    def columns(self):
        """Return the positions, speeds and kinds' numbers, in the world's order."""
        parts = []
        with by_slot():  # Looking must not sway the layout.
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
        times = in_turn(self.step, lambda: peer.move_kinds(*args), rounds=60)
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


def by_slot():
    """Keep every world in the block as it would be with no regrouping."""
    return mock.patch.object(Ids, "LARGE", 1 << 62)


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
    add, kinds = mixed.add, len(mixed.kinds)

    @compiled
    def replace(id: EntityId, pos: Position, rng: Rng, commands: Commands) -> None:
        if rng.random() < SHARE_REPLACED:
            commands.despawn(id)
            commands.spawn(Position())

    @compiled
    @where(without=mixed.kinds)
    def choose(id: EntityId, pos: Position, rng: Rng, commands: Commands) -> None:
        add(commands, id, rng.randrange(kinds), 1.0, -2.0)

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


def bench_regrouping(scale) -> Iterator[Result]:
    with by_slot():
        mixed = Mixed(26, MILLION * scale)
        (steady,) = in_turn(mixed.step, rounds=5)
    store, best = internals(mixed.world).store, float("inf")
    for _ in range(5):
        start = time.perf_counter()
        regrouping.regroup(store, by_shape=True)
        mixed.step()
        best = min(best, time.perf_counter() - start)
        regrouping.regroup(store, by_shape=False)
        with by_slot():
            mixed.step()
    yield Result(
        "The step that regroups 26 kinds", "a step with no regrouping", best, steady, "time", 3
    )


@compiled
def total_up(pos: Position, total: Res[Total]) -> None:
    total.sum = total.sum * 0.5 + pos.x


def shift(world: World) -> None:
    with world.query(Position).arrays() as pos:
        pos["x"] += 1.0


def bench_in_row_order(scale) -> Iterator[Result]:
    def against_slots(work, system, movers):
        def made():
            mixed = Mixed(26, MILLION * scale)
            for kind in () if movers else mixed.kinds:
                mixed.world.remove_system(f"move {kind.__name__}")
            mixed.world.resources.add(Total())
            mixed.world.add_system(system)
            return mixed

        def step_by_slot():
            with by_slot():
                fixed.step()

        with by_slot():
            fixed = made()
        free = made()
        times = in_turn(free.step, step_by_slot, rounds=25)
        assert free.world.resources[Total] == fixed.world.resources[Total]
        assert np.array_equal(free.columns()[0], fixed.columns()[0])
        work = f"{work} over all 26 kinds, {'with' if movers else 'without'} their moves"
        return Result(work, "the same with no regrouping", *times, "time", 1.05)

    for movers in (True, False):
        yield against_slots("A system that depends on row order", total_up, movers)
        yield against_slots("arrays()", shift, movers)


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
