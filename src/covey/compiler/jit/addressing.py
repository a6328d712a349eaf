"""From a slot to its record: all of that arithmetic in machine code, over `addresses.of_pool`.

A pool's table gives, for each word of 64 slots, the number of its block of 64 records.
"""

from typing import Any

from numba.core import cgutils, types

from covey.compiler.jit import emit
from covey.compiler.jit.emit import I32, I64
from covey.compiler.jit.loop import NEXT_WORD, Loop
from covey.compiler.jit.records import RecordType, address_in
from covey.core.storage.addresses import DATA, TABLE
from covey.core.storage.slots import SLOT_MASK


def slot_of(builder: Any, id: Any) -> Any:
    return builder.and_(id, I64(SLOT_MASK))


def is_set(builder: Any, mask: Any, slot: Any) -> Any:
    """Whether the slot's bit is set in the mask at this address."""
    word = emit.fixed(builder, mask, builder.lshr(slot, I64(6)))
    return builder.trunc(builder.lshr(word, builder.and_(slot, I64(63))), cgutils.bool_t)


def record_at(builder: Any, kind: RecordType, cells: Any, at: int, slot: Any) -> Any:
    """A pointer to any slot's record, in the pool whose cells start at `cells[at]`."""
    if not kind.layout.dtype.itemsize:
        return emit.BYTES(None)
    table = emit.fixed(builder, cells, at + TABLE)
    block = emit.fixed(builder, table, builder.lshr(slot, I64(6)), I32)
    index = builder.or_(builder.shl(builder.sext(block, I64), I64(6)), builder.and_(slot, I64(63)))
    return address_in(builder, kind, emit.fixed(builder, cells, at + DATA), index)


def row_place(loop: Loop, kind: RecordType, name: str, at: int) -> str:
    """The loop's expressions for the array and the index of the row's own record."""
    if not kind.layout.dtype.itemsize:
        return "0, 0"
    if "block" not in loop.scope:
        loop.step("block", types.int64, _first_of_block)
    loop.before.append(f"{name}_table = load(header, {at + TABLE})")
    loop.before.append(f"{name}_data = load(header, {at + DATA})")
    loop.each_word.append(f"{name}_first = block({name}_table, word)")
    loop.together.append(f"block({name}_table, {NEXT_WORD}) == {name}_first + rows")
    return f"{name}_data, {name}_first + row"


def _first_of_block(context: Any, builder: Any, table: Any, word: Any) -> Any:
    return builder.mul(builder.sext(emit.fixed(builder, table, word, I32), I64), I64(64))
