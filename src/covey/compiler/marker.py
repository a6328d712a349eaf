"""The `@compiled` decorator, which only marks a function: compiling waits for a world."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar, overload

from covey.core.errors import CoveyTypeError

F = TypeVar("F", bound=Callable[..., object])

_MARK = "__covey_compiled__"


@dataclass(frozen=True)
class Options:
    """How a function asked to be compiled."""

    parallel: bool = False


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
