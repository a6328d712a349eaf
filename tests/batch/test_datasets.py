"""Tables and graphs, as reports and as settings."""

import csv
import json
from collections import deque

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from covey import FormatError
from covey.batch import sweep
from tests.internals import figure

MODEL = """
import pandas as pd
def setup(world, people=None, contacts=None, rate=0):
    global SIZE
    SIZE = len(people) + len(contacts)
def report(world):
    return {"size": SIZE, "cases": pd.Series(range(100))}
"""


@pytest.mark.parametrize(
    ("value", "whole"),
    [
        (pd.Series([1, None], dtype="Int64"), [1, None]),
        (pd.Series(["a", "b", "a"]).value_counts(), {"a": 2, "b": 1}),
        (pd.Series([1, 2], ["a", "a"], name="n"), {"index": ["a", "a"], "n": [1, 2]}),
        (pd.DataFrame({"x": range(99)}), {"x": list(range(99))}),
        (pd.DataFrame({"t": [5], "x": [0.5]}).set_index("t"), {"t": [5], "x": [0.5]}),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), {"x": [1], "x'": [2]}),
        ({"in": [pd.Index(range(200))]}, {"in": [list(range(200))]}),
        (deque([1, 2.5], maxlen=9), [1, 2.5]),
        ({"a": 1, "b": 2}.values(), [1, 2]),
        ({"a": 1}.items(), [["a", 1]]),
        ({1: 2, "1": 3}, {"1": 2, "1'": 3}),
        (pd.Categorical(["a"] * 99), ["a"] * 99),
        (nx.Graph([(1, 2, {"w": 3})]), {"nodes": [[1, {}], [2, {}]], "edges": [[1, 2, {"w": 3}]]}),
    ],
)
def test_a_reported_dataset_is_whole(value, whole):
    assert figure(value) == whole


def test_a_table_or_a_graph_is_one_setting_known_by_all_that_it_holds(write, read):
    people = pd.DataFrame({"age": range(100), "home": 1})
    grid = {"people": people, "contacts": nx.path_graph(5), "rate": pd.Series([1, 2])}
    options = {"steps": 1, "workers": 1, "out": "out.csv", "resume": True}
    rows = sweep(write(MODEL), grid, **options)
    assert [(row["rate"], row["size"]) for row in rows] == [(1, 105), (2, 105)]
    assert rows[0]["people"] is people
    assert rows[0]["cases"] == json.loads(read()[0]["cases"]) == list(range(100))
    assert sweep("model.py", grid | {"people": people.copy()}, **options) == []

    older = people.copy()
    older.loc[50, "age"] = 51  # Which its print does not show.
    for change in {"people": older}, {"contacts": nx.star_graph(4)}:
        with pytest.raises(FormatError, match="not in this sweep"):
            sweep("model.py", grid | change, **options)

    with open("out.csv", "w", newline="") as file:  # As 0.1.0 wrote them.
        cells = [str(people), str(grid["contacts"]), 1, 0, "ab", ""]
        csv.writer(file).writerows([[*grid, "seed", "checksum", "error"], cells])
    assert sweep("model.py", grid | {"rate": 1}, **options) == []


def test_an_array_of_two_dimensions_is_one_setting(write, read):
    model = write("def setup(world, land, n): assert land.shape == (4, 4) and n.ndim == 0")
    grid = {"land": np.eye(4), "n": np.arange(2)}
    options = {"steps": 1, "workers": 1, "out": "out.csv", "resume": True}
    assert [row["error"] for row in sweep(model, grid, **options)] == [None, None]
    assert read()[0]["land"].startswith("ndarray ")
    with pytest.raises(FormatError, match="not in this sweep"):
        sweep(model, grid | {"land": np.ones((4, 4))}, **options)
