"""Taking an instance apart into its fields for a save, and making one from them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

from covey.behaviours.behaviour import Behaviour
from covey.core.components.packed import layout_of
from covey.core.entities.properties import Property
from covey.core.errors import FormatError
from covey.core.events.signals import Signal
from covey.core.reflect.attributes import attributes_of, own_picklers
from covey.core.reflect.fields import ABSENT, ClassFields, class_value
from covey.core.rng import Rng
from covey.persist.builtin_codecs import extended
from covey.persist.classes import is_own
from covey.persist.constructors import Constructor, Maker, constructor_of
from covey.persist.type_registry import is_library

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

    def __init__(self, cls: type) -> None:
        super().__init__(cls)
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
