"""The class of one pool's handles, and a class for the handles of each part nested in them."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NoReturn

from numpy.typing import NDArray

from covey.core.components.fields.base import Follower
from covey.core.components.fields.compound import NestedField
from covey.core.components.packed import Layout, layout_of
from covey.core.storage import descriptors

Path = tuple[str, ...]
"""The names of the fields that lead from a component to a part of it."""

_new: Callable[[type], Any] = object.__new__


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
    cls = whole._covey_classes.by_path.get(path)
    if cls is None:
        return None
    part = _new(cls)
    part._covey_whole = whole
    return part


class HandleClasses:
    """A part's handle is made at each read, and takes its row from the component's handle."""

    def __init__(self, layout: Layout, owner: object, gone: Callable[[Any], NoReturn]) -> None:
        """`gone` raises for a component's handle that has no row."""
        self._owner, self._whole_gone = owner, gone
        self.by_path: dict[Path, type] = {}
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
            body["__slots__"] = ("_covey_whole",)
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
        column: Any = None

        def follow(records: NDArray[Any]) -> None:
            nonlocal column
            column = records

        def read(handle: Any) -> Any:
            part = _new(cls)
            part._covey_whole = whole = handle._covey_whole if in_a_part else handle
            if whole._covey_row is None:
                gone(handle)
            return part

        def write(handle: Any, value: Any) -> None:
            if handle._covey_row is None:
                gone(handle)
            column[handle._covey_row] = field.to_stored(value)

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
