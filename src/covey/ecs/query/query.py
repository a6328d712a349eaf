"""`Query`: the live set of entities that have certain components."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Generic, Self, TypeVar, TypeVarTuple, overload

import numpy as np

from covey.ecs.components import namesakes
from covey.ecs.components.namesakes import is_replaced, namesake
from covey.ecs.components.packed import layout_of
from covey.ecs.entities.entity import Entity, target_id
from covey.ecs.entities.store import Store
from covey.ecs.events.subscriptions import Subscription
from covey.ecs.query import arrays, frames, hooks, rows
from covey.ecs.query.rows import Conditions
from covey.ecs.query.selector import Maybe, Selector, filter_of, required_form
from covey.ecs.storage import bulk
from covey.ecs.storage.slots import SLOT_MASK, Int64s, as_array
from covey.errors import CoveyTypeError, CoveyValueError

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class Query(Generic[*Ts]):
    """One row for each entity that matches: a tuple, or with one term the bare value.

    Changes apply at once, also inside a loop. A loop visits each row that matched when it began at
    most once, skips those that have stopped matching, and leaves new ones for the next loop.
    """

    __slots__ = ("_linked", "_narrower", "_selector", "_store")

    def __init__(self, store: Store, selector: Selector, linked: Conditions = ()) -> None:
        self._linked = linked
        self._store = store
        self._selector = selector
        self._narrower: dict[tuple[str, tuple[Any, ...]], Self] = {}

    def having(self, *classes: Callable[..., object]) -> Self:
        """Return the query narrowed to entities with all of these."""
        return self._narrowed("having", classes)

    def without(self, *classes: Callable[..., object]) -> Self:
        """Return the query narrowed to entities with none of these."""
        return self._narrowed("without", classes)

    def any_of(self, *classes: Callable[..., object]) -> Self:
        """Return the query narrowed to entities with any of these."""
        return self._narrowed("any_of", classes)

    def linked(self, cls: Callable[..., object], target: Entity) -> Self:
        """Return the query narrowed to entities that link to this target.

        It costs the number of those, and keeps no index. It takes no hooks: see `world.on_link`.
        """
        store = self._store
        condition = store.links.table(cls, "linked()").cls, target_id(store, target, "linked()")
        return type(self)(store, self._selector, (*self._linked, condition))

    @overload
    def __iter__(self: Query[T]) -> Iterator[T]: ...
    @overload
    def __iter__(self) -> Iterator[tuple[*Ts]]: ...  # type: ignore[overload-cannot-match]
    def __iter__(self) -> Iterator[Any]:
        if self._linked:
            return rows.linked_loop(self._store, self._selector, self._linked)
        return rows.loop(self._store, self._selector)

    def __len__(self) -> int:
        return len(self._linked_ids()) if self._linked else rows.count(self._store, self._selector)

    def __contains__(self, entity: Entity) -> bool:
        if not isinstance(entity, Entity):
            raise CoveyTypeError(f"... in {self._selector} takes an Entity, not {entity!r}.")
        ours = entity._store is self._store
        return ours and rows.holds(self._store, self._selector, self._linked, entity.id)

    @overload
    def first(self: Query[T]) -> T | None: ...
    @overload
    def first(self) -> tuple[*Ts] | None: ...  # type: ignore[overload-cannot-match]
    def first(self) -> Any:
        """Return the row that a loop would visit first, or None."""
        return next(iter(self), None)

    @overload
    def single(self: Query[T]) -> T: ...
    @overload
    def single(self) -> tuple[*Ts]: ...  # type: ignore[overload-cannot-match]
    def single(self) -> Any:
        """Return the one row, or raise if there are none or several."""
        if len(self) != 1:
            cls = mistaken(self._store, classes_of(self._selector))
            raise CoveyValueError(
                f"{self._text()} has {len(self):,} rows, and single() needs exactly one. "
                + (namesakes.defined_again(cls) if cls else "Use first(), or loop over it.")
            )
        return self.first()

    def despawn(self) -> int:
        """Despawn the entities that match now, with their descendants; return how many matched."""
        store = self._store
        store.check_unlocked()
        ids = (
            self._linked_ids()
            if self._linked
            else store.ids_at(store.bits(self._selector).places())
        )
        bulk.despawn_all(store, ids)
        return len(ids)

    def arrays(self) -> AbstractContextManager[Any]:
        """Lend the packed terms as structured arrays, and an `Entity` term as the ids.

        Zero-copy where the rows lie together, and otherwise written back at the end of the block.
        Inside it, structural changes raise. The arrays must not outlive it.
        A tuple field is a sub-array, or has the fields `f0`, `f1`... if its types differ.
        """
        return arrays.lend(
            self._store, self._selector, self._linked_places if self._linked else None
        )

    def frame(self) -> Any:
        """Return a copy of the rows as a pandas `DataFrame`, indexed by id.

        Each field is a column, `Class.field`. An enum gives its name, and an `Entity` its id.
        An absent optional term gives missing values. Private and `Transient` fields are left out.
        """
        return frames.frame(self._store, self._selector, self._ids())

    def on_enter(
        self, fn: Callable[[*Ts], object], reset: Callable[[], object] | None = None
    ) -> Subscription:
        """Call `fn(*row)` for each row there now, and for each that starts to match.

        After a load or restore, `reset()` is called if given, and then `fn` for every row.
        """
        return hooks.subscribe(self._store, self._hookable(), fn, entering=True, reset=reset)

    def on_exit(self, fn: Callable[[*Ts], object]) -> Subscription:
        """Call `fn(*row)` just before a row stops matching, while all of it can still be read."""
        return hooks.subscribe(self._store, self._hookable(), fn, entering=False, reset=None)

    def __repr__(self) -> str:
        return f"<{self._text()}>"

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _repr_html_(self) -> str:
        return frames.query_html(self._text(), self._store, self._selector, self._ids())

    def _ids(self) -> Int64s:
        return self._linked_ids() if self._linked else self._store.matching_ids(self._selector)

    def _text(self) -> str:
        calls = (f".linked({cls.__name__}, {self._store.label(id)})" for cls, id in self._linked)
        return f"{self._selector}{''.join(calls)}"

    def _linked_ids(self) -> Int64s:
        return np.array(rows.linked_ids(self._store, self._selector, self._linked), np.int64)

    def _linked_places(self) -> Int64s:
        return as_array(self._store.places_of(self._linked_ids() & SLOT_MASK))

    def _hookable(self) -> Selector:
        if self._linked:
            name = self._linked[0][0].__name__
            raise CoveyTypeError(
                f"{self._text()} takes no hooks. Use world.on_link({name}, fn) or on_unlink, "
                "which are told the target."
            )
        return self._selector

    def _narrowed(self, how: str, classes: tuple[Any, ...]) -> Self:
        try:
            return self._narrower[how, classes]
        except (KeyError, TypeError):
            pass
        terms, old = self._selector
        selector = Selector(terms, old.narrowed(filter_of(**{how: classes})))
        query = type(self)(self._store, selector, self._linked)
        warn_of_namesakes(query)
        self._narrower[how, classes] = query
        return query


def warn_of_namesakes(query: Query[*Ts]) -> None:
    """Warn if a new query names a class that was defined again since entities were given it."""
    if (cls := mistaken(query._store, classes_of(query._selector))) is not None:
        namesakes.warn(
            f"{query._selector} does not see the {cls.__name__} that entities have.", cls
        )


def query_parts(query: Query[*Ts]) -> tuple[Store, Selector, Conditions]:
    """Return what a query is made from."""
    return query._store, query._selector, query._linked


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


def frame_taker(query: Query[*tuple[Any, ...]]) -> Callable[[], Any]:
    """Return `query.frame`, or where it can be had, what gives a `frames.RawFrame` instead."""
    selector = query._selector
    optional = any(isinstance(term, Maybe) for term in selector.terms)
    if query._linked or optional or not all(map(layout_of, selector.required())):
        return query.frame
    return frames.raw_frames(query._store, selector)
