"""Teaches Numba the `len` and the truth of what a parameter gives to loop over."""

import operator
from collections.abc import Callable
from typing import Any

from numba.core import types
from numba.extending import lower_builtin

from covey.compiler.jit.calls import named
from covey.compiler.jit.problems import refuse
from covey.toolchain import templates

Lower = Callable[[Any, Any, Any, Any], Any]
"""Emits a call with one argument, given the context, the builder, and its type and value."""

KINDS: list[type] = []
"""The classes of types that parameters give to loop over. `teach_truth` lists them."""


def teach(function: Any, kind: type, result: Any, lower: Lower) -> None:
    """Make `function` take a value of this class of types."""

    @templates.infer_global(function)
    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        def generic(self, args: Any, kws: Any) -> Any:
            fits = args and isinstance(args[0], kind)
            return templates.signature(result, *args) if fits else None

    lower_builtin(function, kind)(lambda c, b, sig, args: lower(c, b, sig.args[0], args[0]))


def teach_truth(kind: type, has_rows: Lower) -> None:
    KINDS.append(kind)
    teach(bool, kind, types.boolean, has_rows)
    teach(operator.not_, kind, types.boolean, lambda c, b, *it: b.not_(has_rows(c, b, *it)))


def teach_len_by_counting(kind: type) -> None:
    def choose(rows: Any) -> Any:
        def count(rows: Any) -> int:
            total = 0
            for _ in rows:
                total += 1
            return total

        return named(count, kind) if isinstance(rows, kind) else None

    templates.overload(len, choose)


def refuse_loops(kind: type, reason: Callable[[Any], str]) -> None:
    """Explain a loop over a parameter itself, in place of one over what its methods give."""

    @templates.infer
    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        key = "getiter"

        def generic(self, args: Any, kws: Any) -> None:
            if isinstance(args[0], kind):
                raise refuse(reason(args[0]))
