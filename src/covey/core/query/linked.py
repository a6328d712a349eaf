"""The rows of a query that are linked to a target. They are looked up, and no index is kept."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from covey.core.entities.store import Store
from covey.core.query.rows import RowReader
from covey.core.query.selector import Selector
from covey.core.relations.table import IN
from covey.core.storage.slots import SLOT_MASK
from covey.core.storage.views import outdated_loop

Conditions = tuple[tuple[type, int], ...]
"""Relations, each with the id of the target that a row must be linked to."""


def holds(store: Store, selector: Selector, conditions: Conditions, id: int) -> bool:
    """Return whether an id, alive or not, is among the rows."""
    if not store.alive(id) or store.shape_in(id & SLOT_MASK).pick(selector) is None:
        return False
    for cls, target in conditions:
        if not (store.alive(target) and store.links.table(cls, "").find(id, target)):
            return False
    return True


def ids(store: Store, selector: Selector, conditions: Conditions) -> list[int]:
    """Return the rows' ids, by place."""
    (cls, target), others = conditions[0], conditions[1:]
    sources = store.links.table(cls, "").others(target, IN) if store.alive(target) else []
    sources.sort(key=lambda id: store.place_at[id & SLOT_MASK])
    return [id for id in sources if holds(store, selector, others, id)]


def loop(store: Store, selector: Selector, conditions: Conditions) -> Iterator[Any]:
    read, begun = RowReader(store, selector).read, ids(store, selector, conditions)
    replacements = store.links.replacements

    def walk() -> Iterator[Any]:
        for id in begun:
            if store.links.replacements != replacements:
                raise outdated_loop()
            if holds(store, selector, conditions, id):
                yield read(store.place_at[id & SLOT_MASK])

    return walk()
