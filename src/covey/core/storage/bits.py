"""The bitset of the slots that match a query: what compiled loops and `arrays()` walk."""

from __future__ import annotations

import weakref
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from covey.core.storage.ids import Ids
from covey.core.storage.shapes import Picker
from covey.core.storage.slots import WORD, Int64s, Slots, as_index, as_ints, cells, grown
from covey.core.storage.views import outdated_loop

_WORDS_AT_ONCE = 64


class _Departures:
    """The slots that stopped matching since one loop began."""

    def __init__(self) -> None:
        self.slots: set[int] = set()
        self.everyone = False


class Bits:
    """One bit for each slot, kept true as changes happen."""

    def __init__(self, store: Ids, selector: Picker, hits: NDArray[np.bool_]) -> None:
        self._store = store
        self.selector = selector
        self.count = int(np.count_nonzero(hits))
        self._words: Int64s | None = None
        self._loops: set[weakref.ref[_Departures]] = set()
        self._point_at(np.packbits(hits, bitorder="little").view("<u8"))

    def cover(self, capacity: int) -> None:
        self._point_at(grown(self.mask, capacity // WORD))

    def words(self) -> Int64s:
        """Return the sorted indexes of the words that may hold a match.

        A loop over these costs by its matches and not by the size of the world. When the list
        goes out of date, `store.moves` changes.
        """
        if self._words is None:
            occupied = self.mask != 0
            self._listed = occupied.tobytes()
            self._words = np.flatnonzero(occupied)
            self._thin = len(self._words) // 2
        return self._words

    def slots(self) -> Int64s:
        """Return the slots that match, sorted."""
        words = self.words()
        return _unpack(words, self.mask[words])

    def overlaps(self, other: Bits) -> bool:
        words = self.words()
        return bool((self.mask[words] & other.mask[words]).any())

    def span(self) -> Slots:
        """Return the same as `slots`, but as a range where they are consecutive."""
        if not self.count:
            return range(0)
        words = self.words()
        words = words[self.mask[words] != 0]
        low, high = int(self.mask[words[0]]), int(self.mask[words[-1]])
        start = int(words[0]) * WORD + (low & -low).bit_length() - 1
        stop = int(words[-1]) * WORD + high.bit_length()
        return range(start, stop) if stop - start == self.count else self.slots()

    def walk(self) -> Iterator[int]:
        """Yield the slots that match now, but not those that stop matching before their turn."""
        departures = _Departures()
        self._loops.add(weakref.ref(departures, self._loops.discard))
        words = self.words()
        return _walk(words, self.mask[words], departures)

    def enter(self, slot: int) -> None:
        self._bytes[slot >> 3] |= 1 << (slot & 7)
        self.count += 1
        if self._words is not None and not self._listed[slot >> 6]:
            self._outdate()

    def exit(self, slot: int) -> None:
        self._bytes[slot >> 3] ^= 1 << (slot & 7)
        self.count -= 1
        if self.count < self._thin:
            self._outdate()
        if self._loops:
            for departures in self._running():
                departures.slots.add(slot)

    def enter_many(self, slots: Slots) -> None:
        self._flip(slots)
        self.count += len(slots)
        self._outdate()

    def exit_many(self, slots: Slots) -> None:
        self._flip(slots)
        self.count -= len(slots)
        if self.count < self._thin:
            self._outdate()
        for departures in self._running():
            departures.slots.update(as_ints(slots))

    def refresher(self) -> None:
        return None

    def close(self) -> None:
        for departures in self._running():
            departures.everyone = True

    def _running(self) -> list[_Departures]:
        return [found for ref in list(self._loops) if (found := ref()) is not None]

    def _flip(self, slots: Slots) -> None:
        if isinstance(slots, range) or len(slots) > len(self.mask):
            flags = np.zeros(len(self.mask) * WORD, bool)
            flags[as_index(slots)] = True
            self.mask ^= np.packbits(flags, bitorder="little").view("<u8")
        else:
            np.bitwise_xor.at(self.mask, slots >> 6, np.uint64(1) << (slots & 63).astype(np.uint64))

    def _point_at(self, mask: NDArray[np.uint64]) -> None:
        self._outdate()
        self.mask, self._bytes = mask, cells(mask.view(np.uint8))

    def _outdate(self) -> None:
        self._store.moves += 1
        self._words = None
        self._thin = 0


def _unpack(words: Int64s, masks: NDArray[np.uint64]) -> Int64s:
    found = np.flatnonzero(np.unpackbits(masks.view(np.uint8), bitorder="little").view(bool))
    if len(words) and words[-1] == len(words) - 1:
        return found
    slots: Int64s = words[found >> 6] << 6 | found & 63
    return slots


def _walk(words: Int64s, masks: NDArray[np.uint64], departures: _Departures) -> Iterator[int]:
    gone = departures.slots
    for start in range(0, len(words), _WORDS_AT_ONCE):
        part = slice(start, start + _WORDS_AT_ONCE)
        for slot in _unpack(words[part], masks[part]).tolist():
            if slot not in gone:
                if departures.everyone:
                    raise outdated_loop()
                yield slot
