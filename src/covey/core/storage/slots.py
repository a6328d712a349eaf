"""How an id names a slot, and the array arithmetic on slots that storage shares.

An id is `generation << 32 | slot`. An entity keeps its slot for life; the slot's next tenant has
the next generation, so an old id never names it. Slot 0 is never used, which makes id 0 nobody.
"""

from __future__ import annotations

import ctypes
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

SLOT_MASK = 0xFFFF_FFFF
GENERATION = 1 << 32
LAST_GENERATION = (1 << 63) - GENERATION
"""Ids from here up have no successor in an int64, so their slots are retired when they die."""
MAX_SLOTS = (1 << 31) - 64
WORD = 64
"""Slots in one word of a bitset, and in one block of a pool."""

Int64s: TypeAlias = NDArray[np.int64]
Slots: TypeAlias = Int64s | range
"""Distinct slots. A range, with a step of 1, lets bulk work use slices."""

_size_at, _HEAD = ctypes.c_size_t.from_address, object.__basicsize__


def as_index(slots: Slots) -> Int64s | slice:
    """Return what selects these slots from an array that is indexed by slot."""
    return slice(slots.start, slots.stop) if isinstance(slots, range) else slots


def as_array(slots: Slots) -> Int64s:
    return np.arange(slots.start, slots.stop, dtype=np.int64) if isinstance(slots, range) else slots


def as_ints(slots: Slots) -> list[int] | range:
    return slots if isinstance(slots, range) else slots.tolist()


def grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """Return a copy of `array`, padded with zeros to `length`; itself if it is that long."""
    if len(array) >= length:
        return array
    # On a cache line: NumPy promises only 16 bytes, and a compiled move was 20% slower for it.
    size = length * array.itemsize
    raw = np.zeros(size + 64, np.uint8)
    raw = raw[-address(raw) % 64 :][:size]
    raw[: array.nbytes] = array.view(np.uint8)
    return raw.view(array.dtype)


def roomier(count: int, size: int) -> int:
    """Return how many items to make room for when `count`, which take `size` bytes, are too few."""
    return count + 1 + count // (2 if size < 1 << 17 else 12)


def address(array: NDArray[Any]) -> int:
    """Return `array.ctypes.data` in a tenth of its time: NumPy's ABI puts it after the head."""
    return _size_at(id(array) + _HEAD).value


def cells(array: NDArray[Any]) -> Any:
    """Return a view for reading and writing single items, 3 times faster than NumPy's indexing."""
    return array.data
