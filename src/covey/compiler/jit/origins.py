"""Which class each number would have in Python: `int`, `numpy.int64`, `numpy.uint8`...

Numba has one type for an `int` and a `numpy.int64`, but NumPy's arithmetic tells them apart: a
`uint8` plus the first is a `uint8`, and plus the second an `int64`.
"""

from __future__ import annotations

import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum, Flag
from typing import Any

import numpy as np
from numba.core import types

from covey.compiler.constants import FrozenTable, InHeader
from covey.compiler.jit.calls import Method, Native, NativeMethod, active
from covey.compiler.jit.classes import EnumClass, TupleClass
from covey.compiler.jit.emit import present
from covey.compiler.jit.integers import WIDE
from covey.compiler.jit.statements import expression
from covey.compiler.values import ValueType
from covey.toolchain.passes import ir

Origins = frozenset[tuple[tuple[int, ...], type]]
"""Each class that a value may hold, with the path to it through tuples. Lists add no step."""

PYTHONS = {types.boolean: bool, types.int64: int, types.float64: float}
UFUNCS = {
    getattr(operator, name): getattr(np, ufunc)
    for name, ufunc in {
        "add": "add",
        "sub": "subtract",
        "mul": "multiply",
        "truediv": "true_divide",
        "floordiv": "floor_divide",
        "mod": "remainder",
        "pow": "power",
        "and_": "bitwise_and",
        "or_": "bitwise_or",
        "xor": "bitwise_xor",
        "lshift": "left_shift",
        "rshift": "right_shift",
        "invert": "invert",
        "neg": "negative",
        "pos": "positive",
        "eq": "equal",
        "ne": "not_equal",
        "lt": "less",
        "le": "less_equal",
        "gt": "greater",
        "ge": "greater_equal",
    }.items()
}
_KEEP_THEIR_ITEMS = (min, max, abs, list, reversed, iter, next, tuple)
_ADD_ITEMS = ("list.append", "list.insert", "list.extend")
_COPIES = ("cast", "getiter", "iternext", "pair_first", "exhaust_iter", "build_list")


def number_of(kind: Any) -> Any:
    """The type of a number, or of an array's items, as arithmetic sees it; else None."""
    kind = types.unliteral(present(kind))
    if kind == WIDE:
        return types.int64
    kind = kind.dtype if isinstance(kind, types.Array | types.IntEnumMember) else kind
    return kind if isinstance(kind, types.Integer | types.Float | types.Boolean) else None


def operation(statement: Any) -> tuple[Any, list[Any]] | None:
    """The operator and the operands of a statement that NumPy has a rule for."""
    if expr := expression(statement, "unary", "binop", "inplace_binop"):
        op = expr.immutable_fn if expr.op == "inplace_binop" else expr.fn
        if op in UFUNCS:
            return op, [expr.value] if expr.op == "unary" else [expr.lhs, expr.rhs]
    return None


def loop_of(op: Any, classes: Iterable[type]) -> tuple[Any, ...] | None:
    """The dtypes to which NumPy brings the operands, then the result's. None if none is NumPy's.

    Raises `TypeError` where NumPy does.
    """
    classes = list(classes)
    if not any(issubclass(cls, np.generic) for cls in classes):
        return None
    given = [cls if cls in (int, float) else np.dtype(cls) for cls in classes]
    return tuple(UFUNCS.get(op, op).resolve_dtypes((*given, None)))


def _natural(kind: Any, numpy: bool = False) -> Origins:
    """What a value of this type holds, if it comes from Python or else from NumPy."""
    kind = types.unliteral(present(kind))
    if isinstance(kind, types.BaseTuple):
        return joined(_natural(item, numpy) for item in kind)
    if isinstance(kind, types.List):
        return _natural(kind.dtype, numpy)
    if _is_enum(getattr(kind, "instance_class", None)):
        return frozenset({((), kind.instance_class)})
    if (number := number_of(kind)) is None:
        return frozenset({((), int)} if isinstance(kind, types.RangeType) else ())
    pythons = not (numpy or isinstance(kind, types.Array)) and PYTHONS.get(number)
    return frozenset({((), pythons or np.dtype(str(number)).type)})


def _is_enum(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, Enum) and issubclass(cls, int)


def _is_flag(cls: Any) -> bool:
    return _is_enum(cls) and issubclass(cls, Flag)


def of_value_type(held: ValueType) -> Origins:
    if held.kind == "tuple":
        return joined(map(of_value_type, held.items))
    if held.kind == "list":
        return of_value_type(held.items[0])
    if held.kind in ("none", "packed"):
        return frozenset()
    if held.kind == "enum":
        return frozenset({((), held.of)})
    sample = np.zeros((), held.of)
    return of_constant(sample.item() if held.kind == "number" else sample)


def of_constant(value: Any) -> Origins:
    if isinstance(value, InHeader):
        return of_value_type(value.type)
    if _is_enum(type(value)):
        return frozenset({((), type(value))})
    if isinstance(value, FrozenTable):
        return _item(of_constant(value.values))
    if isinstance(value, tuple):
        return joined(map(of_constant, value))
    if isinstance(value, np.ndarray | np.generic):
        return frozenset({((), value.dtype.type)} if value.dtype.kind in "biuf" else ())
    return frozenset([((), cls) for cls in (bool, int, float) if isinstance(value, cls)][:1])


def joined(items: Iterable[Origins]) -> Origins:
    return frozenset(((at, *path), cls) for at, item in enumerate(items) for path, cls in item)


def _item(held: Origins, index: int | None = None) -> Origins:
    return frozenset(
        (path[1:], c) for path, c in held if index is None or path[:1] in ((), (index,))
    )


class Flow:
    """The origins in one typed function, given those of its arguments that are known."""

    def __init__(
        self, blocks: dict[int, list[Any]], kinds: Any, calls: Any, given: dict[str, Origins]
    ) -> None:
        self.blocks, self.kinds, self.calls, self.given = blocks, kinds, calls, given
        self.body = body = [statement for block in blocks.values() for statement in block]
        self.held: dict[str, Origins] = defaultdict(frozenset)
        self.returned: Origins = frozenset()
        self.callees: dict[int, tuple[Any, Flow, Flow]] = {}
        """For each call of a helper: its unit, and its flow as compiled and as called here."""
        self._variants: dict[object, Flow] = {}
        self._sources = {s.target.name: s.value for s in body if isinstance(s, ir.Assign)}
        before = None
        while before != (before := dict(self.held)):
            for statement in body:
                self._follow(statement)

    def classes(self, var: Any) -> set[type]:
        """The classes that a number may have, or the items of an array or a list."""
        kind = self.kinds[var.name]
        number = number_of(kind)
        if number is not None and (number not in PYTHONS or isinstance(present(kind), types.Array)):
            return {int if _is_enum(cls) else cls for _, cls in _natural(kind)}
        fits = {types.boolean: "b", types.int64: "biu"}.get(number, "biuf")
        held = {int if _is_enum(cls) else cls for _, cls in self.held[var.name]}
        return {cls for cls in held if np.dtype(cls).kind in fits}

    def source(self, var: Any, op: str) -> Any:
        """The expression that a variable is given, if that is an `op`."""
        found = self._sources.get(var.name)
        return found if isinstance(found, ir.Expr) and found.op == op else None

    def is_numpys(self, var: Any) -> bool:
        """Whether a number is always one of NumPy's."""
        classes = self.classes(var)
        return bool(classes) and all(issubclass(cls, np.generic) for cls in classes)

    def called_with(self, given: dict[str, Origins]) -> Flow:
        key = tuple(given.items())
        if key not in self._variants:
            self._variants[key] = Flow(self.blocks, self.kinds, self.calls, given)
        return self._variants[key]

    def _follow(self, statement: Any) -> None:
        if isinstance(statement, ir.Assign):
            self.held[statement.target.name] |= self._value(statement)
        elif isinstance(statement, ir.Return):
            self.returned |= self.held[statement.value.name]
        elif isinstance(statement, ir.SetItem | ir.StaticSetItem):
            self._put(statement.target, self.held[statement.value.name])

    def _put(self, var: Any, held: Origins) -> None:
        """Add to a list, and to what it was taken from."""
        while isinstance(var, ir.Var) and not isinstance(self.kinds[var.name], types.Array):
            self.held[var.name] |= held
            found = self._sources.get(var.name)
            taken = isinstance(found, ir.Expr) and found.op.endswith(("getattr", "getitem"))
            var = found.value if taken else found  # type: ignore[union-attr]

    def _all(self, variables: Iterable[Any]) -> Origins:
        return frozenset().union(*(self.held[v.name] for v in variables if isinstance(v, ir.Var)))

    def _value(self, statement: Any) -> Origins:
        value, kind = statement.value, self.kinds[statement.target.name]
        if isinstance(kind, types.Array):
            return _natural(kind)
        if isinstance(value, ir.Var):
            return self.held[value.name]
        if isinstance(value, ir.Arg):
            return self.given.get(value.name, _natural(kind))
        if not isinstance(value, ir.Expr):
            return of_constant(value.value)
        if value.op == "phi":
            return self._all(value.incoming_values)
        if value.op == "build_tuple":
            return joined(self.held[var.name] for var in value.items)
        if value.op == "call":
            return self._call(value, kind)
        if value.op in ("getattr", "getitem", "static_getitem", "getiter"):
            return self._part(value, kind)
        if found := operation(statement):
            return self._result(*found, kind)
        return self._all(value.list_vars()) if value.op in _COPIES else _natural(kind)

    def _part(self, expr: Any, kind: Any) -> Origins:
        owner, held = present(self.kinds[expr.value.name]), self.held[expr.value.name]
        if isinstance(owner, types.Record):
            return _natural(kind, numpy=True)
        if isinstance(owner, EnumClass) and _is_flag(owner.instance_class) and kind == types.int64:
            return _natural(owner)
        if expr.op == "getattr" and not isinstance(kind, types.BoundFunction):
            named = isinstance(owner, types.BaseNamedTuple) and expr.attr in owner.fields
            return _item(held, owner.fields.index(expr.attr)) if named else _natural(kind)
        if isinstance(owner, types.BaseTuple) and expr.op != "getattr":
            if expr.op == "static_getitem" and isinstance(expr.index, int):
                return _item(held, expr.index % len(owner))
            return _item(held)
        known = isinstance(owner, types.List | types.Array | types.IteratorType)
        return held if known or expr.op == "getattr" else held or _natural(_yielded(kind))

    def _result(self, op: Any, operands: list[Any], kind: Any) -> Origins:
        if not all(number_of(self.kinds[var.name]) for var in operands):
            return self._all(operands) if isinstance(kind, types.List) else _natural(kind)
        flags = frozenset(pair for pair in self._all(operands) if _is_flag(pair[1]))
        if flags and op in (operator.and_, operator.or_, operator.xor, operator.invert):
            return flags
        found: set[type] = set()
        for classes in itertools.product(*map(self.classes, operands)):
            try:
                loop = loop_of(op, classes)
            except TypeError:
                continue
            pythons = PYTHONS.get(number_of(kind), int)
            if pythons is float and float not in classes and op is not operator.truediv:
                pythons = int
            found.add(loop[-1].type if loop else pythons)
        return frozenset(((), cls) for cls in found)

    def _call(self, call: Any, kind: Any) -> Origins:
        callee, args = self.kinds[call.func.name], [self.held[var.name] for var in call.args]
        function = getattr(callee, "typing_key", None)
        if isinstance(callee, NativeMethod) and callee.label == "choice" and not call.vararg:
            among = call.args[0] if call.args else dict(call.kws)["items"]
            held = self.held[among.name]
            return _item(held) if isinstance(self.kinds[among.name], types.BaseTuple) else held
        if isinstance(callee, Native) and callee.keeps_origins:
            return getattr(self.kinds[call.args[0].name], "origins", args[0])
        if isinstance(callee, types.Dispatcher | Method):
            return self._helper(call, callee, args, kind)
        if isinstance(callee, TupleClass) and not call.vararg:
            named = {name: self.held[var.name] for name, var in call.kws}
            rest = list(zip(kind.fields, kind, strict=True))[len(args) :]
            return joined([*args, *(named.get(name, _natural(item)) for name, item in rest)])
        if isinstance(callee, types.BoundFunction):
            if function in _ADD_ITEMS:
                self._put(call.func, args[-1])
            if function in ("list.pop", "list.copy"):
                return self.held[call.func.name]
            return _natural(kind, isinstance(callee.this, types.Array))
        items = [
            _item(held) if isinstance(self.kinds[var.name], types.BaseTuple) else held
            for var, held in zip(call.args, args, strict=True)
        ]
        if function is zip:
            return joined(items)
        if function is enumerate and items:
            return joined([_natural(types.int64), items[0]])
        if function in _KEEP_THEIR_ITEMS:
            return frozenset().union(*(items if len(items) == 1 else args))
        numpy = isinstance(callee, types.NumberClass) or isinstance(function, np.ufunc)
        numpy = numpy or str(getattr(function, "__module__", "")).startswith("numpy")
        return (isinstance(callee, Native) and callee.origins) or _natural(_yielded(kind), numpy)

    def _helper(self, call: Any, callee: Any, args: list[Origins], kind: Any) -> Origins:
        clone, signature = getattr(callee.dispatcher, "py_func", None), self.calls[call]
        wanted = signature.args
        if isinstance(callee, Method):
            args, wanted = [self.held[call.func.name], *args], (callee.this, *wanted)
        compiled = active().flows.get((clone, tuple(wanted)))
        if clone is None or compiled is None or call.vararg:
            return _natural(_yielded(kind))
        given = dict(zip(clone.__code__.co_varnames, args, strict=False))
        flow = compiled.called_with(given | {name: self.held[var.name] for name, var in call.kws})
        self.callees[id(call)] = active().unit_of(clone), compiled, flow
        returned: Origins = flow.returned
        return returned


def _yielded(kind: Any) -> Any:
    iterable = isinstance(kind, types.IterableType) and not isinstance(kind, types.BaseTuple)
    return kind.iterator_type.yield_type if iterable else kind
