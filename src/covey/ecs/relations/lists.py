"""Who is linked to whom, in the order linked: doubly linked lists, threaded through arrays.

A link is a *row* with two *halves*: `2 * row` at its source, and `2 * row + 1` at its target. A
slot has two *lists*: `2 * slot` of the halves that lead out, and `2 * slot + 1` of those that lead
in. A symmetric link leads out of both ends. Row 0 is never used, so half 0 ends a list.

So a change costs the same whatever the size of a list, a link takes 24 bytes, and machine code
walks the very arrays that Python edits. Each change here is made whole or not at all.
"""

from __future__ import annotations

from array import array
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.ecs.storage.slots import cells, grown
from covey.errors import CoveyValueError
from covey.host.interrupts import uninterrupted

MOST_LINKS = (1 << 31) - 2
_SHORT = range(32)
"""A search walks this far along a list, before it makes an index of it."""


class Arrays(NamedTuple):
    owner: NDArray[np.uint32]
    """By half: the list that it is in; 0 in a free row."""
    next: NDArray[np.uint32]
    previous: NDArray[np.uint32]
    """By half. That of a list's first is its last."""
    first: NDArray[np.uint32]
    """By list."""
    run: NDArray[np.uint32]
    """By slot: the length of its outward list if that is known to fill consecutive rows, else 0."""
    copy_at: NDArray[np.uint32]
    """By slot: where `copies` has a true copy of the list of its sources, else 0."""
    copies: NDArray[np.uint32]
    """Such lists' halves, each list followed by a 0. Reading one need not wait for the last."""

    @classmethod
    def empty(cls) -> Arrays:
        return cls(*(np.zeros(length, np.uint32) for length in (2, 2, 2, 2, 1, 1, 1)))


class Lists:
    def __init__(self, symmetric: bool) -> None:
        self.symmetric = symmetric
        self.changes = 0
        """Grows whenever a link comes or goes."""
        self.scattered = 0
        """How many have come or gone since the rows were last grouped by source."""
        self.adopt(Arrays.empty(), 1, array("I"))

    def adopt(self, arrays: Arrays, size: int, free: array[int]) -> None:
        """Put in other contents."""
        self.size = size
        """Rows from here up have never been used."""
        self.free = free
        self.indexes: dict[int, dict[int, int]] = {}
        """For some long lists: the row that leads to each slot."""
        self.changes += 1
        self._point_at(arrays)

    def __len__(self) -> int:
        return self.size - 1 - len(self.free)

    def capacity_for(self, rows: int) -> int:
        """Return the capacity that so many more links call for."""
        size = self.size + rows - len(self.free)
        if size > MOST_LINKS:
            raise CoveyValueError(f"A relation holds at most {MOST_LINKS - 1:,} links in a world.")
        return _roomy(size, self.capacity)

    def reserve(self, rows: int, slot: int) -> None:
        """Make room for so many more links, among the slots up to this one."""
        size, slots = self.capacity_for(rows), _roomy(slot + 1, self.span // 2)
        lengths = (2 * size, 2 * size, 2 * size, 2 * slots, slots, slots, 0)
        uninterrupted(self._point_at, Arrays(*map(grown, self.arrays, lengths)))

    def head(self, number: int) -> int:
        """Return the first half of a list, or 0."""
        half: int = self.first[number] if number < self.span else 0
        return half

    def halves(self, number: int) -> list[int]:
        found, following = [], self.next
        half = self.first[number] if number < self.span else 0
        while half:
            found.append(half)
            half = following[half]
        return found

    def others(self, number: int) -> list[int]:
        """Return the slots at the far ends of a list."""
        found, following, owner = [], self.next, self.owner
        half = self.first[number] if number < self.span else 0
        while half:
            found.append(owner[half ^ 1] >> 1)
            half = following[half]
        return found

    def find(self, source: int, target: int) -> int:
        """Return the row that leads from one slot to another, or 0."""
        number = 2 * source
        if number >= self.span:
            return 0
        if number not in self.indexes:
            half: int = self.first[number]
            following, owner = self.next, self.owner
            for _ in _SHORT:
                if not half or owner[half ^ 1] >> 1 == target:
                    return half >> 1
                half = following[half]
            self.indexes[number] = {owner[h ^ 1] >> 1: h >> 1 for h in self.halves(number)}
        return self.indexes[number].get(target, 0)

    def coming_row(self) -> int:
        return self.free[-1] if self.free else self.size

    def add(self, row: int, source: int, target: int) -> None:
        """Make the `coming_row`, for which there is room, the last link of both its ends."""
        first, previous = self.first, self.previous
        out = 2 * source
        into = 2 * target + (not self.symmetric or source == target)
        # Half 0 has no previous, so the last of an empty list comes out as 0.
        plan = row, out, previous[first[out]], into, previous[first[into]]
        try:
            self._add(*plan)
        except BaseException:
            self._add(*plan)
            raise

    def _add(self, row: int, out: int, last_out: int, into: int, last_in: int) -> None:
        owner, following, previous, first = self.owner, self.next, self.previous, self.first
        for half, number, last in ((2 * row, out, last_out), (2 * row + 1, into, last_in)):
            owner[half], following[half] = number, 0
            if last:
                following[last], previous[half] = half, last
            else:
                first[number] = half
            previous[first[number]] = half
        if self.indexes:
            for number, other in ((out, into), (into, out)):
                if number in self.indexes:
                    self.indexes[number][other >> 1] = row
        if row == self.size:
            self.size += 1
        elif self.free and self.free[-1] == row:
            del self.free[-1]
        self._changed(out >> 1, into >> 1)

    def remove(self, row: int) -> None:
        owner, following, previous = self.owner, self.next, self.previous
        out, into = 2 * row, 2 * row + 1
        places = (
            (out, owner[out], previous[out], following[out], owner[into]),
            (into, owner[into], previous[into], following[into], owner[out]),
        )
        try:
            self._remove(row, places)
        except BaseException:
            self._remove(row, places)
            raise

    def _remove(self, row: int, places: tuple[tuple[int, int, int, int, int], ...]) -> None:
        following, previous, first = self.next, self.previous, self.first
        for half, number, before, after, other in places:
            if first[number] in (half, after):
                first[number] = after
            else:
                following[before] = after
            if neighbour := after or first[number]:
                previous[neighbour] = before
            self.owner[half] = 0
            if number in self.indexes:
                self.indexes[number].pop(other >> 1, None)
                if not neighbour:
                    del self.indexes[number]
        if not self.free or self.free[-1] != row:
            self.free.append(row)
        self._changed(places[0][1] >> 1, places[1][1] >> 1)

    def _changed(self, source: int, target: int) -> None:
        self.run[source] = self.copy_at[target] = 0
        if self.symmetric:
            self.copy_at[source] = 0
        self.changes += 1
        self.scattered += 1

    def _point_at(self, arrays: Arrays) -> None:
        self.arrays = arrays
        views: list[Any] = list(map(cells, arrays))
        self.owner, self.next, self.previous, self.first, self.run, self.copy_at, _ = views
        self.capacity, self.span = len(arrays.owner) // 2, len(arrays.first)


def _roomy(needed: int, held: int) -> int:
    return held if needed <= held else max(needed, held + held // 4 + 16)
