"""Finding entities with NumPy over the store's tables. No query is made, so no index is left."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from covey.core.entities.store import Store
from covey.core.storage.shapes import NOBODY
from covey.core.storage.slots import SLOT_MASK, Int64s
from covey.inspector.messages import Search
from covey.inspector.text import class_key

Mask = NDArray[np.bool_]


def census(store: Store) -> Int64s:
    """Return how many entities have each shape."""
    shape_of = store.shape_of[: store.size]
    # Neighbours mostly share a shape, so there are far fewer runs to count than slots.
    starts = np.flatnonzero(shape_of[1:] != shape_of[:-1]) + 1
    lengths = np.diff(starts, append=len(shape_of))
    counts = np.bincount(shape_of[starts], lengths, len(store.shapes.table)).astype(np.int64)
    counts[NOBODY] = 0
    return counts


def class_counts(store: Store) -> dict[type, int]:
    """Return how many entities have each class, switched on or off."""
    counts: dict[type, int] = {}
    for shape, count in zip(store.shapes.table, census(store).tolist(), strict=True):
        for cls in shape.classes if count else ():
            counts[cls] = counts.get(cls, 0) + count
    return counts


def having(store: Store, classes: Collection[type]) -> Mask:
    """Return, for each slot in use, whether it has any of these exact classes."""
    wanted = [
        number
        for number, shape in enumerate(store.shapes.table)
        if any(cls in classes for cls in shape.classes)
    ]
    shape_of = store.shape_of[: store.size]
    if len(wanted) > 8:
        return np.isin(shape_of, wanted, kind="table")
    mask = np.zeros(store.size, bool)
    for number in wanted:
        mask |= shape_of == number
    return mask


def matching(store: Store, search: Search) -> Mask:
    """Return, for each slot in use, whether it passes the search.

    The text may be part of a name, part of a component's name, or a whole id.
    """
    mask: Mask = store.shape_of[: store.size] != NOBODY
    if search.component:
        mask &= having(store, {cls for cls in store.seen if class_key(cls) == search.component})
    if text := search.text.strip().casefold():
        found = having(store, {cls for cls in store.seen if _is_called(cls, text)})
        ids = [id for id, name in store.tree.names.items() if text in name.casefold()]
        number = text.removeprefix("#")
        if number.isascii() and number.isdigit() and store.alive(int(number)):
            ids.append(int(number))
        found[slots_of(ids)] = True
        mask &= found
    return mask


def slots_of(ids: Collection[int]) -> Int64s:
    return np.fromiter(ids, np.int64, len(ids)) & SLOT_MASK


def _is_called(cls: type, text: str) -> bool:
    """A base class finds its subclasses, as everywhere."""
    return any(text in base.__name__.casefold() for base in cls.__mro__[:-1])
