"""Annotations that mean something to Covey, and reading them in every form they are written."""

from __future__ import annotations

import functools
import inspect
import re
import sys
import types
import typing
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Annotated, Any, TypeAlias, TypeVar, Union

T = TypeVar("T")

_LAZY_IMPORT = getattr(types, "LazyImportType", None)  # From Python 3.15.

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Mark(Enum):
    """What tells Covey's aliases from the plain types that checkers see."""

    ENTITY_ID = "EntityId"
    DT = "Dt"
    RESOURCE = "Res"
    TRANSIENT = "Transient"


EntityId: TypeAlias = Annotated[int, Mark.ENTITY_ID]
"""An entity's id: a positive int64, or 0 for nobody."""

Dt: TypeAlias = Annotated[float, Mark.DT]
"""A system parameter that gets the seconds in this step."""

Res: TypeAlias = Annotated[T, Mark.RESOURCE]
"""A system parameter annotated `Res[T]` gets the world's resource of class `T`."""

Transient: TypeAlias = Annotated[T, Mark.TRANSIENT]
"""A field annotated `Transient[T]` is left out of saves, and copies share its value.

A load sets it to its default, or to None if it has none.
"""


class Named:
    """In the `Annotated` of an int that stands for a name, which scenes and the inspector use."""

    def __init__(self, number_of: Callable[[str], int], known: Mapping[int, str]) -> None:
        self.number_of, self.known = number_of, known


def unwrap(hint: Any) -> tuple[Any, tuple[object, ...], bool]:
    """Split a hint into its bare type, its `Annotated` extras and whether it allows None."""
    extras: tuple[object, ...] = ()
    optional = False
    while True:
        origin, args = typing.get_origin(hint), typing.get_args(hint)
        if origin is Annotated:
            hint, extras = args[0], extras + args[1:]
        elif origin in (Union, types.UnionType) and len(args) == 2 and type(None) in args:
            hint, optional = args[args[0] is type(None)], True
        elif type(hint).__name__ == "TypeAliasType":
            hint = hint.__value__
        else:
            return hint, extras, optional


def behind_partials(fn: Any) -> Any:
    """Return the callable that a `functools.partial` ends in, and any other as it is."""
    while isinstance(fn, functools.partial):
        fn = fn.func
    return fn


def is_coroutine(fn: object) -> bool:
    """Return whether calling `fn` only makes a generator or an awaitable."""
    code = getattr(fn, "__code__", None)
    return isinstance(code, types.CodeType) and bool(code.co_flags & _SUSPENDS)


def resolve(hint: Any, module: dict[str, Any], local: Mapping[str, Any]) -> Any:
    """Evaluate a hint that is a string, or holds strings. Raises whatever evaluating raises."""
    if type(hint) is type:
        return hint
    if typing.get_origin(hint) and not _holds_text(hint):
        return hint
    scope = dict(local)
    for name in _names_in(hint):
        if type(found := scope.get(name, module.get(name))) is _LAZY_IMPORT:
            scope[name] = imported(found)
    holder = types.SimpleNamespace(__annotations__={"hint": hint})
    return typing.get_type_hints(holder, module, scope, include_extras=True)["hint"]


def imported(value: Any) -> Any:
    """Return what a value in a module's dict stands for: a `lazy import` is carried out."""
    return value.resolve() if type(value) is _LAZY_IMPORT else value


def as_written(hint: Any) -> Any:
    """Return a forward reference as its text, and any other hint as it is."""
    return hint.__forward_arg__ if isinstance(hint, typing.ForwardRef) else hint


def _holds_text(hint: Any) -> bool:
    inner = hint if type(hint) is list else typing.get_args(hint)
    return isinstance(hint, str | typing.ForwardRef) or any(map(_holds_text, inner))


def _names_in(hint: Any) -> set[str]:
    text = hint if isinstance(hint, str) else " ".join(re.findall(r"'(.*?)'", repr(hint)))
    return set(re.findall(r"\w+", text))


def locals_for(hint: Any, frame: types.FrameType) -> dict[str, Any]:
    """Return the locals of `frame` that the strings in a hint name."""
    code, wanted = frame.f_code, _names_in(hint)
    if code.co_flags & inspect.CO_OPTIMIZED:
        # Reading a function's f_locals keeps all their values alive, so do it only if need be.
        wanted &= {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    return {name: frame.f_locals[name] for name in wanted if name in frame.f_locals}


def declared_signature(
    fn: Callable[..., object], *, follow_wrapped: bool = True
) -> inspect.Signature:
    """As `inspect.signature`, but a name that an annotation lacks is a forward reference."""
    options: dict[str, Any] = {"follow_wrapped": follow_wrapped}
    if sys.version_info >= (3, 14):
        import annotationlib

        options["annotation_format"] = annotationlib.Format.FORWARDREF
    return inspect.signature(fn, **options)  # noqa: TID251


def own_annotations(cls: type | types.FunctionType) -> dict[str, Any]:
    """Return those written on a function or in a class's own body, unevaluated where need be."""
    if sys.version_info >= (3, 14):
        import annotationlib

        return annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF)
    return inspect.get_annotations(cls)


def nested_classes(cls: type) -> dict[str, type]:
    """Return the classes named in the body of `cls`, which its string annotations may use."""
    return {name: member for name, member in vars(cls).items() if isinstance(member, type)}


def module_names(cls: type) -> dict[str, Any]:
    """Return the globals of the module that defines `cls`."""
    return getattr(sys.modules.get(cls.__module__), "__dict__", {})


def transient_fields(cls: type) -> frozenset[str]:
    """Return the names of the fields annotated `Transient`, inherited ones included."""
    marked = {
        name: _is_transient(hint, base)
        for base in reversed(cls.__mro__)
        for name, hint in own_annotations(base).items()
    }
    return frozenset(name for name in marked if marked[name])


def _is_transient(hint: Any, owner: type) -> bool:
    try:
        return Mark.TRANSIENT in unwrap(resolve(hint, module_names(owner), {}))[1]
    except Exception:
        # Transient[pygame.Surface], with pygame imported only for the type checker.
        return re.search(r"\bTransient\[|<Mark\.TRANSIENT:", str(hint)) is not None
