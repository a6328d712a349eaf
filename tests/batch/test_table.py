"""The results file, while a spreadsheet on Windows has it locked."""

import os
from pathlib import Path

import pytest

from covey.batch import sweep
from tests.internals import ResultsError


@pytest.fixture
def locked(monkeypatch):
    """The names of the files that can be neither opened nor replaced."""
    names = set()

    def refusing(call, place):
        def guarded(*arguments, **options):
            if Path(arguments[place]).name in names:
                raise PermissionError(13, "Permission denied")
            return call(*arguments, **options)

        return guarded

    monkeypatch.setattr(Path, "open", refusing(Path.open, 0))
    monkeypatch.setattr(os, "replace", refusing(os.replace, 1))
    return names


def test_rows_that_a_lock_kept_out_are_written_once_it_is_gone(write, read, locked):
    written = []

    def look(row):
        if row["seed"] == 0:
            locked.add("out.csv")
        elif row["seed"] >= 2:
            locked.clear()
            written.append(len(read()))

    sweep(write("def setup(world): pass"), seeds=5, steps=1, out="out.csv", workers=1, on_row=look)
    assert written == [1, 4, 5]


def test_a_lock_that_outlasts_the_sweep_loses_no_row(write, read, locked):
    model, _ = write("def setup(world): pass"), write("mine", "out-2.csv")
    with pytest.raises(ResultsError, match=r"All the rows are in out-3\.csv"):
        sweep(model, seeds=3, steps=1, out="out.csv", on_row=lambda _: locked.add("out.csv"))
    assert sorted(row["seed"] for row in read("out-3.csv")) == ["0", "1", "2"]
    assert Path("out-2.csv").read_text() == "mine"
