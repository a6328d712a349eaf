"""`Space` in compiled code: `size`, `wrap`, and `move` with the same bits as in Python."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numba.core import cgutils, types
from numba.extending import lower_getattr

from covey.compiler import diagnostics
from covey.compiler.jit import classes, emit, records
from covey.compiler.jit.emit import F64, I64
from covey.compiler.jit.handles import Handle, parts
from covey.compiler.jit.problems import refuse
from covey.compiler.jit.records import RecordType
from covey.compiler.parameters.cells import CEILING, LAST_DOUBLE, LAST_SINGLE, LENGTH, SIDE_WIDTH
from covey.errors import CoveyValueError
from covey.spatial.space import NO_AXIS, NO_DEPTH, UNEVEN, inside, sentence
from covey.toolchain import templates

NUMBERS = types.Integer | types.Float | types.Boolean


def axis_types(pos: Any, axes: str) -> list[Any]:
    """The type of each coordinate of a packed value or a named tuple; refuses anything else."""
    pos, found = emit.present(pos), {}
    if isinstance(pos, RecordType):
        found = {name: records.field_type(pos, name) for name in axes if name in pos.fields}
    elif isinstance(pos, types.BaseNamedTuple):
        found = dict(zip(pos.fields, pos, strict=True))
    for name in axes:
        if not isinstance(found.get(name), NUMBERS):
            raise refuse(NO_AXIS.format(emit.spoken(pos), name, ", ".join(axes)))
    return [found[name] for name in axes]


def read_axes(context: Any, builder: Any, pos: Any, value: Any, axes: str) -> list[Any]:
    kind = emit.present(pos)
    value = context.cast(builder, value, pos, kind)
    if isinstance(kind, RecordType):
        return [classes.read(context, builder, kind, value, name) for name in axes]
    return [builder.extract_value(value, kind.fields.index(name)) for name in axes]


def _move(this: Any, pos: Any, dx: Any, dy: Any, dz: Any = None) -> Any:
    axes, steps, record = "xyz"[: len(this.sides)], (dx, dy, dz), emit.present(pos)
    kinds = axis_types(pos, axes)
    if not isinstance(record, RecordType):
        raise refuse(f"move(...) changes a packed position, and this is {emit.spoken(pos)}.")
    for name, step in zip("xyz", steps, strict=True):
        if step is not None and not isinstance(emit.present(step), NUMBERS):
            raise refuse(f"d{name} must be a number, and this is {emit.spoken(step)}.")
    for name, kind, step, side in zip(axes, kinds, steps, this.sides, strict=False):
        records.check_store(record, name, step or kind)
        if this.wrap and side == "float" and kind != types.float64:
            raise refuse(UNEVEN)

    def lower(context: Any, builder: Any, handle: Any, position: Any, *given: Any) -> Any:
        if dz is not None and len(axes) == 2:
            depth = context.cast(builder, given[2], dz, types.float64)
            moves, text = builder.fcmp_unordered("!=", depth, F64(0)), NO_DEPTH.format("dz")
            emit.raise_if(context, builder, moves, CoveyValueError, sentence(text))
        target = context.cast(builder, position, pos, record)
        for axis, value in enumerate(read_axes(context, builder, record, target, axes)):
            name, kind, step = axes[axis], kinds[axis], steps[axis]
            by = value.type(0) if step is None else context.cast(builder, given[axis], step, kind)
            value = builder.fadd(value, by) if kind == types.float64 else builder.add(value, by)
            if this.sides[axis] != "endless":
                side = builder.add(parts(builder, handle)[0], I64(8 * SIDE_WIDTH * axis))
                length, last = _ends(builder, side, record.fields[name].dtype)
                numbers = [value, length, last, cgutils.bool_t(this.wrap)]
                takes = [kind, kind, kind, types.boolean]
                value = emit.call(context, builder, emit.inlined(inside), takes, numbers)
            classes.write(context, builder, record, target, name, (kind, value))
        return context.get_dummy_value()

    return types.none, lower


def _ends(builder: Any, side: Any, dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """A side's length and its last position, for a coordinate of this type."""
    if dtype.kind != "f":
        length = emit.fixed(builder, side, CEILING)
        return length, builder.sub(length, I64(1))
    last = LAST_SINGLE if dtype == np.float32 else LAST_DOUBLE
    return emit.fixed(builder, side, LENGTH, F64), emit.fixed(builder, side, last, F64)


class SpaceType(Handle):
    """Each of its `sides` is "int", "float" or "endless". Its address is that of their cells."""

    methods: ClassVar[dict[str, Callable[..., Any]]] = {"move": _move}

    def __init__(self, sides: tuple[str, ...], wrap: bool) -> None:
        self.sides, self.wrap = sides, wrap
        lengths = [types.int64 if side == "int" else types.float64 for side in sides]
        self.attributes = {"size": types.BaseTuple.from_types(lengths), "wrap": types.boolean}
        super().__init__(f"Space#{'_'.join(sides)}_{wrap}")

    def about_unknown(self, name: str) -> str:
        known = [*self.attributes, *self.methods]
        fault = f'Space has no "{name}" (it has {", ".join(known)})'
        return "" if name in known else diagnostics.about_unknown(fault, name, known)


@templates.infer_getattr
class _SpaceAttributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = SpaceType

    def generic_resolve(self, kind: SpaceType, name: str) -> Any:
        return kind.attributes.get(name)


@lower_getattr(SpaceType, "size")  # type: ignore[untyped-decorator]
def _size(context: Any, builder: Any, kind: SpaceType, handle: Any) -> Any:
    cells = parts(builder, handle)[0]
    lengths = [
        emit.fixed(builder, cells, SIDE_WIDTH * axis + CEILING)
        if side == "int"
        else emit.fixed(builder, cells, SIDE_WIDTH * axis + LENGTH, F64)
        for axis, side in enumerate(kind.sides)
    ]
    return context.make_tuple(builder, kind.attributes["size"], lengths)


@lower_getattr(SpaceType, "wrap")  # type: ignore[untyped-decorator]
def _wrap(context: Any, builder: Any, kind: SpaceType, handle: Any) -> Any:
    return cgutils.bool_t(kind.wrap)
