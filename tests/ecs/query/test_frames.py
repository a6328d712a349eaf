"""`query.frame()`, and a query's display."""

import io
import sys
from dataclasses import dataclass, field
from enum import IntEnum, IntFlag

import numpy as np
import pytest

from covey import CoveyError, Entity, EntityId, Transient, columns, optional, packed, relation
from tests.kinds import PACKED
from tests.placing import crowded

pd = pytest.importorskip("pandas")


class Health(IntEnum):
    WELL = 0
    ILL = 5


class Perk(IntFlag):
    CAR = 1
    DOG = 2


@packed
class Person:
    age: np.uint8 = 0
    health: Health = Health.WELL
    perks: Perk = Perk.CAR


@packed
class Job:
    boss: EntityId = 0
    wage: float = 0.5
    mood: Health = Health.ILL


@packed
class Retired: ...


@dataclass
class Diary:
    title: str = ""
    days: list = field(default_factory=list)
    about: Entity | None = None
    pen: Transient[object] = None


class Log(Diary):
    def __init__(self):
        super().__init__()
        self.pages, self._cache = 3, {}


def test_a_frame_is_a_copy_by_id_that_goes_through_a_csv_and_back(world):
    given = {"age": [1, 2, 3], "health": [0, 5, 5], "perks": [0, 3, 2]}
    people = world.spawn_many(3, columns(Person, **given))
    frame = world.query(Entity, Person).frame()
    assert (frame.index.name, list(frame.index)) == ("id", [each.id for each in people])
    people[0][Person].age = 9
    assert frame.to_dict("list") == {
        "Person.age": [1, 2, 3],
        "Person.health": ["WELL", "ILL", "ILL"],
        "Person.perks": ["", "CAR|DOG", "DOG"],
    }
    table = pd.read_csv(io.StringIO(frame.to_csv()), keep_default_na=False)
    again = world.spawn_many(3, columns(Person, **{n: table[f"Person.{n}"] for n in given}))
    assert [each[Person] for each in again] == list(map(Person, *given.values()))


def test_an_absent_component_is_missing_and_no_id_loses_a_digit(world):
    world.spawn(Person(), Retired())
    world.spawn(Person(), Job(2**60 + 1))
    world.spawn(Person(), Job()).disable(Job)
    frame = world.query(Person, optional(Job), optional(Retired)).frame()
    assert frame["Job.boss"].tolist() == [pd.NA, 2**60 + 1, pd.NA]
    assert frame["Job.wage"].fillna(9).tolist() == [9, 0.5, 9]
    assert frame["Job.mood"].isna().tolist() == [True, False, True]
    assert frame["Retired"].tolist() == [True, False, False]


def test_objects_give_their_public_state(world):
    ann = world.spawn(Diary("a", [1]))
    world.spawn(Log())[Diary].about = ann
    frame = world.query(Diary).frame()
    ann[Diary].days.append(2)
    assert frame.to_dict("list") == {
        "Diary.title": ["a", ""],
        "Diary.days": [[1], []],
        "Diary.about": [None, ann.id],
        "Diary.pages": [None, 3],
    }


def test_a_linked_query_gives_its_own_rows_alone(world):
    @relation
    class Knows: ...

    ann, bob, _ = world.spawn_many(3, Person())
    bob.link(Knows(), ann)
    query = world.query(Person).linked(Knows, ann)
    assert list(query.frame().index) == [bob.id]
    assert "1 row<" in query._repr_html_()


def test_records_that_lie_by_kind_keep_their_ids(world):
    for n in range(6000):
        world.spawn(Person(n % 200), *[Job(n)] * (n % 2))
    world.step()
    query = world.query(Entity, Person, Job)
    rows = {each.id: [person.age, job.boss] for each, person, job in query}
    assert query.frame()[["Person.age", "Job.boss"]].T.to_dict("list") == rows


def test_an_empty_query_has_its_columns(world):
    assert world.query(Person, Diary, optional(Job)).frame().shape == (0, 9)
    assert "0 rows" in world.query(Person)._repr_html_()


def test_nested_and_tuple_fields_are_flattened(world):
    @packed
    class Speed:
        x: float = 0.0

    @packed
    class Body:
        velocity: Speed
        size: tuple[int, int]

    world.spawn(Body(Speed(0.5), (1, 2))), world.spawn(Body(Speed(), (3, 4)))
    found = world.query(Body).frame().to_dict("list")
    assert found == {"Body.velocity.x": [0.5, 0], "Body.size[0]": [1, 3], "Body.size[1]": [2, 4]}


def test_a_frame_says_what_it_needs(world, monkeypatch):
    query = world.query(Person)
    with query.arrays(), pytest.raises(CoveyError, match="inside an arrays"):
        query.frame()
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        query.frame()


def test_a_display_shows_the_first_rows_and_keeps_text_as_text(world):
    world.spawn(Person(7, Health.ILL), Diary("<script>$x$"), name="<b>")
    world.spawn_many(1000, Person())
    page = world.query(Person, optional(Diary))._repr_html_()
    assert "1,001 rows" in page and page.count("<tr>") == 11
    assert "<td>&lt;b&gt;</td><td>7</td><td>ILL</td><td>CAR</td><td>&lt;script&gt;$x$</td>" in page


def test_a_frames_rows_go_as_a_loops_do_in_a_world_with_homes(world):
    crowded(world)
    for number in range(200):
        world.spawn(PACKED.Health(number), *[PACKED.Frozen()] * (number % 2))
    ids = [entity.id for entity in world.query(Entity).having(PACKED.Health)]
    assert world.query(PACKED.Health).frame().index.tolist() == ids != sorted(ids)
