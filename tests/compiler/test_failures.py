"""Slips that show only at run time. Each raises as in Python, at the line marked `# here`."""

import math
import traceback

import numpy as np
import pytest

from covey import (
    Lookup,
    Res,
    Rng,
)
from tests.compiler.newcomer import (
    Health,
    Overheated,
    Position,
    Shield,
    Terrain,
    marked_line,
    step_with,
)


def inverse(x):
    return 1 / x  # here


def wrong_index(pos: Position, terrain: Res[Terrain]):
    pos.y = terrain.heights[int(pos.x) + 3]  # here


def missing_lookup(health: Health, places: Lookup[Position]):
    health.points = int(places[health.foe].x)  # here


def division_by_zero(pos: Position):
    pos.x = inverse(pos.y)


def unchecked_optional(pos: Position, shield: Shield | None):
    pos.x = shield.strength  # here


def narrow_overflow(health: Health):
    health.armour += 10  # here


def no_such_member(health: Health):
    health.mood = health.points  # here


def negative_root(pos: Position):
    pos.x = math.sqrt(pos.y - 1)  # here


def nan_to_int(health: Health, pos: Position):
    health.points = int(math.inf * pos.x)  # here


def empty_range(health: Health, rng: Rng):
    health.points = rng.randrange(3, 3)  # here


def unassigned(pos: Position):
    if pos.y > 0:
        speed = 2.0
    pos.x = speed  # here


def own_exception(pos: Position, health: Health):
    raise Overheated(f"{health.points} points at {pos.x + 0.5}")  # here


def empty_maximum(pos: Position):
    pos.x = max([x for x in (pos.x, pos.y) if x > 0])  # here


def unequal_arrays(terrain: Res[Terrain], pos: Position):
    longer = terrain.heights
    longer += longer[:2]  # here


def unequal_output(terrain: Res[Terrain], pos: Position):
    np.negative(terrain.heights[:2], terrain.heights)  # here


RAISED = [
    (empty_maximum, ValueError, False),
    (unequal_arrays, ValueError, False),
    (unequal_output, ValueError, False),
    (wrong_index, IndexError, False),
    (missing_lookup, KeyError, True),
    (division_by_zero, ZeroDivisionError, False, inverse),
    (unchecked_optional, AttributeError, False),
    (narrow_overflow, Exception, True),
    (no_such_member, Exception, True),
    (negative_root, ValueError, False),
    (nan_to_int, ValueError, True),
    (empty_range, ValueError, True),
    (unassigned, UnboundLocalError, False),
    (own_exception, Overheated, True),
]


@pytest.mark.parametrize("case", RAISED, ids=lambda case: case[0].__name__)
def test_a_failure_at_run_time_is_pythons_exception_with_the_users_line(case, monkeypatch):
    system, kind, same_words, culprit = (*case, case[0])[:4]
    with pytest.raises(kind) as native:
        step_with(system)
    monkeypatch.setenv("COVEY_COMPILE", "0")
    with pytest.raises(kind) as plain:
        step_with(system)
    assert type(native.value) is type(plain.value)
    assert not same_words or str(native.value) == str(plain.value)
    last = traceback.extract_tb(native.tb)[-1]
    assert (last.filename, last.lineno) == (__file__, marked_line(culprit))
    assert last.name == culprit.__name__
