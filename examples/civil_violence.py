"""Epstein's civil violence (2002, model I): citizens rebel where cops are few, and cops jail them.

Under the defaults, long calms are broken by sudden riots. To watch, add `--headless --inspect`.
"""

from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np

from covey import LiveNear, Res, Rng, Space, World, columns, compiled, math, packed, where
from covey.app import Range

DETERRENCE = 2.3  # One cop for each rebel makes an arrest seem 90% sure.
THRESHOLD = 0.1  # By which grievance must exceed risk.


class State(IntEnum):
    QUIET = 0
    ACTIVE = 1
    JAILED = 2


@packed
class Cell:
    x: int
    y: int


@packed
class Citizen:
    hardship: float
    caution: float
    state: State = State.QUIET
    sentence: int = 0


@packed
class Cop: ...


class Regime(NamedTuple):
    legitimacy: float
    vision: int
    longest_sentence: int


Street = LiveNear[Cell, Citizen | None]
"""Everybody on the grid. Whoever is no citizen is a cop."""


def wander(cell: Cell, street: Street, vision: int, rng: Rng) -> None:
    if free := street.empty_around(cell, vision, diamond=True):
        cell.x, cell.y = rng.choice(free)


@compiled
def decide(cell: Cell, me: Citizen, street: Street, regime: Res[Regime], rng: Rng) -> None:
    if me.sentence > 0:
        me.sentence -= 1
        return
    wander(cell, street, regime.vision, rng)
    cops, rebels = 0, 1  # A citizen weighs the risk as if already one of them.
    for _, _, _, other in street.around(cell, regime.vision, diamond=True):
        if other is None:
            cops += 1
        elif other.state == State.ACTIVE:
            rebels += 1
    # The paper's riots appear only if the ratio is rounded down.
    risk = me.caution * (1 - math.exp(-DETERRENCE * (cops // rebels)))
    grievance = me.hardship * (1 - regime.legitimacy)
    me.state = State.ACTIVE if grievance - risk > THRESHOLD else State.QUIET


@where(having=[Cop])
@compiled
def patrol(cell: Cell, street: Street, regime: Res[Regime], rng: Rng) -> None:
    wander(cell, street, regime.vision, rng)
    rebels = [
        other
        for _, _, _, other in street.around(cell, regime.vision, diamond=True)
        if other is not None and other.state == State.ACTIVE
    ]
    if rebels:
        caught = rng.choice(rebels)
        caught.state, caught.sentence = State.JAILED, rng.randint(0, regime.longest_sentence)


def setup(
    world: World,
    side: Annotated[int, Range(10, 400)] = 40,
    citizens: Annotated[float, Range(0, 0.9)] = 0.7,
    cops: Annotated[float, Range(0, 0.1)] = 0.04,
    legitimacy: Annotated[float, Range(0, 1)] = 0.82,
    vision: Annotated[int, Range(1, 10)] = 7,
    longest_sentence: Annotated[int, Range(0, 100)] = 30,
) -> None:
    """`citizens` and `cops` are shares of the cells."""
    world.resources.add(Space((side, side), wrap=True))
    world.resources.add(Regime(legitimacy, vision, longest_sentence))
    random = np.random.default_rng(world.random.getrandbits(64))
    people, police = int(citizens * side * side), int(cops * side * side)
    x, y = np.divmod(random.permutation(side * side), side)
    traits = columns(Citizen, hardship=random.random(people), caution=random.random(people))
    world.spawn_many(people, columns(Cell, x=x[:people], y=y[:people]), traits)
    world.spawn_many(police, columns(Cell, x=x[people:][:police], y=y[people:][:police]), Cop())
    world.add_system(decide, "fixed", order="random")
    world.add_system(patrol, "fixed", order="random")


def report(world: World) -> dict[str, int]:
    with world.query(Citizen).arrays() as citizens:
        return {it.name.lower(): int((citizens["state"] == it).sum()) for it in State}
