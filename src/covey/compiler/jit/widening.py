"""Finds the ints that may pass 64 bits on their way to a smaller result, and makes them `Wide`.

They are those that go only into a mask, a division or a `uint64`: the product in `a * b // c`, and
`h` in `h = h * 31 + c; h &= 0xFFFFFFFF`. A mask is followed into and out of helpers too.
"""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numba.core import types

from covey.compiler.jit import integers, records
from covey.compiler.jit.calls import Native, active
from covey.compiler.jit.emit import I64, I128, present
from covey.compiler.jit.integers import GROWING, MODULAR, WIDE, is_int
from covey.compiler.jit.origins import Flow, operation
from covey.compiler.jit.statements import expression, read_by
from covey.toolchain.passes import ir

_DIVISIONS = (operator.floordiv, operator.mod, operator.rshift, operator.truediv)
_PRODUCTS = (operator.mul, operator.lshift, operator.pow)


def _is_power_of_two(kind: Any) -> bool:
    """Whether it is the type of a constant that is one."""
    value = getattr(kind, "literal_value", 0)
    return value > 0 and value.bit_count() == 1


class WideOperator(Native):
    """`op`, done in 128 bits."""

    def __init__(self, op: Any, kind: Any) -> None:
        self.op, self.kind = op, kind
        super().__init__(f"wide {op.__name__} {kind}")

    def result(self, args: Any, kws: Any) -> Any:
        return self.kind

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        values = [context.cast(builder, value, kind, WIDE) for kind, value in args]
        op, last = self.op, args[-1][0]
        if op is operator.mod and _is_power_of_two(last):  # As a mask, LLVM needs no high bits.
            op, values[-1] = operator.and_, I128(last.literal_value - 1)
        value = integers.calculate_wide(context, builder, op, values[0], values[-1])
        if op is operator.mod and self.kind == types.int64 and present(last) != WIDE:
            return builder.trunc(value, I64)
        return context.cast(builder, value, WIDE, self.kind)


def edits(flow: Flow, result_is_masked: bool) -> dict[int, Any]:
    """By statement: a `WideOperator` to call instead, or the helper to load instead."""
    plan = _Plan(flow, result_is_masked, divides=False)
    plan.wide |= _Plan(flow, result_is_masked, divides=True).wide
    found: dict[int, Any] = {}
    for statement in flow.body:
        if step := plan.int_operation(statement):
            op, operands = step
            name = statement.target.name
            if name in plan.wide:
                found[id(statement)] = WideOperator(op, WIDE)
            elif op is not operator.truediv and any(var.name in plan.wide for var in operands):
                found[id(statement)] = WideOperator(op, WIDE if plan.is_wide(name) else types.int64)
        elif (call := expression(statement, "call")) and statement.target.name in plan.wide:
            helper = active().function(flow.callees[id(call)][0], result_is_masked=True)
            found[id(plan.definitions[call.func.name])] = ir.Global("helper", helper, call.loc)
    return found


class _Plan:
    """Which ints are on their way to a mask, or if it `divides`, which products to a division.

    A plain sum is not worth that: `(x + dx) % width` took twice as long in 128 bits.
    """

    def __init__(self, flow: Flow, result_is_masked: bool, divides: bool) -> None:
        self.flow, self._result_is_masked, self._divides = flow, result_is_masked, divides
        self.definitions = {s.target.name: s for s in flow.body if isinstance(s, ir.Assign)}
        self._helpers: dict[tuple[int, bool], _Plan] = {}
        self.free = {
            name for name in self.definitions if types.unliteral(flow.kinds[name]) == types.int64
        }
        """The variables whose every use takes a `Wide`."""
        size = -1
        while size != (size := len(self.free)):
            for statement in reversed(flow.body):
                self.free -= self._needs_int64(statement)
        self.wide: set[str] = set()
        """Those of them that may really outgrow 64 bits."""
        size = -1
        while size != (size := len(self.wide)):
            self.wide |= {name for name in self.free if self._grows(self.definitions[name])}

    def is_wide(self, name: str) -> bool:
        """Whether the variable is a `Wide` in any case."""
        return bool(present(self.flow.kinds[name]) == WIDE)

    def int_operation(self, statement: Any) -> tuple[Any, list[Any]] | None:
        """The operator and operands, if the statement does arithmetic on Python's ints."""
        found = operation(statement)
        if not found or found[0] in integers.COMPARISONS:
            return None
        if not all(is_int(self.flow.kinds[var.name]) for var in found[1]):
            return None
        classes = {cls for var in found[1] for cls in self.flow.classes(var)}
        return None if any(issubclass(cls, np.generic) for cls in classes) else found

    def _needs_int64(self, statement: Any) -> set[str]:
        """The variables that the statement reads, less those that may be a `Wide` there."""
        if isinstance(statement, ir.Return):
            return set() if self._result_is_masked else {statement.value.name}
        if isinstance(statement, ir.SetAttr):
            owner = present(self.flow.kinds[statement.target.name])
            if isinstance(owner, records.RecordType) and records.is_uint64(owner, statement.attr):
                return set()
        if not isinstance(statement, ir.Assign):
            return read_by(statement)
        name, read = statement.target.name, read_by(statement)
        onward = name in self.free or self.is_wide(name)
        if step := self.int_operation(statement):
            op, operands = step
            if op is operator.and_ or (op in MODULAR and onward):
                return set()
            last = self.flow.kinds[operands[-1].name]
            masks = op is operator.mod and (_is_power_of_two(last) or last == WIDE)
            if masks or (self._divides and op in _DIVISIONS) or (op in GROWING and onward):
                return {operands[-1].name}
        elif _is_copy(statement) and onward:
            return set()
        elif helper := self._helper(statement):
            parameters = [s for s in helper.flow.body if isinstance(getattr(s, "value", 0), ir.Arg)]
            masked = {s.value.index for s in parameters if s.target.name in helper.free}
            call = statement.value
            others = [var for at, var in enumerate(call.args) if at not in masked]
            return {var.name for var in (*others, *dict(call.kws).values())}
        return read

    def _grows(self, statement: Any) -> bool:
        from_wide = not self.wide.isdisjoint(read_by(statement))
        if step := self.int_operation(statement):
            grows = step[0] in (_PRODUCTS if self._divides else GROWING)
            return grows or (step[0] in MODULAR and from_wide)
        if helper := self._helper(statement):
            returned = {s.value.name for s in helper.flow.body if isinstance(s, ir.Return)}
            return not helper.wide.isdisjoint(returned)
        return _is_copy(statement) and from_wide

    def _helper(self, statement: Any) -> _Plan | None:
        """The plan of the function that the statement calls by its name, if it is the user's."""
        call = expression(statement, "call")
        if not (call and id(call) in self.flow.callees):
            return None
        named = isinstance(self.flow.kinds[call.func.name], types.Dispatcher)
        if not (named and self.flow.callees[id(call)][0] in active().graph.units):
            return None
        key = id(call), statement.target.name in self.free
        if key not in self._helpers:
            self._helpers[key] = _Plan(
                self.flow.callees[id(call)][1], key[1], self._divides and key[1]
            )
        return self._helpers[key]


def _is_copy(statement: Any) -> bool:
    return isinstance(statement.value, ir.Var) or bool(expression(statement, "phi", "cast"))
