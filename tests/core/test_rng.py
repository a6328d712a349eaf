import math
import statistics

import pytest

from covey import Rng
from covey.core.rng import exact_log


def test_stream_is_splitmix64():
    rng = Rng(1234567)  # The reference implementation's first outputs for this seed.
    draws = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [rng.random() for _ in draws] == [(draw >> 11) / 2**53 for draw in draws]


def test_distributions():
    rng = Rng(1)
    normal = [rng.gauss(3, 2) for _ in range(20_000)]
    assert statistics.fmean(normal) == pytest.approx(3, abs=0.05)
    assert statistics.stdev(normal) == pytest.approx(2, abs=0.05)
    assert {rng.randrange(-2, 3) for _ in range(200)} == {-2, -1, 0, 1, 2}
    assert all(4 <= rng.uniform(4, 5) <= 5 for _ in range(200))
    with pytest.raises(ValueError, match="empty"):
        rng.randrange(3, 3)


@pytest.mark.parametrize("x", [1e-30, 1e-5, 0.3, 0.70, 0.71, 0.999999])
def test_portable_logarithm_is_accurate(x):
    assert exact_log(x) == pytest.approx(math.log(x), rel=1e-15)
