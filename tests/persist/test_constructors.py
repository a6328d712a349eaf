"""An attribute that a constructor has gained or renamed loads right, or is refused."""

import textwrap
from dataclasses import dataclass, field

import attrs
import pytest

from covey import FormatError, World, load, packed, save
from covey.persist import schema
from tests.persist import forging

OLD = "class It:\n def __init__(self, hp=100): self.hp = hp"


def made(source):
    names = {"dataclass": dataclass, "field": field, "attrs": attrs, "packed": packed}
    exec(source, names := names | {"__name__": __name__})
    return names["It"]


def plain(body, takes="hp=100", rest=""):
    return f"class It:\n def __init__(self, {takes}):\n{textwrap.indent(body, '  ')}\n{rest}"


def post(body, fields="", how="dataclass", hook="__post_init__"):
    return f"@{how}\nclass It:\n hp: int\n {fields}\n def {hook}(self):\n  {body}"


@pytest.fixture(params=[1, 2], ids="format {}".format)
def reopen(request, path):
    def through_a_file(value, cls):
        world = World()
        world.spawn(value, name="it")
        save(world, path)
        if request.param == 1:
            forging.as_version_1(path)
        load(world, path, types=[cls])
        return world.find("it")[cls]

    return through_a_file


BASE = "class Base:\n def __init__(self, hp=1):\n  self.hp = hp\n  self.new = {}\n"
REFUSED = [
    plain("self.points = points", "points=100"),
    plain("self.hp = hp; self.new = hp"),
    plain("self.hp = self.new = hp"),
    plain("self.hp = start; self.new = start * 2", "start=100"),
    plain("self.hp = 100; self.new = self.hp > 0"),
    plain("self.hp = hp; half = hp / 2; self.new = half"),
    plain("self.hp, self.new = hp, hp"),
    plain("self.hp = hp; self.new = 1 if hp > 50 else 0; self.hp += 0; print(end='')"),
    plain("self.hp = hp\nif hp > 50:\n self.new = 1\nelse:\n self.new = 2"),
    plain("self.hp = hp; self.new = 0\nif hp < 50:\n return\nself.new = 1"),
    plain("self.hp = hp; self.new = []; self.new.append(hp)"),
    plain("self.hp = hp; self.new = [0 for _ in range(hp)]"),
    plain("self.hp = hp; self.new = [n for n in range(9) if n < hp]"),
    plain("self.hp = hp; self.new = {}\nfor n in range(hp):\n self.new[n] = 0"),
    plain("self.hp = hp; self.new = [self]"),
    plain("self.hp = hp; self.new = f'{hp} left'"),
    plain("self.hp = hp; self.new = self.f()", rest=" def f(self): return self.hp"),
    plain("self.hp = hp; self.f(hp)", rest=" def f(self, n): self.new = n"),
    plain("self.hp = hp; self.new = 0\nif hp: self.f()", rest=" def f(self): self.new = 1"),
    plain("self.hp = [0] * new; self.new = new", "new=3"),
    plain(
        "self.hp = hp",
        rest=" @property\n def hp(self): return self._hp\n"
        " @hp.setter\n def hp(self, n): self._hp = n",
    ),
    "class It:\n points = 100",
    BASE.format("[]")
    + plain("super().__init__(n); self.most = n", "n=5").replace("It:", "It(Base):"),
    post("self.new = self.hp * 2"),
    post("self.new = self.hp", "new: int = field(init=False, default=0)"),
    post("self.new = self.hp", "new: int = 0", how="packed"),
    post("if self.new is None: self.new = self.hp", "new: object = None"),
    post("self.new.append(self.hp)", "new: list = field(default_factory=list)"),
    post("object.__setattr__(self, 'new', self.hp)", how="dataclass(frozen=True)"),
    post("self.new = self.hp", how="attrs.define(slots=False)", hook="__attrs_post_init__"),
    plain("self.hp = hp; self.new = {n: hp for n in 'ab'}"),
    plain("self.hp = hp; self.new = [[hp for m in 'ab'] for n in 'ab']"),
    plain("self.hp = hp; self.new = hp or 1"),
    plain("self.hp = hp; self.new = 0\nwhile hp:\n hp -= 1; self.new += 1"),
    plain("self.hp = hp\ntry:\n 1 / hp; self.new = 1\nexcept Exception:\n self.new = 0"),
]
RIGHT = [
    (plain("self.hp = hp; self.new = new or [1]", "hp=100, new=None"), [1]),
    (plain("self.hp = hp; self.new = new * 2", "hp=100, new=3"), 6),
    (plain("self.hp = hp; self.new = []", "hp", " new = None"), []),
    (plain("self.hp, self.a, self.b, self.new = hp, 1, 2, new", "hp, new=4"), 4),
    (plain("if hp < 0:\n raise ValueError(hp)\nself.hp = hp; self.new = 5", "hp"), 5),
    (plain("self.hp = sum(1 for _ in range(hp)); self.new = [0 for _ in 'ab']"), [0, 0]),
    (BASE.format("[]") + plain("super().__init__(hp)").replace("It:", "It(Base):"), []),
    (BASE.format("3") + plain("Base.__init__(self, hp)").replace("It:", "It(Base):"), 3),
    (post("self.new = {}"), {}),
    (post("self.new = 2", "new: int = field(init=False, default=0)"), 2),
    (post("print(self.hp, self.new)", "new: int = 1"), 1),
    (post("assert self.new < self.hp", "new: int = 1"), 1),
]


@pytest.mark.parametrize("source", REFUSED, ids=range(len(REFUSED)))
def test_a_renamed_or_derived_attribute_is_refused(reopen, source):
    with pytest.raises(FormatError, match=r"It\b.*migrate"):
        reopen(made(OLD)(7), made(source))


@pytest.mark.parametrize(("source", "value"), RIGHT, ids=range(len(RIGHT)))
def test_an_independent_attribute_is_what_the_constructor_gives(reopen, source, value):
    it = reopen(made(OLD)(7), made(source))
    assert (it.hp, it.new) == (7, value)


def test_an_unchanged_class_always_loads(reopen):
    for source in [*REFUSED[1:21], *REFUSED[22:25], *(source for source, _ in RIGHT)]:
        if "[self]" not in source:
            cls = made(source)
            assert vars(reopen(cls(7), cls)) == vars(cls(7))


def test_migrate_supplies_a_derived_attribute(reopen):
    mark = schema(version=2, migrate=lambda _, old: old | {"new": old["hp"]})
    for source in (plain("self.hp = self.new = hp"), post("self.new = self.hp")):
        assert reopen(made(OLD)(7), mark(made(source))).new == 7


def test_an_attribute_that_was_unset_stays_so(reopen):
    cls = made(post("if self.hp > 50: self.new = self.hp"))
    assert vars(reopen(cls(7), cls)) == {"hp": 7}


def test_an_attribute_that_was_deleted_stays_so(again):
    cls, world = made(post("self.new = self.hp")), World()
    del world.spawn(cls(7), name="it")[cls].new
    assert vars(again(world, cls).find("it")[cls]) == {"hp": 7}
