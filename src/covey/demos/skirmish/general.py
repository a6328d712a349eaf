"""The red general, who sends companies in waves at the nearest blue ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey import Dying, Res, World
from covey.demos.skirmish.parts import Battle, Blue, Field, Kind, Order, Red, Unit
from covey.kit import Position

FIRST_WAVE = 4.0  # seconds into the battle
BETWEEN_WAVES = 7.0
WAVES = 4
LAST_STAND = 0.15  # The hero keeps back until only this share of the army is left.
CLOSE_RANKS = 0.85


def command(world: World, battle: Res[Battle], field: Res[Field]) -> None:
    if battle.loser:
        return
    with world.query(Position, Order).having(Blue).without(Dying).arrays() as (pos, order):
        foes, _ = centres(pos["x"] + 1j * pos["y"], order["company"])
    seconds = world.time.elapsed - battle.began
    reds = world.query(Position, Order, Unit).having(Red).without(Dying)
    with reds.arrays() as (pos, order, unit):
        if not len(foes) or not len(pos):
            return
        places = pos["x"] + 1j * pos["y"]
        ours, which = centres(places, order["company"])
        goals = foes[np.abs(ours[:, None] - foes).argmin(axis=1)]
        posts = goals[which] + (places - ours[which]) * CLOSE_RANKS
        starts = FIRST_WAVE + order["company"] % WAVES * BETWEEN_WAVES
        last_stand = len(pos) <= max(LAST_STAND * battle.units / 2, 1)
        sent = (seconds >= starts) & ((unit["kind"] != Kind.HERO) | last_stand)
        order["x"][sent] = posts.real[sent].clip(0, field.width)
        order["y"][sent] = posts.imag[sent].clip(0, field.height)


def centres(
    places: NDArray[np.complex128], companies: NDArray[np.int64]
) -> tuple[NDArray[np.complex128], NDArray[np.intp]]:
    """Return the centre of each company, as x + iy, and which of those is each unit's."""
    _, which, sizes = np.unique(companies, return_inverse=True, return_counts=True)
    sums: NDArray[Any] = np.bincount(which, places.real) + 1j * np.bincount(which, places.imag)
    return sums / sizes, which
