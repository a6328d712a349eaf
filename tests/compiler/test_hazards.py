"""What Numba would let crash, race or answer wrongly is refused, at the line marked `# here`."""

import dataclasses
from enum import IntEnum
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pytest

from covey import CompileError, CoveyError, Res, compiled, packed
from tests.compiler.newcomer import Health, Position, Terrain, marked_line, step_with

SQUARE = np.ones((2, 2))


class Tables:
    COSTS = np.zeros(3)


class Rank(NamedTuple):
    name: int
    score: float

    def __lt__(self, other):
        return self.score < other.score


class Turn(IntEnum):
    LEFT = 0

    def __add__(self, other):
        return Turn.LEFT


@packed
class Diameter:
    size: float = 0.0

    def __init__(self, size):
        self.size = 2 * size


def remember(x, memory=Tables.COSTS):
    memory[0] = x  # here


def scaled(x=1.0, *, by):
    return x if by is None else x * by


def class_array_write(pos: Position):
    Tables.COSTS[0] = pos.x  # here


def default_array_write(pos: Position):
    remember(pos.x)


def parallel_unlocked_view(pos: Position, terrain: Res[Terrain]):
    np.ascontiguousarray(terrain.heights)[0] = pos.x  # here


def product_into_a_constant(pos: Position):
    np.dot(SQUARE, SQUARE, SQUARE)  # here


def tuple_comparison(pos: Position):
    pos.x = Rank(0, pos.x) < Rank(1, pos.y)  # here


def tuple_identity(pos: Position):
    pos.x = Rank(0, pos.x) is Rank(0, pos.y)  # here


def enum_operator(health: Health):
    health.points = Turn.LEFT + 1  # here


def own_initialiser(pos: Position):
    pos.x = Diameter(pos.y).size  # here


def inverted_bool(health: Health):
    health.points = ~(health.points > 0)  # here


def float_range(pos: Position):
    for _ in range(pos.x):  # here
        pos.y += 1


def missing_keyword(pos: Position):
    pos.x = scaled()  # here


def enum_name(health: Health):
    raise ValueError(repr(health.mood))  # here


def class_pattern(pos: Position):
    match pos:
        case Position(x=0.0):  # here
            pos.y = 1.0


def unpacked_component(pos: Position):
    pos.y, pos.x = pos  # here


def replaced_field(pos: Position):
    pos.x = dataclasses.replace(pos, x=1.0).x  # here


REFUSED = [
    (class_array_write, "read-only"),
    (default_array_write, "read-only", remember),
    (parallel_unlocked_view, "read-only"),
    (product_into_a_constant, "read-only" if find_spec("scipy") else "need SciPy"),
    (tuple_comparison, "Rank.__lt__"),
    (tuple_identity, "Write =="),
    (enum_operator, "Turn.__add__"),
    (own_initialiser, "__post_init__"),
    (inverted_bool, "Write `not`"),
    (float_range, "int(...)"),
    (missing_keyword, 'keyword argument "by"'),
    (enum_name, ".value"),
    (class_pattern, "Match a tuple"),
    (unpacked_component, "Name its parts"),
    (replaced_field, "Call the class"),
]


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case[0].__name__)
def test_a_hazard_is_refused_with_its_line_and_a_way_out(case):
    system, advice, culprit = (*case, case[0])[:3]
    with pytest.raises(CompileError) as caught:
        step_with(system)
    text = str(caught.value)
    assert text.startswith(f"{__file__}:{marked_line(culprit)} in system")
    assert advice in text
    assert ("Reached from" in text) == (culprit is not system)


@pytest.mark.parametrize("slip", [True, Position, len])
def test_compiled_on_what_is_not_a_function_is_refused(slip):
    with pytest.raises(CoveyError, match="goes on a function"):
        compiled(slip)
