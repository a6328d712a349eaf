"""Fitting fields that were saved by an earlier program to today's class."""

from __future__ import annotations

from types import NoneType
from typing import Any

from covey.core.errors import FormatError, suggest
from covey.core.reflect.fields import ABSENT
from covey.persist.class_schema import ON_START, ClassSchema
from covey.persist.classes import name_of, schema_of
from covey.persist.constructors import Maker, constructor_of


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
        if defaulted or not simple:
            kept = {name: fields[name] for name in names if name not in schema.transient}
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
