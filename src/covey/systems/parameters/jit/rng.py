"""`Rng` in compiled code: the same numbers as `core.rng`, bit for bit."""

from collections.abc import Callable
from typing import Any, ClassVar

from numba.core import cgutils, types

from covey.compiler import diagnostics, faults
from covey.compiler.jit import emit, handles
from covey.compiler.jit.emit import F64, I64
from covey.compiler.jit.problems import refuse
from covey.compiler.jit.tables import Table
from covey.core import distributions
from covey.core.rng import UNORDERED, UNSHUFFLABLE
from covey.systems.parameters.jit.streams import below, fraction, shared

_SEQUENCES = types.List | types.BaseTuple | types.Array | types.RangeType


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
        return builder.fadd(low, builder.fmul(width, fraction(context, builder, rng)))

    return types.float64, lower


def _between(call: str, kinds: list[Any], beyond: int) -> Any:
    """An int of a range that stops `beyond` its upper bound."""
    converters = [handles.integer(kind, f"a bound of {call}") for kind in kinds if kind]

    def lower(context: Any, builder: Any, rng: Any, *given: Any) -> Any:
        bounds = [f(context, builder, v) for f, v in zip(converters, given, strict=False)]
        start, stop = [I64(0), *bounds][-2:]
        width = builder.add(builder.sub(stop, start), I64(beyond))
        bad = builder.or_(builder.icmp_signed(">", start, stop), cgutils.is_null(builder, width))
        with builder.if_then(bad, likely=False):
            emit.note(builder, faults.VALUE, start)
            emit.fault_if(context, builder, cgutils.true_bit, stop, "range", call)
        return builder.add(start, below(builder, rng, width))

    return types.int64, lower


def _gauss(this: Any, mu: Any = None, sigma: Any = None) -> Any:
    for kind in filter(None, (mu, sigma)):
        _number(kind, "gauss")
    draw = shared(distributions.normal)[1]

    def lower(context: Any, builder: Any, rng: Any, *given: Any) -> Any:
        mean, spread = (
            context.cast(builder, value, kind, types.float64) if kind else F64(default)
            for value, kind, default in zip(given, (mu, sigma), (0.0, 1.0), strict=True)
        )
        return builder.fadd(mean, builder.fmul(spread, draw(context, builder, rng)))

    return types.float64, lower


def _variate(call: str, *kinds: Any, defaults: tuple[float, ...] = ()) -> Any:
    """A distribution whose parameters are numbers, of the types that its annotations give."""
    function, wanted = getattr(distributions, call), []
    for kind, (name, hint) in zip(kinds, list(function.__annotations__.items())[1:], strict=False):
        wanted.append(types.int64 if hint is int else types.float64)
        if kind and hint is int:
            handles.integer(kind, f"the {name} of {call}")
        elif kind:
            _number(kind, call)
    result, draw = shared(function, *wanted)

    def lower(context: Any, builder: Any, rng: Any, *given: Any) -> Any:
        values = [
            context.cast(builder, given[at], kind, wanted[at])
            if kind
            else context.get_constant(wanted[at], defaults[at])
            for at, kind in enumerate(kinds)
        ]
        return draw(context, builder, rng, *values)

    return result, lower


def _choice(this: Any, items: Any, weights: Any = None) -> Any:
    given = [items] if weights in (None, types.none) else [items, weights]
    for kind in map(emit.present, given):
        listed = isinstance(kind, Table) and kind.keys is None
        if not (listed or isinstance(kind, _SEQUENCES)):
            raise refuse(f"{UNORDERED}, and this is {emit.spoken(kind)}. Pass list(...) of it.")
    if len(given) == 1:
        return shared(distributions.choice, items)
    if not isinstance(weights, types.Optional):
        return shared(distributions.weighted_choice, items, weights)
    return shared(_either_choice, items, weights)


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
        "random": lambda this: (types.float64, fraction),
        "uniform": _uniform,
        "randrange": lambda this, a, b=None: _between("randrange", [a, b], 0),
        "randint": lambda this, a, b: _between("randint", [a, b], 1),
        "choice": _choice,
        "shuffle": _shuffle,
        "gauss": _gauss,
        "lognormvariate": lambda this, mu, sigma: _variate("lognormvariate", mu, sigma),
        "expovariate": lambda this, lambd=None: _variate("expovariate", lambd, defaults=(1.0,)),
        "gammavariate": lambda this, alpha, beta: _variate("gammavariate", alpha, beta),
        "betavariate": lambda this, alpha, beta: _variate("betavariate", alpha, beta),
        "binomialvariate": lambda this, n=None, p=None: _variate(
            "binomialvariate", n, p, defaults=(1, 0.5)
        ),
        "poisson": lambda this, mean: _variate("poisson", mean),
    }
