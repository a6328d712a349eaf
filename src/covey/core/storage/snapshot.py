"""A store's whole contents: copying them out, and putting others in their place with no hook."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.core.components.classes import SELF, Owned, set_owner
from covey.core.components.packed import layout_of
from covey.core.events.subscriptions import end_subscriptions
from covey.core.storage.shapes import NOBODY, Shape
from covey.core.storage.slots import WORD, Int64s, Slots

if TYPE_CHECKING:
    from covey.core.entities.properties import Property
    from covey.core.entities.store import Store


class Blocks(NamedTuple):
    """A pool's records as the pool itself keeps them."""

    table: NDArray[np.int32]
    data: NDArray[Any]


class Records(NamedTuple):
    """A pool's records, one for each of some slots."""

    slots: Slots
    data: NDArray[Any]


@dataclass
class StoreSnapshot:
    """Every entity and component. `replace` copies the arrays, and takes the objects themselves."""

    ids: Int64s
    """By slot, up to the last ever used."""
    count: int
    free: bytes
    shape_of: NDArray[Any]
    shapes: list[Shape]
    """By the numbers in `shape_of`. They need not be any store's own."""
    pools: dict[type, Blocks | Records]
    objects: dict[int, list[Any]]
    """By id, in the order added."""
    names: dict[int, str]
    children: dict[int, list[int]]
    properties: dict[int, dict[str, Property[Any]]]


def copy_out(store: Store) -> StoreSnapshot:
    """Return the contents, with the store's own objects and a copy of everything else."""
    pools: dict[type, Blocks | Records] = {}
    for cls, pool in store.pools.items():
        if pool.blocks > 1:
            # As bytes: NumPy copies a structured array field by field, several times slower.
            data = pool.data[: pool.blocks * WORD].view(np.uint8).copy().view(pool.data.dtype)
            pools[cls] = Blocks(pool.table[: -(-store.size // WORD)].copy(), data)
    shape_of = store.shape_of[: store.size]
    return StoreSnapshot(
        ids=store.ids[: store.size].copy(),
        count=store.count,
        free=store.free.tobytes(),
        shape_of=shape_of.astype(np.uint8 if len(store.shapes.table) <= 256 else np.int32),
        shapes=store.shapes.table[:],
        pools=pools,
        objects={id: list(parts.values())[1:] for id, parts in store.parts.items()},
        names=dict(store.tree.names),
        children={id: list(children) for id, children in store.tree.children.items()},
        properties=dict(store.properties),
    )


def owned(store: Store) -> list[Any]:
    """Return every behaviour that is on an entity."""
    classes = store.life_cycles
    if not classes:
        return []
    return [part for parts in store.parts.values() for cls, part in parts.items() if cls in classes]


def replace(store: Store, contents: StoreSnapshot) -> None:
    """Put other contents in. Behaviours' subscriptions end, as do the handlers of the departed."""
    size = len(contents.ids)
    store.reserve(size)
    for behaviour in owned(store):
        end_subscriptions(behaviour)
    store.drop_views()

    store.ids[:size] = contents.ids
    store.ids[size : store.size] = 0
    numbers = [_number_here(store, shape) for shape in contents.shapes]
    if numbers == list(range(len(numbers))):
        store.shape_of[:size] = contents.shape_of
    else:
        np.array(numbers, np.int32).take(contents.shape_of, out=store.shape_of[:size], mode="clip")
    store.shape_of[size : store.size] = NOBODY
    store.size, store.count = size, contents.count
    del store.free[:]
    store.free.frombytes(contents.free)

    for cls, pool in store.pools.items():
        if not isinstance(contents.pools.get(cls), Blocks):
            pool.clear()
    for cls, records in contents.pools.items():
        if isinstance(records, Blocks):
            store.pool(cls).adopt(*records)
        else:
            store.pool(cls).scatter(*records)

    _replace_objects(store, contents.objects)
    _replace_annexes(store, contents)


def _number_here(store: Store, shape: Shape) -> int:
    table = store.shapes.table
    if shape.number == NOBODY or (shape.number < len(table) and table[shape.number] is shape):
        return shape.number
    for cls in shape.classes:
        if issubclass(cls, Owned):
            store.life_cycle(cls)
        elif layout_of(cls):
            store.pool(cls)
    return store.shapes.intern(shape.classes, shape.off).number


def _replace_objects(store: Store, objects: dict[int, list[Any]]) -> None:
    behaviours, fresh = store.life_cycles, {}
    for id, components in objects.items():
        entity = store.entity(id)
        parts: dict[Any, Any] = {SELF: entity}
        for component in components:
            parts[type(component)] = component
            if type(component) in behaviours:
                set_owner(component, entity)
        fresh[id] = parts
    store.parts.clear()
    store.parts.update(fresh)


def _replace_annexes(store: Store, contents: StoreSnapshot) -> None:
    for id in [id for id in store.bus.by_entity if not store.alive(id)]:
        store.bus.forget(id)
    store.annexed.clear()
    store.annexed.update(store.bus.by_entity, contents.properties)
    store.properties.clear()
    store.properties.update(contents.properties)
    store.tree.clear()
    for id, name in contents.names.items():
        store.tree.name(id, name)
    for parent, children in contents.children.items():
        for child in children:
            store.tree.link(child, parent)
