"""The same few component classes, as objects and packed, so that one test body covers both."""

from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from covey import packed


def define(decorate):
    @decorate
    class Position:
        x: float = 0.0
        y: float = 0.0

    @decorate
    class Velocity:
        x: float = 0.0
        y: float = 0.0

    @decorate
    class Health:
        points: int = 10

    @decorate
    class Frozen:
        pass

    return SimpleNamespace(Position=Position, Velocity=Velocity, Health=Health, Frozen=Frozen)


OBJECTS, PACKED = define(dataclass), define(packed)

both = pytest.mark.parametrize("k", [OBJECTS, PACKED], ids=["objects", "packed"])
