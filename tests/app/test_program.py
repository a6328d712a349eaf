import random
import sys

import pytest

from covey.app import Input
from tests.internals import Program, Run, UsageError


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def load(source, name="model.py", encoding="utf-8"):
        (tmp_path / name).write_text(source, encoding=encoding)
        return Program.from_file(tmp_path / name)

    return load


def test_a_program_has_dataclasses_string_annotations_and_siblings(load, tmp_path):
    (tmp_path / "model_rules.py").write_text("import model\nSTART = 5\n")
    program = load("""
from __future__ import annotations
from dataclasses import dataclass
import model_rules

@dataclass
class Count:
    n: int

def grow(count: Count):
    count.n += 1

def setup(world):
    world.spawn(Count(model_rules.START))
    world.add_system(grow)

def report(world):
    return {"n": world.query(Count).single().n}

if __name__ == "__main__":
    raise SystemExit("run as a script")
""")
    run = Run(program)
    run.play(3)
    assert program.report(run.world) == {"n": 8}
    assert program.module.Count.__module__ == "model"
    assert program.module.model_rules.model is program.module


def test_loading_again_sees_an_edit_and_keeps_the_name(load):
    first, second = (load(f"N = {n}\ndef setup(world): pass").module for n in (1, 2))
    assert (first.N, second.N, second.__name__) == (1, 2, first.__name__)


@pytest.mark.parametrize("name", ["random.py", "my game.v2.py", "__main__.py", "noextension"])
def test_any_file_name_will_do_and_displaces_no_library(load, name):
    main = sys.modules["__main__"]
    assert len(load("def setup(world): world.spawn()", name, "utf-8-sig").build()) == 1
    assert (sys.modules["random"], sys.modules["__main__"]) == (random, main)


@pytest.mark.parametrize(
    ("source", "message"),
    [("def set_up(world): pass", 'Did you mean "set_up"'), ("def setup(): pass", "take the world")],
)
def test_a_file_that_is_no_program_says_what_it_lacks(load, source, message):
    with pytest.raises(UsageError, match=message):
        load(source)


def test_script_input_arrives_before_its_step_and_tasks_run_after_it(load):
    program = load("""
from covey import Res
from covey.app import Input, KeyDown
LOG = []

def look(keys: Res[Input]):
    LOG.append(list(keys.keys))

def setup(world):
    world.add_system(look)

def script(world):
    yield KeyDown(str(world.time.tick))
""")
    run = Run(program)
    run.between_steps.append(lambda: program.module.LOG.append(run.steps))
    run.play(1)
    run.play(1)
    assert program.module.LOG == [["0"], 1, ["0", "1"], 2]


def test_quit_ends_the_run_after_the_whole_step(load):
    program = load("""
from covey import World
from covey.app import Quit

def leave(world: World):
    if world.time.tick == 3:
        world.emit(Quit())

def later(world: World):
    world.spawn()

def setup(world):
    world.add_system(leave)
    world.add_system(later)
""")
    run = Run(program)
    run.play(None)
    assert (run.steps, len(run.world)) == (3, 3)


def test_the_runner_tracks_input_and_spawns_nothing(load):
    world = load("def setup(world): pass").build()
    assert (len(world), world.resources[Input]) == (0, Input())


def test_a_restart_goes_on_with_a_fresh_world_unless_setup_raises():
    def setup(world, count: int = 1):
        for _ in range(10 // count):
            world.spawn()

    run, swaps = Run(Program.from_functions({"setup": setup})), []
    run.on_swap.append(lambda: swaps.append(run.world))
    run.between_steps.append(lambda: run.steps == 3 and run.restart({"count": 5}, 7))
    run.play(5)
    with pytest.raises(ZeroDivisionError):
        run.restart({"count": 0}, 8)
    assert (swaps, run.settings, run.seed) == ([run.world], {"count": 5}, 7)
    assert (len(run.world), run.world.seed, run.world.time.tick) == (2, 7, 2)
