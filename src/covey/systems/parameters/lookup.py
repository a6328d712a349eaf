"""`Lookup`: other entities' components, by id."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from covey.compiler.bindings import Binding
from covey.ecs.components.namesakes import explain
from covey.ecs.query import rows
from covey.ecs.query.selector import Selector, component_class
from covey.ecs.storage import addresses
from covey.errors import CoveyTypeError, MissingComponentError
from covey.systems.parameters.base import Hint, Parameter, one_class
from covey.values.hints import EntityId, Mark

if TYPE_CHECKING:
    from covey.compiler.jit.loop import RowLoop
    from covey.ecs.entities.store import Store

T = TypeVar("T")


class Lookup(Generic[T]):
    """A system parameter: `id in lookup`, and `lookup[id]` for that entity's live `T`.

    It has a `len`, and a loop over it gives `(id, component)` in the order of a query's rows.
    """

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
            has = store.shape(id).classes if store.alive(id) else ()
            way_out = explain(self._selector.required()[0], has)
            raise MissingComponentError(
                f"{store.label(id)} {why if store.alive(id) else 'is dead, or never was'}.\n"
                + (way_out or f"Test `id in lookup` before reading its {name}.")
            )
        component: T = self._store.component(id, cls)
        return component

    def __iter__(self) -> Iterator[tuple[EntityId, T]]:
        terms = Mark.ENTITY_ID, *self._selector.terms
        return rows.loop(self._store, self._selector._replace(terms=terms))

    def __len__(self) -> int:
        return rows.count(self._store, self._selector)

    __reversed__ = None  # Or Python would take the numbers below its length for ids.

    def _exact(self, id: int) -> Any:
        chosen = self._store.alive(id) and self._store.shape(id).pick(self._selector)
        return chosen[0] if chosen else None


def _as_id(id: Any) -> int:
    try:
        return operator.index(id)
    except TypeError:
        raise CoveyTypeError(f"A Lookup takes an id, not {id!r}. Write entity.id.") from None


class LookupParameter(Parameter):
    annotation = Lookup
    selects = True

    @classmethod
    def read(cls, hint: Hint) -> tuple[Any, ...]:
        return (component_class(one_class("Lookup", hint.held()), "Lookup"),)

    def value(self, dt: float) -> Lookup[Any]:
        return Lookup(self.context.store, Selector(self.classes, self.filter))

    def binding(self) -> Binding:
        return _LookupBinding(self)


class _LookupBinding(Binding):
    """Its cells are named in `compiler/parameters/lookup.py`."""

    width = 5 + addresses.POOL_WIDTH
    reads_any_row = True

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter.name, parameter.classes)
        self._store, self._selector = parameter.context.store, parameter.selector

    def cells(self) -> Sequence[int]:
        store = self._store
        pool = addresses.of_pool(store, self.classes[0])
        bits = store.bits(self._selector)
        matches = *map(addresses.address, (bits.mask, bits.summary)), bits.address
        return addresses.of_ids(store), addresses.slot_count(store), *matches, *pool

    def argument(self, loop: RowLoop, at: int) -> str:
        from covey.compiler.parameters.lookup import LookupType

        record = loop.build.record(self.classes[0], loop.why_readonly(self.name))
        return loop.handle(self.name, LookupType(record, self.name), loop.cells(at))

    def repeat(self, fault: str, about: Sequence[Any], values: list[int]) -> None:
        if fault == "missing" and about[0] == self.name:
            Lookup[Any](self._store, self._selector)[values[-1]]
