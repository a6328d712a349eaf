"""Typing rules that hold only while Covey compiles.

Numba has one table of rules for the whole process. A rule added through this module declines
outside `in_force`, so a user's own `numba.njit` is typed as if Covey were not there.
"""

# ruff: noqa: E402

import contextlib
import operator
from collections.abc import Callable, Iterator
from typing import Any

from covey.toolchain import require

_TEMPLATES = "numba.core.typing.templates"
require(_TEMPLATES, "infer infer_getattr infer_global make_overload_template signature")
require(_TEMPLATES, "AbstractTemplate.apply AttributeTemplate.resolve Signature.as_method")
require("numba.core.compiler_lock", "global_compiler_lock")
require("numba.core.types:Callable", "get_call_type get_call_signatures get_impl_key")
require("numba.core.types:BoundFunction", "copy get_call_type get_impl_key")
require("numba.core.types:Dispatcher", "get_call_type get_impl_key")
require("numba.core.registry", "cpu_target.typing_context.resolve_function_type")
require("numba.core.types:Type", "can_convert_to key unify")
require("numba.core.typeconv", "Conversion.safe")
require(
    "numba.core.typing:Context",
    "can_convert resolve_function_type resolve_getattr resolve_value_type unify_types",
)
require("numba.core.typing:Context", "resolve_setitem")
require("numba.core.typing.npydecl", "NumpyRulesArrayOperator.generic")

from numba.core import registry, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import TypingError
from numba.core.typeconv import Conversion
from numba.core.typing import npydecl, templates

AbstractTemplate: Any = templates.AbstractTemplate
AttributeTemplate: Any = templates.AttributeTemplate
signature: Any = templates.signature
SAFE_CONVERSION: Any = Conversion.safe

_scopes: list[None] = []


@contextlib.contextmanager
def in_force() -> Iterator[None]:
    """Apply Covey's rules. No other thread compiles meanwhile."""
    with global_compiler_lock, quick_scalars():
        _scopes.append(None)
        try:
            yield
        finally:
            _scopes.pop()


@contextlib.contextmanager
def quick_scalars() -> Iterator[None]:
    """Numba's rule for operators on arrays seeks a ufunc before it sees that there is no array.

    That took 7% of the time to compile collision.
    """
    rule = npydecl.NumpyRulesArrayOperator

    def of_arrays(self: Any, args: Any, kws: Any) -> Any:
        are_numbers = all(isinstance(kind, types.Number | types.Boolean) for kind in args)
        return None if are_numbers else generic(self, args, kws)

    with global_compiler_lock:
        generic, rule.generic = rule.generic, of_arrays
        try:
            yield
        finally:
            rule.generic = generic


def are_in_force() -> bool:
    return bool(_scopes)


def _confined(template: Any, entry: str = "apply") -> Any:
    def answer(self: Any, *question: Any) -> Any:
        return getattr(template, entry)(self, *question) if _scopes else None

    return type(template)(template.__name__, (template,), {entry: answer})


def infer(template: type) -> type:
    """Add a rule for the operation that its `key` names."""
    templates.infer(_confined(template))
    return template


def infer_getattr(template: type) -> type:
    """Add a rule for the attributes of the type that is its `key`."""
    templates.infer_getattr(_confined(template, "resolve"))
    return template


def infer_global(function: Any) -> Callable[[type], type]:
    """Add a rule for calls of `function`."""

    def register(template: type) -> type:
        templates.infer_global(function)(_confined(template))
        return template

    return register


def overload(function: Any, choose: Callable[..., Any]) -> None:
    """As `numba.extending.overload`. Its `choose` cannot decline instead: Numba keeps answers."""
    options = {"no_cpython_wrapper": True, "nopython": True}
    made = templates.make_overload_template(function, choose, options, strict=False, inline="never")
    template = templates.infer(_confined(made))
    templates.infer_global(function, types.Function(template))


def unified(*kinds: Any) -> Any:
    """The type of a variable that holds each of these in turn; None if there is none."""
    return registry.cpu_target.typing_context.unify_types(*map(types.unliteral, kinds))


@contextlib.contextmanager
def retrying(substitute: Callable[[Any, Any], Any]) -> Iterator[None]:
    """Type a refused call again, with `substitute(callee, type)` for each argument's type.

    Numba then casts each argument to that type. Hold its compiler lock.
    """
    typing = registry.cpu_target.typing_context
    resolve = typing.resolve_function_type

    def resolve_or_retry(callee: Any, args: Any, kws: Any) -> Any:
        other_args = tuple(substitute(callee, kind) for kind in args)
        other_kws = {name: substitute(callee, kind) for name, kind in dict(kws).items()}
        if other_args == tuple(args) and other_kws == dict(kws):
            return resolve(callee, args, kws)
        with contextlib.suppress(TypingError):
            if (signature := resolve(callee, args, kws)) is not None:
                return signature
        return resolve(callee, other_args, other_kws)

    def resolve_setitem(*args: Any) -> Any:  # Numba's own goes past `resolve_function_type`.
        return resolve_or_retry(typing.resolve_value_type(operator.setitem), args, {})

    typing.resolve_function_type, typing.resolve_setitem = resolve_or_retry, resolve_setitem
    try:
        yield
    finally:
        del typing.resolve_function_type, typing.resolve_setitem
