"""The one place that asks the store where things lie. `jit.addressing` reads what it gives.

Every address holds until `store.moves` changes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from covey.core.entities.store import Store
    from covey.core.query.selector import Selector

TABLE, DATA = range(2)
POOL_WIDTH = 2
"""The number of cells that say where a class's records are."""
WORDS, MASK, IDS = range(3)
ROWS_WIDTH = 3
"""The number of cells that open every header, before those of the parameters."""


def address(array: np.ndarray[Any, Any]) -> int:
    return array.ctypes.data


def of_pool(store: Store, cls: type) -> tuple[int, ...]:
    """The `POOL_WIDTH` cells of a packed class."""
    pool = store.pool(cls)
    return address(pool.table), address(pool.data)


def of_mask(store: Store, selector: Selector) -> int:
    """The address of a bit for each slot, set where the entity matches."""
    return address(store.bits(selector).mask)


def of_ids(store: Store) -> int:
    """The address of each slot's id."""
    return address(store.ids)


def slot_count(store: Store) -> int:
    return len(store.ids)


class Rows:
    """The rows that a system runs over, and the `ROWS_WIDTH` cells that say where they are."""

    def __init__(self, store: Store, selector: Selector) -> None:
        self.bits = store.bits(selector)
        self.words = self.bits.words()
        """The numbers of the mask's words that may have a bit set."""
        self.cells = address(self.words), address(self.bits.mask), of_ids(store)
