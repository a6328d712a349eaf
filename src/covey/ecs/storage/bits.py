"""The bitset of the places that match a query: what compiled loops and `arrays()` walk."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from covey.ecs.storage.ids import Ids
from covey.ecs.storage.shapes import Picker
from covey.ecs.storage.slots import (
    WORD,
    Int64s,
    Move,
    Slots,
    Words,
    as_ints,
    flags_of,
    flip,
    grown,
    pack,
    span,
    unpack,
)
from covey.ecs.storage.views import outdated_loop
from covey.host.structs import BitWords, Struct

_WORDS_AT_ONCE = 64


class Bits(Struct):
    """One bit for each place, kept true as changes happen.

    Its `summary` has a bit for each word that is not empty, so that a loop costs by its matches
    and not by the size of the world. Machine code keeps the fields true as well.
    """

    count: int
    mask_at: BitWords
    summary_at: BitWords
    flips: int
    """How many bits machine code has changed."""

    def __init__(self, store: Ids, selector: Picker, mask: Words) -> None:
        super().__init__(count=int(np.bitwise_count(mask).sum()))
        self.mask: Words
        self.summary: Words
        self._bytes: NDArray[np.uint8]
        self._store = store
        self.selector = selector
        self._walks: set[weakref.ref[_Walk]] = set()
        self._point_at(mask)

    def cover(self, places: int) -> None:
        self._point_at(grown(self.mask, places // WORD))

    def words(self) -> Int64s:
        """Return the indexes of the words that are not empty."""
        return flags_of(self.summary).nonzero()[0]

    def places(self) -> Int64s:
        """Return the places that match, in order."""
        if len(self.mask) <= 2 * WORD:
            return flags_of(self._bytes).nonzero()[0]
        words = self.words()
        return unpack(words, self.mask[words])

    def span(self) -> Slots:
        """Return the same, but as a range where they are consecutive."""
        words = self.words()
        return span(words, self.mask[words])

    def slots(self) -> Int64s:
        """Return the slots that match, in the order of their places."""
        return self._store.slots_at(self.places())

    def holds(self, places: Int64s) -> NDArray[np.bool_]:
        """Return, for each place, whether it matches."""
        if len(places) > len(self.mask):
            return flags_of(self._bytes).take(places)
        held: NDArray[np.bool_] = self._bytes.take(places >> 3) >> (places & 7) & 1 != 0
        return held

    def version(self) -> object:
        """Return what stays equal as long as the same slots lie at the places that match."""
        homes = self._store.homes
        return self.mask.tobytes(), homes, homes and homes.births[self.mask != 0].sum()

    def overlaps(self, other: Bits) -> bool:
        return bool((self.mask & other.mask).any())

    def walk(self, places: Int64s | None = None) -> Iterator[int]:
        """Yield the place of each row that matches now, or of these, unless it leaves first."""
        walk = _Walk(self._store)
        if places is None:
            words = self.words()
            walk.words, walk.masks = words, self.mask[words]
        else:
            walk.slots.append(self._store.slots_at(places))
        for walks in (self._walks, self._store.walks):
            walks.add(weakref.ref(walk, walks.discard))
        return walk.run()

    def enter(self, place: int) -> None:
        word = place >> 6
        bits = self.mask_at[word]
        if not bits:
            self.summary_at[word >> 6] |= 1 << (word & 63)
        self.mask_at[word] = bits | 1 << (place & 63)
        self.count += 1

    def exit(self, place: int) -> None:
        word = place >> 6
        self.mask_at[word] = bits = self.mask_at[word] ^ 1 << (place & 63)
        if not bits:
            self.summary_at[word >> 6] ^= 1 << (word & 63)
        self.count -= 1
        if self._walks:
            for walk in self._running():
                walk.leave(place)

    def enter_many(self, places: Slots) -> None:
        flip(self.mask, places)
        self._summarise()
        self.count += len(places)

    def exit_many(self, places: Slots) -> None:
        flip(self.mask, places)
        self._summarise()
        self.count -= len(places)
        for walk in self._running():
            for place in as_ints(places):
                walk.leave(place)

    def move(self, move: Move) -> None:
        for walk in self._running() if self._walks else ():
            walk.list_slots(len(walk.words))
        if (held := move.held(self.mask)) is not None:
            self.mask[move.emptied] = 0
            self.mask[move.words] |= move.arrivals(held)
            self._summarise()

    def refresher(self) -> None:
        return None

    def close(self) -> None:
        for walk in self._running() if self._walks else ():
            walk.outdated = True

    renew = close

    def _running(self) -> list[_Walk]:
        return [found for ref in list(self._walks) if (found := ref()) is not None]

    def _summarise(self) -> None:
        flags = np.packbits(self.mask != 0, bitorder="little")
        self.summary.view(np.uint8)[: len(flags)] = flags

    def _point_at(self, mask: Words) -> None:
        summary = pack(mask != 0)
        self._store.moves += 1
        arrays = {"mask": mask, "summary": summary, "_bytes": mask.view(np.uint8)}
        self.update(mask_at=mask, summary_at=summary, **arrays)


COUNT = list(Bits.declared).index("count")
"""Which cell of a `Bits` that is."""


class _Walk:
    """A loop over the rows that matched when it began. It lists their slots as it comes to them."""

    def __init__(self, store: Ids) -> None:
        self._store = store
        self.slots: deque[Int64s] = deque()
        self.words, self.masks = np.zeros(0, np.int64), np.zeros(0, np.uint64)
        """The rows after `slots`, by place."""
        self._gone: set[int] = set()
        self.outdated = False

    def leave(self, place: int) -> None:
        self._gone.add(self._store.slot_at[place])
        at = self.words.searchsorted(place >> 6)
        if at < len(self.words) and self.words[at] == place >> 6:
            self.masks[at] &= ~np.uint64(1 << (place & 63))

    def list_slots(self, words: int) -> None:
        if words:
            self.slots.append(self._store.slots_at(unpack(self.words[:words], self.masks[:words])))
            self.words, self.masks = self.words[words:], self.masks[words:]

    def run(self) -> Iterator[int]:
        store, gone = self._store, self._gone
        while self.slots or len(self.words):
            if not self.slots:
                self.list_slots(_WORDS_AT_ONCE)
            for slot in self.slots.popleft().tolist():
                if slot not in gone:
                    if self.outdated:
                        raise outdated_loop()
                    yield store.place_at[slot]
