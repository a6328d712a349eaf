"""Which outside values compiled code may read, and the text that stands for each in a cache key."""

import dataclasses
import hashlib
import weakref
from collections.abc import Callable, Iterator
from enum import Enum, Flag
from types import MappingProxyType
from typing import Any

import numpy as np

from covey.ecs.components.packed import layout_of
from covey.ecs.storage.handles import handle_owner
from covey.values.introspection import DICTS, has_masked_values, is_named_tuple

INT64 = range(-(2**63), 2**63)
LARGE_INTS = range(-(2**126), 2**127)
MOST_ITEMS = 1000  # Numba's limit for a tuple.
_DEEPEST = 16
_TUPLE_CLASSES: weakref.WeakKeyDictionary[type, type] = weakref.WeakKeyDictionary()


class LargeInt(int):
    """A constant beyond 64 bits, which Numba would take for one of NumPy's, or refuse."""


@dataclasses.dataclass(frozen=True, eq=False)
class FrozenTable:
    """A global dict, or a list if it has no `keys`, as it was when the system compiled."""

    keys: tuple[Any, ...] | None
    values: tuple[Any, ...]


@dataclasses.dataclass(frozen=True)
class PackedValue:
    """A global packed value, as it was when the system compiled."""

    cls: type
    values: tuple[Any, ...]


@dataclasses.dataclass(frozen=True)
class InHeader:
    """Stands for a value that is read from the header, from the cell `at` of those of `Outside`."""

    type: Any
    """Its `ValueType`."""
    at: int


def parts(value: Any) -> Iterator[Any]:
    """What `frozen` gave, and all that is within it."""
    yield value
    inner = (value.keys, value.values) if isinstance(value, FrozenTable) else value
    for item in inner if isinstance(inner, tuple) else ():
        yield from parts(item)


def is_frozen_dataclass(cls: Any) -> bool:
    return dataclasses.is_dataclass(cls) and cls.__dataclass_params__.frozen and not layout_of(cls)  # type: ignore[union-attr]


def as_tuple(value: Any) -> Any:
    """A frozen dataclass as compiled code has it: a named tuple with the same methods."""
    cls = type(value)
    if cls not in _TUPLE_CLASSES:
        names = tuple(field.name for field in dataclasses.fields(cls))
        members = {
            name: member
            for base in reversed(cls.__mro__[:-1])
            for name, member in vars(base).items()
            if name not in names and (not name.startswith("__") or _is_operator(name, member))
        }
        members.update(_fields=names, _field_defaults={}, _asdict=None, _make=None, _replace=None)
        _TUPLE_CLASSES[cls] = type(cls.__name__, (DataclassTuple,), members)
    made: Any = _TUPLE_CLASSES[cls]
    return tuple.__new__(made, [getattr(value, name) for name in made._fields])


class DataclassTuple(tuple[Any, ...]):
    """The base of the classes that `as_tuple` makes."""


def _is_operator(name: str, member: Any) -> bool:
    return callable(member) and name not in ("__new__", "__init__", "__post_init__", "__repr__")


def describe(value: Any, depth: int = 0) -> str | None:
    """Text that differs whenever a `frozen` value does; None if compiled code cannot have it."""
    if isinstance(value, InHeader):
        classes = [cls.__qualname__ for cls in value.type.classes()]
        return f"cell {value.at} {value.type.describe()} {classes}"
    if isinstance(value, FrozenTable):
        text = describe((value.keys, value.values), depth - 1)
        return text and f"table {text}"
    if isinstance(value, PackedValue):
        return None if depth else f"{value.cls.__name__}{value.values}"
    if isinstance(value, Enum):
        members = describe_class(type(value))
        return members and f"{members}.{value.name}={value.value!r}"
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.hasobject or value.dtype == np.float16 or has_masked_values(value):
            return None
        content = hashlib.sha256(value.tobytes()).hexdigest()
        return f"{type(value).__name__}({value.dtype.descr}, {value.shape}, {content})"
    if type(value) in (int, LargeInt):
        return repr(value) if int(value) in LARGE_INTS else None
    if value is None or type(value) in (bool, float, complex, str, bytes):
        return repr(value)
    if isinstance(value, tuple):
        if len(value) > MOST_ITEMS or depth > _DEEPEST:
            return None
        items = []
        for item in value:
            items.append(describe(item, depth + 1))
            if items[-1] is None:
                return None
        return f"{describe_class(type(value))}{items}"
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
        defaults = describe(frozen(tuple(cls._field_defaults.values())))
        return defaults and f"{cls.__name__}{cls._fields, defaults}"
    return "tuple" if cls is tuple else None


def describe_function(value: Any) -> str:
    """The same for a library's function or class. A ufunc may not say which library has it."""
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", str(value))
    return f"{getattr(value, '__module__', '')}.{name} {vars(np).get(name) is value}"


def frozen(
    value: Any, replace: Callable[[Any], Any] = lambda part: None, within: tuple[int, ...] = ()
) -> Any:
    """The value as it is now, but for each part for which `replace` gives something else.

    Arrays are copied. They are read-only too, or Numba would let some be written, and lose that.
    What cannot be frozen is left as it is, for `describe` to refuse.
    """
    if (other := replace(value)) is not None:
        return other
    if type(value) is int:
        return value if value in INT64 else LargeInt(value)
    if isinstance(value, np.ndarray) and not has_masked_values(value):
        copy = np.array(value, order="C")
        copy.flags.writeable = False
        return copy
    if (layout := layout_of(type(value))) and handle_owner(value) is None:
        return PackedValue(layout.cls, layout.record(value))
    is_dict = type(value) in (*DICTS, MappingProxyType)
    items = as_tuple(value) if is_frozen_dataclass(type(value)) else value
    if not (is_dict or type(items) is list or isinstance(items, tuple)):
        return value
    if len(items) > MOST_ITEMS or len(within) > _DEEPEST or id(value) in within:
        return value
    within = (*within, id(value))
    values = [frozen(item, replace, within) for item in (items.values() if is_dict else items)]
    if isinstance(items, tuple):
        return tuple.__new__(type(items), values)
    return FrozenTable(frozen(tuple(items)) if is_dict else None, tuple(values))
