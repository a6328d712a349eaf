"""Turning values into a graph, and saying where one was found that cannot be."""

from __future__ import annotations

import reprlib
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable
from enum import Enum, Flag
from itertools import chain, islice
from typing import Any

import numpy as np
from msgspec.msgpack import Ext

from covey.behaviours.behaviour import Behaviour, lingers
from covey.ecs.components.classes import last_owner
from covey.ecs.entities.entity import Entity
from covey.ecs.storage.handles import is_detached
from covey.errors import CoveyError, UnsavableError
from covey.persist import references
from covey.persist.arrays import tidied
from covey.persist.builtin_codecs import KINDS, Kind, built_in_name, extended, kind_of
from covey.persist.class_schema import ClassSchema, has_fields
from covey.persist.classes import CODECS, clash, is_own, name_of, own_class, schema_of
from covey.persist.save_model import LINGERS, OWNER, Graph, Node, NodeType, Value
from covey.values.attributes import is_own_dict
from covey.world import World, internals

_AS_THEY_ARE = frozenset({type(None), bool, float})
_ADDED = (OWNER, LINGERS)
_WAYS_OUT = (
    "Annotate the field as Transient[...] in the class body if it is not state, or teach Covey its "
    "class with covey.persist.codec(cls, encode, decode)."
)


class Encoder:
    """Gathers the values of one world into one graph, in which what was shared is one node."""

    def __init__(self, world: World, *, canonical: bool = False, lenient: bool = False) -> None:
        """A `canonical` graph is for a checksum: it hides what differs between equal states.

        A `lenient` one has only the class of a value that cannot be saved, and cannot be decoded.
        """
        self._lenient = lenient
        self.graph = Graph([], [])
        self._world = world
        self._canonical = canonical
        self._fixed_nodes = references.fixed_nodes(world)
        self._numbers: dict[int, tuple[int]] = {}
        self._originals: list[Any] = []  # By node; also keeps their ids from being reused.
        self._node_types: dict[tuple[Any, ...], int] = {}
        self.classes: dict[str, type] = {}
        self._plans: dict[type, Callable[[Any], Node]] = {}
        self._schemas: dict[type, ClassSchema] = {}
        # A game that takes a checksum in every frame would spend most of it on these.
        self._with_fields: dict[type, ClassSchema] = (
            internals(world).caches.setdefault(Encoder, {}) if canonical else {}
        )

    def encode(self, value: Any, where: Callable[[], str]) -> Value:
        """Add a value and all that it reaches. `where` names its holder, for an error."""
        nodes, originals, plans = self.graph.nodes, self._originals, self._plans
        first = len(nodes)
        encoded: Value = self._refer(value)
        while len(nodes) < len(originals):
            try:
                value = originals[len(nodes)]
                if id(value) in self._fixed_nodes:
                    nodes.append(list(self._fixed_nodes[id(value)]))
                    continue
                plan = plans.get(type(value))
                if plan is None:
                    plan = plans[type(value)] = self._plan(type(value))
                nodes.append(plan(value))
            except Exception as error:
                if self._lenient:
                    nodes.append(["unsavable", type(value).__name__])
                    continue
                reason = str(error)
                if not isinstance(error, CoveyError):
                    reason = f"Its {type(value).__name__} fails: {error}. {_WAYS_OUT}"
                raise UnsavableError(
                    f"{self._path(first, len(nodes))} of {where()} cannot be saved. {reason}"
                ) from (None if isinstance(error, CoveyError) else error)
        return encoded

    def originals(self) -> list[Any]:
        """Return the object behind each node."""
        return self._originals

    def name(self, cls: type) -> str:
        """Return the name of a class, having made sure that it will find that class again."""
        name = name_of(cls)
        if name not in self.classes and is_own(cls) and own_class(name) is not cls:
            raise UnsavableError(f"Covey's {cls.__name__} is not state. {_WAYS_OUT}")
        if self.classes.setdefault(name, cls) is not cls:
            raise UnsavableError(clash(self.classes[name], cls))
        return name

    def _refer(self, value: Any) -> Any:
        cls = type(value)
        if cls in _AS_THEY_ARE:
            return value
        if cls is int and -(1 << 63) <= value < 1 << 63:
            return value
        if cls is str and (value.isascii() or _is_unicode(value)):
            return value
        if cls is bytes:
            return Ext(0, value)
        key = -value.id if cls is Entity and value.world is self._world else id(value)
        number = self._numbers.get(key)
        if number is None:
            number = self._numbers[key] = (len(self._originals),)
            self._originals.append(value)
        return number

    def _node_type(self, cls: type, role: Any, fields: tuple[str, ...] = ()) -> int:
        number = self._node_types.get((cls, role, fields))
        if number is None:
            declared = self._schemas[cls].declared(fields) if role == "object" else []
            node_type = NodeType(
                self.name(cls), schema_of(cls).version, role, list(fields), declared
            )
            if role == "object" and (found := extended(cls)) is not None:
                node_type.base = found[1].tag
            number = self._node_types[cls, role, fields] = len(self.graph.forms)
            self.graph.forms.append(node_type)
        return number

    def _plan(self, cls: type) -> Callable[[Any], Node]:
        refer = self._refer
        if is_detached(cls):
            return self._plan(cls.__mro__[-2])  # The packed class itself.
        if cls in CODECS:
            return self._taught
        if cls in self._with_fields:
            return self._object_plan(self._with_fields[cls])
        if (split_reference := references.splitter(cls)) is not None:

            def refer_to_world(value: Any) -> Node:
                tag, *parts = split_reference(self._world, value)
                return [tag, *map(refer, parts)]

            return refer_to_world
        if issubclass(cls, type):
            return self._class
        if issubclass(cls, Flag):
            return self._flags
        if issubclass(cls, Enum):
            return lambda member: [self._node_type(cls, "enum"), refer(member._name_)]
        if cls is np.ndarray:
            return self._array
        if (kind := kind_of(cls)) is not None:
            if cls in (set, frozenset):
                return lambda items: [kind.tag, *map(refer, sorted(items, key=self._rank))]
            if self._canonical and issubclass(cls, np.inexact | np.void):
                return lambda value: self._split(kind, tidied(np.asarray(value), one_nan=True)[()])
            if self._canonical and kind.tag == "numpy.Generator":
                # Without its seed sequence, which NumPy draws at random for one that was jumped.
                return lambda value: self._split(kind, value, 1)
            if cls is list or cls is tuple:
                return lambda items: [kind.tag, *map(refer, items)]
            if cls in (Counter, OrderedDict):
                return lambda value: self._split(kind, _without_attributes(value))
            return lambda value: self._split(kind, value)
        if has_fields(cls):
            return self._object_plan(self._with_fields.setdefault(cls, ClassSchema(cls)))
        if (found := extended(cls)) is not None:
            fields = self._object_plan(ClassSchema(cls))
            base: Any = found[0]

            def split(value: Any) -> Iterable[Any]:
                if is_own_dict(value):
                    raise TypeError("it is its own __dict__")
                # Through the base's own methods, whatever the subclass has made of them.
                is_dict = base is dict
                return chain.from_iterable(dict.items(value)) if is_dict else base.__iter__(value)

            return lambda value: [*fields(value), *map(refer, split(value))]
        return _refuse

    def _split(self, kind: Kind, value: Any, most: int | None = None) -> Node:
        return [kind.tag, *map(self._refer, islice(kind.split(value), most))]

    def _flags(self, flags: Flag) -> Node:
        """By name, so that `auto()` may number them anew; and then the bits that have no name."""
        named = {member._name_: member._value_ for member in type(flags) if member in flags}
        rest = flags._value_ & ~sum(named.values())
        return [
            self._node_type(type(flags), "enum"),
            *map(self._refer, [rest, *sorted(map(str, named))]),
        ]

    def _array(self, array: Any) -> Node:
        if array.dtype == object:
            return self._split(KINDS["numpy.objects"], array)
        if self._canonical:
            array = tidied(array, one_nan=True).view()
            array.flags.writeable = False
        return self._split(KINDS["numpy.array"], array)

    def _class(self, cls: type) -> Node:
        name = built_in_name(cls)
        return [self._node_type(cls, "class")] if name is None else ["class", name]

    def _object_plan(self, schema: ClassSchema) -> Callable[[Any], Node]:
        cls, refer = schema.cls, self._refer
        self._schemas[cls], is_behaviour = schema, issubclass(cls, Behaviour)
        only_dict = schema.attributes.has_dict and not (schema.attributes.slots or schema.is_tuple)
        read: Callable[[Any], dict[str, Any]] = vars if only_dict else schema.read
        forms: dict[tuple[str, ...], tuple[int, tuple[str, ...]]] = {}

        def plan(value: Any) -> Node:
            fields = read(value)
            if is_behaviour:
                fields = {**fields, OWNER: last_owner(value), LINGERS: lingers(value)}
            names = tuple(fields)
            found = forms.get(names)
            if found is None:
                if any(type(name) is not str or not _is_unicode(name) for name in names):
                    raise TypeError("the name of one of its attributes is not plain text")
                kept = [name for name in names if name not in schema.left_out or name in _ADDED]
                order = tuple(sorted(kept) if self._canonical else kept)
                found = forms[names] = self._node_type(cls, "object", order), order
            node: Node = [found[0]]
            for name in found[1]:
                item = fields[name]
                node.append(item if type(item) in _AS_THEY_ARE else refer(item))
            return node

        return plan

    def _taught(self, value: Any) -> Node:
        cls = type(value)
        data = CODECS[cls].encode(value)
        inside, seen = [data], set()
        for item in inside:
            if item is value or (item is data and type(item) is cls):
                raise UnsavableError(
                    f"The codec of {cls.__name__} returns data that holds the {cls.__name__} "
                    "itself, so it could never be decoded."
                )
            if type(item) in (list, tuple, dict) and id(item) not in seen:
                seen.add(id(item))
                inside += item.values() if type(item) is dict else item
        return [self._node_type(cls, "codec"), self._refer(data)]

    def _rank(self, value: Any, depth: int = 4) -> str:
        """Return a key that sorts a set's members the same under any hash seed."""
        cls = type(value)
        if (
            cls in _AS_THEY_ARE
            or cls in (str, bytes)
            or isinstance(value, Enum | type | np.generic)
        ):
            return repr(value)
        if cls is int or cls is Entity:
            return f"{cls.__name__}{value if cls is int else value.id:020x}"
        parts: list[str] = []
        if depth and isinstance(value, tuple | frozenset):
            parts = [self._rank(item, depth - 1) for item in value]
        elif depth and has_fields(cls):
            if cls not in self._schemas:
                self._schemas[cls] = ClassSchema(cls)
            parts = [self._rank(v, depth - 1) for v in self._schemas[cls].read(value).values()]
        elif depth and (kind := kind_of(cls)) is not None and kind.blank is None:
            parts = [self._rank(item, depth - 1) for item in kind.split(value)]
        return f"{cls.__name__}({','.join(sorted(parts) if cls is frozenset else parts)})"

    def _path(self, first: int, number: int) -> str:
        """Return the way from the node `first` to a later one, such as "Bag.items[2].icon"."""
        nodes = self.graph.nodes
        steps: list[str] = []
        holders: dict[int, tuple[int, int]] = {}
        for holder in range(first, number):
            for place, value in enumerate(nodes[holder]):
                if type(value) is tuple:
                    holders.setdefault(value[0], (holder, place))
        while number > first:
            number, place = holders[number]
            head = nodes[number][0]
            if head == "numpy.dtype":
                steps.clear()
            if isinstance(head, int) and self.graph.forms[head].role == "object":
                named = self.graph.forms[head].fields[place - 1 : place]
                steps.append(f".{named[0]}" if named else "[...]")
            elif head in ("list", "tuple"):
                steps.append(f"[{place - 1}]")
            elif head == "dict" and place % 2 == 0:
                steps.append(f"[{reprlib.repr(list(self._originals[number])[place // 2 - 1])}]")
        if len(steps) > 12:
            steps[6:-6] = [" ... "]
        return type(self._originals[first]).__name__ + "".join(reversed(steps))


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _without_attributes(mapping: Any) -> Any:
    if vars(mapping):
        raise TypeError(f'it has the attribute "{next(iter(vars(mapping)))}" beside its items')
    return mapping


def _refuse(value: Any) -> Node:
    if callable(value) and hasattr(value, "__qualname__"):
        raise UnsavableError(
            f"It is the function {value.__qualname__}, and code is not state. Annotate the field "
            "as Transient[...] and set it again in on_bind, or keep a name or an enum in its place."
        )
    raise UnsavableError(f"Its class is {type(value).__name__}. {_WAYS_OUT}")
