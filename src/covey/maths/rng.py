"""`Rng`: random numbers fixed by seed, system, run and entity.

Each entity draws from a SplitMix64 stream of its own, so neither the order of rows nor the number
of threads matters. Only exactly rounded arithmetic is used, so every platform agrees to the bit.
Saves and recordings depend on these numbers: they must never change.
"""

from __future__ import annotations

import hashlib
import operator
from collections.abc import Iterable, MutableSequence, Sequence, Set, Sized
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from covey.errors import CoveyTypeError
from covey.maths import distributions
from covey.maths.distributions import BITS, GAMMA, Unsigned, first_state, mix
from covey.values.introspection import unsized

T = TypeVar("T")
Numbers = Sequence[float] | NDArray[Any]

UNORDERED = (
    "{} takes rows from a search, Links or a Lookup, or a list, a tuple, a range or an array"
)
TWO_WEIGHTS = "choices takes weights or cum_weights, not both"
UNSHUFFLABLE = "shuffle takes a list or a flat array of numbers"


def system_key(seed: int, name: str, place: int) -> int:
    """Return the 64 bits that stand for one system in a world of this seed."""
    text = f"{seed}/{place}/{name}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")


def run_key(system: Unsigned, run: Unsigned) -> Unsigned:
    """Return the 64 bits that stand for one run of a system."""
    return mix(system + run * GAMMA & BITS)


class Rng:
    """A system parameter with the commonest methods of `random`.

    `Rng(seed)` makes one for calling a system directly in a test.
    """

    __slots__ = ("_state",)

    def __init__(self, seed: int = 0) -> None:
        self._state = seed & BITS

    def random(self) -> float:
        """Return a float in [0, 1)."""
        return distributions.random(self)

    def uniform(self, a: float, b: float) -> float:
        """Return a float between `a` and `b`."""
        return distributions.uniform(self, unsized(a), unsized(b))

    def randrange(self, a: int, b: int | None = None) -> int:
        """Return an int from `range(a, b)`, or from `range(a)`."""
        start, stop = (0, a) if b is None else (a, b)
        return distributions.randrange(self, operator.index(start), operator.index(stop))

    def randint(self, a: int, b: int) -> int:
        """Return an int from `a` to `b`, both included."""
        return distributions.randint(self, operator.index(a), operator.index(b))

    def choice(self, items: Iterable[T], weights: Numbers | None = None) -> T:
        """Return one of the items. `weights` are their relative chances, and cost their number."""
        chosen: T
        if weights is None:
            chosen = distributions.choice(self, _in_order("choice", items))
        else:
            chosen = distributions.weighted_choice(
                self, _in_order("choice", items), _in_order("choice", weights)
            )
        return chosen

    def choices(
        self,
        population: Iterable[T],
        weights: Numbers | None = None,
        *,
        cum_weights: Numbers | None = None,
        k: int = 1,
    ) -> list[T]:
        """Return `k` items, of which any may come again. `cum_weights` are running totals."""
        if weights is not None and cum_weights is not None:
            raise CoveyTypeError(f"{TWO_WEIGHTS}.")
        given = cum_weights if weights is None else weights
        items, given = _in_order("choices", population), _if_given("choices", given)
        chosen: list[T] = distributions.choices(
            self, items, operator.index(k), given, weights is None
        )
        return chosen

    def sample(self, population: Iterable[T], k: int, *, counts: Numbers | None = None) -> list[T]:
        """Return `k` different items in a random order. `counts` says how often each is there."""
        items, counts = _in_order("sample", population), _if_given("sample", counts)
        chosen: list[T] = distributions.sample(self, items, operator.index(k), counts)
        return chosen

    def shuffle(self, items: MutableSequence[Any] | NDArray[Any]) -> None:
        """Put a list, or a flat array of numbers, in a random order."""
        # Swapping the rows of any other array would copy one over the other, since they are views.
        flat = isinstance(items, np.ndarray) and items.ndim == 1 and items.dtype.names is None
        if not (flat or isinstance(items, MutableSequence)):
            raise CoveyTypeError(f"{UNSHUFFLABLE}, not this {type(items).__name__}.")
        distributions.shuffle(self, items)

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        """Return a float from the normal distribution."""
        return distributions.gauss(self, unsized(mu), unsized(sigma))

    def lognormvariate(self, mu: float, sigma: float) -> float:
        """Return a float whose logarithm is `gauss(mu, sigma)`."""
        return distributions.lognormvariate(self, float(mu), float(sigma))

    def expovariate(self, lambd: float = 1.0) -> float:
        """Return the wait for something that happens at this rate. The mean is `1 / lambd`."""
        return distributions.expovariate(self, float(lambd))

    def gammavariate(self, alpha: float, beta: float) -> float:
        """Return a float from the gamma distribution of shape `alpha` and scale `beta`."""
        return distributions.gammavariate(self, float(alpha), float(beta))

    def betavariate(self, alpha: float, beta: float) -> float:
        """Return a float from 0 to 1, whose mean is `alpha / (alpha + beta)`."""
        return distributions.betavariate(self, float(alpha), float(beta))

    def binomialvariate(self, n: int = 1, p: float = 0.5) -> int:
        """Return how many of `n` trials succeed, each with chance `p`. Any `n` is quick."""
        return distributions.binomialvariate(self, operator.index(n), float(p))

    def poisson(self, mean: float) -> int:
        """Return a count of independent events that has this mean. Any mean is quick."""
        return distributions.poisson(self, float(mean))


def _in_order(call: str, items: Any) -> Any:
    """A set's order is not reproducible, and a dict or a pandas Series has both keys and values."""
    if isinstance(items, list | tuple | np.ndarray | Sequence):
        return items
    is_rows = isinstance(items, Sized) and isinstance(items, Iterable)
    if not is_rows or isinstance(items, Set) or hasattr(items, "keys"):
        name = type(items).__name__
        raise CoveyTypeError(f"{UNORDERED.format(call)}, not this {name}. Pass list(...) of it.")
    return list(items)


def _if_given(call: str, numbers: Any) -> Any:
    if isinstance(numbers, np.ndarray):
        return numbers.tolist()  # Sums of small ints would overflow.
    return None if numbers is None else _in_order(call, numbers)


def aim(rng: Rng, key: int, id: int) -> None:
    """Move `rng` to the start of an entity's stream in the run with this key."""
    rng._state = first_state(key, id)
