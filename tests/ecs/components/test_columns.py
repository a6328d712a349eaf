"""`columns` on data as tables and files give it."""

from enum import IntEnum, IntFlag

import numpy as np
import pytest

from covey import CoveyError, EntityId, columns, packed


class Health(IntEnum):
    WELL = 0
    ILL = 5


class Perk(IntFlag):
    CAR = 1
    DOG = 2


@packed
class Person:
    age: np.uint8 = 0
    home: EntityId = 0
    health: Health = Health.WELL
    perks: Perk = Perk.CAR
    works: bool = False
    wage: float = 0.0


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("age", np.array([3.0, 255.0]), [3, 255]),
        ("age", 7.0, [7, 7]),
        ("home", [2**60 + 1, 2.0], [2**60 + 1, 2]),
        ("works", [1.0, 0.0], [True, False]),
        ("health", np.array(["ILL", " WELL "]), [Health.ILL, Health.WELL]),
        ("health", ["ILL", 0.0], [Health.ILL, Health.WELL]),
        ("health", "ILL", [Health.ILL] * 2),
        ("perks", ["CAR|DOG", Perk.DOG], [Perk.CAR | Perk.DOG, Perk.DOG]),
        ("wage", np.ma.array([1.5, 2], mask=False), [1.5, 2.0]),
    ],
)
def test_a_column_is_read_as_it_was_meant(world, name, given, meant):
    people = world.spawn_many(2, columns(Person, **{name: given}))
    assert repr([getattr(each[Person], name) for each in people]) == repr(meant)


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("age", np.array([3.0, 3.5]), "3.5 does not fit Person.age"),
        ("age", [256.0], "256 does not fit"),
        ("age", [1.0, np.nan], "an empty cell"),
        ("age", [np.inf], "inf does not fit"),
        ("home", np.array([2.0**53]), "lost digits"),
        ("home", np.array([2**24], np.float32), "lost digits"),
        ("health", ["ILL", "SICK"], r'"SICK" does not fit .* \(WELL, ILL\)'),
        ("health", [1.0], "1 does not fit"),
        ("wage", np.ma.array([1.0, -999], mask=[0, 1]), "Person.wage has masked values"),
        ("age", np.ma.masked, "masked values"),
    ],
)
def test_a_column_that_would_lose_something_is_refused(name, given, message):
    with pytest.raises(CoveyError, match=message):
        columns(Person, **{name: given})


def test_a_flag_with_a_bit_beyond_the_field_is_refused(world):
    held = world.spawn(Person(perks=Perk.DOG))[Person]
    for person in Person(), held:
        with pytest.raises(CoveyError, match=r"Person\.perks"):
            person.perks = Perk(1 << 63)
    with pytest.raises(CoveyError, match=r"Person\.perks"):
        Person(perks=Perk(1 << 63))
    assert held.perks is Perk.DOG
