"""Where the records of a query's rows lie, for a loop that reads the pools themselves."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.packed import layout_of
from covey.ecs.storage.bits import Bits
from covey.ecs.storage.shapes import Selection
from covey.ecs.storage.slots import Int64s
from covey.ecs.storage.tables import Tables

_NO_RECORDS = np.empty(0)


class JoinColumn(NamedTuple):
    """One class of a `Join`."""

    records: NDArray[Any]
    """All of the pool's, live and writable. A tag or an object class has none."""
    at: Int64s
    """For each row, which of them is its own; -1 if it lacks the class or has it switched off."""
    held: int
    """How many rows have the class."""


class Join:
    """The rows of a selector by rising id, with a `JoinColumn` for each of its optional `classes`.

    It is a view that only notes that something changed, so a still world pays nothing for it.
    Machine code does not tell it, which would cost a Python call a row: it reads the `flips`.
    """

    def __init__(self, store: Tables, selector: Selection, classes: tuple[type, ...]) -> None:
        self._store, self.selector, self._classes = store, selector, classes
        self._moves = -1
        self._bits: Bits
        self._flips = 0

    def is_stale(self) -> bool:
        """Whether what `read` last gave must not be used any more."""
        return self._moves != self._store.moves or self._flips != self._bits.flips

    def read(self) -> tuple[Int64s, dict[type, JoinColumn]]:
        """Return the ids and the columns. Call `keep` once they have replaced the last."""
        store = self._store
        if store.view(self) is None:
            store.add_view(self, self)
        self._moves, self._bits = -1, store.bits(self.selector)
        slots = self._bits.slots()
        ids = store.ids[slots]
        order = ids.argsort(kind="stable")  # Quick on rising runs, which these mostly are.
        ids, slots = ids[order], slots[order]
        numbers = store.shape_of[slots]
        present = np.bincount(numbers).nonzero()[0].tolist()
        holders: dict[tuple[int, ...], Int64s] = {}
        places, columns = np.asarray(store.places_of(slots), np.int64), {}
        blocks, spots = places >> 6, places & 63
        nobody = JoinColumn(_NO_RECORDS, np.full(len(ids), -1, np.int64), 0)
        for cls in self._classes:
            having = tuple(n for n in present if store.shapes.table[n].active(cls))
            pool = store.pool(cls) if having and (it := layout_of(cls)) and it.fields else None
            if not having:
                columns[cls] = nobody
            elif pool is not None and len(having) == len(present):
                starts = np.left_shift(pool.table, 6, dtype=np.int64)
                columns[cls] = JoinColumn(pool.data, starts.take(blocks) | spots, len(ids))
            else:
                if having not in holders:
                    has = np.zeros(present[-1] + 1, bool)
                    has[list(having)] = True
                    holders[having] = has[numbers].nonzero()[0]
                rows, at = holders[having], nobody.at.copy()
                at[rows] = 0 if pool is None else np.asarray(pool.locate(places[rows]))
                columns[cls] = JoinColumn(_NO_RECORDS if pool is None else pool.data, at, len(rows))
        return ids, columns

    def keep(self) -> None:
        self._flips, self._moves = self._bits.flips, self._store.moves

    def close(self, *_: object) -> None:
        self._moves = -1

    enter = exit = enter_many = exit_many = move = close

    def renew(self) -> None:
        pass

    def refresher(self) -> Callable[[int], None]:
        return self.close
