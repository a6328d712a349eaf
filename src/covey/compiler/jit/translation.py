"""Turns the source of a row loop straight into LLVM IR.

Through Numba, that took 70% of the time to compile a simple system. The source is a small part of
Python: names, int64 arithmetic, conditions, calls, `if`, `while`, `continue`, and `for` a `range`.
"""

from __future__ import annotations

import ast
from typing import Any

from numba.core import cgutils, types

from covey.compiler.jit import emit
from covey.compiler.jit.classes import Typed

Value = tuple[Any, Any]
"""A Numba type, and a value in IR."""

_ARITHMETIC = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul"}
_BITWISE = {ast.BitAnd: "and_", ast.BitOr: "or_", ast.LShift: "shl", ast.RShift: "ashr"}
_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<="}
_COMPARISONS |= {ast.Gt: ">", ast.GtE: ">="}


def translate(
    context: Any, builder: Any, source: str, scope: dict[str, Any], arguments: list[Value]
) -> None:
    """Emit the body of the one function in `source`. `scope` has the functions that it calls."""
    (function,) = ast.parse(source).body
    assert isinstance(function, ast.FunctionDef)
    translator = _Translator(context, builder, scope)
    for parameter, argument in zip(function.args.args, arguments, strict=True):
        translator.assign(parameter.arg, argument)
    translator.run(function.body)


class _Translator:
    def __init__(self, context: Any, builder: Any, scope: dict[str, Any]) -> None:
        self._context, self._builder, self._scope = context, builder, scope
        self._variables: dict[str, Value] = {}
        """The type of each, which it keeps, and a pointer to it."""
        self._tests: list[Any] = []
        """Where `continue` goes in each `while`, innermost last."""

    def assign(self, name: str, given: Value) -> None:
        if name not in self._variables:
            self._variables[name] = given[0], cgutils.alloca_once(self._builder, given[1].type)
        self._builder.store(given[1], self._variables[name][1])

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, statement: ast.stmt) -> None:
        builder = self._builder
        match statement:
            case ast.Assign([ast.Name(name)], value):
                self.assign(name, self._value(value))
            case ast.Assign([ast.Tuple(names)], ast.Tuple(values)):
                for target, given in zip(names, list(map(self._value, values)), strict=True):
                    self.assign(ast.unparse(target), given)
            case ast.AugAssign(ast.Name(name) as variable, op, value):
                self.assign(name, self._value(ast.BinOp(variable, op, value)))
            case ast.Expr(value):
                self._context.nrt.decref(builder, *self._value(value))
            case ast.If(test, body, otherwise):
                with builder.if_else(self._truth(test)) as ways:
                    for way, statements in zip(ways, (body, otherwise), strict=True):
                        with way:
                            self.run(statements)
            case ast.While(test, body):
                self._while(test, body)
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), [count]), body):
                with cgutils.for_range(builder, self._int(count)) as loop:
                    self.assign(name, (types.int64, loop.index))
                    self.run(body)
            case ast.Continue():
                builder.branch(self._tests[-1])
            case _:
                assert isinstance(statement, ast.Pass), ast.unparse(statement)

    def _while(self, test: ast.expr, body: list[ast.stmt]) -> None:
        builder = self._builder
        start, inside, done = (builder.append_basic_block() for _ in range(3))
        builder.branch(start)
        builder.position_at_end(start)
        builder.cbranch(self._truth(test), inside, done)
        builder.position_at_end(inside)
        self._tests.append(start)
        self.run(body)
        builder.branch(self._tests.pop())
        builder.position_at_end(done)

    def _value(self, expression: ast.expr) -> Value:
        builder = self._builder
        match expression:
            case ast.Name(name):
                kind, pointer = self._variables[name]
                return kind, builder.load(pointer)
            case ast.Constant(None):
                return types.none, self._context.get_dummy_value()
            case ast.Constant(int(number)):
                return types.int64, emit.I64(number)
            case ast.UnaryOp(ast.USub(), operand):
                return types.int64, builder.neg(self._int(operand))
            case ast.BinOp(left, op, right) if name := _ARITHMETIC.get(type(op), ""):
                emit_it = getattr(builder, name)
                return types.int64, emit_it(self._int(left), self._int(right), flags=["nsw"])
            case ast.BinOp(left, op, right):
                emit_it = getattr(builder, _BITWISE[type(op)])
                return types.int64, emit_it(self._int(left), self._int(right))
            case ast.Compare(left, [comparison], [right]):
                sign = _COMPARISONS[type(comparison)]
                return types.boolean, builder.icmp_signed(sign, self._int(left), self._int(right))
            case ast.BoolOp(ast.And(), [first, *rest]):
                others = ast.BoolOp(ast.And(), rest) if rest[1:] else rest[0]
                return self._value(ast.IfExp(first, others, ast.Constant(0)))
            case ast.IfExp(test, body, otherwise):
                result = cgutils.alloca_once(builder, emit.I64)
                with builder.if_else(self._truth(test)) as ways:
                    for way, value in zip(ways, (body, otherwise), strict=True):
                        with way:
                            builder.store(self._int(value), result)
                return types.int64, builder.load(result)
            case ast.Call(ast.Name(name), arguments):
                return self._call(self._scope[name], list(map(self._value, arguments)))
        raise NotImplementedError(ast.unparse(expression))

    def _int(self, expression: ast.expr) -> Any:
        kind, value = self._value(expression)
        return self._context.cast(self._builder, value, kind, types.int64)

    def _truth(self, expression: ast.expr) -> Any:
        return cgutils.is_true(self._builder, self._int(expression))

    def _call(self, callee: Any, arguments: list[Value]) -> Value:
        """Call a `Native`, or one of Numba's functions."""
        context, builder = self._context, self._builder
        kinds, values = [kind for kind, _ in arguments], [value for _, value in arguments]
        if isinstance(callee, Typed):
            return callee.kind.result(kinds, {}), callee.kind.lower(context, builder, arguments, {})
        result = emit.signature_of(context.typing_context, callee, kinds).return_type
        return result, emit.call(context, builder, callee, kinds, values)
