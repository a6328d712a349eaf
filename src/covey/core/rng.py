"""`Rng`: random numbers fixed by seed, system, run and entity.

Each entity draws from a SplitMix64 stream of its own, so neither the order of rows nor the number
of threads matters. Only exactly rounded arithmetic is used, so every platform agrees to the bit.
Saves and recordings depend on these numbers: they must never change.
"""

from __future__ import annotations

import hashlib
import math
import operator

from covey.core.errors import CoveyValueError

GAMMA = 0x9E3779B97F4A7C15
_BITS = (1 << 64) - 1


def mix(z: int) -> int:
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & _BITS
    z = (z ^ z >> 27) * 0x94D049BB133111EB & _BITS
    return z ^ z >> 31


def system_key(seed: int, name: str, place: int) -> int:
    """Return the 64 bits that stand for one system in a world of this seed."""
    text = f"{seed}/{place}/{name}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")


def run_key(system: int, run: int) -> int:
    """Return the 64 bits that stand for one run of a system."""
    return mix(system + run * GAMMA & _BITS)


def first_state(key: int, id: int) -> int:
    """Return where an entity's stream starts in a run. A run-once system has id 0."""
    return mix(key ^ mix(id + GAMMA & _BITS))


def exact_log(x: float) -> float:
    """Return the logarithm of an `x` in (0, 1]. libm's would differ between platforms."""
    halvings = 0.0
    while x < 0.7071067811865476:
        x *= 2.0
        halvings += 1.0
    t = (x - 1.0) / (x + 1.0)
    total = 0.0
    for odd in range(21, 0, -2):
        total = total * (t * t) + 1.0 / odd
    return 2.0 * t * total - halvings * 0.6931471805599453


class Rng:
    """A system parameter with the commonest methods of `random`.

    `Rng(seed)` makes one for calling a system directly in a test.
    """

    __slots__ = ("_state",)

    def __init__(self, seed: int = 0) -> None:
        self._state = seed & _BITS

    def _next(self) -> int:
        self._state = state = self._state + GAMMA & _BITS
        return mix(state)

    def random(self) -> float:
        """Return a float from 0 up to, but not including, 1."""
        return (self._next() >> 11) * (1.0 / (1 << 53))

    def uniform(self, a: float, b: float) -> float:
        """Return a float between `a` and `b`."""
        return a + (b - a) * self.random()

    def randrange(self, a: int, b: int | None = None) -> int:
        """Return an int from `a` up to, but not including, `b`; given only `a`, from 0 up to it."""
        start, stop = (0, a) if b is None else (operator.index(a), b)
        width = operator.index(stop) - start
        if not 0 < width <= _BITS:
            problem = "empty" if width <= 0 else "wider than 64 bits"
            raise CoveyValueError(f"The range of randrange({start}, {stop}) is {problem}.")
        uneven = (1 << 64) % width  # Draws below this would favour the low results.
        while (draw := self._next()) < uneven:
            pass
        return start + draw % width

    def gauss(self, mu: float = 0.0, sigma: float = 1.0) -> float:
        """Return a float from the normal distribution, by Marsaglia's polar method."""
        while True:
            u = 2.0 * self.random() - 1.0
            v = 2.0 * self.random() - 1.0
            s = u * u + v * v
            if 0.0 < s < 1.0:
                return mu + sigma * (u * math.sqrt(-2.0 * exact_log(s) / s))


def aim(rng: Rng, key: int, id: int) -> None:
    """Move `rng` to the start of an entity's stream in the run with this key."""
    rng._state = first_state(key, id)
