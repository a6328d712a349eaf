"""What holds for every demo."""

import json
import subprocess
import sys

import pytest

from covey import checksum
from covey.app import SettingError
from tests.internals import Program, Run, demo_names

REPORTS = {
    "battle": ["alive", "shots", "parts_lost", "bites"],
    "court": ["score", "jumps", "bouncing_buttons"],
    "power": ["generated", "consumed", "stored", "items", "lit"],
    "skirmish": ["alive", "dying", "dead", "selected", "upgrades"],
    "swarm": ["boids", "alignment"],
    "tanks": ["tanks", "distance", "speed"],
}
SMALL = {"swarm": {"boids": 300}, "skirmish": {"units": 40}}
WITHOUT_PYGAME = f"""
import json, sys
sys.modules["pygame"] = None
from covey import checksum
from covey.app.program import Program
from covey.app.runner import Run

checksums = {{}}
for name in sys.argv[1:]:
    run = Run(Program.from_module("covey.demos." + name), {SMALL}.get(name), 3)
    run.play(30)
    checksums[name] = checksum(run.world)
print(json.dumps(checksums))
"""


def test_each_has_its_report_and_plays_the_same_in_a_process_without_pygame():
    checksums = {}
    for name in demo_names():
        run = Run(Program.from_module(f"covey.demos.{name}"), SMALL.get(name), 3)
        run.play(30)
        assert list(run.program.report(run.world)) == REPORTS[name]
        checksums[name] = checksum(run.world)
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_PYGAME, *REPORTS])
    assert json.loads(printed) == checksums


@pytest.mark.parametrize("size", [-1, 10**9, 10**30])
@pytest.mark.parametrize(
    ("name", "setting"), [("tanks", "tanks"), ("swarm", "boids"), ("skirmish", "units")]
)
def test_a_size_that_is_negative_or_beyond_memory_is_refused(name, setting, size):
    with pytest.raises(SettingError, match=f'"{setting}" runs from'):
        Program.from_module(f"covey.demos.{name}").build({setting: size})
