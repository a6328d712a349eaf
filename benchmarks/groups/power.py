"""The power demo: ten times the machines should cost ten times as much, not a hundred.

Every layout is one joined grid, the hard case: each source reaches every receiver.
"""

import math
from collections.abc import Callable, Iterator

from benchmarks.measure import Result, in_turn
from covey import World
from covey.app.program import Program
from covey.demos.power.layout import place

POWER = Program.from_module("covey.demos.power")
TARGET = 15  # ten times the work, and room for the larger grid's cache misses


def comb(machines: str) -> str:
    """Lay the machines out in a square, in rows between wires that join at the left."""
    width = math.isqrt(len(machines))
    rows = ["-." + machines[at : at + width] for at in range(0, len(machines), width)]
    return "/".join(line for row in rows for line in ("-" * (width + 2), row))


LAYOUTS: dict[str, Callable[[int], str]] = {
    "power to spare": lambda n: comb("GLGALGBLAG" * (n // 10)),
    "power short": lambda n: comb("GALABALAAL" * (n // 10)),
    "power short, generators all at one end": lambda n: comb("G" * (n // 10) + "A" * (n - n // 10)),
}


def worlds(layout: Callable[[int], str], scale: int) -> list[World]:
    return [POWER.build({"layout": layout(machines * scale)}) for machines in (10_000, 1_000)]


def check(*both: World) -> None:
    large, small = map(POWER.report, both)
    for totals in (large, small):
        assert math.isclose(totals["generated"], totals["consumed"] + totals["stored"])
    assert math.isclose(large["generated"], 10 * small["generated"], rel_tol=0.02)


def bench_step(scale: int) -> Iterator[Result]:
    for name, layout in LAYOUTS.items():
        large, small = worlds(layout, scale)
        ours, theirs = in_turn(large.step, small.step, rounds=10)
        check(large, small)
        work = f"A step of {10_000 * scale:,} machines, {name}"
        yield Result(work, "a tenth of the machines", ours, theirs, "time", TARGET)


def bench_step_after_an_edit(scale: int) -> Iterator[Result]:
    def edit_and_step(world: World) -> Callable[[], None]:
        def side() -> None:
            place(world, "-", (-1, 0))
            place(world, ".", (-1, 0))
            world.step()

        return side

    for name, layout in LAYOUTS.items():
        large, small = worlds(layout, scale)
        ours, theirs = in_turn(edit_and_step(large), edit_and_step(small), rounds=3)
        check(large, small)
        work = f"Finding paths anew and a step, {10_000 * scale:,} machines, {name}"
        yield Result(work, "a tenth of the machines", ours, theirs, "time", TARGET)
