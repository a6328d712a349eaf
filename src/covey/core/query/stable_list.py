"""A sorted list that loops walk at the speed of a plain list while it is being changed."""

from __future__ import annotations

import weakref
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import compress
from typing import Any, NoReturn

from covey.core.storage.views import outdated_loop

_MOST_INSERTS = 128
"""An insert moves pointers; a rebuild touches every row, and costs about this many inserts."""


class _Page:
    """Three lists of one length: sorted keys, their rows, and whether each is still here."""

    __slots__ = ("here", "keys", "lease", "rows", "start")

    def __init__(self, keys: list[int], rows: list[Any], here: list[bool]) -> None:
        self.keys = keys
        self.rows = rows
        self.here = here
        self.start = 0
        """Every place before this one is a gap."""
        self.lease: Callable[[], _Lease | None] = lambda: None
        """Gives None unless a loop over this page is running."""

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
    """Held by each loop over one page, so that it is known when the last has ended."""

    __slots__ = ("__weakref__",)


class _Loop(compress):  # type: ignore[type-arg]
    """`compress(rows, here)`, stepped wholly in C, carrying a lease."""

    __slots__ = ("lease",)
    lease: _Lease


class _Outdated:
    """The flag of a row that a running loop was yet to visit when its list was closed."""

    def __bool__(self) -> NoReturn:
        raise outdated_loop()


class StableList:
    """Rows in the order of their integer keys.

    One that leaves becomes a gap, which loops skip. One that arrives waits in `pending`, and is
    made and put in its place when the next loop begins. If an earlier loop is still running then,
    it keeps the old page, which goes on learning of departures and replacements only.
    """

    __slots__ = ("_gaps", "_make", "_page", "_repair", "_retired", "pending")

    def __init__(self, make: Callable[[int], Any], repair: Callable[[], None]) -> None:
        """`repair` is called when an interrupt has left the list unfit for use."""
        self._make = make
        self._repair = repair
        self._page = _Page([], [], [])
        self._gaps = 0
        self._retired: list[_Page] = []
        self.pending: set[int] = set()
        """Add a key here to make its row arrive."""

    def __len__(self) -> int:
        return len(self._page.keys) - self._gaps + len(self.pending)

    def __iter__(self) -> Iterator[Any]:
        if self.pending or self._gaps > 8 + len(self._page.keys) // 2:
            try:
                self._settle()
            except BaseException:
                self._repair()
                raise
        page = self._page
        lease = page.lease()
        if lease is None:
            lease = _Lease()
            page.lease = weakref.ref(lease)
        if self._gaps and not page.here[0]:
            loop = _Loop(*page.past_leading_gaps())
        else:
            loop = _Loop(page.rows, page.here)
        loop.lease = lease
        return loop

    def in_use(self) -> bool:
        """Return whether a loop may still be running."""
        return any(page.lease() for page in (self._page, *self._retired))

    def remove(self, key: int) -> None:
        if key in self.pending:
            self.pending.remove(key)
            return
        page = self._page
        place = bisect_left(page.keys, key)
        page.here[place] = False
        page.rows[place] = None
        self._gaps += 1
        if self._retired:
            self._tell_retired(key, None, False)

    def remake(self, key: int) -> None:
        """Make a row anew, in its place."""
        if key not in self.pending:
            row = self._page.rows[bisect_left(self._page.keys, key)] = self._make(key)
            if self._retired:
                self._tell_retired(key, row, True)

    def remake_all(self) -> None:
        """End the running loops, and have the next one make every row anew."""
        if self._page.keys or self._retired:
            keys = [*compress(self._page.keys, self._page.here), *self.pending]
            self.close()
            self.pending.update(keys)

    def close(self) -> None:
        for page in (self._page, *self._retired):
            if page.lease():
                ended: Any = _Outdated()
                page.here[:] = [here is not False and ended for here in page.here]
        self.pending.clear()
        self._page, self._gaps, self._retired = _Page([], [], []), 0, []

    def _tell_retired(self, key: int, row: Any, here: bool) -> None:
        self._retired = [page for page in self._retired if page.lease()]
        for page in self._retired:
            place = bisect_left(page.keys, key)
            if place < len(page.keys) and page.keys[place] == key and page.here[place]:
                page.rows[place], page.here[place] = row, here

    def _settle(self) -> None:
        page = self._page
        if page.lease():
            self._retired = [page, *(older for older in self._retired if older.lease())]
            page = self._page = _Page(page.keys[:], page.rows[:], page.here[:])
        if self._gaps == len(page.keys):
            page.keys, page.rows, page.here = [], [], []
            page.start = self._gaps = 0
        arrivals = sorted(self.pending)
        self.pending.clear()
        if arrivals:
            page.start = min(page.start, max(bisect_left(page.keys, arrivals[0]) - 1, 0))
        inside = bisect_left(arrivals, page.keys[-1] + 1) if page.keys else 0
        if crowded_out := self._fill_gaps(arrivals[:inside]):
            self._splice(crowded_out)
        page.keys += arrivals[inside:]
        page.rows += map(self._make, arrivals[inside:])
        page.here += [True] * (len(arrivals) - inside)
        if self._gaps > 8 + len(page.keys) // 4:
            page.keys = list(compress(page.keys, page.here))
            page.rows = list(compress(page.rows, page.here))
            page.here = [True] * len(page.keys)
            page.start = self._gaps = 0

    def _fill_gaps(self, arrivals: list[int]) -> list[int]:
        """Put each arrival in a gap at its place if there is one; return the others."""
        keys, rows, here, make = self._page.keys, self._page.rows, self._page.here, self._make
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
        page = self._page
        places = [bisect_left(page.keys, key) for key in arrivals]
        page.keys = _inserted(page.keys, places, arrivals)
        page.rows = _inserted(page.rows, places, list(map(self._make, arrivals)))
        page.here = _inserted(page.here, places, [True] * len(arrivals))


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
