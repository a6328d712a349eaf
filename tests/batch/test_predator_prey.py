"""The worked example, and the script that plots it."""

import runpy
import sys
from pathlib import Path

import pygame
import pytest

from covey import checksum
from covey.batch import sweep
from tests.internals import Run, draw, visiting

EXAMPLES = Path(__file__).parents[2] / "examples"
MODEL = EXAMPLES / "predator_prey.py"


@pytest.fixture
def program():
    with visiting(MODEL) as program:
        yield program


def played(program, steps, **settings):
    run = Run(program, settings)
    run.play(steps)
    return run.world


def test_sheep_multiply_alone_and_wolves_starve_alone(program):
    assert program.report(played(program, 300, sheep=50, wolves=0))["sheep_left"] > 200
    assert program.report(played(program, 300, sheep=0))["wolves_left"] == 0


def test_wolves_thrive_on_sheep_and_drawing_changes_nothing(program):
    world = played(program, 400)
    assert program.report(world)["wolves_left"] > 40
    before = checksum(world)
    pixels = pygame.surfarray.array3d(draw(world))
    assert all((pixels == colour).all(2).any() for colour in program.module.COLOURS.values())
    assert checksum(world) == before


def test_the_model_is_the_same_as_python_and_without_pygame(program, monkeypatch):
    compiled = checksum(played(program, 30))
    monkeypatch.setenv("COVEY_COMPILE", "0")
    monkeypatch.setitem(sys.modules, "pygame", None)
    with visiting(MODEL) as bare:
        assert checksum(played(bare, 30)) == compiled


def test_its_sweep_is_plotted(monkeypatch):
    grid = {"sight": [0.5, 3.0], "regrowth": [50, 150]}
    rows = sweep(MODEL, grid, steps=100, out="out.csv", workers=1)
    monkeypatch.setattr(sys, "argv", ["plot", "out.csv", "out.png"])
    script = runpy.run_path(str(EXAMPLES / "plot_predator_prey.py"), run_name="__main__")
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")
    fast_grass = script["plot"](script["read"]("out.csv")).axes[0].lines[0]
    assert list(fast_grass.get_ydata()) == [rows[0]["mean_wolves"], rows[2]["mean_wolves"]]
