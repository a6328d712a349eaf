"""Reads a results file as a kill, a spreadsheet or an editor may have left it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass

from covey.batch.cells import unguard
from covey.batch.plan import RESERVED
from covey.core.errors import FormatError
from covey.core.host.text import decode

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
        records = _records(text, delimiter)
        for at, record in enumerate(records):
            if {cell.strip().casefold() for cell in record.cells} >= set(RESERVED):
                if all(cell.startswith(" ") for cell in record.cells[1:]):
                    records = _records(text, delimiter, spaced=True)
                titles = [r.cells for r in records[:at] if not r.cells[0].startswith("sep=")]
                unended = not text.endswith(("\n", "\r"))
                return CsvFile(titles, records[at].cells, records[at + 1 :], delimiter, unended)
    raise FormatError(
        f"{name} is not a sweep's results in CSV: no line has the columns seed, checksum and "
        "error. Name another file."
    )


def _records(text: str, delimiter: str, spaced: bool = False) -> list[CsvRecord]:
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
