"""The times of every step, gathered only while a page is open."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from covey.compiler.marker import options_of
from covey.inspector.text import clip
from covey.systems.profiling import Profiler, Row, is_drawing
from covey.systems.system import System
from covey.systems.when_hot import marking
from covey.world import Internals

BARS = 120
BAR_SECONDS = 0.1
"""A bar of the chart holds all the steps that end within this long of its first."""


@dataclass
class _Bar:
    closes: float
    steps: int = 0
    totals: dict[Row, float] = field(default_factory=dict)
    worst: dict[Row, float] = field(default_factory=dict)


class Timings:
    def __init__(self, state: Internals) -> None:
        self._state = state
        self._bars: deque[_Bar] = deque(maxlen=BARS)
        self._profiler: Profiler | None = None

    def start(self) -> None:
        if self._profiler is None:
            self._profiler = Profiler.listen(self._state, self._add)

    def stop(self) -> None:
        profiler, self._profiler = self._profiler, None
        if profiler is not None:
            profiler.leave(self._add)

    def flush(self) -> None:
        """Take in the last step, and the drawing that has followed it."""
        if self._profiler is not None:
            self._profiler.flush()

    def _add(self, spent: Mapping[Row, float]) -> None:
        now, bars = perf_counter(), self._bars
        if not bars or now >= bars[-1].closes:
            bars.append(_Bar(now + BAR_SECONDS))
        bar = bars[-1]
        bar.steps += 1
        totals, worst = bar.totals, bar.worst
        for row, seconds in spent.items():
            totals[row] = totals.get(row, 0.0) + seconds
            if seconds >= worst.get(row, 0.0):
                worst[row] = seconds

    def table(self) -> dict[str, Any]:
        """Return the systems in running order, and all else that ran. Times are ms for a step."""
        steps = sum(bar.steps for bar in self._bars)
        systems = [system for stage in self._state.schedule.stages.values() for system in stage]
        listed = set(systems)
        ran = dict.fromkeys(row for bar in self._bars for row in bar.totals)
        return {
            "timed": steps,
            "systems": [self._row(system, steps) for system in systems],
            "others": [self._row(row, steps) for row in ran if row not in listed],
        }

    def _row(self, row: Row, steps: int) -> dict[str, Any]:
        totals = [bar.totals.get(row) for bar in self._bars]
        ran = [bar for bar in self._bars if row in bar.worst]
        if isinstance(row, System):
            name, stage = row.label, "removed" if row.removed else row.stage
            key, compiled = f"{id(row):x}", _is_compiled(row.fn)
        else:
            name, stage, key, compiled = row.name, row.kind, " ".join(row), False
        return {
            "key": key,
            "name": clip(name),
            "stage": stage,
            "compiled": compiled,
            "draws": is_drawing(row),
            "mean": sum(filter(None, totals)) * 1000 / steps if ran else None,
            "worst": max(bar.worst[row] for bar in ran) * 1000 if ran else None,
            "times": [
                total and round(total * 1000 / bar.steps, 5)
                for total, bar in zip(totals, self._bars, strict=True)
            ],
        }


def _is_compiled(fn: object) -> bool:
    """Covey's own systems are Python until machine code pays."""
    own = marking(fn)
    return bool(own.switch.current()) if own else options_of(fn) is not None
