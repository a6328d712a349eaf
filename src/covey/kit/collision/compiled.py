"""`Collisions` in machine code: each method is a call of the kernel that plain code calls too."""

import operator
from collections.abc import Callable
from typing import Any, ClassVar

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model

from covey.compiler.jit import emit
from covey.compiler.jit.emit import F64, I64
from covey.compiler.jit.handles import Handle, cell, entity_id, integer, parts
from covey.compiler.jit.problems import refuse
from covey.compiler.parameters import iterables
from covey.kit.collision.queries import BEGAN, CAST, NEXT, SHAPES, TABLE, TOUCHING, Hit
from covey.kit.collision.rays import Answer
from covey.kit.collision.table import FARTHEST
from covey.toolchain import templates
from covey.toolchain.lowering import RefType, iternext_impl


class _Cursor(types.SimpleIteratorType):  # type: ignore[misc]
    pass


class _Partners(types.SimpleIterableType):  # type: ignore[misc]
    """A list that each loop over it starts anew."""


_CURSOR = _Cursor("loop over touching() or began()", types.int64)
_PARTNERS = _Partners("result of touching() or began()", _CURSOR)
_ASKED = [(name, types.int64) for name in ("kernel", "partners", "id")]
_ENTRY = ("entry", types.EphemeralPointer(types.int64))
register_model(_Partners)(lambda manager, kind: models.StructModel(manager, kind, _ASKED))
register_model(_Cursor)(lambda manager, kind: models.StructModel(manager, kind, [*_ASKED, _ENTRY]))

_CELL = types.UniTuple(types.int64, 2)
_HIT = types.NamedTuple([types.int64, *[types.float64] * 4, types.Optional(_CELL)], Hit)


def _listing(partners: int) -> Callable[..., Any]:
    def method(this: Any, id: Any) -> Any:
        convert = entity_id(id)

        def lower(context: Any, builder: Any, handle: Any, value: Any) -> Any:
            asked = [cell(builder, parts(builder, handle)[0], at) for at in (NEXT, partners)]
            return cgutils.make_anonymous_struct(
                builder, [*asked, convert(context, builder, value)]
            )

        return _PARTNERS, lower

    return method


@lower_builtin("getiter", _Partners)  # type: ignore[untyped-decorator]
def _start(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    asked, entry = cgutils.unpack_tuple(builder, args[0], 3), cgutils.alloca_once(builder, I64)
    builder.store(I64(-1), entry)
    return cgutils.make_anonymous_struct(builder, [*asked, entry])


@lower_builtin("iternext", _Cursor)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _advance(context: Any, builder: Any, sig: Any, args: Any, result: Any) -> None:
    other = emit.call_at(builder, *cgutils.unpack_tuple(builder, args[0], 4))
    result.set_valid(cgutils.is_not_null(builder, other))
    result.yield_(other)


def _has_any(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    cursor = cgutils.unpack_tuple(builder, _start(context, builder, None, [value]), 4)
    return cgutils.is_not_null(builder, emit.call_at(builder, *cursor))


def _contains(partners: Any, id: Any) -> Any:
    def is_among(partners: Any, id: Any) -> bool:
        for other in partners:  # noqa: SIM110
            if other == id:
                return True
        return False

    return is_among if partners == _PARTNERS else None


iterables.teach_len_by_counting(_Partners)
iterables.teach_truth(_Partners, _has_any)
templates.overload(operator.contains, _contains)


def _raycast(this: Any, x0: Any, y0: Any, x1: Any, y1: Any, mask: Any = None) -> Any:
    kinds = x0, y0, x1, y1
    for kind in kinds:
        if not isinstance(emit.present(kind), types.Integer | types.Float):
            raise refuse(f"raycast's x0, y0, x1 and y1 are numbers, not {emit.spoken(kind)}.")
    to_mask = integer(mask, "raycast's mask") if mask is not None else lambda *_: I64(-1)

    def lower(context: Any, builder: Any, handle: Any, *given: Any) -> Any:
        pairs = zip(given[:4], kinds, strict=True)
        ends = x, y, to_x, to_y = [context.cast(builder, *pair, types.float64) for pair in pairs]
        _check_finite(context, builder, ends)
        cells, answer = parts(builder, handle)[0], _new_answer(builder)
        kernel, *tables = (cell(builder, cells, at) for at in (CAST, TABLE, SHAPES))
        ray = (
            x,
            y,
            builder.fsub(to_x, x),
            builder.fsub(to_y, y),
            to_mask(context, builder, given[4]),
        )
        id = emit.call_at(builder, kernel, *tables, *ray, answer)
        *place, column, row, has_cell, _ = cgutils.unpack_tuple(builder, builder.load(answer))
        tile = context.make_tuple(builder, _CELL, [column, row])
        members = [id, *place, _if_nonzero(context, builder, has_cell, _CELL, tile)]
        return _if_nonzero(context, builder, id, _HIT, context.make_tuple(builder, _HIT, members))

    return types.Optional(_HIT), lower


def _new_answer(builder: Any) -> Any:
    fields = [F64 if hint is float else I64 for hint in Answer.declared.values()]
    return cgutils.alloca_once(builder, ir.LiteralStructType(fields))


def _check_finite(context: Any, builder: Any, ends: list[Any]) -> None:
    for end in ends:
        beyond = builder.fcmp_unordered(">=", emit.magnitude(builder, end), F64(FARTHEST))
        emit.fault_if(context, builder, beyond, end, "ray")


def _if_nonzero(context: Any, builder: Any, number: Any, kind: Any, value: Any) -> Any:
    some = context.make_optional_value(builder, kind, value)
    none = context.make_optional_none(builder, kind)
    return builder.select(cgutils.is_not_null(builder, number), some, none)


class CollisionsType(Handle):
    methods: ClassVar[dict[str, Callable[..., Any]]] = {
        "touching": _listing(TOUCHING),
        "began": _listing(BEGAN),
        "raycast": _raycast,
    }

    def __init__(self) -> None:
        super().__init__("Collisions")


iterables.refuse_loops(
    CollisionsType, lambda _: "Collisions are not a list. Loop over touching(id) or began(id)."
)
