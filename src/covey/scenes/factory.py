"""`Factory`: the fields that a scene may give a class, their types, and how an instance is made."""

from __future__ import annotations

import dataclasses
import importlib
import typing
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from covey.core.components.methods import has_initialiser
from covey.core.components.packed import layout_of
from covey.core.entities.entity import Entity
from covey.core.reflect.fields import field_type
from covey.core.reflect.hints import EntityId
from covey.persist.class_schema import ClassSchema

_OFTEN_UNIMPORTED = {"Entity": Entity, "EntityId": EntityId}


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
