"""The `@compiled` decorator, and what can be told of a system before its body is read.

It only marks a function: compiling waits for a world.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any, TypeVar, overload

from covey.compiler import diagnostics
from covey.errors import CompileError, CoveyTypeError

F = TypeVar("F", bound=Callable[..., object])

_MARK = "__covey_compiled__"


@dataclass(frozen=True)
class Options:
    """How a function asked to be compiled."""

    parallel: bool = False
    found: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """What one world has worked out about it, for the next. Here it dies with the function."""

    def __reduce__(self) -> tuple[type, tuple[bool]]:
        return Options, (self.parallel,)


@overload
def compiled(fn: F, /) -> F: ...
@overload
def compiled(*, parallel: bool = False) -> Callable[[F], F]: ...
def compiled(fn: F | None = None, /, *, parallel: bool = False) -> F | Callable[[F], F]:
    """Run this system as machine code; with `parallel`, its rows on several threads.

    The function itself is returned, so it can still be called directly, as in a unit test.
    """

    def mark(function: F) -> F:
        holder = getattr(function, "__func__", function)
        if isinstance(holder, type) or not (callable(holder) and hasattr(holder, "__dict__")):
            raise CoveyTypeError(
                f"@compiled goes on a function, not on {function!r}. Write @compiled or "
                "@compiled(parallel=True) above a def; mark a class of data @packed."
            )
        setattr(holder, _MARK, Options(bool(parallel)))
        return function

    return mark if fn is None else mark(fn)


def options_of(fn: object) -> Options | None:
    """Return the options given to `@compiled`, or None if `fn` is not marked."""
    # A callable object is marked through its `__call__`, and a partial through what it wraps.
    for holder in (fn, getattr(type(fn), "__call__", None), getattr(fn, "func", None)):  # noqa: B004
        options = getattr(holder, _MARK, None)
        if isinstance(options, Options):
            return options
    return None


def refusal(fn: Callable[..., object], name: str, reason: str) -> CompileError:
    """An error that points at the system's `def`."""
    code = getattr(inspect.unwrap(_unwrap(fn)[0]), "__code__", None)
    filename, line = (code.co_filename, diagnostics.line_of_def(code)) if code else ("<unknown>", 0)
    return CompileError(diagnostics.report(filename, line, name, reason))


def unbound(
    fn: Callable[..., object], name: str, given: Sequence[str]
) -> tuple[FunctionType, dict[str, Any]]:
    """The function itself, and the values of the arguments that the world does not give."""
    function, args, keywords = _unwrap(fn)
    if not isinstance(function, FunctionType):
        raise refusal(fn, name, f"only a Python function can be compiled, not {fn!r}.")
    code = function.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    bound = dict(zip(names, args, strict=False)) | keywords
    if set(names) != {*bound, *given}:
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
