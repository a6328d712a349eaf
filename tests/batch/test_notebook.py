"""In a real kernel: a sweep of a cell's functions, progress, and how worlds and queries look."""

import pytest

# Jupyter needs a library in Rust, which Wine 8 cannot load.
nbclient = pytest.importorskip("nbclient", exc_type=ImportError)
nbformat = pytest.importorskip("nbformat", exc_type=ImportError)

CELLS = [
    """\
from covey import Rng, World, packed
from covey.batch import sweep
import covey.host.progress
covey.host.progress.DELAY = 0

@packed
class Walker:
    x: float = 0.0

def walk(walker: Walker, rng: Rng):
    walker.x += rng.random()

def setup(world, n=1):
    world.spawn_many(6 // n, Walker())
    world.add_system(walk, name="<i>walk")

def report(world):
    return {"far": max(walker.x for walker in world.query(Walker))}
""",
    "setup(world := World())\nworld.run(7, progress=True)\nworld",
    "world.query(Walker)",
    """
rows = sweep(setup, {"n": [1, 0]}, report=report, steps=7, workers=1, progress=True)
assert rows[0]["far"] == report(world)["far"]
print(rows[1]["error"])
""",
]


def test_a_model_is_run_shown_and_swept_in_a_notebook():
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    nbclient.NotebookClient(notebook, timeout=120).execute()
    _, (run, world), (query,), (bar, error) = (cell.outputs for cell in notebook.cells)
    assert "7/7" in run.data["text/html"] and "2/2" in bar.data["text/html"]
    for part in "6 entities at tick 7", "<td>Walker</td><td>6</td>", "<td>&lt;i&gt;walk</td>":
        assert part in world.data["text/html"]
    assert "<th>Walker.x</th>" in query.data["text/html"]
    assert error.text.endswith("by zero (in setup, line 14)\n")
