"""`Property`: a named value that an entity's behaviours share without knowing each other."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Collection
from typing import Any, Generic, TypeVar

import numpy as np

from covey.ecs.storage.sections import SectionState
from covey.ecs.storage.side_tables import SideTable
from covey.errors import CoveyTypeError
from covey.values.copying import Copier

T = TypeVar("T")


class Property(Generic[T]):
    """One value of a fixed type. Get it from `entity.prop(name, default)`."""

    __slots__ = ("_kind", "_name", "_value")

    def __init__(self, name: str, value: T) -> None:
        self._name = name
        self._kind: type = float if type(value) is np.float64 else value.__class__
        self._value = value

    @property
    def value(self) -> T:
        """The value. A new one must have the first default's type; an int will do for a float."""
        return self._value

    @value.setter
    def value(self, value: T) -> None:
        self._value = value if type(value) is self._kind else self._fit(value, "value")

    def _fit(self, value: Any, role: str) -> Any:
        kind = self._kind
        if type(value) is not bool or kind not in (int, float):
            if isinstance(value, kind):
                return value
            if kind in (int, float) and isinstance(value, int | np.integer):
                return kind(value)
        article = "an" if kind.__name__[0] in "aeioAEIO" else "a"
        raise CoveyTypeError(
            f'Property "{self._name}" holds {article} {kind.__name__}, so its {role} cannot be '
            f"the {type(value).__name__} {reprlib.repr(value)}. The first default sets the type."
        )

    def __repr__(self) -> str:
        return f"Property({self._name!r}, {self._value!r})"


def property_state(prop: Property[Any]) -> tuple[str, type, Any]:
    """Return a property's name, type and value."""
    return prop._name, prop._kind, prop._value


def set_property_state(prop: Property[Any], name: str, kind: type, value: Any) -> None:
    prop._name, prop._kind, prop._value = name, kind, value


Held = dict[int, dict[str, Property[Any]]]


class Properties(SideTable):
    """Each entity's properties, by name."""

    section = "properties"

    def __init__(self, has_side_data: set[int]) -> None:
        super().__init__(has_side_data)
        self.by_id: Held = {}

    def get(self, id: int, name: str, default: T) -> Property[T]:
        if not isinstance(name, str):
            raise CoveyTypeError(f"A property's name is a str, not {name!r}.")
        found = self.by_id.get(id, {}).get(name)
        if found is None:
            found = Property(name, Copier().copy(default))
            self.has_side_data.add(id)
            self.by_id.setdefault(id, {})[name] = found
        else:
            found._fit(default, "default")
        return found

    def forget(self, id: int) -> None:
        self.by_id.pop(id, None)

    def snapshot_state(self) -> SectionState | None:
        by_id = {id: dict(named) for id, named in self.by_id.items()}
        return SectionState(by_id) if by_id else None

    def prepare_section(self, state: SectionState | None) -> Callable[[], object]:
        def commit() -> None:
            self.by_id = state.values if state else {}
            self.has_side_data.update(self.by_id)

        return commit

    def ids(self) -> Collection[int]:
        return self.by_id
