"""Which outside values compiled code may read, and the text that stands for each in a cache key."""

import hashlib
from enum import Enum, Flag
from typing import Any

import numpy as np

from covey.core.reflect.introspection import is_named_tuple

_INT64 = range(-(2**63), 2**64)


def describe(value: Any) -> str | None:
    """Text that differs whenever the value does; None if it cannot be a compiled constant."""
    if isinstance(value, Enum):
        members = describe_class(type(value))
        return members and f"{members}.{value.name}={value.value!r}"
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.hasobject or value.dtype == np.float16:
            return None
        content = hashlib.sha256(value.tobytes()).hexdigest()
        return f"{type(value).__name__}({value.dtype.descr}, {value.shape}, {content})"
    if type(value) is int:
        return repr(value) if value in _INT64 else None
    if value is None or type(value) in (bool, float, complex, str, bytes):
        return repr(value)
    if isinstance(value, tuple):
        items = [describe(item) for item in value]
        return None if None in items else f"{describe_class(type(value))}{items}"
    return None


def describe_class(cls: Any) -> str | None:
    """The same for an enum, a named tuple or one of NumPy's scalar classes."""
    if issubclass(cls, Enum):
        values = {name: member.value for name, member in cls.__members__.items()}
        kinds = {type(value) for value in values.values()}
        if kinds not in ({int}, {float}, {str}):
            return None
        return f"enum {cls.__name__}{issubclass(cls, int), issubclass(cls, Flag), values}"
    if is_named_tuple(cls):
        defaults = describe(tuple(cls._field_defaults.values()))
        return defaults and f"{cls.__name__}{cls._fields, defaults}"
    return "tuple" if cls is tuple else None


def describe_function(value: Any) -> str:
    """The same for a library's function or class. A ufunc may not say which library has it."""
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", str(value))
    return f"{getattr(value, '__module__', '')}.{name} {vars(np).get(name) is value}"


def frozen(value: Any) -> Any:
    """The value as it is now: arrays are copied, so that later writes cannot leak in.

    They are read-only too, or Numba would let some be written, and lose what was written.
    """
    if isinstance(value, np.ndarray):
        copy = np.array(value, order="C")
        copy.flags.writeable = False
        return copy
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(frozen, value))
    return value
