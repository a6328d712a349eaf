"""`Query[...]`: a query that the system keeps from run to run."""

from __future__ import annotations

from typing import Any

from covey.core.query.query import Query
from covey.core.query.selector import as_term
from covey.systems.parameters.base import Hint, Parameter


class QueryParameter(Parameter):
    annotation = Query
    selects = True
    instead = "Take Lookup[T] or Near[T] to read other entities"

    def __post_init__(self) -> None:
        self._query = Query[Any](self.context.store, self.selector)

    @classmethod
    def read(cls, hint: Hint) -> tuple[Any, ...]:
        return tuple(as_term(arg, "Query") for arg in hint.held())

    def value(self, dt: float) -> object:
        return self._query
