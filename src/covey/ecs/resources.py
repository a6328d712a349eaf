"""Resources: one value a class, for the whole world."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from covey.ecs.components import namesakes
from covey.ecs.components.classes import check_class, class_of, matches
from covey.ecs.components.packed import layout_of
from covey.errors import CoveyKeyError, CoveyTypeError, names
from covey.values.copying import Copier, same

T = TypeVar("T")


Offer: TypeAlias = type | tuple[type, str] | str
"""A resource's class, or that and the key of one of its entries; or a file's name for either."""


class FromSetup(NamedTuple):
    """A resource that setup added."""

    original: Any
    value: Any
    """A copy from the end of setup, or the original if it cannot be copied."""
    entries: dict[str, list[Any]]


def entries_of(resource: object) -> dict[str, list[Any]]:
    """Return the dict, named by a class's `__entries__`, to which an update may add keys."""
    name = getattr(type(resource), "__entries__", None)
    return getattr(resource, name) if name else {}


class _SetupCopier(Copier):
    """Copies all of a resource that play can change."""

    def plan(self, cls: type) -> Callable[[Any], Any]:
        is_handle = (layout := layout_of(cls)) is not None and layout.cls is not cls
        return same if is_handle or issubclass(cls, np.memmap) else super().plan(cls)

    def copy_array(self, array: Any) -> Any:
        is_constant = array.flags.owndata and not (array.flags.writeable or array.dtype.hasobject)
        return array if is_constant else super().copy_array(array)


def _copy_of(resource: Any, shared: Iterable[object]) -> Any:
    copier = _SetupCopier()
    for each in shared:
        if each is not resource:
            copier.remember(each, each)
    try:
        return copier.copy(resource)
    except CoveyTypeError:  # It holds a lock or the like, so only a codec can save it.
        return resource


class ResourceTable:
    """The values behind `world.resources`, for the layers that save them and render with them."""

    __slots__ = (
        "canvas",
        "defaults",
        "names_at_setup",
        "offered",
        "setup",
        "transient",
        "unsure",
        "values",
    )

    def __init__(self) -> None:
        self.values: dict[type, Any] = {}
        """By exact class, in the order added. A packed resource is a free-standing value."""
        self.transient: set[type] = set()
        self.canvas: object = None
        """What `world.render` was given, while it runs."""
        self.setup: dict[type, FromSetup] | None = None
        """None until the first step, save, load or restore. The rest is for `persist.updates`."""
        self.offered: set[Offer] = set()
        """All that the world has had, so that a save can tell what it has lost."""
        self.unsure: list[str] = []
        """The names of those that a save of format 1 lacked, by play or by its age."""
        self.defaults: dict[type, Callable[[], Any]] = {}
        """What makes each of those, should it turn out to be needed."""
        self.names_at_setup: dict[int, str] = {}

    def end_setup(self, names: dict[int, str], fixed: list[object]) -> dict[type, FromSetup]:
        """Note what setup has added.

        `names` are the entities', by id, and `fixed` are the objects that stay through a load.
        """
        if self.setup is None:
            setup, shared = {}, [*self.values.values(), *fixed]
            for cls, value in self.values.items():
                if cls not in self.transient:
                    entries = {key: list(each) for key, each in entries_of(value).items()}
                    setup[cls] = FromSetup(value, _copy_of(value, shared), entries)
                    self.offered.update((cls, key) for key in entries)
            self.names_at_setup, self.setup = dict(names) if setup else {}, setup
        return self.setup

    def find(self, base: type, needed: bool = False) -> Any:
        """Return the resource of this class, else the first added of a subclass, else None.

        One that is `needed`, so that None would be an error, may be one of the `defaults`.
        """
        if self.canvas is not None and matches(type(self.canvas), base):
            return self.canvas
        found = self.values.get(base)
        if found is not None:
            return found
        found = next((value for cls, value in self.values.items() if matches(cls, base)), None)
        for cls, make in self.defaults.items() if found is None and needed else ():
            if matches(cls, base) and cls not in self.offered:
                found = self.values[cls] = make()
                self.offered.add(cls)
                break
        return found

    def missing(self, cls: type) -> CoveyKeyError:
        # A class that is not to be added by hand names the call that adds it.
        call = getattr(cls, "__added_by__", f"world.resources.add({cls.__name__}(...))")
        way_out = f"Add one with {call}."
        if cls.__name__.endswith(("Surface", "Canvas")):
            way_out = 'The canvas is there only in the "render" stage, during world.render().'
        elif issubclass(cls, Enum):
            way_out = f"A state is read as world.states[{cls.__name__}], or tested by when=."
        return CoveyKeyError(
            f"The world has no {cls.__name__} resource (it has {names(self.values) or 'none'}).\n"
            + (namesakes.explain(cls, self.values) or way_out)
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
        if (layout := layout_of(cls)) and type(resource) is not cls:
            resource = layout.copy(resource)
        values = self._table.values
        if cls not in values and namesakes.namesake(cls, values) and namesakes.is_replaced(cls):
            namesakes.warn(f"This resource does not replace the world's {cls.__name__}.", cls)
        values[cls] = resource
        if transient:
            self._table.transient.add(cls)
        else:
            self._table.offered.add(cls)
            self._table.transient.discard(cls)
        return resource

    def __getitem__(self, cls: Callable[..., T]) -> T:
        """Return the resource, or raise `KeyError`."""
        base = cls if isinstance(cls, type) else check_class(cls, "resources[...]")
        found: T | None = self._table.find(base, True)
        if found is None:
            raise self._table.missing(base)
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
