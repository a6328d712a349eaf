"""Recipes: values as a file gives them, checked, and made anew for each spawn."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from covey.core.entities.entity import Entity
from covey.core.errors import FormatError
from covey.scenes.factory import Factory
from covey.scenes.place import Place

Find = Callable[[str, Place], Entity]
"""Gives the entity of a name, or raises."""


class Recipe:
    """How to make one value."""

    weight = 1
    """The number of values that it makes."""
    refers = False
    """Whether it names an entity, and so cannot be made before the spawn."""
    varies = False
    """Whether the user's code has a part in it, so that two spawns may differ."""
    lack: tuple[Place, str] | None = None
    """Where a field with no default was left out, and which."""

    def make(self, find: Find) -> Any:
        raise NotImplementedError

    def _hold(self, parts: Sequence[Recipe]) -> None:
        for part in parts:
            self.weight += part.weight
            self.refers |= part.refers
            self.varies |= part.varies
            self.lack = self.lack or part.lack


class Constant(Recipe):
    """An immutable value, which every spawn may share."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def make(self, find: Find) -> Any:
        return self.value


class Reference(Recipe):
    """An entity, or its id, by name."""

    refers = True

    def __init__(self, name: str, place: Place, *, as_id: bool) -> None:
        self._name = name
        self._place = place
        self._as_id = as_id

    def make(self, find: Find) -> Any:
        entity = find(self._name, self._place)
        return entity.id if self._as_id else entity


class Joined(Recipe):
    """What a function makes of a list of parts: a container, a vector, a taught class."""

    def __init__(
        self, join: Callable[[list[Any]], Any], parts: Sequence[Recipe], label: str, place: Place
    ) -> None:
        self._join = join
        self._parts = parts
        self._label = label
        self._place = place
        self._hold(parts)

    def make(self, find: Find) -> Any:
        parts = [part.make(find) for part in self._parts]
        try:
            return self._join(parts)
        except Exception as error:
            raise _refused(self._label, error, self._place) from error


class Instance(Recipe):
    """An instance of a class with fields, of which these are given."""

    def __init__(self, factory: Factory, fields: dict[str, Recipe], place: Place) -> None:
        self.factory = factory
        self.fields = fields
        self.place = place
        self._constants = {k: v.value for k, v in fields.items() if isinstance(v, Constant)}
        self._others = [(k, v) for k, v in fields.items() if not isinstance(v, Constant)]
        for name in factory.required:
            if name not in fields:
                self.lack = self.lack or (place, f"{factory.cls.__name__}.{name}")
        self.varies = factory.runs_code(fields)
        self._hold(list(fields.values()))

    def over(self, base: Recipe | None) -> Instance:
        """Return these fields on top of those of `base`; nested instances merge in the same way."""
        if not isinstance(base, Instance) or base.factory is not self.factory:
            return self
        fields = dict(base.fields)
        for name, recipe in self.fields.items():
            fields[name] = recipe.over(fields.get(name)) if isinstance(recipe, Instance) else recipe
        return Instance(self.factory, fields, self.place)

    def make(self, find: Find) -> Any:
        fields = self._constants
        if self._others:
            fields = fields | {name: recipe.make(find) for name, recipe in self._others}
        try:
            return self.factory.build(fields)
        except Exception as error:
            raise _refused(self.factory.cls.__name__, error, self.place) from error


def no_entities(name: str, place: Place) -> Entity:
    """The `Find` for a recipe that names none."""
    raise place.error("An entity cannot be named here.")


def _refused(label: str, error: Exception, place: Place) -> FormatError:
    return place.error(f"No {label} can be made of this ({type(error).__name__}: {error}).")
