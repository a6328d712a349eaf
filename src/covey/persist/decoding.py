"""Turning a graph back into values, with today's classes."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, Flag
from typing import Any, NamedTuple

from msgspec.msgpack import Ext

from covey.behaviours.behaviour import Behaviour, set_lingering
from covey.ecs.components.classes import set_owner
from covey.ecs.components.packed import layout_of
from covey.ecs.entities.entity import Entity
from covey.ecs.storage.handles import handle_owner
from covey.errors import DamageError, FormatError, suggest
from covey.persist.builtin_codecs import BUILT_IN, KINDS, Kind, extended, pygame_class
from covey.persist.class_schema import ClassSchema, Upgrade, check_version, has_fields, migrated
from covey.persist.classes import CODECS, TypeRegistry, schema_of
from covey.persist.references import References
from covey.persist.save_model import LINGERS, OWNER, Graph, NodeType, Value
from covey.values.refilling import is_hashed_by_value

DEEPEST_KEY = 500
"""Levels of tuples in one key of a dict or set. Python hashes them by unguarded recursion."""
KEY_WORK = 1 << 24
"""Parts that may be hashed beyond 64 for each node: a few shared tuples can stand for billions."""

_UNMADE: Any = object()
_WRAPPED = frozenset({tuple, Ext})


class _Maker(NamedTuple):
    join: Callable[..., Any]
    blank: Callable[[], Any] | None = None
    keys: slice | None = None
    fields: list[str] | None = None
    nested: tuple[tuple[int, str], ...] = ()
    """The place and name of each field in which a packed value holds another."""


class Decoder:
    """Makes every node, the parts of each before it, as far as cycles allow.

    Mutable values exist as blanks from the start. One that needs a value which is made whole, such
    as a tuple, and which is still waiting for its own parts, is filled in when that has been made.
    """

    def __init__(self, graph: Graph, registry: TypeRegistry, references: References) -> None:
        makers: dict[Any, _Maker] = {"class": _Maker(_built_in_class)}
        makers.update({tag: _Maker(join) for tag, join in references.joins.items()})
        makers.update({tag: _Maker(k.join, k.blank, k.keys) for tag, k in KINDS.items()})
        schemas: dict[type, ClassSchema] = {}
        for number, saved_as in enumerate(graph.forms):
            makers[number] = _maker(saved_as, registry, schemas)
        self._nodes: list[list[Any]] = graph.nodes
        try:
            self._makers = [makers[node[0]] for node in graph.nodes]
        except (KeyError, IndexError):
            raise DamageError("a value is of no known kind") from None
        self._made = [_UNMADE if maker.blank is None else maker.blank() for maker in self._makers]
        self._whole = [False] * len(self._made)
        self._visited = [False] * len(self._made)
        self._hashing = [(1, 1)] * len(self._made)  # The parts and the levels that hash() visits.
        self._key_work = KEY_WORK + 64 * len(self._made)
        self._waiting: dict[int, list[int]] = {}
        self._awaited: dict[int, int] = {}
        self._last: list[int] = []
        self._nested: set[int] = set()
        self._make_all()

    def classes(self) -> set[type]:
        """Return the classes of all the values."""
        return set(map(type, self._made))

    def value(self, value: Value) -> Any:
        if type(value) is tuple:
            return self._made[value[0]]
        if type(value) is not Ext:
            return value
        if value.code:
            raise DamageError("a value is of no known kind")
        return bytes(value.data)

    def _make_all(self) -> None:
        nodes = self._nodes
        begun = [False] * len(nodes)
        work = list(reversed(range(len(nodes))))
        while work:
            number = work.pop()
            if number < 0:
                self._finish(~number)
            elif not begun[number]:
                begun[number] = True
                work.append(~number)
                work += [part[0] for part in nodes[number] if type(part) is tuple]
        if self._waiting:
            raise DamageError("a value is part of itself")
        for number in self._last:
            self._join(number)

    def _finish(self, first: int) -> None:
        """Join a node whose parts have been visited, or make it wait; then those it held up."""
        whole, parts = self._whole, [p[0] for p in self._nodes[first] if type(p) is tuple]
        whole[first] = all(map(whole.__getitem__, parts))
        ready = [first] if whole[first] or not self._must_wait(first, parts) else []
        self._visited[first] = True
        if not ready and self._made[first] is not _UNMADE:
            ready = self._release(first)
        for number in ready:
            maker = self._makers[number]
            if maker.keys and maker.blank and not all(map(self._has_hash, self._keys(number))):
                self._last.append(number)
            else:
                self._join(number)
            if self._waiting:
                ready += self._release(number)

    def _must_wait(self, number: int, parts: list[int]) -> bool:
        made, maker = self._made, self._makers[number]
        missing = {part for part in parts if made[part] is _UNMADE}
        if maker.blank is None:  # A frozenset needs its members' hashes, and so their fields.
            keys = self._keys(number)
            missing.update(k for k in keys if not self._visited[k] and not self._has_hash(k))
        for part in missing:
            self._waiting.setdefault(part, []).append(number)
        self._awaited[number] = len(missing)
        if missing and maker.fields is not None:
            for name, part in zip(maker.fields, self._nodes[number][1:], strict=True):
                if name and (value := self.value(part)) is not _UNMADE:
                    object.__setattr__(made[number], name, value)
        return bool(missing)

    def _release(self, number: int) -> list[int]:
        waiters = self._waiting.pop(number, [])
        for waiter in waiters:
            self._awaited[waiter] -= 1
        return [waiter for waiter in waiters if not self._awaited[waiter]]

    def _keys(self, number: int) -> list[int]:
        keys = self._nodes[number][1:][self._makers[number].keys or slice(0)]
        return [key[0] for key in keys if type(key) is tuple]

    def _has_hash(self, number: int) -> bool:
        return self._whole[number] or not is_hashed_by_value(type(self._made[number]))

    def _join(self, number: int) -> None:
        made, maker = self._made, self._makers[number]
        for key in self._keys(number) if maker.keys else ():
            size, depth = self._hashing[key]
            self._key_work -= size
            if depth > DEEPEST_KEY or self._key_work < 0:
                raise FormatError("The keys of a dict or set in it are nested beyond the limit.")
        parts = [self.value(p) if type(p) in _WRAPPED else p for p in self._nodes[number][1:]]
        if maker.blank is None:
            made[number] = maker.join(*parts)
        else:
            maker.join(made[number], *parts)
        for place, name in maker.nested:
            # That copied the part in, but others may hold it too. No two values may share one.
            if id(part := parts[place]) not in self._nested and handle_owner(part) is None:
                self._nested.add(id(part))
                object.__setattr__(made[number], name, part)
        if is_hashed_by_value(type(made[number])):
            inner = [self._hashing[p[0]] for p in self._nodes[number] if type(p) is tuple]
            size = len(parts) + sum(size for size, _ in inner)
            nests = inner and isinstance(made[number], tuple | slice)
            depth = 1 + max(depth for _, depth in inner) if nests else 1
            self._hashing[number] = (min(size, 1 << 62), depth)


def _built_in_class(name: str) -> type:
    is_pygame = name in KINDS and name.startswith("pygame.")
    found: type = pygame_class(name) if is_pygame else BUILT_IN[name]
    return found


def _maker(saved_as: NodeType, registry: TypeRegistry, schemas: dict[type, ClassSchema]) -> _Maker:
    cls = registry.get(saved_as.name)
    if saved_as.role == "class":
        return _Maker(lambda: cls)
    check_version(cls, saved_as.version)
    if saved_as.role == "enum" and issubclass(cls, Enum):
        return _Maker(lambda *saved: _members(cls, *saved))
    if saved_as.role == "codec" and cls in CODECS:
        return _Maker(lambda data: _decoded(cls, saved_as.version, data))
    if saved_as.role == "codec":
        raise FormatError(
            f"Its {saved_as.name} was saved through a codec. Call covey.persist.codec("
            f"{cls.__name__}, encode, decode) before loading it."
        )
    found = extended(cls)
    fits = has_fields(cls) if saved_as.base is None else found and found[1].tag == saved_as.base
    if saved_as.role != "object" or issubclass(cls, Enum) or not fits:
        raise FormatError(
            f"Its {saved_as.name} is another sort of class than today's {cls.__name__}."
        )
    if cls not in schemas:
        schemas[cls] = ClassSchema(cls, registry.drops_fields)
    maker = _object_maker(saved_as, schemas[cls])
    return maker if found is None else _extending(maker, len(saved_as.fields), *found)


def _extending(maker: _Maker, fields: int, base: Any, kind: Kind) -> _Maker:
    def fill(blank: Any, *parts: Any) -> None:
        inner = parts[fields:]
        if base is dict:
            dict.update(blank, zip(inner[::2], inner[1::2], strict=True))
        else:
            base.__init__(blank, inner if base is list else kind.join(*inner))
        maker.join(blank, *parts[:fields])

    return _Maker(fill, maker.blank, slice(fields, None, 2) if base is dict else None)


def _object_maker(saved_as: NodeType, schema: ClassSchema) -> _Maker:
    upgrade = Upgrade(schema, saved_as.version, saved_as.declared)

    def fill(blank: Any, *parts: Any) -> Any:
        fields = dict(zip(saved_as.fields, parts, strict=True))
        owner, lingers = fields.pop(OWNER, None), fields.pop(LINGERS, False)
        if not isinstance(blank, Behaviour):
            return upgrade.fill(blank, fields)
        if isinstance(owner, Entity):
            set_owner(blank, owner)
        if lingers is True:
            set_lingering(blank)
        upgrade.fill(blank, fields)
        if isinstance(owner, Entity):
            upgrade.start(blank)
        return blank

    if schema.is_tuple:
        return _Maker(lambda *parts: fill(None, *parts))
    current = saved_as.version == schema_of(schema.cls).version
    safe = [
        name if current and name in schema.fields and schema.accepts(name) else ""
        for name in saved_as.fields
    ]
    layout = layout_of(schema.cls)
    holders = [field.name for field in layout.nested] if layout else []
    nested = tuple((place, name) for place, name in enumerate(safe) if name in holders)
    return _Maker(fill, schema.blank, None, safe, nested)


def _members(cls: type[Enum], first: Any, *names: Any) -> Enum:
    """Return the member of a name; or flags, from their unnamed bits and their names."""
    if type(first) is not int:
        return _member(cls, first)
    if not issubclass(cls, Flag):
        raise FormatError(f"Its {cls.__name__} is a Flag, and today's is not.")
    for name in names:
        first |= _member(cls, name)._value_
    return cls(first)


def _member(cls: type[Enum], saved: Any) -> Enum:
    if type(saved) is not str or saved not in cls.__members__:
        raise FormatError(
            f"It holds {cls.__name__}.{saved}, which is no member now."
            f"{suggest(str(saved), cls.__members__)} Keep the old name in the enum, as an alias."
        )
    return cls.__members__[saved]


def _decoded(cls: type, version: int, data: Any) -> Any:
    data = migrated(cls, version, data)
    try:
        return CODECS[cls].decode(data)
    except Exception as error:
        raise FormatError(f"The codec of {cls.__name__} raised {error!r}.") from error
