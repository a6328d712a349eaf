"""Resources: one value a class, for the whole world."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from covey.core.components.classes import check_class, class_of, matches
from covey.core.components.packed import layout_of
from covey.core.errors import CoveyKeyError, names
from covey.core.storage.handles import handle_owner

T = TypeVar("T")


class ResourceTable:
    """The values behind `world.resources`, for the layers that save them and render with them."""

    __slots__ = ("canvas", "transient", "values")

    def __init__(self) -> None:
        self.values: dict[type, Any] = {}
        """By exact class, in the order added. A packed resource is a free-standing value."""
        self.transient: set[type] = set()
        self.canvas: object = None
        """What `world.render` was given, while it runs."""

    def find(self, base: type) -> Any:
        """Return the resource of this class, else the first added of a subclass, else None."""
        if self.canvas is not None and matches(type(self.canvas), base):
            return self.canvas
        found = self.values.get(base)
        if found is not None:
            return found
        return next((value for cls, value in self.values.items() if matches(cls, base)), None)

    def missing(self, cls: type) -> CoveyKeyError:
        # A class that is not to be added by hand names the call that adds it.
        call = getattr(cls, "__added_by__", f"world.resources.add({cls.__name__}(...))")
        way_out = f"Add one with {call}."
        if cls.__name__.endswith(("Surface", "Canvas")):
            way_out = 'The canvas is there only in the "render" stage, during world.render().'
        return CoveyKeyError(
            f"The world has no {cls.__name__} resource (it has {names(self.values) or 'none'}).\n"
            + way_out
        )


class Resources:
    """A world's resources. A base class matches its subclasses, as with components."""

    __slots__ = ("_table",)

    def __init__(self, table: ResourceTable) -> None:
        self._table = table

    def add(self, resource: T, transient: bool = False) -> T:
        """Add a resource, in place of any of the same class, and return it.

        A transient one is not state: saves leave it out, and loads and restores leave it alone.
        """
        cls = class_of(resource, "resource")
        if (layout := layout_of(cls)) and handle_owner(resource) is not None:
            resource = layout.copy(resource)
        self._table.values[cls] = resource
        if transient:
            self._table.transient.add(cls)
        else:
            self._table.transient.discard(cls)
        return resource

    def __getitem__(self, cls: Callable[..., T]) -> T:
        """Return the resource, or raise `KeyError`."""
        found = self.get(cls)
        if found is None:
            raise self._table.missing(check_class(cls, "resources[...]"))
        return found

    def get(self, cls: Callable[..., T]) -> T | None:
        """Return the resource, or None."""
        base = cls if isinstance(cls, type) else check_class(cls, "resources[...]")
        found: T | None = self._table.find(base)
        return found

    def __contains__(self, cls: Callable[..., object]) -> bool:
        return self.get(cls) is not None

    def remove(self, cls: Callable[..., T]) -> T:
        """Remove and return what `resources[cls]` gives."""
        resource = self[cls]
        self._table.values.pop(type(resource), None)
        self._table.transient.discard(type(resource))
        return resource

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._table.values.values()))
