"""`Ledger`: a store's counters and free list, while machine code applies commands.

Python's own are plain attributes, which it reads five times faster than a struct's. So it lends
them for one native call, however many batches that applies, and then takes them back.
"""

from __future__ import annotations

from array import array
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from covey.ecs.storage.slots import SLOT_MASK
from covey.host.structs import Ints, Struct

ROOM = 2048
"""Machine code begins no command with this many freed ids or logged pairs, and none adds more."""
_FEW = 24
"""Ids that are quicker to sort by insertion."""
_DIGIT = 8
_PADDING = memoryview(bytes(8 * ROOM))


class Ledger(Struct):
    size: int
    alive: int
    free: Ints
    free_address: int
    free_count: int
    free_room: int
    lent: int
    """Whether those are the true ones, and the store's are not."""

    walked: int
    """Whether a loop is walking a bitset. It must hear of each departure, so Python makes them."""
    deferred: int
    """Whether Python holds freed ids too, and so must sort them all."""
    freed: Ints
    """The next id of each slot that this batch has emptied."""
    freed_count: int
    tallies: Ints

    log: Ints
    """Pairs of an id and the index of the program that changed it, where Python has more to do."""
    log_count: int
    waiting: int
    """The address of the job whose batch Python is to finish, or 0."""

    def __init__(self) -> None:
        lengths = {"freed": 2 * ROOM, "log": 4 * ROOM, "tallies": 1 << _DIGIT}
        super().__init__(**{name: np.empty(length, np.int64) for name, length in lengths.items()})
        self.appliers: WeakValueDictionary[int, Any] = WeakValueDictionary()
        """By the address of the job."""

    def borrow(self, free: array[int], size: int, alive: int) -> None:
        """Take these over. The free list is padded, so that machine code can add to it."""
        self.size, self.alive, self.free_count = size, alive, len(free)
        self.freed_count = self.log_count = self.waiting = 0
        self.lent = True
        free.frombytes(_PADDING[: 512 + (size & -8)])
        self.free_address, self.free_room = free.buffer_info()
        self._at_free = self.free_address

    def coming_id(self) -> int:
        id: int = self.free[self.free_count - 1] if self.free_count else self.size
        return id

    def has_room(self) -> bool:
        return self.freed_count < ROOM and self.log_count < ROOM

    def may_go_on(self) -> bool:
        return self.has_room() and not self.walked

    def note(self, id: int, index: int) -> None:
        self.log[2 * self.log_count], self.log[2 * self.log_count + 1] = id, index
        self.log_count += 1


def refill(ledger: Ledger) -> bool:
    """End a batch as `Ids.deferring_free` does; return False if that is left to it."""
    count = ledger.freed_count
    if ledger.deferred or ledger.free_count + count > ledger.free_room:
        return False
    top = ledger.free[ledger.free_count :]
    if count <= _FEW:
        _insert(ledger.freed, top, count)
    else:  # An odd number of passes, so that the last one writes `top`.
        source, target, shift = ledger.freed, top, 0
        while ledger.size >> shift or not shift & _DIGIT:
            _distribute(source, target, count, shift, ledger.tallies)
            source, target, shift = target, source, shift + _DIGIT
    ledger.free_count += count
    ledger.freed_count = 0
    return True


def _insert(ids: Ints, ordered: Ints, count: int) -> None:
    """Sort by falling slot."""
    for index in range(count):
        at = index
        while at and ordered[at - 1] & SLOT_MASK < ids[index] & SLOT_MASK:
            ordered[at] = ordered[at - 1]
            at -= 1
        ordered[at] = ids[index]


def _distribute(ids: Ints, ordered: Ints, count: int, shift: int, tallies: Ints) -> None:
    """Sort stably by one digit of the slot, falling."""
    last = (1 << _DIGIT) - 1
    for digit in range(last + 1):
        tallies[digit] = 0
    for index in range(count):
        tallies[(ids[index] & SLOT_MASK) >> shift & last] += 1
    start = count
    for digit in range(last + 1):
        start -= tallies[digit]
        tallies[digit] = start
    for index in range(count):
        digit = (ids[index] & SLOT_MASK) >> shift & last
        ordered[tallies[digit]] = ids[index]
        tallies[digit] += 1
