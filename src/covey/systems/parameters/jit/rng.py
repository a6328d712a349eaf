"""`Rng` in compiled code: the same numbers as `core.rng`, bit for bit."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

from numba.core import cgutils, types
from numba.extending import intrinsic, register_jitable

from covey.compiler import faults
from covey.compiler.jit import emit, handles
from covey.compiler.jit.emit import F64, I64
from covey.compiler.jit.problems import refuse
from covey.core.rng import GAMMA, exact_log

register_jitable(exact_log)


def _mix(builder: Any, z: Any) -> Any:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        z = builder.mul(builder.xor(z, builder.lshr(z, I64(shift))), I64(factor))
    return builder.xor(z, builder.lshr(z, I64(31)))


def stream(context: Any, builder: Any, key: Any, entity: Any) -> Any:
    """One row's generator. Its state is on the kernel's stack."""
    first = _mix(builder, builder.xor(key, _mix(builder, builder.add(entity, I64(GAMMA)))))
    state = cgutils.alloca_once(builder, I64)
    builder.store(first, state)
    return cgutils.make_anonymous_struct(builder, [builder.ptrtoint(state, I64), entity])


def _draw(builder: Any, rng: Any) -> Any:
    place = emit.element(builder, handles.parts(builder, rng)[0], 0)
    state = builder.add(builder.load(place), I64(GAMMA))
    builder.store(state, place)
    return _mix(builder, state)


def _fraction(context: Any, builder: Any, rng: Any) -> Any:
    return builder.fmul(
        builder.sitofp(builder.lshr(_draw(builder, rng), I64(11)), F64), F64(2**-53)
    )


def _number(kind: Any, call: str) -> Any:
    plain = types.unliteral(emit.present(kind))
    if not isinstance(plain, types.Integer | types.Float | types.IntEnumMember):
        raise refuse(f"{call} takes numbers, and this is {emit.spoken(kind)}. Pass a float.")
    return plain


def _uniform(this: Any, a: Any, b: Any) -> Any:
    whole = not {_number(a, "uniform"), _number(b, "uniform")} & {types.float32, types.float64}

    def lower(context: Any, builder: Any, rng: Any, low: Any, high: Any) -> Any:
        kind = types.int64 if whole else types.float64
        low, high = context.cast(builder, low, a, kind), context.cast(builder, high, b, kind)
        width = builder.sub(high, low) if whole else builder.fsub(high, low)
        low, width = (context.cast(builder, value, kind, types.float64) for value in (low, width))
        return builder.fadd(low, builder.fmul(width, _fraction(context, builder, rng)))

    return types.float64, lower


def _randrange(this: Any, a: Any, b: Any = None) -> Any:
    converters = [handles.integer(kind, "a bound of randrange") for kind in (a, b) if kind]

    def lower(context: Any, builder: Any, rng: Any, *given: Any) -> Any:
        bounds = [f(context, builder, v) for f, v in zip(converters, given, strict=False)]
        start, stop = [I64(0), *bounds][-2:]
        with builder.if_then(builder.icmp_signed(">=", start, stop), likely=False):
            emit.note(builder, faults.VALUE, start)
            emit.fault_if(context, builder, cgutils.true_bit, stop, "range")
        width = builder.sub(stop, start)
        uneven = builder.urem(builder.neg(width), width)
        again, done = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(again)
        builder.position_at_end(again)
        draw = _draw(builder, rng)
        builder.cbranch(builder.icmp_unsigned("<", draw, uneven), again, done)
        builder.position_at_end(done)
        return builder.add(start, builder.urem(draw, width))

    return types.int64, lower


@intrinsic  # type: ignore[untyped-decorator]
def _random(typing: Any, rng: Any) -> Any:
    return types.float64(rng), lambda context, builder, _, args: _fraction(
        context, builder, args[0]
    )


def _normal(rng: Any) -> float:
    while True:
        u: float = 2.0 * _random(rng) - 1.0
        v = 2.0 * _random(rng) - 1.0
        s = u * u + v * v
        if 0.0 < s < 1.0:
            return u * math.sqrt(-2.0 * exact_log(s) / s)


def _gauss(this: Any, mu: Any = None, sigma: Any = None) -> Any:
    for kind in filter(None, (mu, sigma)):
        _number(kind, "gauss")

    def lower(context: Any, builder: Any, rng: Any, *given: Any) -> Any:
        mean, spread = (
            context.cast(builder, value, kind, types.float64) if kind else F64(default)
            for value, kind, default in zip(given, (mu, sigma), (0.0, 1.0), strict=True)
        )
        normal = context.compile_internal(builder, _normal, types.float64(this), [rng])
        return builder.fadd(mean, builder.fmul(spread, normal))

    return types.float64, lower


class RngType(handles.Handle):
    """Its address is that of the state."""

    methods: ClassVar[dict[str, Callable[..., Any]]] = {
        "random": lambda this: (types.float64, _fraction),
        "uniform": _uniform,
        "randrange": _randrange,
        "gauss": _gauss,
    }
