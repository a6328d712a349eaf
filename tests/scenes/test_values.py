import collections
import datetime
import enum
import math
import pathlib
from dataclasses import InitVar, dataclass, field, make_dataclass
from typing import Any, Literal, NamedTuple, NewType, TypedDict

import numpy as np
import pygame
import pytest
from numpy.typing import NDArray

import covey
from covey import Entity, EntityId, FormatError, Signal, Transient, World, packed
from covey.persist import codec, schema
from tests.scenes.classes import Door, Position, Shell, Team


class Keys(enum.Flag):
    RED = 1
    GOLD = 2


class Point(NamedTuple):
    x: float
    y: float = 0.0


class Loot(TypedDict):
    gold: float


class Money:
    def __init__(self, cents):
        self.cents = cents

    def __eq__(self, other):
        return self.cents == other.cents


codec(Money, lambda money: money.cents, lambda cents: Money(int(cents)))


@dataclass
class Bomb(Shell):
    fuse: float = 1.0


@pytest.fixture
def value(read):
    """Read TOML text as a field of this type."""

    def value(hint, text):
        holder = make_dataclass("Holder", [("it", hint)])
        scene = read(f'[[entities]]\nname = "me"\ncomponents.Holder.it = {text}', holder, Bomb)
        return scene.spawn(World())[0][holder].it

    return value


@pytest.mark.parametrize(
    ("hint", "text", "expected"),
    [
        (float, "10", 10.0),
        (float, "-inf", -math.inf),
        (float, '"inf"', math.inf),
        (int, "10.0", 10),
        (float | None, "1", 1.0),
        (float | int, "1", 1),
        (str | tuple[int, int], "[1, 2]", (1, 2)),
        (NewType("Metres", float), "2", 2.0),
        (Literal["box", "circle"], '"box"', "box"),
        (Team, '"BLUE"', Team.BLUE),
        (Team, "1", Team.BLUE),
        (Keys, '["RED", "GOLD"]', Keys.RED | Keys.GOLD),
        (list[list[float]], "[[1], []]", [[1.0], []]),
        (tuple[Team, ...], '["RED"]', (Team.RED,)),
        (frozenset[str], '["a"]', frozenset("a")),
        (collections.deque[int], "[1]", collections.deque([1])),
        (collections.Counter[str], "{ a = 2 }", collections.Counter("aa")),
        (dict[int, Team], '{ 3 = "RED" }', {3: Team.RED}),
        (dict[Team, float], "{ RED = 1 }", {Team.RED: 1.0}),
        (dict[tuple[int, int], str], '{ "1, -2" = "wall" }', {(1, -2): "wall"}),
        (Loot, "{ gold = 2 }", {"gold": 2.0}),
        (Any, '{ a = [1, "b"] }', {"a": [1, "b"]}),
        (Point, "[1, 2]", Point(1.0, 2.0)),
        (Point, "{ x = 1 }", Point(1.0)),
        (Position, "{ y = 2 }", Position(0, 2)),
        (list[Shell], "[{ damage = 2 }, { Bomb.fuse = 3 }]", [Shell(2), Bomb(fuse=3.0)]),
        (Door | Shell, "{}", Shell()),
        (Money, "250", Money(250)),
        (np.float32, "0.5", np.float32(0.5)),
        (complex, "[1, 2]", 1 + 2j),
        (pathlib.Path, '"art/a.png"', pathlib.Path("art/a.png")),
        (datetime.date, "2024-02-29", datetime.date(2024, 2, 29)),
        (pygame.Vector2, "[1, 2.5]", pygame.Vector2(1, 2.5)),
        (pygame.Vector3, "{ z = 3, x = 1, y = 2 }", pygame.Vector3(1, 2, 3)),
        (pygame.Rect, "[1, 2, 3, 4]", pygame.Rect(1, 2, 3, 4)),
        (pygame.Color, '"#ff8000"', pygame.Color(255, 128, 0)),
        (pygame.Color, "[1, 2, 3]", pygame.Color(1, 2, 3)),
        (Entity | None, '""', None),
        (EntityId, '""', 0),
        (list[EntityId], '["me", 0]', [1, 0]),
    ],
)
def test_a_value_takes_the_type_of_its_field(value, hint, text, expected):
    found = value(hint, text)
    assert found == expected and type(found) is type(expected)
    assert hint is Money or repr(found) == repr(expected)


@pytest.mark.parametrize(
    ("hint", "text", "dtype", "items"),
    [
        (NDArray[np.uint8], "[[1, 2], [3, 4]]", np.uint8, [[1, 2], [3, 4]]),
        (NDArray[np.float32], "[1]", np.float32, [1.0]),
        (np.ndarray, "[1, 2.5]", np.float64, [1.0, 2.5]),
        (np.ndarray, "[1, 2]", np.int64, [1, 2]),
        (np.ndarray, "[[], []]", np.float64, [[], []]),
    ],
)
def test_an_array_takes_its_annotated_dtype(value, hint, text, dtype, items):
    found = value(hint, text)
    assert found.dtype == dtype and found.tolist() == items and found.flags.owndata


@pytest.mark.parametrize(
    ("hint", "text", "message"),
    [
        (int, "1.5", "it: Expected a whole number, but found 1.5"),
        (int, "true", "Expected a whole number, but found true"),
        (float, '"10"', 'Expected a number, but found "10"'),
        (bool, "1", "Expected true or false, but found 1"),
        (str, "7", "Expected text in quotes, but found 7"),
        (list[str], '"abc"', 'Expected a list, but found "abc"'),
        (list[int], '[1, "x"]', r'it\[1\]: Expected a whole number, but found "x"'),
        (tuple[int, int], "[1]", r"Expected a list of 2, but found \[1\]"),
        (Team, '"blue"', 'Unknown Team "blue". Did you mean "BLUE"'),
        (Team, "7", r"Expected the name of a Team \(RED, BLUE\), but found 7"),
        (Literal["box", "circle"], '"circel"', 'Did you mean "circle"'),
        (int | str, "[]", r"Expected one of int, str, but found \[\]"),
        (int | Shell, "{ damag = 1 }", 'Unknown Shell field "damag". Did you mean "damage"'),
        (Shell, "3", r"Expected a Shell, as a table of its fields \(damage, speed\)"),
        (Door, "{}", "it: Door.key has no default"),
        (dict[int, int], "{ 1 = 1, 01 = 2 }", "two of its keys mean the same"),
        (NDArray[np.uint8], "[1, 256]", r"it\[1\]: 256 is out of range for uint8"),
        (NDArray[np.int64], "[1.5]", "Expected a whole number"),
        (np.ndarray, "[[1, 2], [3]]", r"it\[1\]: Expected a list of 2"),
        (pygame.Vector2, "[1]", r"Expected a pygame.Vector2, as \[x, y\]"),
        (pygame.Color, '"oragne"', 'Did you mean "orange"'),
        (pygame.Color, "[0, 0, 300]", "from 0 to 255"),
        (Money, '"lots"', "No Money can be made of this"),
        (Entity, "3", "Expected an entity's name, but found 3"),
        (EntityId, "3", 'Expected an entity\'s name, or "" for nobody'),
        (Signal[int], "{}", "A scene cannot give a Signal"),
        (pygame.Surface, "{}", r"cannot give a Surface.*covey\.persist\.codec"),
        (Transient[int], "1", "That field is Transient"),
        ("Missing", "1", "The type of Holder.it cannot be resolved"),
    ],
)
def test_a_wrong_value_is_quoted_with_its_place(value, hint, text, message):
    with pytest.raises(FormatError, match=rf"level\.toml, at entities\[0\] \(\"me\"\).*{message}"):
        value(hint, text)


def spawn_one(read, cls, fields, name=None):
    return read({"entities": [{"components": {name or cls.__name__: fields}}]}, cls).spawn(World())[
        0
    ]


def test_a_class_is_called_as_code_would_call_it(read):
    @dataclass
    class Tank:
        litres: InitVar[float]
        picture: Transient[object]
        level: float = field(init=False)
        label: str = field(init=False, default="")

        def __post_init__(self, litres):
            if litres < 0:
                raise ValueError("litres cannot be negative")
            self.level = litres / 2

    tank = spawn_one(read, Tank, {"litres": 3, "label": "a"})[Tank]
    assert (tank.level, tank.label, tank.picture) == (1.5, "a", None)
    with pytest.raises(FormatError, match="litres cannot be negative"):
        read("prefabs.bad.components.Tank.litres = -1", Tank)


def test_plain_classes_take_their_parameters_and_attributes(read):
    class Base:
        def __init__(self, team: "Team" = Team.RED):
            self.team = team

    class Plain(Base):
        def __init__(self, size: float, speed=1.0, **rest):
            super().__init__(**rest)
            self.area, self.speed, self.seen = size * size, speed, []

    plain = spawn_one(read, Plain, {"size": 2, "speed": 3, "team": "BLUE", "seen": [1]})[Plain]
    assert repr(vars(plain)) == repr({"team": Team.BLUE, "area": 4.0, "speed": 3.0, "seen": [1]})
    with pytest.raises(FormatError, match='Unknown Plain field "__class__"'):
        spawn_one(read, Plain, {"size": 1, "__class__": "x"})


def test_a_packed_field_refuses_what_does_not_fit(read):
    @packed
    class Small:
        n: np.int8 = 0

    with pytest.raises(FormatError, match=r"Small\.n: 200 is out of range for int8"):
        spawn_one(read, Small, {"n": 200})


def test_a_bare_name_means_the_users_class_first(read):
    @schema(name="Dying")
    @dataclass
    class Fading:
        pass

    assert Fading in spawn_one(read, Fading, {}, "Dying")
    assert covey.Dying in spawn_one(read, Fading, {}, "covey.Dying")
    assert covey.Dying in spawn_one(read, Shell, {}, "Dying")


def test_a_taught_class_can_be_a_component(read):
    assert spawn_one(read, Money, 5)[Money] == Money(5)


@dataclass
class Left:
    next: "Left | Right | None" = None


@dataclass
class Right:
    next: "Left | Right | None" = None


def test_nested_unions_are_not_tried_exponentially_often(read):
    fields = {"next": 5}
    for _ in range(55):
        fields = {"next": fields}
    with pytest.raises(FormatError, match="Expected one of Left, Right, null, but found 5"):
        spawn_one(read, Left, fields)


def test_a_defaultdict_takes_its_factory_from_its_type(read):
    stock = make_dataclass("Stock", [("shelves", collections.defaultdict[str, list[int]])])
    (entity,) = read("[[entities]]\ncomponents.Stock.shelves.top = [1]", stock).spawn(World())
    assert (entity[stock].shelves["top"], entity[stock].shelves["low"]) == ([1], [])
