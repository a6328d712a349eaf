"""The bitset of the slots that match a query: what compiled loops and `arrays()` walk."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from covey.core.storage.ids import Ids
from covey.core.storage.places import Places
from covey.core.storage.shapes import Picker
from covey.core.storage.slots import WORD, Int64s, Slots, address, as_index, as_ints, cells, grown
from covey.core.storage.views import outdated_loop

_WORDS_AT_ONCE = 64


class _Departures:
    """The slots that stopped matching since one loop began."""

    def __init__(self) -> None:
        self.slots: set[int] = set()
        self.everyone = False


MASK, COUNT, LISTED, THIN, STALE = range(5)
"""The cells of a bitset's `state`, which machine code keeps true as well."""


class Bits:
    """One bit for each slot, kept true as changes happen."""

    by_place = False
    """Whether it serves a loop that would go by place in a grouped world."""

    def __init__(self, store: Ids, selector: Picker, hits: NDArray[np.bool_]) -> None:
        self._store = store
        self.selector = selector
        self.state = np.zeros(5, np.int64)
        self.cells = cells(self.state)
        self.cells[COUNT] = int(np.count_nonzero(hits))
        self._words: Int64s | None = None
        self._loops: set[weakref.ref[_Departures]] = set()
        self._point_at(np.packbits(hits, bitorder="little").view("<u8"))

    @property
    def count(self) -> int:
        count: int = self.cells[COUNT]
        return count

    def cover(self, capacity: int) -> None:
        self._point_at(grown(self.mask, capacity // WORD))

    def in_use(self) -> bool:
        """Return whether a loop may still be running."""
        return bool(self._loops)

    def words(self) -> Int64s:
        """Return the sorted indexes of the words that may hold a match.

        A loop over these costs by its matches and not by the size of the world. When the list
        goes out of date, `store.moves` changes.
        """
        if self._words is None:
            # A small world's are all listed, so that its list is never out of date.
            small = len(self.mask) * WORD <= self._store.LARGE
            occupied = np.ones(len(self.mask), bool) if small else self.mask != 0
            words = np.flatnonzero(occupied)
            self._listed, self._thin = cells(occupied), 0 if small else len(words) // 2
            self.cells[LISTED], self.cells[THIN], self._words = (
                address(occupied),
                self._thin,
                words,
            )
        return self._words

    def slots(self) -> Int64s:
        """Return the slots that match, sorted."""
        words = self.words()
        return unpack(words, self.mask[words])

    def holds(self, slots: Int64s) -> NDArray[np.bool_]:
        """Return, for each slot, whether it matches."""
        return np.unpackbits(self.mask.view(np.uint8), bitorder="little").view(bool).take(slots)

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

    def walk(self, slots: Int64s | None = None) -> Iterator[int]:
        """Yield the slots that match now, or these of them, unless they leave before their turn."""
        departures = _Departures()
        for loops in (self._loops, self._store.walks):
            loops.add(weakref.ref(departures, loops.discard))
        if slots is not None:
            return _walk([slots], departures)
        words = self.words()
        masks = self.mask[words]
        parts = (slice(at, at + _WORDS_AT_ONCE) for at in range(0, len(words), _WORDS_AT_ONCE))
        return _walk((unpack(words[part], masks[part]) for part in parts), departures)

    def enter(self, slot: int) -> None:
        self._bytes[slot >> 3] |= 1 << (slot & 7)
        self.cells[COUNT] += 1
        if self._words is not None and not self._listed[slot >> 6]:
            self.outdate()

    def exit(self, slot: int) -> None:
        self._bytes[slot >> 3] ^= 1 << (slot & 7)
        self.cells[COUNT] = count = self.cells[COUNT] - 1
        if count < self._thin:
            self.outdate()
        if self._loops:
            for departures in self._running():
                departures.slots.add(slot)

    def enter_many(self, slots: Slots) -> None:
        self._flip(slots)
        self.cells[COUNT] += len(slots)
        self.outdate()

    def exit_many(self, slots: Slots) -> None:
        self._flip(slots)
        self.cells[COUNT] -= len(slots)
        if self.count < self._thin:
            self.outdate()
        for departures in self._running():
            departures.slots.update(as_ints(slots))

    def refresher(self) -> None:
        return None

    def close(self) -> None:
        for departures in self._running() if self._loops else ():
            departures.everyone = True

    renew = close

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
        self.outdate()
        self.mask, self._bytes, self.cells[MASK] = mask, cells(mask.view(np.uint8)), address(mask)

    def outdate(self) -> None:
        """Have the list of words made anew."""
        self._store.moves += 1
        self._thin = 0
        self._words, self.cells[LISTED], self.cells[THIN], self.cells[STALE] = None, 0, 0, 0


class PlacedBits(Bits):
    """The same with one bit for each place, in a grouped world. It is told slots all the same."""

    def __init__(self, store: Ids, places: Places, selector: Picker, held: Iterable[Slots]) -> None:
        """`held` gives the places that match."""
        self._places, self.by_place = places, True
        hits = np.zeros(len(places.slot_of), bool)
        for some in held:
            hits[as_index(some)] = True
        super().__init__(store, selector, hits)

    def enter(self, slot: int) -> None:
        Bits.enter(self, self._places.place_at[slot])

    def exit(self, slot: int) -> None:
        Bits.exit(self, self._places.place_at[slot])

    def enter_many(self, slots: Slots) -> None:
        super().enter_many(self._places.of(slots))

    def exit_many(self, slots: Slots) -> None:
        super().exit_many(self._places.of(slots))

    def breaks(self) -> int:
        """Return how often a dense loop over these is cut, beyond the few times that it must be."""
        words = self.words()
        cuts = np.count_nonzero(~self.mask[words]) + 2 * np.count_nonzero(np.diff(words) > 1)
        return max(int(cuts) - 8 - len(words) // 64, 0)

    def move(self, old: int, new: int) -> None:
        Bits.enter(self, new)
        Bits.exit(self, old)


def unpack(words: Int64s, masks: NDArray[np.uint64]) -> Int64s:
    """Return the numbers of the bits that are set in these words."""
    found = np.flatnonzero(np.unpackbits(masks.view(np.uint8), bitorder="little").view(bool))
    if len(words) and words[-1] - words[0] == len(words) - 1:
        found += words[0] << 6
        return found
    slots: Int64s = words[found >> 6] << 6 | found & 63
    return slots


def _walk(parts: Iterable[Int64s], departures: _Departures) -> Iterator[int]:
    gone = departures.slots
    for part in parts:
        for slot in part.tolist():
            if slot not in gone:
                if departures.everyone:
                    raise outdated_loop()
                yield slot
