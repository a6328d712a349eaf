"""Compiled `commands.reserve()`: a run hands out the coming ids, and its applier spawns them."""

from __future__ import annotations

from collections.abc import Callable

from covey.compiler.command_buffer import FREE, RESERVED, SIZE, SPARE, CommandBuffers
from covey.ecs.entities.store import Store
from covey.ecs.storage import addresses
from covey.ecs.storage.batch import abandon_reserved as abandon


def around(store: Store, buffers: CommandBuffers, work: Callable[[], None]) -> None:
    """Make a run and apply its commands. If the run raises, its entities come and go."""
    cells = buffers.first
    cells[RESERVED] = 0
    cells[FREE], cells[SPARE], cells[SIZE] = addresses.of_coming_ids(store)
    first = store.coming_id()
    try:
        work()
    except BaseException:  # Also Ctrl-C: the ids may be in fields by now, so nobody else gets them.
        if store.coming_id() == first:
            abandon(store, cells[RESERVED])
        raise
