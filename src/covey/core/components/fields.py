"""The fields of a packed class: which types they may have, and which values fit them."""

from __future__ import annotations

import math
import numbers
import operator
import reprlib
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey.core.errors import CoveyError, CoveyTypeError, CoveyValueError
from covey.core.reflect.hints import Mark, unwrap

_BUILT_IN: dict[object, type] = {float: np.float64, int: np.int64, bool: np.bool_}
_SIZED = {np.dtype(code).type for code in "?bBhHiIlLqQefdFD"}


class Field:
    """One field of a packed class."""

    __slots__ = ("_from_int", "_native", "_range", "dtype", "enum", "is_id", "label", "name")

    def __init__(self, owner: str, name: str, hint: Any) -> None:
        bare, extras, optional = unwrap(hint)
        self.name = name
        self.label = f"{owner}.{name}"
        self.is_id = Mark.ENTITY_ID in extras
        is_class = isinstance(bare, type)
        is_enum = is_class and issubclass(bare, Enum) and issubclass(bare, int)
        self.enum: type[Enum] | None = bare if is_enum else None
        scalar = np.int64 if is_enum else _BUILT_IN.get(bare, bare) if is_class else None
        if optional or scalar not in _SIZED or Mark.TRANSIENT in extras:
            shown = hint.__name__ if isinstance(hint, type) else hint
            raise CoveyTypeError(
                f"{self.label} is a {shown}, which cannot be packed. A packed field is a float, "
                "int, bool, EntityId, IntEnum or NumPy sized scalar; for anything else use a "
                "@dataclass."
            )
        self.dtype: np.dtype[Any] = np.dtype(scalar)
        limits = np.iinfo(self.dtype if self.dtype.kind in "iu" else np.int64)
        self._range = (0, 1) if self.dtype.kind == "b" else (limits.min, limits.max)
        # The common cases, which need no NumPy: a type that fits as it is, and what an int becomes.
        self._native = self.enum or {"d": float, "?": bool}.get(self.dtype.char)
        whole = self.dtype.kind in "iu" and not is_enum
        self._from_int = int if whole else float if self.dtype.char == "d" else None
        for member in self.enum or ():
            self._fit_whole(member)

    def fit(self, value: Any) -> Any:
        """Return `value` as this field would give it back, or raise if it does not fit."""
        if type(value) is int and self._from_int and self._range[0] <= value <= self._range[1]:
            return self._from_int(value)
        if type(value) is self._native:
            return value
        if self.dtype.kind in "fc":
            return self._fit_fraction(value)
        number = self._fit_whole(value)
        if self.enum is None:
            return bool(number) if self.dtype.kind == "b" else number
        if isinstance(value, Enum) and not isinstance(value, self.enum):
            raise self._misfit(CoveyTypeError, value)
        try:
            return self.enum(number)
        except ValueError:
            raise self._misfit(CoveyValueError, value) from None

    def fit_column(self, values: ArrayLike) -> NDArray[Any]:
        """Return `values` as an array of this field's type, or raise if one does not fit."""
        try:
            column = np.asarray(values)
        except ValueError:
            raise self._misfit(CoveyValueError, values) from None
        if column.size == 0:
            return column.astype(self.dtype)
        if column.dtype.kind not in {"f": "biuf", "c": "biufc"}.get(self.dtype.kind, "biu"):
            # A list that mixes small and huge integers comes out of NumPy as floats.
            items = np.asarray(values, dtype=object)
            fitted = [self.fit(item) for item in items.ravel()]
            return np.array(fitted, self.dtype).reshape(items.shape)
        if self.enum is not None:
            telling = np.unique(column)
        elif column.dtype == self.dtype:
            return column
        else:
            finite = column[np.isfinite(column)]
            telling = np.array([finite.min(), finite.max()]) if finite.size else finite
        for value in telling.tolist():
            self.fit(value)
        return column.astype(self.dtype, copy=False)

    def _fit_whole(self, value: Any) -> int:
        try:
            number = operator.index(bool(value) if isinstance(value, np.bool_) else value)
        except TypeError:
            raise self._misfit(CoveyTypeError, value) from None
        if not self._range[0] <= number <= self._range[1]:
            raise self._misfit(CoveyValueError, value)
        return int(number)

    def _fit_fraction(self, value: Any) -> Any:
        if isinstance(value, float) and self._native is float:
            return float(value)
        kind = numbers.Real if self.dtype.kind == "f" else numbers.Complex
        if not isinstance(value, kind | np.bool_):
            raise self._misfit(CoveyTypeError, value)
        try:
            with np.errstate(over="ignore"):
                number = self.dtype.type(value).item()
        except OverflowError:
            raise self._misfit(CoveyValueError, value) from None
        if math.isinf(abs(number)) and not math.isinf(abs(complex(value))):
            raise self._misfit(CoveyValueError, value)
        return number

    def _misfit(self, error: type[CoveyError], value: Any) -> CoveyError:
        if self.enum is not None:
            holds = f"a member of {self.enum.__name__}"
        elif self.is_id:
            holds = "an entity's id (write entity.id, or 0 for nobody)"
        elif self.dtype.kind == "b":
            holds = "True or False"
        elif self.dtype.kind in "iu":
            holds = "a whole number from {} to {} ({})".format(*self._range, self.dtype)
        else:
            holds = f"a number ({self.dtype})"
        return error(f"{reprlib.repr(value)} does not fit {self.label}, which holds {holds}.")
