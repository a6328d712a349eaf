"""A compiled system sees each change to what it reads from outside, and compiles once more."""

import sys
import types
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import ClassVar

import numpy as np
import pytest

from covey import CompileError, Rng, World, compiled, packed
from tests.internals import build, kernel


class Mood(IntEnum):
    CALM = 0
    ANGRY = 1


@dataclass(frozen=True)
class Settings:
    gain: float = 1.0


@packed
class Tank:
    level: float = 0.0
    LEAK: ClassVar[float] = 0.5

    def __neg__(self):
        return Tank(-self.level * RATE)


rules = types.ModuleType("rules")
rules.BONUS = 2
RATE, COUNT, OPEN, MOOD, INDEX = 1.0, 3, True, Mood.CALM, 0
SETTINGS, SPARE = Settings(), Tank(4.0)
GRID, WEIGHTS, ROUTE = np.arange(6.0).reshape(2, 3), [1, 0.5], [(0, 1.0)]
PRICES = {"name": "oil", "buy": 3, "sell": 2.5}
MIXED = (1.5, "text", 2.5)


@pytest.fixture(autouse=True)
def builds(monkeypatch, tmp_path):
    """The systems that were compiled. The globals of this module are put back afterwards."""
    for name, value in list(globals().items()):
        if name.isupper() or name == "shaped":
            monkeypatch.setitem(globals(), name, value)
    monkeypatch.setattr(shaped, "__defaults__", (np.ones(2),))
    names, original = [], build.build_kernel
    monkeypatch.setattr(build, "build_kernel", lambda *a: names.append(a[0]) or original(*a))
    monkeypatch.setenv("COVEY_CACHE_DIR", str(tmp_path))
    return names


def checker(system, **options):
    """Gives what steps a world, and compares the result with that of the function itself."""
    world = World()
    tanks = world.spawn_many(200, Tank())
    world.add_system(compiled(**options)(system))

    def check():
        plain = Tank()
        system(plain)
        world.step()
        assert tanks[0][Tank] == tanks[199][Tank] == plain
        return plain.level

    return check


def shaped(x, table=np.ones(2)):  # noqa: B008
    return x * RATE + table[0]


def test_each_kind_of_value_is_seen_to_change(builds):
    global RATE, COUNT, OPEN, MOOD, SETTINGS, GRID
    extra = 0.25

    def fill(tank: Tank):
        total = shaped(extra) + (-SPARE).level + Tank.LEAK * tank.LEAK + rules.BONUS + SETTINGS.gain
        for turn in range(COUNT):
            total += GRID[1, turn % GRID.shape[1]] + WEIGHTS[turn % len(WEIGHTS)] + max(WEIGHTS)
        if OPEN and MOOD is Mood.CALM:
            total += 1000
        total += sum(x * y for x, y in ROUTE) + PRICES["buy"] * PRICES["sell"] + (0.5 in WEIGHTS)
        tank.level = total + min(range(9), key=lambda v: abs(v - COUNT))

    check = checker(fill, parallel=True)
    levels = [check()]
    for turn in range(1, 7):
        RATE, COUNT, OPEN, MOOD = turn / 4, turn, turn % 3 == 0, Mood(turn % 2)
        extra, SETTINGS, GRID = extra + 1, replace(SETTINGS, gain=turn / 2), np.ones((2, turn))
        rules.BONUS, Tank.LEAK, SPARE.level, PRICES["buy"] = turn, turn / 8, turn, 9 * turn
        WEIGHTS.append(turn)
        ROUTE.append((turn, 2.0))
        levels.append(check())
    for change in (
        lambda: GRID.fill(5),
        lambda: setattr(GRID, "shape", (4, 3)) or GRID.put(3, 0),
        lambda: shaped.__defaults__[0].fill(7),
        WEIGHTS.reverse,
        ROUTE.clear,
        lambda: PRICES.update(sell=8.0),
        lambda: setattr(SPARE, "level", 99),
    ):
        change()
        levels.append(check())
    assert len(set(levels)) == len(levels) and len(builds) == 2


def test_another_helper_or_type_is_compiled_and_a_bad_value_is_refused_until_mended():
    global RATE, shaped

    def fill(tank: Tank):
        tank.level = shaped(2.0) + RATE

    check = checker(fill)
    assert check() == 4.0
    shaped, RATE = abs, 3
    assert check() == 5.0
    RATE = {1, 2}
    world = World()
    world.spawn(Tank())
    world.add_system(fill)
    with pytest.raises(CompileError, match="RATE is a set"):
        world.step()
    RATE = 4
    world.step()
    assert world.query(Tank).single().level == check() == 6.0


def test_a_method_or_code_that_is_replaced_is_compiled(monkeypatch):
    def drain(tank: Tank):
        tank.level = (-tank).level

    def fill(tank: Tank):
        tank.level = (-tank).level + 1

    monkeypatch.setitem(sys.modules, "IPython", types.ModuleType("IPython"))
    world = World()
    tank = world.spawn(Tank())[Tank]
    world.add_system(compiled(drain))
    world.run(2)
    monkeypatch.setattr(Tank, "__neg__", lambda tank: Tank(7.0))
    world.run(2)
    assert tank.level == 7
    drain.__code__ = fill.__code__
    world.run(2)
    assert tank.level == 8


def test_an_int_that_must_be_a_constant_stays_one(builds):
    global INDEX, RATE

    def fill(tank: Tank):
        tank.level = MIXED[INDEX] * RATE

    check = checker(fill)
    assert check() == 1.5
    INDEX, RATE = 2, 2.0
    assert check() == 5.0
    count, RATE = len(builds), 4.0
    assert check() == 10.0 and len(builds) == count


def test_closures_of_one_function_share_their_code_and_keep_their_values(builds):
    def filling(amounts):
        @compiled
        def fill(tank: Tank, rng: Rng):
            tank.level += rng.choice(amounts) + amounts[-1]

        return fill

    worlds = [World() for _ in range(5)]
    for number, world in enumerate(worlds, 1):
        world.spawn(Tank())
        world.add_system(filling([number] * number))
    for world in worlds * 2:
        world.step()
    assert [world.query(Tank).single().level for world in worlds] == [4, 8, 12, 16, 20]
    assert len(builds) == 2


def test_a_new_world_reads_the_code_again_only_if_some_of_it_has_changed(monkeypatch):
    @packed
    class Well:
        level: float = 0.0

        def flow(self, share=1.0):
            return abs(-RATE) * share

    @compiled
    def fill(well: Well):
        well.level = well.flow()

    def new_world():
        world = World()
        world.spawn(Well())
        world.add_system(fill)
        return world

    def level(world):
        world.step()
        return world.query(Well).single().level

    readings, original = [], kernel.CallGraph
    monkeypatch.setattr(kernel, "CallGraph", lambda *a: readings.append(a) or original(*a))
    monkeypatch.setitem(globals(), "RATE", 2.0)
    assert [level(new_world()) for _ in range(3)] == [2.0] * 3 and len(readings) == 1
    monkeypatch.setitem(globals(), "RATE", 3.0)
    pair = new_world(), new_world()
    assert [*map(level, pair)] == [3.0] * 2
    monkeypatch.setitem(globals(), "RATE", 4.0)
    assert [*map(level, pair), level(new_world())] == [4.0] * 3 and len(readings) == 2
    Well.flow.__defaults__ = (2.0,)
    assert level(new_world()) == 8.0
    monkeypatch.setitem(globals(), "abs", lambda number: number)
    assert level(new_world()) == -8.0
    Well.flow = lambda self: 7.0
    assert level(new_world()) == 7.0
