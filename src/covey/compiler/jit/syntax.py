"""Python syntax that Numba's reader of bytecode lacks or gets wrong: `:=` and sequence patterns."""

import dis
import itertools
from types import CodeType
from typing import Any

from numba.core import byteflow, interpreter, ir, types, untyped_passes
from numba.core.compiler_machinery import register_pass

from covey.compiler.jit import emit
from covey.compiler.jit.calls import Native, active
from covey.compiler.jit.classes import Typed
from covey.compiler.jit.problems import refuse


class _KeepsTemporaries(interpreter.Interpreter):  # type: ignore[misc]
    """Numba folds `temporary = ...; z = temporary` into one, though `:=` reads it again."""

    def _var_used_in_binop(self, name: str, expr: Any) -> bool:
        return True  # The one case in which it does not fold.


def _stores_a_copy(code: CodeType) -> bool:
    names = [step.opname for step in dis.Bytecode(code) if step.opname != "EXTENDED_ARG"]
    return any(a == "COPY" and b.startswith("STORE_") for a, b in itertools.pairwise(names))


@register_pass(mutates_CFG=True, analysis_only=False)
class TranslatePass(untyped_passes.TranslateByteCode):  # type: ignore[misc]
    _name = "covey_translate"

    def run_pass(self, state: Any) -> bool:
        reader = (
            _KeepsTemporaries if _stores_a_copy(state.func_id.code) else interpreter.Interpreter
        )
        state["func_ir"] = reader(state.func_id).interpret(state.bc)
        return True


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


def _teach(opcode: str, function: Any) -> None:
    """Read an opcode as pushing `function(top of the stack)`, in Covey's builds only.

    Numba makes its tracer itself, so a subclass would not be used.
    """

    def trace(self: Any, state: Any, inst: Any) -> None:
        if not active.builds:
            raise NotImplementedError(f"Numba does not support the opcode {opcode}.")
        subject, callee, result = state.pop(), state.make_temp(), state.make_temp()
        state.append(inst, subject=subject, callee=callee, result=result)
        state.push(subject)
        state.push(result)

    def interpret(self: Any, inst: Any, subject: str, callee: str, result: str) -> None:
        self.store(ir.Global(opcode, function, self.loc), callee)
        self.store(ir.Expr.call(self.get(callee), [self.get(subject)], (), self.loc), result)

    if not hasattr(byteflow.TraceRunner, f"op_{opcode}"):
        setattr(byteflow.TraceRunner, f"op_{opcode}", trace)
        setattr(interpreter.Interpreter, f"op_{opcode}", interpret)


_teach("MATCH_SEQUENCE", Typed(_IsSequence("is_sequence#")))
_teach("GET_LEN", len)
