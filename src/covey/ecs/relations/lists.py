"""Who is linked to whom, in the order linked: doubly linked lists, threaded through arrays.

A link is a *row* with two *halves*: `2 * row` at its source, and `2 * row + 1` at its target. A
slot has two *lists*: `2 * slot` of the halves that lead out, and `2 * slot + 1` of those that lead
in. A symmetric link leads out of both ends. Row 0 is never used, so half 0 ends a list.

So a change costs the same whatever the size of a list, a link takes 28 bytes, and machine code
edits the very arrays that Python does. Each change here is made whole or not at all.
"""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from covey.ecs.storage.slots import cells, grown
from covey.errors import CoveyValueError
from covey.host.interrupts import uninterrupted
from covey.host.structs import Struct

UInt32s: TypeAlias = Annotated[Any, "uint32"]
Neighbours = tuple[int, int, int]
"""A half's list, and the halves before and after it."""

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


class Lists(Struct):
    # Those of `arrays`, for one item at a time and for machine code.
    owner: UInt32s
    next: UInt32s
    previous: UInt32s
    first: UInt32s
    run: UInt32s
    copy_at: UInt32s
    rows: int
    slots: int
    """What there is room for. Python reads `capacity` and `span`, which is quicker."""

    symmetric: int
    size: int
    """Rows from here up have never been used."""
    free: UInt32s
    spare: int
    """How many of those rows are free. The last is used first."""
    changes: int
    """Grows whenever a link comes or goes."""
    unindexed: int
    """Whether machine code has made changes, which `indexes` lack."""

    def __init__(self, symmetric: bool) -> None:
        super().__init__()
        self.symmetric, arrays = symmetric, Arrays.empty()
        self.adopt(arrays, 1, arrays.run[:0])
        self.scattered, self._indexes_last = 0, True

    @property
    def scattered(self) -> int:
        """How many links have come or gone since the rows were last grouped by source."""
        return self.changes - self._grouped

    @scattered.setter
    def scattered(self, count: int) -> None:
        self._grouped: int = self.changes - count

    def adopt(self, arrays: Arrays, size: int, free: NDArray[Any]) -> None:
        """Put in other contents."""
        self.size, self.spare = size, len(free)
        self.indexes: dict[int, dict[int, int]] = {}
        """For some long lists: the row that leads to each slot."""
        self.changes += 1
        self._point_at(arrays, free)

    def __len__(self) -> int:
        return self.size - 1 - self.spare

    def free_rows(self) -> NDArray[np.uint32]:
        return self.array("free")[: self.spare]

    def capacity_for(self, rows: int) -> int:
        """Return the capacity that so many more links call for."""
        size = self.size + rows - self.spare
        if size > MOST_LINKS:
            raise CoveyValueError(f"A relation holds at most {MOST_LINKS - 1:,} links in a world.")
        return _roomy(size, self.capacity)

    def make_room(self, rows: int, slot: int) -> None:
        """Make room for so many more links, among the slots up to this one."""
        size, slots = self.capacity_for(rows), _roomy(slot + 1, self.span // 2)
        lengths = (2 * size, 2 * size, 2 * size, 2 * slots, slots, slots, 0)
        uninterrupted(self._point_at, Arrays(*map(grown, self.arrays, lengths)), self.free_rows())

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
        elif not self.unindexed:
            return self.indexes[number].get(target, 0)
        return self._find_among_many(source, target)

    def _find_among_many(self, source: int, target: int) -> int:
        number = 2 * source
        if self.unindexed:
            self.indexes.clear()
            self.unindexed, self._indexes_last = False, False
        if 2 * target >= self.span:
            return 0
        if not self._indexes_last and (half := self.search(source, target, len(_SHORT))) >= 0:
            return half >> 1
        self.indexes[number] = {self.owner[h ^ 1] >> 1: h >> 1 for h in self.halves(number)}
        return self.indexes[number].get(target, 0)

    def add(self, row: int, source: int, target: int) -> None:
        """Make the `coming_row`, for which there is room, the last link of both its ends."""
        first, previous = self.first, self.previous
        out, into = 2 * source, self.entered(source, target)
        # Half 0 has no previous, so the last of an empty list comes out as 0.
        last_out, last_in = previous[first[out]], previous[first[into]]
        try:
            self.thread(row, out, last_out, into, last_in)
            if self.indexes:
                self._index(out, into, row)
        except BaseException:
            self.thread(row, out, last_out, into, last_in)
            self._index(out, into, row)
            raise

    def remove(self, row: int) -> None:
        out, into = self.neighbours(2 * row), self.neighbours(2 * row + 1)
        try:
            self.unthread(row, out, into)
            if self.indexes:
                self._index(out[0], into[0], 0)
        except BaseException:
            self.unthread(row, out, into)
            self._index(out[0], into[0], 0)
            raise

    def _index(self, out: int, into: int, row: int) -> None:
        """Note the row between two lists, or with 0 that there is none."""
        for number, other in ((out, into), (into, out)):
            if number not in self.indexes:
                continue
            if row:
                self.indexes[number][other >> 1] = row
            elif self.first[number]:
                self.indexes[number].pop(other >> 1, None)
            else:
                del self.indexes[number]

    def _point_at(self, arrays: Arrays, free: NDArray[Any]) -> None:
        capacity, span = len(arrays.owner) // 2, len(arrays.first)
        stack = np.zeros(capacity, np.uint32)
        stack[: len(free)] = free
        named = dict(zip(Arrays._fields[:-1], arrays, strict=False), free=stack)
        vars(self).update(zip(named, map(cells, named.values()), strict=True))
        self.aim(**named)
        self.arrays, self.capacity, self.span = arrays, capacity, span
        self.rows, self.slots = capacity, span // 2

    # `link_kernel` calls these in machine code. There `>>` keeps a number unsigned, and `//` not.

    def far(self, half: int) -> int:
        """Return the slot at the other end."""
        slot: int = self.owner[half ^ 1] // 2
        return slot

    def entered(self, source: int, target: int) -> int:
        """Return the list of its target's that a link is in."""
        return 2 * target + (not self.symmetric or source == target)

    def search(self, source: int, target: int, most: int) -> int:
        """Return the source's half of a link, or 0; or -1 if both lists are longer than `most`."""
        out: int = self.first[2 * source]
        into: int = self.first[self.entered(source, target)]
        for _ in range(most + 1):  # From both ends in step, so that the shorter list decides.
            if not (out and into):
                return 0
            if self.far(out) == target:
                return out
            if self.far(into) == source:
                return into ^ 1
            out, into = self.next[out], self.next[into]
        return -1

    def coming_row(self) -> int:
        spare = self.spare
        row: int = self.free[spare - 1] if spare else self.size
        return row

    def neighbours(self, half: int) -> Neighbours:
        return self.owner[half], self.previous[half], self.next[half]

    def thread(self, row: int, out: int, last_out: int, into: int, last_in: int) -> None:
        """Put a row after the last halves of two lists. It bears repeating, as `unthread` does."""
        owner, following, previous, first = self.owner, self.next, self.previous, self.first
        for side in range(2):
            half, number, last = (
                2 * row + side,
                into if side else out,
                last_in if side else last_out,
            )
            owner[half], following[half] = number, 0
            if last:
                following[last], previous[half] = half, last
            else:
                first[number] = half
            previous[first[number]] = half
        spare = self.spare
        if not spare:
            self.size = max(self.size, row + 1)
        elif self.free[spare - 1] == row:
            self.spare = spare - 1
        self._changed(out, into)

    def unthread(self, row: int, out: Neighbours, into: Neighbours) -> None:
        following, previous, first = self.next, self.previous, self.first
        half = 2 * row
        for number, before, after in (out, into):
            if first[number] == half or first[number] == after:
                first[number] = after
            else:
                following[before] = after
            if after or first[number]:
                previous[after or first[number]] = before
            self.owner[half] = 0
            half += 1
        spare = self.spare
        if not spare or self.free[spare - 1] != row:
            self.free[spare], self.spare = row, spare + 1
        self._changed(out[0], into[0])

    def _changed(self, out: int, into: int) -> None:
        self.run[out // 2] = self.copy_at[into // 2] = 0
        if self.symmetric:
            self.copy_at[out // 2] = 0
        self.changes += 1


def _roomy(needed: int, held: int) -> int:
    return held if needed <= held else max(needed, held + held // 4 + 16)
