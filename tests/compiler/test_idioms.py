"""Idioms that Numba alone refuses or gets wrong give Python's result."""

import math
import operator
from typing import NamedTuple

import numpy as np
import pytest

from covey import CompileError, Res, Rng, World, checksum, columns, compiled, packed
from tests.compiler.fuzz import Mood, Status

FLIP = 1.0


class Point(NamedTuple):
    x: float
    y: float

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)

    def __neg__(self):
        return Point(-self.x, -self.y * FLIP)

    def __rmul__(self, factor):
        return Point(self.x * factor, self.y * factor)


@packed
class Beast:
    a: float = 0.0
    b: float = 0.0
    i: int = 0
    j: int = 0
    mood: Mood = Mood.IDLE
    status: Status = Status.WET


@packed
class Pouch:
    coins: int = 0
    weight: float = 0.0

    def __len__(self):
        return self.coins

    def __eq__(self, other):
        return other.__class__ is self.__class__ and other.coins == self.coins

    def __add__(self, other):
        return self.__class__(self.coins + other.coins)


def positive(x):
    return x if x > 0 else None


def assignment_expressions(beast: Beast):
    while (half := beast.a * 0.5) > 1:
        beast.a = half
    if (size := abs(beast.b) + 1) > 3 and (twice := size * 2) < 20:
        beast.b = size + twice + half


def sequence_patterns(beast: Beast):
    match beast.mood, (beast.i % 2, beast.a):
        case Mood.IDLE, (1, x) if x > 0:
            beast.b = x
        case (Mood.HUNT | Mood.FLEE, (_, y)) if beast.i in {1, beast.j, 5}:
            beast.b = -y
        case mood, _:
            beast.j = mood + 10


def enums_and_flags(beast: Beast, rng: Rng):
    for mood in Mood:
        beast.i += abs(-mood) + (1 << mood) + mood**2 + max(1, beast.mood)
    beast.a = rng.uniform(beast.mood, 5)
    beast.mood = max(beast.mood, Mood.HUNT)
    beast.status = ~beast.status if beast.b > 0 else beast.status | Status.HOT
    beast.j = (Status.WET in beast.status) + 2 * (Status.HOT | Status.SLOW in beast.status)


def sequences(beast: Beast):
    for dx, dy in reversed(((0, 1), (0.5, -1))):
        beast.b = beast.b * dy + dx + (0, 0.5, 2)[beast.mood]
    for step in reversed(range(beast.i, 7, 3)):
        beast.b = beast.b / 2 + step
    beast.j = any([beast.i > 3, beast.a > 9]) + 2 * all((beast.i, beast.i - 1))


def special_methods(beast: Beast, pouch: Pouch):
    beast.i = (pouch == Pouch(1, 9.0)) + 2 * (pouch != Pouch(2, 9.0)) + (4 if pouch else 0)
    beast.j = (pouch + pouch).coins
    beast.a, beast.b = Point(beast.a, 1.0) + 2.0 * Point(beast.b, beast.a)


def values_or_none(beast: Beast):
    beast.a = positive(beast.a) or -1.0
    beast.j = math.floor(2**60 + beast.i) + (not positive(beast.i))
    mood = beast.mood if beast.b > 0 else None
    if step := ((beast.a, 1.0) if mood else None):
        beast.b = step[0]
    beast.i = (positive(beast.i) == 3) + 2 * (positive(beast.b) != positive(beast.i))
    beast.i += 4 * (mood is Mood.HUNT) + 8 * (mood is not Mood.FLEE)


def played(system):
    random, count = np.random.default_rng(2), 200
    a, b = random.normal(0, 9, (2, count))
    small = random.integers(0, 3, (2, count))
    beasts = columns(Beast, a=a, b=b, i=random.integers(-9, 9, count), mood=small[0])
    world = World()
    world.spawn_many(count, beasts, columns(Pouch, coins=small[1]))
    world.add_system(compiled(system))
    world.step()
    return checksum(world)


@pytest.mark.parametrize(
    "system",
    [
        assignment_expressions,
        sequence_patterns,
        enums_and_flags,
        sequences,
        special_methods,
        values_or_none,
    ],
)
def test_an_idiom_gives_pythons_result(system, monkeypatch):
    native = played(system)
    monkeypatch.setenv("COVEY_COMPILE", "0")
    assert native == played(system)


class Weather(NamedTuple):
    now: Status
    next: Status


def same(a, b):
    return a is b


def test_a_stored_flag_is_and_equals_its_constant_and_serves_as_an_int(capsys):
    @compiled
    def system(beast: Beast, weather: Res[Weather]):
        held = beast.status
        maybe = held if beast.i else None
        for _ in range(beast.i):
            held |= Status.SLOW
        print(beast.status is Status.WET, beast.status is not Status.WET, Status(2) is Status.HOT)
        print(same(beast.status, Status.WET), maybe is Status.WET, weather.now is Status.HOT)
        print(beast.status == Status.WET, beast.status != 0, beast.status in (Status.HOT, 4))
        print(beast.status * 2 + 1, beast.status < Status.HOT, held is Status.WET | Status.SLOW)
        print(int(~held), int(~maybe), int(operator.invert(beast.status)))
        print(int(~(weather.now | weather.next)))

    world = World()
    world.resources.add(Weather(Status.HOT, Status.SLOW))
    world.spawn(Beast(i=1))
    world.add_system(system)
    world.step()
    assert capsys.readouterr().out.splitlines() == [
        "True False True",
        "True True True",
        "True True False",
        "3 True True",
        "2 6 6",
        "1",
    ]


def member_or_int(beast: Beast):
    beast.j = (beast.mood if beast.i else 0) is Mood.IDLE


def bool_or_int(beast: Beast):
    beast.j = (beast.a > 0 if beast.i else 1) is not True


@pytest.mark.parametrize("system", [member_or_int, bool_or_int])
def test_identity_is_refused_where_a_variable_has_lost_the_class_of_its_value(system):
    with pytest.raises(CompileError, match=r"`is` cannot tell a (Mood|bool) from another number"):
        played(system)


def test_an_operator_of_a_named_tuple_is_not_kept_from_an_earlier_system(monkeypatch):
    def flip(beast: Beast):
        beast.a, beast.b = -Point(beast.a, beast.b)

    before = played(flip)
    monkeypatch.setitem(globals(), "FLIP", 2.0)
    assert played(flip) != before


def test_a_write_to_part_of_a_wide_record_is_not_vectorised(monkeypatch, capsys):
    def whole(pouch: Pouch):
        pouch.coins, pouch.weight = 1, 2.0

    def part(beast: Beast):
        beast.a, beast.b = 1.0, 2.0

    monkeypatch.setenv("COVEY_SHOW_CODE", "1")
    for system in (whole, part):
        played(system)
        assert ("range(rows)" in capsys.readouterr().err) == (system is whole)
