"""Live handles: objects that read and write a packed component where it lies."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from numpy.typing import NDArray

from covey.core.components.packed import Layout
from covey.core.errors import DeadEntityError, MissingComponentError
from covey.core.interrupts import surely
from covey.core.storage.handle_classes import HandleClasses
from covey.core.storage.ids import Ids
from covey.core.storage.slots import SLOT_MASK, Int64s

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
        """Make a released handle that of its entity, which has this pool's class and no handle."""
        handle._covey_row = self._row(handle._covey_id & SLOT_MASK)
        self.by_id[handle._covey_id] = handle

    def release(self, id: int) -> None:
        if id in self.by_id:
            self.by_id[id]._covey_row = None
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

        surely(keep_the_held)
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
