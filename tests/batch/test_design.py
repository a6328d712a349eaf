"""Sweeps over a design: from Python's tables, and from CSV files as people save them."""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas
import pytest

from covey import CoveyError
from covey.app import Range
from covey.batch import sweep
from tests.internals import Plan, Settings, design_of, read_design

MODEL = """
def setup(world, rate: float = 0.0, herd: int = 1): world.resources.add(Given(rate * herd))
class Given:
    def __init__(self, value): self.value = value
def report(world): return {"product": world.resources[Given].value, "own": world.seed}
"""


def setup(world, rate: Annotated[float, Range(0, 9)] = 0.0, herd_size: int = 1, tag: str = ""): ...


def test_a_design_gives_each_run_a_seed_that_it_keeps_as_the_design_grows(write, read):
    table = pandas.DataFrame({"rate": [1 / 3, 0.5, 1 / 3]})
    options = {"settings": {"herd": 3}, "steps": 1, "workers": 1, "out": "out.csv", "resume": True}
    rows = sweep(write(MODEL), design=table[:2], **options)
    assert [(row["product"], row["seed"], row["own"]) for row in rows] == [(1, 0, 0), (1.5, 1, 1)]
    saved = Path("out.csv").read_text().replace("0.3333333333333333", "0.333333333")
    Path("out.csv").write_text(saved.replace(",", ";").replace(".", ","))
    assert len(sweep("model.py", design=table, seeds=2, **options)) == 4
    assert [float(row["rate"]) for row in read()] == table["rate"].repeat(2).tolist()
    assert len({row["seed"] for row in read()}) == 6
    with pytest.raises(CoveyError, match="line 2: the design has no such run"):
        sweep("model.py", design=table.iloc[[1, 0, 2]], seeds=2, **options)


def test_a_file_s_seeds_are_used_and_a_repeated_row_is_kept(write, command, read):
    write(MODEL)
    write("rate,herd,seed\n0.5,4,7\n2,1,7\n0.5,4,7\n", "design.csv")
    assert command("--design", "design.csv", "--workers", "1")[0] == 0
    assert [(row["product"], row["own"]) for row in read()] == [("2.0", "7")] * 3
    assert "3 of 3 runs (3 from before)" in command("--design", "design.csv", "--resume")[1]
    assert len(read()) == 3


@pytest.mark.parametrize(
    "table",
    [
        {"a": np.array([1, 2]), "seed": (5.0, 6.0)},
        [{"a": 1, "seed": 5}, {"seed": 6, "a": 2}],
        pandas.DataFrame({"a": [1, 2], "seed": [5.0, 6.0]}, index=[9, 9]),
        np.array([(1, 5), (2, 6)], [("a", int), ("seed", float)]),
    ],
)
def test_each_kind_of_table_gives_the_same_runs(table):
    plan = Plan({}, 1, design=design_of(table))
    assert [plan.texts(run) for run in range(len(plan))] == [
        {"a": "1", "seed": "5"},
        {"a": "2", "seed": "6"},
    ]


@pytest.mark.parametrize(
    ("design", "others", "words"),
    [
        ({"rat": [1]}, {}, 'no setting "rat"'),
        ({"rate": [1, 10]}, {}, "from 0 to 9, not 10"),
        ([], {}, "empty"),
        (pandas.DataFrame({"rate": []}), {}, "empty"),
        (pandas.DataFrame({"rate": [1, None]}), {}, 'no value for "rate" in row 1'),
        ([{"rate": 1, "tag": "a"}, {"rate": 2}], {}, 'no value for "tag" in row 1'),
        ({"rate": [1, 2], "tag": ["a"]}, {}, 'no value for "tag" in row 1'),
        (pandas.DataFrame(np.eye(2)), {}, "Name each"),
        (np.eye(2), {}, "named columns"),
        ({"rate": [1]}, {"settings": {"herd_size": [1, 2]}}, "place of a grid"),
        ({"rate": [1]}, {"settings": {"rate": 2}}, "place of a grid"),
        ({"seed": [1]}, {"seeds": 2}, "has a seed column"),
        ({"seed": [0.5]}, {}, "whole number"),
    ],
)
def test_a_bad_design_is_refused_before_any_run(design, others, words):
    with pytest.raises(CoveyError, match=words):
        sweep(setup, design=design, out="out.csv", **others)
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    "content",
    [
        b'rate,herd_size,tag\n0.125,1500,"1,5"\n1.250,2,caf\xc3\xa9',
        "\ufeffRate;Herd Size;TAG;\r\n0,125;1.500;1,5;\r\n;;;\r\n1,250;2;café;\r\n".encode(),
        "sep=\t\nPlan\n\nrate\therd_size\ttag\n.125\t1500.0\t1,5\n1.25\t2\tcafé".encode("utf-16"),
        ',rate, herd_size, tag\n0,1.25E-01, "1,500", "1,5"\n1,1.25, 2, café\n'.encode("cp1252"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    Path("design.csv").write_bytes(content)
    design = read_design(Path("design.csv"), Settings(setup))
    assert design == {"rate": [0.125, 1.25], "herd_size": [1500, 2], "tag": ["1,5", "café"]}


def test_a_lone_column_may_have_decimal_commas(write):
    file = write("rate\n0,5\n2\n", "design.csv")
    assert read_design(file, Settings(setup)) == {"rate": [0.5, 2.0]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("rate\n", "no rows"),
        ("rate,hard_size\n1,2", 'no setting "hard_size"'),
        ("rate,Rate\n1,2", 'two columns "rate"'),
        ("rate,herd_size\n1,2\n3", 'line 3: There is no value for "herd_size"'),
        ("rate,herd_size\n1,2.5", 'line 2: "herd_size" takes a whole number'),
        ("rate,herd_size\n0,5,2", "line 2: There is a value under no column"),
        ("rate;herd_size\n1,250;2", "may be 1250 or 1.250"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(write, text, words):
    with pytest.raises(CoveyError, match=words):
        read_design(write(text, "design.csv"), Settings(setup))
