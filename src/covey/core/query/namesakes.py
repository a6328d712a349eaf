"""Finding the class for whose sake a query misses entities: one that was defined again."""

from __future__ import annotations

from collections.abc import Iterable

from covey.core.components.namesakes import is_replaced, namesake
from covey.core.entities.store import Store
from covey.core.query import rows
from covey.core.query.selector import Maybe, Selector


def classes_of(selector: Selector) -> list[type]:
    """Return every class that a selector names."""
    having, without, any_of = selector.filter
    terms = (term.cls if isinstance(term, Maybe) else term for term in selector.terms)
    named = (*terms, *having, *without, *(cls for group in any_of for cls in group))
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
