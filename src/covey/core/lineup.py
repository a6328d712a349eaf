"""A sorted list that loops walk at the speed of a plain list while it is being changed."""

from __future__ import annotations

import weakref
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import compress
from typing import Any


class _Lease:
    """Held by each loop over one list, so that it is known when the last has ended."""

    __slots__ = ("__weakref__",)


class _Loop(filter):  # type: ignore[type-arg]
    """`filter(None, rows)`, stepped wholly in C, carrying a lease."""

    __slots__ = ("lease",)
    lease: _Lease


def _no_lease() -> None:
    return None


class Lineup:
    """Rows in the order of their integer keys. A row is any true value.

    One that leaves becomes a None, which loops skip. One that arrives waits in `pending`, and is
    made and put in its place when the next loop begins. If an earlier loop is still running then,
    it keeps the old list, which goes on learning of departures and of nothing else.
    """

    __slots__ = ("_gaps", "_keys", "_lease", "_make", "_retired", "_rows", "pending")

    def __init__(self, make: Callable[[int], Any]) -> None:
        self._make = make
        self._keys: list[int] = []
        self._rows: list[Any] = []
        self._gaps = 0
        self.pending: set[int] = set()
        """Add a key here to make its row arrive."""
        self._lease: Callable[[], _Lease | None] = _no_lease
        self._retired: list[tuple[Callable[[], object], list[int], list[Any]]] = []

    def __len__(self) -> int:
        return len(self._rows) - self._gaps + len(self.pending)

    def __iter__(self) -> Iterator[Any]:
        if self.pending or self._gaps > 8 + len(self._rows) // 2:
            self._settle()
        lease = self._lease()
        if lease is None:
            lease = _Lease()
            self._lease = weakref.ref(lease)
        loop = _Loop(None, self._rows)
        loop.lease = lease
        return loop

    def in_use(self) -> bool:
        """Return whether a loop may still be running."""
        return self._lease() is not None or any(lease() for lease, _, _ in self._retired)

    def remove(self, key: int) -> None:
        if key in self.pending:
            self.pending.remove(key)
            return
        self._rows[bisect_left(self._keys, key)] = None
        self._gaps += 1
        if self._retired:
            self._tell_retired(key, None)

    def remake(self, key: int) -> None:
        """Make a row anew, in its place."""
        if key not in self.pending:
            row = self._rows[bisect_left(self._keys, key)] = self._make(key)
            if self._retired:
                self._tell_retired(key, row)

    def clear(self) -> None:
        for _, _, rows in self._retired:
            rows.clear()
        for part in (self._retired, self._rows, self._keys, self.pending):
            part.clear()
        self._keys, self._rows, self._gaps, self._lease = [], [], 0, _no_lease

    def _tell_retired(self, key: int, row: Any) -> None:
        self._retired = [entry for entry in self._retired if entry[0]() is not None]
        for _, keys, rows in self._retired:
            place = bisect_left(keys, key)
            if place < len(keys) and keys[place] == key and rows[place] is not None:
                rows[place] = row

    def _settle(self) -> None:
        if self._lease() is not None:
            self._retired = [entry for entry in self._retired if entry[0]() is not None]
            self._retired.append((self._lease, self._keys, self._rows))
            self._keys, self._rows, self._lease = self._keys[:], self._rows[:], _no_lease
        arrivals = sorted(self.pending)
        self.pending.clear()
        keys = self._keys
        inside = bisect_left(arrivals, keys[-1] + 1) if keys else 0
        if crowded_out := self._fill_gaps(arrivals[:inside]):
            self._splice(crowded_out)
        self._keys += arrivals[inside:]
        self._rows += map(self._make, arrivals[inside:])
        if self._gaps > 8 + len(self._rows) // 4:
            self._keys = list(compress(self._keys, self._rows))
            self._rows = list(filter(None, self._rows))
            self._gaps = 0

    def _fill_gaps(self, arrivals: list[int]) -> list[int]:
        """Put each arrival in a gap at its place if there is one; return the others."""
        keys, rows, make = self._keys, self._rows, self._make
        others: list[int] = []
        for key in arrivals:
            place = bisect_left(keys, key)
            if place == len(keys):
                others.append(key)
                continue
            if rows[place] is not None:
                place -= 1
                if place < 0 or rows[place] is not None:
                    others.append(key)
                    continue
            keys[place] = key
            rows[place] = make(key)
        self._gaps -= len(arrivals) - len(others)
        return others

    def _splice(self, arrivals: list[int]) -> None:
        keys, rows = self._keys, self._rows
        # An insert moves pointers; a rebuild touches every row, which costs about 128 inserts.
        if len(arrivals) <= 128:
            for key in arrivals:
                place = bisect_left(keys, key)
                keys.insert(place, key)
                rows.insert(place, self._make(key))
            return
        self._keys, self._rows = [], []
        done = 0
        for key in arrivals:
            place = bisect_left(keys, key, done)
            self._keys += keys[done:place]
            self._keys.append(key)
            self._rows += rows[done:place]
            self._rows.append(self._make(key))
            done = place
        self._keys += keys[done:]
        self._rows += rows[done:]
