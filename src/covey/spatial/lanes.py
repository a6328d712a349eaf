"""The kernels' helpers that machine code takes as LLVM instructions: above all, `search.scan`.

Whether a candidate is a hit is close to a coin toss, so a plain loop spends most of its time on
mispredicted branches. This tests `LANES` points at once and packs the hits through a table. The
arithmetic is that of the plain loop, and LLVM lowers the vectors for whatever processor it is on.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from covey.spatial.metric import LANES

_GROUP = 8
_PREFETCHED = 16 * LANES  # The bytes that one scan reads.
_BYTE, _INT, _LONG, _DOUBLE = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()
# For each byte, the numbers of its set bits.
_SET_BITS = b"".join(
    bytes(bit for bit in range(_GROUP) if mask >> bit & 1).ljust(_GROUP, b"\0")
    for mask in range(256)
)


def _lanes(values: Any) -> Any:
    return ir.Constant(ir.VectorType(_INT, _GROUP), list(values))


def _spread(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, _GROUP), ir.Undefined)
    one = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(one, empty, _lanes([0] * _GROUP))


def _vector_at(builder: Any, pointer: Any, index: Any, element: Any, count: int) -> Any:
    vector = ir.VectorType(element, count)
    return builder.bitcast(builder.gep(pointer, [index]), vector.as_pointer())


def _packed(context: Any, builder: Any, hits: Any, used: Any) -> tuple[Any, Any]:
    """The numbers of the hits among the first `used` lanes, in the low lanes, and their count."""
    bits = cgutils.make_bytearray(_SET_BITS)
    table = context.insert_unique_const(builder.module, "set_bits", bits)
    table = builder.bitcast(table, _BYTE.as_pointer())
    inside = builder.icmp_signed(
        "<", _lanes(range(_GROUP)), _spread(builder, builder.trunc(used, _INT))
    )
    mask = builder.zext(builder.bitcast(builder.and_(hits, inside), _BYTE), _LONG)
    entry = _vector_at(builder, table, builder.mul(mask, _LONG(_GROUP)), _BYTE, _GROUP)
    offsets = builder.zext(builder.load(entry, align=1), ir.VectorType(_INT, _GROUP))
    return offsets, builder.ctpop(mask)


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    points, begin, end, disc, out, found = arguments
    x, y, limit = (_spread(builder, value) for value in cgutils.unpack_tuple(builder, disc))
    for group in range(0, LANES, _GROUP):
        start = builder.add(begin, _LONG(group))
        source = _vector_at(builder, points, builder.shl(start, _LONG(1)), _DOUBLE, 2 * _GROUP)
        both = builder.load(source, align=8)
        dx = builder.fsub(builder.shuffle_vector(both, both, _lanes(range(0, 2 * _GROUP, 2))), x)
        dy = builder.fsub(builder.shuffle_vector(both, both, _lanes(range(1, 2 * _GROUP, 2))), y)
        squared = builder.fadd(builder.fmul(dx, dx), builder.fmul(dy, dy))
        hits = builder.fcmp_ordered("<=", squared, limit)
        offsets, count = _packed(context, builder, hits, builder.sub(end, start))
        places = builder.add(offsets, _spread(builder, builder.trunc(start, _INT)))
        builder.store(places, _vector_at(builder, out, found, _INT, _GROUP), align=4)
        found = builder.add(found, count)
    following = builder.add(begin, _LONG(LANES))
    return context.make_tuple(builder, signature.return_type, (following, found))


def _type(_: Any, points: Any, begin: Any, end: Any, disc: Any, out: Any, found: Any) -> Any:
    whole = types.int64
    return types.UniTuple(whole, 2)(points, whole, whole, disc, out, whole), _emit


scan = intrinsic(_type)


def _emit_gather(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    heads, begin, end, skip, out, found = arguments
    slots = chosen = builder.load(_vector_at(builder, heads, begin, _INT, _GROUP), align=4)
    hits = builder.and_(
        builder.icmp_signed("!=", slots, _lanes([0] * _GROUP)),
        builder.icmp_signed("!=", slots, _spread(builder, builder.trunc(skip, _INT))),
    )
    offsets, count = _packed(context, builder, hits, builder.sub(end, begin))
    for lane in map(_INT, range(_GROUP)):  # LLVM makes one permutation of these.
        slot = builder.extract_element(slots, builder.extract_element(offsets, lane))
        chosen = builder.insert_element(chosen, slot, lane)
    builder.store(chosen, _vector_at(builder, out, found, _INT, _GROUP), align=4)
    return builder.add(found, count)


def _type_gather(_: Any, heads: Any, begin: Any, end: Any, skip: Any, out: Any, found: Any) -> Any:
    whole = types.int64
    return whole(heads, whole, whole, whole, out, whole), _emit_gather


gather = intrinsic(_type_gather)


def _emit_prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    memory, offset = arguments
    pointer = _BYTE.as_pointer()
    start = (builder.inttoptr if memory.type == _LONG else builder.bitcast)(memory, pointer)
    kind = ir.FunctionType(ir.VoidType(), [pointer, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for line in range(0, _PREFETCHED, 64):
        address = builder.gep(start, [builder.add(offset, _LONG(line))])
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # To read, keep close, data.
    return context.get_dummy_value()


def _type_prefetch(_: Any, memory: Any, offset: Any) -> Any:
    return types.none(memory, types.int64), _emit_prefetch


prefetch = intrinsic(_type_prefetch)


def _emit_add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    counters, at, amount = arguments
    return builder.atomic_rmw("add", builder.gep(counters, [at]), amount, "seq_cst")


def _type_add(_: Any, counters: Any, at: Any, amount: Any) -> Any:
    return types.int64(counters, types.int64, types.int64), _emit_add


add = intrinsic(_type_add)
