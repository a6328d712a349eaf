"""A second chance for a call that none of Numba's typing rules takes."""

# ruff: noqa: E402

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from covey.toolchain import require

require("numba.core.registry", "cpu_target.typing_context.resolve_function_type")

from numba.core import registry
from numba.core.errors import TypingError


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

    typing.resolve_function_type = resolve_or_retry
    try:
        yield
    finally:
        del typing.resolve_function_type
