"""Reading a plain value as the type of its field says, into a recipe."""

from __future__ import annotations

import collections
import enum
import functools
import pathlib
import types
import typing
from collections import abc
from collections.abc import Callable
from typing import Any

from covey.core.components.classes import matches
from covey.core.entities.entity import Entity
from covey.core.errors import FormatError
from covey.core.events.signals import Signal
from covey.core.reflect.fields import field_type
from covey.core.reflect.hints import Mark, own_annotations, unwrap
from covey.core.reflect.introspection import FROZEN_DICTS, is_named_tuple
from covey.core.reflect.parsing import guess
from covey.persist.builtin_codecs import KINDS, kind_of
from covey.persist.class_schema import has_fields
from covey.persist.classes import CODECS, OWN
from covey.persist.old_files import todays_name
from covey.persist.type_registry import TypeRegistry
from covey.scenes import leaves
from covey.scenes.factory import Factory
from covey.scenes.place import Place, quote
from covey.scenes.recipes import Constant, Instance, Joined, Recipe, Reference
from covey.systems.states import During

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


class Reader:
    """Reads the values of one file."""

    def __init__(self, registry: TypeRegistry) -> None:
        self._registry = registry
        self._classes: dict[str, type | None] = {}
        self._factories: dict[type, Factory] = {}
        self._tried: dict[tuple[int, int], tuple[Any, Any, Recipe | FormatError]] = {}

    def component_class(self, name: str, place: Place) -> type:
        cls = self._class(name, place)
        usable = cls in self._factories or cls in CODECS or has_fields(cls)
        if not usable or issubclass(cls, enum.Enum):
            raise place.error(f"{cls.__name__} cannot be a component in a scene.")
        return cls

    def _class(self, name: str, place: Place) -> type:
        """Return the class that a file names: the user's if there is one, or else Covey's."""
        try:
            cls = self._find(name)
        except FormatError as clash:
            raise place.error(str(clash)) from None
        if cls is None:
            names = self._registry.names()
            names = names if name.startswith(OWN) else [each.removeprefix(OWN) for each in names]
            raise place.unknown("class", name, names, " List it, or its module, in types=[...].")
        return cls

    def read(self, value: Any, hint: Any, place: Place) -> Recipe:
        if type(hint) is type and hint in self._factories:  # Most values; it halves a large read.
            return self._with_fields(value, hint, place)
        hint, extras, optional = unwrap(hint)
        if value is None and optional:
            return Constant(None)
        if Mark.ENTITY_ID in extras or hint is Entity:
            return reference(value, place, as_id=hint is not Entity, optional=optional)
        origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin in (typing.Union, types.UnionType):
            return self._either(value, arguments, place)
        if origin is typing.Literal:
            return _literal(value, arguments, place)
        if origin is typing.Final or isinstance(hint, typing.NewType):
            inner = getattr(hint, "__supertype__", arguments[0] if arguments else Any)
            return self.read(value, inner, place)
        if origin in (Any, object) or isinstance(hint, typing.TypeVar):
            return self._untyped(value, place)
        if type(origin).__name__ == "TypeAliasType":  # A generic alias, such as NDArray[...].
            aliased = origin.__value__
            return self.read(value, aliased[arguments] if arguments else aliased, place)
        if origin in _COLLECTIONS:
            return self._collection(value, origin, arguments, place)
        if origin in _MAPPINGS or (origin is collections.defaultdict and _factory(arguments)):
            return self._mapping(value, origin, arguments, place)
        recipe = self._instance(value, origin, hint, place) if isinstance(origin, type) else None
        if recipe is None:
            shown = getattr(origin, "__name__", hint)
            advice = "Connect it in on_bind." if origin is Signal else _TEACH
            raise place.error(f"A scene cannot give a {shown}. {advice}")
        return recipe

    def _find(self, name: str) -> type | None:
        if name not in self._classes:
            found = self._registry.find(name, bare=True)
            self._classes[name] = found or self._registry.find(todays_name(name))
        return self._classes[name]

    def _instance(self, value: Any, cls: type, hint: Any, place: Place) -> Recipe | None:
        if leaves.is_scalar(cls):
            return Constant(leaves.scalar(value, cls, place))
        if codec := CODECS.get(cls):
            plain = [self._untyped(value, place)]
            return Joined(lambda parts: codec.decode(*parts), plain, cls.__name__, place)
        if cls is During:
            written = place.items(value, 'a list of states, as in ["Mode.PLAY"]')
            states = [self.read(each, enum.Enum, place.at(i)) for i, each in enumerate(written)]
            return Joined(lambda parts: During(*parts), states, "During", place)
        if cls is enum.Enum:
            return Constant(self._member_of_any(value, place))
        if issubclass(cls, enum.Enum):
            return Constant(leaves.member(value, cls, place))
        if typing.is_typeddict(cls):
            return self._typed_dict(value, cls, place)
        if kind := KINDS["Path"] if cls is pathlib.Path else kind_of(cls):
            return leaves.of_kind(value, kind, hint, place)
        if has_fields(cls) and cls.__module__ != "collections.abc":
            return self._with_fields(value, cls, place)
        return None

    def _member_of_any(self, value: Any, place: Place) -> enum.Enum:
        wanted = 'an enum and its member, as in "Mode.PLAY"'
        name, _, member = place.text(value, wanted).rpartition(".")
        cls = self._class(name, place) if name else None
        if cls is None or not issubclass(cls, enum.Enum):
            raise place.mismatch(value, wanted)
        return leaves.member(member, cls, place)

    def _with_fields(self, value: Any, cls: type, place: Place) -> Recipe:
        factory = self._factories.get(cls)
        if factory is None:
            factory = self._factories[cls] = Factory(cls, self._find)
        if isinstance(value, list) and is_named_tuple(cls) and len(value) <= len(factory.names):
            value = dict(zip(factory.names, value, strict=False))
        if not isinstance(value, dict):
            fields = (
                f"its fields ({', '.join(factory.names)})" if factory.names else "no fields, {}"
            )
            raise place.mismatch(value, f"a {cls.__name__}, as a table of {fields}")
        recipes: dict[str, Recipe] = {}
        for name, item in value.items():
            if name in factory.names:
                recipes[name] = self._field(item, factory, name, place.at(name))
            elif name in factory.transient:
                raise place.at(name).error("That field is Transient, so no file holds it.")
            elif len(value) == 1 and (subclass := self._subclass(name, cls, place)):
                return self.read(item, subclass, place.at(name))
            else:
                raise place.unknown(f"{cls.__name__} field", name, factory.names)
        return Instance(factory, recipes, place)

    def _subclass(self, name: str, base: type, place: Place) -> type | None:
        """Return the class in `{ Circle = {...} }`, given for a field that takes any Shape."""
        try:
            cls = base if name == base.__name__ else self._find(name)
        except FormatError as clash:
            raise place.error(str(clash)) from None
        return cls if cls is not None and matches(cls, base) else None

    def _field(self, value: Any, factory: Factory, name: str, place: Place) -> Recipe:
        if field := factory.packed.get(name):
            if leaves.is_leaf(field.hint):
                return Constant(leaves.packed_field(value, field, place))
            return self.read(value, field.hint, place)
        try:
            hint = factory.hint(name)
        except Exception as error:
            raise place.error(
                f"The type of {factory.cls.__name__}.{name} cannot be resolved ({error}). "
                "Import it in that class's module, or list it in types=[...]."
            ) from None
        return self.read(value, hint, place)

    def _either(self, value: Any, options: tuple[Any, ...], place: Place) -> Recipe:
        if leaves.is_scalar(type(value)) and type(value) in options:
            return Constant(value)
        refusals: list[FormatError] = []
        partial = None
        for option in options:
            outcome = self._attempt(value, option, place)
            if isinstance(outcome, FormatError):
                refusals += [] if option is type(None) else [outcome]
            elif outcome.lack is None:
                return outcome
            else:
                partial = partial or outcome
        if partial is not None:
            return partial
        # An option that got inside the value, or knew a near name, has the more useful message.
        here = str(place.error("Expected"))
        if telling := [error for error in refusals if not str(error).startswith(here)]:
            raise telling[0]
        shown = (getattr(unwrap(option)[0], "__name__", str(option)) for option in options)
        raise place.mismatch(value, "one of " + ", ".join(shown).replace("NoneType", "null"))

    def _attempt(self, value: Any, hint: Any, place: Place) -> Recipe | FormatError:
        # Remembered, or unions nested in unions would be tried an exponential number of times.
        key = (id(value), id(hint))
        if key in self._tried:
            return self._tried[key][2]
        try:
            outcome: Recipe | FormatError = self.read(value, hint, place)
        except FormatError as error:
            outcome = error
        if isinstance(value, dict | list):
            self._tried[key] = (value, hint, outcome)
        return outcome

    def _untyped(self, value: Any, place: Place) -> Recipe:
        if isinstance(value, list):
            return self._collection(value, list, (), place)
        return self._mapping(value, dict, (), place) if isinstance(value, dict) else Constant(value)

    def _collection(self, value: Any, origin: Any, hints: tuple[Any, ...], place: Place) -> Recipe:
        items = place.items(value, "a list")
        if origin is not tuple or not hints or hints[-1] is ...:
            hints = (hints[:1] or (Any,)) * len(items)
        elif len(hints) != len(items):
            raise place.mismatch(value, f"a list of {len(hints)}")
        parts = [self.read(item, hints[i], place.at(i)) for i, item in enumerate(items)]
        return Joined(_COLLECTIONS[origin], parts, origin.__name__, place)

    def _mapping(self, value: Any, origin: Any, hints: tuple[Any, ...], place: Place) -> Recipe:
        key_hint, item_hint = (*hints, int)[:2] if hints else (Any, Any)
        parts: list[Recipe] = []
        for key, item in place.table(value, "a table").items():
            at = place.at(key)
            parts += self._key(key, key_hint, at), self.read(item, item_hint, at)
        make = _MAPPINGS.get(origin) or functools.partial(origin, _factory(hints))
        return Joined(lambda made: make(_paired(made)), parts, origin.__name__, place)

    def _key(self, key: str, hint: Any, place: Place) -> Recipe:
        """Both formats write every key as text: "3" for an int, "1, 2" for a tuple."""
        outcome = self._attempt(key, hint, place)
        if isinstance(outcome, Recipe):
            return outcome
        parts = [guess(part.strip()) for part in key.strip("()[]").split(",")]
        bare = unwrap(hint)[0]
        cls = typing.get_origin(bare) or bare
        several = isinstance(cls, type) and issubclass(cls, tuple)
        return self.read(parts if several else guess(key), hint, place)

    def _typed_dict(self, value: Any, cls: Any, place: Place) -> Recipe:
        hints, parts = own_annotations(cls), list[Recipe]()
        for key, item in place.table(value, f"a {cls.__name__}, as a table").items():
            if key not in hints:
                raise place.unknown(f"{cls.__name__} key", key, hints)
            hint = field_type(hints[key], cls)
            if typing.get_origin(hint) in (typing.Required, typing.NotRequired):
                (hint,) = typing.get_args(hint)
            parts += Constant(key), self.read(item, hint, place.at(key))
        return Joined(_paired, parts, cls.__name__, place)


_TEACH = "Set it in code, or teach its class with covey.persist.codec()."


def reference(value: Any, place: Place, *, as_id: bool, optional: bool) -> Recipe:
    if isinstance(value, str) and value:
        return Reference(value, place, as_id=as_id)
    if optional and value == "":  # TOML has no null.
        return Constant(None)
    if as_id and (value in ("", None) or (type(value) is int and value == 0)):
        return Constant(0)
    raise place.mismatch(value, "an entity's name" + (', or "" for nobody' * (as_id or optional)))


def _literal(value: Any, options: tuple[Any, ...], place: Place) -> Recipe:
    written = [option.name if isinstance(option, enum.Enum) else option for option in options]
    for option, spelling in zip(options, written, strict=True):
        if type(spelling) is type(value) and spelling == value:
            return Constant(option)
    if isinstance(value, str) and all(isinstance(each, str) for each in written):
        raise place.unknown("choice", value, written)
    raise place.mismatch(value, "one of " + ", ".join(map(quote, written)))


def _factory(hints: tuple[Any, ...]) -> type | None:
    """Return what a `defaultdict` of these types makes for a missing key, if that is plain."""
    cls = (typing.get_origin(hints[-1]) or hints[-1]) if hints else None
    return cls if cls in (bool, int, float, str, list, set, dict) else None


def _paired(parts: list[Any]) -> dict[Any, Any]:
    made = dict(zip(parts[::2], parts[1::2], strict=True))
    if 2 * len(made) < len(parts):
        raise ValueError("two of its keys mean the same")
    return made
