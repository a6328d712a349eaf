"""Where things lie, for machine code. The compiler's `jit.addressing` reads what this gives.

Every address holds until `store.moves` changes.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from covey.core.storage.shapes import Selection
from covey.core.storage.tables import Tables

TABLE, DATA = range(2)
POOL_WIDTH = 2
"""The number of cells that say where a class's records are."""
WORDS, MASK, IDS = range(3)
ROWS_WIDTH = 3
"""The number of cells that open every header, before those of the parameters."""


def address(array: np.ndarray[Any, Any]) -> int:
    return array.ctypes.data


def of_pool(store: Tables, cls: type) -> tuple[int, ...]:
    """The `POOL_WIDTH` cells of a packed class."""
    pool = store.pool(cls)
    return address(pool.table), address(pool.data)


def of_mask(store: Tables, selector: Selection) -> int:
    """The address of a bit for each slot, set where the entity matches."""
    return address(store.bits(selector).mask)


def of_ids(store: Tables) -> int:
    """The address of each slot's id."""
    return address(store.ids)


def slot_count(store: Tables) -> int:
    return len(store.ids)


class Rows:
    """The rows that a system runs over, and the `ROWS_WIDTH` cells that say where they are."""

    def __init__(self, store: Tables, selector: Selection) -> None:
        self.bits = store.bits(selector)
        self.words = self.bits.words()
        """The numbers of the mask's words that may have a bit set."""
        self.cells = address(self.words), address(self.bits.mask), of_ids(store)
