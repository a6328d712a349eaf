"""Refuses, once types are known, what Numba would let crash or answer wrongly."""

import operator
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.core.compiler_machinery import AnalysisPass, register_pass

from covey.compiler import advice
from covey.compiler.jit import problems
from covey.compiler.jit.calls import active
from covey.compiler.jit.emit import present
from covey.compiler.jit.records import Record

_WRITERS = (np.fill_diagonal, np.put, np.putmask, np.copyto)


@register_pass(mutates_CFG=False, analysis_only=True)
class SafetyPass(AnalysisPass):  # type: ignore[misc]
    _name = "covey_safety"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.body:
                if reason := _objection(statement, state.typemap):
                    refusal = problems.refuse(reason)
                    raise problems.placed(refusal, active().stack[-1], statement.loc.line)
        return False


def _objection(statement: Any, kinds: Any) -> str | None:
    def is_locked(var: Any) -> bool:
        return isinstance(kinds[var.name], types.Array) and not kinds[var.name].mutable

    writes = isinstance(statement, ir.SetAttr | ir.SetItem | ir.StaticSetItem)
    if writes and isinstance(kinds[statement.target.name], types.Record):
        return 'an item of a structured array cannot be written. Write array["field"][index] = ...'
    expr = statement.value if isinstance(statement, ir.Assign) else None
    if not isinstance(expr, ir.Expr):
        return None
    if expr.op == "getattr" and expr.attr in ("flat", "ctypes"):
        unchecked = isinstance(kinds[expr.value.name], types.Array)
        return f".{expr.attr} has no bounds checks. Use .ravel()." if unchecked else None
    if expr.op == "binop" and expr.fn in (operator.is_, operator.is_not):
        both = all(isinstance(present(kinds[v.name]), Record) for v in (expr.lhs, expr.rhs))
        return "compiled code cannot compare components with `is`. Compare ids." if both else None
    if expr.op == "call" and expr.args and is_locked(expr.args[0]):
        function = getattr(kinds[expr.func.name], "typing_key", None)
        return advice.READ_ONLY_ARRAY if function in _WRITERS else None
    return None
