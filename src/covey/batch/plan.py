"""The runs of a sweep: each point of a grid or a design with each seed, numbered in that order."""

from __future__ import annotations

import functools
import json
import math
import operator
import pickle
import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.app.plain import Other, contents, is_dataset, plain
from covey.batch.pickling import Hash, digest
from covey.batch.results_file import RESERVED, SEED, STEP, figure, text_of
from covey.errors import SettingError, UsageError

MOST_RUNS = 10_000_000  # Every row is held in memory.
_BARE = (NoneType, bool, int, float, str)


@dataclass(frozen=True)
class Axis:
    """A setting, or the seed, with the values that it takes."""

    name: str
    column: str
    values: list[Any]
    texts: list[str]

    @functools.cached_property
    def _floats(self) -> NDArray[np.float64]:
        return np.array([it if isinstance(it, float) else math.nan for it in self.values])

    def close_to(self, number: float) -> list[int]:
        """Return the indexes of all values but the floats that no rounding makes this number."""
        with np.errstate(all="ignore"):
            return np.flatnonzero(~(abs(self._floats - number) > abs(number) / 1000)).tolist()

    def printed(self, index: int) -> str:
        """Return a value as earlier files have it: a dataset's short print, or an array in full."""
        value = self.values[index]
        return text_of(figure(value)) if isinstance(value, np.ndarray) else _text(value, str)


class Plan:
    """`every` is the steps between a run's rows; None for one row, at its end."""

    def __init__(
        self,
        settings: Mapping[str, object],
        seeds: int | Iterable[int],
        steps: int = 0,
        every: int | None = None,
        dumps: Callable[[object], bytes] = pickle.dumps,
        design: Mapping[str, list[Any]] | None = None,
    ) -> None:
        self.steps = whole_number("steps", steps, 0)
        self.every = None if every is None else whole_number("every", every, 1)
        timed = [STEP] if self.every else []
        self._reserved = {*RESERVED, *timed}
        grid = {name: _listed(values) for name, values in settings.items()}
        self._runs: list[tuple[int, ...]] | None = None
        """For a design: each run's index on each axis."""
        if design is None:
            self.settings = [_axis(name, self._column(name), grid[name]) for name in grid]
            self.axes = [*self.settings, _axis(SEED, SEED, _seeds(seeds))]
            _check_size(len(self))
        else:
            self._follow(design, grid, _seeds(seeds))
        self.columns = [axis.column for axis in self.axes]
        self.leading = [*self.columns, *timed]
        """The columns before the report's."""
        if self.every and len(self) * -(-self.steps // self.every) > MOST_RUNS:
            raise UsageError(
                f"That is more than {MOST_RUNS:,} rows, which is the most that a sweep takes. "
                "Give a larger every, or fewer values or seeds."
            )
        self._pickled = [
            [_pickled(a.name, value, dumps) for value in a.values] for a in self.settings
        ]
        self.hashes = {
            f"the setting {axis.name}={text}": Hash(value)
            for axis in self.settings
            for value, text in zip(axis.values, axis.texts, strict=True)
            if not (type(value) in _BARE or isinstance(value, np.generic) or is_dataset(value))
        }
        """Of the values whose text in the file need not tell all of them."""
        self.modules = {name for each in self.hashes.values() for name in each.modules}
        """Those that the values' functions and classes come from."""

    def _column(self, setting: str) -> str:
        return f"setting.{setting}" if setting in self._reserved else setting

    def _follow(
        self, design: Mapping[str, list[Any]], fixed: dict[str, list[Any]], seeds: list[int]
    ) -> None:
        """Make the axes and the runs of a design, with settings that all its points share."""
        for name, values in fixed.items():
            if name in design or len(values) != 1:
                raise UsageError(
                    f'A design takes the place of a grid, and "{name}" is set besides. Give it a '
                    "column of the design, or else one value."
                )
        count = len(next(iter(design.values())))
        _check_size(count * len(seeds))
        columns = {name: values * count for name, values in fixed.items()} | dict(design)
        if SEED not in design:
            replicates = _axis(SEED, SEED, [whole_number("A seed", it, 0) for it in seeds]).values
            own = [_own_seed(point, it) for point in range(count) for it in replicates]
        elif seeds == [0]:
            own = _seeds(columns.pop(SEED))
        else:
            raise UsageError("The design has a seed column. Remove that, or leave out the seeds.")
        made = [_distinct(name, self._column(name), values) for name, values in columns.items()]
        seed_axis, seed_indexes = _distinct(SEED, SEED, own)
        self.settings = [axis for axis, _ in made]
        self.axes = [*self.settings, seed_axis]
        self._runs = [
            (*(indexes[run // len(seeds)] for _, indexes in made), seed)
            for run, seed in enumerate(seed_indexes)
        ]

    def __len__(self) -> int:
        return len(self._runs) if self._runs else math.prod(len(it.values) for it in self.axes)

    @functools.cached_property
    def _numbers(self) -> dict[tuple[int, ...], list[int]]:
        numbers: dict[tuple[int, ...], list[int]] = {}
        for run, indexes in enumerate(self._runs or ()):
            numbers.setdefault(indexes, []).append(run)
        return numbers

    def numbers(self, indexes: Sequence[int]) -> list[int]:
        """Return the runs with the value at this index on each axis: in a design, any number."""
        if self._runs:
            return self._numbers.get(tuple(indexes), [])
        run = 0
        for axis, index in zip(self.axes, indexes, strict=True):
            run = run * len(axis.values) + index
        return [run]

    def values(self, run: int) -> dict[str, Any]:
        return {axis.column: axis.values[index] for axis, index in self._indexes(run)}

    def texts(self, run: int) -> dict[str, str]:
        return {axis.column: axis.texts[index] for axis, index in self._indexes(run)}

    def pickled_settings(self, run: int) -> dict[str, bytes]:
        indexes = zip(self._indexes(run), self._pickled, strict=False)
        return {axis.name: pickled[index] for (axis, index), pickled in indexes}

    def report_columns(self, report: Mapping[str, object]) -> dict[str, object]:
        """Return a report by column: a key that another column has taken becomes `report.KEY`."""
        taken = {*self.columns, *self._reserved}
        columns = {}
        for key, value in report.items():
            column = key
            while column in taken or not column or (column != key and column in report):
                column = f"report.{column}"
            columns[column] = value
        return columns

    def _indexes(self, run: int) -> list[tuple[Axis, int]]:
        if self._runs:
            return list(zip(self.axes, self._runs[run], strict=True))
        indexes = []
        for axis in reversed(self.axes):
            run, index = divmod(run, len(axis.values))
            indexes.append((axis, index))
        return indexes[::-1]


def whole_number(name: str, value: Any, least: int) -> int:
    """Return an argument as an int, or say what is wrong with it."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise UsageError(f"{name} takes a whole number, {least} or more, not {value!r}.")
    return operator.index(value)


def _check_size(runs: int) -> None:
    if runs > MOST_RUNS:
        raise UsageError(
            f"That is {runs:,} runs or more, and a sweep takes at most {MOST_RUNS:,}. "
            "Give fewer values or seeds."
        )


def _listed(values: object) -> list[Any]:
    if (
        isinstance(values, str | bytes | Mapping)
        or is_dataset(values)
        or getattr(values, "ndim", 1) != 1
        or not isinstance(values, Iterable)
    ):
        return [values]
    return sorted(values, key=str) if isinstance(values, Set) else list(values)


def _seeds(seeds: int | Iterable[int]) -> list[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        count = whole_number("seeds", seeds, 1)
        _check_size(count)
        return list(range(count))
    return [whole_number("A seed", seed, -(2**63)) for seed in _listed(seeds)]


def _own_seed(point: int, replicate: int) -> int:
    """Cantor's pairing. A run keeps its seed when the design gains points or replicates."""
    return (point + replicate) * (point + replicate + 1) // 2 + replicate


def _distinct(name: str, column: str, values: list[Any]) -> tuple[Axis, list[int]]:
    """A design's column as the axis of its different values, and each row's index on that."""
    texts = [_text(value) for value in values]
    by_text = dict(zip(texts, values, strict=True))
    indexes = {text: index for index, text in enumerate(by_text)}
    return Axis(name, column, [*by_text.values()], [*by_text]), [indexes[text] for text in texts]


def _axis(name: str, column: str, values: list[Any]) -> Axis:
    what = "seeds" if column == SEED else f'The setting "{name}"'
    if not values:
        raise SettingError(f"{what} has no values, so there would be no runs.")
    texts = [_text(value) for value in values]
    seen = set()
    for text in texts:
        if text in seen:
            raise SettingError(f'{what} has the value "{text}" twice. Give each value once.')
        seen.add(text)
    return Axis(name, column, values, texts)


def _label(value: object) -> str:
    """A dataset goes by its class and a digest, so that another one is not taken for it.

    So does an object whose text holds an address, which a later process would not recognise.
    """
    if isinstance(held := contents(value), str) or held is None:
        if not re.search(r" at 0x[0-9a-fA-F]+", text := str(value)):
            return text
        name = getattr(value, "__qualname__", None)
        return name or f"{type(value).__name__} {Hash(value).digest}"
    return f"{type(value).__name__} {digest(json.dumps(plain(held)))}"


def _text(value: object, other: Other = _label) -> str:
    if value is None:
        return "none"
    if isinstance(value, np.ndarray) and value.ndim > 1:
        return f"ndarray {digest(json.dumps(value.tolist(), default=_label))}"
    # A function's own text holds its address, which a later process would not recognise.
    if callable(value) and hasattr(value, "__qualname__"):
        return str(value.__qualname__)
    return text_of(figure(value, other))


def _pickled(name: str, value: object, dumps: Callable[[object], bytes]) -> bytes:
    try:
        return dumps(value)
    except Exception as error:
        raise SettingError(
            f'The setting "{name}" has a value that cannot be sent to a worker ({error}). '
            "Pass a name or a number, and make the object in setup."
        ) from None
