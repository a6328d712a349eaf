import csv
import io

import pytest

from covey import FormatError
from tests.internals import Plan, ResultsFile, resume

GRID = {"rate": [-0.5, 1 / 3, 2000.0], "name": ["=é", "007"], "fast": [True]}


@pytest.fixture
def written(folder):
    plan = Plan(GRID, 1)
    table = ResultsFile(folder / "out.csv", plan.columns)
    table.create()
    for run in range(len(plan)):
        results = {"mean": f"{run}.25", "note": 'a,"b"\nü', "checksum": "ab12", "error": ""}
        table.add(run, plan.texts(run) | results)
    return table.path.read_bytes()


@pytest.fixture
def take_up(folder):
    def take_up(content, grid=GRID, seeds=1):
        plan = Plan(grid, seeds)
        table = ResultsFile(folder / "out.csv", plan.columns)
        table.path.write_bytes(content)
        try:
            resume(table, plan, GRID.__contains__)
        except FormatError:
            assert table.path.read_bytes() == content
            raise
        return list(table.rows), table.path.read_bytes()

    return take_up


def resaved(content, change=str, encoding="utf-8", **dialect):
    text = io.StringIO()
    rows = csv.reader(io.StringIO(content.decode(), newline=""))
    csv.writer(text, **dialect).writerows([map(change, row) for row in rows])
    return text.getvalue().encode(encoding)


def test_a_file_cut_at_any_byte_keeps_its_whole_rows_and_no_more(written, take_up, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    for size in range(len(written) + 1):
        done, content = take_up(written[:size])
        assert done == list(range(written[:size].count(b"ab12,"))), size
        assert not done or (written.startswith(content) and content.endswith(b"ab12,\r\n"))


SHOWN = {"'=é": "=é", "007": "7", "true": "TRUE", "2000.0": "2000", str(1 / 3): "0.333333333"}


@pytest.mark.parametrize(
    "save",
    [
        lambda c: resaved(c, encoding="utf-8-sig", lineterminator="\n"),
        lambda c: resaved(c, encoding="utf-16", delimiter="\t"),
        lambda c: resaved(c, encoding="cp1252", quoting=csv.QUOTE_ALL),
        lambda c: resaved(c, lambda cell: SHOWN.get(cell, cell)),
        lambda c: resaved(c, lambda cell: cell.replace("2000.0", "2,000")),
        lambda c: resaved(c, lambda cell: SHOWN.get(cell, cell).replace(".", ","), delimiter=";"),
        lambda c: resaved(c, lambda cell: cell.replace(".", ",")),
        lambda c: b"sep=;\r\n" + resaved(c, delimiter=";"),
        lambda c: c.replace(b"\r\n", b",,\r\n,,,\r\n"),
        lambda c: c.replace(b",\r\n", b"\r\n"),
        lambda c: c.replace(b"rate,name,fast,seed", b"Rate, name ,FAST,Seed"),
        lambda c: resaved(c, delimiter="|").replace(b"|", b", "),
        lambda c: c.replace("é".encode(), "e\u0301".encode()),
        lambda c: c.rstrip(),
        lambda c: c + b"\0" * 9,
        lambda c: c + c,
    ],
)
def test_a_resaved_file_is_taken_up_and_put_back_as_a_sweep_writes_it(written, take_up, save):
    assert take_up(save(written)) == (list(range(6)), written)


def test_a_title_and_a_column_of_notes_are_kept(take_up):
    content = b"Monday\r\nseed,checksum,error,mine\r\n0,ab,,look\r\n"
    assert take_up(content, {}) == ([0], b"Monday\r\nseed,mine,checksum,error\r\n0,look,ab,\r\n")


def test_a_legacy_file_that_ends_in_an_accent_keeps_it(take_up):
    content = "seed,checksum,error,mine\r\n0,ab,,été".encode("cp1252")
    assert take_up(content, {})[1].endswith("0,été,ab,\r\n".encode())


def test_text_that_looks_like_a_foreign_number_is_left_alone(take_up):
    content = b'seed,pair,checksum,error\r\n0,"1,5",ab,\r\n'
    assert take_up(content, {}) == ([0], content)


def test_a_grid_may_grow_and_change_its_order(written, take_up):
    grid = {"fast": [False, True], "name": GRID["name"], "rate": GRID["rate"]}
    assert sorted(take_up(written, grid, seeds=2)[0]) == list(range(12, 24, 2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rate": [-0.5, 2000.0]}, r'rate is "0\.3+", which is not in this sweep \(it has -0.5, 2'),
        ({"rate": [-0.5, 0.33333333, 2000.0]}, "not in this sweep"),
        ({"size": [1]}, "set rate, name, fast, and this one sets rate, name, fast, size"),
        ({"fast": None}, "set rate, name, fast, and this one sets rate, name\\."),
    ],
)
def test_another_grid_is_refused(written, take_up, change, message):
    with pytest.raises(FormatError, match=message):
        take_up(written, {name: values for name, values in (GRID | change).items() if values})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,b\n1,2\n", "not a sweep's results"),
        (bytes(range(256)), "not a sweep's results"),
        (b"seed,x,x,checksum,error\n0,1,1,ab,\n", 'two columns "x"'),
        (b"seed,checksum,error\n0,ab,,9\n", "line 2: there are more cells"),
        (b"seed,x,checksum,error\n0,1\n1,1,ab,\n", "line 2: there are 2 cells for 4"),
        (b"seed,checksum,error\n0,ab,\n0,cd,\n", "lines 2 and 3"),
        (b"seed\tx\tchecksum\terror\n0\t1,500\tab\t\n", "may be 1500 or 1.500"),
    ],
)
def test_a_file_that_makes_no_sense_is_refused(take_up, content, message):
    with pytest.raises(FormatError, match=message):
        take_up(content, {}, seeds=2)


@pytest.mark.parametrize("zeros", [b"", b"\0" * 9])
def test_half_a_character_at_the_end_spoils_no_other(take_up, zeros):
    kept = "seed,x,checksum,error\r\n0,é,ab,\r\n".encode()
    assert take_up(kept + "1,é\U0001f411".encode()[:-1] + zeros, {}, seeds=2) == ([0], kept)
