"""Reading a system's annotations, and refusing those that could only be slips."""

from __future__ import annotations

import contextlib
import functools
import inspect
import random
import sys
import typing
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any

from covey.compiler.spec import Parameter, Role
from covey.core.base import WorldBase
from covey.core.components.classes import class_behind, is_built_in
from covey.core.components.packed import layout_of
from covey.core.entities.entity import Entity
from covey.core.errors import CoveyError, SystemDefinitionError
from covey.core.query.query import Query
from covey.core.query.selector import Filter, Maybe, Selector, Term, as_term, component_class
from covey.core.reflect.hints import Mark, is_coroutine, locals_for, nested_classes, resolve, unwrap
from covey.core.resources import Resources
from covey.core.rng import Rng
from covey.systems.clock import Time
from covey.systems.commands import Commands
from covey.systems.inbox import Events
from covey.systems.lookup import Lookup
from covey.systems.near import Near
from covey.systems.where import Where, filter_on

_BARE: dict[object, Role] = {Entity: Role.ENTITY, Rng: Role.RNG, Commands: Role.COMMANDS}
_GENERIC: dict[object, Role] = {
    Query: Role.QUERY,
    Events: Role.EVENTS,
    Lookup: Role.LOOKUP,
    Near: Role.NEAR,
}
_OF_THE_WORLD: dict[type, str] = {
    Time: "world.time",
    Resources: "world.resources",
    random.Random: "world.random; or take rng: Rng",
}
IN_ROW = (Role.COMPONENT, Role.ENTITY, Role.ENTITY_ID)


@dataclass(frozen=True)
class Signature:
    """A system's parameters, and the rows that it runs over: None if it runs once."""

    parameters: tuple[Parameter, ...]
    selector: Selector | None


def default_name(fn: object) -> str:
    while isinstance(fn, functools.partial):
        fn = fn.func
    name = getattr(fn, "__qualname__", None)
    return name if isinstance(name, str) else type(fn).__qualname__


def read_signature(fn: Callable[..., object], name: str) -> Signature:
    """Return what a system asks for, or raise `SystemDefinitionError`."""
    function = _function_behind(fn)
    if is_coroutine(function):
        raise SystemDefinitionError(
            f'System "{name}" is a generator or async, so calling it would run none of its body. '
            "Make it a plain function, and keep its progress in a component or resource."
        )
    try:
        declared = inspect.signature(fn).parameters.values()
    except (TypeError, ValueError) as error:
        raise SystemDefinitionError(f'System "{name}" has no signature to read: {error}') from None
    bound = fn.keywords if isinstance(fn, functools.partial) else {}
    outer = _class_scope(fn, function)
    parameters = []
    for each in declared:
        if each.name not in bound:
            try:
                parameters.append(_read_parameter(each, function, outer))
            except CoveyError as error:
                raise SystemDefinitionError(
                    f'Parameter "{each.name}" of system "{name}": {error}'
                ) from None
    terms = tuple(_term(parameter) for parameter in parameters if parameter.role in IN_ROW)
    narrowing = filter_on(fn)
    selector = Selector(terms, narrowing or Filter()) if terms else None
    _check_whole(name, parameters, selector, narrowing)
    return Signature(tuple(parameters), selector)


def _check_whole(
    name: str, parameters: list[Parameter], selector: Selector | None, narrowing: Filter | None
) -> None:
    reading = (Role.QUERY, Role.LOOKUP, Role.NEAR)
    selectors = [Selector(each.classes, each.filter) for each in parameters if each.role in reading]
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
    if any(parameter.role is Role.EVENTS for parameter in parameters):
        raise SystemDefinitionError(
            f'System "{name}" runs for each entity, so it cannot take Events: with no rows they '
            "would be lost. Read them in a system that runs once, and give it a Query or Lookup."
        )


def _term(parameter: Parameter) -> Term:
    if parameter.role is Role.COMPONENT:
        return Maybe(parameter.classes[0]) if parameter.optional else parameter.classes[0]
    return Entity if parameter.role is Role.ENTITY else Mark.ENTITY_ID


def _read_parameter(
    declared: inspect.Parameter, function: Any, outer: dict[str, type]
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
            f"its annotation {declared.annotation!r} cannot be resolved ({error}). Import or "
            "define the name at the top of the module, and not under TYPE_CHECKING."
        ) from None
    bare, extras, optional = unwrap(hint)
    role, classes = _read_hint(bare, extras)
    if optional and role not in (Role.COMPONENT, Role.RESOURCE):
        raise SystemDefinitionError("only a component or a Res can be None. Drop the | None.")
    keyword_only = declared.kind is declared.KEYWORD_ONLY
    parameter = Parameter(declared.name, role, classes, optional, keyword_only=keyword_only)
    for extra in extras:
        if isinstance(extra, Where):
            if role not in (Role.QUERY, Role.LOOKUP, Role.NEAR):
                raise SystemDefinitionError(
                    "where() in Annotated narrows a Near, Lookup or Query. "
                    "To narrow the system's own rows, decorate it with @where(...)."
                )
            parameter = replace(parameter, filter=parameter.filter.narrowed(extra.filter))
    return parameter


def _read_hint(bare: Any, extras: tuple[object, ...]) -> tuple[Role, tuple[Any, ...]]:
    cls, args = class_behind(bare), typing.get_args(bare)
    if Mark.DT in extras:
        return Role.DT, ()
    if Mark.ENTITY_ID in extras:
        return Role.ENTITY_ID, ()
    if Mark.RESOURCE in extras:
        return Role.RESOURCE, (_one_class("Res", (bare,)),)
    if cls is None or is_built_in(cls) or (args and cls.__module__ == "collections.abc"):
        raise SystemDefinitionError(_not_a_component(bare))
    if cls in _OF_THE_WORLD:
        raise SystemDefinitionError(
            f"{cls.__name__} is not a component. Take world: World, and use {_OF_THE_WORLD[cls]}."
        )
    if issubclass(cls, WorldBase):
        return Role.WORLD, ()
    if cls in _BARE:
        return _BARE[cls], ()
    role = _GENERIC.get(cls, Role.COMPONENT)
    if role is Role.COMPONENT:
        return role, (cls,)
    if not args:
        raise SystemDefinitionError(f"say what it holds: {cls.__name__}[SomeClass].")
    if role is Role.QUERY:
        return role, tuple(as_term(arg, "Query") for arg in args)
    if role is Role.NEAR:
        return role, _near_classes(args)
    only = _one_class(cls.__name__, args)
    return role, (only if role is Role.EVENTS else component_class(only, "Lookup"),)


def _one_class(holder: str, args: tuple[Any, ...]) -> type:
    cls = class_behind(args[0])
    if len(args) != 1 or cls is None:
        raise SystemDefinitionError(f"{holder} takes one class, as in {holder}[SomeClass].")
    return cls


def _near_classes(args: tuple[Any, ...]) -> tuple[type, ...]:
    for place, cls in enumerate(args):
        layout = layout_of(cls) if isinstance(cls, type) else None
        name = getattr(cls, "__name__", cls)
        if layout is None:
            raise SystemDefinitionError(f"Near takes @packed classes, and {name} is not one.")
        real = {field.name for field in layout.fields if field.dtype.kind in "fiu"}
        if place == 0 and not real >= {"x", "y"}:
            raise SystemDefinitionError(
                f"the first class of Near gives the position, and {name} has no fields x and y."
            )
    return args


def _not_a_component(hint: Any) -> str:
    if hint is float:
        return "float is not a component. For the seconds in this step, write dt: Dt."
    if hint is int:
        return "int is not a component. For the entity's id, annotate it EntityId."
    shown = hint.__name__ if isinstance(hint, type) else hint
    return (
        f"{shown} is not a component class. A parameter takes one class, or one class | None; "
        "keep settings in a resource, and ask for Res[TheirClass]."
    )


def _function_behind(fn: Any) -> Any:
    while isinstance(fn, functools.partial):
        fn = fn.func
    if not inspect.isroutine(fn) and "__wrapped__" not in getattr(fn, "__dict__", ()):
        fn = type(fn).__call__
    fn = inspect.unwrap(fn)
    return getattr(fn, "__func__", fn) if inspect.isroutine(fn) else type(fn).__call__


def _class_scope(fn: Any, function: Any) -> dict[str, type]:
    """Return the classes nested beside a method, which its string annotations may use."""
    while isinstance(fn, functools.partial):
        fn = fn.func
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
