import csv
import math
import sys
import time
from pathlib import Path

import pytest

from covey.cli import main
from tests.internals import progress


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


@pytest.fixture
def command(capfd, monkeypatch):
    """Run `covey sweep model.py` in this process; return the status, stdout and stderr."""
    monkeypatch.setattr(progress, "DELAY", math.inf)  # Or a busy machine adds a bar to stderr.

    def command(*arguments):
        status = main(["sweep", "model.py", "--steps", "3", "--out", "out.csv", *arguments])
        return status, *capfd.readouterr()

    return command


@pytest.fixture
def write(folder):
    def write(source, name="model.py"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(source, encoding="utf-8")
        return folder / name

    return write


@pytest.fixture
def read():
    def read(name="out.csv"):
        with Path(name).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    return read


@pytest.fixture
def until():
    def until(condition):
        deadline = time.monotonic() + 60
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return found

    return until
