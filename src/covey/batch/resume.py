"""Finds which of a plan's runs a results file has already."""

from __future__ import annotations

import json
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal

from covey.batch.plan import Axis, Plan
from covey.batch.results_file import (
    CHECKSUM,
    ERROR,
    RESERVED,
    SEED,
    STEP,
    CsvFile,
    CsvRecord,
    ResultsFile,
    decimal_mark,
    folded,
    loosely,
    read_csv,
    readings,
    written_text,
)
from covey.errors import FormatError, ResultsError

# A spreadsheet saves a fraction as it shows it: 0.333333333, or 3.33333E-07.
SHOWN_PLACES, SHOWN_DIGITS = 9, 5
MOST_LISTED = 8
_HASH = re.compile(r" [0-9a-f]{12}\b")
_HASH_OF_0_2 = re.compile(r" [0-9a-f]{16}\b")


def resume(
    table: ResultsFile,
    plan: Plan,
    is_setting: Callable[[str], bool],
    check_origin: Callable[[], None] = lambda: None,
    allow_changes: bool = False,
) -> list[str]:
    """Fill the table with the runs that its file has as done. A refused file is not changed.

    `check_origin` is called if it has any results, and may refuse them. Return any warnings.
    """
    try:
        text = written_text(table.path.read_bytes())
    except OSError as error:
        raise ResultsError(f"Cannot read {table.path}: {error.strerror}.") from error
    start = ",".join(plan.leading) + ","
    if not text.strip() or (len(text.splitlines()) == 1 and start.startswith(text[: len(start)])):
        table.adopt([])  # No more than a header, which may itself be cut short.
        return []
    file = read_csv(text, table.path.name)
    earlier = _EarlierRuns(file, plan, table.path.name)
    if earlier.has_results():
        check_origin()
    earlier.check_columns(is_setting)
    doubts = [it for axis in plan.settings if (it := earlier.match_objects(axis, allow_changes))]
    table.rows = earlier.rows()
    table.titles = file.titles
    table.adopt([column for column in earlier.columns if column])
    return doubts


class _EarlierRuns:
    def __init__(self, file: CsvFile, plan: Plan, name: str) -> None:
        self._file, self._plan, self._name = file, plan, name
        self.columns = _column_names(file, [*plan.leading, *RESERVED])
        self._indexes = {
            axis.column: {text: index for index, text in enumerate(axis.texts)}
            for axis in plan.axes
        }
        self._mark: str | None = None

    def has_results(self) -> bool:
        at = self.columns.index(ERROR)
        return any(not "".join(each.cells[at : at + 1]).strip() for each in self._file.records)

    def check_columns(self, is_setting: Callable[[str], bool]) -> None:
        for at, column in enumerate(self.columns):
            if column and column in self.columns[:at]:
                raise FormatError(f'{self._name} has two columns "{column}". Remove one.')
        ours = self._plan.columns[:-1]
        theirs = [
            column
            for at, column in enumerate(self.columns)
            if column in ours
            or (at < self.columns.index(SEED) and column not in RESERVED and is_setting(column))
        ]
        if set(theirs) != set(ours):
            raise FormatError(
                f"{self._name} is from a sweep that set {', '.join(theirs) or 'nothing'}, and "
                f"this one sets {', '.join(ours) or 'nothing'}. Give the same settings as before, "
                "or name another file."
            )
        if self._plan.every and STEP not in self.columns:
            raise FormatError(
                f"{self._name} has no column {STEP}, so it is from a sweep without every. "
                "Leave that out, or name another file."
            )

    def match_objects(self, axis: Axis, allow_changes: bool) -> str | None:
        """Match by their order the objects that 0.2.0 named by a hash of its own. Warn of that."""
        indexes = self._indexes[axis.column]
        if not (ours := [at for at, text in enumerate(axis.texts) if _HASH.search(text)]):
            return None
        cells = dict.fromkeys(row[axis.column] for _, row in self._whole_rows())
        theirs = [cell for cell in cells if cell not in indexes and _HASH_OF_0_2.search(cell)]
        if not theirs or len(theirs) > len(ours):
            return None
        known = f"{self._name} is from Covey 0.2.0, so its objects for {axis.name}"
        if len(theirs) < len(ours) and not allow_changes:
            raise FormatError(
                f"{known} can be told by their order alone, and it has {len(theirs)} of these "
                f"{len(ours)}. If they are the first, resume with --allow-changes "
                "(in Python, allow_changes=True)."
            )
        indexes |= zip(theirs, ours, strict=False)
        return f"{known} are taken to be these, in this order."

    def rows(self) -> dict[int, list[dict[str, str]]]:
        """Return the rows of the runs that ended well. The others are to be done again."""
        rows = self._whole_rows()
        numeric = self._foreign_columns([row for _, row in rows])
        cells = [row[column] for _, row in rows for column in numeric]
        self._mark = decimal_mark(cells)
        if self._file.delimiter == ";" and not self._mark and not any("." in c for c in cells):
            self._mark = ","  # Which is why a spreadsheet would use semicolons.
        done: dict[int, dict[int, dict[str, str]]] = {}
        lines: dict[tuple[int, int], int] = {}
        for line, row in rows:
            indexes = [self._index(axis, row[axis.column], line) for axis in self._plan.axes]
            if not (runs := self._plan.numbers(indexes)):
                raise FormatError(
                    f"{self._name}, line {line}: the design has no such run. A resumed design may "
                    "gain rows at its end, but not lose or reorder any: restore it, remove the "
                    "line, or name another file."
                )
            run = runs[0]
            if row[ERROR].strip():
                continue
            for column in numeric - set(self._plan.leading):
                row[column] = self._number(row[column], column, line) or row[column]
            row |= self._plan.texts(run)
            row[ERROR] = ""
            step = self._step(row, line)
            if done.setdefault(run, {}).setdefault(step, row) != row:
                raise FormatError(
                    f"{self._name} has different results for one run, on lines "
                    f"{lines[run, step]} and {line}. Remove one of them."
                )
            lines[run, step] = line
            done |= dict.fromkeys(runs, done[run])  # A design may have one run several times.
        whole = {run: rows for run, rows in done.items() if self._is_whole(rows)}
        return {run: [rows[step] for step in sorted(rows)] for run, rows in whole.items()}

    def _step(self, row: dict[str, str], line: int) -> int:
        """Return a row's step, and respell it: beside a failed run's, pandas writes 10.0."""
        if not self._plan.every:
            return 0
        whole = re.fullmatch(r"(\d+)(\.0*)?", self._number(row[STEP], STEP, line) or "")
        if not whole:
            raise FormatError(f'{self._name}, line {line}: "{row[STEP]}" is no number of steps.')
        row[STEP] = str(step := int(whole[1]))
        return step

    def _is_whole(self, rows: dict[int, dict[str, str]]) -> bool:
        """Whether a run has all its rows. Only the last has a checksum."""
        if not (every := self._plan.every):
            return True
        *steps, last = sorted(rows)
        due = range(every, last, every)
        ended = bool(rows[last][CHECKSUM]) or last == self._plan.steps
        return ended and steps == list(due[: len(steps) + 1])

    def _whole_rows(self) -> list[tuple[int, dict[str, str]]]:
        rows, header = [], list(map(folded, self._file.header))
        for record in self._file.records:
            if all(map(operator.eq, map(folded, record.cells), header)):
                continue  # Files that were joined end to end.
            cells = record.cells + [""] * (len(self.columns) - len(record.cells))
            row = {
                column: cell for column, cell in zip(self.columns, cells, strict=False) if column
            }
            if any(cell.strip() for cell in cells[len(self.columns) :]):
                raise FormatError(
                    f"{self._name}, line {record.line}: there are more cells than columns. "
                    "Mend or remove the line."
                )
            if not self._is_cut(record, row):
                rows.append((record.line, row))
        return rows

    def _is_cut(self, record: CsvRecord, row: dict[str, str]) -> bool:
        if record is self._file.records[-1] and self._file.ends_in_mid_line:
            # Either a kill or an editor has left off the line's end. Only a checksum that is
            # followed by its delimiter shows that nothing else went with it.
            return len(record.cells) < len(self.columns) or not row[CHECKSUM]
        if len(record.cells) > self.columns.index(CHECKSUM):
            return False
        if record is self._file.records[-1]:
            return True
        raise FormatError(
            f"{self._name}, line {record.line}: there are {len(record.cells)} cells for "
            f"{len(self.columns)} columns. Mend or remove the line."
        )

    def _foreign_columns(self, rows: list[dict[str, str]]) -> set[str]:
        """The columns of numbers, if something else has saved the file and may have respelt them.

        In a file as a sweep wrote it, "1,5" is text, and is left alone.
        """
        respelt = any(row[c] not in indexes for c, indexes in self._indexes.items() for row in rows)
        if self._file.delimiter == "," and not respelt:
            return set()
        absent = ("", "nan", "inf", "-inf", "none")
        return {
            column
            for column in self.columns
            if column not in ("", CHECKSUM, ERROR)
            and all(row[column].strip() in absent or readings(row[column]) for row in rows)
        }

    def _number(self, cell: str, column: str, line: int) -> str | None:
        found = readings(cell)
        if len(set(found.values())) < 2:
            return next(iter(found.values()), None)
        if self._mark or "." in cell:
            return found[self._mark or "."]
        if self._file.delimiter == ",":
            return found["."]
        raise FormatError(
            f'{self._name}, line {line}: {column} is "{cell}", which may be {found["."]} or '
            f"{found[',']}. Save the file with decimal points and no thousands separators."
        )

    def _index(self, axis: Axis, cell: str, line: int) -> int:
        """Return which of an axis's values a cell holds."""
        indexes = self._indexes[axis.column]
        if cell not in indexes:
            number = self._number(cell, axis.column, line)
            near = axis.close_to(float(number or "nan"))
            alike = [at for at in near if _alike(axis.texts[at], cell, number)]
            alike = alike or [at for at in range(len(axis.texts)) if axis.printed(at) == cell]
            if len(alike) != 1:
                raise self._unknown_value(axis, cell, line, [axis.texts[at] for at in alike])
            indexes[cell] = alike[0]
        return indexes[cell]

    def _unknown_value(self, axis: Axis, cell: str, line: int, alike: list[str]) -> FormatError:
        quoted = json.dumps(cell, ensure_ascii=False)
        where = f"{self._name}, line {line}: {axis.column} is {quoted}"
        if alike:
            return FormatError(f"{where}, which may be {' or '.join(alike)}. Write it in full.")
        texts = axis.texts
        if len(texts) > MOST_LISTED:
            texts = [*texts[: MOST_LISTED - 2], "...", texts[-1]]
        return FormatError(
            f"{where}, which is not in this sweep (it has {', '.join(texts)}). A resumed sweep "
            "may add values but not drop them: include it, remove the line, or name another file."
        )


def _column_names(file: CsvFile, known: list[str]) -> list[str]:
    """The header, with known names as they were first spelt. An empty column has no name."""
    spellings = {folded(name): name for name in known if name not in file.header}
    names = []
    for at, cell in enumerate(file.header):
        name = cell if cell in known else spellings.get(folded(cell), cell.strip())
        if not name and any("".join(r.cells[at : at + 1]).strip() for r in file.records):
            name = f"column {at + 1}"
        names.append(name)
    return names


def _alike(text: str, cell: str, number: str | None) -> bool:
    """Whether a spreadsheet could have made this cell, which reads as `number`, of this text."""
    if loosely(text) == loosely(cell):
        return True
    if number is not None:
        with suppress(ArithmeticError):
            ours, theirs = Decimal(text), Decimal(number)
            if ours == theirs or ours == ours.to_integral_value():
                return ours == theirs
            leading_zeros = max(-ours.adjusted() - 1, 0)
            fewest = max(SHOWN_PLACES - leading_zeros, SHOWN_DIGITS)
            digits = max(len(theirs.as_tuple().digits), fewest)
            return Decimal(f"{ours:.{digits}g}") == theirs
    return False
