import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.internals import progress
from tests.platforms import needs_posix

MODEL = """
import os, time
from pathlib import Path
def setup(world, n: int = 0, label: str = ""):
    with open("log", "a") as log:
        print(n, file=log)
    if Path(f"fail{n}").exists():
        raise OSError("no luck")
    while Path(f"hold{n}").exists():
        Path(f"pid{os.getpid()}").touch()
        time.sleep(0.02)
"""


@pytest.fixture(autouse=True)
def model(write):
    write(MODEL)


def test_a_failure_exits_1_and_resume_does_only_the_failed_and_the_new(command, read, write):
    write("", "fail2")
    status, out, err = command("--set", "n=1,2", "--workers", "1")
    assert (status, out) == (1, "out.csv has 2 of 2 runs (1 failed: see the error column).\n")
    assert "covey: n=2 seed=0 failed: OSError: no luck (model.py:8)\n" in err
    before = Path("out.csv").read_bytes()
    status, _, err = command("--set", "n=1,2")
    assert (status, "--resume" in err, Path("out.csv").read_bytes()) == (2, True, before)
    status, _, err = command("--set", "n=3", "--resume")
    assert (status, "not in this sweep" in err, Path("out.csv").read_bytes()) == (2, True, before)

    Path("fail2").unlink()
    for earlier in 1, 3:
        status, out, _ = command("--set", "n=0,1,2", "--resume", "--workers", "1")
        assert (status, out) == (0, f"out.csv has 3 of 3 runs ({earlier} from before).\n")
    assert Path("log").read_text().split() == ["1", "2", "0", "2"]
    assert [(row["n"], row["error"]) for row in read()] == [("0", ""), ("1", ""), ("2", "")]


def test_values_are_split_as_in_csv_under_a_progress_bar(command, read, monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 0)
    status, _, err = command("--set", 'label="a,b", =c', "--set", "n=-4", "--workers", "1")
    assert (status, "2/2" in err) == (0, True)
    assert [(row["label"], row["n"]) for row in read()] == [("a,b", "-4"), ("'=c", "-4")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--set n=1,x", 'takes a whole number, not "x"'),
        ("--set n=1,1", "twice"),
        ("--set n=1 --set n=2", "set twice"),
        ('--set label="a', "double quotes"),
        ("--set lable=a", 'Did you mean "label"'),
        ("--seeds 0", "1 or more"),
        ("--seed 7", "unrecognized"),
        ("--workers 0", "1 or more"),
        ("--workers 2 --dask tcp://127.0.0.1:1", "not allowed with"),
        ("--dask tcp://127.0.0.1:port", "scheduler's address"),
    ],
)
def test_a_misuse_exits_2_with_one_line(command, arguments, message):
    status, out, err = command(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not Path("out.csv").exists()


def test_dask_says_what_to_install(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    status, _, err = command("--dask", "tcp://127.0.0.1:1")
    assert (status, 'pip install "dask[distributed]"' in err) == (1, True)


@needs_posix
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_stopping_keeps_what_is_done_and_leaves_nothing_running(how, write, read, until):
    write("", "hold3")
    line = "-m covey sweep model.py --set n=1,2,3,4 --steps 1 --workers 1 --out out.csv"
    with subprocess.Popen(
        [sys.executable, *line.split()],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            [mark] = until(lambda: list(Path().glob("pid*")))
            child = psutil.Process(int(mark.name.removeprefix("pid")))
            until(lambda: len(read()) == 2)
            if how == "kill":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGINT)
            err = process.communicate(timeout=60)[1]
        finally:
            Path("hold3").unlink()
    until(lambda: gone(child))
    assert [(row["n"], row["error"]) for row in read()] == [("1", ""), ("2", "")]
    assert "Traceback" not in err
    if how == "ctrl-c":
        assert process.returncode == 130
        assert err.endswith("interrupted. out.csv has 2 of 4 runs. Add --resume to go on.\n")


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("seeds", ["10000001", "9" * 30])
def test_more_runs_than_memory_holds_are_refused(command, write, seeds):
    write("def setup(world): pass")
    status, _, err = command("--seeds", seeds)
    assert (status, "at most 10,000,000" in err) == (2, True)


def test_a_frozen_program_does_not_start_copies_of_itself(command, write, monkeypatch):
    write("def setup(world): pass")
    monkeypatch.setattr("sys.frozen", True, raising=False)
    status, _, err = command()
    assert (status, "frozen" in err) == (2, True)


def test_a_name_that_the_console_cannot_spell_is_escaped(command, write, monkeypatch):
    write("def setup(world): pass")
    console = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdout", console)
        assert command("--out", "\u72fc.csv")[0] == 0
    assert console.buffer.getvalue().startswith(rb"\u72fc.csv has 1 of 1 runs.")
