"""The algorithms behind `Rng`'s methods. Each runs as Python, and is compiled as it stands.

Only exactly rounded arithmetic is used, and no draw's cost grows with its parameters. Recordings
depend on the results: they must never change.
"""

import math
from typing import Annotated, Any, Protocol

from covey.errors import CoveyValueError
from covey.maths.logarithms import exact_exp, exact_log, log1p_less

GAMMA = 0x9E3779B97F4A7C15
"""What each draw adds to the state of a SplitMix64 stream."""
BITS = (1 << 64) - 1

_FEW = 10.0
"""The mean below which a count is found by adding up chances. Rejection is only valid from here."""
_MOST = 10**18
"""The largest mean or number of trials. Its draws still fit 64 bits."""

Unsigned = Annotated[int, "uint64"]
"""What machine code holds as a uint64."""


class Stream(Protocol):
    _state: Unsigned


def unsigned(number: int) -> int:
    """The same number. Machine code holds it as a uint64, whose arithmetic wraps."""
    return number


def require(ok: bool, problem: str, a: float, b: float) -> None:
    """Raise unless `ok`. `problem` is a literal, with up to two `{}` for the numbers."""
    if not ok:
        raise CoveyValueError(problem.format(a, b))


def mix(z: Unsigned) -> Unsigned:
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & BITS
    z = (z ^ z >> 27) * 0x94D049BB133111EB & BITS
    return z ^ z >> 31


def first_state(key: Unsigned, id: Unsigned) -> Unsigned:
    """Return where an entity's stream starts in a run. A run-once system has id 0."""
    return mix(key ^ mix(id + GAMMA & BITS))


def random(rng: Stream) -> float:
    rng._state = state = rng._state + GAMMA & BITS
    return (mix(state) >> 11) * (1.0 / (1 << 53))


def below(rng: Stream, width: int) -> int:
    width = unsigned(width)
    uneven = (-width & BITS) % width  # Draws below this would favour the low results.
    while True:
        rng._state = state = rng._state + GAMMA & BITS
        draw = mix(state)
        if draw >= uneven:
            return draw % width


def randrange(rng: Stream, a: int, b: int) -> int:
    start = unsigned(a)
    width = unsigned(b) - start
    require(a < b, "The range of randrange({}, {}) is empty.", a, b)
    require(width <= BITS, "The range of randrange({}, {}) is wider than 64 bits.", a, b)
    return start + below(rng, width)


def randint(rng: Stream, a: int, b: int) -> int:
    start = unsigned(a)
    span = unsigned(b) - start
    require(a <= b, "The range of randint({}, {}) is empty.", a, b)
    require(span < BITS, "The range of randint({}, {}) is wider than 64 bits.", a, b)
    return start + below(rng, span + unsigned(1))


def uniform(rng: Stream, a: float, b: float) -> float:
    return a + (b - a) * random(rng)


def gauss(rng: Stream, mu: float, sigma: float) -> float:
    return mu + sigma * normal(rng)


def choice(rng: Stream, items: Any) -> Any:
    require(len(items) > 0, "choice has no items to choose from. Test for that first.", 0, 0)
    return items[_index(rng, len(items))]


def _index(rng: Stream, count: int) -> int:
    return below(rng, count) + 0  # Machine code then holds it as signed, as a range needs.


def weighted_choice(rng: Stream, items: Any, weights: Any) -> Any:
    count, given = len(items), len(weights)
    require(count > 0, "choice has no items to choose from. Test for that first.", 0, 0)
    require(count == given, "choice has {} items, but {} weights.", count, given)
    top = total = 0.0
    for at in range(count):
        weight = _weight(weights, at)
        ok = 0.0 <= weight < math.inf
        require(ok, "choice takes finite weights of 0 or more, but weights[{}] is {}.", at, weight)
        top = weight if weight > top else top
    require(top > 0.0, "choice needs a weight above 0, but all are 0.", 0, 0)
    for at in range(count):
        total += _weight(weights, at) / top  # Scaled, so that the sum cannot overflow.
    mark, at = random(rng) * total, -1
    total = 0.0
    while total <= mark:  # The same sums again, the last of which is above the mark.
        at += 1
        total += _weight(weights, at) / top
    return items[at]


def sample(rng: Stream, items: Any, k: int, counts: Any) -> Any:
    if counts is None:
        return [items[at] for at in _distinct(rng, len(items), k)]
    require(
        len(items) == len(counts), "sample has {} items, but {} counts.", len(items), len(counts)
    )
    totals, total = [0] * len(counts), 0
    for at in range(len(counts)):
        count = counts[at] + 0
        ok = 0 <= count <= _MOST - total and count % 1 == 0
        require(ok, "sample takes whole counts of 0 or more, but counts[{}] is {}.", at, count)
        totals[at] = total = total + int(count)
    return [items[_first_above(totals, mark)] for mark in _distinct(rng, total, k)]


def _distinct(rng: Stream, count: int, k: int) -> list[int]:
    """`k` of the numbers below `count`. A hash table of those drawn keeps the cost to about `k`."""
    require(0 <= k <= count, "sample cannot take {} of {} items. Test for that first.", k, count)
    drawn, table = [0] * k, [-1] * (2 * k)
    taken = 0
    while taken < k:
        number = _index(rng, count)
        at = number % len(table)
        while table[at] >= 0 and table[at] != number:
            at = (at + 1) % len(table)
        if table[at] < 0:
            table[at] = drawn[taken] = number
            taken += 1
    return drawn


def choices(rng: Stream, items: Any, k: int, weights: Any, cumulative: bool) -> Any:
    count = len(items)
    require(k >= 0, "choices cannot take {} items.", k, 0)
    require(count > 0 or k == 0, "choices has no items to choose from. Test for that first.", 0, 0)
    if weights is None:
        return [items[_index(rng, count)] for _ in range(k)]
    require(count == len(weights), "choices has {} items, but {} weights.", count, len(weights))
    totals, total = [0.0] * count, 0.0
    for at in range(count):
        weight = _weight(weights, at) - (total if cumulative else 0.0)
        ok = 0.0 <= weight < math.inf
        require(ok, "choices takes finite weights of 0 or more, but item {} has {}.", at, weight)
        totals[at] = total = _weight(weights, at) if cumulative else total + weight
    ok = 1e-300 < total < math.inf or k == 0
    require(ok, "choices needs weights with a finite sum above 0, not {}.", total, 0)
    return [items[_first_above(totals, random(rng) * total)] for _ in range(k)]


def _first_above(totals: Any, mark: float) -> int:
    low, high = 0, len(totals) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if totals[middle] > mark else (middle + 1, high)
    return low


def _weight(weights: Any, at: int) -> float:
    return float(weights[at] + 0)  # Numba makes no float of a bool.


def shuffle(rng: Stream, items: Any) -> None:
    for last in range(len(items) - 1, 0, -1):
        other = below(rng, last + 1)
        items[last], items[other] = items[other], items[last]


def normal(rng: Stream) -> float:
    """By Marsaglia's polar method."""
    while True:
        u = 2.0 * random(rng) - 1.0
        v = 2.0 * random(rng) - 1.0
        s = u * u + v * v
        if 0.0 < s < 1.0:
            return u * math.sqrt(-2.0 * exact_log(s) / s)


def lognormvariate(rng: Stream, mu: float, sigma: float) -> float:
    ok = abs(mu) < math.inf and 0.0 <= sigma < math.inf
    require(ok, "lognormvariate({}, {}) needs finite numbers, and a sigma of 0 or more.", mu, sigma)
    return exact_exp(gauss(rng, mu, sigma))


def expovariate(rng: Stream, lambd: float) -> float:
    require(lambd > 0.0, "expovariate({}) needs a rate above 0: 1 over the mean.", lambd, 0)
    return _exponential(rng) / lambd


def gammavariate(rng: Stream, alpha: float, beta: float) -> float:
    ok = 0.0 < alpha < math.inf and 0.0 < beta < math.inf
    require(ok, "gammavariate({}, {}) needs a finite shape and scale above 0.", alpha, beta)
    if alpha >= 1.0:
        return _gamma(rng, alpha) * beta
    return _gamma(rng, alpha + 1.0) * exact_exp(-_exponential(rng) / alpha) * beta


def betavariate(rng: Stream, alpha: float, beta: float) -> float:
    """The share of one gamma variate in two. Those of tiny shapes are compared as logarithms."""
    ok = 0.0 < alpha < math.inf and 0.0 < beta < math.inf
    require(ok, "betavariate({}, {}) needs two finite shapes above 0.", alpha, beta)
    least, lead = alpha if alpha < beta else beta, 0.0
    if alpha < 1.0:
        lead -= _exponential(rng) * (least / alpha)
        alpha += 1.0
    if beta < 1.0:
        lead += _exponential(rng) * (least / beta)
        beta += 1.0
    x, y = 0.5 * _gamma(rng, alpha), 0.5 * _gamma(rng, beta)
    if lead < 0.0:
        x *= exact_exp(lead / least)
    elif lead > 0.0:
        y *= exact_exp(-lead / least)
    return x / (x + y)


def poisson(rng: Stream, mean: float) -> int:
    """By Hörmann's transformed rejection with squeeze (PTRS, 1993)."""
    require(0.0 <= mean <= float(_MOST), "poisson({}) needs a mean from 0 to 1e18.", mean, 0)
    if mean < _FEW:
        return _count_up(rng, exact_exp(-mean), mean, 0.0)
    whole = math.floor(mean)  # Kept apart, since a float near a large mean has too few digits.
    b = 0.931 + 2.53 * math.sqrt(mean)
    a = -0.059 + 0.02483 * b
    while True:
        u, v = random(rng) - 0.5, random(rng)
        edge = 0.5 - abs(u)
        offset = _transformed(u, a, b, mean - whole + 0.43)
        if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2.0):
            return whole + offset
        if whole + offset >= 0:
            height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)
            if exact_log(height) <= _log_poisson(whole + offset, mean - whole - offset):
                return whole + offset


def binomialvariate(rng: Stream, n: int, p: float) -> int:
    ok = 0 <= n <= _MOST and 0.0 <= p <= 1.0
    require(ok, "binomialvariate({}, {}) needs an n from 0 to 10**18, and a p from 0 to 1.", n, p)
    rarer = 1.0 - p if p > 0.5 else p
    if n * rarer < _FEW:
        odds = rarer / (1.0 - rarer)
        count = _count_up(rng, exact_exp(n * (log1p_less(-rarer) - rarer)), n * odds, odds)
    else:
        count = _many_successes(rng, n, rarer)
    return n - count if p > 0.5 else count


def _many_successes(rng: Stream, n: int, p: float) -> int:
    """By Hörmann's BTRS (1993). The chance of k goes as Poisson's of k times that of n - k."""
    whole = math.floor(n * p)
    part, spread = n * p - whole, math.sqrt(n * p * (1.0 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        u, v = random(rng) - 0.5, random(rng)
        edge = 0.5 - abs(u)
        offset = _transformed(u, a, b, part + 0.5)
        k = whole + offset
        if edge >= 0.07 and v <= 0.92 - 4.2 / b:
            return k
        if 0 <= k <= n:
            mode = math.floor(part + p)
            chance = _log_poisson(k, part - offset) + _log_poisson(n - k, offset - part)
            chance -= _log_poisson(whole + mode, part - mode)
            chance -= _log_poisson(n - whole - mode, mode - part)
            if exact_log(v * (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b)) <= chance:
                return k


def _transformed(u: float, a: float, b: float, shift: float) -> int:
    """Hörmann's candidate, as a distance from the mean. One out of all reach is far below it."""
    edge = 0.5 - abs(u)
    offset = (2.0 * a / edge + b) * u + shift if edge > 0.0 else math.inf
    return math.floor(offset) if abs(offset) < float(_MOST) else -2 * _MOST


def _log_poisson(k: int, short: float) -> float:
    """The logarithm of the chance of `k`, where the mean is `k + short`.

    This is Loader's form (2000), in which no large terms cancel.
    """
    if k < 16:
        factorial = 1.0
        for factor in range(2, k + 1):
            factorial *= factor
        return k * exact_log(k + short) - (k + short) - exact_log(factorial)
    square = 1.0 / k / k
    stirling = (1 / 12 - (1 / 360 - (1 / 1260 - square / 1680) * square) * square) / k
    return k * log1p_less(short / k) - 0.5 * exact_log(math.tau * k) - stirling


def _count_up(rng: Stream, first: float, rate: float, decline: float) -> int:
    """Invert the distribution whose chances go from `first` by `(rate - decline * k) / (k + 1)`."""
    while True:
        left, chance, k = random(rng), first, 0
        while chance > 0.0:  # Rounding may leave a sliver over, which is drawn again.
            if left < chance:
                return k
            left -= chance
            chance *= (rate - decline * k) / (k + 1)
            k += 1


def _exponential(rng: Stream) -> float:
    return 0.0 - exact_log(1.0 - random(rng))


def _gamma(rng: Stream, shape: float) -> float:
    """For a shape of 1 or more, by Marsaglia and Tsang's method (2000)."""
    d = shape - 1 / 3
    c = 1.0 / (3.0 * math.sqrt(d))
    while True:
        x = normal(rng)
        w = c * x
        if w > -1.0:
            u = random(rng)
            if u < 1.0 - 0.0331 * (x * x) * (x * x) or (
                exact_log(u) < 0.5 * x * x + d * (3.0 * log1p_less(w) - w * w * (3.0 + w))
            ):
                return d * ((1.0 + w) * (1.0 + w) * (1.0 + w))
