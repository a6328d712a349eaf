"""Operators and built-ins that Numba lacks for packed values and enums."""

import operator
from typing import Any

from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.core.typing import signature, templates
from numba.extending import overload

from covey.compiler.jit import records
from covey.compiler.jit.calls import active
from covey.compiler.jit.classes import class_of, read
from covey.compiler.jit.constructors import EnumClass
from covey.compiler.jit.emit import present
from covey.compiler.jit.records import Record
from covey.compiler.reach import COMPARISONS, OPERATORS, Member


def _special(kind: Any, name: str) -> Any:
    member = active().member(class_of(kind), name) if isinstance(kind, Record) else None
    return active().function(member.unit) if isinstance(member, Member) else None


def _teach_binary(op: Any, *names: str, mirrored: str) -> None:
    def choose(a: Any, b: Any) -> Any:
        for name in names:
            if method := _special(a, name):
                return lambda a, b: method(a, b)
        if method := _special(b, mirrored):
            return lambda a, b: method(b, a)
        return None

    overload(op, strict=False)(choose)


def _teach_unary(op: Any, name: str) -> None:
    def choose(a: Any) -> Any:
        if method := _special(a, name):
            return lambda a: method(a)
        return None

    overload(op, strict=False)(choose)


for _name in OPERATORS:
    _plain, _mirror = f"__{_name}__", f"__r{_name}__"
    _teach_binary(getattr(operator, _name), _plain, mirrored=_mirror)
    _teach_binary(getattr(operator, f"i{_name}"), f"__i{_name}__", _plain, mirrored=_mirror)
for _name, _mirror in zip(COMPARISONS, ("eq", "ne", "gt", "ge", "lt", "le"), strict=True):
    _teach_binary(getattr(operator, _name), f"__{_name}__", mirrored=f"__{_mirror}__")
for _op, _name in ((operator.neg, "__neg__"), (abs, "__abs__")):
    _teach_unary(_op, _name)


def _truth(a: Any) -> Any:
    record = present(a)
    if not isinstance(record, Record):
        return None
    if method := _special(record, "__bool__"):
        return lambda a: a is not None and method(a)
    return lambda a: a is not None


def _falsity(a: Any) -> Any:
    return (lambda a: not bool(a)) if isinstance(present(a), Record) else None


overload(bool, strict=False)(_truth)
overload(operator.not_, strict=False)(_falsity)


class _Equality(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, kws: Any) -> Any:
        if all(isinstance(kind, Record) for kind in args) and not _special(args[0], "__eq__"):
            return signature(types.boolean, *args)
        return None


def _teach_equality(op: Any) -> None:
    def lower(context: Any, builder: Any, sig: Any, args: Any) -> Any:
        same = cgutils.true_bit if class_of(sig.args[0]) is class_of(sig.args[1]) else None
        for name in sig.args[0].fields if same is not None else ():
            kind = records.field_type(sig.args[0], name)
            pair = [
                read(context, builder, *side, name) for side in zip(sig.args, args, strict=True)
            ]
            same = builder.and_(
                same, context.generic_compare(builder, operator.eq, (kind,) * 2, pair)
            )
        same = cgutils.false_bit if same is None else same
        return same if op is operator.eq else builder.not_(same)

    templates.infer_global(op)(type("_Equality", (_Equality,), {}))
    lower_builtin(op, Record, Record)(lower)


_teach_equality(operator.eq)
_teach_equality(operator.ne)


class _AsInteger(templates.AbstractTemplate):  # type: ignore[misc]
    """An `IntEnum` is an int wherever Numba has no rule of its own for it."""

    def generic(self, args: Any, kws: Any) -> Any:
        plain = tuple(a.dtype if isinstance(a, types.IntEnumMember) else a for a in args)
        if active.builds and plain != tuple(args):
            return self.context.resolve_function_type(self.key, plain, kws)
        return None


for _name in ("and_", "or_", "xor", "iand", "ior", "ixor", "invert", "not_", "getitem", "setitem"):
    templates.infer_global(getattr(operator, _name))(type("_AsInteger", (_AsInteger,), {}))
templates.infer_global(bool)(type("_AsInteger", (_AsInteger,), {}))


def _teach_conversion(kind: Any) -> None:
    def choose(a: Any) -> Any:
        return (lambda a: kind(a.value)) if isinstance(a, types.IntEnumMember) else None

    overload(kind, strict=False)(choose)


_teach_conversion(int)
_teach_conversion(float)


def _length(cls: Any) -> Any:
    count = len(cls.instance_class) if isinstance(cls, EnumClass) else None
    return None if count is None else lambda cls: count


overload(len, strict=False)(_length)
