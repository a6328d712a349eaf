import json
import math
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from covey import CoveyError
from covey.batch import sweep
from tests.internals import processes

WALK = """
from dataclasses import dataclass
from enum import Enum
from covey import Rng
import tally

class Gait(Enum):
    WALK = 1
    RUN = 2

@dataclass
class Walker:
    x: float
    pace: int

def walk(walker: Walker, rng: Rng):
    walker.x += rng.random() * walker.pace

def setup(world, n: int = 1, gait: Gait = Gait.WALK):
    assert isinstance(gait, Gait)
    tally.runs += 1
    world.spawn_many(n, Walker(0.0, gait.value))
    world.add_system(walk)

def report(world):
    return {"x": sum(walker.x for walker in world.query(Walker)), "runs": tally.runs}
"""


class Serial(Executor):
    def submit(self, fn, /, *args):
        future = Future()
        future.set_result(fn(*args))
        return future


def spawning_pool():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


@pytest.fixture
def walk(write):
    write("runs = 0", "tally.py")
    return write(WALK)


def test_every_executor_gives_the_same_rows_and_the_same_file(walk):
    grid = {"settings": {"n": np.arange(1, 4)}, "seeds": 2, "steps": 5}
    rows = sweep(walk, **grid, workers=2, out="local.csv")
    assert [(row["n"], row["seed"]) for row in rows] == [(n, s) for n in (1, 2, 3) for s in (0, 1)]
    assert list(rows[0]) == ["n", "seed", "x", "runs", "checksum", "error"]
    assert len({row["checksum"] for row in rows}) == 6
    assert {(row["runs"], row["error"]) for row in rows} == {(1, None)}
    for at, executor in enumerate([Serial(), ThreadPoolExecutor(2), spawning_pool()]):
        with executor:
            assert sweep(walk, **grid, executor=executor, out=f"{at}.csv") == rows
        assert Path(f"{at}.csv").read_bytes() == Path("local.csv").read_bytes()


def test_a_row_is_what_covey_run_gives(walk, command, read):
    assert command("--set", "gait=run", "--set", "n=2", "--seeds", "2", "--workers", "1")[0] == 0
    run = "-m covey run model.py --headless --json --steps 3 --seed 1 --set gait=run --set n=2"
    alone = json.loads(subprocess.check_output([sys.executable, *run.split()]))
    row = read()[1]
    assert (row["gait"], float(row["x"])) == ("RUN", alone["report"]["x"])
    assert row["checksum"] == alone["checksum"]


def test_a_run_that_raises_or_dies_costs_its_own_row_alone(write):
    model = write("""
import os, signal, sys
def setup(world, fate="fine"):
    if fate == "raise":
        raise ValueError("two\\nlines")
    if fate == "quit":
        sys.exit(4)
    if fate == "exit":
        os._exit(3)
    if fate == "kill":
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
""")
    rows = sweep(model, {"fate": ["raise", "exit", "fine", "kill", "quit", "good"]}, workers=2)
    errors = {row["fate"]: row["error"] for row in rows}
    assert "process died" in errors.pop("kill")
    assert errors == {
        "raise": "ValueError: two lines (model.py:5)",
        "exit": "The run's process died with exit status 3.",
        "fine": None,
        "quit": "SystemExit: 4 (model.py:7)",
        "good": None,
    }


def test_the_runs_of_a_broken_pool_still_finish(write):
    model = write("def setup(world): pass")
    others = set(multiprocessing.active_children())

    def kill_a_worker(row):
        for worker in list(set(multiprocessing.active_children()) - others)[:1]:
            worker.kill()

    with spawning_pool() as pool:
        rows = sweep(model, seeds=60, executor=pool, on_row=kill_a_worker)
        with pytest.raises(Exception, match="abruptly"):
            pool.submit(int).result()
    assert [(row["seed"], row["error"]) for row in rows] == [(seed, None) for seed in range(60)]


def test_a_process_that_is_left_idle_ends_and_the_next_run_gets_another(write, until, monkeypatch):
    model = write("import os\ndef setup(world): pass\ndef report(_): return {'pid': os.getpid()}")
    monkeypatch.setattr(processes, "IDLE_SECONDS", 0.1)

    class Slow(Executor):
        def submit(self, fn, *arguments):
            future = Future()
            future.set_result(outcome := fn(*arguments))
            (report,) = outcome.reports.values()
            until(lambda: not psutil.pid_exists(report["pid"]))
            return future

    first, second = sweep(model, seeds=2, steps=1, executor=Slow())
    assert first["pid"] != second["pid"] and first["error"] is second["error"] is None


def test_a_run_that_the_executor_gives_up_on_is_a_row_with_its_reason(walk):
    class GivingUp(Executor):
        def submit(self, fn, /, *args):
            future = Future()
            future.set_exception(OSError("three workers died"))
            return future

    [row] = sweep(walk, executor=GivingUp())
    assert row == {"seed": 0, "checksum": None, "error": "OSError: three workers died"}


def test_a_worker_with_an_older_covey_stops_the_sweep_and_makes_no_rows(walk, read, monkeypatch):
    monkeypatch.setattr("covey.batch.dispatch.perform", lambda sweep, threads, job: None)
    with pytest.raises(CoveyError, match="no Covey, or an older one"):
        sweep(walk, out="out.csv")
    assert read() == []


def test_an_executor_that_is_shut_down_stops_the_sweep_and_makes_no_rows(walk, read):
    with ThreadPoolExecutor(1) as executor:
        pass
    with pytest.raises(CoveyError, match="executor stopped"):
        sweep(walk, executor=executor, out="out.csv")
    assert read() == []


def test_rows_are_written_as_runs_finish_whatever_keys_come_late(write, read):
    model = write("""
import numpy as np
REPORTS = [None, {"a": np.float32(-1.5)}, {"n": 7, "seed": [1], "error": True}, {"a": float("nan")}]
def setup(world, n=0):
    global N
    N = n
def report(world):
    return {**REPORTS[N]}
""")
    seen = []
    rows = sweep(
        model, {"n": range(4)}, workers=1, out="out.csv", on_row=lambda _: seen.append(len(read()))
    )
    assert seen == [1, 2, 3, 4]
    assert math.isnan(rows[3]["a"])
    header, *lines = [list(read()[0]), *(list(row.values()) for row in read())]
    assert header[:6] == ["n", "seed", "a", "report.n", "report.seed", "report.error"]
    assert [line[2:6] for line in lines[1:]] == [
        ["-1.5", "", "", ""],
        ["", "7", "[1]", "true"],
        ["nan", "", "", ""],
    ]
    assert [bool(line[-1]) for line in lines] == [True, False, False, False]


@pytest.mark.parametrize(
    ("top", "figure"),
    [
        ("N = 0", "globals().update(N=N + 1) or N"),
        ("SEEN = {'a': []}", "SEEN['a'].append(0) or len(SEEN['a'])"),
        ("import numpy as np\nA = np.zeros(2)", "A.__iadd__(1)[0]"),
        ("class C:\n    n = 0", "setattr(C, 'n', C.n + 1) or C.n"),
        ("def f(seen=[]):\n    seen.append(0)\n    return len(seen)", "f()"),
        ("import random\nrandom.seed(1)", "random.random()"),
        (
            "import os\nos.environ['N'] = '0'",
            "os.environ.update(N=os.environ['N'] + '1') or os.getenv('N')",
        ),
        ("from rules import SEEN", "SEEN.append(0) or len(SEEN)"),
    ],
)
def test_nothing_that_a_run_changes_reaches_the_next(write, top, figure):
    write("SEEN = []", "rules.py")
    model = write(f"{top}\ndef setup(world): pass\ndef report(world): return {{'n': {figure}}}")
    rows = sweep(model, seeds=3, steps=0, workers=1)
    assert len({row["n"] for row in rows}) == 1


def test_a_program_that_only_defines_things_is_executed_once(write):
    write(
        "import enum, sys\nfrom covey import packed\n"
        "class Kind(enum.IntEnum):\n    ONE = 1\n"
        "@packed\nclass Thing:\n    kind: Kind = Kind.ONE\n",
        "rules.py",
    )
    model = write(
        "import sys\nfrom rules import Thing\n"
        "def setup(world): world.spawn(Thing())\n"
        "def report(world): return {'same': vars(sys).setdefault('first', Thing) is Thing}"
    )
    assert [row["same"] for row in sweep(model, seeds=3, steps=1, workers=1)] == [True] * 3


def test_a_file_that_the_program_leaves_open_is_flushed(write):
    model = write("log = open('log', 'a')\ndef setup(world): log.write('x')")
    sweep(model, seeds=2, workers=1)
    assert Path("log").read_text() == "xx"


def test_workers_share_the_threads_between_them(write, monkeypatch):
    model = write("""
import os
def setup(world, seed): pass
def report(world): return {"threads": [os.environ[n] for n in ("COVEY_THREADS", "OMP_NUM_THREADS")]}
""")
    monkeypatch.setenv("COVEY_THREADS", "6")
    rows = sweep(model, {"seed": "any"}, seeds=[5, -2], workers=2)
    assert [(row["setting.seed"], row["seed"], row["threads"]) for row in rows] == [
        ("any", 5, ["3", "1"]),
        ("any", -2, ["3", "1"]),
    ]
    assert os.environ["COVEY_THREADS"] == "6"


def test_runs_use_the_sources_as_they_were_at_the_start_and_find_data_beside_them(write):
    write("from . import deep\nfrom pathlib import Path", "models/rules/__init__.py")
    write("A = 1", "models/rules/deep.py")
    write("B = 2", "models/loose/late.py")
    write("3", "models/data.txt")
    model = write(
        """
import rules
def setup(world): print("noise")
def report(world):
    from loose.late import B
    data = rules.Path(rules.__file__).parents[1] / "data.txt"
    return {"sum": rules.deep.A + B + int(data.read_text())}
""",
        "models/queue.py",
    )

    def spoil(row):
        for file in Path("models").rglob("*.py"):
            file.write_text("raise OSError")

    path = list(sys.path)
    rows = sweep(model, seeds=20, executor=Serial(), on_row=spoil)
    assert {(row.get("sum"), row["error"]) for row in rows} == {(6, None)}
    assert sys.path == path
    assert "rules" not in sys.modules


def test_a_script_can_sweep_itself_with_values_of_its_own_classes(walk, write):
    call = "print([r['error'] for r in sweep(__file__, {'gait': Gait}, steps=1, workers=1)])"
    write(f"{WALK}\nfrom covey.batch import sweep\nif __name__ == '__main__':\n    {call}")
    assert subprocess.check_output([sys.executable, walk], text=True) == "[None, None]\n"
    write(f"{WALK}\nfrom covey.batch import sweep\n{call}")
    with pytest.raises(CoveyError, match="__main__"):
        sweep(walk)


def test_a_world_that_cannot_be_saved_has_no_checksum_and_one_warning(write):
    model = write("""
class Held:
    def __init__(self): self.letters = (letter for letter in 'ab')
def setup(world): world.spawn(Held())
""")
    with pytest.warns(RuntimeWarning, match="no checksum") as warnings:
        rows = sweep(model, seeds=2, workers=1)
    assert len(warnings) == 1
    assert [(row["checksum"], row["error"]) for row in rows] == [(None, None)] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"settings": {"m": [1]}}, 'no setting "m"'),
        ({"settings": {"n": []}}, "no values"),
        ({"settings": {"n": [1, 1]}}, "twice"),
        ({"settings": {"n": [lambda: 1]}}, "cannot be sent"),
        ({"settings": ["n"]}, "takes a dict"),
        ({"seeds": 0}, "1 or more"),
        ({"seeds": [0.5]}, "whole number"),
        ({"steps": -1}, "0 or more"),
        ({"every": 0}, "1 or more"),
        ({"every": 1, "steps": 10**8}, "10,000,000 rows"),
        ({"report": print}, "its own report"),
        ({"workers": 0}, "1 or more"),
        ({"workers": 2, "executor": Serial()}, "not both"),
        ({"executor": object()}, "get_executor"),
        ({"resume": True, "out": None}, "needs out"),
        ({"out": "tally.py"}, "exists already"),
        ({"out": "nowhere/out.csv"}, "Cannot write"),
    ],
)
def test_a_bad_argument_is_refused_before_anything_is_written(walk, arguments, message):
    with pytest.raises(CoveyError, match=message):
        sweep(walk, **{"out": "out.csv", **arguments})
    assert not Path("out.csv").exists()
    assert Path("tally.py").read_text() == "runs = 0"
