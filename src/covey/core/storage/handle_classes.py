"""The class of one pool's handles, and a class for the handles of each part nested in them."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from numpy.typing import NDArray

from covey.core.components.fields.base import Follower
from covey.core.components.fields.compound import NestedField
from covey.core.components.packed import Layout, layout_of
from covey.core.interrupts import surely
from covey.core.storage import descriptors

Path = tuple[str, ...]
"""The names of the fields that lead from a component to a part of it."""

_new: Callable[[type], Any] = object.__new__
_set_class = vars(object)["__class__"].__set__

_FEW = 1 << 10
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
        self._limit = _FEW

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

        surely(become_value)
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
        self._limit = max(_FEW, 2 * len(self.by_whole))


class HandleClasses:
    """A part's handle takes its row from the component's handle."""

    def __init__(self, layout: Layout, owner: object, gone: Callable[[Any], NoReturn]) -> None:
        """`gone` raises for a component's handle that has no row."""
        self._owner, self._whole_gone = owner, gone
        self.by_path: dict[Path, type] = {}
        self.parts: dict[Path, PartHandles] = {}
        self._followers: list[tuple[Path, Follower]] = []
        self._native = False
        self.whole = self._make(layout, ())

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
