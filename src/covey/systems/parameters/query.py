"""`Query[...]`: a query that the system keeps from run to run."""

from __future__ import annotations

from typing import Any

from covey.core.query.query import Query
from covey.core.query.selector import as_term
from covey.systems.changed.query import ChangedQuery
from covey.systems.parameters.base import Hint, Parameter


class QueryParameter(Parameter):
    annotation = Query
    selects = True
    instead = "Take Lookup[T] or Near[T] to read other entities"

    def __post_init__(self) -> None:
        self._query: Query[Any] = Query(self.context.store, self.selector)

    def keep_to(self, changed: tuple[type, ...]) -> None:
        """Give only the rows in which one of these classes has changed."""
        watch = self.context.watch(self.name, self.selector, changed)
        self._query = ChangedQuery(self._query, watch)

    @classmethod
    def read(cls, hint: Hint) -> tuple[Any, ...]:
        return tuple(as_term(arg, "Query") for arg in hint.held())

    def value(self, dt: float) -> object:
        return self._query
