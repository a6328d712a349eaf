"""Fields that hold a member of an IntEnum or an IntFlag, as its number."""

from __future__ import annotations

from enum import Enum, Flag
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey.core.components.fields.numbers import IntField
from covey.core.errors import CoveyTypeError, CoveyValueError, FormatError, suggest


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
