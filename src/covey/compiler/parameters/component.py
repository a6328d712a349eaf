"""The row's own record in compiled code."""

from typing import Any

from numba.core import cgutils, types

from covey.compiler.bindings import Binding
from covey.compiler.jit.addressing import row_place
from covey.compiler.jit.loop import RowLoop
from covey.compiler.jit.records import RecordType, address_in
from covey.ecs.storage.addresses import POOL_WIDTH


def argument(loop: RowLoop, at: int, binding: Binding, kind: RecordType) -> str:
    name = binding.name
    loop.records.append(kind)
    place = row_place(loop, kind, name, at)

    def always(context: Any, builder: Any, data: Any, index: Any) -> Any:
        return address_in(builder, kind, data, index)

    def maybe(context: Any, builder: Any, data: Any, index: Any, present: Any) -> Any:
        value = context.make_helper(builder, types.Optional(kind))
        value.data = always(context, builder, data, index)
        value.valid = builder.trunc(present, cgutils.bool_t)
        return value._getvalue()

    if not binding.optional:
        return f"{loop.step(f'{name}_record', kind, always)}({place})"
    loop.by_word = True
    loop.before.append(f"{name}_mask = load(header, {at + POOL_WIDTH})")
    loop.each_word.append(f"{name}_bits = 0 if listed else load({name}_mask, word)")
    loop.at_spot.append(f"{name}_here = {name}_bits >> row")
    loop.at_place.append(f"{name}_here = load({name}_mask, place >> 6) >> (place & 63)")
    step = loop.step(f"{name}_record", types.Optional(kind), maybe)
    return f"{step}({place}, {name}_here)"
