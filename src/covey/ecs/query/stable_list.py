"""A sorted list that loops walk at the speed of a plain list while it is being changed."""

from __future__ import annotations

import weakref
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import compress, count
from typing import Any, NoReturn

from covey.ecs.storage.views import outdated_loop

_MOST_INSERTS = 128
"""An insert moves pointers; a rebuild touches every row, and costs about this many inserts."""


class _Page:
    """Three lists of one length: sorted keys, their rows, and whether each is still here."""

    __slots__ = ("here", "index", "keys", "lease", "rows", "start")

    def __init__(self, keys: list[int], rows: list[Any], here: list[bool]) -> None:
        self.keys = keys
        self.rows = rows
        self.here = here
        self.start = 0
        """Every row before this one is a gap."""
        self.index: dict[int, int] | None = None
        """Once a retired page's rows have changed their keys: where each is, by its present key."""
        self.lease: Callable[[], _Lease | None] = lambda: None
        """Gives None unless a loop over this page is running."""

    def find(self, key: int) -> int | None:
        """Return where a retired page has the row of this key."""
        if self.index is not None:
            at = self.index.get(key)
            return at if at is not None and self.here[at] else None
        at = bisect_left(self.keys, key)
        return at if at < len(self.keys) and self.keys[at] == key and self.here[at] else None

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
        else:
            page = self._page
            at = bisect_left(page.keys, key)
            page.here[at] = False
            page.rows[at] = None
            self._gaps += 1
        if self._retired:
            self._tell_retired(key, None, False)

    def remake(self, key: int) -> None:
        """Make a row anew, in its place."""
        if key not in self.pending:
            self._page.rows[bisect_left(self._page.keys, key)] = self._make(key)
        if self._retired:
            self._tell_retired(key, self._make(key), True)

    def rekey(self, old: list[int], new: list[int]) -> None:
        """Give rows other keys. A running loop still visits each in its turn."""
        self._retire()
        retired, self._retired = self._retired, []
        for key in old:
            self.remove(key)
        self.pending.update(new)
        self._retired = retired
        for page in retired:
            if (index := page.index) is None:
                index = page.index = dict(zip(page.keys, count()))
            found = [(key, index.pop(was, None)) for was, key in zip(old, new, strict=True)]
            index.update((key, at) for key, at in found if at is not None)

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
            if (at := page.find(key)) is not None:
                page.rows[at], page.here[at] = row, here

    def _retire(self) -> None:
        """Leave the page to the loops that are in it, if any, and go on with a copy."""
        page = self._page
        self._retired = [each for each in (page, *self._retired) if each.lease()]
        if page.lease():
            self._page = _Page(page.keys[:], page.rows[:], page.here[:])

    def _settle(self) -> None:
        if self._page.lease():
            self._retire()
        page = self._page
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
            at = bisect_left(keys, key)
            if at == len(keys) or here[at]:
                at -= 1
                if at < 0 or here[at]:
                    others.append(key)
                    continue
            keys[at] = key
            rows[at] = make(key)
            here[at] = True
        self._gaps -= len(arrivals) - len(others)
        return others

    def _splice(self, arrivals: list[int]) -> None:
        page = self._page
        indexes = [bisect_left(page.keys, key) for key in arrivals]
        page.keys = _inserted(page.keys, indexes, arrivals)
        page.rows = _inserted(page.rows, indexes, list(map(self._make, arrivals)))
        page.here = _inserted(page.here, indexes, [True] * len(arrivals))


def _inserted(old: list[Any], indexes: list[int], items: list[Any]) -> list[Any]:
    if len(items) <= _MOST_INSERTS:
        for at, item in zip(reversed(indexes), reversed(items), strict=True):
            old.insert(at, item)
        return old
    new: list[Any] = []
    done = 0
    for at, item in zip(indexes, items, strict=True):
        new += old[done:at]
        new.append(item)
        done = at
    new += old[done:]
    return new
