"""A row's stream of random bits in machine code, and `core.distributions` compiled on it."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils, types
from numba.extending import lower_builtin, register_jitable, type_callable

from covey.compiler import faults
from covey.compiler.jit import emit, handles
from covey.compiler.jit.emit import F64, I64
from covey.core import distributions, logarithms
from covey.core.rng import GAMMA
from covey.toolchain import templates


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


def fraction(context: Any, builder: Any, rng: Any) -> Any:
    return builder.fmul(
        builder.sitofp(builder.lshr(_draw(builder, rng), I64(11)), F64), F64(2**-53)
    )


def below(builder: Any, rng: Any, width: Any) -> Any:
    uneven = builder.urem(builder.neg(width), width)
    again, done = builder.append_basic_block(), builder.append_basic_block()
    builder.branch(again)
    builder.position_at_end(again)
    draw = _draw(builder, rng)
    builder.cbranch(builder.icmp_unsigned("<", draw, uneven), again, done)
    builder.position_at_end(done)
    return builder.urem(draw, width)


class _Stream(handles.Handle):
    """An `Rng` as a `distributions.Stream`, for functions that Numba compiles in its own way."""


_STREAM = _Stream("Stream#")


@templates.infer_getattr
class _Methods(templates.AttributeTemplate):  # type: ignore[misc]
    key = _Stream

    def generic_resolve(self, kind: Any, name: str) -> Any:
        return types.BoundFunction(_CALLS[name], kind) if name in _CALLS else None


def _method(name: str, result: Any, takes: list[Any], lower: Callable[..., Any]) -> Any:
    key, typed = f"Stream#.{name}", templates.signature(result, *takes, recvr=_STREAM)
    lower_builtin(key, _Stream, *takes)(lambda context, b, _, args: lower(context, b, *args))
    return type(name, (templates.AbstractTemplate,), {"key": key, "generic": lambda *_: typed})


_CALLS = {
    "random": _method("random", types.float64, [], fraction),
    "randrange": _method("randrange", types.int64, [types.int64], lambda _, *v: below(*v)),
}


@type_callable(distributions.require)  # type: ignore[untyped-decorator]
def _type_require(typing: Any) -> Any:
    return lambda ok, problem, a, b: types.none if isinstance(problem, types.Literal) else None


@lower_builtin(distributions.require, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _require(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    """Leaves with a `Fault` that has the text, and the `struct` format of the two numbers."""
    form = "".join("d" if isinstance(kind, types.Float) else "q" for kind in sig.args[2:])
    a, b = (
        context.cast(builder, value, kind, types.float64 if code == "d" else types.int64)
        for value, kind, code in zip(args[2:], sig.args[2:], form, strict=True)
    )
    with builder.if_then(builder.not_(args[0]), likely=False):
        emit.note(builder, faults.VALUE, builder.bitcast(a, I64))
        emit.fault_if(
            context, builder, cgutils.true_bit, b, "draw", sig.args[1].literal_value, form
        )
    return context.get_dummy_value()


for _module in (logarithms, distributions):
    for _, _function in inspect.getmembers(_module, inspect.isfunction):
        if _function.__module__ == _module.__name__ and _function is not distributions.require:
            register_jitable(error_model="numpy")(_function)

_jit = functools.cache(
    numba.njit(
        error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )
)


def shared(function: Callable[..., Any], *kinds: Any) -> tuple[Any, Callable[..., Any]]:
    """The plan of a `NativeMethod` that calls `function(rng, ...)` with these types."""
    dispatcher, takes = _jit(function), (_STREAM, *kinds)
    result = emit.signature_of(dispatcher.typingctx, dispatcher, takes).return_type
    return result, lambda c, b, *values: emit.call(c, b, dispatcher, takes, values[: len(takes)])
