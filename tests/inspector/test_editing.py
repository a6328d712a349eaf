import copy
import math
from dataclasses import dataclass, field
from enum import Enum, Flag, IntEnum
from functools import cached_property
from typing import Literal, NamedTuple

import attrs
import numpy as np
import pygame
import pytest

from covey import CoveyError, Entity, EntityId, packed
from tests.inspector.parts import Box, Health, spawn_with_huge_id


class Gear(IntEnum):
    LOW = 1
    HIGH = 2


class Mood(Enum):
    CALM = "calm"
    CROSS = "cross"


class Layer(Flag):
    LAND = 1
    SEA = 2


class Span(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Limit:
    most: int = 5

    def __post_init__(self):
        if self.most < 0:
            raise ValueError("most must not be negative")


def numeric():
    class Part:
        speed: float = 0.0
        count: int = 0
        lit: bool = False
        gear: Gear = Gear.LOW
        small: np.uint8 = np.uint8(0)
        single: np.float32 = np.float32(0)
        target: EntityId = 0

    return Part


@pytest.fixture(params=[packed, dataclass])
def part(request):
    return request.param(numeric())


@dataclass
class Rich:
    mass: float = 1
    title: str = ""
    mood: Mood = Mood.CALM
    layers: Layer = Layer.LAND
    side: Literal["red", "blue"] = "red"
    fuse: float | None = None
    friend: "Entity | None" = None
    size: tuple[float, float] = (1, 2)
    span: Span = Span(0, 1)  # noqa: RUF009
    limit: Limit = Limit()
    stock: dict[str, list[int]] = field(default_factory=lambda: {"ore": [1, 2]})
    aim: pygame.Vector2 = field(default_factory=pygame.Vector2)
    grid: np.ndarray = field(default_factory=lambda: np.zeros((2, 2), np.int8))


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("speed", " 2.5e3 ", 2500.0),
        ("speed", "-inf", -math.inf),
        ("count", "9007199254740993", 2**53 + 1),
        ("lit", "True", True),
        ("gear", "HIGH", Gear.HIGH),
        ("small", "255", 255),
        ("single", "0.5", 0.5),
    ],
)
def test_a_field_takes_a_value_of_its_type(world, page, part, name, text, value):
    entity = world.spawn(part())
    page.edit(entity, f"Part.{name}", text)
    assert getattr(entity[part], name) == value


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("speed", "fast", '"fast" does not fit Part.speed, which holds a number'),
        ("speed", "", "holds a number"),
        ("speed", "1 + 1", "holds a number"),
        ("speed", "1e999", "too large"),
        ("count", "1.5", "holds a whole number"),
        ("count", "len('ab')", "holds a whole number"),
        ("lit", "2", "one of False, True"),
        ("gear", "__class__", "one of LOW, HIGH"),
        ("small", "256", "does not fit Part.small, which holds a whole number from 0 to 255"),
        ("single", "1e39", "does not fit Part.single"),
    ],
)
def test_text_that_does_not_fit_changes_nothing(world, page, part, name, text, words):
    entity = world.spawn(part())
    with pytest.raises(CoveyError, match=words):
        page.edit(entity, f"Part.{name}", text)
    assert entity[part] == part()


def test_a_packed_integer_stays_within_int64(world, page):
    entity = world.spawn(packed(numeric())())
    with pytest.raises(CoveyError, match="int64"):
        page.edit(entity, "Part.count", str(2**63))


@pytest.mark.parametrize(
    ("name", "text", "read", "value"),
    [
        ("mass", "0.5", lambda rich: rich.mass, 0.5),
        ("title", " None ", lambda rich: rich.title, " None "),
        ("mood", "CROSS", lambda rich: rich.mood, Mood.CROSS),
        ("layers", "LAND | SEA", lambda rich: rich.layers, Layer.LAND | Layer.SEA),
        ("side", "blue", lambda rich: rich.side, "blue"),
        ("fuse", "3", lambda rich: rich.fuse, 3.0),
        ("size.[1]", "2.5", lambda rich: rich.size, (1, 2.5)),
        ("span.high", "7", lambda rich: rich.span, Span(0, 7)),
        ("limit.most", "9", lambda rich: rich.limit, Limit(9)),
        ("stock.'ore'.[1]", "8", lambda rich: rich.stock, {"ore": [1, 8]}),
        ("aim.y", "4", lambda rich: rich.aim, pygame.Vector2(0, 4)),
        ("grid.[1].[0]", "-3", lambda rich: rich.grid.tolist(), [[0, 0], [-3, 0]]),
    ],
)
def test_nested_and_declared_types_are_edited(world, page, name, text, read, value):
    entity = world.spawn(Rich())
    page.edit(entity, f"Rich.{name}", text)
    found = read(entity[Rich])
    assert (found, type(found)) == (value, type(value))


def test_an_entity_field_takes_a_name_an_id_or_none(world, page):
    entity, friend = world.spawn(Rich()), spawn_with_huge_id(world, name="pal")
    for text, value in (("pal", friend), ("None", None), (str(friend.id), friend)):
        page.edit(entity, "Rich.friend", text)
        assert entity[Rich].friend == value
    for text in ("nobody", "77", "-1"):
        with pytest.raises(CoveyError):
            page.edit(entity, "Rich.friend", text)


def test_a_frozen_value_is_replaced_and_its_own_checks_apply(world, page):
    shared = Limit()
    entity = world.spawn(shared)
    entity.disable(Limit)
    world.resources.add(shared, transient=True)
    page.edit(entity, "Limit.most", "6")
    page.edit(None, "Limit.most", "7")
    with pytest.raises(ValueError, match="must not be negative"):
        page.edit(entity, "Limit.most", "-1")
    assert (shared.most, entity[Limit].most, world.resources[Limit].most) == (5, 6, 7)
    assert not entity.is_enabled(Limit)
    assert page.details()["Limit"]["transient"]


@dataclass(frozen=True)
class Plot:
    side: int = 2
    fence: float = 1.0
    visits: list = field(default_factory=list, init=False)
    crops: list = field(default_factory=list, init=False)

    def __post_init__(self):
        object.__setattr__(self, "fence", self.fence * 100)
        object.__setattr__(self, "area", self.side**2)
        object.__setattr__(self, "marks", np.arange(self.side))

    @cached_property
    def around(self):
        return 4 * self.side


def test_a_frozen_copy_keeps_all_that_does_not_follow_from_the_edit(world, page):
    entity = world.spawn(old := Plot())
    old.visits.append("ann")
    object.__setattr__(old, "note", "dry")
    assert old.around == 8
    page.edit(entity, "Plot.side", "3")
    new = entity[Plot]
    assert (new.side, new.area, new.around, new.marks.tolist()) == (3, 9, 12, [0, 1, 2])
    assert (new.fence, new.visits, new.note) == (100, ["ann"], "dry")
    assert new.crops is old.crops


@pytest.mark.parametrize("slots", [False, True])
def test_a_frozen_attrs_class_is_shown_as_read_only(world, page, slots):
    entity = world.spawn(attrs.make_class("Fixed", ["n"], frozen=True, slots=slots)(1))
    assert page.row(entity, "Fixed.n")["editable"] is False


def test_entering_the_text_that_is_shown_changes_nothing(world, page):
    @dataclass
    class Note:
        about: Entity
        text: str | None = "None"
        code: int | str = "007"

    entity = world.spawn()
    entity.add(Note(entity))
    world.spawn(name=str(entity.id))
    for name in ("Note.about", "Note.text", "Note.code"):
        page.edit(entity, name, page.row(entity, name)["text"])
    assert entity[Note] == Note(entity)


def test_an_id_field_takes_only_a_living_entity_or_nobody(world, page):
    @packed
    class Aim:
        at: EntityId = 0

    hunter, prey, dead = world.spawn(Aim()), spawn_with_huge_id(world), world.spawn()
    dead.despawn()
    page.edit(hunter, "Aim.at", str(prey.id))
    for text in (str(dead.id), "-1", str(2**63 - 1), str(2**70)):
        with pytest.raises(CoveyError, match="no living entity has that id"):
            page.edit(hunter, "Aim.at", text)
    assert hunter[Aim].at == prey.id
    page.edit(hunter, "Aim.at", "0")
    assert hunter[Aim].at == 0


def test_properties_and_resources_are_edited(world, page):
    entity = world.spawn()
    speed = entity.prop("speed", 1.0)
    world.resources.add(Health())
    page.edit(entity, "Properties.speed", "3")
    page.edit(None, "Health.points", "4")
    assert (speed.value, world.resources[Health].points) == (3.0, 4)


@pytest.mark.parametrize("value", [None, "two\nlines", "x" * 5000, [1], b"x"], ids=type)
def test_what_a_text_box_would_damage_is_not_editable(world, page, value):
    entity = world.spawn(Box(copy.copy(value)))
    assert not page.row(entity, "Box.held").get("editable")
    with pytest.raises(CoveyError, match="cannot be edited"):
        page.edit(entity, "Box.held", "1")
    assert entity[Box].held == value


@pytest.mark.parametrize(
    "keys", [["__class__", "__name__"], ["__dict__"], ["new"], ["held", "real"]]
)
def test_a_path_reaches_only_what_the_page_shows(world, page, keys):
    entity = world.spawn(Box(1))
    with pytest.raises(CoveyError, match="no longer there"):
        page.ask("edit", id=str(entity.id), path=[page.component("Box"), *keys], text="1")
    assert vars(entity[Box]) == {"held": 1}
