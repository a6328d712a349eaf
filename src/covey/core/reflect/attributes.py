"""How a copy reads the attributes of an instance and sets them, running none of its code."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any, NamedTuple

from covey.core.reflect.hints import transient_fields
from covey.core.reflect.introspection import slot_reader, state_slots


class Attributes(NamedTuple):
    slots: tuple[str, ...]
    has_dict: bool
    transient: frozenset[str]
    guarded: set[str]
    """Those with a descriptor. One that keeps its value under its own name has had its say."""
    read: Callable[[Any, str, Any], Any]
    store: Callable[[Any, str, Any], None]


def attributes_of(cls: type) -> Attributes:
    guarded = {
        name
        for base in cls.__mro__[:-1]
        for name, member in vars(base).items()
        if hasattr(type(member), "__set__")
    }
    # Where no __setattr__ in Python is in the way, setattr is twice as fast.
    native = isinstance(cls.__setattr__, types.WrapperDescriptorType)
    store: Any = setattr if native else object.__setattr__
    has_dict = cls.__dictoffset__ != 0
    return Attributes(
        state_slots(cls), has_dict, transient_fields(cls), guarded, slot_reader(cls), store
    )
