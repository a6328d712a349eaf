"""The part of `Entity` that reads and changes its links."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from covey.core.errors import CoveyTypeError, CoveyValueError, Failures, MissingComponentError
from covey.core.relations import linking, walks
from covey.core.relations.table import IN, OUT

if TYPE_CHECKING:
    from covey.core.entities.store import Store


class Related:
    __slots__ = ("_id", "_slot", "_store")

    _id: int
    _slot: int
    _store: Store

    def link(self, value: object, target: Self) -> None:
        """Link this entity to a target, by a value of a `@relation` class.

        Linking again replaces the value, and keeps the link's place. No link outlives either end.
        """
        store, id = self._store, self._id
        table, value = store.links.of_value(value, "entity.link()")
        other = target_id(store, target, "entity.link()")
        store.check_changeable(id)
        store.check_alive(other)
        linking.check_acyclic(table, id, other)
        linking.link(table, id, value, other)

    def unlink(self, cls: Callable[..., object], target: Self | None = None) -> None:
        """Drop the link to a target, or with none given to every target. It need not be there."""
        store, id = self._store, self._id
        table = store.links.table(cls, "entity.unlink()")
        other = None if target is None else target_id(store, target, "entity.unlink()")
        store.check_unlocked()
        if store.alive(id) and (other is None or store.alive(other)):
            failures = Failures()
            others = table.others(id, OUT) if other is None else (other,)
            linking.unlink(table, [(id, each) for each in others], failures)
            failures.propagate()

    def target(self, cls: Callable[..., object]) -> Self | None:
        """Return the target that was linked first, or None."""
        store = self._store
        table = store.links.table(cls, "entity.target()")
        store.check_alive(self._id)
        other = table.target(self._id)
        return store.entity(other) if other else None  # type: ignore[return-value]

    def targets(self, cls: Callable[..., object], deep: bool = False) -> list[Self]:
        """Return a new list of the entities that this one links to, in the order linked.

        `deep` goes on to their targets: breadth first, each entity once, and never this one.
        """
        return self._others(cls, OUT, deep, "entity.targets()")

    def sources(self, cls: Callable[..., object], deep: bool = False) -> list[Self]:
        """Do as `targets`, for the entities that link to this one."""
        return self._others(cls, IN, deep, "entity.sources()")

    @property
    def parent(self) -> Self | None:
        """The entity that this one is despawned with: its target by `ChildOf`. Settable."""
        store = self._store
        store.check_alive(self._id)
        parent = store.hierarchy.target(self._id)
        return store.entity(parent) if parent else None  # type: ignore[return-value]

    @parent.setter
    def parent(self, parent: Self | None) -> None:
        store, table = self._store, self._store.hierarchy
        store.check_changeable(self._id)
        if parent is None:
            self.unlink(table.cls)
            return
        store.check_parent(parent, self._id)
        if not table.listeners or parent._id != table.target(self._id):
            linking.link(table, self._id, (), parent._id)

    @property
    def children(self) -> list[Self]:
        """A new list of the children, in the order attached."""
        store = self._store
        store.check_alive(self._id)
        return list(map(store.entity, store.hierarchy.others(self._id, IN)))  # type: ignore[arg-type]

    def _others(self, cls: object, side: int, deep: bool, call: str) -> list[Any]:
        store, id = self._store, self._id
        table = store.links.table(cls, call)
        store.check_alive(id)
        ids = walks.deep(table, id, side) if deep else table.others(id, side)
        return list(map(store.entity, ids))

    def _link_value(self, cls: object, target: object, call: str) -> Any:
        store = self._store
        table, other = store.links.table(cls, call), target_id(store, target, call)
        row = store.alive(self._id) and store.alive(other) and table.find(self._id, other)
        return table.values.get(row) if row else None

    def _required_link(self, key: tuple[Any, ...]) -> Any:
        if len(key) != 2:
            raise CoveyTypeError(
                f"entity[...] takes a class, or a relation and a target, not {len(key)} things."
            )
        found = self._link_value(*key, "entity[relation, target]")
        if found is None:
            self._store.check_alive(self._id)
            self._store.check_alive(key[1].id)
            name = key[0].__name__
            raise MissingComponentError(
                f"{self} has no {name} link to {key[1]}.\n"
                f"Use entity.get({name}, target) if it may be absent."
            )
        return found


def target_id(store: Store, target: object, call: str) -> int:
    """Return the id of an entity of this world, alive or not, or raise."""
    if not isinstance(target, Related):
        way_out = " For an id, use world.entity(id)." if hasattr(target, "__index__") else ""
        raise CoveyTypeError(f"{call} takes an Entity as the target, not {target!r}.{way_out}")
    if target._store is not store:
        raise CoveyValueError(f"{target} is in another world, which no link can reach.")
    return target._id
