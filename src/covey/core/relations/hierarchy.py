"""Entities' names, parents and children."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from covey.core.entities.entity import Entity
from covey.core.errors import CoveyTypeError, CoveyValueError

if TYPE_CHECKING:
    from covey.core.entities.store import Store


class Tree:
    """All by id. An entity with no name, parent or child takes no room here."""

    __slots__ = ("_store", "by_name", "children", "names", "parents")

    def __init__(self, store: Store) -> None:
        self._store = store
        self.names: dict[int, str] = {}
        self.by_name: dict[str, int] = {}
        self.parents: dict[int, int] = {}
        self.children: dict[int, dict[int, None]] = {}
        """In the order attached. Never holds an empty entry."""

    def check_name(self, name: object) -> None:
        if not isinstance(name, str):
            raise CoveyTypeError(f"An entity's name is a str, not {name!r}.")
        if name in self.by_name:
            raise CoveyValueError(
                f"The name is taken by {self._store.label(self.by_name[name])}. "
                "Names are unique: choose another, or use a component to label many entities."
            )

    def check_parent(self, parent: object, child: int = 0) -> None:
        if not isinstance(parent, Entity):
            raise CoveyTypeError(f"A parent is an Entity or None, not {parent!r}.")
        if parent.world is not self._store.world:
            raise CoveyValueError(f"{parent} is in another world, so it cannot be the parent.")
        self._store.check_alive(parent.id)
        if child == parent.id or (child in self.children and self._is_above(child, parent.id)):
            raise CoveyValueError(
                f"{parent} cannot be the parent of {self._store.label(child)}: that would make a "
                "cycle. Detach it first, with entity.parent = None."
            )

    def name(self, id: int, name: str) -> None:
        self.names[id] = name
        self.by_name[name] = id
        self._store.annexed.add(id)

    def link(self, id: int, parent: int) -> None:
        """Make `id` the last child of `parent`, or a root if that is 0."""
        old = self.parents.pop(id, 0)
        if old:
            del self.children[old][id]
            if not self.children[old]:
                del self.children[old]
        if parent:
            self.parents[id] = parent
            self.children.setdefault(parent, {})[id] = None
            self._store.annexed.update((id, parent))

    def forget(self, id: int) -> None:
        """Drop an entity that has no children."""
        self.link(id, 0)
        if id in self.names:
            del self.by_name[self.names.pop(id)]

    def clear(self) -> None:
        for table in (self.names, self.by_name, self.parents, self.children):
            table.clear()

    def families(self, ids: Iterable[int]) -> list[int]:
        """Return these entities, then their descendants level by level, each once."""
        members = list(ids)
        given = set(members)
        for member in members:
            if member in self.children:
                members += [child for child in self.children[member] if child not in given]
        return members

    def ancestors(self, id: int) -> list[int]:
        found = []
        while id := self.parents.get(id, 0):
            found.append(id)
        return found

    def _is_above(self, upper: int, lower: int) -> bool:
        # Climbs from one end and descends from the other in step, so the shorter walk decides.
        below = [upper]
        for member in below:
            lower = self.parents.get(lower, 0)
            if lower in (0, upper):
                return lower == upper
            below.extend(self.children.get(member, ()))
        return False
