"""Live handles: objects that read and write a packed component where it lies."""

from __future__ import annotations

import operator
import sys
import weakref
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NoReturn

from numpy.typing import NDArray

from covey.ecs.components.fields.base import Follower
from covey.ecs.components.fields.compound import NestedField
from covey.ecs.components.packed import Layout, layout_of
from covey.ecs.storage import descriptors
from covey.ecs.storage.ids import Ids
from covey.ecs.storage.slots import SLOT_MASK, Int64s
from covey.errors import CoveyRuntimeError, DeadEntityError, MissingComponentError
from covey.host.interrupts import uninterrupted

_new: Callable[[type], Any] = object.__new__

Exchange = Callable[[int, bool], None]
"""Brings an id's record from a copy into the pool; or, given true, from the pool into the copy."""

_FEW = 1 << 14
"""Handles kept without asking whether anybody still holds them."""


def handle_owner(value: object) -> int | None:
    """Return the id of the entity that a handle was made for; None if `value` is no handle."""
    return getattr(value, "_covey_id", None)


def is_live(handle: Any) -> bool:
    return handle._covey_row is not None


def is_detached(cls: type) -> bool:
    """Return whether this is a class of read-only values, as former handles and `Near` rows."""
    return getattr(cls, "_covey_id", ...) is None


class Handles:
    """The handles of one pool, made on demand, at most one for each entity.

    Every handle is known here, so that it can be told when its component goes. That keeps the
    check out of each read and write: a released handle has None for a row, and indexing fails.
    """

    __slots__ = (
        "_class",
        "_classes",
        "_copies",
        "_data",
        "_layout",
        "_limit",
        "_row",
        "_store",
        "by_id",
    )

    def __init__(self, store: Ids, layout: Layout, row: Callable[[int], int]) -> None:
        """`row` gives the index of a slot's record, in the array that `follow` is given."""
        self._store = store
        self._layout = layout
        self._row = row
        self.by_id: dict[int, Any] = {}
        self._limit = _FEW
        self._class: type | None = None
        self._classes: HandleClasses | None = None
        self._copies: list[Exchange] = []

    def get(self, id: int) -> Any:
        """Return the handle of an entity that has this pool's class."""
        handle = self.by_id.get(id)
        if handle is None:
            if len(self.by_id) > self._limit:
                self._forget_unused()
            handle = _new(self._class or self._make_class())
            handle._covey_row = self._row(id & SLOT_MASK)
            handle._covey_id = id
            self.by_id[id] = handle
        return handle

    def released(self, id: int) -> Any:
        """Return a handle whose component is gone, or is yet to come: see `revive`."""
        handle = _new(self._class or self._make_class())
        handle._covey_row, handle._covey_id = None, id
        return handle

    def revive(self, handle: Any) -> None:
        """Make a former handle that of its entity, which has this pool's class and no handle."""
        _set_class(handle, self._class)
        handle._covey_row = self._row(handle._covey_id & SLOT_MASK)
        self.by_id[handle._covey_id] = handle

    def release(self, id: int) -> None:
        if id in self.by_id:
            self.by_id[id]._covey_row = None
            del self.by_id[id]

    def detach(self, id: int) -> None:
        """Before a value is replaced: whoever holds its handle keeps the old one, read-only."""
        if (handle := self.by_id.get(id)) is not None:
            handle._covey_classes.detach(handle)
            del self.by_id[id]

    def release_many(self, ids: Int64s) -> None:
        if self.by_id:
            for id in self.by_id.keys() & ids.tolist():
                self.release(id)

    def release_all(self) -> None:
        for handle in self.by_id.values():
            handle._covey_row = None
        self.by_id.clear()

    def reaim(self, ids: Iterable[int]) -> None:
        """Give the handles of these entities the rows that their records have moved to."""
        by_id, row = self.by_id, self._row
        for id in by_id.keys() & ids:
            by_id[id]._covey_row = row(id & SLOT_MASK)

    def follow(self, data: NDArray[Any]) -> None:
        """Point every handle at the pool's new memory."""
        self._data = data
        if self._classes is not None:
            self._classes.follow(data)

    def add_copy(self, exchange: Exchange) -> None:
        """Until `drop_copy`, have each use of a field go through a copy of some of the records."""
        self._copies.append(exchange)
        self._route()

    def drop_copy(self, exchange: Exchange) -> None:
        self._copies = [each for each in self._copies if each != exchange]
        self._route()

    def _route(self) -> None:
        def exchange(handle: Any, name: str, written: bool) -> None:
            if not name.startswith(("_covey", "__")) and handle._covey_row is not None:
                for each in self._copies:
                    each(handle._covey_id, written)

        def read(handle: Any, name: str) -> Any:
            exchange(handle, name, False)
            return object.__getattribute__(handle, name)

        def write(handle: Any, name: str, value: Any) -> None:
            exchange(handle, name, False)
            object.__setattr__(handle, name, value)
            exchange(handle, name, True)

        cls: Any
        for cls in self._classes.by_path.values() if self._classes else ():
            cls.__setattr__ = write if self._copies else object.__setattr__
            if self._copies:
                cls.__getattribute__ = read
            elif "__getattribute__" in vars(cls):
                del cls.__getattribute__

    def _forget_unused(self) -> None:
        refs = dict(zip(self.by_id, map(weakref.ref, self.by_id.values()), strict=True))

        def keep_the_held() -> None:
            self.by_id.clear()
            self.by_id.update({id: h for id, ref in refs.items() if (h := ref()) is not None})

        uninterrupted(keep_the_held)
        self._limit = max(_FEW, 2 * len(self.by_id))

    def _make_class(self) -> type:
        classes = HandleClasses(self._layout, self, self._gone)
        classes.follow(self._data)
        self._classes = classes
        self._class = classes.whole
        if self._copies:
            self._route()
        return self._class

    def _gone(self, handle: Any) -> NoReturn:
        id, name = handle._covey_id, self._layout.cls.__name__
        if not self._store.alive(id):
            raise DeadEntityError(
                f"This {name} belonged to Entity {id}, which is dead. "
                "To keep the values, take copy.copy() of it while the entity is alive."
            ) from None
        raise MissingComponentError(
            f"This {name} is no longer on {self._store.label(id)}: it was removed, or the world "
            f"was restored. Fetch it again with entity.get({name})."
        ) from None


Path = tuple[str, ...]
"""The names of the fields that lead from a component to a part of it."""

_set_class = vars(object)["__class__"].__set__

_FEW_PARTS = 1 << 10
"""Handles of one part that are kept without asking whether anybody still holds them."""


def is_whole(cls: type) -> bool:
    """Return whether this is a class of components' handles."""
    return getattr(cls, "_covey_path", None) == ()


def is_part(cls: type) -> bool:
    """Return whether this is a class of handles of a part that is nested in a component."""
    return bool(getattr(cls, "_covey_path", None))


def whole_of(handle: Any) -> tuple[Any, Path]:
    """Return the handle of the component that this is a part of, or is, and the way from there."""
    path = handle._covey_path
    return handle._covey_whole if path else handle, path


def part_of(whole: Any, path: Path) -> Any:
    """Return the handle of a part, also of a released handle; None if there is no such part."""
    parts = whole._covey_classes.parts.get(path)
    return None if parts is None else parts.get(whole)


class PartHandles:
    """The handles of one nested field, at most one for each component's handle.

    They are known here so that, when the field is assigned, whoever holds one keeps the old value.
    """

    def __init__(self, cls: type, layout: Layout, inner: dict[str, PartHandles]) -> None:
        """`inner` are those of the fields nested in this one."""
        self._class, self._layout, self._inner = cls, layout, inner
        self.by_whole: dict[int, Any] = {}
        self._limit = _FEW_PARTS

    def get(self, whole: Any) -> Any:
        part = self.by_whole.get(id(whole))
        if part is None:
            if len(self.by_whole) > self._limit:
                self._forget_unused()
            part = _new(self._class)
            part._covey_whole = whole
            self.by_whole[id(whole)] = part
        return part

    def detach(self, whole: Any, record: tuple[Any, ...]) -> Any:
        """Turn the handle, and those within it, into free-standing values with this record."""
        value = self._layout.value(record)
        for place, field in enumerate(self._layout.fields):
            if field.name in self._inner:
                inner = self._inner[field.name].detach(whole, record[place])
                object.__setattr__(value, field.name, inner)
        if (part := self.by_whole.get(id(whole))) is None:
            return value

        def become_value() -> None:
            self.by_whole.pop(id(whole), None)
            _set_class(part, self._layout.cls)
            for field in self._layout.fields:
                object.__setattr__(part, field.name, getattr(value, field.name))

        uninterrupted(become_value)
        return part

    def is_held(self, whole: Any) -> bool:
        """Return whether there is a handle of this field, or of one within it."""
        return id(whole) in self.by_whole or any(p.is_held(whole) for p in self._inner.values())

    def _forget_unused(self) -> None:
        # Not by weak references: with room for one, a handle could not change to the value's class.
        unused, *counts = map(sys.getrefcount, [object(), *self.by_whole.values()])
        for key, count in zip(list(self.by_whole), counts, strict=True):
            if count == unused + 1:
                del self.by_whole[key]
        self._limit = max(_FEW_PARTS, 2 * len(self.by_whole))


class HandleClasses:
    """A part's handle takes its row from the component's handle."""

    def __init__(self, layout: Layout, owner: object, gone: Callable[[Any], NoReturn]) -> None:
        """`gone` raises for a component's handle that has no row."""
        self._owner, self._whole_gone = owner, gone
        self.by_path: dict[Path, type] = {}
        self.parts: dict[Path, PartHandles] = {}
        self._followers: list[tuple[Path, Follower]] = []
        self._native = False
        self._layout = layout
        self.whole = self._make(layout, ())

    def detach(self, whole: Any) -> None:
        """Turn a component's handle, and those of its parts, into values. It bears repeating."""
        layout = self._layout
        layout.set(whole, record := layout.record(whole))
        for field in layout.nested:
            part = self.parts[(field.name,)].detach(whole, record[layout.fields.index(field)])
            vars(layout.cls)[field.name].__set__(whole, part)
        _set_class(whole, self._detached)

    @cached_property
    def _detached(self) -> type:
        cls = self._layout.cls

        def refuse(handle: Any, field: str, value: object) -> NoReturn:
            raise CoveyRuntimeError(
                f"This {cls.__name__} has been replaced, so a write to its {field} would be "
                "lost. Fetch the new one from the entity, or write to a copy.copy() of this."
            )

        # Its fields are the class's own slots again. With no id, it passes for any other value.
        body = {field.name: vars(cls)[field.name] for field in self._layout.fields}
        body |= {"__slots__": (), "_covey_id": None, "_covey_row": None, "__setattr__": refuse}
        body |= {key: getattr(cls, key) for key in ("__module__", "__qualname__", "__repr__")}
        return type(cls.__name__, (self.whole,), body, handle=True)

    def follow(self, data: NDArray[Any]) -> None:
        """Point every field at these records."""
        self._data = data
        for path, follower in self._followers:
            follower(self._at(path))

    def _at(self, path: Path) -> NDArray[Any]:
        records = self._data
        for name in path:
            records = records[name]
        return records

    def _make(self, layout: Layout, path: Path) -> type:
        cls = layout.cls

        def describe(handle: Any) -> str:
            gone = handle._covey_row is None
            return f"<{cls.__name__}, removed>" if gone else repr(layout.copy(handle))

        body: dict[str, Any] = {
            "__slots__": ("_covey_row", "_covey_id", "__weakref__"),
            "_covey_handles": self._owner,
            "_covey_classes": self,
            "_covey_path": path,
            "__module__": cls.__module__,
            "__qualname__": cls.__qualname__,
            # So that ==, dataclasses.replace and the like take a handle for the class itself.
            "__class__": cls,
            # And so that `type(self)(x, y)` in a method makes a value.
            "__new__": lambda _, *args, **fields: cls(*args, **fields),
            "__setattr__": object.__setattr__,
            "__repr__": describe,
            "__copy__": lambda handle: layout.copy(handle),
            "__deepcopy__": lambda handle, memo: layout.copy(handle),
            "__reduce_ex__": lambda handle, protocol: layout.copy(handle).__reduce_ex__(protocol),
        }
        if path:
            # A handle has no use for the fields' own slots, so the first holds the whole.
            body["__slots__"], body["_covey_whole"] = (), vars(cls)[layout.fields[0].name]
            for name in ("_covey_row", "_covey_id"):
                body[name] = property(operator.attrgetter(f"_covey_whole.{name}"))
        for field in layout.fields:
            if isinstance(field, NestedField):
                body[field.name] = self._part_property(field, (*path, field.name))
            else:
                body[field.name], follower = field.handle_property(self._gone, self._tick)
                self._followers.append((path, follower))
        made = self.by_path[path] = type(cls.__name__, (cls,), body, handle=True)
        return made

    def _part_property(self, field: NestedField, path: Path) -> property:
        layout = layout_of(field.hint)
        assert layout is not None
        cls, gone, in_a_part = self._make(layout, path), self._gone, len(path) > 1
        inner = {each.name: self.parts[*path, each.name] for each in layout.nested}
        parts = self.parts[path] = PartHandles(cls, layout, inner)
        known = parts.by_whole
        column: Any = None

        def follow(records: NDArray[Any]) -> None:
            nonlocal column
            column = records

        def read(handle: Any) -> Any:
            whole = handle._covey_whole if in_a_part else handle
            if whole._covey_row is None:
                gone(handle)
            part = known.get(id(whole))
            return parts.get(whole) if part is None else part

        def write(handle: Any, value: Any) -> None:
            whole = handle._covey_whole if in_a_part else handle
            if (row := whole._covey_row) is None:
                gone(handle)
            record = field.to_stored(value)
            if value is not known.get(id(whole)) and parts.is_held(whole):
                parts.detach(whole, column.item(row))
            column[row] = record

        self._followers.append((path, follow))
        return property(read, write)

    def _gone(self, handle: Any) -> NoReturn:
        self._whole_gone(whole_of(handle)[0])

    def _tick(self) -> None:
        if self._native or not descriptors.meter.tick():
            return
        self._native = True
        for path, cls in self.by_path.items():
            layout = layout_of(cls)
            assert layout is not None
            for field in layout.fields:
                if native := descriptors.native_field(cls, field, self.whole):
                    self._followers.append(((*path, field.name), native.follow))
                    native.follow(self._at((*path, field.name)))
                    setattr(cls, field.name, native.descriptor)
