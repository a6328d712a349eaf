"""Compiled `commands.reserve()`: a run hands out the coming ids, and they are spawned after it."""

from __future__ import annotations

from collections.abc import Callable

from covey.compiler.command_buffer import FREE, RESERVED, SIZE, SPARE, CommandBuffers
from covey.core.entities.store import Store
from covey.core.storage import addresses, bulk
from covey.core.storage.slots import Slots, as_array


def around(store: Store, buffers: CommandBuffers, run: Callable[[], None]) -> None:
    """Make a run. If it raises, its entities come and go, as they do in plain code."""
    cells = buffers.first
    cells[RESERVED] = 0
    cells[FREE], cells[SPARE], cells[SIZE] = addresses.of_coming_ids(store)
    try:
        run()
    except Exception:
        bulk.despawn_all(store, as_array(_spawn(store, cells[RESERVED])))
        raise
    _spawn(store, cells[RESERVED])


def _spawn(store: Store, count: int) -> Slots:
    ids = store.coming_ids(count)
    if count:
        bulk.spawn(store, [bulk.Crowd(ids, (), {})])
    return ids
