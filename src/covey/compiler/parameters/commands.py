"""`Commands` in compiled code: each call appends an entry and a key to a `command_buffer`."""

from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types

from covey.compiler import command_buffer
from covey.compiler.command_buffer import NO_RESERVING
from covey.compiler.jit import addressing, emit, handles, records
from covey.compiler.jit.calls import active
from covey.compiler.jit.classes import Class
from covey.compiler.jit.emit import I64
from covey.compiler.jit.loop import RowLoop
from covey.compiler.jit.problems import refuse
from covey.ecs.components.relation import rules_of


def make_room(context: Any, builder: Any, buffer: Any, queue: int, size: int) -> Any:
    """Make room for `size` more bytes in a queue of the buffer; give their address and offset."""
    start, used, room = (emit.element(builder, buffer, queue + at) for at in range(3))
    offset = builder.load(used)
    end = builder.add(offset, I64(size))
    with builder.if_then(builder.icmp_signed(">", end, builder.load(room)), likely=False):
        larger = builder.add(builder.shl(end, I64(1)), I64(1024))
        old = builder.inttoptr(builder.load(start), emit.BYTES)
        moved = emit.external(builder, command_buffer.REALLOC, emit.BYTES, [old, larger])
        text = "there is no memory left for the system's commands"
        emit.raise_if(context, builder, cgutils.is_null(builder, moved), MemoryError, text)
        builder.store(builder.ptrtoint(moved, I64), start)
        builder.store(larger, room)
    builder.store(end, used)
    return builder.add(builder.load(start), offset), offset


def _doom(builder: Any, buffer: Any, id: Any) -> None:
    """Mark a living entity's slot, in a run that keeps such marks."""
    cells = command_buffer.DOOMED, command_buffer.IDS, command_buffer.SLOT_COUNT
    marks, ids, count = (emit.fixed(builder, buffer, cell) for cell in cells)
    slot = addressing.slot_of(builder, id)
    with (
        builder.if_then(builder.icmp_unsigned("<", slot, count)),  # The count is 0 with no marks.
        builder.if_then(builder.icmp_signed("==", emit.fixed(builder, ids, slot), id)),
    ):
        builder.store(emit.I8(1), emit.element(builder, marks, slot, emit.I8))


def _command(
    verb: str, target: Any, values: tuple[Any, ...] = (), named: Any = None, other: Any = None
) -> Any:
    """`target` and `other` are the types of the first id and of a link's last, where given."""
    convert_other = handles.entity_id(other) if other is not None else None
    convert = handles.entity_id(target) if target is not None else None
    kinds = [_value(verb, kind) for kind in values]
    indexes = tuple(kind.index for kind in ([named] if named else kinds))
    if len(set(indexes)) < len(indexes):
        raise refuse(f"{verb}(...) is given one class twice. An entity holds one of each class.")
    for kind in [named] if named else kinds if verb != "emit" else []:
        _check_role(verb, kind.layout.cls)

    def lower(context: Any, builder: Any, handle: Any, *args: Any) -> Any:
        buffer, caller = handles.parts(builder, handle)
        number = active().command_number(command_buffer.CommandKind(verb, indexes))
        aim = convert(context, builder, args[0]) if convert else I64(0)
        given = [
            context.cast(builder, *triple)
            for triple in zip(args[bool(convert) :], values, kinds, strict=False)
        ]
        dtype = command_buffer.entry_dtype(verb, [kind.layout.dtype for kind in kinds])
        row, offset = make_room(context, builder, buffer, command_buffer.ENTRIES, dtype.itemsize)
        builder.store(I64(number), emit.element(builder, row, 0))
        builder.store(aim, emit.element(builder, row, 1))
        for name, kind, value in zip((dtype.names or ())[2:], kinds, given, strict=False):
            if size := kind.layout.dtype.itemsize:
                place = emit.element(builder, row, dtype.fields[name][1], emit.I8)  # type: ignore[index]
                source = records.pointer_of(builder, kind, value)
                cgutils.raw_memcpy(builder, place, source, I64(size), 1)
        if verb in command_buffer.LINKING:
            end = convert_other(context, builder, args[-1]) if convert_other else I64(0)
            builder.store(end, emit.element(builder, row, dtype.itemsize // 8 - 1))
        key = builder.or_(builder.shl(caller, I64(32)), builder.lshr(offset, I64(3)))
        at, _ = make_room(context, builder, buffer, command_buffer.KEYS, 8)
        builder.store(key, emit.element(builder, at, 0))
        if verb == "despawn":
            _doom(builder, buffer, aim)
        return context.get_dummy_value()

    return types.none, lower


def _check_role(verb: str, cls: type) -> None:
    name, linking = cls.__name__, verb in command_buffer.LINKING
    if linking and not rules_of(cls):
        raise refuse(f"{verb}(...) takes a relation, and {name} is not one. Put @relation on it.")
    if rules_of(cls) and not linking:
        raise refuse(
            f"{name} is a relation, and {verb}(...) takes components. "
            f"Write commands.link(source, {name}(...), target), or commands.unlink."
        )


def _value(verb: str, kind: Any) -> records.RecordType:
    if isinstance(kind, Class):
        name = kind.record.layout.cls.__name__
        raise refuse(f"{verb}(...) is given the class {name}, not a value. Write {name}(...).")
    if not isinstance(record := emit.present(kind), records.RecordType):
        raise refuse(
            f"{verb}(...) takes values of @packed classes in compiled code, "
            f"and this is {emit.spoken(kind)}. Wrap it in a @packed class."
        )
    return record


def _spawn(this: Any, *components: Any) -> Any:
    result, queue = _command("spawn", None, components)

    def lower(context: Any, builder: Any, handle: Any, *args: Any) -> Any:
        for hear in this.listeners:
            pointers = {}
            for given, value in zip(components, args, strict=True):
                kind = emit.present(given)
                pointers[kind] = records.pointer_of(
                    builder, kind, context.cast(builder, value, given, kind)
                )
            hear(context, builder, handles.parts(builder, handle)[0], pointers)
        return queue(context, builder, handle, *args)

    return result, lower


def _add(this: Any, id: Any, component: Any) -> Any:
    return _command("add", id, (component,))


def _emit(this: Any, event: Any) -> Any:
    return _command("emit", None, (event,))


def _link(this: Any, source: Any, value: Any, target: Any) -> Any:
    return _command("link", source, (value,), other=target)


def _unlink(this: Any, source: Any, cls: Any, target: Any = None) -> Any:
    return _command("unlink", source, named=_named("unlink", cls), other=target)


def _reserve_id(this: Any) -> Any:
    if active().parallel:
        raise refuse(NO_RESERVING)

    def lower(context: Any, builder: Any, handle: Any) -> Any:
        """As `Ids.coming_id`. The entities are made when the run ends, before its commands."""
        active().command_number(command_buffer.CommandKind("reserve", ()))
        buffer = handles.parts(builder, handle)[0]
        cells = command_buffer.FREE, command_buffer.SPARE, command_buffer.SIZE
        free, spare, size = (emit.fixed(builder, buffer, cell) for cell in cells)
        counter = emit.element(builder, buffer, command_buffer.RESERVED)
        beyond = builder.sub(taken := builder.load(counter), spare)
        builder.store(builder.add(taken, I64(1)), counter)
        id = cgutils.alloca_once_value(builder, builder.add(size, beyond))
        with builder.if_then(builder.icmp_signed("<", beyond, I64(0))):
            builder.store(builder.load(emit.element(builder, free, builder.not_(beyond))), id)
        return builder.load(id)

    return types.int64, lower


def _aimed(verb: str) -> Callable[..., Any]:
    return lambda this, id: _command(verb, id)


def _about_class(verb: str) -> Callable[..., Any]:
    return lambda this, id, cls: _command(verb, id, named=_named(verb, cls))


def _named(verb: str, cls: Any) -> Any:
    if not isinstance(cls, Class):
        raise refuse(
            f"{verb}(...) takes an id and a class, and this is {emit.spoken(cls)}. "
            "Pass the class itself, with no brackets."
        )
    return cls.record


_METHODS: dict[str, Any] = {
    "spawn": _spawn,
    "despawn": _aimed("despawn"),
    "die": _aimed("die"),
    "add": _add,
    "remove": _about_class("remove"),
    "enable": _about_class("enable"),
    "disable": _about_class("disable"),
    "emit": _emit,
    "link": _link,
    "unlink": _unlink,
    "reserve": _reserve_id,
}


class CommandsType(handles.Handle):
    """Its address is the command buffer's."""

    methods = _METHODS

    def __init__(self, loop: RowLoop) -> None:
        self.listeners = loop.on_spawn
        super().__init__(f"Commands#{loop.build.key}_{id(loop)}")
