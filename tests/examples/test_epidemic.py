"""The example notebook, in a real kernel."""

import json
from pathlib import Path

import numpy as np
import pytest

# Jupyter needs a library in Rust, which Wine 8 cannot load.
nbclient = pytest.importorskip("nbclient", exc_type=ImportError)
nbformat = pytest.importorskip("nbformat", exc_type=ImportError)

NOTEBOOK = Path(__file__).parents[2] / "examples" / "epidemic.ipynb"
FINDINGS = """
import json
last = table.query("step == @DAYS").drop(columns="error").to_dict("records")
forked = [curve.tolist() for curve in forks.values()]
designed = points[["rate", "days", "seed", "recovered"]].to_dict("list")
print(json.dumps([history.frame().to_dict("list"), last, forked, designed]))
"""


def test_the_epidemic_runs_its_course_and_is_worse_at_a_higher_rate(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    (sizes,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ()))
    sizes.source = "PEOPLE, DAYS, REPLICATES = 2000, 120, 2"
    notebook.cells.append(nbformat.v4.new_code_cell(FINDINGS))
    nbclient.NotebookClient(notebook, timeout=200).execute(cwd=tmp_path)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 4
    curve, last, (one, other), designed = json.loads(outputs[-1].text)
    assert {sum(day) for day in zip(*curve.values(), strict=True)} == {2000}
    assert max(curve["infected"]) > 20 * max(curve["infected"][0], curve["infected"][-1])
    recovered = {(row["rate"], row["seed"]): row["recovered"] for row in last}
    assert recovered[0.025, 0] == curve["recovered"][-1]
    for seed in (0, 1):
        assert recovered[0.015, seed] < recovered[0.025, seed] < recovered[0.04, seed]
    assert len({row["checksum"] for row in last}) == 6
    assert one[0] == other[0] == curve["infected"][21] and one != other
    assert len(set(designed["seed"])) == 8
    force = np.multiply(designed["rate"], designed["days"])
    assert np.corrcoef(force, designed["recovered"])[0, 1] > 0.7
