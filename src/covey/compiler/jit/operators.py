"""The operators that Numba lacks for packed values, named tuples, enums and `T | None`."""

import operator
from collections.abc import Sequence
from enum import Flag
from typing import Any

from numba import typeof
from numba.core import cgutils, types
from numba.core.errors import NumbaNotImplementedError
from numba.extending import lower_builtin, lower_cast

from covey.compiler.call_graph import COMPARISONS, OPERATORS, Member
from covey.compiler.jit import emit, records
from covey.compiler.jit.calls import Native, active, named
from covey.compiler.jit.classes import EnumClass, class_of, read
from covey.compiler.jit.emit import I64
from covey.compiler.jit.records import RecordType, all_flags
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
            kinds = tuple(records.type_of_field(kind, name) for kind in sig.args)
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


OPTIONAL_TESTS = (operator.not_, operator.eq, operator.ne, operator.is_, operator.is_not)


def involves_optional(kinds: Sequence[Any]) -> bool:
    """Whether operands of these types need `test_optional`. Numba can compare with None itself."""
    return types.none not in kinds and any(isinstance(kind, types.Optional) for kind in kinds)


def test_optional(context: Any, builder: Any, op: Any, operands: Sequence[Any]) -> Any:
    """`bool` or one of `OPTIONAL_TESTS`, where Numba would raise. Operands are (type, value)."""
    valid = [
        cgutils.as_bool_bit(builder, context.make_helper(builder, kind, value).valid)
        if isinstance(kind, types.Optional)
        else cgutils.true_bit
        for kind, value in operands
    ]
    if len(operands) == 1:
        with_none = cgutils.bool_t(op is operator.not_)
    else:
        with_none = builder.icmp_unsigned(
            "==" if op in (operator.eq, operator.is_) else "!=", *valid
        )
    result = cgutils.alloca_once_value(builder, with_none)
    with builder.if_then(builder.and_(valid[0], valid[-1])):
        present = []
        for kind, value in operands:
            plain = types.unliteral(emit.present(kind))
            present.append((plain, context.cast(builder, value, kind, plain)))
        builder.store(emit.apply(context, builder, op, present)[1], result)
    return builder.load(result)


_AS_INTEGER = (
    *("and_", "or_", "xor", "iand", "ior", "ixor", "invert", "not_", "neg", "pos"),
    *("pow", "ipow", "lshift", "rshift", "ilshift", "irshift", "getitem", "setitem"),
)


def _is_flag(kind: Any) -> bool:
    return isinstance(kind, types.IntEnumMember) and issubclass(kind.instance_class, Flag)


class _AsInteger(templates.AbstractTemplate):  # type: ignore[misc]
    """An `IntEnum` is an int wherever Numba has no rule of its own for it."""

    def generic(self, args: Any, kws: Any) -> Any:
        plain = tuple(a.dtype if isinstance(a, types.IntEnumMember) else a for a in args)
        if plain == tuple(args):
            return None
        return self.context.resolve_function_type(self.key, plain, kws)


for _function in (*(getattr(operator, name) for name in _AS_INTEGER), bool, abs):
    templates.infer_global(_function)(_AsInteger)


# For any number, so that Numba's cast to an int, and a user's own to a float, are closer matches.
@lower_cast(types.IntEnumMember, types.Number)  # type: ignore[untyped-decorator]
def _to_float(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    if not (templates.are_in_force() and isinstance(target, types.Float)):
        raise NumbaNotImplementedError(f"Cannot cast {source} to {target}")
    return context.cast(builder, value, source.dtype, target)


def _teach_conversion(kind: Any) -> None:
    def choose(a: Any) -> Any:
        return named(lambda a: kind(a.value), kind) if isinstance(a, types.IntEnumMember) else None

    overload(kind, choose)


def _teach_extreme(function: Any, beats: Any) -> None:
    def choose(a: Any, b: Any) -> Any:
        if isinstance(a, types.IntEnumMember) and a == b:
            return named(lambda a, b: b if beats(b.value, a.value) else a, function)
        if isinstance(a, types.IntEnumMember):
            return named(lambda a, b: function(a.value, b), function)
        if isinstance(b, types.IntEnumMember):
            return named(lambda a, b: function(a, b.value), function)
        return None

    overload(function, choose)


_teach_conversion(int)
_teach_conversion(float)
_teach_extreme(min, operator.lt)
_teach_extreme(max, operator.gt)


def _has_flags(held: Any, wanted: Any) -> Any:
    # A constant or a combination is an int to Numba.
    if all(_is_flag(kind) or isinstance(kind, types.Integer) for kind in (held, wanted)):
        return lambda held, wanted: int(held) & int(wanted) == int(wanted)
    return None


class OtherFlags(Native):
    """`~flags`, which to Numba is that of an int."""

    def __init__(self, cls: type) -> None:
        self.bits = all_flags(cls)
        super().__init__(f"other flags of {self.bits}")

    def result(self, args: Any, kws: Any) -> Any:
        return types.int64

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        held = context.cast(builder, args[0][1], args[0][0], types.int64)
        return builder.and_(builder.not_(held), I64(self.bits))


def _length(cls: Any) -> Any:
    count = len(cls.instance_class) if isinstance(cls, EnumClass) else None
    return None if count is None else lambda cls: count


overload(operator.contains, _has_flags)
overload(len, _length)


@templates.infer
class _Members(templates.AbstractTemplate):  # type: ignore[misc]
    key = "getiter"

    def generic(self, args: Any, kws: Any) -> Any:
        if not isinstance(args[0], EnumClass):
            return None
        return signature(typeof(tuple(args[0].instance_class)).iterator_type, args[0])


@lower_builtin("getiter", EnumClass)  # type: ignore[untyped-decorator]
def _members(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    kind = sig.return_type.container
    members = context.get_constant_generic(builder, kind, tuple(sig.args[0].instance_class))
    return context.get_function("getiter", sig.return_type(kind))(builder, [members])
