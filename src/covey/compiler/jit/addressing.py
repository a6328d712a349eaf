"""From a slot to its record: all of that arithmetic in machine code, over `addresses.of_pool`.

A pool's table gives, for each word of 64 places, the number of its block of 64 records.
"""

from typing import Any

from numba.core import cgutils, types

from covey.compiler.jit import emit
from covey.compiler.jit.emit import I32, I64
from covey.compiler.jit.loop import RowLoop
from covey.compiler.jit.records import RecordType, address_in
from covey.ecs.storage.addresses import DATA, PLACE_OF, SLOT_OF, TABLE
from covey.ecs.storage.slots import SLOT_MASK


def slot_of(builder: Any, id: Any) -> Any:
    return builder.and_(id, I64(SLOT_MASK))


def checked_slot(builder: Any, ids: Any, count: Any, id: Any) -> tuple[Any, Any]:
    """An id's slot, and whether it is alive. One beyond `count` gets slot 0, which is nobody's."""
    slot = slot_of(builder, id)
    slot = builder.select(builder.icmp_unsigned("<", slot, count), slot, I64(0))
    return slot, builder.icmp_signed("==", emit.fixed(builder, ids, slot), id)


def place_of(builder: Any, cells: Any, at: int, slot: Any) -> Any:
    """A slot's place, by the pool whose cells start at `cells[at]`."""
    return emit.through(builder, emit.fixed(builder, cells, at + PLACE_OF), slot)


def slot_at(builder: Any, cells: Any, at: int, place: Any) -> Any:
    return emit.through(builder, emit.fixed(builder, cells, at + SLOT_OF), place)


def next_bit(builder: Any, mask: Any, word: Any, bits: Any, next_word: Any = None) -> Any:
    """Take the next bit of a mask that has one left.

    `word` points to a word's index, from -1, and `bits` to what is left of that word, from 0.
    `next_word()` gives the next index, if not one more.
    """
    test, step, found = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    left = builder.load(bits)
    builder.cbranch(cgutils.is_null(builder, left), step, found)
    builder.position_at_end(step)
    builder.store(next_word() if next_word else builder.add(builder.load(word), I64(1)), word)
    builder.store(emit.fixed(builder, mask, builder.load(word)), bits)
    builder.branch(test)
    builder.position_at_end(found)
    builder.store(builder.and_(left, builder.sub(left, I64(1))), bits)
    first = builder.shl(builder.load(word), I64(6))
    return builder.add(first, builder.cttz(left, cgutils.true_bit))


def is_set(builder: Any, mask: Any, place: Any) -> Any:
    """Whether the place's bit is set in the mask at this address."""
    word = emit.fixed(builder, mask, builder.lshr(place, I64(6)))
    return builder.trunc(builder.lshr(word, builder.and_(place, I64(63))), cgutils.bool_t)


def record_at(builder: Any, kind: RecordType, cells: Any, at: int, place: Any) -> Any:
    """A pointer to the record at any place, in the pool whose cells start at `cells[at]`."""
    if not kind.layout.dtype.itemsize:
        return emit.BYTES(None)
    index = _index(None, builder, emit.fixed(builder, cells, at + TABLE), place)
    return address_in(builder, kind, emit.fixed(builder, cells, at + DATA), index)


def row_place(loop: RowLoop, kind: RecordType, name: str, at: int) -> str:
    """The loop's expressions for the array and the index of the row's own record."""
    size = kind.layout.dtype.itemsize
    if not size:
        return "0, 0"
    if "index" not in loop.scope:
        loop.step("index", types.int64, _index)
    loop.before.append(f"{name}_table = load(header, {at + TABLE})")
    loop.before.append(f"{name}_data = load(header, {at + DATA})")
    loop.each_word.append(f"{name}_first = index({name}_table, first)")
    loop.together.append(f"index({name}_table, first + rows) == {name}_first + rows")
    loop.at_spot.append(f"{name}_at = {name}_first + row")
    loop.at_place.append(f"{name}_at = index({name}_table, place)")
    loop.fetches.append(f"fetch({name}_data + {size} * index({name}_table, ahead))")
    return f"{name}_data, {name}_at"


def _index(context: Any, builder: Any, table: Any, place: Any) -> Any:
    """The index in its pool's data of the record at a place."""
    block = emit.fixed(builder, table, builder.lshr(place, I64(6)), I32)
    return builder.or_(builder.shl(builder.sext(block, I64), I64(6)), builder.and_(place, I64(63)))
