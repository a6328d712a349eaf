"""A sorted list that loops walk at the speed of a plain list while it is being changed."""

from __future__ import annotations

import weakref
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import compress
from typing import Any

_MOST_INSERTS = 128
"""An insert moves pointers; a rebuild touches every row, and costs about this many inserts."""


class _Sheet:
    """Three lists of one length: sorted keys, their rows, and whether each is still here."""

    __slots__ = ("here", "keys", "lease", "rows", "start")

    def __init__(self, keys: list[int], rows: list[Any], here: list[bool]) -> None:
        self.keys = keys
        self.rows = rows
        self.here = here
        self.start = 0
        """Every place before this one is a gap."""
        self.lease: Callable[[], _Lease | None] = lambda: None
        """Gives None unless a loop over this sheet is running."""

    def past_leading_gaps(self) -> tuple[Iterator[Any], Iterator[bool]]:
        """Iterate rows and flags from the first row on, or draining by `first()` is quadratic."""
        try:
            self.start = self.here.index(True, self.start)
        except ValueError:
            self.start = len(self.here)
        both: Any = iter(self.rows), iter(self.here)
        for iterator in both:
            iterator.__setstate__(self.start)
        return both[0], both[1]


class _Lease:
    """Held by each loop over one sheet, so that it is known when the last has ended."""

    __slots__ = ("__weakref__",)


class _Loop(compress):  # type: ignore[type-arg]
    """`compress(rows, here)`, stepped wholly in C, carrying a lease."""

    __slots__ = ("lease",)
    lease: _Lease


class StableList:
    """Rows in the order of their integer keys.

    One that leaves becomes a gap, which loops skip. One that arrives waits in `pending`, and is
    made and put in its place when the next loop begins. If an earlier loop is still running then,
    it keeps the old sheet, which goes on learning of departures and replacements only.
    """

    __slots__ = ("_gaps", "_make", "_retired", "_sheet", "pending")

    def __init__(self, make: Callable[[int], Any]) -> None:
        self._make = make
        self._sheet = _Sheet([], [], [])
        self._gaps = 0
        self._retired: list[_Sheet] = []
        self.pending: set[int] = set()
        """Add a key here to make its row arrive."""

    def __len__(self) -> int:
        return len(self._sheet.keys) - self._gaps + len(self.pending)

    def __iter__(self) -> Iterator[Any]:
        if self.pending or self._gaps > 8 + len(self._sheet.keys) // 2:
            self._settle()
        sheet = self._sheet
        lease = sheet.lease()
        if lease is None:
            lease = _Lease()
            sheet.lease = weakref.ref(lease)
        if self._gaps and not sheet.here[0]:
            loop = _Loop(*sheet.past_leading_gaps())
        else:
            loop = _Loop(sheet.rows, sheet.here)
        loop.lease = lease
        return loop

    def in_use(self) -> bool:
        """Return whether a loop may still be running."""
        return any(sheet.lease() for sheet in (self._sheet, *self._retired))

    def remove(self, key: int) -> None:
        if key in self.pending:
            self.pending.remove(key)
            return
        sheet = self._sheet
        place = bisect_left(sheet.keys, key)
        sheet.here[place] = False
        sheet.rows[place] = None
        self._gaps += 1
        if self._retired:
            self._tell_retired(key, None, False)

    def remake(self, key: int) -> None:
        """Make a row anew, in its place."""
        if key not in self.pending:
            row = self._sheet.rows[bisect_left(self._sheet.keys, key)] = self._make(key)
            if self._retired:
                self._tell_retired(key, row, True)

    def clear(self) -> None:
        for sheet in (self._sheet, *self._retired):
            sheet.rows.clear()
        self.pending.clear()
        self._sheet, self._gaps, self._retired = _Sheet([], [], []), 0, []

    def _tell_retired(self, key: int, row: Any, here: bool) -> None:
        self._retired = [sheet for sheet in self._retired if sheet.lease()]
        for sheet in self._retired:
            place = bisect_left(sheet.keys, key)
            if place < len(sheet.keys) and sheet.keys[place] == key and sheet.here[place]:
                sheet.rows[place], sheet.here[place] = row, here

    def _settle(self) -> None:
        sheet = self._sheet
        if sheet.lease():
            self._retired = [sheet, *(older for older in self._retired if older.lease())]
            sheet = self._sheet = _Sheet(sheet.keys[:], sheet.rows[:], sheet.here[:])
        if self._gaps == len(sheet.keys):
            sheet.keys, sheet.rows, sheet.here = [], [], []
            sheet.start = self._gaps = 0
        arrivals = sorted(self.pending)
        self.pending.clear()
        if arrivals:
            sheet.start = min(sheet.start, max(bisect_left(sheet.keys, arrivals[0]) - 1, 0))
        inside = bisect_left(arrivals, sheet.keys[-1] + 1) if sheet.keys else 0
        if crowded_out := self._fill_gaps(arrivals[:inside]):
            self._splice(crowded_out)
        sheet.keys += arrivals[inside:]
        sheet.rows += map(self._make, arrivals[inside:])
        sheet.here += [True] * (len(arrivals) - inside)
        if self._gaps > 8 + len(sheet.keys) // 4:
            sheet.keys = list(compress(sheet.keys, sheet.here))
            sheet.rows = list(compress(sheet.rows, sheet.here))
            sheet.here = [True] * len(sheet.keys)
            sheet.start = self._gaps = 0

    def _fill_gaps(self, arrivals: list[int]) -> list[int]:
        """Put each arrival in a gap at its place if there is one; return the others."""
        keys, rows, here, make = self._sheet.keys, self._sheet.rows, self._sheet.here, self._make
        others: list[int] = []
        for key in arrivals:
            place = bisect_left(keys, key)
            if place == len(keys) or here[place]:
                place -= 1
                if place < 0 or here[place]:
                    others.append(key)
                    continue
            keys[place] = key
            rows[place] = make(key)
            here[place] = True
        self._gaps -= len(arrivals) - len(others)
        return others

    def _splice(self, arrivals: list[int]) -> None:
        sheet = self._sheet
        places = [bisect_left(sheet.keys, key) for key in arrivals]
        sheet.keys = _inserted(sheet.keys, places, arrivals)
        sheet.rows = _inserted(sheet.rows, places, list(map(self._make, arrivals)))
        sheet.here = _inserted(sheet.here, places, [True] * len(arrivals))


def _inserted(old: list[Any], places: list[int], items: list[Any]) -> list[Any]:
    if len(items) <= _MOST_INSERTS:
        for place, item in zip(reversed(places), reversed(items), strict=True):
            old.insert(place, item)
        return old
    new: list[Any] = []
    done = 0
    for place, item in zip(places, items, strict=True):
        new += old[done:place]
        new.append(item)
        done = place
    new += old[done:]
    return new
