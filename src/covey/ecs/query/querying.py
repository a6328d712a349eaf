"""`world.query`, with one overload for each count of terms so that checkers infer the rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, overload

from covey.ecs.entities.store import Store
from covey.ecs.query.query import Query, warn_of_namesakes
from covey.ecs.query.selector import Selector, as_term
from covey.errors import CoveyTypeError

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
E = TypeVar("E")
F = TypeVar("F")
G = TypeVar("G")
H = TypeVar("H")

# A class is typed as a callable: `type[T]` would refuse abstract classes and `optional(T)`.
Of = Callable[..., A]


class Querying:
    """The part of a world that makes queries."""

    _store: Store
    _queries: dict[tuple[Any, ...], Query[*tuple[Any, ...]]]

    @overload
    def query(self, a: Of[A], /) -> Query[A]: ...
    @overload
    def query(self, a: Of[A], b: Of[B], /) -> Query[A, B]: ...
    @overload
    def query(self, a: Of[A], b: Of[B], c: Of[C], /) -> Query[A, B, C]: ...
    @overload
    def query(self, a: Of[A], b: Of[B], c: Of[C], d: Of[D], /) -> Query[A, B, C, D]: ...
    @overload
    def query(
        self, a: Of[A], b: Of[B], c: Of[C], d: Of[D], e: Of[E], /
    ) -> Query[A, B, C, D, E]: ...
    @overload
    def query(
        self, a: Of[A], b: Of[B], c: Of[C], d: Of[D], e: Of[E], f: Of[F], /
    ) -> Query[A, B, C, D, E, F]: ...
    @overload
    def query(
        self, a: Of[A], b: Of[B], c: Of[C], d: Of[D], e: Of[E], f: Of[F], g: Of[G], /
    ) -> Query[A, B, C, D, E, F, G]: ...
    @overload
    def query(
        self, a: Of[A], b: Of[B], c: Of[C], d: Of[D], e: Of[E], f: Of[F], g: Of[G], h: Of[H], /
    ) -> Query[A, B, C, D, E, F, G, H]: ...
    @overload
    def query(
        self,
        a: Of[Any],
        b: Of[Any],
        c: Of[Any],
        d: Of[Any],
        e: Of[Any],
        f: Of[Any],
        g: Of[Any],
        h: Of[Any],
        i: Of[Any],
        /,
        *more: Of[Any],
    ) -> Query[*tuple[Any, ...]]: ...
    def query(self, *terms: Any) -> Any:
        """Return the live query for these terms: classes, `optional(T)` or `Entity`.

        Queries are cached, so calling this each frame costs a lookup.
        """
        try:
            return self._queries[terms]
        except (KeyError, TypeError):
            pass
        if not terms:
            raise CoveyTypeError("query() needs a term. For every entity, write query(Entity).")
        query: Query[*tuple[Any, ...]] = Query(self._store, Selector(tuple(map(as_term, terms))))
        warn_of_namesakes(query)
        self._queries[terms] = query
        return query
