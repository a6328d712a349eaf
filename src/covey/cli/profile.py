"""`--profile`: gathers the times of every step of a run, and prints a table of them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from covey.app.runner import Run
from covey.systems.profiling import Profiler, Row, is_drawing
from covey.systems.system import System
from covey.world import internals


@dataclass
class Times:
    runs: int = 0
    total: float = 0.0
    worst: float = 0.0

    def add(self, seconds: float) -> None:
        self.runs += 1
        self.total += seconds
        self.worst = max(self.worst, seconds)

    def cells(self, whole: "Times") -> list[str]:
        times = (self.total / max(self.runs, 1), self.worst, self.total)
        share = f"{self.total / (whole.total or 1):.0%}"
        return [f"{self.runs:,}", *(f"{seconds * 1000:,.3f}" for seconds in times), share]


class Profile:
    """The times of a run's steps, from when it is made."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._rows: defaultdict[tuple[bool, str], Times] = defaultdict(Times)
        """By whether it draws, and by name."""
        self._wholes: defaultdict[bool, Times] = defaultdict(Times, {False: Times()})
        self._profiler = Profiler.listen(internals(run.world), self._add)
        run.on_swap.append(self._follow)

    def _follow(self) -> None:
        self._profiler.flush()
        self._profiler = Profiler.listen(internals(self._run.world), self._add)

    def _add(self, spent: Mapping[Row, float]) -> None:
        sums: defaultdict[bool, float] = defaultdict(float)
        for row, seconds in spent.items():
            self._rows[is_drawing(row), _name(row)].add(seconds)
            sums[is_drawing(row)] += seconds
        for drawing, seconds in sums.items():
            self._wholes[drawing].add(seconds)

    def print_table(self) -> None:
        """Print the step's rows on standard error, the costliest first, then those that draw."""
        from rich import box
        from rich.console import Console
        from rich.table import Table

        self._profiler.flush()
        table = Table(box=box.SIMPLE)
        table.add_column("System", overflow="fold")
        for heading in ("Steps", "Mean ms", "Worst ms", "Total ms", "Share"):
            table.add_column(heading, justify="right")
        rows = sorted(self._rows.items(), key=lambda item: -item[1].total)
        for part, whole in self._wholes.items():
            for (drawing, name), times in rows:
                if drawing == part:
                    table.add_row(name, *times.cells(whole))
            title = "all drawing" if part else "whole step"
            table.add_row(title, *whole.cells(whole), style="bold", end_section=True)
        Console(stderr=True, markup=False).print(table)


def _name(row: Row) -> str:
    if isinstance(row, System):
        return row.label
    return row.name if row.kind in ("behaviour", "rest") else f"{row.name} ({row.kind})"
