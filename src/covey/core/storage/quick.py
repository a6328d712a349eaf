"""One packed component added or removed along a known edge that no hook hears.

These do what `changes` does in a quarter of the time, by knowing so much less.
"""

from __future__ import annotations

from typing import Any

from covey.core.storage import changes, placing
from covey.core.storage.edges import Edge
from covey.core.storage.pool import Pool
from covey.core.storage.tables import Tables

_new: Any = object.__new__


def add_packed(
    store: Tables, id: int, slot: int, edge: Edge, pool: Pool, component: object
) -> bool:
    """Return false, having done nothing, if `changes.add` is needed after all."""
    places, place = store.places, slot
    if store.id_at[slot] != id or store.swollen:
        return False
    if places is not None:
        if placing.should_move(places, slot, edge.target):
            return False
        place = places.place_at[slot]
    record = pool.layout.record(component)
    try:
        if (block := pool.table_at[place >> 6]) and pool.bytes is not None:
            pool.pack(pool.bytes, (block << 6 | place & 63) * pool.itemsize, *record)
        elif record:
            pool.write_at(place, record)
        store.shape_at[slot] = edge.target
        for update in edge.updates:
            update(slot)
    except BaseException as error:
        changes.finish_following(store, error, id, edge, {pool.layout.cls: record})
    return True


def remove_packed(store: Tables, id: int, slot: int, edge: Edge, pool: Pool) -> Any:
    """Return a copy of the component, which a living entity has."""
    if pool.bytes is None or store.places is not None:
        component = pool.value(slot)
    else:
        at = (pool.table_at[slot >> 6] << 6 | slot & 63) * pool.itemsize
        pool.layout.fill(component := _new(pool.layout.cls), pool.unpack(pool.bytes, at))
    try:
        if slot in pool.handles.by_slot:
            pool.handles.release(slot)
        store.shape_at[slot] = edge.target
        for update in edge.updates:
            update(slot)
    except BaseException as error:
        changes.finish_following(store, error, id, edge, None)
    return component
