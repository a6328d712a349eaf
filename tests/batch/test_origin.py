"""A results file goes on only with the steps and the code that it began with."""

import shutil
from pathlib import Path

import pytest

from covey import FormatError
from covey.batch import sweep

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
