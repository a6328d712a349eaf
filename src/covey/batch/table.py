"""The results file, which is whole and readable after every row."""

from __future__ import annotations

import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from covey.batch.cells import guard
from covey.batch.plan import CHECKSUM, ERROR
from covey.core.errors import ResultsError, ResultsExistError
from covey.core.host.files import replacing


class Table:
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
