import hashlib
import itertools
import math
import statistics
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from covey import CoveyError, Rng
from tests.internals import exact_exp, exact_log, log1p_less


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


@pytest.mark.parametrize("x", [1e-30, 1e-5, 0.3, 0.70, 0.71, 0.999999, 1.5, 1e300])
def test_portable_logarithm_is_accurate(x):
    assert exact_log(x) == pytest.approx(math.log(x), rel=1e-15)


def test_portable_exponential_is_accurate():
    for x in [*np.linspace(-708, 709.7, 999).tolist(), 0.0, 1e-20]:
        assert exact_exp(x) == pytest.approx(math.exp(x), rel=5e-16, abs=0)
    assert list(map(exact_exp, [-math.inf, -745, 709.9, 1e9])) == [0, 5e-324, math.inf, math.inf]
    assert log1p_less(1e-10) == pytest.approx(-5e-21 + 1e-30 / 3, rel=1e-15, abs=0)
    assert log1p_less(-0.24) == pytest.approx(math.log1p(-0.24) + 0.24, rel=1e-14)


FITS = [
    ("randint", (-3, 7), stats.randint(-3, 8)),
    ("gauss", (3, 2), stats.norm(3, 2)),
    ("expovariate", (0.25,), stats.expon(scale=4)),
    ("lognormvariate", (1, 3), stats.lognorm(3, scale=math.e)),
    *(("gammavariate", (a, 2), stats.gamma(a, scale=2)) for a in (0.02, 0.7, 1, 4.5)),
    ("gammavariate", (1e20, 1), stats.norm(1e20, 1e10)),
    *(("betavariate", ab, stats.beta(*ab)) for ab in [(0.5, 0.3), (0.02, 3), (2, 0.6), (7, 1e9)]),
    *(("poisson", (mean,), stats.poisson(mean)) for mean in (0.3, 9.9, 10, 37.5, 1e6)),
    ("poisson", (1e18,), stats.norm(1e18, 1e9)),
    *(
        ("binomialvariate", given, stats.binom(*given))
        for given in [(1, 0.5), (19, 0.5), (20, 0.5), (30, 0.9), (101, 0.83), (10**6, 0.3)]
    ),
    ("binomialvariate", (10**18, 3e-18), stats.poisson(3)),
    ("binomialvariate", (10**18, 2e-17), stats.poisson(20)),
    ("binomialvariate", (10**18, 0.5), stats.norm(5e17, 5e8)),
]


def fit(draws, known, bins=40):
    """The p-value of a chi-squared test, in bins of about equal chance."""
    edges = np.unique(known.ppf(np.arange(1, bins) / bins))
    edges = edges[known.sf(edges) > 0]
    seen = np.bincount(np.searchsorted(edges, draws), minlength=len(edges) + 1)
    return stats.chisquare(seen, np.diff([0, *known.cdf(edges), 1]) * len(draws)).pvalue


@pytest.mark.parametrize(("method", "given", "known"), FITS, ids=[f"{m}{g}" for m, g, _ in FITS])
def test_draws_fit_their_distribution(method, given, known):
    draw = getattr(Rng(7), method)
    assert fit([draw(*given) for _ in range(6000)], known) > 0.001


def test_choices_and_shuffles_are_fair():
    rng, orders = Rng(2), Counter()
    for _ in range(6000):
        rng.shuffle(items := [0, 1, 2, 3])
        orders[tuple(items)] += 1
    assert stats.chisquare([orders[o] for o in itertools.permutations(range(4))]).pvalue > 0.001
    even = Counter(rng.choice("abcde") for _ in range(3000))
    assert stats.chisquare([even[letter] for letter in "abcde"]).pvalue > 0.001
    for unit in (1, 5e-324, 5e307):
        weights = [0, unit, 0, 2 * unit, 3 * unit, 0]
        seen = Counter(rng.choice(range(6), weights) for _ in range(3000))
        assert stats.chisquare([seen[1], seen[3], seen[4]], [500, 1000, 1500]).pvalue > 0.001


def test_samples_and_several_choices_are_fair():
    rng = Rng(4)
    pairs = Counter(tuple(rng.sample("abcd", 2)) for _ in range(3000))
    assert stats.chisquare([pairs[p] for p in itertools.permutations("abcd", 2)]).pvalue > 0.001
    assert sorted(rng.sample(range(50), 50)) == list(range(50))
    assert rng.sample([], 0) == rng.choices([], k=0) == []
    for drawn in (
        rng.choices(range(5), [0, 1, 0, 2, 0], k=3000),
        rng.choices(range(5), cum_weights=[0, 1, 1, 3, 3], k=3000),
        [rng.sample(range(5), 2, counts=np.uint8([0, 100, 0, 200, 0]))[1] for _ in range(3000)],
    ):
        assert stats.chisquare([drawn.count(1), drawn.count(3)], [1000, 2000]).pvalue > 0.001


def test_draws_at_the_ends_of_their_parameters():
    rng = Rng(3)
    coins = Counter(rng.betavariate(1e-320, 3e-320) for _ in range(2000))
    assert set(coins) == {0, 1}
    assert stats.binomtest(coins[1], 2000, 0.25).pvalue > 0.001
    assert (rng.betavariate(1.7e308, 1.7e308), rng.gammavariate(5e-324, 1)) == (0.5, 0)
    assert [rng.binomialvariate(*given) for given in [(0, 0.5), (9, 0), (9, 1)]] == [0, 0, 9]
    assert (rng.poisson(0), rng.randint(4, 4), rng.lognormvariate(0, 0)) == (0, 4, 1)
    assert {rng.poisson(1e18) % 8 for _ in range(100)} == set(range(8))


def test_draws_are_those_that_recordings_hold():
    rng = Rng(5)
    draws = [getattr(rng, method)(*given) for method, given, _ in FITS for _ in range(50)]
    rng.shuffle(draws)
    draws += [(rng.choice(draws), rng.choice("abc", [1, 2, 3])) for _ in range(50)]
    assert hashlib.sha256(repr(draws).encode()).hexdigest()[:16] == "b42c63c4cae081c1"


@pytest.mark.parametrize(
    ("method", "given", "words"),
    [
        ("choice", [{0: "a"}], "not this dict"),
        ("choice", [{1, 2}], "not this set"),
        ("choice", ["ab", {0: 1, 1: 1}], "not this dict"),
        ("sample", [{1, 2}, 1], "not this set"),
        ("sample", ["ab", 3], "cannot take 3 of 2 items"),
        ("choices", [[]], "no items"),
        ("choices", ["ab", [0, 0]], "sum above 0"),
        ("choices", ["ab", [2, -1]], "item 1 has -1"),
        ("shuffle", [(1, 2)], "not this tuple"),
        ("shuffle", [np.eye(3)], "flat array"),
        ("shuffle", [np.zeros(3, "f8,f8")], "flat array of numbers"),
    ],
)
def test_what_cannot_be_indexed_or_swapped_is_refused(method, given, words):
    with pytest.raises(CoveyError, match=words):
        getattr(Rng(), method)(*given)
