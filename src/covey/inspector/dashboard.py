"""What the page has of a program, beyond its world: the report over time, the settings, a pace."""

from __future__ import annotations

import math
import numbers
import typing
from collections.abc import Iterator, Mapping
from enum import Enum
from itertools import islice
from pathlib import PurePath
from time import perf_counter
from typing import Any

from covey.app.runner import Run
from covey.app.settings import Range
from covey.errors import SettingError
from covey.inspector.messages import Restart
from covey.inspector.text import attempt, clip, describe, is_drawable
from covey.values.hints import unwrap
from covey.values.parsing import UnfitTextError, choices, parse

MOST_POINTS = 1000
MOST_SERIES = 20
REPORT_SHARE = 0.2
"""Of a run's time, the most that `report` may take. Beyond it, some steps go unplotted."""
CATCH_UP = 0.02
"""Seconds by which a paced step may be late, and the next still come on time."""
_TYPABLE = (numbers.Real, str, Enum, PurePath, type(None))


class Dashboard:
    def __init__(self, run: Run, rate: float | None = None) -> None:
        self.run = run
        self.history = History(run)
        self.rate = rate
        """The most steps a second; None for no limit."""
        self._began = -math.inf

    @property
    def wait(self) -> float:
        """Seconds until the next step is due."""
        return max(self._began + 1 / self.rate - perf_counter(), 0.0) if self.rate else 0.0

    def begin_step(self) -> None:
        if self.rate:
            now = perf_counter()
            self._began = min(max(self._began + 1 / self.rate, now - CATCH_UP), now)

    def status(self) -> dict[str, Any]:
        return {
            "settings": [self._control(name, value) for name, value in self._values().items()],
            "seed": str(self.run.seed),
            "rate": self.rate,
            "idle": self.wait > 0,
            "hasReport": self.history.is_offered,
        }

    def restart(self, request: Restart) -> None:
        """Start again. A setting that the request leaves out keeps its very value."""
        run, values = self.run, self._values()
        settings = dict(run.settings)
        for name, text in request.settings.items():
            if name not in values or not (shown := self._control(name, values[name]))["editable"]:
                raise SettingError(f'The setting "{clip(name, 40)}" cannot be changed here.')
            if text != shown["text"]:
                settings[name] = run.program.settings.convert(name, text)
        try:
            seed = run.seed if request.seed is None else parse(request.seed, int, loose=True)
        except UnfitTextError as wanted:
            raise SettingError(f'The seed is {wanted}, not "{request.seed}".') from None
        run.restart(settings, seed)

    def _values(self) -> dict[str, object]:
        return self.run.program.settings.complete(self.run.settings)

    def _control(self, name: str, value: object) -> dict[str, Any]:
        settings = self.run.program.settings
        text = _spelling(value) if isinstance(value, _TYPABLE) else None
        if text is None or attempt(lambda: settings.convert(name, text))[1]:
            return {"name": name, "text": describe(value)[0], "editable": False}
        control: dict[str, Any] = {"name": name, "text": text, "editable": True}
        bare, extras, optional = unwrap(settings.hint(name))
        listed: list[object] = []
        if typing.get_origin(bare) is typing.Literal:
            listed = list(typing.get_args(bare))
        elif isinstance(bare, type):
            listed = list(choices(bare).values())
        if listed:
            spelled = [*map(_spelling, listed), *["None"] * optional, text]
            control["choices"] = list(dict.fromkeys(spelled))
        for extra in extras:
            if isinstance(extra, Range) and is_drawable(extra.low) and is_drawable(extra.high):
                control |= {"range": [float(extra.low), float(extra.high)], "whole": bare is int}
        return control


def _spelling(value: object) -> str:
    return str(value.name if isinstance(value, Enum) else value)


class History:
    """The numbers of `report` by tick. A long run is thinned evenly, and keeps both its ends."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._rows: list[tuple[int, dict[str, float]]] = []
        self._gap = 1
        """One row is kept of every so many ticks."""
        self._sampled: int | None = None
        self._problem = ""
        self._cost = self._due = 0.0

    @property
    def is_offered(self) -> bool:
        return callable(getattr(self._run.program.module, "report", None))

    def after_step(self) -> None:
        self._sampled = None  # A step with `time.scale` at 0 leaves the tick as it was.
        if self.is_offered and perf_counter() >= self._due:
            self._sample()

    def forget_from(self, tick: int) -> None:
        """Drop what a rewind, an edit or another world has made untrue."""
        while self._rows and self._rows[-1][0] >= tick:
            self._rows.pop()
        self._sampled = None
        if not self._rows:
            self._gap = 1

    def table(self) -> dict[str, Any]:
        self._sample()
        rows = [row for _, row in self._rows]
        series = []
        for name in islice(dict.fromkeys(name for row in rows for name in row), MOST_SERIES):
            values = [row.get(name) for row in rows]
            whole = not any(isinstance(value, float) for value in values)
            series.append({"name": name, "values": values, "whole": whole})
        ticks = [tick for tick, _ in self._rows]
        return {"ticks": ticks, "series": series, "problem": self._problem}

    def _sample(self) -> None:
        world, start = self._run.world, perf_counter()
        tick = world.time.tick
        if tick == self._sampled:
            return
        # A report that draws a sample must not change the course of the run.
        state = world.random.getstate()
        row, problem = attempt(
            lambda: dict(islice(_numbers(self._run.program.report(world)), MOST_SERIES))
        )
        world.random.setstate(state)
        self.forget_from(tick)
        self._keep(tick, row or {})
        self._sampled, self._problem = tick, problem and f"report() failed. {problem}"
        # The lesser of two, since a first call may have imported or compiled something.
        now = perf_counter()
        self._due = now + min(now - start, self._cost) * (1 / REPORT_SHARE - 1)
        self._cost = now - start

    def _keep(self, tick: int, row: dict[str, float]) -> None:
        rows = self._rows
        if len(rows) > 1 and rows[-1][0] // self._gap == tick // self._gap:
            rows.pop()
        rows.append((tick, row))
        while len(rows) > MOST_POINTS:
            self._gap *= 2
            rows[1:] = {each[0] // self._gap: each for each in rows[1:]}.values()


def _numbers(report: Mapping[Any, object], above: str = "") -> Iterator[tuple[str, float]]:
    for key, value in report.items():
        name = above + clip(_spelling(key))
        if isinstance(value, Mapping):
            yield from _numbers(value, f"{name}.")
        elif isinstance(value, numbers.Real) and is_drawable(value) and not isinstance(value, Enum):
            yield name, int(value) if isinstance(value, numbers.Integral) else float(value)
