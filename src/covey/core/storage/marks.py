"""Marks: packed tags that a side table keeps true, so that queries can filter by what it holds."""

from __future__ import annotations

from covey.core.storage import changes
from covey.core.storage.edges import Edge, Op
from covey.core.storage.slots import SLOT_MASK
from covey.core.storage.tables import Tables


def edge(store: Tables, id: int, mark: type, on: bool) -> Edge:
    """Return the edge that gives or takes a mark, to tell which hooks that concerns."""
    return store.edge(store.shape_at[id & SLOT_MASK], Op.ADD if on else Op.REMOVE, (mark,))


def put(store: Tables, id: int, mark: type, on: bool) -> None:
    """Give or take a mark, and call no hook. For a step of an atomic change."""
    if (mark in store.shape_in(id & SLOT_MASK).classes) != on:
        changes.follow(store, id, edge(store, id, mark, on), None)
