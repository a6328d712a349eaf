"""Operators and built-ins that Numba lacks for packed values, named tuples and `T | None`."""

import operator
from typing import Any

from numba.core import cgutils, types
from numba.extending import lower_builtin

from covey.compiler.call_graph import COMPARISONS, OPERATORS, Member
from covey.compiler.jit import emit, fields
from covey.compiler.jit.calls import active
from covey.compiler.jit.classes import class_of, read
from covey.compiler.jit.records import RecordType
from covey.toolchain import templates
from covey.toolchain.templates import overload, signature


def _special(kind: Any, name: str) -> Any:
    member = active().member(class_of(kind), name) if class_of(kind) else None
    return active().function(member.unit) if isinstance(member, Member) else None


_ASKS: dict[Any, list[tuple[int, str]]] = {
    operator.neg: [(0, "__neg__")],
    abs: [(0, "__abs__")],
}
"""For each operator, which operand Python asks for which method, in turn."""
for _name in OPERATORS:
    _usual = _ASKS[getattr(operator, _name)] = [(0, f"__{_name}__"), (1, f"__r{_name}__")]
    _ASKS[getattr(operator, f"i{_name}")] = [(0, f"__i{_name}__"), *_usual]
_ARITHMETIC = tuple(_ASKS)
for _name, _mirror in COMPARISONS.items():
    _ASKS[getattr(operator, _name)] = [(0, f"__{_name}__"), (1, f"__{_mirror}__")]


def _method(op: Any, kinds: Any, owner: Any) -> tuple[Any, int] | None:
    """The user's method for `op`, if an operand of the type `owner` has one, and which that is."""
    for side, name in _ASKS[op]:
        if isinstance(kinds[side], owner) and (method := _special(kinds[side], name)):
            return method, side
    return None


def _teach_records(op: Any) -> None:
    def choose(*kinds: Any) -> Any:
        if (found := _method(op, kinds, RecordType)) is None:
            return None
        method, side = found
        if len(kinds) == 1:
            return lambda a: method(a)
        return (lambda a, b: method(b, a)) if side else (lambda a, b: method(a, b))

    overload(op, choose)


def tuple_method(op: Any, kinds: Any) -> tuple[Any, int] | None:
    return _method(op, kinds, types.BaseNamedTuple) if op in _ARITHMETIC else None


def call_tuple_method(context: Any, builder: Any, op: Any, operands: Any) -> Any:
    """Operands are (type, value)."""
    found = tuple_method(op, [kind for kind, _ in operands])
    assert found is not None
    kinds, values = zip(*(operands[::-1] if found[1] else operands), strict=True)
    return emit.call(context, builder, found[0], kinds, values)


class _TupleArithmetic(templates.AbstractTemplate):  # type: ignore[misc]
    """No `overload`: Numba keeps one by its types, which for tuples outlive the build."""

    def generic(self, args: Any, kws: Any) -> Any:
        if (found := tuple_method(self.key, args)) is None:
            return None
        called = emit.signature_of(self.context, found[0], args[::-1] if found[1] else args)
        return signature(called.return_type, *args)


def _teach_tuples(op: Any) -> None:
    def lower(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        return call_tuple_method(context, builder, op, [(sig.args[0], args[0])])

    templates.infer_global(op)(_TupleArithmetic)
    if len(_ASKS[op]) == 1:  # The pipeline lowers those with two operands.
        lower_builtin(op, types.BaseNamedTuple)(lower)


for _op in _ASKS:
    _teach_records(_op)
for _op in _ARITHMETIC:
    _teach_tuples(_op)


def _differs(a: Any, b: Any) -> Any:
    """With no `__ne__`, Python asks `__eq__`."""
    method = isinstance(a, RecordType) and _special(a, "__eq__")
    return (lambda a, b: not method(a, b)) if method and not _special(a, "__ne__") else None


def _truth(a: Any) -> Any:
    if not isinstance(a, RecordType):
        return None
    if method := _special(a, "__bool__") or _special(a, "__len__"):
        return lambda a: bool(method(a))
    return lambda a: True


def _falsity(a: Any) -> Any:
    return (lambda a: not bool(a)) if isinstance(a, RecordType) else None


@templates.infer_global(bool)
class _OptionalTruth(templates.AbstractTemplate):  # type: ignore[misc]
    """The pipeline lowers it."""

    def generic(self, args: Any, kws: Any) -> Any:
        optional = args and isinstance(args[0], types.Optional)
        return signature(types.boolean, *args) if optional else None


overload(operator.ne, _differs)
overload(bool, _truth)
overload(operator.not_, _falsity)


class _Equality(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, kws: Any) -> Any:
        if not all(isinstance(kind, RecordType) for kind in args):
            return None
        own = any(_special(kind, "__eq__") for kind in args) or (
            self.key is operator.ne and any(_special(kind, "__ne__") for kind in args)
        )
        return None if own else signature(types.boolean, *args)


def _teach_equality(op: Any) -> None:
    def lower(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        same = cgutils.true_bit if class_of(sig.args[0]) is class_of(sig.args[1]) else None
        for name in sig.args[0].fields if same is not None else ():
            kinds = tuple(fields.type_of(kind, name) for kind in sig.args)
            pair = [
                read(context, builder, *side, name) for side in zip(sig.args, args, strict=True)
            ]
            equal = emit.apply(context, builder, operator.eq, list(zip(kinds, pair, strict=True)))
            same = builder.and_(same, context.is_true(builder, *equal))
            for kind, value in zip(kinds, pair, strict=True):
                context.nrt.decref(builder, kind, value)
        same = cgutils.false_bit if same is None else same
        return same if op is operator.eq else builder.not_(same)

    templates.infer_global(op)(_Equality)
    lower_builtin(op, RecordType, RecordType)(lower)


_teach_equality(operator.eq)
_teach_equality(operator.ne)
