"""A sweep's design: a table with a column for each setting and a row for each point to run."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from covey.app.settings import Settings
from covey.batch.results_file import (
    DELIMITERS,
    SEED,
    CsvRecord,
    decimal_mark,
    folded,
    readings,
    records_of,
)
from covey.errors import CoveyTypeError, SettingError, UsageError
from covey.host.text import decode
from covey.values.parsing import UnfitTextError, parse

Design = dict[str, list[Any]]
"""Each column's values, by its name."""

MOST_TITLES = 50
"""The lines among which a file's header is sought."""


def design_of(table: Any) -> Design:
    """Take a DataFrame, a structured array, a dict of columns or a list of dicts."""
    pairs = _columns(table)
    if not any(values for _, values in pairs):
        raise SettingError("The design is empty, so there would be no runs.")
    names, count = [name for name, _ in pairs], max(len(values) for _, values in pairs)
    for name, values in pairs:
        if not isinstance(name, str) or names.count(name) > 1:
            raise SettingError(
                f"The design's columns are {names}. Name each after a different setting."
            )
        gaps = (
            at for at, it in enumerate(values) if it is None or (_is_float(it) and math.isnan(it))
        )
        if (gap := next(gaps, len(values))) < count:
            raise SettingError(f'The design has no value for "{name}" in row {gap} (from 0).')
    design = dict(pairs)
    if SEED in design:  # A table of floats holds its seeds so too.
        design[SEED] = [int(it) if _is_float(it) and it.is_integer() else it for it in design[SEED]]
    return design


def _is_float(value: object) -> bool:
    return isinstance(value, float | np.floating)


def _columns(table: Any) -> list[tuple[Any, list[Any]]]:
    if hasattr(table, "columns") and hasattr(table, "notna"):
        cells = table.astype(object).where(table.notna(), None)
        return [(name, column.tolist()) for name, column in cells.items()]
    if isinstance(table, np.ndarray) and table.dtype.names and table.ndim == 1:
        return [(name, table[name].tolist()) for name in table.dtype.names]
    if isinstance(table, Mapping) and all(map(_is_column, table.values())):
        return [(name, list(column)) for name, column in table.items()]
    if isinstance(table, Sequence) and all(isinstance(row, Mapping) for row in table):
        names = dict.fromkeys(name for row in table for name in row)
        return [(name, [row.get(name) for row in table]) for name in names]
    raise CoveyTypeError(
        "design takes a table with named columns: a DataFrame, a dict of lists or a list of "
        f"dicts, not this {type(table).__name__}. pandas.DataFrame(samples, columns=names) makes "
        "one of an array, and pandas.read_csv(path) of a file."
    )


def _is_column(values: object) -> bool:
    return isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping)


def read_design(path: Path, settings: Settings) -> Design:
    """Read a CSV file, as a spreadsheet may have saved it. Its cells are typed as for `--set`."""
    try:
        text = decode(path.expanduser().read_bytes()).rstrip("\0\x1a")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    delimiter, (header, *records) = _table(text, settings, path.name)
    names = [_setting_for(cell, settings) or cell.strip() for cell in header.cells]
    columns = {name: at for at, name in enumerate(names) if name}
    if len(columns) < sum(map(bool, names)):
        twice = next(name for name in columns if names.count(name) > 1)
        raise SettingError(f'{path.name} has two columns "{twice}". Remove one.')
    hints = {name: int if name == SEED else settings.hint(name) for name in columns}
    if not records:
        raise SettingError(f"{path.name} has no rows under its header, so there would be no runs.")
    numeric = [at for name, at in columns.items() if hints[name] is not str]
    mark = decimal_mark(cell for it in records for at in numeric for cell in it.cells[at : at + 1])
    design: Design = {name: [] for name in columns}
    for record in records:
        cells = [cell.strip() for cell in record.cells] + [""] * len(names)
        try:
            # A first column with no name is an index, as pandas and R write it.
            if any(cell and at not in (0, *columns.values()) for at, cell in enumerate(cells)):
                raise SettingError("There is a value under no column's name.")
            for name, at in columns.items():
                design[name].append(_value(name, cells[at], hints[name], mark, delimiter))
        except SettingError as error:
            raise SettingError(f"{path.name}, line {record.line}: {error}") from None
    return design


def _setting_for(heading: str, settings: Settings) -> str | None:
    name, known = heading.strip(), [SEED, *settings.names]
    if name in known:
        return name
    alike = next((it for it in known if folded(it) == folded(name)), None)
    return alike or (name if name.isidentifier() and name in settings else None)


def _table(text: str, settings: Settings, name: str) -> tuple[str, list[CsvRecord]]:
    """The delimiter, and the records from the header on: the first that names most settings."""
    starts = [
        (sum(bool(_setting_for(cell, settings)) for cell in record.cells), delimiter, records, at)
        for delimiter in DELIMITERS
        for records in [records_of(text, delimiter, spaced=True)]
        for at, record in enumerate(records[:MOST_TITLES])
    ]
    if not starts:
        raise SettingError(f"{name} is empty, so there would be no runs.")
    # A header of one column has no delimiter to go by, and a comma under it is a decimal mark.
    _, delimiter, records, at = max(starts, key=lambda it: (it[0], _is_one_column(it[2], it[3])))
    return delimiter, records[at:]


def _is_one_column(records: list[CsvRecord], header: int) -> bool:
    return all(len(record.cells) == 1 for record in records[header:])


def _value(name: str, cell: str, hint: Any, mark: str | None, delimiter: str) -> object:
    if not cell:
        raise SettingError(f'There is no value for "{name}".')
    numbers = {} if hint is str else readings(cell)
    mark = mark or ("." if delimiter == "," and "." in cell else None)
    if len(set(numbers.values())) > 1 and not mark:
        raise SettingError(
            f'{name} is "{cell}", which may be {" or ".join(numbers.values())}. '
            "Save the file with commas, decimal points and no thousands separators."
        )
    number = numbers.get(mark or "", next(iter(numbers.values()), cell))
    try:
        value = parse(number, hint, loose=True)
    except UnfitTextError as expected:
        raise SettingError(f'"{name}" takes {expected}, not "{cell}".') from None
    return cell if isinstance(value, str) and number != cell else value
