"""Where an instance of any class keeps its state, for copies and saves."""

from __future__ import annotations

import builtins
import dataclasses
import struct
import types
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

FROZEN_DICTS: tuple[type[dict[Any, Any]], ...] = (
    (vars(builtins)["frozendict"],) if hasattr(builtins, "frozendict") else ()
)
"""Holds `frozendict` from Python 3.15, which is no subclass of `dict`."""
DICTS: tuple[type[dict[Any, Any]], ...] = (dict, *FROZEN_DICTS)

HEAP_TYPE = 1 << 9
"""The flag of a class that was made at run time, as every `class` statement's is."""
_NO_INSTANCES = 1 << 7
_PICKLE_METHODS = ("__reduce_ex__", "__reduce__", "__getstate__")
_state_slots: WeakKeyDictionary[type, tuple[str, ...]] = WeakKeyDictionary()


def state_slots(cls: type) -> tuple[str, ...]:
    """Return the names of the slots of `cls` and its bases that hold state.

    A class says that its own slots hold none by setting `__covey_wiring__` in its body.
    """
    if cls not in _state_slots:
        _state_slots[cls] = tuple(
            name
            for base in reversed(cls.__mro__)
            if "__slots__" in vars(base) and "__covey_wiring__" not in vars(base)
            for name, member in vars(base).items()
            if isinstance(member, types.MemberDescriptorType)
        )
    return _state_slots[cls]


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def is_pure(cls: type) -> bool:
    """Return whether an instance is nothing but its `__dict__` and slots."""
    if native_base(cls) is not object or not cls.__flags__ & HEAP_TYPE:
        return False
    # An extension type, as a lock is, has state that Python cannot see.
    return not cls.__flags__ & _NO_INSTANCES and cls.__basicsize__ <= _size_if_plain(cls)


def own_picklers(cls: type) -> list[type]:
    """Return the classes among `cls` and its bases that have their own way to be copied."""
    if dataclasses.is_dataclass(cls) or hasattr(cls, "__attrs_attrs__"):
        return []
    return [base for base in cls.__mro__[:-1] if vars(base).keys() & _PICKLE_METHODS]


def slot_reader(cls: type) -> Callable[[Any, str, Any], Any]:
    """Return a `getattr` that lets no `__getattr__` make up a value for an empty slot."""

    def read(instance: Any, name: str, default: Any) -> Any:
        try:
            return object.__getattribute__(instance, name)
        except AttributeError:
            return default

    return read if hasattr(cls, "__getattr__") else getattr


def is_own_dict(value: Any) -> bool:
    """Return whether a dict's items are its attributes, after `self.__dict__ = self`."""
    return type(value).__dictoffset__ != 0 and vars(value) is value


def native_base(cls: type) -> Any:
    """Return the built-in or extension type that makes the instances."""
    return next(
        base
        for base in cls.__mro__
        if isinstance(vars(base).get("__new__"), types.BuiltinFunctionType)
    )


def _size_if_plain(cls: type) -> int:
    slots = sum(
        isinstance(member, types.MemberDescriptorType)
        for base in cls.__mro__
        if "__slots__" in vars(base)
        for member in vars(base).values()
    )
    pointers = slots + (cls.__dictoffset__ > 0) + (cls.__weakrefoffset__ > 0)
    return object.__basicsize__ + pointers * struct.calcsize("P")


def unsized(number: float) -> float:
    """Return an array's item as a Python number, whose sums are neither wrapped nor rounded."""
    return number.item() if isinstance(number, np.generic) else number


def has_masked_values(value: Any) -> bool:
    """Return whether `np.asarray` would uncover values. Others do not pay to import `numpy.ma`."""
    if not hasattr(value, "recordmask"):
        return False
    return bool(np.ma.getmaskarray(value).tobytes().strip(b"\0"))  # A record has several flags.
