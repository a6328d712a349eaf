"""What is always true of the tables between changes."""

from __future__ import annotations

import numpy as np

from covey.core.storage.slots import SLOT_MASK
from covey.core.storage.tables import Tables


def broken_rule(store: Tables) -> str:
    """Say what is wrong with the tables, or return "". Costs a few NumPy passes over the slots.

    Changes are atomic, so only a second interrupt during the mending of a first can break one.
    """
    ids, shape_of = store.ids[1 : store.size], store.shape_of[1 : store.size]
    alive = ids != 0
    if np.count_nonzero(alive) != store.count or not np.array_equal(alive, shape_of != 0):
        return "its entities and their components do not add up"
    free = np.array(store.free, np.int64) & SLOT_MASK
    if len(free) and (free.max() >= store.size or store.ids[free].any()):
        return "a free slot is in use"
    if len(free) and np.bincount(free).max() > 1:
        return "a slot is free twice"
    slots = np.flatnonzero(alive) + 1 if store.homes else free[:0]
    if not np.array_equal(store.slot_of.take(store.place_of.take(slots)), slots):
        return "two entities lie in one place"
    shapes, shape_at = store.shapes.table, store.shape_at
    for id, parts in store.parts.items():
        if not store.alive(id) or len(parts) != 1 + shapes[shape_at[id & SLOT_MASK]].object_count:
            return f"Entity {id} and its components disagree"
    for table in store.side_tables:
        if not all(map(store.alive, table.ids())):
            return f"its {table.key} refer to a dead entity"
    return ""
