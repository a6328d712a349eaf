"""What can be told of a system from its callable and its parameters, before its body is read."""

import functools
import inspect
from collections.abc import Callable, Sequence
from types import FunctionType, MethodType
from typing import Any

from covey.compiler import constants, diagnostics
from covey.compiler.spec import Parameter, Role
from covey.core.components.packed import layout_of
from covey.core.errors import CompileError

_INSTEAD = {
    Role.ENTITY: "Take an EntityId, and Commands to change the entity",
    Role.WORLD: "Take Commands to change the world, and Lookup[T] or Res[T] to read it",
    Role.QUERY: "Take Lookup[T] or Near[T] to read other entities",
    Role.EVENTS: "Read the events in a plain system",
}


def refusal(fn: Callable[..., object], name: str, reason: str) -> CompileError:
    """An error that points at the system's `def`."""
    code = getattr(inspect.unwrap(_unwrap(fn)[0]), "__code__", None)
    filename, line = (code.co_filename, diagnostics.line_of_def(code)) if code else ("<unknown>", 0)
    return CompileError(diagnostics.report(filename, line, name, reason))


def check(fn: Callable[..., object], name: str, parameters: Sequence[Parameter]) -> None:
    """Refuse a system that runs once, or that asks for what compiled code cannot be given."""
    for parameter in parameters:
        if reason := _objection(parameter):
            raise refusal(fn, name, reason)
    if not any(parameter.role in (Role.COMPONENT, Role.ENTITY_ID) for parameter in parameters):
        reason = (
            "only a per-entity system can be compiled. "
            f"Give it a packed component or an EntityId as a parameter, {diagnostics.PLAIN}."
        )
        raise refusal(fn, name, reason)


def unbound(
    fn: Callable[..., object], name: str, parameters: Sequence[Parameter]
) -> tuple[FunctionType, dict[str, Any]]:
    """The function itself, and the values of the arguments that the world does not give."""
    function, args, keywords = _unwrap(fn)
    if not isinstance(function, FunctionType):
        raise refusal(fn, name, f"only a Python function can be compiled, not {fn!r}.")
    code = function.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    bound = dict(zip(names, args, strict=False)) | keywords
    if set(names) != {*bound, *(parameter.name for parameter in parameters)}:
        reason = (
            "a decorator has hidden the system's parameters behind *args or **kwargs. "
            f"Remove that decorator, {diagnostics.PLAIN}."
        )
        raise refusal(fn, name, reason)
    return function, bound


def _unwrap(fn: Any) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """The function inside a partial, a bound method or a callable object, and what they add."""
    if isinstance(fn, functools.partial):
        function, args, keywords = _unwrap(fn.func)
        return function, (*args, *fn.args), keywords | fn.keywords
    if isinstance(fn, MethodType):
        return fn.__func__, (fn.__self__,), {}
    call = inspect.getattr_static(type(fn), "__call__", None)
    return (call, (fn,), {}) if isinstance(call, FunctionType) else (fn, (), {})


def _objection(parameter: Parameter) -> str | None:
    name, role = parameter.name, parameter.role
    if role in _INSTEAD:
        return f'compiled code cannot take "{name}". {_INSTEAD[role]}, {diagnostics.PLAIN}.'
    for cls in parameter.classes:
        if layout_of(cls) or (role is Role.RESOURCE and constants.is_named_tuple(cls)):
            continue
        if role is Role.RESOURCE:
            return (
                f'"{name}" is an ordinary object, which compiled code cannot use. Mark '
                f"{cls.__name__} @packed or make it a NamedTuple of numbers and arrays."
            )
        hint = " If it only selects entities, use @where(having=[...])."
        return diagnostics.about_class(cls, f'the type of "{name}"') + hint * (
            role is Role.COMPONENT
        )
    return None
