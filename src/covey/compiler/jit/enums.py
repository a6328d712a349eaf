"""What Numba lacks for enums: an `IntEnum` as an int, flags, and the class as a collection."""

import operator
from enum import Flag
from typing import Any

from numba import typeof
from numba.core import types
from numba.core.errors import NumbaNotImplementedError
from numba.extending import lower_builtin, lower_cast

from covey.compiler.jit.calls import Native, named
from covey.compiler.jit.constructors import EnumClass
from covey.compiler.jit.emit import I64
from covey.compiler.jit.records import all_flags
from covey.toolchain import templates
from covey.toolchain.templates import overload, signature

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
