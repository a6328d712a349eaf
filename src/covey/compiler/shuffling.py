"""The order of `order="random"`: Fisher and Yates' shuffle of the places, as Python and to compile.

It draws from a SplitMix64 stream that no entity has. Recordings depend on it: it must never change.
"""

from __future__ import annotations

import numpy as np

from covey.ecs.storage.slots import Int64s
from covey.host.structs import BitWords, Int32s, lowest
from covey.maths.distributions import BITS, GAMMA, first_state, mix
from covey.toolchain.loops import Loop

_STREAM = -1


def shuffled(places: Int64s, key: int) -> Int64s:
    """For a plain system, which runs the kernel as Python."""
    order = places.tolist()
    shuffle(order, len(order), None, None, key)
    return np.array(order, np.int64)


def shuffle(places: Int32s, count: int, summary: BitWords, mask: BitWords, key: int) -> int:
    """Shuffle the first `count` places. Given a bitset, list its places there first."""
    listed = at = 0
    while summary and listed < count:
        words = summary[at]
        while words:
            word = at * 64 + lowest(words)
            words &= words - 1
            bits = mask[word]
            while bits:
                places[listed] = word * 64 + lowest(bits)
                bits &= bits - 1
                listed += 1
        at += 1
    state = first_state(key, _STREAM)
    for last in range(count - 1, 0, -1):
        state = state + GAMMA & BITS
        other = int((mix(state) >> 11) * (1.0 / (1 << 53)) * (last + 1))
        places[last], places[other] = places[other], places[last]
    return count


SHUFFLE = Loop(shuffle, "the random order", inline=True)
