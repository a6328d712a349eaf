"""Python syntax that Numba's reader of bytecode lacks: sequence patterns."""

from typing import Any

from numba.core import types

from covey.compiler.jit import emit
from covey.compiler.jit.calls import Native
from covey.compiler.jit.classes import Typed
from covey.compiler.jit.problems import refuse
from covey.core.reflect import bytecode


class _IsSequence(Native):
    def result(self, args: Any, kws: Any) -> Any:
        if not isinstance(args[0], types.BaseTuple | types.List):
            raise refuse(
                f"this pattern is for a tuple or a list, and the value is {emit.spoken(args[0])}. "
                "Match a tuple of its parts, or use `if`."
            )
        return types.boolean

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        return context.get_constant(types.boolean, True)


OPCODES = {bytecode.IS_SEQUENCE: Typed(_IsSequence("is_sequence#")), bytecode.LENGTH: len}
"""The function that each opcode applies to the value being matched."""
