"""A class's fields and their defaults: taking an instance apart, and making one from fields."""

from __future__ import annotations

import dataclasses
import dis
import inspect
import types
from collections.abc import Callable
from functools import partial
from typing import Any

from covey.behaviours.behaviour import Behaviour
from covey.core.copying import Copier, is_plain, state_slots
from covey.core.errors import FormatError
from covey.core.hints import transient_fields
from covey.core.packed import layout_of
from covey.persist.classes import is_own
from covey.persist.kinds import extended

Default = Callable[[Any], Any]
"""Makes a field's default, given the instance so far."""

_ABSENT: Any = object()
_WIRING = frozenset({"__orig_class__", *state_slots(Behaviour)})
_OWN_VALUES = frozenset({"Die", "Dying", "Restored", "Rng"})


def has_fields(cls: type) -> bool:
    """Return whether an instance is nothing but named fields, so that a `Blueprint` covers it."""
    if is_own(cls) and not cls.__module__.startswith(("covey.app", "covey.kit")):
        return cls.__name__ in _OWN_VALUES
    return is_named_tuple(cls) or is_plain(cls)


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


class Blueprint:
    """The fields of a dataclass, attrs class, packed class, named tuple or plain class."""

    def __init__(self, cls: type) -> None:
        self.cls = cls
        self.transient = transient_fields(cls)
        self.is_tuple = is_named_tuple(cls)
        self._slots = [name for name in state_slots(cls) if name not in _WIRING]
        self._left_out = self.transient | _WIRING
        declared = _declared(cls)
        self.is_strict = declared is not None
        """Whether the class lists its fields. A plain class's are what its `__init__` sets."""
        self.defaults = _set_by_init(cls) if declared is None else declared
        """Every field in order, transient ones included, with what makes its default, or None."""
        self.fields = [name for name in self.defaults if name not in self.transient]
        """Those that are saved. An instance may lack some, and may have others."""
        self.is_open = cls.__dictoffset__ != 0 and not self.is_tuple
        found = extended(cls)
        base: Any = object if found is None else found[0]
        self._base = base
        # A packed class's own __setattr__ checks the value; any other is the user's, or frozen.
        self.set: Callable[[Any, str, Any], None] = setattr if layout_of(cls) else base.__setattr__

    def read(self, value: Any) -> dict[str, Any]:
        """Return all of an instance's state by name, declared or not, but no transient field."""
        if self.is_tuple:
            found = dict(zip(value._fields, value, strict=True))
        else:
            found = {
                name: item
                for name in self._slots
                if (item := getattr(value, name, _ABSENT)) is not _ABSENT
            }
            if self.is_open:
                found.update(vars(value))
        for name in self._left_out:
            found.pop(name, None)
        return found

    def accepts(self, name: str) -> bool:
        """Return whether an instance can hold this name as data, and not as machinery."""
        if self.is_tuple:
            return name in self.defaults
        if name in self._slots:
            return True
        # Setting a name that the class guards, such as __class__ or a property, would run code.
        guard = next((vars(base)[name] for base in self.cls.__mro__ if name in vars(base)), None)
        return self.is_open and not hasattr(type(guard), "__set__")

    def build(self, fields: dict[str, Any]) -> Any:
        """Return an instance with these fields and defaults for the rest, without `__init__`."""
        return self.fill(self.blank(), fields, [n for n in self.defaults if n not in fields])

    def blank(self) -> Any:
        """Return an instance with no field set; None for a named tuple, which is made whole."""
        return None if self.is_tuple else self._base.__new__(self.cls)

    def fill(self, blank: Any, fields: dict[str, Any], defaulted: list[str]) -> Any:
        """Give a blank these fields, and the defaults of those named. Return the instance."""
        if self.is_tuple:
            fields = {**fields, **{name: self.default(name, None) for name in defaulted}}
            return tuple.__new__(self.cls, [fields[name] for name in self.defaults])
        for name, item in fields.items():
            if self.accepts(name):
                self.set(blank, name, item)
            elif self.is_open and not name.startswith("__"):
                vars(blank)[name] = item
            else:
                raise FormatError(f'{self.cls.__name__} cannot have a field "{name}".')
        for name in defaulted:
            item = self.default(name, blank)
            if self.accepts(name):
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


def _constant(value: Any) -> Default:
    return lambda instance: value


def _called(factory: Callable[[], Any]) -> Default:
    return lambda instance: factory()


def _declared(cls: Any) -> dict[str, Default | None] | None:
    found: dict[str, Default | None] = {}
    if is_named_tuple(cls):
        known = cls._field_defaults
        return {name: _constant(known[name]) if name in known else None for name in cls._fields}
    if hasattr(cls, "__attrs_attrs__"):
        for attribute in cls.__attrs_attrs__:
            default = attribute.default
            if hasattr(default, "takes_self"):
                factory = default.factory
                found[attribute.name] = factory if default.takes_self else _called(factory)
            else:
                found[attribute.name] = None if repr(default) == "NOTHING" else _constant(default)
    elif hasattr(cls, "__dataclass_fields__"):
        for field in dataclasses.fields(cls):
            if field.default_factory is not dataclasses.MISSING:
                found[field.name] = _called(field.default_factory)
            else:
                missing = field.default is dataclasses.MISSING
                found[field.name] = None if missing else _constant(field.default)
    else:
        return None
    for name in sorted(transient_fields(cls) - found.keys()):
        found[name] = _constant(getattr(cls, name, None))
    return found


def _set_by_init(cls: type) -> dict[str, Default | None]:
    """Return the attributes that a plain class's `__init__` methods assign to `self`."""
    names: dict[str, None] = {}
    for base in reversed(cls.__mro__):
        init = inspect.unwrap(vars(base).get("__init__", object))
        if isinstance(init, types.FunctionType) and init.__code__.co_argcount:
            me, loaded = init.__code__.co_varnames[0], None
            for step in dis.get_instructions(init):
                if step.opname == "STORE_ATTR" and loaded == me:
                    names[step.argval] = None
                if step.opname != "EXTENDED_ARG":  # Python 3.13 may load two names in one step.
                    pair = isinstance(step.argval, tuple) and step.argval
                    loaded = step.argval[-1] if pair else step.argval
    names.update(dict.fromkeys(sorted(transient_fields(cls))))
    try:
        parameters = dict(inspect.signature(cls).parameters)
    except (TypeError, ValueError):
        parameters = {}
    needs_arguments = any(
        each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        for each in parameters.values()
    )
    found: dict[str, Default | None] = {}
    for name in names:
        shared = getattr(cls, name, _ABSENT)
        if isinstance(shared, property):
            continue
        if shared is not _ABSENT and not isinstance(shared, types.MemberDescriptorType):
            found[name] = _constant(shared)
        elif name in parameters and parameters[name].default is not inspect.Parameter.empty:
            found[name] = _called(partial(Copier().copy, parameters[name].default))
        elif not needs_arguments and name not in transient_fields(cls):
            found[name] = _called(partial(_from_fresh, cls, name))
        else:
            found[name] = None
    return found


def _from_fresh(cls: type, name: str) -> Any:
    return getattr(cls(), name, None)
