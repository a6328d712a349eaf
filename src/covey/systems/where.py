"""`where`: narrowing a per-entity system, or one of its parameters."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from covey.core.errors import SystemDefinitionError
from covey.core.selector import Filter, filter_of

F = TypeVar("F", bound=Callable[..., object])
Classes = Iterable[Callable[..., object]]

_MARK = "__covey_where__"


class Where:
    """A filter that can decorate a system or sit in `Annotated`."""

    __slots__ = ("filter",)

    def __init__(self, filter: Filter) -> None:
        self.filter = filter

    def __call__(self, fn: F) -> F:
        target = getattr(fn, "__func__", fn)
        setattr(target, _MARK, getattr(target, _MARK, Filter()).narrowed(self.filter))
        return fn


def where(*, having: Classes = (), without: Classes = (), any_of: Classes = ()) -> Where:
    """Narrow a system to entities that have all of `having`, none of `without`, one of `any_of`.

    In `Annotated[Near[Position], where(...)]` it narrows a `Near`, `Lookup` or `Query` parameter.
    """
    given: dict[str, Any] = {"having": having, "without": without, "any_of": any_of}
    for keyword, classes in given.items():
        if isinstance(classes, type):
            raise SystemDefinitionError(
                f"where() takes lists of classes. Write {keyword}=[{classes.__name__}]."
            )
    return Where(filter_of(having, without, tuple(any_of) or None))


def filter_on(fn: object) -> Filter | None:
    """Return what `@where` put on a function, on a partial's function or on a `__call__`."""
    inner = filter_on(fn.func) if isinstance(fn, functools.partial) else None
    own: Filter | None = getattr(fn, _MARK, None) or getattr(type(fn).__call__, _MARK, None)
    return inner.narrowed(own) if inner and own else inner or own
