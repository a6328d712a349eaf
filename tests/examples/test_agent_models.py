"""The three standard agent models: their known outcomes, and the same rules in Mesa."""

from pathlib import Path
from statistics import fmean, median

import pytest
from pytest import approx

from benchmarks.agents import FLOCKING, MODELS, SCHELLING, WOLVES, are_alike
from covey import World, checksum
from covey.batch import collect
from tests.internals import Program

EXAMPLES = Path(__file__).parents[2] / "examples"
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)


def reports(model, settings, seeds, peer=""):
    return [model.runner(peer)(seed, model.steps, **settings) for seed in range(seeds)]


@pytest.mark.parametrize(
    ("model", "known"),
    [
        (SCHELLING, approx({"alike": 16.3}, rel=0.01)),
        (FLOCKING, approx({"seen": 50}, rel=0.1)),
        (WOLVES, approx({"sheep": 1340, "wolves": 2470}, rel=0.06)),
    ],
    ids=[model.name for model in MODELS],
)
def test_the_large_model_ends_as_it_is_known_to(model, known):
    found = reports(model, model.large, 20)
    assert {name: fmean(report[name] for report in found) for name in found[0]} == known


@pytest.mark.parametrize(("model", "seeds"), [(SCHELLING, 4), (FLOCKING, 1), (WOLVES, 6)])
def test_the_small_model_ends_as_it_does_in_mesa(model, seeds):
    pytest.importorskip("mesa")
    theirs = reports(model, model.small, seeds, "with_mesa")
    assert are_alike(reports(model, model.small, 30), theirs)


def test_civil_violence_has_calms_and_riots_and_nobody_shares_a_cell():
    program = Program.from_file(EXAMPLES / "civil_violence.py")
    world = program.build(seed=1)
    history = collect(world, program.report)
    world.run(300)
    active = [report["active"] for _, report in history.rows]
    assert median(active) < 20 and max(active[50:]) > 100
    assert {sum(report.values()) for _, report in history.rows} == {1120}
    assert len({(cell.x, cell.y) for cell in world.query(program.module.Cell)}) == 1120 + 64
    content = program.build({"legitimacy": 0.9})
    content.run(20)
    assert program.report(content)["quiet"] == 1120


@each_model
def test_as_python_it_gives_the_same_world(model, monkeypatch):
    sums = []
    for compiling in "10":
        monkeypatch.setenv("COVEY_COMPILE", compiling)
        model.example().setup(world := World(3), **model.small)
        world.run(3)
        sums.append(checksum(world))
    assert sums[0] == sums[1]


@pytest.mark.parametrize(("model", "most"), [(SCHELLING, 45), (FLOCKING, 55), (WOLVES, 80)])
def test_it_is_a_short_program(model, most):
    path = EXAMPLES / f"{model.name}.py"
    assert len([line for line in path.read_text(encoding="utf-8").splitlines() if line]) <= most
    Program.from_file(path).settings.check(model.small)
