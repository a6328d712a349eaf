"""Recipes: values as a file gives them, checked, and made anew for each spawn."""

from __future__ import annotations

import dataclasses
import importlib
import typing
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

from covey.ecs.components.layout import has_initialiser
from covey.ecs.components.packed import layout_of
from covey.ecs.entities.entity import Entity
from covey.errors import FormatError
from covey.persist.class_schema import ClassSchema
from covey.scenes.document import Location
from covey.values.fields import field_type
from covey.values.hints import EntityId

_OFTEN_UNIMPORTED = {"Entity": Entity, "EntityId": EntityId}

Find = Callable[[str, Location], Entity]
"""Gives the entity of a name, or raises."""


class Factory:
    """A save restores fields. A scene calls the class as code would, so `__post_init__` runs."""

    def __init__(self, cls: type, find_class: Callable[[str], type | None]) -> None:
        self.cls = cls
        self._find_class = find_class
        self._schema = schema = ClassSchema(cls)
        self.transient = schema.transient
        attributes = schema.fields if schema.is_strict else [*schema.fields, *schema.annotations]
        self._later = {
            name
            for name in attributes
            if name not in schema.parameters and name[0] != "_" and schema.accepts(name)
            if "ClassVar" not in str(self._written(name)[0])
        }
        """Those that `__init__` does not take, which are set after it."""
        names = [*schema.parameters, *sorted(self._later)]
        self.names = [name for name in names if name not in self.transient]
        required = [k for k, v in schema.parameters.items() if v.default is v.empty]
        self.required = [name for name in required if name not in self.transient]
        self._blanks = dict.fromkeys(self.transient.intersection(required))
        layout = layout_of(cls)
        self.packed = {field.name: field for field in layout.fields} if layout else {}
        self._has_code = not has_initialiser(cls) or hasattr(cls, "__post_init__")
        self._made_anew = self.packed.keys() - (layout.constant_defaults() if layout else ())
        self._hints: dict[str, Any] = {}

    def build(self, fields: dict[str, Any]) -> Any:
        if not (self._later or self._blanks):
            return self.cls(**fields)
        made = self.cls(**self._blanks, **{k: v for k, v in fields.items() if k not in self._later})
        for name, value in fields.items():
            if name in self._later:
                self._schema.set(made, name, value)
        return made

    def runs_code(self, given: Collection[str]) -> bool:
        """Whether the user's code has a part in making a packed instance of these fields."""
        return self._has_code or not self._made_anew.issubset(given)

    def hint(self, name: str) -> Any:
        """Return a field's type. Raises whatever evaluating its annotation raises."""
        if name not in self._hints:
            written, owner = self._written(name)
            hint = field_type(written, owner, partial(self._supply, owner))
            self._hints[name] = hint.type if isinstance(hint, dataclasses.InitVar) else hint
        return self._hints[name]

    def _written(self, name: str) -> tuple[Any, type]:
        """Return a field's annotation and the class that has it; failing that, a default's type."""
        if written := self._schema.argument_annotation(name):
            return written
        parameter = self._schema.parameters.get(name)
        default = parameter.default if parameter else getattr(self.cls, name, None)
        known = default is not None and not callable(default)
        # An int default often stands in a field that takes any number.
        return (type(default) if known and type(default) is not int else Any), self.cls

    def _supply(self, owner: type, name: str) -> Any:
        """Find a name that was defined in a function, or imported only for the type checker."""
        if name == "pygame":
            return importlib.import_module("pygame")
        if name == owner.__name__:
            return owner
        return self._find_class(name) or _OFTEN_UNIMPORTED.get(name) or getattr(typing, name, None)


class Recipe:
    """How to make one value."""

    weight = 1
    """The number of values that it makes."""
    refers = False
    """Whether it names an entity, and so cannot be made before the spawn."""
    varies = False
    """Whether the user's code has a part in it, so that two spawns may differ."""
    lack: tuple[Location, str] | None = None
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

    def __init__(self, name: str, location: Location, *, as_id: bool) -> None:
        self._name = name
        self._location = location
        self._as_id = as_id

    def make(self, find: Find) -> Any:
        entity = find(self._name, self._location)
        return entity.id if self._as_id else entity


class Joined(Recipe):
    """What a function makes of a list of parts: a container, a vector, a taught class."""

    def __init__(
        self,
        join: Callable[[list[Any]], Any],
        parts: Sequence[Recipe],
        label: str,
        location: Location,
    ) -> None:
        self._join = join
        self._parts = parts
        self._label = label
        self._location = location
        self._hold(parts)

    def make(self, find: Find) -> Any:
        parts = [part.make(find) for part in self._parts]
        try:
            return self._join(parts)
        except Exception as error:
            raise _refused(self._label, error, self._location) from error


class Instance(Recipe):
    """An instance of a class with fields, of which these are given."""

    def __init__(self, factory: Factory, fields: dict[str, Recipe], location: Location) -> None:
        self.factory = factory
        self.fields = fields
        self.location = location
        self._constants = {k: v.value for k, v in fields.items() if isinstance(v, Constant)}
        self._others = [(k, v) for k, v in fields.items() if not isinstance(v, Constant)]
        for name in factory.required:
            if name not in fields:
                self.lack = self.lack or (location, f"{factory.cls.__name__}.{name}")
        self.varies = factory.runs_code(fields)
        self._hold(list(fields.values()))

    def over(self, base: Recipe | None) -> Instance:
        """Return these fields on top of those of `base`; nested instances merge in the same way."""
        if not isinstance(base, Instance) or base.factory is not self.factory:
            return self
        fields = dict(base.fields)
        for name, recipe in self.fields.items():
            fields[name] = recipe.over(fields.get(name)) if isinstance(recipe, Instance) else recipe
        return Instance(self.factory, fields, self.location)

    def make(self, find: Find) -> Any:
        fields = self._constants
        if self._others:
            fields = fields | {name: recipe.make(find) for name, recipe in self._others}
        try:
            return self.factory.build(fields)
        except Exception as error:
            raise _refused(self.factory.cls.__name__, error, self.location) from error


def no_entities(name: str, location: Location) -> Entity:
    """The `Find` for a recipe that names none."""
    raise location.error("An entity cannot be named here.")


def _refused(label: str, error: Exception, location: Location) -> FormatError:
    return location.error(f"No {label} can be made of this ({type(error).__name__}: {error}).")
