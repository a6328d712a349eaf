import hashlib
import math
import struct

import numpy as np

from covey import Rng, columns, compiled, packed, portable_cos, portable_sin

_rng = Rng(1)
NEAR = [_rng.uniform(-reach, reach) for reach in (1e-9, 1, 7, 1e3, 1e6) for _ in range(1000)]
NEAR += [n * math.pi / 4 for n in range(-99, 99)]
FAR = [1e6 + 1, -3e9, 1e15, 1e300]
ODD = [0.0, -0.0, 5e-324]


@packed
class Turn:
    angle: float
    sin: float = 0.0
    cos: float = 0.0


def test_they_are_as_near_the_truth_as_promised():
    for ours, theirs in (portable_sin, math.sin), (portable_cos, math.cos):
        assert max(abs(ours(x) - theirs(x)) for x in NEAR) < 3e-16
        assert all(abs(ours(x) - theirs(x)) < math.ulp(x) for x in FAR)
        assert [repr(ours(x)) for x in ODD] == [repr(theirs(x)) for x in ODD]
        assert all(math.isnan(ours(x)) for x in (math.nan, math.inf, -math.inf))
        assert ours(2) == ours(np.float32(2)) == ours(2.0)


def test_the_bits_never_change_and_are_the_same_compiled(world):
    @compiled
    def turn(it: Turn):
        it.sin, it.cos = portable_sin(it.angle), portable_cos(it.angle)

    angles = NEAR + FAR + ODD
    world.spawn_many(len(angles), columns(Turn, angle=angles))
    world.add_system(turn)
    world.step()
    plain = b"".join(struct.pack("<dd", portable_sin(x), portable_cos(x)) for x in angles)
    assert b"".join(struct.pack("<dd", it.sin, it.cos) for it in world.query(Turn)) == plain
    assert hashlib.sha256(plain).hexdigest()[:16] == "3496c882a7d4bcdf"
