"""What a system asks for: its annotations, and its `where`."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import FrameType, FunctionType, MethodType
from typing import Any, TypeVar, cast

from covey.ecs.components.classes import class_behind
from covey.ecs.query.selector import Filter, Selector, component_class, filter_of
from covey.errors import CoveyError, SystemDefinitionError
from covey.systems.changed.watch import OWN_ROWS
from covey.systems.parameters.base import Context, Hint, Parameter
from covey.systems.parameters.registry import KINDS
from covey.systems.parameters.world import QueryParameter
from covey.values.hints import (
    as_written,
    behind_partials,
    declared_signature,
    is_coroutine,
    locals_for,
    nested_classes,
    resolve,
    unwrap,
)

# `where`: narrowing a per-entity system, or one of its parameters.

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
    A NaN equals a NaN. Saves hold the copy too.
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


# Reading a system's annotations, and refusing those that could only be slips.


@dataclass(frozen=True)
class Signature:
    """A system's parameters, and the rows that it runs over: None if it runs once."""

    parameters: tuple[Parameter, ...]
    selector: Selector | None


def default_name(fn: object) -> str:
    fn = behind_partials(fn)
    name = getattr(fn, "__qualname__", None)
    return name if isinstance(name, str) else type(fn).__qualname__


def read_signature(fn: Callable[..., object], name: str, context: Context) -> Signature:
    """Return what a system asks for, or raise `SystemDefinitionError`."""
    function = _function_behind(fn)
    if is_coroutine(function):
        raise SystemDefinitionError(
            f'System "{name}" is a generator or async, so calling it would run none of its body. '
            "Make it a plain function, and keep its progress in a component or resource."
        )
    try:
        declared = declared_signature(fn).parameters.values()
    except (TypeError, ValueError) as error:
        raise SystemDefinitionError(f'System "{name}" has no signature to read: {error}') from None
    bound = fn.keywords if isinstance(fn, functools.partial) else {}
    outer = _class_scope(fn, function)
    parameters = []
    for each in declared:
        if each.name not in bound:
            try:
                parameters.append(_read_parameter(each, function, outer, context))
            except CoveyError as error:
                raise SystemDefinitionError(
                    f'Parameter "{each.name}" of system "{name}": {error}'
                ) from None
    terms = tuple(each.term for each in parameters if each.term is not None)
    narrowing = where_on(fn)
    selector = Selector(terms, narrowing.filter if narrowing else Filter()) if terms else None
    _check_whole(name, parameters, selector, narrowing)
    if selector is not None and narrowing is not None and narrowing.changed:
        context.watch(OWN_ROWS, selector, narrowing.changed)
    return Signature(tuple(parameters), selector)


def _check_whole(
    name: str, parameters: list[Parameter], selector: Selector | None, narrowing: Where | None
) -> None:
    selectors = [each.selector for each in parameters if each.selects]
    for each in selectors if selector is None else (selector, *selectors):
        if barred := each.contradiction():
            raise SystemDefinitionError(
                f'System "{name}" needs {" or ".join(cls.__name__ for cls in barred)} and is also '
                f"without it, so it would never run over a row of {each}. Drop one of the two."
            )
    if selector is None:
        if narrowing is not None:
            raise SystemDefinitionError(
                f'System "{name}" runs once, so @where has no rows to narrow. Give it an Entity or '
                "component parameter, or write Annotated[Query[...], where(...)]."
            )
        return
    for parameter in parameters:
        parameter.check_per_entity(name)


def _read_parameter(
    declared: inspect.Parameter, function: Any, outer: dict[str, type], context: Context
) -> Parameter:
    if declared.kind in (declared.VAR_POSITIONAL, declared.VAR_KEYWORD):
        raise SystemDefinitionError("a system cannot take *args or **kwargs. Name each parameter.")
    if declared.annotation is declared.empty:
        example = "Dt" if declared.name == "dt" else "World" if declared.name == "world" else "..."
        raise SystemDefinitionError(
            "it has no annotation, and that is how a system says what it wants. "
            f"Write {declared.name}: {example}"
        )
    try:
        scope = _scope(declared.annotation, function) | outer
        hint = resolve(declared.annotation, getattr(function, "__globals__", {}), scope)
    except Exception as error:
        raise SystemDefinitionError(
            f"its annotation {as_written(declared.annotation)!r} cannot be resolved ({error}). "
            "Import or define the name at the top of the module, and not under TYPE_CHECKING."
        ) from None
    bare, extras, optional = unwrap(hint)
    parts = Hint(bare, class_behind(bare), typing.get_args(bare), extras)
    kind = next(kind for kind in KINDS if kind.claims(parts))
    classes = kind.read(parts)
    if optional and not kind.may_be_none:
        raise SystemDefinitionError("only a component or a Res can be None. Drop the | None.")
    narrowing = Where(Filter())
    for extra in extras:
        if isinstance(extra, Where):
            if not kind.selects:
                raise SystemDefinitionError(
                    "where() in Annotated narrows a Near, Lookup or Query. "
                    "To narrow the system's own rows, decorate it with @where(...)."
                )
            narrowing = narrowing.narrowed(extra)
    keyword_only = declared.kind is declared.KEYWORD_ONLY
    parameter = kind(context, declared.name, classes, optional, narrowing.filter, keyword_only)
    if narrowing.changed:
        if not isinstance(parameter, QueryParameter):
            raise SystemDefinitionError(
                "changed= narrows a Query, or with @where(...) the system's own rows."
            )
        parameter.keep_to(narrowing.changed)
    return parameter


def _function_behind(fn: Any) -> Any:
    fn = behind_partials(fn)
    if not inspect.isroutine(fn) and "__wrapped__" not in getattr(fn, "__dict__", ()):
        fn = type(fn).__call__
    fn = inspect.unwrap(fn)
    return getattr(fn, "__func__", fn) if inspect.isroutine(fn) else type(fn).__call__


def _class_scope(fn: Any, function: Any) -> dict[str, type]:
    """Return the classes nested beside a method, which its string annotations may use."""
    fn = behind_partials(fn)
    receiver = fn.__self__ if inspect.ismethod(fn) else fn
    home = getattr(function, "__qualname__", "").rpartition(".")[0]
    bases = (receiver if isinstance(receiver, type) else type(receiver)).__mro__
    return next((nested_classes(base) for base in bases if base.__qualname__ == home), {})


def _scope(hint: Any, function: Any) -> dict[str, Any]:
    """Return the local names that a nested function's string annotations may use."""
    code = getattr(function, "__code__", None)
    if code is None:
        return {}
    names: dict[str, Any] = {}
    # A name used only in an annotation is in no closure, but its function may still be running.
    frame: FrameType | None = sys._getframe()
    while frame is not None and "<locals>" in code.co_qualname:
        inside = code.co_qualname.startswith(f"{frame.f_code.co_qualname}.<locals>.")
        if inside and frame.f_globals is function.__globals__:
            names = {**locals_for(hint, frame), **names}
        frame = frame.f_back
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # Not yet assigned.
            names[name] = cell.cell_contents
    return names
