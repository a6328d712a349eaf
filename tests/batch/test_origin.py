"""A results file goes on only with the steps and the code that it began with."""

import importlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from covey import FormatError
from covey.batch import sweep
from tests.internals import Hash

MODEL = """
import rules
def setup(world): assert rules.RATE
def report(world): return {"ticks": world.time.tick}
if __name__ == "__main__":
    import charts
"""


def test_other_steps_or_code_are_refused_unless_allowed(command, write, read):
    write(MODEL), write("RATE = 0", "rules.py"), write("SIZE = 1", "charts.py")
    assert command("--seeds", "1")[0] == 1
    write("RATE = 1", "rules.py")  # No run has ended well, so there is nothing to mix with.
    assert command("--resume") == (0, "out.csv has 1 of 1 runs.\n", "")
    before = Path("out.csv").read_bytes(), Path("out.csv.sweep").read_bytes()

    def refusal(*more):
        status, _, err = command("--resume", "--seeds", "2", *more)
        assert (Path("out.csv").read_bytes(), Path("out.csv.sweep").read_bytes()) == before
        return status == 2 and err

    assert "they took 3 steps, not 9" in refusal("--steps", "9")
    assert "every=None" in refusal("--every", "1", "--allow-changes")
    write("RATE = 2", "rules.py")
    assert ": the module rules has changed. " in refusal()
    write(MODEL.replace("ticks", "steps"))
    assert "the program has changed" in refusal()

    write(f'"""Words."""\n# More.\n{MODEL}    charts.draw()')
    write("RATE=1", "rules.py"), write("SIZE = 2", "charts.py")
    assert command("--resume")[::2] == (0, "")
    assert command("--resume", "--seeds", "2", "--steps", "9", "--allow-changes")[::2] == (0, "")
    assert [row["ticks"] for row in read()] == ["3", "9"]


def test_the_file_of_a_release_resumes_with_a_warning_and_is_checked_from_then_on(folder):
    shutil.copytree(Path(__file__).parent / "fixtures" / "0.1.0", folder, dirs_exist_ok=True)
    lines = Path("results.csv").read_bytes().splitlines()
    grid = {"start": [-0.5, 2.0], "label": "=a,b", "step": [1, 0]}
    options = {"seeds": 3, "out": "results.csv", "resume": True, "workers": 1}
    with pytest.warns(RuntimeWarning, match="taken to have had these steps"):
        rows = sweep("model.py", grid, steps=5, **options)
    assert [(row["step"], row["seed"]) for row in rows] == [(1, 2), (0, 0), (0, 1), (0, 2)] * 2
    kept = [line for line in lines if b"Error" not in line]
    assert len(kept) == 5 and set(kept) < set(Path("results.csv").read_bytes().splitlines())
    with pytest.raises(FormatError, match="5 steps, not 6"):
        sweep("model.py", grid, steps=6, **options)


def test_the_files_of_the_second_release_resume_whole(folder, read):
    def resumed(seeds):
        command = [sys.executable, "model.py", str(seeds)]
        return subprocess.run(command, capture_output=True, text=True, check=True)

    def results():
        rows = [row for name in ("file", "functions", "plain") for row in read(f"{name}.csv")]
        return [(row["x"], row["code"], row["checksum"]) for row in rows if row["seed"] == "0"]

    shutil.copytree(Path(__file__).parent / "fixtures" / "0.2.0", folder, dirs_exist_ok=True)
    before, first = results(), resumed(2)
    assert first.stdout.split() == ["4", "2", "1"] and results() == before
    assert "to be these, in this order" in first.stderr and "these functions" in first.stderr
    assert "plain.csv" not in first.stderr
    again = resumed(2)
    assert (again.stdout.split(), again.stderr) == (["0"] * 3, "")


def test_the_files_of_the_third_release_resume_whole(folder, read):
    def resumed():
        return subprocess.run([sys.executable, "model.py", "2"], capture_output=True, text=True)

    shutil.copytree(Path(__file__).parent / "fixtures" / "0.3.0", folder, dirs_exist_ok=True)
    stored = {name: read(f"{name}.csv") for name in ("command", "file", "functions", "design")}
    done = resumed()
    assert done.stdout.split()[-3:] == ["4", "2", "3"] and "Warning" not in done.stderr, done.stderr
    for name, rows in stored.items():
        now = read(f"{name}.csv")
        assert len(now) == 2 * len(rows) and all(row in now for row in rows)
        # The model draws nothing, so each new seed gives what a stored one did.
        assert sorted(row["x"] for row in now) == sorted(row["x"] for row in rows * 2)
    assert [(row["drift"], row["seed"], row["x"]) for row in stored["design"]] == [
        ("-0.5", "0", "307.75"),
        ("0.5", "1", "308.75"),
        ("0.5", "3", "308.75"),
    ]
    Path("start.txt").write_text("1")
    assert "the file start.txt has changed" in resumed().stderr


READER = """
import os
from pathlib import Path
import numpy as np
RATE = (Path(__file__).parent / "rate.txt").read_text()
def setup(world, land):
    np.loadtxt(os.path.join("data", "ages" + ".csv"))
    with open("log.txt", "a+") as log: log.write("ran")
    Path("log.txt").read_text()
def report(world): return {"rate": RATE}
def opened_in_c(): return pygame.image.load(Path("data") / "map.png"), h5py.File("log.txt", "w")
def plot(): return pd.read_csv("other.csv")
"""


def test_a_changed_data_file_stops_a_resume_and_what_runs_write_does_not(write, folder):
    def resumed(seeds=1, **more):
        options = {"steps": 1, "workers": 1, "out": "out.csv", "resume": True}
        return sweep("model.py", {"land": "land.h5"}, seeds=seeds, **options, **more)

    inputs = ["rate.txt", "data/ages.csv", "land.h5", "data/map.png"]
    for name in [*inputs, "other.csv"]:
        write("1", name)
    write(READER)
    assert resumed()[0]["error"] is None
    write("other", "log.txt"), write("other", "other.csv"), write("1", "rate.txt")
    assert resumed() == []
    for name in inputs:
        write("22", name)
        with pytest.raises(FormatError, match=f"these: the file {name} has changed. "):
            resumed()
        write("1", name)
    write("22", "rate.txt")
    assert resumed(2, allow_changes=True)[0]["rate"] == "22"
    assert resumed(2) == []


def test_retyped_headings_stay_one_column_each(write, read):
    model = write("def setup(world, size=1): pass\ndef report(world): return {'top_score': 7}")
    options = {"steps": 1, "workers": 1, "out": "out.csv", "resume": True}
    sweep(model, {"size": 1}, **options)
    head, rest = Path("out.csv").read_text().split("\n", 1)
    write(f"{head.replace('_', ' ').title()}\n{rest}", "out.csv")
    with pytest.raises(FormatError, match="a sweep that set Size"):
        sweep(model, **options)
    sweep(model, {"size": 1}, seeds=2, **options)
    assert [(",".join(row), row["top_score"]) for row in read()] == [(head, "7")] * 2


CELL = """
import collections, dataclasses, enum, functools, math, random, types, typing
import numpy as np
from covey import packed, relation
def setup(world): return IT
"""
METHOD = "    n: int = 1\n    def rule(self): return {}\n"
EDITS = [
    "@dataclasses.dataclass\nclass A:\n" + METHOD + "IT = A()",
    "class A(typing.NamedTuple):\n" + METHOD + "IT = A()",
    "class A(enum.Enum):\n    X = {}\nIT = A.X",
    "class A:\n    def __repr__(self): return 'A'\nIT = A()\nIT.n = {}",
    "@relation(exclusive={} == 1)\n@packed\nclass IT: ...",
    "@functools.cache\ndef IT(): return {}",
    "IT = [0, math.inf, -math.inf][{}]",
    "IT = np.zeros(2, [0, np.float32, np.float64][{}])",
    "IT = collections.defaultdict(lambda: {})",
    "IT = np.random.default_rng({})",
    "IT = random.Random({})",
    "IT = types.SimpleNamespace(map=np.pad([{}], 1000))",
    "IT = [{}]\nIT.append(IT)",
    "IT = [{}]\nfor _ in range(100): IT = [IT]",
]


@pytest.mark.parametrize("edit", EDITS)
def test_any_edit_to_what_a_typed_function_reaches_is_another_program(edit):
    def typed_in(number):
        scope = {"__name__": "__main__"}
        exec(CELL + edit.format(number), scope)
        return Hash(scope["setup"]).digest

    assert typed_in(1) == typed_in(1) != typed_in(2)


SCRIPT = """
import functools
import rules
from covey.batch import sweep
class Tax:
    def __init__(self, rate): self.rate, self.bands = rate, {"low", "middle", "high"}
    def __call__(self): return self.rate
def setup(world, rule): world.spawn_many(rule())
def report(world): return {"n": len(world)}
grid = {"rule": [Tax(1), Tax(2), functools.partial(rules.scaled, 3), rules.scaled]}
rows = sweep(setup, grid, report=report, steps=1, workers=1, out="out.csv", resume=True)
print([row["n"] for row in rows])
"""


def test_objects_as_settings_resume_in_a_later_process_unless_their_code_changed(write, read):
    def typed_in():
        return subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)

    write("def scaled(n=4): return n", "rules.py")
    assert typed_in().stdout == "[1, 2, 3, 4]\n"
    assert [row["rule"].split()[0] for row in read()] == ["Tax", "Tax", "partial", "scaled"]
    assert typed_in().stdout == "[]\n"
    write("def scaled(n=4): return 10 * n", "rules.py")
    assert "the module rules has changed" in typed_in().stderr


def test_a_file_does_not_resume_once_the_module_of_a_setting_has_changed(write, monkeypatch):
    write("def setup(world, rule): rule()"), write("def tax(): return 1", "taxes.py")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setitem(sys.modules, "taxes", importlib.import_module("taxes"))
    grid = {"rule": sys.modules["taxes"].tax}
    options = {"steps": 1, "out": "out.csv", "resume": True, "workers": 1}
    assert sweep("model.py", grid, **options)[0]["error"] is None
    write("def tax(): return 22", "taxes.py")
    with pytest.raises(FormatError, match="the module taxes has changed"):
        sweep("model.py", grid, **options)


RULED = """
from dataclasses import dataclass
def rule(): return 1
@dataclass
class Tax:
    rate: int = 1
    def __call__(self): return self.rate
def setup(world, n): world.spawn_many(n())
def report(world): return {"size": len(world)}
"""
DRIVER = """
from covey.batch import sweep
for row in sweep("model.py", {"n": IT}, steps=1, workers=1): print(row["error"] or row["size"])
"""


def test_a_typed_setting_is_never_taken_for_other_code_of_its_name_in_the_file(write):
    def typed_in(source, value):
        command = [sys.executable, "-c", f"{source}\nIT = {value}{DRIVER}"]
        result = subprocess.run(command, capture_output=True, text=True)
        return result.stdout + result.stderr

    write(RULED)
    assert typed_in(RULED, "[rule, Tax(3)]") == "1\n3\n"
    other = RULED.replace("return 1", "return 2").replace("self.rate", "2 * self.rate")
    assert '"rule", which the program\'s file defines otherwise' in typed_in(other, "rule")
    assert '"Tax", which the program\'s file defines otherwise' in typed_in(other, "Tax(3)")
    assert "file does not have. Define it" in typed_in("def new(): return 2", "new")


def test_bytecode_in_a_folder_of_its_own_is_no_data_file(write, folder):
    write("", "cache/rules.cpython-311.pyc")
    model = write("def setup(world): open('cache/rules.cpython-311.pyc').close()")
    sweep(model, steps=0, out="out.csv", workers=1)
    assert ".pyc" not in (folder / "out.csv.sweep").read_text()
