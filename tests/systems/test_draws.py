"""`Rng`'s methods give the same bits and the same errors, plain and compiled."""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np
import pytest

from covey import CompileError, CoveyError, Res, Rng, World, compiled, packed


class Mood(Enum):
    CALM = 1
    CROSS = 2


STEPS = [(0, 1), (1, 0), (-1, -1)]
SHARES = np.array([0.1, 0.0, 0.7], np.float32)
THIRDS = np.array([1 / 3, 2 / 3])


@packed
class Case:
    method: int = 0
    a: float = 0.0
    b: float = 0.0
    n: int = 0
    m: int = 0
    real: float = 0.0
    whole: int = 0


@dataclass(frozen=True)
class Deck:
    cards: np.ndarray


METHODS = ["expo", "gamma", "beta", "lognorm", "poisson", "binomial", "randint", "choice", "forms"]


def draw(case: Case, rng: Rng, deck: Res[Deck]):
    if case.method == 0:
        case.real = rng.expovariate(case.a)
    elif case.method == 1:
        case.real = rng.gammavariate(case.a, case.b)
    elif case.method == 2:
        case.real = rng.betavariate(beta=case.b, alpha=case.a)
    elif case.method == 3:
        case.real = rng.lognormvariate(case.a, case.b)
    elif case.method == 4:
        case.whole = rng.poisson(case.a)
    elif case.method == 5:
        case.whole = rng.binomialvariate(case.n, case.a)
    elif case.method == 6:
        case.whole = rng.randint(case.n, case.m)
    elif case.method == 7:
        items = [10 * at for at in range(case.n)]
        rng.shuffle(items)
        case.whole = rng.choice(items, [case.a, case.b] if case.m else None)
    else:
        rng.shuffle(deck.cards)
        dx, dy = rng.choice(STEPS, weights=SHARES)
        mood = rng.choice((Mood.CALM, Mood.CROSS), (1, 2.5))
        case.whole = dx + 3 * dy + 9 * mood.value + 99 * rng.binomialvariate() + deck.cards[0]
        case.whole += 999 * rng.choice(range(7, 0, -3), (True, False, True)) + range(2, 9)[-2]
        case.real = rng.expovariate() + rng.choice((-1, 1)) + rng.choice(THIRDS) * SHARES[0]


def run(system, cases):
    world = World(seed=4)
    world.resources.add(Deck(np.arange(9)))
    for method, given in cases:
        world.spawn(Case(METHODS.index(method), **given))
    world.add_system(system)
    world.run(2)
    return [(case.real.hex(), case.whole) for case in world.query(Case)]


def test_plain_and_compiled_draws_have_the_same_bits():
    sizes = [5e-324, 1e-300, 0.001, 0.4, 1.0, 2.5, 9.99, 10.0, 77.7, 1e9, 1e18]
    cases = [(name, {"a": a}) for name in ("expo", "poisson") for a in sizes]
    pairs = [{"a": a, "b": b} for a in [*sizes, 1.7e308] for b in sizes[::2]]
    cases += [(name, pair) for name in ("gamma", "beta", "lognorm") for pair in pairs]
    cases += [("lognorm", {"a": -730.0, "b": 9.0})] * 9
    chances = (0, 1e-17, 0.01, 0.5, 0.8, 1)
    cases += [("binomial", {"n": n, "a": p}) for n in (0, 7, 60, 10**9, 10**18) for p in chances]
    cases += [("randint", {"n": n, "m": m}) for n, m in [(1, 6), (3, 3), (-(2**63) + 1, 2**63 - 1)]]
    cases += [("choice", {"n": 9}), ("choice", {"n": 2, "m": 1, "a": 1, "b": 3}), ("forms", {})] * 5
    assert run(compiled(draw), cases * 10) == run(draw, cases * 10)


@pytest.mark.parametrize("make", [compiled, lambda function: function], ids=["compiled", "plain"])
@pytest.mark.parametrize(
    ("method", "given", "words"),
    [
        ("expo", {"a": 0}, r"expovariate\(0.0\) needs a rate above 0"),
        ("gamma", {"a": -1, "b": 2}, r"gammavariate\(-1.0, 2.0\) needs"),
        ("beta", {"a": 1, "b": math.nan}, r"betavariate\(1.0, nan\) needs"),
        ("lognorm", {"b": -1}, "a sigma of 0 or more"),
        ("poisson", {"a": math.inf}, r"poisson\(inf\) needs a mean from 0"),
        ("binomial", {"n": 5, "a": 1.5}, r"binomialvariate\(5, 1.5\) needs"),
        ("binomial", {"n": -1, "a": 0.5}, "an n from 0"),
        ("randint", {"n": 3, "m": 2}, r"randint\(3, 2\) is empty"),
        ("randint", {"n": -(2**63), "m": 2**63 - 1}, "wider than 64 bits"),
        ("choice", {"n": 0}, "no items to choose from"),
        ("choice", {"n": 3, "m": 1}, "3 items, but 2 weights"),
        ("choice", {"n": 2, "m": 1, "a": 1, "b": -2}, r"weights\[1\] is -2.0"),
        ("choice", {"n": 2, "m": 1, "a": math.nan}, r"weights\[0\] is nan"),
        ("choice", {"n": 2, "m": 1}, "all are 0"),
    ],
)
def test_bad_parameters_are_named(make, method, given, words):
    with pytest.raises(CoveyError, match=words):
        run(make(draw), [(method, given)])


def shuffle_a_global(case: Case, rng: Rng):
    rng.shuffle(STEPS)


def shuffle_rows(case: Case, rng: Rng):
    rng.shuffle(np.eye(2))


def choose_from_a_number(case: Case, rng: Rng):
    rng.choice(case.n)


def try_half_a_time(case: Case, rng: Rng):
    rng.binomialvariate(case.a, 0.5)


@pytest.mark.parametrize(
    ("system", "words"),
    [
        (shuffle_a_global, "global"),
        (shuffle_rows, "flat array"),
        (choose_from_a_number, "a range or an array, and this is an int"),
        (try_half_a_time, "the n of binomialvariate must be an int"),
    ],
)
def test_compiled_draw_from_the_wrong_kind_of_thing_is_refused(system, words, monkeypatch):
    monkeypatch.delenv("COVEY_COMPILE", raising=False)
    with pytest.raises(CompileError, match=words):
        run(compiled(system), [("expo", {})])


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.float32])
def test_items_of_a_narrow_array_count_as_their_numbers(dtype):
    def spread(case: Case, rng: Rng, deck: Res[Deck]):
        case.a = rng.uniform(deck.cards[0], deck.cards[1])
        case.b = rng.gauss(deck.cards[0], deck.cards[1])

    def drawn(system, cards):
        world = World(seed=1)
        world.resources.add(Deck(cards))
        case = world.spawn(Case())[Case]
        world.add_system(system, name="spread")
        world.step()
        return case.a, case.b

    cards = np.array([120, -100]).astype(dtype)
    expected = drawn(spread, cards.tolist())
    assert drawn(spread, cards) == expected
    assert drawn(compiled(spread), cards) == expected
