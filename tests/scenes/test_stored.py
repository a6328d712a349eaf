"""The scene that was stored with 0.3.0. Never change it, or the classes here."""

import enum
import math
from collections import Counter
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pygame
from numpy.typing import NDArray

from covey import Entity, World, kit, packed, relation, scenes


class Rights(enum.Flag):
    FISH = 1
    LAND = 2
    TRADE = 4


class Cell(NamedTuple):
    column: int
    row: int


@dataclass
class Outline: ...


@dataclass
class Round(Outline):
    radius: float


@dataclass
class Hold:
    goods: list[str]
    shape: Outline


@dataclass
class Chart:
    depths: NDArray[np.uint8]
    buoys: dict[tuple[int, int], str]
    visits: Counter[str]
    berths: frozenset[int]
    corner: Cell
    area: pygame.Rect
    colour: pygame.Color
    rights: Rights
    toll: Decimal
    opened: date
    tide: float | Literal["low", "high"]
    limit: float
    pilot: Entity | None


@relation(exclusive=True)
@dataclass
class MooredTo: ...


@relation
@packed
class Trusts:
    strength: float = 1.0


def test_the_scene_of_the_third_release_reads_whole():
    path, world = Path(__file__).with_name("files") / "harbour-0.3.0.toml", World()
    ferry, tug, quay = scenes.read(path, [Round, Hold, Chart, MooredTo, Trusts]).spawn(world)
    assert len(world) == 5 and [ferry.name, tug.name, quay.name] == ["ferry", "tug", "quay"]
    for boat in (ferry, tug):
        assert boat[kit.Position] == kit.Position(1, -3.5)
        assert boat[kit.PackedSprite] == kit.PackedSprite(7, fps=8, flip=True, tint=(1, 2, 3, 4))
        assert boat[Hold] == Hold(["salt"], Round(2.0))
        (sign,) = boat.children
        assert (sign[kit.Text].text, sign[kit.Text].align) == ("Île", "right")
        assert sign[kit.Offset] == kit.Offset(0, -8)
    assert not ferry.is_enabled(kit.PackedSprite) and tug.is_enabled(kit.PackedSprite)
    assert (ferry.target(MooredTo), tug.target(MooredTo)) == (quay, None)
    trusted = [(each, ferry[Trusts, each].strength) for each in ferry.targets(Trusts)]
    assert trusted == [(quay, 0.5), (tug, 1.0)]
    expected = Chart(
        np.array([[1, 2], [3, 4]], np.uint8),
        {(1, 2): "red"},
        Counter(ferry=3),
        frozenset({5, 6}),
        Cell(1, 2),
        pygame.Rect(0, 1, 2, 3),
        pygame.Color(255, 128, 0),
        Rights.FISH | Rights.LAND,
        Decimal("1.10"),
        date(2000, 1, 2),
        "low",
        math.inf,
        tug,
    )
    assert repr(quay[Chart]) == repr(expected)
