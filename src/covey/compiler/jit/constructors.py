"""Calling a class in compiled code: a packed class, an enum or a named tuple."""

import operator
from collections.abc import Iterable
from typing import Any

from numba import typeof
from numba.core import cgutils, types
from numba.extending import lower_builtin

from covey.compiler.jit import emit, fields, handles, records
from covey.compiler.jit.calls import Native, active
from covey.compiler.jit.problems import refuse
from covey.compiler.jit.records import Made
from covey.core.reflect.hints import declared_signature
from covey.toolchain.lowering import impl_ret_borrowed


class Constructor(Native):
    """One of the user's classes, as a value."""

    def __init__(self, cls: Any, tag: str) -> None:
        self.instance_class = cls
        super().__init__(f"class {cls.__name__}#{tag}")

    @property
    def key(self) -> object:
        return self.name, self.instance_class


@lower_builtin(operator.is_, Constructor, Constructor)  # type: ignore[untyped-decorator]
def _same_class(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    return cgutils.bool_t(sig.args[0].instance_class is sig.args[1].instance_class)


def _arguments(cls: type, names: Iterable[str], args: Any, kws: Any) -> dict[str, Any]:
    try:
        return dict(declared_signature(cls).bind(*args, **kws).arguments)
    except TypeError as error:
        has = ", ".join(names) or "none"
        raise refuse(f"{cls.__name__}(...): {error}. Its fields are: {has}.") from None


class Class(Constructor):
    """A packed class as a value: called to make a record, or handed to `Commands.remove`."""

    def __init__(self, record: records.RecordType) -> None:
        self.record = record
        super().__init__(record.layout.cls, str(record).partition("#")[2])

    def result(self, args: Any, kws: Any) -> Any:
        for name, given in self._bind(args, kws).items():
            fields.check_store(self.record, name, given)
        return self.record

    def _bind(self, args: Any, kws: Any) -> dict[str, Any]:
        cls = self.record.layout.cls
        given = _arguments(cls, self.record.fields, args, kws)
        if set(given) - set(self.record.fields) or (cls, "__init__") in active().graph.members:
            raise refuse(
                f"{cls.__name__} has its own __init__, which compiled code cannot run. "
                "Use __post_init__ or a static method."
            )
        return given

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        kind, cls = self.record, self.record.layout.cls
        words = records.words_of(kind)
        if isinstance(kind, Made):
            meminfo = context.nrt.meminfo_alloc(builder, emit.I64(8 * words.count))
            room = builder.bitcast(context.nrt.meminfo_data(builder, meminfo), words.as_pointer())
        else:
            room = cgutils.alloca_once(builder, words)
        builder.store(words(None), room)  # Padding is part of a checksum.
        pointer = builder.bitcast(room, emit.BYTES)
        given, defaults = self._bind(args, kws), kind.layout.constant_defaults()
        for spec in kind.layout.declared:
            if spec.name in given:
                fields.store(context, builder, kind, pointer, spec.name, *given[spec.name])
            elif spec.name in defaults:
                fields.store_constant(builder, kind, pointer, spec.name, defaults[spec.name])
            elif spec.factory is not None:
                raise refuse(
                    f"compiled code cannot call the default_factory of "
                    f"{cls.__name__}.{spec.name}. Pass {spec.name}=... here."
                )
        if isinstance(kind, Made):
            value = records.made(context, builder, kind, pointer, meminfo)
        else:
            value = builder.load(room)
        if (after := active().member(cls, "__post_init__")) is not None:
            emit.call(context, builder, active().function(after.unit), [kind], [value])
        return value


class EnumClass(Constructor):
    """`Mood(1)` finds the member with that value."""

    def result(self, args: Any, kws: Any) -> Any:
        cls = self.instance_class
        if len(args) != 1 or kws or not issubclass(cls, int):
            raise refuse(f"only an IntEnum can be called, with one int. Write {cls.__name__}.NAME.")
        handles.integer(args[0], f"the value of a {cls.__name__}")
        return records.member_type(cls)

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        cls = self.instance_class
        value = context.cast(builder, args[0][1], args[0][0], types.int64)
        unknown = records.is_no_member(builder, cls, value)
        emit.fault_if(context, builder, unknown, value, "member", active().graph.classes.index(cls))
        return value


class TupleClass(Constructor):
    """Numba's own version knows no defaults."""

    def _items(self, args: Any, kws: Any) -> list[Any]:
        """The fields in order: each a (type, value) pair if given, else a list of its default."""
        cls = self.instance_class
        given = _arguments(cls, cls._fields, args, kws)
        return [given.get(name) or [cls._field_defaults[name]] for name in cls._fields]

    def _type(self, items: list[Any]) -> Any:
        kinds = [typeof(item[0]) if isinstance(item, list) else item[0] for item in items]
        return types.BaseTuple.from_types(list(map(types.unliteral, kinds)), self.instance_class)

    def result(self, args: Any, kws: Any) -> Any:
        named = {name: (kind, None) for name, kind in kws.items()}
        return self._type(self._items([(kind, None) for kind in args], named))

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        items = self._items(args, kws)
        kind = self._type(items)
        values = [
            context.get_constant_generic(builder, wanted, item[0])
            if isinstance(item, list)
            else context.cast(builder, item[1], item[0], wanted)
            for item, wanted in zip(items, kind, strict=True)
        ]
        return impl_ret_borrowed(context, builder, kind, context.make_tuple(builder, kind, values))
