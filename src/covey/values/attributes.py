"""Where the instances of a class keep their state.

Whatever copies, saves, compares or shows a value asks `attributes_of`, so that they all agree.
"""

from __future__ import annotations

import dataclasses
import struct
import types
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from covey.values.hints import transient_fields
from covey.values.introspection import HEAP_TYPE, is_named_tuple

EMPTY: Any = object()
"""Stands for a slot that holds nothing."""

_NO_INSTANCES = 1 << 7
_PICKLE_METHODS = ("__reduce_ex__", "__reduce__", "__getstate__")
_CACHED_HASH = "_attrs_cached_hash"
"""Where attrs keeps a hash, which holds in one process only."""


class Attributes:
    """One class's slots and `__dict__`, and how to read and set them without running its code."""

    # It holds no reference to the class, which is its key in a weak dict.
    def __init__(self, cls: type) -> None:
        self.slots = tuple(
            name
            for base in reversed(cls.__mro__)
            if "__covey_wiring__" not in vars(base)
            for name in _own_slots(base)
        )
        """Those that hold state. A class that sets `__covey_wiring__` says that its own do not."""
        self.has_dict = cls.__dictoffset__ != 0
        code = getattr(cls.__hash__, "__code__", None)
        hashed = {_CACHED_HASH} & set(code.co_names if code else ())
        self.transient = transient_fields(cls) | hashed
        """The attributes that are not state."""
        self.guarded = {
            name
            for base in cls.__mro__[:-1]
            for name, member in vars(base).items()
            if hasattr(type(member), "__set__")
        }
        """Those with a descriptor. One that keeps its value under its own name has had its say."""
        self.is_pure = _is_pure(cls)
        """Whether an instance is nothing but its `__dict__` and slots."""
        self.is_plain = self.is_pure and not own_picklers(cls)
        """Whether it is pure, and leaves pickling to Python."""
        self.is_tuple = is_named_tuple(cls)
        self.is_frozen = (
            issubclass(cls, tuple)
            or getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
            or getattr(cls.__setattr__, "__name__", "") == "_frozen_setattrs"  # Of attrs.
        )
        self.read: Callable[[Any, str, Any], Any] = (
            _read_slot if hasattr(cls, "__getattr__") else getattr
        )
        # Where no __setattr__ in Python is in the way, setattr is twice as fast.
        native = isinstance(cls.__setattr__, types.WrapperDescriptorType)
        self.store: Callable[[Any, str, Any], None] = setattr if native else object.__setattr__

    def stored(self, value: Any) -> dict[str, Any]:
        """Return an instance's attributes: a named tuple's fields, the slots, then `__dict__`."""
        found = dict(zip(value._fields, value, strict=True)) if self.is_tuple else {}
        for name in self.slots:
            if (item := self.read(value, name, EMPTY)) is not EMPTY:
                found[name] = item
        if self.has_dict:
            found.update(object.__getattribute__(value, "__dict__"))
        return found

    def state(self, value: Any) -> dict[str, Any]:
        """Return those of an instance's attributes that are not transient."""
        found = self.stored(value)
        for name in self.transient:
            found.pop(name, None)
        return found

    def assign(self, target: Any, source: Any) -> None:
        """Give `target` the very attributes that `source` has, and no others."""
        for name in self.slots:
            if (item := self.read(source, name, EMPTY)) is not EMPTY:
                self.store(target, name, item)
            elif self.read(target, name, EMPTY) is not EMPTY:
                object.__delattr__(target, name)
        if self.has_dict:
            ours, theirs = vars(target), vars(source)
            if [*ours] != [*theirs]:
                ours.clear()
            ours.update(theirs)


_known: WeakKeyDictionary[type, Attributes] = WeakKeyDictionary()


def attributes_of(cls: type) -> Attributes:
    """Return the description of a class. It does not follow later edits of the class."""
    found = _known.get(cls)
    if found is None:
        found = _known[cls] = Attributes(cls)
    return found


def own_picklers(cls: type) -> list[type]:
    """Return the classes among `cls` and its bases that have their own way to be copied."""
    if dataclasses.is_dataclass(cls) or hasattr(cls, "__attrs_attrs__"):
        return []
    return [base for base in cls.__mro__[:-1] if vars(base).keys() & _PICKLE_METHODS]


def native_base(cls: type) -> Any:
    """Return the built-in or extension type that makes the instances."""
    return next(
        base
        for base in cls.__mro__
        if isinstance(vars(base).get("__new__"), types.BuiltinFunctionType)
    )


def is_own_dict(value: Any) -> bool:
    """Return whether a dict's items are its attributes, after `self.__dict__ = self`."""
    return type(value).__dictoffset__ != 0 and vars(value) is value


def _read_slot(instance: Any, name: str, default: Any) -> Any:
    """As `getattr`, but no `__getattr__` may make up a value for an empty slot."""
    try:
        return object.__getattribute__(instance, name)
    except AttributeError:
        return default


def _own_slots(cls: type) -> list[str]:
    members = vars(cls).items() if "__slots__" in vars(cls) else ()
    return [name for name, member in members if isinstance(member, types.MemberDescriptorType)]


def _is_pure(cls: type) -> bool:
    if native_base(cls) is not object or not cls.__flags__ & HEAP_TYPE:
        return False
    # An extension type, as a lock is, has state that Python cannot see.
    slots = sum(len(_own_slots(base)) for base in cls.__mro__)
    pointers = slots + (cls.__dictoffset__ > 0) + (cls.__weakrefoffset__ > 0)
    size_if_pure = object.__basicsize__ + pointers * struct.calcsize("P")
    return not cls.__flags__ & _NO_INSTANCES and cls.__basicsize__ <= size_if_pure
