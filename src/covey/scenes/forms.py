"""`Form`: the fields that a scene may give a class, their types, and how an instance is made."""

from __future__ import annotations

import dataclasses
import importlib
import inspect
import typing
from collections.abc import Callable
from typing import Any

from covey.core.components.fields import Field
from covey.core.components.packed import layout_of
from covey.core.entities.entity import Entity
from covey.core.reflect.hints import EntityId, module_names, own_annotations, resolve
from covey.persist.class_schema import ClassSchema

_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
_OFTEN_UNIMPORTED = {"Entity": Entity, "EntityId": EntityId}


class Form:
    """A save restores fields. A scene calls the class as code would, so `__post_init__` runs."""

    def __init__(self, cls: type, find_class: Callable[[str], type | None]) -> None:
        self.cls = cls
        self._find_class = find_class
        self._blueprint = blueprint = ClassSchema(cls)
        self._parameters, self._inits = _parameters(cls, declared=blueprint.is_strict)
        self.transient = blueprint.transient
        self.required = [k for k, v in self._parameters.items() if v.default is v.empty]
        annotated = [name for base in cls.__mro__ for name in own_annotations(base)]
        attributes = blueprint.fields if blueprint.is_strict else [*blueprint.fields, *annotated]
        self._later = {
            name
            for name in attributes
            if name not in self._parameters and name[0] != "_" and blueprint.accepts(name)
            if "ClassVar" not in str(self._written(name)[0])
        }
        """Those that `__init__` does not take, which are set after it."""
        self.names = [
            k for k in [*self._parameters, *sorted(self._later)] if k not in self.transient
        ]
        layout = layout_of(cls)
        self.packed: dict[str, Field] = {f.name: f for f in layout.fields} if layout else {}
        self._hints: dict[str, Any] = {}
        self._blanks = dict.fromkeys(self.transient.intersection(self.required))
        self.required = [name for name in self.required if name not in self._blanks]

    def build(self, fields: dict[str, Any]) -> Any:
        if not (self._later or self._blanks):
            return self.cls(**fields)
        made = self.cls(**self._blanks, **{k: v for k, v in fields.items() if k not in self._later})
        for name, value in fields.items():
            if name in self._later:
                self._blueprint.set(made, name, value)
        return made

    def hint(self, name: str) -> Any:
        """Return a field's type. Raises whatever evaluating its annotation raises."""
        if name not in self._hints:
            hint = self._resolve(*self._written(name))
            self._hints[name] = hint.type if isinstance(hint, dataclasses.InitVar) else hint
        return self._hints[name]

    def _written(self, name: str) -> tuple[Any, type]:
        """Return a field's annotation and the class that has it; failing that, a default's type."""
        for base in self.cls.__mro__:
            annotations = own_annotations(base)
            if base in self._inits:
                annotations = annotations | self._inits[base]
            if name in annotations:
                return annotations[name], base
        parameter = self._parameters.get(name)
        default = parameter.default if parameter else getattr(self.cls, name, None)
        known = default is not None and not isinstance(default, type) and not callable(default)
        # An int default often stands in a field that takes any number.
        return (type(default) if known and type(default) is not int else Any), self.cls

    def _resolve(self, written: Any, owner: type) -> Any:
        # What the module lacks was defined in a function, or imported only for the type checker.
        extra = {k: v for k, v in vars(owner).items() if isinstance(v, type)}
        while True:
            try:
                return resolve(written, module_names(owner), extra)
            except NameError as error:
                name = error.name or ""
                found = None if name in extra else self._supply(name, owner)
                if found is None:
                    raise
                extra[name] = found

    def _supply(self, name: str, owner: type) -> Any:
        if name == "pygame":
            return importlib.import_module("pygame")
        if name == owner.__name__:
            return owner
        return self._find_class(name) or _OFTEN_UNIMPORTED.get(name) or getattr(typing, name, None)


def _parameters(
    cls: type, *, declared: bool
) -> tuple[dict[str, inspect.Parameter], dict[type, dict[str, Any]]]:
    """Return what the class takes by name, and the annotations of hand-written `__init__`s."""
    try:
        own = list(inspect.signature(cls).parameters.values())
    except (TypeError, ValueError):
        own = []
    found = {each.name: each for each in own if each.kind in _NAMED}
    inits: dict[type, dict[str, Any]] = {}
    for base in cls.__mro__:
        init = vars(base).get("__init__")
        if not inspect.isfunction(init):
            continue
        taken = list(inspect.signature(init).parameters.values())[1:]
        if not declared or not own_annotations(base):
            inits[base] = {p.name: p.annotation for p in taken if p.annotation is not p.empty}
        found = found | {p.name: p for p in taken if p.kind in _NAMED and p.name not in found}
        if all(each.kind is not each.VAR_KEYWORD for each in taken):
            break  # With **keywords, it hands the rest on to its base.
    return found, inits
