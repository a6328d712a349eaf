"""`Lookup`: other entities' components, by id."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from covey.core.errors import CoveyTypeError, MissingComponentError
from covey.core.query.selector import Selector

if TYPE_CHECKING:
    from covey.core.entities.store import Store

T = TypeVar("T")


class Lookup(Generic[T]):
    """A system parameter: `id in lookup`, and `lookup[id]` for that entity's live `T`."""

    __slots__ = ("_selector", "_store")

    def __init__(self, store: Store, selector: Selector) -> None:
        self._store = store
        self._selector = selector

    def __contains__(self, id: int) -> bool:
        return self._exact(_as_id(id)) is not None

    def __getitem__(self, id: int) -> T:
        id = _as_id(id)
        cls = self._exact(id)
        if cls is None:
            store, name = self._store, self._selector.required()[0].__name__
            why = f"has no {name} that is switched on and passes the filter"
            raise MissingComponentError(
                f"{store.label(id)} {why if store.alive(id) else 'is dead, or never was'}.\n"
                f"Test `id in lookup` before reading its {name}."
            )
        component: T = self._store.component(id, cls)
        return component

    __iter__ = None  # Or Python would iterate by calling __getitem__(0).

    def _exact(self, id: int) -> Any:
        chosen = self._store.alive(id) and self._store.shape(id).pick(self._selector)
        return chosen[0] if chosen else None


def _as_id(id: Any) -> int:
    try:
        return operator.index(id)
    except TypeError:
        raise CoveyTypeError(f"A Lookup takes an id, not {id!r}. Write entity.id.") from None
