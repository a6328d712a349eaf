"""The values that need no teaching: those of the standard library, NumPy and pygame.

Each kind has a tag, which files use for good, and is split into simpler values. Its node is the
tag, followed by:

- `list`, `tuple`, `set`, `frozenset`: the items. `deque`, `array`: the `maxlen` or the type code,
  then the items.
- `dict`, `frozendict`, `OrderedDict`, `Counter`, `namespace`: keys and values in turn.
  `defaultdict`: the factory, then those.
- `int`, `str`, `bytearray`: bytes, which are a larger integer in two's complement, UTF-8 with lone
  surrogates, or the contents.
- `complex`, `Fraction`, `range`, `slice`, `timedelta`, and pygame's values: the constructor's
  arguments.
- `Decimal`, `UUID`, `Path`, `date`, `time`, `datetime`: text, with "/" in a path and times in ISO
  8601. A time that has a `fold` or a zone's name adds both.
- `Random`: the Mersenne Twister's 625 uint32, and the pending gauss or nil.
- `class`: the name of a class that needs no listing, such as "float" or "pygame.Rect".
- `numpy.dtype`: text such as "<f8"; or "repeated", a type and a shape; or "record", the size,
  whether aligned, and (name, type, offset) tuples.
- `numpy.array`: the type, the bytes in C order with zeros for padding, "C" or "F", whether
  writeable, then the shape.
- `numpy.objects`: the shape, then the items. `numpy.scalar`: the type and the bytes.
- `numpy.Generator`: the bit generator's state; then, if it has a seed sequence, tuples of its
  entropy and spawn key, its pool size and its count of children.
- `property`: the name, the type and the value. `signal`: nothing.
"""

from __future__ import annotations

import array
import collections
import datetime
import decimal
import fractions
import importlib
import pathlib
import random
import struct
import types
import uuid
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from covey.ecs.entities.properties import Property, property_state, set_property_state
from covey.ecs.events.signals import Signal
from covey.errors import DamageError, FormatError
from covey.persist import arrays
from covey.values.introspection import FROZEN_DICTS


class Kind(NamedTuple):
    tag: str
    cls: type | None
    split: Callable[[Any], Iterable[Any]]
    join: Callable[..., Any]
    """Makes the value from its parts; or, where there is a `blank`, fills that in."""
    blank: Callable[[], Any] | None = None
    """Makes an empty one, so that it can be part of a cycle."""
    keys: slice | None = None
    """Which of the parts get hashed."""


def _typed(make: Callable[..., Any], *wanted: type) -> Callable[..., Any]:
    """Guard a constructor that would do much work, or other work, for other arguments."""

    def join(*parts: Any) -> Any:
        if tuple(map(type, parts)) != wanted:
            raise DamageError("a value has the wrong parts")
        return make(*parts)

    return join


def _pairs(mapping: Any) -> Iterable[Any]:
    return chain.from_iterable(mapping.items())


def _fill_pairs(mapping: Any, *parts: Any) -> None:
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        mapping[key] = value


def _join_frozendict(*parts: Any) -> Any:
    if not FROZEN_DICTS:
        raise FormatError("It holds a frozendict, which needs Python 3.15 or later.")
    return FROZEN_DICTS[0](zip(parts[::2], parts[1::2], strict=True))


def _fill_defaultdict(mapping: Any, factory: Any, *parts: Any) -> None:
    if not isinstance(factory, type | None):
        raise DamageError("a defaultdict's factory is no class")
    mapping.default_factory = factory
    _fill_pairs(mapping, *parts)


def _fill_deque(deque: Any, limit: int | None, *items: Any) -> None:
    deque.__init__(items, limit)


def _fill_property(prop: Any, name: str, kind: type, value: Any) -> None:
    if not (isinstance(name, str) and isinstance(kind, type)):
        raise DamageError("a property has no name or no type")
    set_property_state(prop, name, kind, value)


def split_random(generator: random.Random) -> tuple[bytes, float | None]:
    _, words, gauss = generator.getstate()
    return struct.pack("<625I", *words), gauss


def join_random(words: bytes, gauss: float | None) -> random.Random:
    if not isinstance(gauss, float | None):
        raise DamageError("a random generator has the wrong parts")
    generator = random.Random(0)
    generator.setstate((3, struct.unpack("<625I", words), gauss))
    return generator


def _split_moment(moment: datetime.datetime | datetime.time) -> tuple[Any, ...]:
    if not isinstance(moment.tzinfo, datetime.timezone | None):
        raise TypeError("only a fixed offset from UTC can be kept as its time zone")
    zone, name = moment.tzinfo, None
    if zone is not None and zone.tzname(None) != str(datetime.timezone(zone.utcoffset(None))):
        name = zone.tzname(None)
    return (moment.isoformat(), moment.fold, name) if moment.fold or name else (moment.isoformat(),)


def _join_moment(cls: Any, text: str, fold: int = 0, zone: str | None = None) -> Any:
    moment = cls.fromisoformat(text).replace(fold=fold)
    return moment.replace(tzinfo=datetime.timezone(moment.utcoffset(), zone)) if zone else moment


def _split_whole(number: int) -> tuple[bytes]:
    return (number.to_bytes(number.bit_length() // 8 + 1, "little", signed=True),)


def _attributes(*names: str) -> Callable[[Any], list[Any]]:
    return lambda value: [getattr(value, name) for name in names]


def _textual(tag: str, cls: type, read: Callable[[str], Any], write: Any = str) -> Kind:
    return Kind(tag, cls, lambda value: (write(value),), _typed(read, str))


def pygame_class(tag: str) -> Any:
    try:
        return getattr(importlib.import_module("pygame"), tag.removeprefix("pygame."))
    except ImportError:
        raise FormatError(f"It holds a {tag}. Install pygame: pip install pygame-ce.") from None


def _pygame(name: str, *wanted: type) -> Kind:
    tag = f"pygame.{name}"
    return Kind(tag, None, tuple, _typed(lambda *parts: pygame_class(tag)(*parts), *wanted))


_EVEN, _ALL = slice(0, None, 2), slice(None)
_Path = type(pathlib.Path())

KINDS = {
    kind.tag: kind
    for kind in [
        Kind("list", list, iter, lambda made, *items: made.extend(items), list),
        Kind("tuple", tuple, iter, lambda *items: items),
        Kind("dict", dict, _pairs, _fill_pairs, dict, _EVEN),
        Kind("set", set, iter, lambda made, *items: made.update(items), set, _ALL),
        Kind("frozenset", frozenset, iter, lambda *items: frozenset(items), None, _ALL),
        Kind("frozendict", next(iter(FROZEN_DICTS), None), _pairs, _join_frozendict, None, _EVEN),
        Kind(
            "deque",
            collections.deque,
            lambda deque: (deque.maxlen, *deque),
            _fill_deque,
            collections.deque,
        ),
        Kind(
            "OrderedDict",
            collections.OrderedDict,
            _pairs,
            _fill_pairs,
            collections.OrderedDict,
            _EVEN,
        ),
        Kind("Counter", collections.Counter, _pairs, _fill_pairs, collections.Counter, _EVEN),
        Kind(
            "defaultdict",
            collections.defaultdict,
            lambda mapping: (mapping.default_factory, *_pairs(mapping)),
            _fill_defaultdict,
            collections.defaultdict,
            slice(1, None, 2),
        ),
        Kind(
            "namespace",
            types.SimpleNamespace,
            lambda space: _pairs(vars(space)),
            lambda space, *parts: _fill_pairs(vars(space), *parts),
            types.SimpleNamespace,
            _EVEN,
        ),
        # An int beyond 64 bits, and a str with a lone surrogate: others are written as they are.
        Kind(
            "int",
            int,
            _split_whole,
            _typed(lambda data: int.from_bytes(data, "little", signed=True), bytes),
        ),
        Kind(
            "str",
            str,
            lambda text: (text.encode("utf-8", "surrogatepass"),),
            _typed(lambda data: data.decode("utf-8", "surrogatepass"), bytes),
        ),
        Kind("bytearray", bytearray, lambda data: (bytes(data),), _typed(bytearray, bytes)),
        Kind("array", array.array, lambda it: (it.typecode, *it), lambda c, *i: array.array(c, i)),
        Kind("complex", complex, _attributes("real", "imag"), _typed(complex, float, float)),
        Kind("range", range, _attributes("start", "stop", "step"), range),
        Kind("slice", slice, _attributes("start", "stop", "step"), slice),
        Kind(
            "Fraction",
            fractions.Fraction,
            _attributes("numerator", "denominator"),
            _typed(fractions.Fraction, int, int),
        ),
        _textual("Decimal", decimal.Decimal, decimal.Decimal),
        _textual("UUID", uuid.UUID, uuid.UUID),
        _textual("Path", _Path, pathlib.Path, _Path.as_posix),
        _textual("date", datetime.date, datetime.date.fromisoformat),
        Kind("time", datetime.time, _split_moment, partial(_join_moment, datetime.time)),
        Kind(
            "datetime", datetime.datetime, _split_moment, partial(_join_moment, datetime.datetime)
        ),
        Kind(
            "timedelta",
            datetime.timedelta,
            _attributes("days", "seconds", "microseconds"),
            _typed(datetime.timedelta, int, int, int),
        ),
        Kind("Random", random.Random, split_random, join_random),
        Kind("numpy.dtype", None, arrays.split_dtype, arrays.join_dtype),
        Kind("numpy.array", np.ndarray, arrays.split_array, arrays.join_array),
        Kind("numpy.objects", None, lambda it: (it.shape, *it.flat), arrays.join_objects),
        Kind("numpy.scalar", None, arrays.split_scalar, arrays.join_scalar),
        Kind("numpy.Generator", None, arrays.split_generator, arrays.join_generator),
        _pygame("Vector2", float, float),
        _pygame("Vector3", float, float, float),
        _pygame("Rect", int, int, int, int),
        _pygame("FRect", float, float, float, float),
        _pygame("Color", int, int, int, int),
        Kind("signal", Signal, lambda signal: (), Signal),
        Kind(
            "property", Property, property_state, _fill_property, lambda: object.__new__(Property)
        ),
    ]
}

_BY_CLASS = {kind.cls: kind for kind in KINDS.values() if kind.cls is not None}
_SCALARS = {np.dtype(code).type for code in "?bBhHiIlLqQefdFDSUMm"}

BUILT_IN: dict[str, type] = {
    **{cls.__name__: cls for cls in (type(None), bool, float, bytes, object, type)},
    **{kind.tag: cls for cls, kind in _BY_CLASS.items()},
    "pathlib.Path": pathlib.Path,
    **{f"numpy.{np.dtype(cls).name}": np.dtype(np.dtype(cls).name).type for cls in _SCALARS},
}
"""The classes that can be values themselves, as a property's type is, without being listed."""


def kind_of(cls: type) -> Kind | None:
    """Return the kind of exactly this class."""
    if cls in _BY_CLASS:
        return _BY_CLASS[cls]
    package = cls.__module__.partition(".")[0]
    if package == "numpy" and issubclass(cls, np.generic | np.dtype):
        return KINDS["numpy.dtype" if issubclass(cls, np.dtype) else "numpy.scalar"]
    if package in ("numpy", "pygame"):
        return KINDS.get(f"{package}.{cls.__name__}")
    return None


def extended(cls: type) -> tuple[type, Kind] | None:
    """Return the base and its kind, if this is a subclass of list, dict or a pygame value."""
    for base in cls.__mro__:
        if (kind := kind_of(base)) is not None:
            fits = kind.tag in ("list", "dict") or kind.tag.startswith("pygame.")
            return (base, kind) if fits and base is not cls else None
        if isinstance(vars(base).get("__new__"), types.BuiltinFunctionType):
            break
    return None


def built_in_name(cls: type) -> str | None:
    """Return what a file calls a class that needs no listing, where the class is itself a value."""
    if cls in _SCALARS:
        return f"numpy.{np.dtype(cls).name}"
    if cls is pathlib.Path:
        return "pathlib.Path"
    kind = kind_of(cls)
    name = cls.__name__ if kind is None else kind.tag
    return name if BUILT_IN.get(name) is cls or name.startswith("pygame.") else None
