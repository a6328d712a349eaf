"""Numba's pipeline for the user's functions, with Covey's refusals and its own lowering step."""

import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba.core import cgutils, types

from covey.compiler import diagnostics
from covey.compiler.call_graph import COMPARISONS, OPERATORS, Member, Refused
from covey.compiler.constants import DataclassTuple
from covey.compiler.jit import (
    arrays,
    classes,
    emit,
    integers,
    maths,
    operators,
    problems,
    reductions,
    revision,
    rewrite,
)
from covey.compiler.jit.calls import Method, Native, NativeMethod, active
from covey.compiler.jit.emit import present
from covey.compiler.jit.handles import Handle
from covey.compiler.jit.integers import WIDE, is_int
from covey.compiler.jit.records import RecordType
from covey.compiler.jit.statements import refusal
from covey.compiler.jit.tables import Table
from covey.toolchain import lowering, passes
from covey.toolchain.passes import ir

_WRITERS = {np.fill_diagonal: 0, np.put: 0, np.putmask: 0, np.copyto: 0, np.dot: 2}
"""Each writes to the argument at this place, in Numba even if that is read-only."""
_UNLOCKERS = (np.ascontiguousarray, np.asfortranarray, np.nditer, np.frombuffer)
"""In Numba, these give a writable view of a read-only array."""

_ASKED_BY_CALL = {bool: ("bool", "len"), len: ("len",), abs: ("abs",), int: ("int",)}
_ASKED_BY_CALL |= {float: ("float",), min: ("lt", "gt", "iter"), max: ("lt", "gt", "iter")}
_SEARCHES = [(types.List, name) for name in ("index", "count", "remove")]
_OF_TUPLES = ("getitem", "iter", "len", "contains", "add", "mul", *COMPARISONS)


def refuse_hazards(function: Any, kinds: Any) -> None:
    """Refuse what Numba would let crash or answer wrongly."""
    for block in function.blocks.values():
        for statement in block.body:
            if reason := _objection(statement, kinds):
                raise refusal(statement, reason)


def _objection(statement: Any, kinds: Any) -> str | None:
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
        sides = [present(kinds[var.name]) for var in (expr.lhs, expr.rhs)]
        if all(isinstance(kind, types.BaseTuple) for kind in sides):
            return "compiled code cannot compare tuples with `is`. Write ==."
        both = all(isinstance(kind, RecordType) for kind in sides)
        return "compiled code cannot compare components with `is`. Compare ids." if both else None
    inverts = expr.op == "unary" and expr.fn is operator.invert
    if inverts and isinstance(present(kinds[expr.value.name]), types.Boolean):
        return "`~` on a bool gives -1 or -2 in Python, which are both true. Write `not`."
    return (expr.op == "call" and _about_call(expr, kinds)) or _about_overrides(expr, kinds)


def _function(call: Any, kinds: Any) -> Any:
    return getattr(kinds[call.func.name], "typing_key", None)


def _about_call(call: Any, kinds: Any) -> str | None:
    function = _function(call, kinds)
    given = [present(kinds[var.name]) for var in (*call.args, *dict(call.kws).values())]
    if function is range and any(isinstance(kind, types.Float) for kind in given):
        return "range takes ints, and this is a float. Use int(...) or //."
    if function is np.lib.stride_tricks.as_strided:
        return "as_strided has no bounds checks. Use slices or .reshape()."
    if function in _WRITERS and any(map(_is_locked, given[_WRITERS[function] :][:1])):
        return diagnostics.READ_ONLY_ARRAY
    if function in _UNLOCKERS and any(map(_is_locked, given)):
        return (
            f"{function.__name__} would let a read-only array be written. "
            "Use the array itself, or its .copy()."
        )
    return None


def _is_locked(kind: Any) -> bool:
    if isinstance(kind, types.BaseTuple):
        return any(map(_is_locked, kind))
    return isinstance(kind, types.Array) and not kind.mutable


def _about_overrides(expr: Any, kinds: Any) -> str | None:
    """Numba has its own operators for enums and tuples, and would pass over the user's."""
    for var, names in _special_methods(expr, kinds):
        for kind, name in _asked(present(kinds[var.name]), names):
            arithmetic = name in ("neg", "abs") or name in OPERATORS or name[1:] in OPERATORS
            honoured = arithmetic and isinstance(kind, types.BaseNamedTuple)
            cls = kind.instance_class
            own = isinstance(active().member(cls, f"__{name}__"), Member)
            if issubclass(cls, DataclassTuple) and not own and name in _OF_TUPLES:
                return (
                    f"compiled code can only read the fields of a {cls.__name__} and call its "
                    "methods. Name a field."
                )
            if own and not honoured:
                return (
                    f"compiled code cannot use {cls.__name__}.__{name}__ through an operator. "
                    "Make it an ordinary method, and call that."
                )
    return None


def _asked(kind: Any, names: tuple[str, ...]) -> Iterator[tuple[Any, str]]:
    """The enums and named tuples that would be asked for a method. A comparison goes inside."""
    if isinstance(kind, types.EnumMember | types.BaseNamedTuple):
        yield from ((kind, name) for name in names)
    if isinstance(kind, types.BoundFunction):
        yield from _asked(kind.this, names)
    inner = getattr(kind, "values", kind)
    inner = [inner.dtype] if isinstance(inner, types.List | types.Array) else inner
    if isinstance(kind, types.List | types.BaseTuple | Table):
        compared = tuple(name for name in names if name in COMPARISONS)
        for item in inner if compared and getattr(kind, "keys", None) is None else ():
            yield from _asked(present(item), compared)


def _special_methods(expr: Any, kinds: Any) -> list[tuple[Any, tuple[str, ...]]]:
    """Each operand, with the special methods that Python might ask it for."""
    if expr.op == "call":
        if _function(expr, kinds) is reductions.sort:
            return [(expr.args[1], ("lt",))]
        if _function(expr, kinds) in _SEARCHES:
            return [(expr.func, ("eq",))]
        return [(var, _ASKED_BY_CALL.get(_function(expr, kinds), ())) for var in expr.args]
    if expr.op in ("getitem", "static_getitem", "getiter", "exhaust_iter"):
        return [(expr.value, ("getitem" if "item" in expr.op else "iter",))]
    if expr.op not in ("unary", "binop", "inplace_binop"):
        return []
    name = getattr(expr, "immutable_fn" if "inplace" in expr.op else "fn").__name__.rstrip("_")
    if expr.op == "unary":
        return [(expr.value, ("bool", "len") if name == "not" else (name,))]
    if name == "contains":
        return [(expr.lhs, (name,)), (expr.rhs, ("eq",))]
    also = ("eq",) if name == "ne" else ()
    mirror = COMPARISONS.get(name, f"r{name}")
    return [(expr.lhs, (name, f"i{name}", *also)), (expr.rhs, (mirror, *also))]


_SUCCESS = (0, -2)  # Numba's return codes for a value and for None.
_CHECKED = (*integers.GROWING, operator.rshift, operator.floordiv, abs)
_RECURSION = (
    "{} calls itself, directly or through others, and could overflow the native stack. "
    "Write it as a loop."
)


def _is_number(kind: Any) -> bool:
    return is_int(kind) or isinstance(kind, types.Integer | types.Float)


def _may_round(kind: Any) -> bool:
    """Whether it is an int that may not be exactly a float."""
    return kind in (types.int64, WIDE) or abs(getattr(kind, "literal_value", 0)) > 2**53


class _Lowering(lowering.Lower):
    def lower_inst(self, inst: Any) -> None:
        unit = active().stack[-1]
        first, known = self.builder.block, len(self.function.blocks)
        try:
            if isinstance(inst, ir.SetItem):
                self._check_masks(inst.target, inst.index)
            if isinstance(inst, ir.SetAttr) and self._is_record(inst.target):
                kind, value = self._present(inst.target)
                given = self._pair(inst.value)
                classes.write(self.context, self.builder, kind, value, inst.attr, given)
            else:
                super().lower_inst(inst)
        except Exception as error:
            raise problems.placed(error, unit, inst.loc.line) from error
        # Each way out by an exception reports this line: see `faults`.
        for block in (first, *self.function.blocks[known:]):
            end = block.terminator
            if (
                isinstance(end, llvm.Ret)
                and getattr(end.return_value, "constant", 1) not in _SUCCESS
            ):
                builder = llvm.IRBuilder(block)
                builder.position_before(end)
                emit.note(builder, unit.index, emit.I64(inst.loc.line - unit.code.co_firstlineno))

    def lower_print(self, inst: Any) -> None:
        for var in inst.args:
            kind = emit.present(self.typeof(var.name))
            if isinstance(kind, RecordType | Handle | types.Callable):
                reason = f"compiled code cannot print {emit.spoken(kind)}. Print its numbers."
                raise problems.refuse(reason)
            if kind == WIDE:
                integers.require_exact(self.context, self.builder, self._present(var)[1])
        super().lower_print(inst)

    def _check_masks(self, array: Any, index: Any) -> None:
        masks = isinstance(self.typeof(index.name), types.Array | types.BaseTuple)
        if masks and isinstance(emit.present(self.typeof(array.name)), types.Array):
            arrays.check_masks(self.context, self.builder, self._present(array), self._pair(index))

    def _is_record(self, var: Any) -> bool:
        return isinstance(emit.present(self.typeof(var.name)), RecordType)

    def _pair(self, var: Any) -> tuple[Any, Any]:
        return self.typeof(var.name), self.loadvar(var.name)

    def _present(self, var: Any) -> tuple[Any, Any]:
        """The variable as a `T`, raising at run time if it is a `T | None` that is None."""
        kind, value = self._pair(var)
        return emit.present(kind), self.context.cast(self.builder, value, kind, emit.present(kind))

    def _arithmetic(self, op: Any, operands: Sequence[Any], result: Any) -> Any:
        """`op` of these variables by Python's rules; None where Numba's own will do."""
        kinds = [emit.present(self.typeof(var.name)) for var in operands]
        context, builder, build = self.context, self.builder, active()
        if build.is_in_loop() or not all(map(_is_number, kinds)):
            return None
        flow = build.flows[self.func_ir.func_id.func, tuple(self.fndesc.argtypes)]
        numpys = any(map(flow.is_numpys, operands))

        def values(wanted: Any) -> list[Any]:
            pairs = map(self._pair, operands)
            return [context.cast(builder, value, kind, wanted) for kind, value in pairs]

        if op is operator.pow and isinstance(result, types.Float):
            power = maths.power(context, builder, *values(types.float64))
            return context.cast(builder, power, types.float64, result)
        if op in integers.COMPARISONS and types.float64 in kinds and not numpys:
            if not any(map(_may_round, kinds)):
                return None
            return integers.compare_with_float(context, builder, op, *map(self._present, operands))
        if result == types.int64 and WIDE in kinds:  # Numba would type it again, with no literals.
            value = integers.calculate_wide(context, builder, op, *values(WIDE))
            return context.cast(builder, value, WIDE, result)
        if result != types.int64 or op not in _CHECKED:
            return None
        a, b = (values(types.int64) * 2)[:2]
        if op is operator.floordiv:
            value = emit.apply(context, builder, op, [(types.int64, a), (types.int64, b)])[1]
            lowest = builder.icmp_signed("==", a, emit.I64(-(2**63)))
            wrapped = builder.and_(lowest, builder.icmp_signed("==", b, emit.I64(-1)))
        else:
            value, wrapped = integers.calculate(context, builder, op, a, b)
        if not numpys and op is not operator.rshift:
            emit.raise_if(context, builder, wrapped, OverflowError, integers.TOO_LARGE)
        elif op in arrays.WARNS:
            arrays.warn_if(context, builder, wrapped)
        return value

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op == "unary" and expr.fn is operator.neg:
            result = self.fndesc.calltypes[expr].return_type
            if (value := self._arithmetic(expr.fn, [expr.value], result)) is not None:
                return self.context.cast(self.builder, value, result, resty)
        if expr.op == "getitem":
            self._check_masks(expr.value, expr.index)
        if expr.op == "getattr" and not isinstance(resty, types.BoundFunction):
            cls = classes.class_of(emit.present(self.typeof(expr.value.name)))
            if (cls, expr.attr) in active().graph.members:
                owner = self._present(expr.value)
                value = classes.lower_member(self.context, self.builder, *owner, expr.attr)
                kind = self.context.typing_context.resolve_getattr(owner[0], expr.attr)
                return self.context.cast(self.builder, value, kind, resty)
        if (
            expr.op in ("unary", "binop")
            and expr.fn in operators.OPTIONAL_TESTS
            and resty == types.bool_
        ):
            given = (expr.value,) if expr.op == "unary" else (expr.lhs, expr.rhs)
            if operators.involves_optional([self.typeof(var.name) for var in given]):
                operands = list(map(self._pair, given))
                return operators.test_optional(self.context, self.builder, expr.fn, operands)
        if expr.op == "static_getitem" and operators.involves_optional(
            [self.typeof(expr.value.name)]
        ):
            kind, value = self._present(expr.value)
            if isinstance(kind, types.BaseTuple) and isinstance(expr.index, int):
                item = self.builder.extract_value(value, expr.index % len(kind))
                self.incref(kind[expr.index], item)
                return self.context.cast(self.builder, item, kind[expr.index], resty)
        return super().lower_expr(resty, expr)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        result, value = self.fndesc.calltypes[expr].return_type, None
        if expr.op == "inplace_binop" and isinstance(result, types.Array):
            sides = self._present(expr.lhs), self._present(expr.rhs)
            if isinstance(sides[0][0], types.Array):
                value = arrays.in_place(self.context, self.builder, op, *sides)
                return self.context.cast(self.builder, value, sides[0][0], resty)
        kinds = [emit.present(self.typeof(var.name)) for var in (expr.lhs, expr.rhs)]
        if isinstance(kinds[0], RecordType):
            op = expr.fn  # Numba would turn `+=` into `+`, and pass over an `__iadd__`.
        if operators.tuple_method(expr.fn, kinds):
            sides = self._present(expr.lhs), self._present(expr.rhs)
            value = operators.call_tuple_method(self.context, self.builder, expr.fn, sides)
        else:
            value = self._arithmetic(op, [expr.lhs, expr.rhs], result)
        if value is None:
            return super().lower_binop(resty, expr, op)
        return self.context.cast(self.builder, value, result, resty)

    def lower_own_call(self, fnty: Any, expr: Any, signature: Any) -> Any:
        context, builder = self.context, self.builder
        if isinstance(fnty, Native | NativeMethod):
            args = [self._pair(var) for var in expr.args]
            if expr.vararg is not None:
                kinds, values = self._pair(expr.vararg)
                args += zip(kinds, cgutils.unpack_tuple(builder, values), strict=True)
            args += [self._pair(var) for _, var in expr.kws]
            args = [  # A `Wide` that it has no rule for was typed as an int64.
                (wanted, context.cast(builder, value, kind, wanted))
                if kind == WIDE
                else (kind, value)
                for (kind, value), wanted in zip(args, signature.args, strict=True)
            ]
            kws = {name: args.pop(-len(expr.kws) + at) for at, (name, _) in enumerate(expr.kws)}
            if isinstance(fnty, Native):
                return fnty.lower(context, builder, args, kws)
            _, emit_call, values = fnty.plan(args, kws)
            return emit_call(context, builder, self.loadvar(expr.func.name), *values)
        function, value = getattr(fnty, "typing_key", None), None
        if isinstance(function, np.ufunc) and len(expr.args) > function.nin:
            pairs = list(map(self._present, expr.args))
            arrays.check_shapes(context, builder, pairs[function.nin :], pairs)
        elif function in maths.CHECKED_AFTERWARDS and not (expr.kws or expr.vararg):
            pairs = list(map(self._present, expr.args))
            floats = [context.cast(builder, given, kind, types.float64) for kind, given in pairs]
            kind, value = emit.apply(context, builder, function, pairs)
            found = context.cast(builder, value, kind, types.float64)
            maths.check_result(context, builder, function, floats, found)
        elif (function is pow or function in _CHECKED) and len(expr.args) in (1, 2):
            op = operator.pow if function is pow else function
            value = self._arithmetic(op, expr.args, signature.return_type)
        elif len(expr.args) == 1 and not expr.kws and not isinstance(fnty, Method):
            kind, given = self._pair(expr.args[0])
            maths.check_argument(context, builder, function, kind, given)
            if function is bool and operators.involves_optional([kind]):
                value = operators.test_optional(context, builder, bool, [(kind, given)])
            elif function is min or function is max:
                arrays.check_not_empty(context, builder, function.__name__, kind, given)
            elif (is_int(kind) or isinstance(kind, types.Integer)) and function in maths.TO_INTEGER:
                # Numba would go through a float.
                value = context.cast(builder, given, kind, signature.return_type)
        return value


class Pipeline(passes.Pipeline):
    """Compiles one function of the active build."""

    rewrite = staticmethod(rewrite.rewrite)
    check = staticmethod(refuse_hazards)
    revision = revision.Revision
    lower = _Lowering

    def compile_extra(self, func: Any) -> Any:
        build = active()
        unit = build.unit_of(func)
        if unit in build.stack:
            raise problems.refuse(_RECURSION.format(unit.code.co_name))
        for kind in self.state.args:
            if isinstance(kind, types.Omitted) and isinstance(kind.value, Refused):
                raise problems.refuse(kind.value.reason)
        if unit.refusal is not None:
            raise problems.placed(problems.refuse(unit.refusal[1]), unit, unit.refusal[0])
        for line, callee in unit.calls:
            if callee is unit or callee in build.stack:
                reason = _RECURSION.format(callee.code.co_name)
                raise problems.placed(problems.refuse(reason), unit, line)
        build.stack.append(unit)
        try:
            return super().compile_extra(func)
        except Exception as error:
            raise problems.placed(error, unit) from error
        finally:
            build.stack.pop()
