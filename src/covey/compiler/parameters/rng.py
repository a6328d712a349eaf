"""`Rng` in compiled code: it checks the types of a call, and compiles `maths.distributions`."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

from numba.core import cgutils, types
from numba.extending import (
    lower_builtin,
    lower_getattr,
    lower_setattr,
    register_jitable,
    type_callable,
)

from covey.compiler import diagnostics, faults
from covey.compiler.jit import emit, handles
from covey.compiler.jit.emit import I64
from covey.compiler.jit.problems import refuse
from covey.compiler.jit.tables import Table
from covey.compiler.parameters import iterables
from covey.maths import distributions, logarithms
from covey.maths.rng import TWO_WEIGHTS, UNORDERED, UNSHUFFLABLE
from covey.toolchain import templates

_SEQUENCES = types.List | types.BaseTuple | types.Array | types.RangeType


class _Stream(handles.Handle):
    """An `Rng` as a `distributions.Stream`, for functions that Numba compiles in its own way."""


STREAM = _Stream("Stream#")


def stream(context: Any, builder: Any, key: Any, entity: Any) -> Any:
    """One row's generator. Its state is on the kernel's stack."""
    start = emit.inlined(distributions.first_state)
    state = cgutils.alloca_once(builder, I64)
    builder.store(emit.call(context, builder, start, [types.uint64] * 2, [key, entity]), state)
    return cgutils.make_anonymous_struct(builder, [builder.ptrtoint(state, I64), entity])


@templates.infer_getattr
class _StreamAttributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = _Stream

    def resolve__state(self, kind: _Stream) -> Any:
        return types.uint64


@lower_getattr(_Stream, "_state")  # type: ignore[untyped-decorator]
def _get_state(context: Any, builder: Any, kind: Any, rng: Any) -> Any:
    return builder.load(emit.element(builder, handles.parts(builder, rng)[0], 0))


@lower_setattr(_Stream, "_state")  # type: ignore[untyped-decorator]
def _set_state(context: Any, builder: Any, sig: Any, args: Any) -> None:
    builder.store(args[1], emit.element(builder, handles.parts(builder, args[0])[0], 0))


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


@type_callable(distributions.unsigned)  # type: ignore[untyped-decorator]
def _type_unsigned(typing: Any) -> Any:
    return lambda number: types.uint64(types.uint64)


lower_builtin(distributions.unsigned, types.uint64)(lambda context, builder, sig, args: args[0])

for _module in (logarithms, distributions):
    for _name, _function in inspect.getmembers(_module, inspect.isfunction):
        if _function.__module__ == _module.__name__ and _name not in ("require", "unsigned"):
            _small = _name in ("mix", "random", "below")
            register_jitable(error_model="numpy", no_cfunc_wrapper=True, forceinline=_small)(
                _function
            )


def shared(function: Callable[..., Any], *kinds: Any) -> tuple[Any, Callable[..., Any]]:
    """The plan of a `NativeMethod` that calls `function(rng, ...)` with these types."""
    dispatcher, takes = emit.inlined(function), (STREAM, *kinds)
    result = emit.signature_of(dispatcher.typingctx, dispatcher, takes).return_type
    return result, lambda c, b, *values: emit.call(c, b, dispatcher, takes, values[: len(takes)])


def _number(kind: Any, call: str) -> Any:
    plain = types.unliteral(emit.present(kind))
    if not isinstance(plain, types.Integer | types.Float | types.IntEnumMember):
        raise refuse(f"{call} takes numbers, and this is {emit.spoken(kind)}. Pass a float.")
    return plain


def _draw(call: str, *given: Any, defaults: tuple[float, ...] = (), whole: bool = False) -> Any:
    """A call whose parameters are numbers: ints if `whole`, or else as they are annotated."""
    function, wanted = getattr(distributions, call), []
    for kind, (name, hint) in zip(given, list(function.__annotations__.items())[1:], strict=False):
        wanted.append(types.int64 if hint is int or whole else types.float64)
        if kind and hint is int:
            handles.integer(kind, f"{'a bound' if name in 'ab' else 'the ' + name} of {call}")
        elif kind:
            _number(kind, call)
    result, draw = shared(function, *wanted)

    def lower(context: Any, builder: Any, rng: Any, *values: Any) -> Any:
        numbers = [
            context.cast(builder, values[at], kind, wanted[at])
            if kind
            else context.get_constant(wanted[at], defaults[at])
            for at, kind in enumerate(given)
        ]
        return draw(context, builder, rng, *numbers)

    return types.int64 if result == types.uint64 else result, lower


def _uniform(this: Any, a: Any, b: Any) -> Any:
    whole = not any(isinstance(_number(kind, "uniform"), types.Float) for kind in (a, b))
    return _draw("uniform", a, b, whole=whole)


def _randrange(this: Any, a: Any, b: Any = None) -> Any:
    if b:
        return _draw("randrange", a, b)
    result, lower = _draw("randrange", None, a, defaults=(0,))
    return result, lambda context, builder, rng, stop, _: lower(context, builder, rng, None, stop)


def _listed(rows: Any) -> Any:
    return [row for row in rows]  # noqa: C416 (Numba's list() takes only its own types.)


def _over(call: str, function: Callable[..., Any], items: Any, *others: Any) -> Any:
    """The plan of `shared(function, items, *others)`. A parameter's rows are listed first."""
    if not isinstance(items, tuple(iterables.KINDS)):
        return shared(function, _sequence(call, items), *others)
    lister = emit.inlined(_listed)
    listed = emit.signature_of(lister.typingctx, lister, [items]).return_type
    result, draw = shared(function, listed, *others)

    def lower(context: Any, builder: Any, rng: Any, rows: Any, *rest: Any) -> Any:
        rows = emit.call(context, builder, lister, [items], [rows])
        drawn = draw(context, builder, rng, rows, *rest)
        context.nrt.decref(builder, listed, rows)
        return drawn

    return result, lower


def _sequence(call: str, given: Any) -> Any:
    kind = emit.present(given)
    if not (isinstance(kind, _SEQUENCES) or (isinstance(kind, Table) and kind.keys is None)):
        takes = UNORDERED.format(call)
        raise refuse(f"{takes}, and this is {emit.spoken(kind)}. Pass list(...) of it.")
    return given


def _if_given(call: str, numbers: Any) -> Any:
    return types.none if numbers in (None, types.none) else _sequence(call, numbers)


def _choice(this: Any, items: Any, weights: Any = None) -> Any:
    if _if_given("choice", weights) == types.none:
        return _over("choice", distributions.choice, items)
    either = isinstance(weights, types.Optional)
    return _over(
        "choice", _either_choice if either else distributions.weighted_choice, items, weights
    )


def _choices(
    this: Any, population: Any, weights: Any = None, *, cum_weights: Any = None, k: Any = None
) -> Any:
    weights, totals = _if_given("choices", weights), _if_given("choices", cum_weights)
    if (cumulative := totals != types.none) and weights != types.none:
        raise refuse(f"{TWO_WEIGHTS}. Leave one out.")
    count = k and handles.integer(k, "the k of choices")
    takes = types.int64, totals if cumulative else weights, types.boolean
    result, draw = _over("choices", distributions.choices, population, *takes)

    def lower(context: Any, builder: Any, rng: Any, items: Any, *rest: Any) -> Any:
        wanted = count(context, builder, rest[2]) if count else I64(1)
        given = rest[cumulative] or context.get_dummy_value()
        return draw(context, builder, rng, items, wanted, given, cgutils.bool_t(cumulative))

    return result, lower


def _sample(this: Any, population: Any, k: Any, *, counts: Any = None) -> Any:
    count, counts = handles.integer(k, "the k of sample"), _if_given("sample", counts)
    result, draw = _over("sample", distributions.sample, population, types.int64, counts)

    def lower(context: Any, builder: Any, rng: Any, items: Any, k: Any, given: Any) -> Any:
        wanted = count(context, builder, k)
        return draw(context, builder, rng, items, wanted, given or context.get_dummy_value())

    return result, lower


def _either_choice(rng: Any, items: Any, weights: Any) -> Any:
    if weights is None:
        return distributions.choice(rng, items)
    return distributions.weighted_choice(rng, items, weights)


def _shuffle(this: Any, items: Any) -> Any:
    kind = emit.present(items)
    flat = isinstance(kind, types.Array) and kind.ndim == 1
    if isinstance(kind, Table):
        raise refuse(diagnostics.CONSTANT_TABLE)
    if flat and not kind.mutable:
        raise refuse(diagnostics.READ_ONLY_ARRAY)
    if not (isinstance(kind, types.List) or (flat and not isinstance(kind.dtype, types.Record))):
        raise refuse(f"{UNSHUFFLABLE}, and this is {emit.spoken(kind)}.")
    return shared(distributions.shuffle, items)


class RngType(handles.Handle):
    """Its address is that of the state."""

    methods: ClassVar[dict[str, Callable[..., Any]]] = {
        "random": lambda this: _draw("random"),
        "uniform": _uniform,
        "randrange": _randrange,
        "randint": lambda this, a, b: _draw("randint", a, b),
        "choice": _choice,
        "choices": _choices,
        "sample": _sample,
        "shuffle": _shuffle,
        "gauss": lambda this, mu=None, sigma=None: _draw("gauss", mu, sigma, defaults=(0.0, 1.0)),
        "lognormvariate": lambda this, mu, sigma: _draw("lognormvariate", mu, sigma),
        "expovariate": lambda this, lambd=None: _draw("expovariate", lambd, defaults=(1.0,)),
        "gammavariate": lambda this, alpha, beta: _draw("gammavariate", alpha, beta),
        "betavariate": lambda this, alpha, beta: _draw("betavariate", alpha, beta),
        "binomialvariate": lambda this, n=None, p=None: _draw(
            "binomialvariate", n, p, defaults=(1, 0.5)
        ),
        "poisson": lambda this, mean: _draw("poisson", mean),
    }
