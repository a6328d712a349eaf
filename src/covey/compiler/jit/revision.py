"""Changes a function once its types are known, after which it is typed again.

Arithmetic on NumPy's small types gets NumPy's rules, a store in an array gets its check, and a list
that began with ints is made of floats if one is stored in it. Other code is typed once.
"""

import copy
import itertools
import operator
from collections.abc import Iterator
from enum import Enum, Flag
from typing import Any

import numpy as np
from numba.core import types

from covey.compiler.jit import arrays, integers, maths, operators, sequences, views, widening
from covey.compiler.jit.calls import active
from covey.compiler.jit.emit import present
from covey.compiler.jit.origins import PYTHONS, Flow, loop_of, number_of, operation
from covey.compiler.jit.statements import Writer, expression, refusal
from covey.toolchain.passes import index_definitions, ir

_ROUNDS = 12
_NO_ERROR = ir.Const(0.0, ir.unknown_loc)
_FILLED_FROM = {np.array: 0, np.asarray: 0, np.full: 1, np.full_like: 1}


class Revision:
    """Called after each typing of one function; says whether it changed the function."""

    def __init__(self, function: Any, clone: Any, args: Any) -> None:
        self._function, self._key = function, (clone, tuple(args))
        self._bodies = {label: block.body for label, block in function.blocks.items()}
        self._edits: dict[int, Any] = {}
        self._lists: dict[int, Any] = {}
        self._first_edits: dict[int, Any] = {}
        """Those that follow from the first typing, and would hide their own cause in the next."""
        self._rounds = 0

    def __call__(self, kinds: Any, calls: Any) -> bool:
        build = active()
        given = dict(build.origins) if len(build.stack) == 2 else {}  # The loop and the system.
        for index, name, origins in (fact for fact in build.findings if isinstance(fact, tuple)):
            if index == build.stack[-1].index:
                given[name] = given.get(name, frozenset()) | origins
        flow = build.flows[self._key] = Flow(self._bodies, kinds, calls, given)
        body = flow.body
        widened = sequences.widen_lists(body, kinds, calls, self._lists)
        if not (self._rounds or build.is_in_loop()):
            masked = self._key[0] in build.masked
            self._first_edits = widening.edits(flow, masked) | views.edits(flow)
        edits = self._first_edits | _edits(flow) | self._lists
        if edits == self._edits and not widened:
            sequences.check_lists(body, kinds, calls)
            _check_callees(flow)
            _check_operations(flow)
            return False
        self._rounds += 1
        if self._rounds > _ROUNDS:
            reason = "a variable's NumPy type keeps changing. Convert items with int() or float()."
            raise refusal(body[0], reason)
        self._edits = edits
        for label, original in self._bodies.items():
            block = self._function.blocks[label]
            block.body = []
            for statement in original:
                out = Writer(block.scope, statement.loc, block.body)
                _write(out, statement, edits.get(id(statement)))
        index_definitions(self._function)
        return True


def _write(out: Writer, statement: Any, edit: Any) -> None:
    if edit is None:
        out.body.append(statement)
    elif isinstance(edit, ir.Global | ir.Const):
        out.assign(edit, statement.target)
    elif isinstance(edit, views.Detach):
        edit.write_before(out, statement)
    elif isinstance(edit, arrays.AsPython):
        out.call(edit, out.assign(statement.value), target=statement.target)
    elif edit is operator.eq or edit is operator.ne:
        test = ir.Expr.binop(edit, statement.value.lhs, statement.value.rhs, out.loc)
        out.assign(test, statement.target)
    elif edit is sequences.delete:
        out.call(edit, statement.target, statement.index)
    elif not isinstance(edit, tuple):
        found, call = operation(statement), expression(statement, "call")
        operands = found[1] if found else call.args if call else statement.value.items
        out.call(edit, *operands, target=statement.target)
    elif call := expression(statement, "call"):
        args = [out.call(edit[0], v) if at == edit[1] else v for at, v in enumerate(call.args)]
        out.assign(ir.Expr.call(call.func, args, call.kws, out.loc), statement.target)
    else:
        checked = copy.copy(statement)
        checked.value = out.call(edit[0], statement.value)
        out.body.append(checked)


def _edits(flow: Flow) -> dict[int, Any]:
    """By statement: a `Native` to call instead, or a check and which argument goes through it."""
    rules = (_slicing, _pythons_int, _numpys_float, _complement, _identity, _operator, _store)
    found = ((id(s), rule(flow, s)) for s in flow.body for rule in rules)
    return {place: edit for place, edit in found if edit}


def _check_callees(flow: Flow) -> None:
    """A helper is compiled for Python's numbers. If NumPy's matter, the build restarts."""
    known, before = active().findings, len(active().findings)
    for unit, compiled, called in _callees(flow, set()):
        if _edits(compiled) != _edits(called):
            known.update((unit.index, *pair) for pair in called.given.items())
    if len(known) != before:
        raise refusal(flow.body[0], "a helper is given NumPy's numbers.")


def _callees(flow: Flow, seen: set[Flow]) -> Iterator[tuple[Any, Flow, Flow]]:
    for found in flow.callees.values():
        if found[2] not in seen:
            seen.add(found[2])
            yield found
            yield from _callees(found[2], seen)


def _operation(flow: Flow, statement: Any) -> tuple[Any, list[Any]] | None:
    """As `operation`, also for a call such as `np.minimum(a, b)`."""
    call = expression(statement, "call")
    ufunc = call and getattr(flow.kinds[call.func.name], "typing_key", None)
    if not isinstance(ufunc, np.ufunc):
        return operation(statement)
    plain = (ufunc.nin, ufunc.nout) == (len(call.args), 1) and not (call.kws or ufunc.signature)
    return (ufunc, call.args) if plain else None


def _loops(flow: Flow, statement: Any) -> set[Any]:
    """NumPy's loop for each way that the operands may come; None for Python's own arithmetic."""
    found = _operation(flow, statement)
    if not (found and all(number_of(flow.kinds[var.name]) for var in found[1])):
        return set()
    loops: set[Any] = set()
    for classes in itertools.product(*map(flow.classes, found[1])):
        try:
            loops.add(loop_of(found[0], classes))
        except TypeError:
            loops.add(TypeError)
    return loops


def _check_operations(flow: Flow) -> None:
    for statement in flow.body:
        loops = _loops(flow, statement)
        if len(loops) != 1 or None in loops:
            continue
        if (loop := loops.pop()) is TypeError:
            reason = "NumPy has no such operator for these types. Convert them with int(...)."
            raise refusal(statement, reason)
        expr = expression(statement, "inplace_binop")
        left = expr and present(flow.kinds[expr.lhs.name])
        if isinstance(left, types.Array) and not np.can_cast(
            loop[-1], str(left.dtype), "same_kind"
        ):
            raise refusal(
                statement,
                f"the result is {loop[-1]}, and NumPy will not put that in an array of "
                f"{left.dtype}. Make the array {loop[-1]}, or convert the right side.",
            )


def _slicing(flow: Flow, statement: Any) -> Any:
    return sequences.slicing(statement, flow.kinds)


def _pythons_int(flow: Flow, statement: Any) -> Any:
    """Numba gives a small type to a few of Python's own ints, such as `abs(True)` and `ord(c)`."""
    call = expression(statement, "call")
    function = call and getattr(flow.kinds[call.func.name], "typing_key", None)
    of_bool = function is abs and isinstance(flow.kinds[call.args[0].name], types.Boolean)
    return arrays.AsPython("int") if of_bool or function is ord else None


def _numpys_float(flow: Flow, statement: Any) -> Any:
    """Python's `round` leaves an item of an array to NumPy, and its `sum` corrects for none."""
    call = expression(statement, "call")
    callee = call and flow.kinds[call.func.name]
    if not isinstance(callee, maths.Round | maths.SumError):
        return None
    number = call.args[isinstance(callee, maths.SumError)]
    if not (isinstance(flow.kinds[number.name], types.Float) and flow.is_numpys(number)):
        return None
    return np.round if isinstance(callee, maths.Round) else _NO_ERROR


def _meant(flow: Flow, var: Any) -> set[type]:
    """The classes that one number may have in Python, enums included; none if it is no number."""
    kind = present(flow.kinds[var.name])
    if isinstance(kind, types.IntEnumMember):
        return {kind.instance_class}
    is_number = number_of(kind) == types.unliteral(kind)
    return {cls for _, cls in flow.held[var.name] if is_number}


def _complement(flow: Flow, statement: Any) -> Any:
    expr, call = expression(statement, "unary"), expression(statement, "call")
    callee = flow.kinds[call.func.name] if call and len(call.args) == 1 else None
    if (expr.fn if expr else getattr(callee, "typing_key", None)) is operator.invert:
        classes = _meant(flow, expr.value if expr else call.args[0])
        if len(classes) == 1 and issubclass(cls := classes.pop(), Flag):
            return operators.OtherFlags(cls)
    return None


def _identity(flow: Flow, statement: Any) -> Any:
    """To Numba nothing `is` a value of another type, though an int may hold a member or a bool."""
    expr = expression(statement, "binop")
    if not expr or expr.fn not in (operator.is_, operator.is_not):
        return None
    kinds = {types.unliteral(present(flow.kinds[var.name])) for var in (expr.lhs, expr.rhs)}
    left, right = _meant(flow, expr.lhs), _meant(flow, expr.rhs)
    shared = [cls for cls in left & right if issubclass(cls, Enum | bool)]
    if len(kinds) == 1 or not shared:
        return None
    if len(left | right) > 1:
        name = min(cls.__name__ for cls in shared)
        raise refusal(statement, f"`is` cannot tell a {name} from another number here. Use `==`.")
    return operator.eq if expr.fn is operator.is_ else operator.ne


def _operator(flow: Flow, statement: Any) -> Any:
    loops = _loops(flow, statement) - {TypeError}
    if not loops or not (found := _operation(flow, statement)):
        return None
    op, operands = found
    kinds = [present(flow.kinds[var.name]) for var in operands]
    numbers = list(map(number_of, kinds))
    if op in integers.COMPARISONS and not any(
        isinstance(number, types.Float) for number in numbers
    ):
        return None
    loop = loops.pop()
    if loops or loop is None:  # The variable has one type, which is the widest.
        if all(number in PYTHONS for number in numbers):
            return None
        loop = loop_of(op, [np.dtype(str(number)).type for number in numbers])
    assert loop is not None
    if np.float16 in loop:  # As for the root of a uint8. Numba has no such type.
        return None
    if all(n in PYTHONS for n in numbers) and all(d in (np.int64, np.float64) for d in loop[:-1]):
        return None
    checked = tuple(
        dtype.kind in "iu" and int in classes and (dtype.itemsize < 8 or len(classes) == 1)
        for dtype, classes in zip(loop, map(flow.classes, operands), strict=False)
    )
    if not any(isinstance(kind, types.Array) for kind in kinds):
        return arrays.Operator(op, loop, checked)
    in_place = statement.value.op == "inplace_binop" and isinstance(kinds[0], types.Array)
    result = kinds[0] if in_place else present(flow.kinds[statement.target.name])
    if not isinstance(result, types.Array):  # Arrays with no dimensions.
        return None
    return arrays.ArrayOperator(
        statement.value.fn if in_place else op, loop, checked, in_place, result
    )


def _store(flow: Flow, statement: Any) -> Any:
    at: int | None = None
    if isinstance(statement, ir.SetItem | ir.StaticSetItem):
        into, value = present(flow.kinds[statement.target.name]), statement.value
        if not isinstance(into, types.Array):
            return None
    elif (call := expression(statement, "call")) and not call.vararg:
        callee, into = flow.kinds[call.func.name], flow.kinds[statement.target.name]
        function: Any = getattr(callee, "typing_key", None)
        at = 0 if isinstance(callee, types.NumberClass) else _FILLED_FROM.get(function)
        if isinstance(getattr(callee, "this", None), types.Array) and _is_fill(function):
            at, into = 0, callee.this
        if at is None or at >= len(call.args):
            return None
        value = call.args[at]
        if isinstance(callee, types.NumberClass) and flow.is_numpys(value):
            return None  # A cast.
        if function in (np.full, np.full_like) and flow.classes(value) != {int}:
            return None
    else:
        return None
    wanted, given = number_of(into), present(flow.kinds[value.name])
    if not isinstance(wanted, types.Integer) or isinstance(given, types.Array):
        return None
    classes = flow.classes(value)
    if number_of(given) == wanted or all(np.can_cast(cls, str(wanted)) for cls in classes):
        return None
    if not wanted.signed and all(issubclass(cls, np.integer) for cls in classes):
        return None  # NumPy lets its own integers wrap, in an unsigned array alone.
    return arrays.Fit(wanted), at


def _is_fill(key: Any) -> bool:
    return isinstance(key, tuple) and key[-1] == "fill"
