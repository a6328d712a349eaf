"""Splitting a step's time among the things that run in it, each less what it calls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from threading import get_ident
from time import perf_counter
from typing import Any, NamedTuple

running: dict[int, Stopwatch] = {}
"""By thread, during a timed step. Not on the world, because a Signal knows no world."""

_LIFE_CYCLE = {"_covey_arrive": "on_start", "_covey_leave": "on_stop"}


class Callee(NamedTuple):
    """A row of a profile that is no system."""

    kind: str
    name: str


class Stopwatch:
    """Charges each moment to one row, or to none. So the rows add up, however the calls nest."""

    def __init__(self) -> None:
        self.spent: defaultdict[Hashable, float] = defaultdict(float)
        """Seconds, by row."""
        self._row: Hashable = None
        self._since = 0.0

    def switch(self, row: Hashable) -> Hashable:
        """Charge the time from here on to `row`, and return the row that was being charged."""
        now, outer = perf_counter(), self._row
        if outer is not None:
            self.spent[outer] += now - self._since
        self._row, self._since = row, now
        return outer

    def call(self, row: Hashable, fn: Callable[..., object], *args: Any) -> float:
        """Call `fn` at the cost of `row`. Return its seconds, with those of all that it calls."""
        outer = self.switch(row)
        start = self._since
        try:
            fn(*args)
        finally:
            self.switch(outer)
        return self._since - start

    def by_class(self, methods: Iterable[Any], name: str) -> Iterator[Any]:
        """Yield behaviours' methods, and charge the time until the next to each one's class."""
        outer, current = self._row, None
        rows: dict[type, Callee] = {}
        try:
            for method in methods:
                cls = type(getattr(method, "__self__", method))
                if cls is not current:
                    if cls not in rows:
                        owner = cls.__name__ if hasattr(method, "__self__") else "Behaviour"
                        rows[cls] = Callee("behaviour", f"{owner}.{name}")
                    self.switch(rows[current := cls])
                yield method
        finally:
            self.switch(outer)


def timed(kind: str, fn: Callable[..., object], *args: Any) -> None:
    """Call a handler, hook or callback: under a row of its own, if this thread's step is timed."""
    if (stopwatch := running.get(get_ident())) is None:
        fn(*args)
    else:
        stopwatch.call(_row_of(kind, fn, args), fn, *args)


def _row_of(kind: str, fn: Any, args: tuple[Any, ...]) -> Callee:
    while isinstance(fn, partial):
        fn = fn.func
    name = getattr(fn, "__name__", None)
    if name is None:
        return Callee(kind, type(fn).__name__)
    if name in _LIFE_CYCLE:
        return Callee("behaviour", f"{type(args[0]).__name__}.{_LIFE_CYCLE[name]}")
    if hasattr(fn, "__func__") and not isinstance(fn.__self__, type):
        return Callee(kind, f"{type(fn.__self__).__name__}.{name}")
    name = getattr(fn, "__qualname__", name).replace(".<locals>", "")
    if name.endswith("<lambda>"):
        name = f"{name}:{fn.__code__.co_firstlineno}"
    return Callee(kind, name)
