"""The order of `order="random"`: Fisher and Yates' shuffle of the places, as Python and to compile.

It draws from a SplitMix64 stream that no entity has. Recordings depend on it: it must never change.
"""

from __future__ import annotations

import numpy as np

from covey.core import distributions, rng
from covey.core.host.memory import get, get32, lowest, put32
from covey.core.storage.slots import Int64s

_STREAM = -1
_GAMMA, _FIRST, _SECOND = (
    n - (1 << 64) for n in (distributions.GAMMA, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


def shuffled(places: Int64s, key: int) -> Int64s:
    draw, order = rng.Rng(distributions.first_state(key, _STREAM)).random, places.tolist()
    for last in range(len(order) - 1, 0, -1):
        other = int(draw() * (last + 1))
        order[last], order[other] = order[other], order[last]
    return np.array(order, np.int64)


def shuffle(places: int, count: int, summary: int, mask: int, key: int) -> int:
    """Do the same to `count` int32s at an address. Given a bitset, list its places there first."""
    listed = at = 0
    while summary and listed < count:
        words = get(summary, at)
        while words:
            word = at * 64 + lowest(words)
            words &= words - 1
            bits = get(mask, word)
            while bits:
                put32(places, listed, word * 64 + lowest(bits))
                bits &= bits - 1
                listed += 1
        at += 1
    state = mix(key ^ mix(_STREAM + _GAMMA))
    for last in range(count - 1, 0, -1):
        state += _GAMMA
        other = int(shifted(mix(state), 11) * (1.0 / (1 << 53)) * (last + 1))
        kept = get32(places, last)
        put32(places, last, get32(places, other))
        put32(places, other, kept)
    return count


def mix(z: int) -> int:
    """As `rng.mix`, in signed numbers that wrap."""
    z = (z ^ shifted(z, 30)) * _FIRST
    z = (z ^ shifted(z, 27)) * _SECOND
    return z ^ shifted(z, 31)


def shifted(z: int, by: int) -> int:
    return z >> by & (1 << 64 - by) - 1
