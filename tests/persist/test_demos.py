"""Every demo in the package resumes, rolls back and replays exactly."""

import pkgutil

import pytest

import covey.demos
from covey import checksum, load, restore, save, snapshot
from covey.persist import record, replay
from tests.internals import Program, Run

DEMOS = [m.name for m in pkgutil.iter_modules(covey.demos.__path__) if not m.name.startswith("_")]
SMALL = {"swarm": {"boids": 300}, "skirmish": {"units": 40}}
"""Settings for the demos whose default size would be slow."""


@pytest.mark.parametrize("name", DEMOS)
def test_a_demo_resumes_rolls_back_and_replays(name, tmp_path):
    program = Program.from_module(f"covey.demos.{name}")
    types = [program.module]

    def start(seed):
        return Run(program, SMALL.get(name), seed)

    def outcome(run):
        return checksum(run.world), program.report(run.world)

    first = start(seed=1)
    first.play(70)
    save(first.world, tmp_path / "save")
    snap = snapshot(first.world)
    with record(first.world, tmp_path / "recording", check_every=10):
        first.play(50)
    expected = outcome(first)

    other = start(seed=2)
    load(other.world, tmp_path / "save", types=types)
    other.play(50)
    assert outcome(other) == expected

    restore(first.world, snap)
    first.play(50)
    assert outcome(first) == expected

    replay(other.world, tmp_path / "recording", types=types)
    assert outcome(other) == expected


def test_the_power_grids_signals_work_after_a_load(path):
    power = Program.from_module("covey.demos.power")
    first, second = (Run(power, {"layout": layout}) for layout in ("G-A", "L"))
    first.play(300)
    save(first.world, path)
    load(second.world, path, types=[power.module])
    second.play(330)
    assert power.report(second.world)["items"] == 5
