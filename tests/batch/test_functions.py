"""Sweeps of modules, and of functions that no file holds."""

import importlib
import subprocess
import sys
import threading

import pytest

from covey import CoveyError, FormatError
from covey.batch import sweep

MODEL = """
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Annotated, NamedTuple
from covey import *
import rules
if TYPE_CHECKING:
    from elsewhere import Count

class Health(IntEnum):
    WELL = 0
    ILL = 1
@packed
class Person:
    age: float
    health: Health = Health.WELL
    def older(self): return self.age + 1
@packed
class Immune: ...
@dataclass(slots=True)
class Diary:
    days: list[int] = field(default_factory=list)
    pen: Transient[object] = None
class Rates(NamedTuple):
    infection: float
class Clock(Behaviour):
    ticks = 0
    def on_update(self, dt): self.ticks += 1
RUNS = []
WORDS = {"some", "in", "no", "order"}

@compiled
@where(without=[Immune])
def live(person: Person, rng: Rng, rates: Res[Rates]):
    person.age = person.older()
    if rng.random() < rates.infection * rules.SCALE:
        person.health = Health.ILL

def setup(world, start=Health.WELL, n: "Count" = 20):
    def note(diary: Diary, ill: Annotated[Query[Person], where(without=[Immune])]):
        diary.days.append(sum(each.health is Health.ILL for each in ill))
    assert isinstance(start, Health) and not hasattr(Person(0), "__dict__")
    RUNS.append(len(WORDS))
    world.resources.add(Rates(0.1))
    world.spawn_many(n, Person(0, start))
    world.spawn(Diary(pen=(n for n in "a")), Clock(), Person(0), Immune())
    world.add_system(live)
    world.add_system(note)

def report(world):
    return {"ill": world.query(Diary).single().days, "runs": len(RUNS)}
"""
CELL = """
from covey.batch import sweep
options = dict(settings={"start": list(Health)}, seeds=2, steps=3, workers=1, resume=True)
print(len(sweep(setup, report=report, out="cell.csv", **options)))
"""


@pytest.fixture(autouse=True)
def forgetting(folder):
    sys.path.insert(0, str(folder))
    yield
    for name in "model", "rules", "town", "town.model", "town.size":
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    "first",
    ["", "from __future__ import annotations"],
)
def test_functions_typed_in_give_what_their_file_does_and_resume_in_a_later_process(
    write, read, first
):
    def typed_in(source):
        return subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)

    source = first + MODEL
    if sys.version_info >= (3, 14):
        source = source.replace('"Count"', "Count")
    write("SCALE = 2", "rules.py"), write(source)
    result = typed_in(source + CELL)
    assert (result.stdout, result.stderr) == ("4\n", "")
    module = importlib.import_module("model")
    sweep(module, {"start": list(module.Health)}, seeds=2, steps=3, workers=1, out="out.csv")
    assert read("cell.csv") == read()
    assert {(row["runs"], row["error"]) for row in read()} == {("1", "")}
    assert typed_in(source + CELL).stdout == "0\n"
    assert "program has changed" in typed_in(source.replace("age + 1", "age + 2") + CELL).stderr


CACHES_AND_ENUMS = """
import enum, functools, sys, typing
from covey.batch import sweep

Days, P = typing.NewType("Days", int), typing.ParamSpec("P")
Rate = float
if sys.version_info >= (3, 12):
    exec("type Rate = float")
@functools.cache
def visits(): return []
@functools.lru_cache(maxsize=3)
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
class Town:
    @functools.cached_property
    def size(self): return self.count()
    @functools.cache
    def count(self): return 7
class Ground(enum.Enum):
    SAND = "sand", 3
    DUNE = "sand", 3
    def __init__(self, label, cost): self.cost = cost
class Way(enum.Flag):
    NONE, UP, DOWN, BOTH = range(4)

def setup(world, rate: Rate = 1.0): visits().append(P)
def report(world):
    sizes = [len(visits()), fib(20), fib.cache_info().maxsize, Town().size, Days(2)]
    return {"all": [*sizes, Ground.DUNE.cost, Ground.DUNE.name, Way.BOTH.value, Way.NONE.value]}
setup(None)
for row in sweep(setup, report=report, seeds=2, steps=1, workers=1):
    print(row["error"] or row["all"])
"""


def test_caches_and_enums_typed_in_reach_each_run_as_they_were_defined():
    done = subprocess.run([sys.executable, "-c", CACHES_AND_ENUMS], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[1, 6765, 3, 7, 2, 3, 'SAND', 3, 0]\n" * 2, "")


def test_a_module_of_a_package_and_its_functions_are_swept_from_their_source(write):
    write("", "town/__init__.py"), write("SIZE = 2", "town/size.py")
    write(
        "from .size import SIZE\n"
        "def setup(world): world.spawn_many(SIZE)\n"
        "def report(world): return {'size': len(world)}",
        "town/model.py",
    )
    model, options = importlib.import_module("town.model"), {"steps": 1, "resume": True}
    assert sweep(model, out="a.csv", **options)[0]["size"] == 2
    assert sweep(model.setup, report=lambda world: {"n": len(world)}, steps=1)[0]["n"] == 2
    write("SIZE = 3", "town/size.py")
    with pytest.raises(FormatError, match=r"the module town\.size has changed"):
        sweep(model, out="a.csv", **options)


def test_a_function_that_cannot_be_pickled_is_refused_with_the_name_at_fault():
    lock = threading.Lock()

    def helper():
        return lock

    with pytest.raises(CoveyError, match=r'helper\(\) uses "lock", a lock, which cannot be pick'):
        sweep(lambda world: helper())
    with pytest.raises(CoveyError, match='The setting "n" has a value that cannot be sent'):
        sweep(lambda world, n: None, {"n": lock})
    with pytest.raises(CoveyError, match="not a program"):
        sweep(threading)
