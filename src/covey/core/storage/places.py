"""Places: where in memory each entity's records lie, in a world that is grouped by shape.

Until a world is grouped, an entity's place is its slot. Places are not state: no id, order,
checksum or file depends on them, so `regrouping` is free to choose them for speed alone.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.storage.slots import WORD, Int64s, Slots, as_array, as_index, cells, grown

Int32s = NDArray[np.int32]

_ALIGNED = 256
"""A shape with fewer entities than this shares its words with other such."""


class Places:
    """Each word of 64 places is the home of one shape, which spawns into its free places."""

    def __init__(self, slots: int, places: int, shapes: int) -> None:
        self.size = WORD
        """Places from here up have no home. Word 0 is nobody's."""
        self.place_of: Int32s = np.zeros(slots, np.int32)
        """By slot, and perhaps longer than the ids. That of a free slot means nothing."""
        self.slot_of: Int32s = np.zeros(places, np.int32)
        """By place. A free place holds minus the next one of its home, or 0: a linked list."""
        self.home_of: Int32s = np.zeros(places // WORD, np.int32)
        self.first_free: Int32s = np.zeros(shapes, np.int32)
        """By shape, as is `words_of`."""
        self.words_of: Int32s = np.zeros(shapes, np.int32)
        self.cover(slots, places, shapes)

    @classmethod
    def grouped(
        cls, shape_of: NDArray[Any], counts: Int64s, slots: int
    ) -> tuple[Places, dict[int, tuple[range, Int64s]]]:
        """Return places by shape and then by slot, and for each shape its places and its slots."""
        narrow = shape_of.astype(np.min_scalar_type(len(counts)), copy=False)
        order, ends = np.argsort(narrow, kind="stable"), np.cumsum(counts).tolist()
        used = (np.flatnonzero(counts[1:]) + 1).tolist()
        groups, start = {}, WORD
        for number in sorted(used, key=lambda number: counts[number] < _ALIGNED):
            count = int(counts[number])
            groups[number] = range(start, start + count), order[ends[number - 1] : ends[number]]
            start += count + (-count % WORD if count >= _ALIGNED else 0)
        made = cls(slots, start + -start % WORD, len(counts))
        made.size = len(made.slot_of)
        for number, (places, group) in groups.items():
            made.assign(group, places)
            made.home_of[places.start >> 6 : -(-places.stop // WORD)] = number
            made.words_of[number] = -(-len(places) // WORD)
            if len(places) >= _ALIGNED:
                made.offer(range(places.stop, places.stop + -places.stop % WORD), number)
        return made, groups

    def cover(self, slots: int = 0, places: int = 0, shapes: int = 0) -> None:
        """Make room for as many slots, places and shapes."""
        lengths = slots, places, places // WORD, shapes, shapes
        self._adopt([grown(*pair) for pair in zip(self.arrays(), lengths, strict=True)])

    def copy(self) -> Places:
        made = object.__new__(Places)
        made.size = self.size
        made._adopt([array.copy() for array in self.arrays()])
        return made

    def renumber(self, numbers: list[int]) -> None:
        """Follow the shapes to other numbers, for which there is room."""
        new = np.array(numbers, np.int32)
        self.home_of[:] = new[self.home_of]
        for by_shape in (self.first_free, self.words_of):
            old = by_shape[: len(new)].copy()
            by_shape[:] = 0
            by_shape[new[: len(old)]] = old

    def of(self, slots: Slots) -> Slots:
        """Return the places of these slots: a range if they follow each other."""
        places = self.place_of[as_index(slots)]
        if len(places) and places[-1] - places[0] == len(places) - 1:  # noqa: SIM102
            if (places[1:] > places[:-1]).all():
                return range(int(places[0]), int(places[-1]) + 1)
        return places.astype(np.int64)

    def assign(self, slots: Slots, places: Slots) -> None:
        # Casting first is faster than casting while scattering.
        self.place_of[as_index(slots)] = as_array(places).astype(np.int32)
        self.slot_of[as_index(places)] = as_array(slots)

    def offer(self, places: Slots, shape: int) -> None:
        """Make these the next free places of a shape."""
        if len(places):
            chain = as_array(places)
            self.slot_of[chain[:-1]] = -chain[1:]
            self.slot_at[int(chain[-1])] = -self.first_at[shape]
            self.first_at[shape] = int(chain[0])

    # An interrupt in the rest can at worst lose a free place, until the next regrouping.

    def take(self, shape: int) -> int:
        """Return a free place of a shape, or 0."""
        place: int = self.first_at[shape]
        self.first_at[shape] = -self.slot_at[place]
        return place

    def vacate(self, place: int, slot: int) -> None:
        if self.slot_at[place] == slot:
            home = self.home_at[place >> 6]
            self.slot_at[place] = -self.first_at[home]
            self.first_at[home] = place

    def vacate_many(self, slots: Int64s) -> None:
        places = np.sort(self.place_of[slots][self.slot_of[self.place_of[slots]] == slots])
        homes = self.home_of[places >> 6]
        for run in np.split(places, np.flatnonzero(homes[1:] != homes[:-1]) + 1):
            if len(run):
                self.offer(run.astype(np.int64), self.home_at[int(run[0]) >> 6])

    def arrays(self) -> list[Int32s]:
        return [self.place_of, self.slot_of, self.home_of, self.first_free, self.words_of]

    def _adopt(self, arrays: list[Int32s]) -> None:
        names = "place_of slot_of home_of first_free words_of"
        views = "place_at slot_at home_at first_at words_at"
        both = (*arrays, *map(cells, arrays))
        vars(self).update(zip(f"{names} {views}".split(), both, strict=True))  # All or none.

    place_at: Any
    slot_at: Any
    home_at: Any
    first_at: Any
    words_at: Any
