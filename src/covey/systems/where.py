"""`where`: narrowing a per-entity system, or one of its parameters."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from types import FunctionType, MethodType
from typing import Any, TypeVar, cast

from covey.core.errors import SystemDefinitionError
from covey.core.query.selector import Filter, component_class, filter_of

F = TypeVar("F", bound=Callable[..., object])
Classes = Iterable[Callable[..., object]]

_MARK = "__covey_where__"
_SOURCES = "__covey_narrows__"
_METHODS = (MethodType, staticmethod, classmethod)


class Where:
    """A filter that can decorate a system or sit in `Annotated`."""

    __slots__ = ("changed", "filter")

    def __init__(self, filter: Filter, changed: tuple[type, ...] = ()) -> None:
        self.filter, self.changed = filter, changed

    def narrowed(self, other: Where) -> Where:
        if self.changed and other.changed:
            raise SystemDefinitionError(
                "changed= is given twice. Put the classes in one list: a change to any counts."
            )
        return Where(self.filter.narrowed(other.filter), self.changed or other.changed)

    def __call__(self, fn: F) -> F:
        # On a copy where possible, or narrowing one function in two ways would add up.
        narrowed: Any = fn
        target: Any = fn.__func__ if isinstance(fn, _METHODS) else fn
        if isinstance(target, FunctionType):
            narrowed = target = _clone(target)
            if isinstance(fn, _METHODS):
                receiver = (fn.__self__,) if isinstance(fn, MethodType) else ()
                narrowed = cast("Any", type(fn))(target, *receiver)
        setattr(target, _MARK, (_mark_on(target) or Where(Filter())).narrowed(self))
        return cast("F", narrowed)


def _clone(fn: FunctionType) -> FunctionType:
    clone = FunctionType(fn.__code__, fn.__globals__, fn.__name__, fn.__defaults__, fn.__closure__)
    for name in (*functools.WRAPPER_ASSIGNMENTS, "__kwdefaults__"):
        setattr(clone, name, getattr(fn, name))
    if getattr(fn, "__annotate__", None) is None:  # From 3.14, those that were assigned by hand.
        clone.__annotations__ = fn.__annotations__
    vars(clone).update(vars(fn))
    vars(clone)[_SOURCES] = (fn, *vars(fn).get(_SOURCES, ()))
    return clone


def _mark_on(holder: object) -> Where | None:
    found = getattr(holder, _MARK, None)
    return found if isinstance(found, Where) else None


def reference_key(reference: object) -> object:
    """Return a key for a system's label or function. No `__eq__` or `__hash__` is asked."""
    if isinstance(reference, MethodType):
        return id(reference.__self__), reference_key(reference.__func__)
    return reference if isinstance(reference, str) else id(reference)


def keys_of(fn: object) -> list[object]:
    """Return the `reference_key` of `fn`, and of each function that `where` made it of."""
    if isinstance(fn, MethodType):
        return [(id(fn.__self__), key) for key in keys_of(fn.__func__)]
    sources = vars(fn).get(_SOURCES, ()) if isinstance(fn, FunctionType) else ()
    return [id(each) for each in (fn, *sources)]


def where(
    *, having: Classes = (), without: Classes = (), any_of: Classes = (), changed: Classes = ()
) -> Where:
    """Narrow a system to entities that have all of `having`, none of `without`, one of `any_of`.

    `changed` keeps the rows in which one of those components is new to the system, or differs from
    when it last ended. That costs a copy of them, and a comparison with it in each run.
    In `Annotated[Near[Position], where(...)]` it narrows a `Near`, `Lookup` or `Query` parameter.
    """
    given: dict[str, Any] = {
        "having": having,
        "without": without,
        "any_of": any_of,
        "changed": changed,
    }
    for keyword, classes in given.items():
        if isinstance(classes, type):
            raise SystemDefinitionError(
                f"where() takes lists of classes. Write {keyword}=[{classes.__name__}]."
            )
        if not isinstance(classes, Iterable):
            raise SystemDefinitionError(f"where() takes lists of classes, not {keyword}={classes}.")
    watched = tuple(component_class(cls, "changed") for cls in changed)
    return Where(filter_of(having, without, tuple(any_of) or None), watched)


def where_on(fn: object) -> Where | None:
    """Return what `@where` put on a function, on a partial's function or on a `__call__`."""
    inner = where_on(fn.func) if isinstance(fn, functools.partial) else None
    own = _mark_on(fn) or _mark_on(type(fn).__call__)
    return inner.narrowed(own) if inner and own else inner or own
