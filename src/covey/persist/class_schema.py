"""A class's fields and their defaults: taking an instance apart, and making one from fields."""

from __future__ import annotations

import dataclasses
import dis
import inspect
import types
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from covey.behaviours.behaviour import Behaviour
from covey.core.components.packed import layout_of
from covey.core.entities.properties import Property
from covey.core.errors import FormatError
from covey.core.events.signals import Signal
from covey.core.reflect.copying import Copier
from covey.core.reflect.hints import transient_fields
from covey.core.reflect.introspection import is_pure, own_picklers, slot_reader, state_slots
from covey.core.rng import Rng
from covey.persist.builtin_codecs import extended
from covey.persist.classes import is_own
from covey.persist.type_registry import is_library

Default = Callable[[Any], Any]
"""Makes a field's default, given the instance so far."""

_ABSENT: Any = object()
_WIRING = frozenset({"__orig_class__", *state_slots(Behaviour)})
_CACHED_HASH = "_attrs_cached_hash"
"""Where attrs keeps a hash, which holds in one process only."""


def has_fields(cls: type) -> bool:
    """Return whether an instance is nothing but named fields, so that a `ClassSchema` covers it."""
    if is_named_tuple(cls):
        return True
    if is_own(cls) and not (dataclasses.is_dataclass(cls) or layout_of(cls) or cls is Rng):
        return False
    # A library's class that pickles itself has attributes that are the library's own affair.
    private = any(is_own(base) or is_library(base.__module__) for base in own_picklers(cls))
    return is_pure(cls) and not private and not issubclass(cls, Signal | Property)


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


class ClassSchema:
    """The fields of a dataclass, attrs class, packed class, named tuple or plain class."""

    def __init__(self, cls: type) -> None:
        self.cls = cls
        self.transient = _transient(cls)
        self.is_tuple = is_named_tuple(cls)
        self._slots = [name for name in state_slots(cls) if name not in _WIRING]
        self._read_slot = slot_reader(cls)
        self._left_out = self.transient | _WIRING
        declared = _declared(cls)
        self.is_strict = declared is not None
        """Whether the class lists its fields. A plain class's are what its `__init__` sets."""
        self.defaults = _set_by_init(cls) if declared is None else declared
        """Every field in order, transient ones included, with what makes its default, or None."""
        self.fields = [name for name in self.defaults if name not in self.transient]
        """Those that are saved. An instance may lack some, and may have others."""
        self.is_open = cls.__dictoffset__ != 0
        found = extended(cls)
        base: Any = object if found is None else found[0]
        self._base = base
        # A packed class's own __setattr__ checks the value; any other is the user's, or frozen.
        self.set: Callable[[Any, str, Any], None] = setattr if layout_of(cls) else base.__setattr__

    def read(self, value: Any) -> dict[str, Any]:
        """Return all of an instance's state by name, declared or not, but no transient field."""
        found = dict(zip(value._fields, value, strict=True)) if self.is_tuple else {}
        for name in self._slots:
            if (item := self._read_slot(value, name, _ABSENT)) is not _ABSENT:
                found[name] = item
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

    def blank(self) -> Any:
        """Return an instance with no field set; None for a named tuple, which is made whole."""
        return None if self.is_tuple else self._base.__new__(self.cls)

    def fill(self, blank: Any, fields: dict[str, Any], defaulted: list[str]) -> Any:
        """Give a blank these fields, and the defaults of those named. Return the instance."""
        if self.is_tuple:
            fields = {**fields, **{name: self.default(name, None) for name in defaulted}}
            blank = tuple.__new__(self.cls, [fields.pop(name) for name in self.defaults])
            defaulted = []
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
    for name in sorted(_transient(cls) - found.keys()):
        shared = getattr(cls, name, None)
        found[name] = _constant(None if isinstance(shared, types.MemberDescriptorType) else shared)
    return found


def _transient(cls: type) -> frozenset[str]:
    code = getattr(cls.__hash__, "__code__", None)
    return transient_fields(cls).union({_CACHED_HASH}.intersection(code.co_names if code else ()))


@lru_cache(maxsize=1024)
def _uses_of_self(code: types.CodeType) -> tuple[list[str], list[str]]:
    """Return the attributes that a method assigns to its first argument, and those it reads."""
    assigned: list[str] = []
    read: list[str] = []
    me, loaded = code.co_varnames[0], None
    for step in dis.get_instructions(code):
        if loaded == me and step.opname in ("STORE_ATTR", "LOAD_ATTR", "LOAD_METHOD"):
            (assigned if step.opname == "STORE_ATTR" else read).append(step.argval)
        if step.opname != "EXTENDED_ARG":  # Python 3.13 may load two names in one step.
            pair = isinstance(step.argval, tuple) and step.argval
            loaded = step.argval[-1] if pair else step.argval
    return assigned, read


def _assigned_by_init(cls: type) -> dict[str, None]:
    """Return what the `__init__` methods, and the methods that they use, assign to `self`."""
    names: dict[str, None] = {}
    methods = [vars(base).get("__init__", object) for base in reversed(cls.__mro__)]
    followed: set[str] = set()
    for method in methods:
        method = inspect.unwrap(method)
        if isinstance(method, types.FunctionType) and method.__code__.co_argcount:
            assigned, read = _uses_of_self(method.__code__)
            names.update(dict.fromkeys(assigned))
            used = (inspect.getattr_static(cls, n, None) for n in read if n not in followed)
            methods += [each for each in used if isinstance(each, types.FunctionType)]
            followed.update(read)
    return names


def _set_by_init(cls: type) -> dict[str, Default | None]:
    """Return a plain class's fields, with what makes the value that `__init__` would give."""
    names = _assigned_by_init(cls)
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
