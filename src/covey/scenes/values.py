"""Reading a plain value as the type of its field says, into a recipe."""

from __future__ import annotations

import collections
import datetime
import enum
import functools
import math
import operator
import pathlib
import types
import typing
from collections import abc
from collections.abc import Callable
from typing import Any

import numpy as np

from covey.ecs.components.classes import matches
from covey.ecs.components.fields import Field, field_for
from covey.ecs.entities.entity import Entity
from covey.ecs.events.signals import Signal
from covey.errors import CoveyError, FormatError
from covey.persist.builtin_codecs import KINDS, Kind, kind_of, pygame_class
from covey.persist.class_schema import has_fields
from covey.persist.classes import CODECS, OWN, TypeRegistry
from covey.persist.old_files import todays_name
from covey.scenes.document import Location, quote
from covey.scenes.recipes import Constant, Factory, Instance, Joined, Recipe, Reference
from covey.systems.states import During
from covey.values.fields import field_type
from covey.values.hints import Mark, Named, own_annotations, unwrap
from covey.values.introspection import FROZEN_DICTS, is_named_tuple
from covey.values.parsing import guess

_COLLECTIONS: dict[object, Callable[[list[Any]], Any]] = {
    **dict.fromkeys((list, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable), list),
    **dict.fromkeys((set, abc.Set, abc.MutableSet), set),
    frozenset: frozenset,
    tuple: tuple,
    collections.deque: collections.deque,
}
_MAPPINGS: dict[object, Callable[[dict[Any, Any]], Any]] = {
    **dict.fromkeys((dict, abc.Mapping, abc.MutableMapping), dict),
    collections.OrderedDict: collections.OrderedDict,
    collections.Counter: collections.Counter,
    **{cls: cls for cls in FROZEN_DICTS},
}

_WANTED = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    type(None): "null",
}
_PYGAME_PARTS = {
    "pygame.Vector2": (float, ("x", "y")),
    "pygame.Vector3": (float, ("x", "y", "z")),
    "pygame.Rect": (int, ("x", "y", "width", "height")),
    "pygame.FRect": (float, ("x", "y", "width", "height")),
    "pygame.Color": (int, ("r", "g", "b", "a")),
}
_TEXTUAL = frozenset({"Decimal", "UUID", "Path", "date", "time", "datetime"})
_NOT_FINITE = {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}
_EXACT = 2**53


class Reader:
    """Reads the values of one file."""

    def __init__(self, registry: TypeRegistry) -> None:
        self._registry = registry
        self._classes: dict[str, type | None] = {}
        self._factories: dict[type, Factory] = {}
        self._tried: dict[tuple[int, int], tuple[Any, Any, Recipe | FormatError]] = {}

    def component_class(self, name: str, location: Location) -> type:
        cls = self._class(name, location)
        usable = cls in self._factories or cls in CODECS or has_fields(cls)
        if not usable or issubclass(cls, enum.Enum):
            raise location.error(f"{cls.__name__} cannot be a component in a scene.")
        return cls

    def _class(self, name: str, location: Location) -> type:
        """Return the class that a file names: the user's if there is one, or else Covey's."""
        try:
            cls = self._find(name)
        except FormatError as clash:
            raise location.error(str(clash)) from None
        if cls is None:
            names = self._registry.names()
            names = names if name.startswith(OWN) else [each.removeprefix(OWN) for each in names]
            raise location.unknown("class", name, names, " List it, or its module, in types=[...].")
        return cls

    def read(self, value: Any, hint: Any, location: Location) -> Recipe:
        if type(hint) is type and hint in self._factories:  # Most values; it halves a large read.
            return self._with_fields(value, hint, location)
        hint, extras, optional = unwrap(hint)
        if value is None and optional:
            return Constant(None)
        if Mark.ENTITY_ID in extras or hint is Entity:
            return reference(value, location, as_id=hint is not Entity, optional=optional)
        if extras and isinstance(extras[0], Named) and isinstance(value, str):
            return Constant(extras[0].number_of(value))
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin in (typing.Union, types.UnionType):
            return self._either(value, arguments, location)
        if origin is typing.Literal:
            return _literal(value, arguments, location)
        if origin is typing.Final or isinstance(hint, typing.NewType):
            inner = getattr(hint, "__supertype__", arguments[0] if arguments else Any)
            return self.read(value, inner, location)
        if origin in (Any, object) or isinstance(hint, typing.TypeVar):
            return self._untyped(value, location)
        if type(origin).__name__ == "TypeAliasType":  # A generic alias, such as NDArray[...].
            aliased = origin.__value__
            return self.read(value, aliased[arguments] if arguments else aliased, location)
        if origin in _COLLECTIONS:
            return self._collection(value, origin, arguments, location)
        if origin in _MAPPINGS or (origin is collections.defaultdict and _factory(arguments)):
            return self._mapping(value, origin, arguments, location)
        recipe = self._instance(value, origin, hint, location) if isinstance(origin, type) else None
        if recipe is None:
            shown = getattr(origin, "__name__", hint)
            advice = "Connect it in on_bind." if origin is Signal else _TEACH
            raise location.error(f"A scene cannot give a {shown}. {advice}")
        return recipe

    def _find(self, name: str) -> type | None:
        if name not in self._classes:
            found = self._registry.find(name, bare=True)
            self._classes[name] = found or self._registry.find(todays_name(name))
        return self._classes[name]

    def _instance(self, value: Any, cls: type, hint: Any, location: Location) -> Recipe | None:
        if is_scalar(cls):
            return Constant(scalar(value, cls, location))
        if codec := CODECS.get(cls):
            plain = [self._untyped(value, location)]
            return Joined(lambda parts: codec.decode(*parts), plain, cls.__name__, location)
        if cls is During:
            written = location.items(value, 'a list of states, as in ["Mode.PLAY"]')
            states = [self.read(each, enum.Enum, location.at(i)) for i, each in enumerate(written)]
            return Joined(lambda parts: During(*parts), states, "During", location)
        if cls is enum.Enum:
            return Constant(self._member_of_any(value, location))
        if issubclass(cls, enum.Enum):
            return Constant(enum_member(value, cls, location))
        if typing.is_typeddict(cls):
            return self._typed_dict(value, cls, location)
        if kind := KINDS["Path"] if cls is pathlib.Path else kind_of(cls):
            return of_kind(value, kind, hint, location)
        if has_fields(cls) and cls.__module__ != "collections.abc":
            return self._with_fields(value, cls, location)
        return None

    def _member_of_any(self, value: Any, location: Location) -> enum.Enum:
        wanted = 'an enum and its member, as in "Mode.PLAY"'
        name, _, member = location.text(value, wanted).rpartition(".")
        cls = self._class(name, location) if name else None
        if cls is None or not issubclass(cls, enum.Enum):
            raise location.mismatch(value, wanted)
        return enum_member(member, cls, location)

    def _with_fields(self, value: Any, cls: type, location: Location) -> Recipe:
        factory = self._factories.get(cls)
        if factory is None:
            factory = self._factories[cls] = Factory(cls, self._find)
        if isinstance(value, list) and is_named_tuple(cls) and len(value) <= len(factory.names):
            value = dict(zip(factory.names, value, strict=False))
        if not isinstance(value, dict):
            fields = (
                f"its fields ({', '.join(factory.names)})" if factory.names else "no fields, {}"
            )
            raise location.mismatch(value, f"a {cls.__name__}, as a table of {fields}")
        recipes: dict[str, Recipe] = {}
        for name, item in value.items():
            if name in factory.names:
                recipes[name] = self._field(item, factory, name, location.at(name))
            elif name in factory.transient:
                raise location.at(name).error("That field is Transient, so no file holds it.")
            elif len(value) == 1 and (subclass := self._subclass(name, cls, location)):
                return self.read(item, subclass, location.at(name))
            else:
                raise location.unknown(f"{cls.__name__} field", name, factory.names)
        return Instance(factory, recipes, location)

    def _subclass(self, name: str, base: type, location: Location) -> type | None:
        """Return the class in `{ Circle = {...} }`, given for a field that takes any Shape."""
        try:
            cls = base if name == base.__name__ else self._find(name)
        except FormatError as clash:
            raise location.error(str(clash)) from None
        return cls if cls is not None and matches(cls, base) else None

    def _field(self, value: Any, factory: Factory, name: str, location: Location) -> Recipe:
        if field := factory.packed.get(name):
            if is_leaf(field.hint):
                return Constant(packed_field(value, field, location))
            return self.read(value, field.hint, location)
        try:
            hint = factory.hint(name)
        except Exception as error:
            raise location.error(
                f"The type of {factory.cls.__name__}.{name} cannot be resolved ({error}). "
                "Import it in that class's module, or list it in types=[...]."
            ) from None
        return self.read(value, hint, location)

    def _either(self, value: Any, options: tuple[Any, ...], location: Location) -> Recipe:
        if is_scalar(type(value)) and type(value) in options:
            return Constant(value)
        refusals: list[FormatError] = []
        partial = None
        for option in options:
            outcome = self._attempt(value, option, location)
            if isinstance(outcome, FormatError):
                refusals += [] if option is type(None) else [outcome]
            elif outcome.lack is None:
                return outcome
            else:
                partial = partial or outcome
        if partial is not None:
            return partial
        # An option that got inside the value, or knew a near name, has the more useful message.
        here = str(location.error("Expected"))
        if telling := [error for error in refusals if not str(error).startswith(here)]:
            raise telling[0]
        shown = (getattr(unwrap(option)[0], "__name__", str(option)) for option in options)
        raise location.mismatch(value, "one of " + ", ".join(shown).replace("NoneType", "null"))

    def _attempt(self, value: Any, hint: Any, location: Location) -> Recipe | FormatError:
        # Remembered, or unions nested in unions would be tried an exponential number of times.
        key = (id(value), id(hint))
        if key in self._tried:
            return self._tried[key][2]
        try:
            outcome: Recipe | FormatError = self.read(value, hint, location)
        except FormatError as error:
            outcome = error
        if isinstance(value, dict | list):
            self._tried[key] = (value, hint, outcome)
        return outcome

    def _untyped(self, value: Any, location: Location) -> Recipe:
        if isinstance(value, list):
            return self._collection(value, list, (), location)
        return (
            self._mapping(value, dict, (), location) if isinstance(value, dict) else Constant(value)
        )

    def _collection(
        self, value: Any, origin: Any, hints: tuple[Any, ...], location: Location
    ) -> Recipe:
        items = location.items(value, "a list")
        if origin is not tuple or not hints or hints[-1] is ...:
            hints = (hints[:1] or (Any,)) * len(items)
        elif len(hints) != len(items):
            raise location.mismatch(value, f"a list of {len(hints)}")
        parts = [self.read(item, hints[i], location.at(i)) for i, item in enumerate(items)]
        return Joined(_COLLECTIONS[origin], parts, origin.__name__, location)

    def _mapping(
        self, value: Any, origin: Any, hints: tuple[Any, ...], location: Location
    ) -> Recipe:
        key_hint, item_hint = (*hints, int)[:2] if hints else (Any, Any)
        parts: list[Recipe] = []
        for key, item in location.table(value, "a table").items():
            at = location.at(key)
            parts += self._key(key, key_hint, at), self.read(item, item_hint, at)
        make = _MAPPINGS.get(origin) or functools.partial(origin, _factory(hints))
        return Joined(lambda made: make(_paired(made)), parts, origin.__name__, location)

    def _key(self, key: str, hint: Any, location: Location) -> Recipe:
        """Both formats write every key as text: "3" for an int, "1, 2" for a tuple."""
        outcome = self._attempt(key, hint, location)
        if isinstance(outcome, Recipe):
            return outcome
        parts = [guess(part.strip()) for part in key.strip("()[]").split(",")]
        bare = unwrap(hint)[0]
        cls = typing.get_origin(bare) or bare
        several = isinstance(cls, type) and issubclass(cls, tuple)
        return self.read(parts if several else guess(key), hint, location)

    def _typed_dict(self, value: Any, cls: Any, location: Location) -> Recipe:
        hints, parts = own_annotations(cls), list[Recipe]()
        for key, item in location.table(value, f"a {cls.__name__}, as a table").items():
            if key not in hints:
                raise location.unknown(f"{cls.__name__} key", key, hints)
            hint = field_type(hints[key], cls)
            if typing.get_origin(hint) in (typing.Required, typing.NotRequired):
                (hint,) = typing.get_args(hint)
            parts += Constant(key), self.read(item, hint, location.at(key))
        return Joined(_paired, parts, cls.__name__, location)


_TEACH = "Set it in code, or teach its class with covey.persist.codec()."


def reference(value: Any, location: Location, *, as_id: bool, optional: bool) -> Recipe:
    if isinstance(value, str) and value:
        return Reference(value, location, as_id=as_id)
    if optional and value == "":  # TOML has no null.
        return Constant(None)
    if as_id and (value in ("", None) or (type(value) is int and value == 0)):
        return Constant(0)
    raise location.mismatch(
        value, "an entity's name" + (', or "" for nobody' * (as_id or optional))
    )


def _literal(value: Any, options: tuple[Any, ...], location: Location) -> Recipe:
    written = [option.name if isinstance(option, enum.Enum) else option for option in options]
    for option, spelling in zip(options, written, strict=True):
        if type(spelling) is type(value) and spelling == value:
            return Constant(option)
    if isinstance(value, str) and all(isinstance(each, str) for each in written):
        raise location.unknown("choice", value, written)
    raise location.mismatch(value, "one of " + ", ".join(map(quote, written)))


def _factory(hints: tuple[Any, ...]) -> type | None:
    """Return what a `defaultdict` of these types makes for a missing key, if that is plain."""
    cls = (typing.get_origin(hints[-1]) or hints[-1]) if hints else None
    return cls if cls in (bool, int, float, str, list, set, dict) else None


def _paired(parts: list[Any]) -> dict[Any, Any]:
    made = dict(zip(parts[::2], parts[1::2], strict=True))
    if 2 * len(made) < len(parts):
        raise ValueError("two of its keys mean the same")
    return made


def is_scalar(cls: type) -> bool:
    return cls in _WANTED


def scalar(value: Any, cls: type, location: Location) -> Any:
    """Return a bool, int, float, str or None. 10 will do for a float, and 10.0 for an int."""
    if type(value) is cls:
        return value
    if cls is float and type(value) is int and value.bit_length() < 1024:
        return float(value)
    if cls is float and type(value) is str and value in _NOT_FINITE:  # JSON has no other way.
        return _NOT_FINITE[value]
    if cls is int and type(value) is float and value.is_integer() and abs(value) <= _EXACT:
        return int(value)
    raise location.mismatch(value, _WANTED[cls])


def enum_member(value: Any, cls: type[enum.Enum], location: Location) -> enum.Enum:
    """Return a member by name or else by value; for a Flag, also a list of them."""
    if isinstance(value, str) and value in cls.__members__:
        return cls[value]
    if isinstance(value, list) and issubclass(cls, enum.Flag):
        flags: list[Any] = [enum_member(item, cls, location.at(i)) for i, item in enumerate(value)]
        return functools.reduce(operator.or_, flags, cls(0))
    for each in cls:
        if type(each.value) is type(value) and each.value == value:
            return each
    if isinstance(value, str):
        raise location.unknown(cls.__name__, value, list(cls.__members__))
    raise location.mismatch(value, f"the name of a {cls.__name__} ({', '.join(cls.__members__)})")


def is_leaf(hint: Any) -> bool:
    """Return whether `packed_field` reads a field of this type: one number, or one name."""
    return isinstance(hint, type) and issubclass(hint, int | float | np.number)


def packed_field(value: Any, field: Field, location: Location) -> Any:
    if issubclass(field.value_type, enum.Enum):
        return enum_member(value, field.value_type, location)
    number = _number(value, field.value_type, location)
    try:
        return field.fit(number)
    except CoveyError as error:
        raise location.error(f"{quote(value)} is out of range for {field.dtype}.") from error


def of_kind(value: Any, kind: Kind, hint: Any, location: Location) -> Recipe | None:
    """Read one of the values that saves know; None if a scene has no way to write it."""
    if kind.tag in _PYGAME_PARTS:
        return _pygame(value, kind, location)
    if kind.tag == "numpy.array":
        return _array(value, hint, location)
    if kind.tag == "numpy.scalar" and hint in np.sctypeDict.values():
        dtype = np.dtype(hint)
        return Constant(_filled(value, dtype, location)[()]) if dtype.kind in "biufc" else None
    if kind.tag == "complex":
        return Constant(complex(_number(value, complex, location)))
    if kind.tag in _TEXTUAL:
        spelled = isinstance(value, datetime.date | datetime.time) or kind.tag == "Decimal"
        text = str(value) if spelled else location.text(value, f"a {kind.tag} in quotes")
        return Joined(lambda parts: kind.join(*parts), [Constant(text)], kind.tag, location)
    return None


def _number(value: Any, cls: type, location: Location) -> Any:
    if cls is complex and isinstance(value, list) and len(value) == 2:
        return complex(*(scalar(part, float, location) for part in value))
    return scalar(value, float if cls is complex else cls, location)


def _pygame(value: Any, kind: Kind, location: Location) -> Recipe:
    cls, names = _PYGAME_PARTS[kind.tag]
    wanted = f"a {kind.tag}, as [{', '.join(names)}]"
    if kind.tag == "pygame.Color":
        wanted += ' or [r, g, b] from 0 to 255, "#rrggbb" or a name'
        if isinstance(value, str):
            value = _named_colour(value, location)
        elif isinstance(value, dict):
            value = {"a": 255} | value
        elif isinstance(value, list) and len(value) == 3:
            value = [*value, 255]
    if isinstance(value, dict):
        for key in value:
            if key not in names:
                raise location.unknown(f"part of a {kind.tag}", key, names)
        value = [value[name] for name in names] if len(value) == len(names) else value
    if not isinstance(value, list) or len(value) != len(names):
        raise location.mismatch(value, wanted)
    parts = [scalar(part, cls, location.at(index)) for index, part in enumerate(value)]
    if kind.tag == "pygame.Color" and not all(0 <= part <= 255 for part in parts):
        raise location.mismatch(value, wanted)
    if kind.tag == "pygame.Rect" and not all(abs(part) < 2**31 for part in parts):
        raise location.mismatch(value, f"{wanted} in 32-bit whole numbers")
    return Joined(lambda parts: kind.join(*parts), list(map(Constant, parts)), kind.tag, location)


def _named_colour(name: str, location: Location) -> list[int]:
    try:
        return list(pygame_class("pygame.Color")(name))
    except ValueError:
        known = pygame_class("pygame.colordict").THECOLORS
        raise location.unknown("colour", name, known, ' Write a name or "#rrggbb".') from None


def _array(value: Any, hint: Any, location: Location) -> Recipe:
    location.items(value, "a list of numbers")
    arguments = typing.get_args(hint)
    named = (typing.get_args(arguments[-1]) or arguments[-1:])[0] if arguments else None
    if named in np.sctypeDict.values() and np.dtype(named).kind in "biufc":
        dtype: np.dtype[Any] = np.dtype(named)
    else:
        kinds = {type(leaf) for leaf, _ in _leaves(value, location)}
        whole = kinds == {int} and named not in (np.floating, np.inexact)
        dtype = np.dtype(bool if kinds == {bool} else np.int64 if whole else float)
    array = _filled(value, dtype, location)
    recipe = Joined(lambda parts: array.copy(), [], "array", location)
    recipe.weight += array.nbytes // 8
    return recipe


def _leaves(value: Any, location: Location) -> list[tuple[Any, Location]]:
    level = [(value, location)]
    while level and isinstance(level[0][0], list):
        width = len(level[0][0])
        for row, at in level:
            if not isinstance(row, list) or len(row) != width:
                raise at.mismatch(row, f"a list of {width}, like the first row of this array")
        level = [(item, at.at(i)) for row, at in level for i, item in enumerate(row)]
    return level


def _filled(value: Any, dtype: np.dtype[Any], location: Location) -> Any:
    """Return an array of exactly these values: NumPy alone would round, wrap and parse them."""
    field = field_for("array.item", dtype.type)
    items = [packed_field(leaf, field, at) for leaf, at in _leaves(value, location)]
    shape = []
    while isinstance(value, list):
        shape.append(len(value))
        value = value[0] if value else None
    try:
        return np.array(items, dtype).reshape(shape)
    except ValueError:
        raise location.error(f"An array cannot have {len(shape)} dimensions.") from None
