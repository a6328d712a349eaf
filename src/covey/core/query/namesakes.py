"""Finding the class for whose sake a query misses entities: one that was defined again."""

from __future__ import annotations

from collections.abc import Iterable

from covey.core.components.namesakes import is_replaced, namesake
from covey.core.entities.store import Store
from covey.core.query import rows
from covey.core.query.selector import Selector, required_form


def classes_of(selector: Selector) -> list[type]:
    """Return every class that a selector names."""
    named = (*map(required_form, selector.terms), *selector.filter.classes())
    return [cls for cls in named if isinstance(cls, type)]


def mistaken(store: Store, classes: Iterable[type]) -> type | None:
    """Return the first of these classes in whose place entities have its namesake."""
    for cls in filter(is_replaced, classes):
        others = store.seen
        while (other := namesake(cls, others)) is not None:
            if rows.count(store, Selector((other,))):
                return cls
            others = others - {other}
    return None
