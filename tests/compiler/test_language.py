"""Ordinary Python gives the same bits compiled as it does interpreted."""

import colorsys
import functools
import gc
import math
import weakref
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, NamedTuple

import numpy as np
import pytest

from covey import (
    Commands,
    CompileError,
    Dt,
    EntityId,
    Lookup,
    Near,
    Res,
    Rng,
    World,
    columns,
    compiled,
    packed,
    where,
)
from tests.internals import code_cache


class Gait(IntEnum):
    WALK = 1
    RUN = 4

    @property
    def noise(self):
        return self.value * 1.5

    def other(self):
        return Gait.RUN if self is Gait.WALK else Gait.WALK


class Span(NamedTuple):
    low: float
    high: float = 1.0

    def clamp(self, value):
        return min(max(value, self.low), self.high)


@packed
class Vector:
    x: float = 0.0
    y: float = 0.0
    LIMIT: ClassVar[float] = 3.0

    @property
    def length(self):
        return math.sqrt(self.x * self.x + self.y * self.y)

    @length.setter
    def length(self, value):
        self.scale(value / (self.length + 1.0))

    def scale(self, factor=2.0, *, flip=False):
        self.x *= -factor if flip else factor
        self.y *= factor

    @staticmethod
    def up():
        return Vector(y=1.0)

    @classmethod
    def diagonal(cls, size):
        return cls(size, size)

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return Vector(self.x * factor, self.y * factor)


@packed
class Sample:
    a: float = 0.0
    b: float = 1.0
    i: int = 0
    j: int = 1


@packed
class Narrow:
    flag: bool = False
    small: np.int8 = 0
    wide: np.uint32 = 7
    single: np.float32 = 0.1
    wave: np.complex128 = 1j
    gait: Gait = Gait.WALK

    def __post_init__(self):
        self.wide += 1


@packed
class Marked:
    pass


@dataclass
class Hidden:
    pass


@dataclass(frozen=True)
class Settings:
    gain: float


class Tuning:
    DRAG = 0.25


class Field(NamedTuple):
    heights: np.ndarray
    visits: np.ndarray
    gain: float
    gait: Gait
    corners: tuple


SETTINGS = Settings(gain=1.5)
UNIT = Span(-1.0)
ORIGIN = Vector(0.5, -0.5)
STEPS = ((0, 1), (1, 0), (0, -1))
WEIGHTS = np.array([0.25, 0.5, 0.125])


def sample_world(count=3000):
    random = np.random.default_rng(5)
    a, b = random.normal(0, 50, (2, count))
    i, j = random.integers(-10_000, 10_000, (2, count))
    world = World(seed=3)
    sample = columns(Sample, a=a, b=b, i=i, j=j | 1)
    world.spawn_many(count, sample, columns(Vector, x=b, y=a), Narrow())
    return world


def contents(world):
    found = []
    for cls in (Sample, Vector, Narrow):
        with world.query(cls).arrays() as arrays:
            records = arrays[0] if isinstance(arrays, tuple) else arrays
            found += [records[name].tobytes() for name in records.dtype.names]
    return found


def arithmetic(s: Sample, v: Vector):
    v.x = (s.a * s.b + s.a) / s.b - s.a // s.b + s.a % s.b + s.i / s.j + math.sqrt(abs(s.a))
    v.y = s.a**2 if s.i % 3 == 0 else abs(s.b) ** 0.5 if s.i % 3 == 1 else pow(s.b, -3)
    s.i = s.i // s.j + s.i % s.j + s.j**3 + (s.i >> abs(s.j) % 80) + (s.j << 5) + (s.i ^ ~s.j)
    s.j = int(s.a) + round(s.b) + math.floor(s.a) * math.ceil(s.b) + (s.a < s.i <= s.b)
    s.a, s.b = max(s.a, math.nan, s.b), min(math.nan, s.b) if s.i % 2 else -0.0 * s.b


def classes(v: Vector, s: Sample):
    v.scale()
    v.scale(factor=0.5, flip=True)
    v.length = Vector.LIMIT + v.LIMIT
    total = Vector()
    kept = total
    for _ in range(3):
        total += 0.5 * v + Vector.up()
    kept.x = 4.0
    chosen = v if s.i > 0 else Vector.diagonal(s.a)
    chosen.y += total.length + kept.x + ORIGIN.length
    s.a, s.i = chosen.y, (v == chosen) + 2 * (v != ORIGIN)


def unshared_values(v: Vector, s: Sample):
    steps = [Vector.up(), 2.0 * v]
    best = None
    for step in steps:
        if best is None or step.length < best.length:
            best = step + v
    s.a, s.i = best.x + best.y, steps[1] == v + v


def value_or_row(v: Vector, s: Sample):
    chosen = v if s.i > 0 else Vector.up()
    v.y = 7.0
    s.a = chosen.y


def sized_fields(n: Narrow, s: Sample):
    made = Narrow(small=s.i % 100, gait=Gait.RUN)
    n.flag = not n.flag and s.a > 0
    n.small = made.small - 100
    n.wide = made.wide * 500_000_000 - n.small
    n.single = n.single * s.a + 0.1
    n.wave *= 2
    n.gait = 4 if s.b > 0 else 1
    n.gait = n.gait.other() if n.flag else Gait(4)
    s.a = n.single * 3.0 + n.gait.noise + n.gait * 2 + (n.gait == Gait.RUN)


def enums_as_ints(n: Narrow, s: Sample):
    match Gait.RUN if s.a > 0 else n.gait:
        case Gait.WALK:
            s.i = int(n.gait) + len(Gait) + (n.gait | 2)
        case _:
            s.a = float(n.gait) + WEIGHTS[n.gait] + STEPS[n.gait][0]
    if n.gait and n.gait in (Gait.WALK, Gait.RUN):
        limit = 20.0
    s.b = np.clip(s.b, -limit, limit)


def constants_and_helpers(s: Sample, v: Vector, id: EntityId):
    def twice(value):
        return value * 2

    near = [s.a * dx + s.b * dy for dx, dy in STEPS]
    near.append(twice(WEIGHTS[id % 3]))
    s.a = (
        UNIT.clamp((max(near) + near[-1]) / 100) * SETTINGS.gain - Tuning.DRAG + Span(low=s.b).high
    )
    v.x, v.y, s.b = colorsys.rgb_to_yiq(s.a, s.b, math.pi)


def more_math(s: Sample, v: Vector):
    s.i = math.isclose(math.dist((s.a, 0), (0.0, s.b)), math.hypot(s.a, 0, s.b))
    s.j = math.isclose(s.a, s.b, abs_tol=20.0) + round(math.log(abs(s.j), 3))
    v.x = math.fmod(s.a, 7)


def chance(s: Sample, v: Vector, rng: Rng):
    s.a, s.b = rng.random(), rng.uniform(-3, 8) + rng.uniform(b=s.a, a=0.5)
    s.i, s.j = rng.randrange(10), rng.randrange(-(2**63), 2**62)
    v.x, v.y = rng.gauss(), rng.gauss(sigma=2.5) + rng.gauss(1, s.b)


@pytest.mark.parametrize(
    "system",
    [
        arithmetic,
        classes,
        unshared_values,
        value_or_row,
        sized_fields,
        enums_as_ints,
        constants_and_helpers,
        more_math,
        chance,
    ],
)
def test_compiled_code_gives_pythons_bits(system, monkeypatch):
    results = []
    for mode in "10":
        monkeypatch.setenv("COVEY_COMPILE", mode)
        world = sample_world()
        world.add_system(compiled(system))
        world.step()
        results.append(contents(world))
    assert results[0] == results[1]
    assert results[0] != contents(sample_world())


@compiled
@where(having=[Marked], without=[Hidden])
def nudge(v: Vector, s: Sample | None, *, dt: Dt):
    v.x += dt if s is None else s.b
    if s:
        s.i += 1


def test_rows_follow_filters_switches_and_growth(either_way):
    world = World()
    plain, rich = world.spawn(Vector(), Marked()), world.spawn(Vector(), Marked(), Sample())
    left_out = [world.spawn(Vector()), world.spawn(Vector(), Marked(), Hidden())]
    world.add_system(nudge)
    world.step(0.25)
    late = world.spawn_many(500, Vector(), Marked())
    rich.disable(Sample)
    plain.disable(Marked)
    world.step(0.125)
    assert [e[Vector].x for e in (plain, rich, late[499], *left_out)] == [0.25, 1.125, 0.125, 0, 0]
    assert rich[Sample].i == 1


def test_a_compiled_function_can_still_be_called():
    vector = Vector()
    nudge(vector, None, dt=0.5)
    assert vector == Vector(0.5, 0.0)


def test_resources_are_read_afresh_and_written_back(either_way):
    @compiled
    def survey(v: Vector, field: Res[Field], total: Res[Sample]):
        v.x = field.heights[1, 0] * field.gain + field.gait + field.corners[1]
        field.visits[0] += 1
        total.i += 1

    world, visits = World(), np.zeros(1, np.int32)
    entity, _ = world.spawn_many(2, Vector())
    total = world.resources.add(Sample())
    world.add_system(survey)
    world.compile()
    heights = np.array([[1.0, 2.0], [3.0, 4.0]])
    for field, expected in [
        (Field(heights, visits, 1.0, Gait.WALK, (0, 10)), 14.0),
        (Field(heights, visits, 2.0, Gait.RUN, (0, 20)), 30.0),
        (Field(heights.T, visits, 3, Gait.RUN, (0, 0.5)), 10.5),
    ]:
        world.resources.add(field)
        world.step()
        assert entity[Vector].x == expected
    assert (total.i, visits[0]) == (6, 6)


def test_an_optional_resource_may_come_and_go(either_way):
    @compiled
    def read(
        v: Vector, span: Res[Span] | None, first: Res[Sample] | None, same: Res[Sample] | None
    ):
        v.x = -1.0 if span is None else span.low
        if first and same:
            first.a += 1
            v.y = same.a

    world = World()
    entity = world.spawn(Vector())
    world.add_system(read)
    world.step()
    assert entity[Vector] == Vector(-1.0, 0.0)
    world.resources.add(Span(3.0))
    world.resources.add(Sample(a=4.0))
    world.step()
    assert entity[Vector] == Vector(3.0, 5.0)
    world.resources.remove(Span)
    world.resources.remove(Sample)
    world.step()
    assert entity[Vector] == Vector(-1.0, 5.0)


def test_a_resource_that_holds_a_list_is_refused():
    @compiled
    def survey(v: Vector, span: Res[Span]):
        v.x = span.high

    world = World()
    world.spawn(Vector())
    world.resources.add(Span([1.0]))
    world.add_system(survey)
    with pytest.raises(CompileError, match=r"Span\.low is a list"):
        world.step()


def test_methods_callable_objects_and_partials_compile(either_way):
    @dataclass(frozen=True)
    class Wind:
        force: float

        @compiled
        def blow(self, v: Vector):
            v.x += self.force

        @compiled
        def __call__(self, v: Vector):
            v.y += self.force

    @compiled
    def lift(height, v: Vector):
        v.y += height

    world = World()
    entity = world.spawn(Vector())
    for system in (Wind(1.0).blow, Wind(2.0), functools.partial(lift, 4.0)):
        world.add_system(system)
    world.step()
    assert entity[Vector] == Vector(1.0, 6.0)


def test_compiling_keeps_neither_the_world_nor_the_ir(monkeypatch):
    from numba.core.ir import FunctionIR

    @compiled
    def seek(v: Vector, all: Lookup[Vector], near: Near[Vector], commands: Commands, rng: Rng):
        v.x += rng.random()

    monkeypatch.setattr(code_cache, "read", lambda key: None)
    world = World()
    world.spawn(Vector())
    world.add_system(seek)
    world.step()
    alive = weakref.ref(world)
    del world
    gc.collect()
    assert alive() is None
    made = [each for each in gc.get_objects() if type(each) is FunctionIR]
    assert not [each for each in made if each.func_id.code.co_name == "seek"]
