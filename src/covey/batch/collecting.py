"""`collect`: a world's reports over time."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any

from covey.ecs.query.frames import RawFrame, joined, load_pandas
from covey.ecs.query.query import Query, frame_taker
from covey.errors import CoveyTypeError
from covey.systems.clock import checked_count
from covey.values.copying import Copier
from covey.world import World, internals

Report = Callable[[World], Mapping[str, object]]


def collect(
    world: World,
    report: Callable[[World], object] | Query[*tuple[Any, ...]],
    every: int = 1,
    start: bool = False,
) -> Collector:
    """Keep a copy of `report(world)` after each step that brings the tick to a multiple of `every`.

    With `start`, keep one now too. A report is a dict or a DataFrame. A query in its place stands
    for its `frame()`, and is far cheaper if its classes are packed.
    The result has `frame()`, `rows` and `cancel()`. It is no part of the world's state.
    """
    state = internals(world)
    if isinstance(report, Query):
        take = frame_taker(report)
    elif callable(report):
        take = functools.partial(_copy_of_report, report, world)
    else:
        raise CoveyTypeError(f"collect() takes a function report(world), not {report!r}.")
    observer = _Observer(world, take, checked_count(every, "every", 1))
    if start:
        observer.keep(world.time.tick)
    state.observers.append(observer)
    return Collector(observer)


def _copy_of_report(report: Callable[[World], object], world: World) -> Any:
    figures: Any = report(world)
    if isinstance(figures, Mapping):
        return Copier().copy(dict(figures))
    if (pandas := sys.modules.get("pandas")) and isinstance(figures, pandas.DataFrame):
        return figures.copy()
    raise CoveyTypeError(f"collect()'s report must return a DataFrame or a dict, not {figures!r}.")


class Collector:
    """The reports that `collect` has gathered so far."""

    def __init__(self, observer: _Observer) -> None:
        self._observer = observer

    @property
    def rows(self) -> list[tuple[int, Any]]:
        """Each tick with its report, in the order made. After a restore, a tick may come again."""
        rows = self._observer.rows
        return [(tick, joined([it]) if isinstance(it, RawFrame) else it) for tick, it in rows]

    def frame(self) -> Any:
        """Return a pandas `DataFrame`, indexed by tick, with a column for each key.

        Reports that are tables are stacked, and indexed by tick and then by their own index.
        """
        pandas, rows = load_pandas(), self._observer.rows
        ticks = pandas.Index([tick for tick, _ in rows], "int64", name="tick")
        reports = [report for _, report in rows]
        if not reports or isinstance(reports[0], dict):
            return pandas.DataFrame(reports, ticks)
        if not isinstance(reports[0], RawFrame):
            return pandas.concat(reports, keys=list(ticks), names=["tick"])
        table, ticks = joined(reports), ticks.repeat([len(report.ids) for report in reports])
        return table.set_axis(pandas.MultiIndex.from_arrays([ticks, table.index]))

    def cancel(self) -> None:
        """Stop collecting. The reports are kept."""
        self._observer.cancel()

    def __repr__(self) -> str:
        return f"<Collector of {len(self._observer.rows):,} reports>"


class _Observer:
    def __init__(self, world: World, take: Callable[[], Any], every: int) -> None:
        self.rows: list[tuple[int, Any]] = []
        self._world, self._take, self._every = world, take, every
        self._began: int | None = None
        self._handling: BaseException | None = None

    def step_begins(self, dt: float) -> None:
        self._began, self._handling = self._world.time.tick, sys.exception()

    def step_ends(self) -> None:
        began, failed = self._began, sys.exception() is not self._handling
        self._began = self._handling = None
        tick = self._world.time.tick
        if began is not None and not failed and tick // self._every > began // self._every:
            self.keep(tick)

    def keep(self, tick: int) -> None:
        report = self._take()
        if self.rows and isinstance(report, dict) != isinstance(self.rows[0][1], dict):
            raise CoveyTypeError("collect()'s report must always return a dict, or never.")
        self.rows.append((tick, report))

    def cancel(self) -> None:
        state, self._began = internals(self._world), None
        # Another list, since a step may be going through this one.
        state.observers = [each for each in state.observers if each is not self]
