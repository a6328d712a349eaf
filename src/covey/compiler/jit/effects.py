"""What a system writes, which decides whether the order of its rows can matter."""

from typing import Any

from numba.core import types

from covey.compiler.bindings import Effects
from covey.compiler.jit.emit import present
from covey.compiler.jit.records import RecordType
from covey.toolchain.passes import ir


def note(effects: Effects, function: Any, kinds: Any) -> None:
    """Add what a typed function may do. Whatever is in doubt counts as a write."""
    for block in function.blocks.values():
        for statement in block.body:
            if isinstance(statement, ir.Print):
                effects.prints = True
            elif isinstance(statement, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
                target = present(kinds[statement.target.name])
                if isinstance(target, RecordType):
                    effects.written.add(target.index)
                effects.writes_arrays |= _holds_array(target)
            elif isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Expr):
                effects.writes_arrays |= _may_write(statement.value, kinds)


def _may_write(expr: Any, kinds: Any) -> bool:
    if expr.op == "inplace_binop":
        return _holds_array(kinds[expr.lhs.name])
    if expr.op != "call":
        return False
    callee = kinds[expr.func.name]
    if isinstance(callee, types.Dispatcher) or getattr(callee, "typing_key", None) is len:
        return False  # A helper's own body is noted.
    given = [kinds[var.name] for var in expr.list_vars()]
    return any(map(_holds_array, given)) or _holds_array(getattr(callee, "this", None))


def _holds_array(kind: Any) -> bool:
    kind = present(kind)
    if isinstance(kind, types.BaseTuple):
        return any(map(_holds_array, kind))
    if isinstance(kind, types.Array):
        return bool(kind.mutable)
    return isinstance(kind, types.Record | types.NumpyFlatType) or (
        isinstance(kind, types.List) and _holds_array(kind.dtype)
    )
