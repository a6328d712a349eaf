"""A small model with one of all that the dashboard shows."""

from enum import IntEnum
from typing import Annotated, Literal, NamedTuple

import numpy as np

from covey import Space, packed, relation
from covey.app import Range, SettingError


class Mood(IntEnum):
    CALM = 0
    ANGRY = 1


@packed
class Villager:
    x: int
    y: int
    mood: Mood = Mood.CALM
    coins: float = 0.0
    awake: bool = True


@packed
class Guard:
    x: int
    y: int
    coins: float = 9.0


@relation
class Knows:
    pass


class Land(NamedTuple):
    grass: np.ndarray


def earn(villager: Villager) -> None:
    villager.coins += 1


def setup(
    world,
    people: Annotated[int, Range(2, 4)] = 2,
    rain: Annotated[float, Range(0, 1)] = 0.5,
    season: Literal["dry", "wet"] = "dry",
    motto: str = "",
    table=(1, 2),
):
    if motto.startswith("<"):
        raise SettingError(f"No village says {motto}")
    world.resources.add(Space((5, 3)))
    world.resources.add(Land(np.zeros((5, 3)))).grass[4, 0] = rain
    first, *_, last = (world.spawn(Villager(x, 1, Mood(x % 2), x)) for x in range(people))
    first.link(Knows(), world.spawn(Guard(0, 2), name="guard"))
    last[Villager].awake = False
    world.add_system(earn)


def report(world):
    coins = [villager.coins for villager in world.query(Villager)]
    return {"people": len(coins), "<b>coins</b>": {"mean": sum(coins) / len(coins)}, "note": "a"}
