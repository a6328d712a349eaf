"""A class's fields as a save has them, and fitting those of an earlier program to today's class."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import cache, cached_property
from types import NoneType
from typing import Any

from covey.behaviours.behaviour import Behaviour
from covey.ecs.components.packed import layout_of
from covey.ecs.entities.properties import Property
from covey.ecs.events.signals import Signal
from covey.errors import FormatError, suggest
from covey.maths.rng import Rng
from covey.persist.builtin_codecs import extended
from covey.persist.classes import is_library, is_own, name_of, schema_of
from covey.persist.constructors import Constructor, Maker, constructor_of
from covey.values.attributes import attributes_of, own_picklers
from covey.values.fields import ABSENT, ClassFields, class_value

ON_START = ("on_start",)
_WIRING = frozenset({"__orig_class__", *attributes_of(Behaviour).slots})


def has_fields(cls: type) -> bool:
    """Return whether an instance is nothing but named fields, so that a `ClassSchema` covers it."""
    attributes = attributes_of(cls)
    if attributes.is_tuple:
        return True
    if is_own(cls) and not (dataclasses.is_dataclass(cls) or layout_of(cls) or cls is Rng):
        return False
    # A library's class that pickles itself has attributes that are the library's own affair.
    private = any(is_own(base) or is_library(base.__module__) for base in own_picklers(cls))
    return attributes.is_pure and not private and not issubclass(cls, Signal | Property)


class ClassSchema(ClassFields):
    """A class's fields as a save has them, with the ways to read and to set them."""

    def __init__(self, cls: type, drops_fields: bool = False) -> None:
        super().__init__(cls)
        self.drops_fields = drops_fields
        self.left_out = self.transient | _WIRING
        found = extended(cls)
        base: Any = object if found is None else found[0]
        self._base = base
        # A packed class's own __setattr__ checks the value; any other is the user's, or frozen.
        self.set: Callable[[Any, str, Any], None] = setattr if layout_of(cls) else base.__setattr__

    @cached_property
    def constructor(self) -> Constructor:
        return constructor_of(self.cls)

    @cached_property
    def extras(self) -> list[str]:
        """The attributes that a constructor assigns beside the fields, as `__post_init__` may."""
        beside = (n for n in self.constructor.assigned if n not in self.defaults)
        return [name for name in beside if name not in self.left_out and self.accepts(name)]

    @cached_property
    def started(self) -> list[str]:
        """The other attributes that a behaviour's `on_start` assigns, and its `on_bind` may not."""
        if Behaviour not in self.cls.__mro__:
            return []
        given = {*self.defaults, *self.extras, *self.left_out}
        given |= constructor_of(self.cls, ("on_bind",)).always
        names = (n for n in constructor_of(self.cls, ON_START).assigned if n not in given)
        return [n for n in names if self.accepts(n) and class_value(self.cls, n) is ABSENT]

    def declared(self, present: tuple[str, ...]) -> list[str]:
        """Return what a file needs to tell a new attribute from one that an instance lacked."""
        return self.fields + [name for name in self.extras + self.started if name not in present]

    def read(self, value: Any) -> dict[str, Any]:
        """Return all of an instance's state by name, declared or not, but no transient field."""
        found = self.attributes.stored(value)
        for name in self.left_out:
            found.pop(name, None)
        return found

    def blank(self) -> Any:
        """Return an instance with no field set; None for a named tuple, which is made whole."""
        return None if self.is_tuple else self._base.__new__(self.cls)

    def fill(
        self, blank: Any, fields: dict[str, Any], defaulted: list[str], makers: dict[str, Maker]
    ) -> Any:
        """Give a blank these fields, and the defaults of those named. Return the instance."""
        if self.is_tuple:
            fields = {**fields, **{name: self.default(name, None) for name in defaulted}}
            blank = tuple.__new__(self.cls, [fields.pop(name) for name in self.defaults])
            defaulted = []
        for name, item in fields.items():
            if self.accepts(name):
                self.set(blank, name, item)
            elif self.attributes.has_dict and not name.startswith("__"):
                vars(blank)[name] = item
            else:
                raise FormatError(f'{self.cls.__name__} cannot have a field "{name}".')
        fresh = cache(lambda: self.cls()) if makers else self.cls
        for name in defaulted:
            item = makers[name](fresh) if name in makers else self.default(name, blank)
            if item is not ABSENT and self.accepts(name):
                self.set(blank, name, item)
        return blank

    def default(self, name: str, instance: Any) -> Any:
        make = self.defaults[name]
        if make is not None:
            return make(instance)
        if name in self.transient:
            return None
        raise FormatError(
            f"It has no {self.cls.__name__}.{name}, and that field has no default. Give it one, or "
            "supply it with @covey.persist.schema(version=..., migrate=...)."
        )


def check_version(cls: type, version: int) -> None:
    if version > schema_of(cls).version:
        raise FormatError(
            f"Its {name_of(cls)} is version {version}, and this program's is version "
            f"{schema_of(cls).version}. Open it with the later program that saved it."
        )


def migrates(cls: type, version: int) -> bool:
    declared = schema_of(cls)
    return version < declared.version and declared.migrate is not None


def migrated(cls: type, version: int, data: Any) -> Any:
    """Return what the class's `migrate` makes of data of this version; the same if none is due."""
    migrate = schema_of(cls).migrate
    if migrate is None or not migrates(cls, version):
        return data
    try:
        return migrate(version, data)
    except Exception as error:
        raise FormatError(
            f"The migrate of {cls.__name__} raised {error!r} for version {version}."
        ) from error


class Upgrade:
    """Fills instances of one class from the fields that one version of it had."""

    def __init__(self, schema: ClassSchema, version: int, declared: list[str]) -> None:
        check_version(schema.cls, version)
        self._schema = schema
        self._version = version
        self._declared = set(declared)
        self._migrates = migrates(schema.cls, version)
        self._dropped: set[str] = set()
        self._plans: dict[tuple[str, ...], tuple[list[str], dict[str, Maker], bool]] = {}

    def fill(self, blank: Any, fields: dict[str, Any]) -> Any:
        schema = self._schema
        if self._migrates:
            fields = migrated(schema.cls, self._version, fields)
            if not isinstance(fields, dict) or not all(type(name) is str for name in fields):
                raise FormatError(
                    f"The migrate of {schema.cls.__name__} must return the fields as a dict by "
                    f"name, but it returned {fields!r}."
                )
        names = tuple(fields)
        if names not in self._plans:
            simple = not schema.is_tuple and all(map(schema.accepts, names))
            defaulted = self.defaulted(names)
            self._plans[names] = defaulted, self.makers(names, defaulted), simple
        defaulted, makers, simple = self._plans[names]
        if defaulted or self._dropped or not simple:
            left_out = schema.transient | self._dropped
            kept = {name: fields[name] for name in names if name not in left_out}
            return schema.fill(blank, kept, defaulted, makers)
        for name, value in fields.items():
            schema.set(blank, name, value)
        return blank

    def start(self, behaviour: Any) -> None:
        """Give a started behaviour each attribute that `on_start` has gained, or refuse."""
        schema = self._schema
        if new := [name for name in schema.started if name not in self._declared]:
            on_start, saved = constructor_of(schema.cls, ON_START), schema.read(behaviour)
            for name in new:
                if name not in saved and name in on_start.always:
                    schema.set(behaviour, name, on_start.maker(name, saved, ABSENT)(schema.cls))

    def defaulted(self, names: tuple[str, ...]) -> list[str]:
        """Return the fields that take their default beside these. Refuse one that has gone."""
        schema = self._schema
        cls = schema.cls.__name__
        # A field that the class had then, and this instance had not, was unset: it stays so.
        may_be_unset = self._declared if not self._migrates and self._allows_unset() else ()
        defaulted = [
            name
            for name in schema.defaults
            if name in schema.transient or (name not in names and name not in may_be_unset)
        ]
        defaulted += [n for n in schema.extras if n not in names and n not in self._declared]
        for name in names:
            gone = name in self._declared or not schema.attributes.has_dict
            if name in schema.defaults or name in schema.extras or not gone:
                continue
            if schema.is_strict or self._may_be_renamed(name, names, defaulted):
                if name not in self._declared and schema.accepts(name):
                    continue  # A slot that is no field.
                if schema.drops_fields and {*defaulted} <= self._declared | schema.transient:
                    self._dropped.add(name)
                    continue
                raise FormatError(
                    f'It has a field "{name}", which {cls} has not (it has '
                    f"{', '.join(schema.fields) or 'none'}).{suggest(name, schema.fields)} "
                    "Rename or drop it with @covey.persist.schema(version=..., migrate=...)."
                )
        return defaulted

    def makers(self, names: tuple[str, ...], defaulted: list[str]) -> dict[str, Maker]:
        """Return what makes each new attribute that a constructor has a hand in, or refuse it."""
        schema, constructor = self._schema, self._schema.constructor

        def may_change(name: str) -> bool:
            return not isinstance(self._in_class_body(name), int | float | str | NoneType)

        return {
            name: constructor.maker(name, names, self._in_class_body(name))
            for name in defaulted
            if name not in self._declared and name not in schema.transient
            if name in constructor.assigned or (name in constructor.changed and may_change(name))
        }

    def _in_class_body(self, name: str) -> Any:
        value = getattr(self._schema.cls, name, ABSENT)
        return ABSENT if hasattr(value, "__get__") else value

    def _may_be_renamed(self, gone: str, names: tuple[str, ...], defaulted: list[str]) -> bool:
        """Return whether a plain class has an attribute in place of one that it no longer sets."""
        schema = self._schema
        if self._migrates or gone not in self._declared:
            return False
        guard = getattr(schema.cls, gone, None)
        if isinstance(guard, property) and guard.fset is not None:
            return True
        # One in the class body would stand in for it as quietly as a default.
        in_body = (name for name in vars(schema.cls) if not name.startswith("_") and name.islower())
        others = [name for name in in_body if not callable(self._in_class_body(name))]
        others = [name for name in others if self._in_class_body(name) is not ABSENT]
        return bool({*defaulted, *others} - schema.transient - self._declared - {*names})

    def _allows_unset(self) -> bool:
        return not self._schema.is_tuple and self._schema.set is not setattr
