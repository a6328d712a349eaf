import hashlib
import itertools
import math as standard
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

from covey import Rng, columns, compiled, math, packed
from tests.internals import exact_exp

OF_ONE = """acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 gamma lgamma
log log10 log1p log2 sin sinh tan tanh""".split()  # noqa: SIM905
OF_TWO = ["atan2", "hypot", "log", "pow"]
SPECIAL = [0.0, 0.5, 1.0, 2.0, 3.0, 5e-324, 1e-300, 710.3, 2.0**53, 1e300, 1.7e308, math.inf]
SPECIAL += [-x for x in SPECIAL] + [math.nan]

_rng = Rng(1)
ANGLES = [_rng.uniform(-reach, reach) for reach in (1e-9, 1, 7, 1e3, 1e6) for _ in range(1000)]
ANGLES += [n * math.pi / 4 for n in range(-99, 99)] + [0.0, -0.0, 5e-324]
USUAL = ANGLES[900:4200:10] + [1.0 + x / 16 for x in ANGLES[1000:1030]]
USUAL += [math.ldexp(x, n) for x, n in zip(ANGLES[1000:], range(-1070, 1024, 13), strict=False)]
PAIRS = [*zip(USUAL, USUAL[120:] + USUAL[:120], strict=True)]
PAIRS += itertools.product(SPECIAL, SPECIAL)
CALLS = [(name, (x,)) for name in OF_ONE for x in USUAL + SPECIAL]
CALLS += [(name, pair) for name in OF_TWO for pair in PAIRS]


def outcome(module, name, arguments):
    try:
        return getattr(module, name)(*arguments)
    except (ArithmeticError, TypeError, ValueError) as error:
        return type(error)


def digest(values):
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def test_it_has_the_names_of_math():
    assert math.__all__ == [name for name in dir(standard) if not name.startswith("_")]
    assert math.sqrt is standard.sqrt


@pytest.mark.skipif(sys.platform != "linux", reason="glibc is the reference for accuracy")
def test_results_errors_and_special_values_are_those_of_math():
    # Of all floats, this is the nearest to a multiple of a quarter turn.
    assert math.cos(6381956970095103 * 2.0**797) == -4.687165924254628e-19
    for name, arguments in CALLS:
        ours, theirs = outcome(math, name, arguments), outcome(standard, name, arguments)
        if isinstance(theirs, type) or not standard.isfinite(theirs) or theirs == 0:
            assert repr(ours) == repr(theirs), (name, arguments)
        else:
            # Python's own `gamma` and `lgamma` are less accurate than the C library's functions.
            unit = standard.ulp(max(abs(theirs), 4.0) if name == "lgamma" else theirs)
            assert abs(ours - theirs) <= (12 if "gamma" in name else 5) * unit, (name, arguments)


def test_a_result_that_a_float_can_hold_is_exact():
    assert [math.pow(10, n) for n in range(23)] == [10**n for n in range(23)]
    assert [math.log10(10**n) for n in range(400)] == list(range(400))
    assert all(math.log2(math.exp2(n)) == n for n in range(-1074, 1024))
    assert all(math.cbrt(n**3) == n == -math.pow(n * n, 0.5) for n in range(-99, 0))
    assert [math.gamma(n + 1) for n in range(23)] == [math.factorial(n) for n in range(23)]
    assert (math.exp(1), math.log(math.e), 4 * math.atan(1)) == (math.e, 1, math.pi)
    assert (math.hypot(3, 4), math.hypot(2, 3, 6), math.hypot()) == (5, 7, 0)
    assert math.dist((1, 2, 3), [3, 5, 9]) == 7
    assert math.ldexp(3, -1075) == 1e-323


def test_it_takes_and_refuses_the_arguments_that_math_does():
    for name in OF_ONE:
        for x in True, np.float32(0.5), np.int8(2), Fraction(1, 2), "1", None, 1j, 10**400:
            ours, theirs = outcome(math, name, [x]), outcome(standard, name, [x])
            assert type(ours) is type(theirs), (name, x)
            assert ours is theirs or ours == pytest.approx(theirs), (name, x)
    for arguments in itertools.product(SPECIAL, [0, -9, 2000, -2100, 10**30, -(10**30), 0.5]):
        assert repr(outcome(math, "ldexp", arguments)) == repr(
            outcome(standard, "ldexp", arguments)
        )
    assert outcome(math, "dist", [(1, 2), (1,)]) is ValueError


def test_the_bits_never_change():
    assert digest([outcome(math, *call) for call in CALLS]) == "2682b2fcd414a64b"


def test_the_bits_are_those_that_the_recordings_of_0_2_0_hold():
    sizes = [abs(x) for x in ANGLES if x]
    sizes += [math.ldexp(0.7071067811865476, n) for n in range(-3, 4)]
    values = [*map(math.sin, ANGLES), *map(math.cos, ANGLES), *map(math.log, sizes)]
    assert digest(values + [exact_exp(x) for x in ANGLES if x < 700]) == "1217a038f121f9f7"


@packed
class Call:
    x: float
    y: float
    results: tuple[(float,) * 4] = (0.0,) * 4


def assorted(x, y):
    """Between them, these use each kind of arithmetic and of argument that the module has."""
    return (
        math.sin(x),
        math.log(abs(x) + 1) + math.log(8),
        math.pow(abs(x), math.atan2(y, x) / 4),
        math.hypot(1, x, y),
    )


def test_compiled_code_gives_the_same_bits_and_errors(world):
    @compiled
    def calculate(call: Call):
        call.results = assorted(call.x, call.y)

    pairs = PAIRS[: len(USUAL)]
    world.spawn_many(len(pairs), columns(Call, x=[x for x, _ in pairs], y=[y for _, y in pairs]))
    world.add_system(calculate)
    world.step()
    assert [call.results for call in world.query(Call)] == [assorted(*pair) for pair in pairs]
    world.spawn(Call(math.inf, 0.0))
    with pytest.raises(ValueError, match="math domain error"):
        world.step()


def test_it_is_imported_at_first_use():
    code = "import covey, sys; assert 'covey.math' not in sys.modules; covey.math.sin(1)"
    subprocess.run([sys.executable, "-c", code], check=True)
