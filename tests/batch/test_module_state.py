"""A sweep runs the model as the caller has it."""

import importlib
import subprocess
import sys
import threading

import pytest

from covey import CoveyError, FormatError, World
from covey.batch import sweep

MODEL = """
import random, threading
import numpy as np
import rules
from covey import packed
RATE, LAND, LOCK, NOISE, OPEN = 1, np.zeros(2), threading.Lock(), random.Random(), None
@packed
class Cell:
    x: float = 0.0
class Town:
    size = 1
def tax(share=1): return share
def fee(): return 1
def setup(world):
    global OPEN
    OPEN = threading.Lock()
    world.spawn(Cell())
def report(world):
    rules.LIMITS["runs"] += 1
    values = [RATE, LAND.sum(), Town.size, tax(), fee(), rules.LIMITS["runs"]]
    return {"values": values, "noise": NOISE.random()}
"""
OPTIONS = {"steps": 1, "workers": 1, "out": "out.csv", "resume": True}


@pytest.fixture
def model(write, folder):
    write("LIMITS = {'runs': 0}", "rules.py"), write(MODEL)
    sys.path.insert(0, str(folder))
    return importlib.import_module("model")


def test_each_run_starts_from_what_the_caller_changed_and_a_resume_checks_it(model):
    model.setup(World())
    model.RATE, model.LAND[0], model.Town.size = 2, 3, 4
    model.tax.__defaults__, model.fee, model.rules.LIMITS["runs"] = (5,), lambda: 6, 6
    rows = sweep(model, seeds=2, **OPTIONS)
    assert [row.get("values") or row["error"] for row in rows] == [[2, 3, 4, 5, 6, 7]] * 2
    assert rows[0]["noise"] != rows[1]["noise"]
    [row] = sweep(model.setup, report=model.report, steps=1)
    assert row["values"] == [2, 3, 4, 5, 6, 7]
    model.RATE = 1
    with pytest.raises(FormatError, match="these: RATE has changed"):
        sweep(model, seeds=2, **OPTIONS)


def test_what_cannot_be_sent_or_is_out_of_date_is_refused(model, write):
    model.RATE = threading.Lock()
    with pytest.raises(CoveyError, match=r"model\.RATE has been changed, and cannot be sent"):
        sweep(model)
    model.RATE = 1
    write(MODEL.replace("fee(): return 1", "fee(): return 2"))
    with pytest.raises(FormatError, match="model has changed since it was imported"):
        sweep(model)


def test_a_reload_clears_what_an_earlier_run_left_as_the_refusal_says(model):
    model.LAND = {"hero": World().spawn()}
    with pytest.raises(CoveyError, match="earlier run left it there, reload the module"):
        sweep(model, steps=1, workers=1)
    [row] = sweep(importlib.reload(model), steps=1, workers=1)
    assert row["values"] == [1, 0, 1, 1, 1, 1]


SCRIPT = """
import enum
import rules
from covey.batch import sweep
Mode = enum.Enum("Mode", "SLOW FAST")
MODE, rows = Mode.SLOW, []
def setup(world): pass
def report(world): return {"seen": [MODE is Mode.FAST, rules.RATE]}
def seen(): return [row["seen"] for row in rows]
if __name__ == "__main__":
    def unrelated(n=1): return seeds
    MODE, rules.RATE = Mode.FAST, 2
    for seeds in 1, 2:
        rows += sweep(__file__, seeds=seeds, steps=1, out="out.csv", resume=True)
    print(seen())
"""


def test_a_script_that_sweeps_itself_sends_what_its_main_block_set(write):
    write("RATE = 1", "rules.py")
    printed = subprocess.check_output([sys.executable, write(SCRIPT)], text=True)
    assert printed == "[[True, 2], [True, 2]]\n"
