"""Compiled `commands.reserve()`: a run hands out the coming ids, and they are spawned after it."""

from __future__ import annotations

from collections.abc import Callable

from covey.compiler.command_buffer import FREE, RESERVED, SIZE, SPARE, CommandBuffers
from covey.ecs.entities.store import Store
from covey.ecs.storage import addresses, bulk
from covey.ecs.storage.slots import Slots, as_array


def around(store: Store, buffers: CommandBuffers, run: Callable[[], None]) -> None:
    """Make a run. If it raises, its entities come and go, as they do in plain code."""
    cells = buffers.first
    cells[RESERVED] = 0
    cells[FREE], cells[SPARE], cells[SIZE] = addresses.of_coming_ids(store)
    first = store.coming_id()
    try:
        run()
        _spawn(store, ids := store.coming_ids(cells[RESERVED]))
    except BaseException:  # Also Ctrl-C: the ids may be in fields by now, so nobody else gets them.
        if store.coming_id() == first:
            _spawn(store, ids := store.coming_ids(cells[RESERVED]))
        bulk.despawn_all(store, as_array(ids))
        raise


def _spawn(store: Store, ids: Slots) -> None:
    if len(ids):
        bulk.spawn(store, [bulk.Crowd(ids, (), {})])
