"""Fields that hold one number: floats, whole numbers, bools, entities' ids and enums' members."""

from __future__ import annotations

import math
import numbers
import operator
from enum import Enum, Flag
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey.ecs.components.fields.base import Field
from covey.errors import CoveyTypeError, CoveyValueError, FormatError, suggest
from covey.values.hints import EntityId, Mark, Named

_INTEGERS = tuple(np.dtype(code).type for code in "bBhHiIlLqQ")
_FRACTIONS = tuple(np.dtype(code).type for code in "efFD")
SIZED = frozenset({np.bool_, np.float64, *_INTEGERS, *_FRACTIONS})
"""The NumPy scalars that a field may be."""


class SizedFloatField(Field):
    """A float16, a float32 or a complex number: a value is rounded, but may not overflow."""

    def __init__(self, label: str, bare: Any) -> None:
        super().__init__(label, bare)
        self.dtype = np.dtype(bare)
        self.holds = f"a number ({self.dtype})"
        self.is_real = self.dtype.kind == "f"
        self.value_type = float if self.is_real else complex
        self._column_kinds = "biuf" if self.is_real else "biufc"
        self._accepted = (numbers.Real if self.is_real else numbers.Complex, np.bool_)

    @staticmethod
    def takes(bare: Any, extras: tuple[object, ...]) -> bool:
        return _is_among(bare, *_FRACTIONS)

    def fit(self, value: Any) -> Any:
        if not isinstance(value, self._accepted):
            raise self._misfit(CoveyTypeError, value)
        try:
            with np.errstate(over="ignore"):
                number = self.dtype.type(value).item()
        except OverflowError:
            raise self._misfit(CoveyValueError, value) from None
        if math.isinf(abs(number)) and not math.isinf(abs(complex(value))):
            raise self._misfit(CoveyValueError, value)
        return number

    def as_hinted(self, value: Any) -> Any:
        return self.hint(value)

    def _cells(self, column: NDArray[Any]) -> Any:
        return column.data if self.dtype.char in "fd" else _Items(column)


class FloatField(SizedFloatField):
    """Python's own float, which needs no NumPy to fit."""

    _cells_check = True

    def __init__(self, label: str, bare: Any) -> None:
        super().__init__(label, float)

    @staticmethod
    def takes(bare: Any, extras: tuple[object, ...]) -> bool:
        return _is_among(bare, float, np.float64)

    def fit(self, value: Any) -> Any:
        if (type(value) is int and value.bit_length() < 64) or isinstance(value, float):
            return float(value)
        return super().fit(value)


class IntField(Field):
    """A whole number from `low` to `high`."""

    value_type: type = int
    is_real = True
    _column_kinds = "biu"
    _cells_check = True

    def __init__(self, label: str, bare: Any) -> None:
        self.dtype = np.dtype(np.int64 if bare is int else bare)
        super().__init__(label, int if self.dtype == np.int64 else bare)
        self.low, self.high = np.iinfo(self.dtype).min, np.iinfo(self.dtype).max
        self.holds = f"a whole number from {self.low} to {self.high} ({self.dtype})"

    @staticmethod
    def takes(bare: Any, extras: tuple[object, ...]) -> bool:
        return _is_among(bare, int, *_INTEGERS)

    def fit(self, value: Any) -> Any:
        if type(value) is int and self.low <= value <= self.high:
            return value
        return self._whole(value)

    def as_hinted(self, value: Any) -> Any:
        return self.hint(value) if self.hint in _INTEGERS else value

    def _as_meant(self, values: ArrayLike) -> ArrayLike:
        try:
            column = np.asarray(values)
        except ValueError:
            return values
        if column.dtype.kind in "biu":
            return column
        if column.dtype.kind == "f" and _is_whole(column).all():
            return column.astype(np.int64)
        # A table's floats keep their size, which says how far they can be trusted.
        sized = column.dtype.kind == "f" and hasattr(values, "dtype")
        items = column if sized else np.asarray(values, dtype=object)
        return np.fromiter(map(self._item_meant, items.flat), object).reshape(items.shape)

    def _item_meant(self, item: Any) -> Any:
        if not isinstance(item, float | np.floating):
            return item
        if _is_whole(np.asarray(item)):
            return int(item)
        if math.isnan(item) or float(item).is_integer():
            why = "an empty cell" if math.isnan(item) else "a float so large may have lost digits"
            raise CoveyValueError(f"{item} does not fit {self.label} ({why}). Give {self.holds}.")
        return float(item)

    def _whole(self, value: Any) -> int:
        try:
            number = operator.index(bool(value) if isinstance(value, np.bool_) else value)
        except TypeError:
            raise self._misfit(CoveyTypeError, value) from None
        if not self.low <= number <= self.high:
            raise self._misfit(CoveyValueError, value)
        return int(number)


class IdField(IntField):
    """An entity's id."""

    def __init__(self, label: str, bare: Any) -> None:
        super().__init__(label, int)
        self.hint, self.holds = EntityId, "an entity's id (write entity.id, or 0 for nobody)"

    @staticmethod
    def takes(bare: Any, extras: tuple[object, ...]) -> bool:
        return Mark.ENTITY_ID in extras


class NamedField(IntField):
    """A number that stands for a name."""

    def __init__(self, label: str, named: Named) -> None:
        super().__init__(label, int)
        self.hint = Annotated[int, named]
        self.holds = f'the number of a name (write {named.number_of.__name__}("name"))'


class BoolField(IntField):
    """True or False, for which 1 and 0 will do."""

    value_type = bool
    is_real = _cells_check = False

    def __init__(self, label: str, bare: Any) -> None:
        super().__init__(label, int)
        self.hint, self.dtype, self.holds = bool, np.dtype(bool), "True or False"
        self.low, self.high = 0, 1

    @staticmethod
    def takes(bare: Any, extras: tuple[object, ...]) -> bool:
        return _is_among(bare, bool, np.bool_)

    def fit(self, value: Any) -> Any:
        return value if type(value) is bool else bool(self._whole(value))


def _is_whole(floats: NDArray[Any]) -> Any:
    """Which are whole, and so small that no other whole number rounds to them."""
    exact = 2.0 ** min(np.finfo(floats.dtype).nmant + 1, 63)
    return (floats == np.trunc(floats)) & (np.abs(floats) < exact)


def _is_among(bare: Any, *classes: type) -> bool:
    return isinstance(bare, type) and bare in classes  # A dtype, which is no type, equals one.


class _Items:
    """A column that gives Python numbers, for the types that a memoryview cannot index."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

    def __getitem__(self, row: int) -> Any:
        return self._array.item(row + 0)  # The sum refuses None, which NumPy would take.

    def __setitem__(self, row: int, value: Any) -> None:
        self._array[row] = value


class EnumField(IntField):
    enum: type[Enum]
    _cells_check = False

    def __init__(self, label: str, bare: Any) -> None:
        super().__init__(label, int)
        self.hint = self.value_type = self.from_stored = self.enum = bare
        self.holds = f"a member of {bare.__name__}"
        for member in bare:
            self._whole(member)

    @staticmethod
    def takes(bare: Any, extras: tuple[object, ...]) -> bool:
        return isinstance(bare, type) and issubclass(bare, Enum) and issubclass(bare, int)

    def fit(self, value: Any) -> Any:
        # A flag's class takes any bit, even one beyond the field.
        if type(value) is self.enum and self.low <= value._value_ <= self.high:
            return value
        number = self._whole(value)
        if isinstance(value, Enum) and not isinstance(value, self.enum):
            raise self._misfit(CoveyTypeError, value)
        try:
            return self.enum(number)
        except ValueError:
            raise self._misfit(CoveyValueError, value) from None

    def from_saved(self, column: NDArray[Any], members: dict[str, int]) -> NDArray[Any]:
        return renumbered(column, members, self.enum)

    def _as_meant(self, values: ArrayLike) -> ArrayLike:
        if getattr(getattr(values, "dtype", None), "kind", "O") in "OUT":
            cells = np.asarray(values, dtype=object)
            items = cells.ravel().tolist()
            if set(map(type, items)) == {str}:  # Each name once: 10 times faster than each item.
                numbers = {name: self._item_meant(name) for name in dict.fromkeys(items)}
                return np.array([numbers[name] for name in items]).reshape(cells.shape)
        return super()._as_meant(values)

    def _item_meant(self, item: Any) -> Any:
        if not isinstance(item, str):
            return super()._item_meant(item)
        members, number = self.enum.__members__, 0
        names = filter(None, item.split("|")) if issubclass(self.enum, Flag) else [item]
        for name in map(str.strip, names):
            if name not in members:
                raise CoveyValueError(
                    f'"{name}" does not fit {self.label}, which holds {self.holds} '
                    f"({', '.join(members)}).{suggest(name, members)}"
                )
            number |= members[name].value
        return number

    def _telling(self, column: NDArray[Any]) -> list[Any]:
        return list(np.unique(column).tolist())


def renumbered(column: NDArray[Any], members: dict[str, int], enum: type[Enum]) -> NDArray[Any]:
    """Return today's numbers of the members of these names. A renamed member keeps its number."""
    is_flag, today = issubclass(enum, Flag), enum.__members__
    taken = {today[name].value for name in members if name in today}
    free = {member.value for member in enum} - taken
    result = column & ~sum(members.values()) if is_flag else column.copy()
    for name, number in members.items():
        held = column & number != 0 if is_flag else column == number
        if name in today:
            number = today[name].value
        elif number not in free and held.any():
            raise FormatError(
                f"It holds {enum.__name__}.{name}, which is no member now. "
                "Keep the old name in the enum, as an alias."
            )
        result[held] = result[held] | number if is_flag else number
    return result
