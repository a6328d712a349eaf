"""Refuses, once types are known, what Numba would let crash or answer wrongly."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.core import types

from covey.compiler import diagnostics
from covey.compiler.call_graph import COMPARISONS, OPERATORS, Member
from covey.compiler.constants import DataclassTuple
from covey.compiler.jit import sorting
from covey.compiler.jit.calls import active
from covey.compiler.jit.emit import present
from covey.compiler.jit.records import RecordType
from covey.compiler.jit.statements import refusal
from covey.compiler.jit.tables import Table
from covey.toolchain.passes import ir

_WRITERS = {np.fill_diagonal: 0, np.put: 0, np.putmask: 0, np.copyto: 0, np.dot: 2}
"""Each writes to the argument at this place, in Numba even if that is read-only."""
_UNLOCKERS = (np.ascontiguousarray, np.asfortranarray, np.nditer, np.frombuffer)
"""In Numba, these give a writable view of a read-only array."""

_ASKED_BY_CALL = {bool: ("bool", "len"), len: ("len",), abs: ("abs",), int: ("int",)}
_ASKED_BY_CALL |= {float: ("float",), min: ("lt", "gt", "iter"), max: ("lt", "gt", "iter")}
_SEARCHES = [(types.List, name) for name in ("index", "count", "remove")]
_OF_TUPLES = ("getitem", "iter", "len", "contains", "add", "mul", *COMPARISONS)


def check(function: Any, kinds: Any) -> None:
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
        if _function(expr, kinds) is sorting.sort:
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
