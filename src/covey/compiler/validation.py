"""What can be told of a system from its callable, before its body is read."""

import functools
import inspect
from collections.abc import Callable, Sequence
from types import FunctionType, MethodType
from typing import Any

from covey.compiler import diagnostics
from covey.core.errors import CompileError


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
