"""`--profile`: gathers each system's time over a run, and prints a table of it."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from covey import World
from covey.app.runner import Driver


@dataclass
class Times:
    runs: int = 0
    total: float = 0.0
    worst: float = 0.0

    def add(self, seconds: float) -> None:
        self.runs += 1
        self.total += seconds
        self.worst = max(self.worst, seconds)

    def cells(self) -> list[str]:
        times = (self.total / max(self.runs, 1), self.worst, self.total)
        return [f"{self.runs:,}", *(f"{seconds * 1000:,.3f}" for seconds in times)]


class Profiled:
    """A driver that times the steps of another."""

    def __init__(self, driver: Driver, world: World) -> None:
        self._driver = driver
        self._world = world
        self._steps = Times()
        self._systems: defaultdict[str, Times] = defaultdict(Times)
        self._seen = dict(world.timings())

    def poll(self) -> Iterable[object]:
        return self._driver.poll()

    def step(self) -> None:
        start = time.perf_counter()
        self._driver.step()
        self._steps.add(time.perf_counter() - start)

    def show(self) -> None:
        self._driver.show()
        timings = dict(self._world.timings())
        for name, seconds in timings.items():
            # A system that rested still reports its last run: the very same float object.
            if seconds and seconds is not self._seen.get(name):
                self._systems[name].add(seconds)
        self._seen = timings

    def print_table(self) -> None:
        """Print the systems on standard error, the costliest first."""
        from rich import box
        from rich.console import Console
        from rich.table import Table

        table = Table(box=box.SIMPLE)
        table.add_column("System", overflow="fold")
        for heading in ("Steps", "Mean ms", "Worst ms", "Total ms"):
            table.add_column(heading, justify="right")
        for name, times in sorted(self._systems.items(), key=lambda item: -item[1].total):
            table.add_row(name, *times.cells())
        table.add_row("whole step", *self._steps.cells(), style="bold")
        Console(stderr=True, markup=False).print(table)
