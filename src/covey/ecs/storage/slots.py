"""How an id names a slot, and the array arithmetic on slots that storage shares.

An id is `generation << 32 | slot`. An entity keeps its slot for life; the slot's next tenant has
the next generation, so an old id never names it. Slot 0 is never used, which makes id 0 nobody.
"""

from __future__ import annotations

import functools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from covey.host.memory import address as address

SLOT_MASK = 0xFFFF_FFFF
GENERATION = 1 << 32
LAST_GENERATION = (1 << 63) - GENERATION
"""Ids from here up have no successor in an int64, so their slots are retired when they die."""
MAX_SLOTS = (1 << 31) - 64
WORD = 64
"""Places in one word of a bitset, and in one block of a pool."""
FULL = (1 << WORD) - 1
_PIECE = np.arange(1 << 15, dtype=np.int32)

Int64s: TypeAlias = NDArray[np.int64]
Slots: TypeAlias = Int64s | range
"""Distinct slots, or places. A range, with a step of 1, lets bulk work use slices."""
Words: TypeAlias = NDArray[np.uint64]


def as_index(slots: Slots) -> Int64s | slice:
    """Return what selects these slots from an array that is indexed by slot."""
    return slice(slots.start, slots.stop) if isinstance(slots, range) else slots


def as_array(slots: Slots) -> Int64s:
    return np.arange(slots.start, slots.stop, dtype=np.int64) if isinstance(slots, range) else slots


def as_ints(slots: Slots) -> list[int] | range:
    return slots if isinstance(slots, range) else slots.tolist()


def assign(array: NDArray[Any], at: Slots, numbers: Slots) -> None:
    """Do `array[at] = numbers`, in pieces that fit the cache: fresh memory takes twice as long."""
    for start in range(0, len(at), len(_PIECE)):
        index, piece = as_index(at[start : start + len(_PIECE)]), numbers[start:][: len(_PIECE)]
        if isinstance(piece, range):
            array[index] = _PIECE[: len(piece)] + piece.start
        else:
            array[index] = piece.astype(array.dtype, copy=False)  # Faster than as it scatters.


def consecutive(numbers: NDArray[Any]) -> Slots:
    """Return distinct numbers as a range if they follow each other."""
    spans = len(numbers) and numbers[-1] - numbers[0] == len(numbers) - 1
    if spans and (numbers[1:] > numbers[:-1]).all():
        return range(int(numbers[0]), int(numbers[-1]) + 1)
    return numbers.astype(np.int64)


def pack(flags: NDArray[np.bool_]) -> Words:
    """Return a bit for each flag, in whole words."""
    packed = np.packbits(flags, bitorder="little")
    return grown(packed, len(packed) + -len(packed) % 8).view(np.uint64)


def flags_of(bits: NDArray[Any]) -> NDArray[np.bool_]:
    """Return a flag for each bit, which undoes `pack`."""
    return np.unpackbits(bits.view(np.uint8), bitorder="little").view(bool)


def unpack(words: Int64s, masks: Words) -> Int64s:
    """Return the numbers of the bits that are set in the words with these rising indexes."""
    found = flags_of(masks).nonzero()[0]
    if len(words) and words[-1] - words[0] == len(words) - 1:
        found += words[0] << 6
    else:
        found += ((words - np.arange(len(words))) << 6).repeat(np.bitwise_count(masks))
    return found


def span(words: Int64s, masks: Words) -> Slots:
    """Return the same for words that are not empty, but as a range where they are consecutive."""
    if not len(words):
        return range(0)
    low, high = int(masks[0]), int(masks[-1])
    start = int(words[0]) * WORD + (low & -low).bit_length() - 1
    stop = int(words[-1]) * WORD + high.bit_length()
    together = stop - start == np.bitwise_count(masks).sum()
    return range(start, stop) if together else unpack(words, masks)


def flip(mask: Words, places: Slots) -> Int64s:
    """Invert these bits of a mask. Return the indexes of the words changed, perhaps repeated."""
    if isinstance(places, range):
        words = np.arange(places.start >> 6, -(-places.stop // WORD) if places else 0)
        flags = np.zeros(len(words) * WORD, bool)
        flags[places.start & 63 :][: len(places)] = True
        mask[words] ^= pack(flags)
        return words
    if len(places) > len(mask):
        flags = np.zeros(len(mask) * WORD, bool)
        flags[places] = True
        mask ^= (changed := pack(flags))
        return changed.nonzero()[0]
    np.bitwise_xor.at(mask, places >> 6, np.uint64(1) << (places & 63).astype(np.uint64))
    return places >> 6


class Move:
    """The entities of some words, each going from its `old` place to its `new` one."""

    def __init__(self, emptied: Int64s, old: Int64s, words: Int64s, landing: Int64s) -> None:
        """`landing` has each one's bit among those of `words`, which may be in any order."""
        self.emptied, self.old, self.words, self.landing = emptied, old, words, landing
        self.new: Int64s = words.take(landing >> 6) << 6 | landing & 63
        self.refilled: NDArray[np.bool_] = np.isin(words, emptied, kind="table")
        """For each of `words`, whether it is one of those emptied."""

    @functools.cached_property
    def _leaving(self) -> Int64s:
        leaving: Int64s = self.old - (self.emptied[0] << 6)
        return leaving

    def held(self, mask: Words) -> NDArray[np.bool_] | None:
        """Return, for each, whether its old place is set in a mask; None if none is."""
        if not np.count_nonzero(mask.take(self.emptied)):
            return None
        return flags_of(mask[self.emptied[0] : self.emptied[-1] + 1]).take(self._leaving)

    def arrivals(self, which: NDArray[np.bool_] | bool = True) -> Words:
        """Return, for each of `words`, the bits of the new places of some of the entities."""
        flags = np.zeros(len(self.words) * WORD, bool)
        flags[self.landing] = which
        return pack(flags)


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
    return count + 1 + count // (2 if size < 1 << 17 else 16)


def cells(array: NDArray[Any]) -> Any:
    """Return a view for reading and writing single items, 3 times faster than NumPy's indexing."""
    return array.data
