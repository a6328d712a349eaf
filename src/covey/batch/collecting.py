"""`collect`: a world's reports over time."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

from covey.ecs.query.frames import load_pandas
from covey.errors import CoveyTypeError
from covey.systems.clock import checked_count
from covey.values.copying import Copier
from covey.world import World, internals

Report = Callable[[World], Mapping[str, object]]


def collect(world: World, report: Report, every: int = 1) -> Collector:
    """Keep a copy of `report(world)` after each step that brings the tick to a multiple of `every`.

    The result has `frame()`, `rows` and `cancel()`. It is no part of the world's state.
    """
    state = internals(world)
    if not callable(report):
        raise CoveyTypeError(f"collect() takes a function report(world), not {report!r}.")
    observer = _Observer(world, report, checked_count(every, "every", 1))
    state.observers.append(observer)
    return Collector(observer)


class Collector:
    """The reports that `collect` has gathered so far."""

    def __init__(self, observer: _Observer) -> None:
        self._observer = observer

    @property
    def rows(self) -> list[tuple[int, dict[str, Any]]]:
        """Each tick with its report, in the order made. After a restore, a tick may come again."""
        return list(self._observer.rows)

    def frame(self) -> Any:
        """Return a pandas `DataFrame`, indexed by tick, with a column for each key."""
        pandas, rows = load_pandas(), self.rows
        ticks = pandas.Index([tick for tick, _ in rows], "int64", name="tick")
        return pandas.DataFrame([report for _, report in rows], ticks)

    def cancel(self) -> None:
        """Stop collecting. The reports are kept."""
        self._observer.cancel()

    def __repr__(self) -> str:
        return f"<Collector of {len(self._observer.rows):,} reports>"


class _Observer:
    def __init__(self, world: World, report: Report, every: int) -> None:
        self.rows: list[tuple[int, dict[str, Any]]] = []
        self._world, self._report, self._every = world, report, every
        self._began: int | None = None
        self._handling: BaseException | None = None

    def step_begins(self, dt: float) -> None:
        self._began, self._handling = self._world.time.tick, sys.exception()

    def step_ends(self) -> None:
        began, failed = self._began, sys.exception() is not self._handling
        self._began = self._handling = None
        tick = self._world.time.tick
        if began is None or failed or tick // self._every <= began // self._every:
            return
        figures = self._report(self._world)
        if not isinstance(figures, Mapping):
            raise CoveyTypeError(f"collect()'s report must return a dict, not {figures!r}.")
        self.rows.append((tick, Copier().copy(dict(figures))))

    def cancel(self) -> None:
        state, self._began = internals(self._world), None
        # Another list, since a step may be going through this one.
        state.observers = [each for each in state.observers if each is not self]
