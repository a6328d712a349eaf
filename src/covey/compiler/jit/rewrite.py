"""A pass over a function before it is typed, for the places where Numba would be silently wrong."""

import itertools
import math
import operator
from types import ModuleType
from typing import Any

from numba.core import types

from covey.compiler import constants
from covey.compiler.jit import emit
from covey.compiler.jit.arrays import AsPython, Step
from covey.compiler.jit.calls import Deferred, Fetch, Native, Require, active
from covey.compiler.jit.classes import Typed
from covey.compiler.jit.integers import WIDE, Wide, require_exact
from covey.compiler.jit.maths import Round
from covey.compiler.jit.problems import refuse
from covey.compiler.jit.statements import Writer, constant, expression, refusal, source
from covey.toolchain import passes
from covey.toolchain.passes import compute_use_defs, definition, index_definitions, ir
from covey.values import bytecode

_PRINTABLE = (types.Number, types.Boolean, types.UnicodeType, types.IntEnumMember, Wide)


class Text(Native):
    """`str` or `repr`, by the C function of its name. Numba writes a float as "<object ...>"."""

    def result(self, args: Any, kws: Any) -> Any:
        if not isinstance(types.unliteral(args[0]), _PRINTABLE):
            raise refuse(
                f"compiled code cannot make text of {emit.spoken(args[0])}. "
                "Use its numbers one by one."
            )
        if isinstance(args[0], types.EnumMember):
            cls = args[0].instance_class
            own = any(active().member(cls, name) for name in ("__str__", "__format__"))
            if own or self.name == "PyObject_Repr":
                raise refuse(f"compiled code cannot name {emit.spoken(args[0])}. Use its .value.")
        return types.unicode_type

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        given, value = args[0]
        kind = given.dtype if isinstance(given, types.EnumMember) else types.unliteral(given)
        value = context.cast(builder, value, given, kind)
        if kind == WIDE:
            require_exact(context, builder, value)
        context.nrt.incref(builder, kind, value)  # Boxing takes a reference.
        python = context.get_python_api(builder)
        held = python.gil_ensure()
        boxed = python.from_native_value(kind, value)
        text = emit.external(builder, self.name, python.pyobj, [boxed])
        result = python.to_native_value(types.unicode_type, text).value
        python.decref(text)
        python.decref(boxed)
        python.gil_release(held)
        return result


_GIVE_INTS = (int, round, range, math.floor, math.ceil, math.trunc, math.gcd)
_TAKE_NUMBERS = (float, *_GIVE_INTS, *filter(callable, vars(math).values()))


def rewrite(function: Any) -> None:
    for block in function.blocks.values():
        for call in block.find_exprs("call"):
            _use_pythons_text(function, call)
        for literal in block.find_exprs("build_set"):  # Only `x in {...}` gets this far.
            literal.op = "build_tuple"
        for statement in block.find_insts((ir.Raise, ir.TryRaise)):
            _refuse_keywords(function, statement)
        _mark_large_ints(block)
        _widen_items(function, block)
        _compile_lambdas(function, block)
    index_definitions(function)
    _fetch_outside_values(function)
    _check_unassigned(function)


def _fetch_outside_values(function: Any) -> None:
    """Do it before Numba's passes take each global for a constant, and prune branches by it."""
    clone = function.func_id.func
    first_default = clone.__code__.co_argcount - len(clone.__defaults__ or ())
    for block in function.blocks.values():
        body: list[Any] = []
        for statement in block.body:
            value, held = statement.value if isinstance(statement, ir.Assign) else None, None
            if isinstance(value, ir.Arg) and (at := value.index - first_default) >= 0:
                held = (*(clone.__defaults__ or ()), None)[at]
            elif isinstance(value, ir.Global | ir.FreeVar):
                held = value.value
            elif read := expression(statement, "getattr"):
                owner = constant(function, read.value)
                held = getattr(owner, read.attr, None) if isinstance(owner, ModuleType) else None
            if isinstance(held, Typed) and isinstance(held.kind, Deferred):
                out = Writer(block.scope, statement.loc, body)
                statement.value = out.call(Fetch("fetch"), out.assign(value))
            body.append(statement)
        block.body = body
    index_definitions(function)


def _mark_large_ints(block: Any) -> None:
    for statement in block.find_insts(ir.Assign):
        value = statement.value.value if isinstance(statement.value, ir.Const) else None
        if _has_large_int(value):
            if constants.describe(constants.frozen(value)) is None:
                raise refusal(statement, "this int is too large for compiled code. Use a float.")
            statement.value = ir.Global("large", constants.frozen(value), statement.loc)


def _has_large_int(value: object) -> bool:
    if isinstance(value, tuple):
        return any(map(_has_large_int, value))
    return type(value) is int and value not in constants.INT64


def _widen_items(function: Any, block: Any) -> None:
    """Numba's `int`, `float`, `.item()` and `math` would keep the small type of an array's item."""
    body: list[Any] = []
    for statement in block.body:
        out, call = Writer(block.scope, statement.loc, body), expression(statement, "call")
        callee = call and constant(function, call.func)
        method = call and source(function, call.func, "getattr")
        if expression(statement, "null"):  # Numba's mark, in an inner function, for unassigned.
            continue
        if callee in (divmod, pow) and len(call.args) == 2 and not call.kws:
            ops = [operator.pow] if callee is pow else [operator.floordiv, operator.mod]
            parts = [out.assign(ir.Expr.binop(op, *call.args, out.loc)) for op in ops]
            statement.value = parts[0] if callee is pow else ir.Expr.build_tuple(parts, out.loc)
        elif callee is round and len(given := [*call.args, *dict(call.kws).values()]) == 2:
            statement.value = out.call(Round("round"), *given)
        elif callee is itertools.product:
            if "repeat" in (options := dict(call.kws)):
                if type(times := constant(function, options.pop("repeat"))) is not int:
                    raise refusal(statement, "repeat= must be a constant. Write a number.")
                call.args, call.kws = list(call.args) * times, list(options.items())
            statement.value = out.call(iter, out.assign(call))
        elif method and method.attr == "item":
            statement.value = out.call(AsPython("item"), out.assign(call))
        elif any(callee is known for known in _TAKE_NUMBERS):
            widen = AsPython("int" if callee in _GIVE_INTS else "float")
            call.args = [
                var
                if constant(function, var) is not None and callee is range
                else out.call(widen, var)
                for var in call.args
            ]
            if callee is range and len(call.args) == 3:
                call.args[2] = out.call(Step("step"), call.args[2])
        body.append(statement)
    block.body = body


def _compile_lambdas(function: Any, block: Any) -> None:
    """Those that were not inlined. Numba would compile them by its own rules, with no checks."""
    for statement in block.body:
        if made := expression(statement, "make_function"):
            try:
                inner = active().inner_function(passes.as_function(made, function))
            except Exception:
                reason = (
                    "an inner function that uses the variables around it can only be called "
                    "here, or be a key=. Pass those variables to it as arguments."
                )
                raise refusal(statement, reason) from None
            statement.value = ir.Global(made.code.co_name, inner, statement.loc)


def _use_pythons_text(function: Any, call: Any) -> None:
    """Done here because an f-string reaches `str` without looking at the globals."""
    found = definition(function, call.func)
    if isinstance(found, ir.Global) and len(call.args) == 1:
        for builtin, name in ((str, "PyObject_Str"), (repr, "PyObject_Repr")):
            if found.value is builtin:
                found.value = Typed(Text(name))


def _refuse_keywords(function: Any, statement: Any) -> None:
    made = statement.exception and definition(function, statement.exception)
    if isinstance(made, ir.Expr) and made.op == "call" and (made.kws or made.vararg):
        reason = "an exception takes only plain arguments in compiled code. Pass them by position."
        raise refusal(statement, reason)


def _read_before_assigned(blocks: Any) -> set[str]:
    uses = compute_use_defs(blocks)
    live = {label: set(names) for label, names in uses.usemap.items()}
    size = -1
    while size != (size := sum(map(len, live.values()))):
        for label, block in reversed(blocks.items()):
            for later in block.terminator.get_targets():
                live[label] |= live[later] - uses.defmap[label]
    return live[min(blocks)]


def _check_unassigned(function: Any) -> None:
    """Give a flag to each variable that some path reads unassigned: Numba would read zero."""
    blocks, code = function.blocks, function.func_id.code
    live = _read_before_assigned(blocks)
    saved = bytecode.saved_by_comprehensions(code)
    entry = blocks[min(blocks)]
    flags = {
        name: entry.scope.redefine(f"$assigned_{name}", entry.loc)
        for name in code.co_varnames
        if name in live and name not in saved
    }
    if not flags:
        return
    for block in blocks.values():
        body: list[Any] = []
        for statement in block.body:
            loc, target = statement.loc, getattr(statement, "target", None)
            assigned = statement.target.name if isinstance(statement, ir.Assign) else None
            read = {var.name for var in statement.list_vars() if var is not target or not assigned}
            for name in sorted(read & flags.keys()):
                text = f'"{name}" is read before it is assigned. Give it a value on every path.'
                Writer(block.scope, loc, body).call(Require(UnboundLocalError, text), flags[name])
            body.append(statement)
            if assigned in flags:
                body.append(ir.Assign(ir.Const(True, loc, False), flags[assigned], loc))
        block.body = body
    entry.body[:0] = [ir.Assign(ir.Const(False, f.loc, False), f, f.loc) for f in flags.values()]
    index_definitions(function)
