"""The results file: written so that it is whole after every row and a spreadsheet reads it rightly,
and read as a kill, a spreadsheet or an editor may have left it.
"""

from __future__ import annotations

import csv
import io
import itertools
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from covey.app.plain import Other, contents, plain
from covey.errors import FormatError, ResultsError, ResultsExistError
from covey.host.files import replacing
from covey.host.text import decode

SEED, STEP, CHECKSUM, ERROR = "seed", "step", "checksum", "error"
RESERVED = (SEED, CHECKSUM, ERROR)

_FORMULA = re.compile(r"'*(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])")
_NEGATIVE = re.compile(r"-((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|inf)", re.ASCII)

DELIMITERS = ",;\t|"
_GAP = "[ '\u00a0\u202f\u2019]"
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(\d+|[1-9]\d{{0,2}}(({_GAP}|[{other}])\d{{3}})+)([{mark}]\d+)?([eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
"""A number whose decimal mark is the key, perhaps with its thousands grouped."""


def figure(value: object, other: Other = contents) -> object:
    """Return a value in built-in types. Unlike JSON, a cell can hold NaN and the infinities."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value.item()
    if isinstance(value, float | np.floating):
        return float(value)
    # Through text, to shed any subclass of str or int that only the program knows.
    return json.loads(json.dumps(plain(value, other)))


def text_of(value: object) -> str:
    """Return the text of what `figure` gave."""
    if value is None:
        return ""
    if isinstance(value, str | float):
        return str(value)
    return json.dumps(value, ensure_ascii=False)


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would work out as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text


def unguard(cell: str) -> str:
    """Undo `guard`."""
    return cell[1:] if cell.startswith("'") and guard(cell[1:]) == cell else cell


class ResultsFile:
    """Each run's rows of text. They are appended; a new column has the file replaced."""

    def __init__(self, path: Path, leading: Sequence[str]) -> None:
        self.path = path
        self.rows: dict[int, list[dict[str, str]]] = {}
        self.titles: list[list[str]] = []
        """Lines that someone has put above the header."""
        self._leading = list(leading)
        self._inherited: list[str] = []
        self._columns = self._header()
        self._behind = False

    def create(self) -> None:
        """Start a new file."""
        with self._writing(), self.path.open("xb") as file:
            file.write(_lines([self._columns]))

    def adopt(self, columns: Sequence[str]) -> None:
        """Replace an existing file by the rows that were taken from it."""
        self._inherited = list(columns)
        self._replace()

    def add(self, run: int, *rows: dict[str, str]) -> None:
        """Write a run's rows; or, while another program has the file locked, keep them."""
        self.rows[run] = list(rows)
        names = {name for row in rows for name in row}
        if wider := names.difference(self._columns):
            self._respell(names)
        try:
            if self._behind:
                with self._writing():
                    self.path.open("ab").close()  # Far cheaper than a draft that cannot be used.
            if self._behind or wider or not self.path.exists():
                self._replace()
            else:
                with self._writing(), self.path.open("ab") as file:
                    file.write(_lines(_cells(rows, self._columns)))
        except ResultsError as error:
            # On Windows, a look at the results in a spreadsheet locks them.
            if not isinstance(error.__cause__, PermissionError):
                raise
            self._behind = True

    def catch_up(self) -> None:
        """Write the rows that a lock kept out. If it is still there, they go to another file."""
        if not self._behind:
            return
        try:
            self._replace()
        except ResultsError as error:
            names = (self.path.with_stem(f"{self.path.stem}-{n}") for n in itertools.count(2))
            spare = next(path for path in names if not path.exists())
            self._replace(spare)
            raise ResultsError(
                f"{error} Another program may have it open. All the rows are in {spare.name}: "
                f"put that in place of {self.path.name}."
            ) from error

    def sort(self) -> None:
        """Put the rows in the plan's order, so that the file does not depend on who was first."""
        if list(self.rows) != sorted(self.rows):
            self.rows = dict(sorted(self.rows.items()))
            with suppress(ResultsError):  # Windows refuses while a reader has it open.
                self._replace()

    def _respell(self, names: set[str]) -> None:
        """Give a heading that someone has retyped, as "Score" for "score", a report's spelling."""
        new = {folded(name): name for name in sorted(names.difference(self._columns))}
        for at, column in enumerate(self._inherited):
            if column not in names and (name := new.pop(folded(column), None)):
                self._inherited[at] = name
                for row in itertools.chain.from_iterable(self.rows.values()):
                    if column in row:
                        row[name] = row.pop(column)

    def _header(self) -> list[str]:
        names = dict.fromkeys([*self._leading, *self._inherited])
        for row in itertools.chain.from_iterable(self.rows.values()):
            names |= dict.fromkeys(row)
        return [*(name for name in names if name not in (CHECKSUM, ERROR)), CHECKSUM, ERROR]

    def _replace(self, target: Path | None = None) -> None:
        columns = self._header()
        rows = _cells(itertools.chain.from_iterable(self.rows.values()), columns)
        with self._writing(), replacing(target or self.path) as file:
            file.write(_lines([*self.titles, columns, *rows]))
        self._columns, self._behind = columns, False

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except FileExistsError:
            raise ResultsExistError(self.path) from None
        except OSError as error:
            raise ResultsError(f"Cannot write {self.path}: {error.strerror}.") from error


def loosely(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


def folded(heading: str) -> str:
    """Return what is the same in all the ways of typing a heading."""
    return re.sub(r"[\s_-]+", "_", loosely(heading))


def _cells(rows: Iterable[dict[str, str]], columns: list[str]) -> Iterator[list[str]]:
    return ([row.get(column, "") for column in columns] for row in rows)


def _lines(rows: Iterable[Iterable[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(guard, row) for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


@dataclass
class CsvRecord:
    line: int
    cells: list[str]


@dataclass
class CsvFile:
    titles: list[list[str]]
    header: list[str]
    records: list[CsvRecord]
    delimiter: str
    ends_in_mid_line: bool


def written_text(content: bytes) -> str:
    """Return a file's text, less what a write that was cut short has left at its end."""
    # The end may be half a character, which must not spoil the rest, and zeros from a power cut.
    whole, *end = re.split(rb"([\x80-\xff]++)\0*\Z", content)
    return (decode(whole) + decode(b"".join(end))).rstrip("\0\x1a")


def read_csv(text: str, name: str) -> CsvFile:
    """Find the header, whatever the delimiter, and return it with the records under it."""
    for delimiter in DELIMITERS:
        records = records_of(text, delimiter)
        for at, record in enumerate(records):
            if {cell.strip().casefold() for cell in record.cells} >= set(RESERVED):
                if all(cell.startswith(" ") for cell in record.cells[1:]):
                    records = records_of(text, delimiter, spaced=True)
                titles = [r.cells for r in records[:at] if not r.cells[0].startswith("sep=")]
                unended = not text.endswith(("\n", "\r"))
                return CsvFile(titles, records[at].cells, records[at + 1 :], delimiter, unended)
    raise FormatError(
        f"{name} is not a sweep's results in CSV: no line has the columns seed, checksum and "
        "error. Name another file."
    )


def records_of(text: str, delimiter: str, spaced: bool = False) -> list[CsvRecord]:
    limit = csv.field_size_limit(min(max(len(text), 1), 2**31 - 1))
    try:
        lines = io.StringIO(text, newline="")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced)
        return [
            CsvRecord(reader.line_num, [unguard(cell) for cell in cells])
            for cells in reader
            if any(cell.strip() for cell in cells)
        ]
    finally:
        csv.field_size_limit(limit)


def readings(cell: str) -> dict[str, str]:
    """Return the cell as Python writes a number, for each decimal mark that makes it one."""
    cell = cell.strip().replace("\u2212", "-")
    return {
        mark: re.sub(rf"[^-+\deE{mark}]", "", cell).replace(mark, ".")
        for mark, pattern in _NUMBERS.items()
        if pattern.fullmatch(cell)
    }


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark of these cells, unless they show none, or both."""
    marks = {mark for found in map(readings, set(cells)) if len(found) == 1 for mark in found}
    return marks.pop() if len(marks) == 1 else None
