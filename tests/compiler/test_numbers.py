"""Compiled arithmetic gives Python's result or raises, out to the edges of ints and floats."""

import itertools
import math

import numpy as np
import pytest

from covey import World, compiled, packed

MASK64 = 2**64 - 1
KEYS = (0x9E3779B97F4A7C15, 3)
ITEMS = np.array([2**62, -5, 3])
UNSIGNED = np.array([2**64 - 3, 7], np.uint64)
INTS = [0, 1, -1, 3, -7, 64, 1250, 5 * 10**9, 2**53 + 1, 2**62, 2**63 - 1, -(2**63)]
FLOATS = [
    0.0,
    -0.0,
    0.5,
    -1.0,
    1.0000000000000002,
    2.675,
    800.0,
    2.0**53,
    2.0**63,
    math.inf,
    math.nan,
]


@packed
class Numbers:
    line: int = 0
    i: int = 0
    j: int = 0
    u: np.uint64 = 0
    x: float = 0.0
    y: float = 0.0


def low32(value):
    return value & 0xFFFFFFFF


def stir(h, value):
    return h * 6364136223846793005 + value


def splitmix(state):
    state = (state + KEYS[0]) & MASK64
    z = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9 & MASK64
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB % 2**64
    return state, z ^ (z >> 31)


def fnv(values):
    h = 0xCBF29CE484222325
    for value in values:
        h ^= value
        h *= 0x100000001B3
    return h & MASK64


def outcomes(lines, cases):
    """Each line and case, with what Python and compiled code make of them."""
    lines = lines.strip().splitlines()
    scope = dict(globals())
    branches = "".join(f"    if n.line == {at}: {line}\n" for at, line in enumerate(lines))
    exec(f"def system(n: Numbers):\n{branches}", scope)
    world = World()
    entity = world.spawn(Numbers())
    world.add_system(compiled(scope["system"]))

    def outcome(run, numbers):
        try:
            run()
        except (ArithmeticError, ValueError) as error:
            return type(error)
        return repr(numbers)

    for (at, line), fields in itertools.product(enumerate(lines), cases):
        plain = Numbers(at, **fields)
        entity.add(plain)
        wanted = outcome(lambda: scope["system"](plain), plain)  # noqa: B023
        yield line, fields, wanted, outcome(world.step, entity[Numbers])


def int_cases(seconds=INTS):
    return [{"i": i, "j": j, "u": (i * j + i) % 2**64} for i in INTS for j in seconds]


def test_an_int_is_exact_or_raises():
    lines = """
n.i += n.j
n.i -= n.j
n.i *= n.j
n.i //= n.j
n.i = -n.i; n.j = abs(n.j)
n.i <<= n.j % 70
n.i **= n.j % 70
n.i = sum((n.i, n.j))
n.i = n.u
n.u += n.j
n.u = n.i
n.u = n.u * n.j // 3
"""
    for line, fields, wanted, found in outcomes(lines, int_cases()):
        refused = isinstance(wanted, type) and found is OverflowError
        assert found == wanted or refused, (line, fields)


def test_an_int_on_its_way_to_a_mask_or_a_division_may_pass_64_bits():
    lines = """
n.i = (n.i * 6364136223846793005 + 1) & 0xFFFFFFFF
h = n.i * n.j; h += 12345; h *= h; h ^= h << 40; h = h**3; n.i = h % 2**32
n.i = low32(n.i * n.j * n.j) + (stir(stir(n.i, 1), n.j) & 0xFFFF)
n.i = stir(n.i, n.j) % 1_000_000_007; n.j = (n.j * n.j + 1) % -(2**61 - 1)
n.i = n.i * n.j // (2**63 - 1) // 4 if n.i > 0 else (n.i * n.j) >> 70
n.i = n.i * 3 // -7; n.j = (n.j + n.j) % 2**62
n.u, z = splitmix(n.u); n.i = z >> 11; n.x = z / 2**64; n.j = ITEMS[z % 3] - ITEMS[z >> 63]
n.u = fnv((n.i & 255, 1, n.j & 255, 2))
n.u |= 1 << (n.j & 63); n.i = (n.u > 5) + 2 * (n.u == n.j) + 4 * bool(n.u); n.x = float(n.u)
n.i = n.u // 3; n.j = len(str(n.u)); n.u = max(n.u, 9) - 1; n.x = math.sqrt(n.u) + n.u * 0.5
a = np.zeros(2, np.uint64); a[n.u >> 63] = n.u; a[0] ^= np.uint64(n.u); n.u = int(a[1])
n.u = int(UNSIGNED[0]) - 5; n.x = UNSIGNED[0] + 1; n.i = int(UNSIGNED[0]) > 0
n.i = (n.i > 2.0**53) + 2 * (float(n.j) == n.j) + 4 * (2.0**63 <= n.j) + 8 * (n.u < 1e19)
n.i = round(n.i % 9999 - 5000, -(n.j % 4)); n.j = round(n.j, ndigits=2)
"""
    for line, fields, wanted, found in outcomes(lines, int_cases()):
        assert found == wanted, (line, fields)


def test_an_item_of_an_int64_array_wraps_with_a_warning_as_in_numpy():
    with pytest.warns(RuntimeWarning, match="overflow") as caught:
        ((_, _, wanted, found),) = outcomes("n.i = ITEMS[0] * n.j", [{"j": 6}])
    assert found == wanted and len(caught) == 2


def test_math_raises_outside_its_domain():
    unary = "acos asin acosh atanh log log2 log10 log1p sqrt sin cos tan exp expm1 cosh sinh gamma"
    calls = [f"{name}(n.x)" for name in unary.split()]
    calls += ["pow(n.x, n.y)", "fmod(n.x, n.y)", "log(n.x, n.y)", "ldexp(n.x, 1020)", "log(n.i)"]
    lines = "\n".join(f"n.x = math.isfinite(math.{call})" for call in calls)
    cases = [{"x": x, "y": y} for x in FLOATS for y in FLOATS]
    for line, fields, wanted, found in outcomes(lines, cases):
        assert found == wanted, (line, fields)


@pytest.mark.filterwarnings("error::DeprecationWarning")  # From 3.13, Numba draws one here.
def test_round_and_sum_give_pythons_bits():
    lines = """
n.x = round(n.x, n.i)
n.x = sum([n.x] * 10) + sum(v * n.x for v in (1e100, 1.0, -1e100))
n.x = round(np.float64(n.x), 2) if abs(n.x) < 1e9 else 0.0
n.x = sum(np.full(10, n.x)) if abs(n.x) < 1e9 else 0.0
"""
    floats = [*FLOATS, 1e-30, 1.7e300, *(count / 1000 for count in range(-305, 3000, 10))]
    cases = [{"x": x, "i": digits} for x in floats for digits in (-2, 0, 1, 2, 17, 31)]
    for line, fields, wanted, found in outcomes(lines, cases):
        assert found == wanted, (line, fields)


def test_a_numpy_function_gives_numpys_type():
    line = "n.i = np.add(np.uint8(200), 100); n.j = (np.maximum(np.zeros(1, np.uint8), 200) * 2)[0]"
    ((_, _, wanted, found),) = outcomes(line, [{}])
    assert found == wanted and "i=44, j=144" in found
