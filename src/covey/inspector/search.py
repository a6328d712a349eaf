"""Finding entities by name, id or component. No query is made, so no index is left."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from covey.core.components.relation import is_mark
from covey.core.entities.store import Store
from covey.core.storage.census import Mask, having, occupied
from covey.core.storage.slots import SLOT_MASK, Int64s
from covey.inspector.messages import Search
from covey.inspector.text import class_key


def matching(store: Store, search: Search) -> Mask:
    """Return, for each slot in use, whether it passes the search.

    The text may be part of a name, part of a component's name, or a whole id.
    """
    mask = occupied(store)
    if search.component:
        mask &= having(store, {cls for cls in store.seen if class_key(cls) == search.component})
    if text := search.text.strip().casefold():
        found = having(store, {cls for cls in store.seen if _is_called(cls, text)})
        ids = [id for id, name in store.names.by_id.items() if text in name.casefold()]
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
    return not is_mark(cls) and any(text in base.__name__.casefold() for base in cls.__mro__[:-1])
