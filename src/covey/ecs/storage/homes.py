"""Homes: which kind of entity each block of 64 places is for, and which places are taken.

A spawn takes the lowest free place in the blocks of its kind. That depends only on which places
are taken, and not on the order in which they were freed, so a batch of despawns leaves the same
future whether it is made one by one or all at once.
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.ecs.storage.shapes import Kind
from covey.ecs.storage.slots import FULL, WORD, Int64s, Slots, Words, flip, grown, span
from covey.host.structs import BitWords, Int32s, Ints, Struct, lowest

NONE, SHARED = 0, 1
"""The home of a block that is not in use, and of one that holds any mixture of kinds."""
MOST = 1024
"""Further kinds share their blocks, or a world of unique entities would take 64 places for each."""
RESTED = 256
"""The most that `Homes.idle` counts to."""


class Homes(Struct):
    """The first four attributes are state. The others follow from those and from the places."""

    # The arrays of the same names, for one item at a time and for machine code.
    home_at: Int32s
    taken_at: BitWords
    births_at: Ints
    open_at: BitWords
    first_at: Ints
    width: int

    def __init__(self, kinds: list[Kind], home_of: NDArray[Any], taken: Words) -> None:
        super().__init__()
        self.kinds = kinds
        """By home. The first two stand for no kind."""
        self.home_of: NDArray[np.int32] = home_of.astype(np.int32)
        """By block."""
        self.cursor = 0
        """The block that the mending has got to; 0 while there is none."""
        self.idle = RESTED
        """Steps since the last mending ended."""

        self.numbers = {kind: home for home, kind in enumerate(kinds) if home > SHARED}
        self.taken = taken
        """By block, a bit for each place. Place 0 is nobody's, and counts as taken."""
        self.births: Int64s = np.ones(len(taken), np.int64)
        """By block: a number, never 0 where an entity lies, that grows whenever one arrives."""
        self.open: Words = np.zeros(0, np.uint64)
        """For each home, `width` words with a bit for each block that may have a free place."""
        self.first: Int64s = np.zeros(MOST, np.int64)
        """By home: no block below this has a free place."""
        self._copied: tuple[object, list[weakref.ref[Any]]] = None, []
        self.put("first_at", self.first)
        self.cover(len(taken))

    def copy(self) -> Homes:
        made = Homes(self.kinds[:], self.home_of, self.taken.copy())
        made.cursor, made.idle = self.cursor, self.idle
        return made

    def note_copies(self, copies: Sequence[NDArray[Any]]) -> None:
        """Remember a snapshot's copies of the ids and places, so that the next may share them."""
        self._copied = self._version(), list(map(weakref.ref, copies))

    def copies(self) -> list[NDArray[Any]]:
        """Return those, unless they are gone or an entity has arrived or left anywhere since."""
        version, references = self._copied
        found = [each for reference in references if (each := reference()) is not None]
        return found if len(found) == len(references) and version == self._version() else []

    def _version(self) -> object:
        return self.births.sum(), np.bitwise_count(self.taken).sum()

    def cover(self, blocks: int) -> None:
        """Make room for this many blocks, and for a home more."""
        home_of, taken, births = (grown(a, blocks) for a in (self.home_of, self.taken, self.births))
        width = -(-len(taken) // WORD)
        open_ = np.zeros(width << len(self.kinds).bit_length(), np.uint64)
        _mark(open_, width, home_of, np.flatnonzero((taken != FULL) & (home_of != NONE)))
        self.first[:] = 0
        arrays = {"home": home_of, "taken": taken, "births": births, "open": open_}
        views = {f"{name}_at": array for name, array in arrays.items()}
        self.update(**views, home_of=home_of, taken=taken, births=births, open=open_, width=width)

    def number(self, kind: Kind) -> int:
        """Return a kind's home, made if need be. The arrays may then have moved."""
        if kind not in self.numbers:
            if len(self.kinds) == MOST:
                return SHARED
            if len(self.open) <= len(self.kinds) * self.width:
                self.cover(0)
            if self.kinds[-1] != kind:
                self.kinds.append(kind)
            self.numbers[kind] = len(self.kinds) - 1
        return self.numbers[kind]

    # One place. `batch_kernel` calls these in machine code.

    def free_place(self, home: int) -> int:
        """Return the lowest free place of a home, or 0."""
        block: int = self.first_at[home]
        while self.home_at[block] != home or not FULL ^ self.taken_at[block]:
            row, word = home * self.width, block >> 6
            self.open_at[row + word] &= ~(1 << (block & 63))
            while not self.open_at[row + word]:
                word += 1
                if word == self.width:
                    return 0
            self.first_at[home] = block = word << 6 | lowest(self.open_at[row + word])
        return block << 6 | lowest(~self.taken_at[block])

    def occupy(self, place: int) -> None:
        self.taken_at[place >> 6] |= 1 << (place & 63)
        self.births_at[place >> 6] += 1

    def vacate(self, place: int) -> None:
        block = place >> 6
        taken = self.taken_at[block]
        if not FULL ^ taken:
            home = self.home_at[block]
            self.open_at[home * self.width + (block >> 6)] |= 1 << (block & 63)
            if block < self.first_at[home]:
                self.first_at[home] = block
        self.taken_at[block] = taken & ~(1 << (place & 63))

    # Many places

    def free_places(self, home: int, count: int) -> Slots:
        """Return the lowest free places of a home: `count` of them, or all that it has."""
        blocks = np.flatnonzero((self.home_of == home) & (self.taken != FULL))
        free = ~self.taken[blocks]
        enough = np.bitwise_count(free).cumsum(dtype=np.int64).searchsorted(count) + 1
        return span(blocks[:enough], free[:enough])[:count]

    def occupy_many(self, places: Slots) -> None:
        self.births[flip(self.taken, places)] += 1

    def vacate_many(self, places: Slots) -> None:
        self.reopen(flip(self.taken, places))

    def reopen(self, blocks: Int64s) -> None:
        """Note that these blocks may have free places."""
        _mark(self.open, self.width, self.home_of, blocks)
        self.first[self.home_of[blocks]] = 0


def _mark(open_: Words, width: int, home_of: NDArray[np.int32], blocks: Int64s) -> None:
    bits = np.uint64(1) << (blocks & 63).astype(np.uint64)
    np.bitwise_or.at(open_, home_of[blocks].astype(np.int64) * width + (blocks >> 6), bits)
