"""Lending records out as one array: the pool's own memory if they lie together, or else a copy."""

from __future__ import annotations

from functools import cached_property

from covey.ecs.storage.bits import Bits
from covey.ecs.storage.ids import Ids
from covey.ecs.storage.pool import Pool
from covey.ecs.storage.slots import SLOT_MASK, Int64s


class Loan:
    """One class's `records` for the rows of a bitset, or for some of their places, in order.

    Between `begin` and `end` the structure must not change. A copy cannot be told from the pool's
    own memory, as each use of a handle then goes through it.
    """

    def __init__(self, store: Ids, pool: Pool, bits: Bits, some: Int64s | None) -> None:
        self._store, self._pool, self._bits, self._some = store, pool, bits, some
        if some is None:
            words = bits.words()
            self._where = pool.locate_bits(words, bits.mask[words])
        else:
            self._where = pool.locate(some)
        self.records = pool.get(self._where)

    def begin(self) -> None:
        if not isinstance(self._where, slice):
            self._pool.handles.add_copy(self._exchange)

    def end(self) -> None:
        """Write a copy back. It bears being called twice."""
        if not isinstance(self._where, slice):
            start = 0
            for rows in self._where if isinstance(self._where, list) else [self._where]:
                stop = start + (rows.stop - rows.start if isinstance(rows, slice) else len(rows))
                self._pool.put(rows, self.records[start:stop])
                start = stop
            self._pool.handles.drop_copy(self._exchange)
        self.records.flags.writeable = False  # A late write would be lost, or land on someone else.

    @cached_property
    def _places(self) -> Int64s:
        return self._bits.places() if self._some is None else self._some

    def _exchange(self, id: int, written: bool) -> None:
        """Bring one entity's record into the pool, or back out of it once it has been `written`."""
        place, row = self._store.place_at[id & SLOT_MASK], self._pool.row(id & SLOT_MASK)
        at = self._places.searchsorted(place)
        if at < len(self.records) and self._places[at] == place:
            if written:
                self.records[at] = self._pool.data[row]
            else:
                self._pool.data[row] = self.records[at]
