"""`Field`: all that the rest of Covey asks of one field of a packed class."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from enum import Enum
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey.errors import CoveyError, CoveyValueError
from covey.values.introspection import has_masked_values

Follower = Callable[[NDArray[Any]], None]
"""Points a handle's property at a pool's records, each time that they move."""

READS_A_TICK = 256  # Counting up to this allocates no int.


class Field:
    """One field of a packed class. A kind defines `takes` and `fit`, and sets what differs here."""

    dtype: np.dtype[Any]
    """How it lies in a record."""
    hint: Any
    """The type that scenes and the inspector take it for."""
    value_type: type
    """The class of what reading it gives."""
    holds: str
    """What fits, in an error's words."""
    from_stored: Callable[[Any], Any] | None = None
    """Makes a value of the item that NumPy gives; None if the item is the value."""
    enum: type[Enum] | None = None
    """The enum whose names a file keeps beside the numbers."""
    is_real = False
    """Whether it can be a coordinate."""
    parts: tuple[tuple[Field, int], ...] = ()
    """The fields within it, each with its offset; none if it is one number."""

    _column_kinds = ""
    """The kinds of array that `_telling` can vouch for. Any other is fitted item by item."""
    _cells_check = False
    """Whether `_cells` itself refuses all that does not fit."""

    def __init__(self, label: str, bare: Any) -> None:
        self.label = label
        self.name = label.rpartition(".")[2]
        self.hint = bare

    @staticmethod
    def takes(bare: Any, extras: tuple[object, ...]) -> bool:
        """Return whether this kind is the one for a type with these `Annotated` extras."""
        raise NotImplementedError

    def fit(self, value: Any) -> Any:
        """Return `value` as this field would give it back, or raise if it does not fit."""
        raise NotImplementedError

    def to_stored(self, value: Any) -> Any:
        """As `fit`, but return the item that NumPy takes."""
        return self.fit(value)

    def rows_of(self, column: NDArray[Any]) -> tuple[int, ...]:
        """Return the shape of a column, less that of one item."""
        return column.shape[: column.ndim - self.dtype.ndim]

    def fit_column(self, values: ArrayLike) -> NDArray[Any]:
        """Return `values` as an array of this field's type, or raise if one does not fit."""
        try:
            column = np.asarray(values)
        except ValueError:
            raise self._misfit(CoveyValueError, values) from None
        if column.size == 0:
            return column.astype(self.dtype)
        if column.dtype.kind not in self._column_kinds:
            # A list that mixes small and huge integers comes out of NumPy as floats.
            items = np.asarray(values, dtype=object)
            fitted = [self.fit(item) for item in items.ravel()]
            return np.array(fitted, self.dtype).reshape(items.shape)
        for value in self._telling(column):
            self.fit(value)
        return column.astype(self.dtype, copy=False)

    def from_table(self, values: ArrayLike) -> NDArray[Any]:
        """As `fit_column`, for a user's data. A kind also takes the form that a CSV gives it."""
        if has_masked_values(values):
            raise CoveyValueError(
                f"The column for {self.label} has masked values, and a field cannot be absent. "
                "Say what they are to be with array.filled(value), or leave those rows out."
            )
        return self.fit_column(self._as_meant(values))

    def _as_meant(self, values: ArrayLike) -> ArrayLike:
        return values

    def from_saved(self, column: NDArray[Any], members: dict[str, int]) -> NDArray[Any]:
        """Return a file's column in today's numbers, given those that its enum had then."""
        return column

    def as_hinted(self, value: Any) -> Any:
        """Return a value that was read as an instance of `hint`, which an editor goes by."""
        return value

    def handle_property(
        self, gone: Callable[[Any], NoReturn], tick: Callable[[], None]
    ) -> tuple[property, Follower]:
        """Return what reads and writes this field at a handle's `_covey_row`.

        That is None once the component has left, and `gone` then raises. `tick` is called once in
        `READS_A_TICK` reads.
        """
        column: Any = None
        fit, from_stored, left = self.fit, self.from_stored, READS_A_TICK

        def follow(records: NDArray[Any]) -> None:
            nonlocal column
            column = self._cells(records[self.name])

        def read(handle: Any) -> Any:
            nonlocal left
            left -= 1
            if left <= 0:
                left = READS_A_TICK
                tick()
            try:
                return column[handle._covey_row]
            except TypeError:
                gone(handle)

        def write_checked(handle: Any, value: Any) -> None:
            if handle._covey_row is None:
                gone(handle)
            column[handle._covey_row] = fit(value)

        def write(handle: Any, value: Any) -> None:
            try:
                column[handle._covey_row] = value
                return
            except (TypeError, ValueError, OverflowError):
                pass
            write_checked(handle, value)

        getter = read if from_stored is None else lambda handle: from_stored(read(handle))
        return property(getter, write if self._cells_check else write_checked), follow

    def _cells(self, column: NDArray[Any]) -> Any:
        """Return a view of single items that raises TypeError for the row None."""
        return column.data  # 3 times faster than NumPy's indexing.

    def _telling(self, column: NDArray[Any]) -> list[Any]:
        """Return the few values of a column that fit only if all of it does."""
        if column.dtype == self.dtype:
            return []
        finite = column[np.isfinite(column)]
        return [finite.min().item(), finite.max().item()] if finite.size else []

    def _misfit(self, error: type[CoveyError], value: Any) -> CoveyError:
        return error(f"{reprlib.repr(value)} does not fit {self.label}, which holds {self.holds}.")
