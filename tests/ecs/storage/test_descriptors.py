"""Handles in machine code do exactly what their Python properties do."""

import gc
import math
import subprocess
import sys
from decimal import Decimal
from enum import IntEnum
from fractions import Fraction

import numpy as np
import pytest

from covey import EntityId, World, packed
from tests.internals import READS_A_TICK, descriptors


class Mood(IntEnum):
    CALM = 0
    ANGRY = 5


NATIVE = {"real": float, "whole": int, "flag": bool, "target": EntityId} | {
    name: getattr(np, name)
    for name in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "uint64", "float32")
}
HINTS = NATIVE | {"mood": Mood, "half": np.float16, "wave": np.complex64}
Every = packed(type("Every", (), {"__annotations__": HINTS, **dict.fromkeys(HINTS, 0)}))

EDGES = [
    s * 2**n + d for n in (7, 8, 15, 16, 31, 32, 53, 63, 64) for s in (1, -1) for d in (-1, 0, 1)
]
VALUES = [
    *(0, 1, -1, 2, 5, 10**400, 2**62 + 2**9 + 1, *EDGES, True, False, Mood.ANGRY),
    *(0.1, -0.0, 2.0, 1e-45, 5e-324, 1e39, -1e39, 3.4028235e38, 3.4028236e38, math.inf, math.nan),
    *(np.float64(0.3), np.float32(0.3), np.int64(3), np.True_, Fraction(1, 3), Decimal(1)),
    *(1j, None, "1", [1]),
]


@pytest.fixture(autouse=True)
def meter(monkeypatch):
    monkeypatch.delenv("COVEY_COMPILE", raising=False)
    monkeypatch.setattr(descriptors, "meter", descriptors.Meter())
    monkeypatch.setattr(descriptors.Meter, "TICKS", math.inf)


def switch(handle):
    """Use a handle enough for its class to switch; return the fields that did."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(descriptors.Meter, "tick", lambda _: True)
        for _ in range(READS_A_TICK):
            _ = handle.real
    return {name for name in HINTS if not isinstance(vars(type(handle))[name], property)}


def outcome(action, *args):
    try:
        return repr(action(*args))
    except Exception as error:
        return type(error), str(error)


def history(native):
    world = World()
    entity, other = world.spawn_many(2, Every())
    handle, seen = entity[Every], []
    if native:
        assert switch(handle) == set(NATIVE)

    def try_all(values):
        for name in HINTS:
            seen.append(outcome(delattr, handle, name))
            for value in values:
                wrote = outcome(setattr, handle, name, value)
                seen.append((name, value, wrote, outcome(getattr, handle, name)))

    try_all(VALUES)
    world.spawn_many(10_000, Every())  # The records move.
    try_all([1])
    with world.query(Every).arrays() as records:
        seen.append(records.tobytes())
    assert other[Every] == Every()
    entity.remove(Every)
    try_all([1, "1"])
    entity.despawn()
    try_all([1, "1"])
    return seen


def test_results_and_errors_are_the_same_either_way():
    assert history(native=True) == history(native=False)


def test_no_reference_is_leaked_or_lost():
    handle, value, misfit = World().spawn(Every())[Every], float("1.5"), object()
    switch(handle)
    gc.collect()
    before = [sys.getrefcount(each) for each in (handle, value, misfit)]
    for _ in range(100):
        handle.real = value
        outcome(setattr, handle, "real", misfit)
        assert handle.real == 1.5
    gc.collect()
    assert [sys.getrefcount(each) for each in (handle, value, misfit)] == before


def test_properties_stay_with_compiling_off(monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", "0")
    assert switch(World().spawn(Every())[Every]) == set()


@pytest.mark.parametrize("fault", [lambda *_: False, lambda *_: 1 / 0])
def test_properties_stay_if_the_self_check_fails(monkeypatch, fault):
    monkeypatch.setattr(descriptors, "_checked_code", descriptors._checked_code.__wrapped__)
    monkeypatch.setattr(descriptors, "_works", fault)
    handle = World().spawn(Every(real=2))[Every]
    assert switch(handle) == set() and handle.real == 2


@pytest.mark.parametrize(("reads_a_frame", "pays"), [(10_000, False), (30_000, True)])
def test_only_a_high_rate_of_reads_pays(monkeypatch, reads_a_frame, pays):
    monkeypatch.undo()
    frame = 0
    monkeypatch.setattr(descriptors, "monotonic", lambda: frame / 60)
    meter = descriptors.Meter()
    while (frame := frame + 1) < 600:
        for _ in range(reads_a_frame // READS_A_TICK):
            meter.tick()
    assert meter.tick() is pays


PROGRAM = """
import sys
from covey import World, packed
from covey.ecs.storage.descriptors import Meter

@packed
class Position:
    x: float = 0.0

class Last:
    def __del__(self):
        self.held.x += 1
        self.show(self.held.x)

Meter.SECONDS = 1000  # However busy the machine is.
last = Last()
last.held, last.show = World().spawn(Position())[Position], print
for count in (100_000, 1_000_000):
    for _ in range(count):
        last.held.x += 1
    print("llvmlite" in sys.modules, "numba" in sys.modules)
"""


def test_llvm_is_loaded_only_by_heavy_use_and_outlasts_every_finaliser():
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["False", "False", "True", "False", "1100001.0"]
