"""Mending a large world's places between steps, a bounded share in each.

A *hole* is a free place in a block that is in use, as after a mass despawn. A *stray* has other
packed fields than its block's kind, as after a later `add`. When there are enough of those, a sweep
goes up the blocks. It empties each that has a hole or a stray, and puts those entities back in the
lowest free places of their kinds. As in `placing`, every choice follows from the state alone.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from covey.ecs.storage import placing
from covey.ecs.storage.atomic import carry_out
from covey.ecs.storage.homes import MOST, NONE, RESTED, SHARED, Homes
from covey.ecs.storage.slots import FULL, WORD, Int64s, Move, unpack
from covey.ecs.storage.tables import Tables

_PERIOD = 16
"""Steps between two looks at whether a sweep is due."""
_STEPS = 80
"""The most steps that a sweep takes over the entities that there are."""
_SAMPLE = np.arange(256, dtype=np.int64) * 0x9E3779B1 % (1 << 32)
"""Evenly spread fractions of 2**32 with no period, so that kinds in turn cannot hide from them."""


def mend(store: Tables) -> None:
    """Do one step's share. Call it before each step of a world that is not small."""
    homes = store.homes
    if store.changing or store.freed is not store.free:
        return
    if homes is None:
        if _has_records(store):
            placing.divide(store)
    elif homes.cursor:
        _sweep(store, homes)
    else:
        homes.idle = idle = homes.idle + 1 if homes.idle < RESTED else RESTED - _PERIOD + 1
        if idle % _PERIOD == 0:
            if _is_due(store, homes):
                # The sweep would free them only as it came to them, and grow the pools meanwhile.
                placing.release(store, homes, np.flatnonzero(homes.taken == 0))
                homes.cursor = 1
        elif store.wasteful:
            store.wasteful.pop().repack()


def calm_steps(store: Tables) -> int:
    """Return in how many of the coming steps `mend` would only count, which `count_steps` does."""
    homes = store.homes
    if homes is None or homes.cursor or store.wasteful or store.freed is not store.free:
        return 0
    return 0 if store.changing else _PERIOD - 1 - homes.idle % _PERIOD


def count_steps(store: Tables, calm: int, steps: int) -> None:
    """Let some of the `calm` steps pass. A second call does nothing."""
    if steps and (homes := store.homes) is not None:
        period = min(homes.idle - homes.idle % _PERIOD, RESTED - _PERIOD)
        homes.idle = period + _PERIOD - 1 - calm + steps


def _has_records(store: Tables) -> bool:
    if all(pool.blocks == 1 for pool in store.pools.values()):
        return False
    recorded = np.array([bool(shape.recorded) for shape in store.shapes.table])
    return bool(recorded.take(store.shape_of).any())


def _is_due(store: Tables, homes: Homes) -> bool:
    """Half the world out of place is mended at once, and a thirty-second part after a long rest.

    So a world whose disorder comes straight back spends few of its steps in sweeps.
    """
    places = int(np.count_nonzero(homes.home_of)) * WORD
    least = max(store.small // 2, places * _PERIOD // (2 * homes.idle))
    if places < least:
        return False
    if len(homes.kinds) < MOST and (homes.home_of[1:] == SHARED).any():
        return True  # Left from when the world was small. Each kind's loop would visit them all.
    holes = max(places - store.count - placing.blocks_ahead(homes, places // WORD) * WORD, 0)
    return holes >= least or holes + _count_strays(store, homes) >= least


def _count_strays(store: Tables, homes: Homes) -> int:
    """Estimate them from a fixed sample of the slots, which costs the same in any world."""
    slots = _SAMPLE * store.size >> 32
    numbers = store.shape_of.take(slots)
    strays = _are_strays(store, homes, numbers, homes.home_of.take(store.place_of.take(slots) >> 6))
    return int(np.count_nonzero(numbers[strays])) * store.size // len(slots)


def _are_strays(
    store: Tables, homes: Homes, numbers: NDArray[np.int32], home: NDArray[np.int32]
) -> NDArray[np.bool_]:
    """Return, for entities of these shapes in blocks of these homes, which are strays."""
    wanted = np.array([kind.records for kind in homes.kinds], np.uint32)
    strays: NDArray[np.bool_] = np.array(store.shapes.records).take(numbers) != wanted.take(home)
    return strays if len(homes.kinds) < MOST else strays & (home != SHARED)


def _sweep(store: Tables, homes: Homes) -> None:
    """Mend the next blocks. Block 0, which holds nobody's place, is left as it is."""
    blocks = homes.cursor + np.flatnonzero(homes.home_of[homes.cursor :])
    counts = np.bitwise_count(homes.taken[blocks])
    share = max(store.count // _STEPS, store.small // 8)
    window = int(counts.cumsum(dtype=np.int64).searchsorted(share)) + 1
    cursor = int(blocks[window]) if window < len(blocks) else 0
    blocks, counts = blocks[:window], counts[:window]

    places = unpack(blocks, homes.taken[blocks])
    slots = store.slot_of.take(places)
    numbers, home = store.shape_of.take(slots), homes.home_of[blocks].repeat(counts)
    strays = _are_strays(store, homes, numbers, home)
    disordered = counts < WORD
    disordered[np.arange(len(blocks)).repeat(counts)[strays]] = True
    if strays.any():
        home[strays] = _homes_for(store, homes, numbers[strays])
    if not disordered.all():
        moving = disordered.repeat(counts)
        blocks, places, slots, home = (
            blocks[disordered],
            places[moving],
            slots[moving],
            home[moving],
        )
    put_back = _prepare(store, homes, blocks, places, slots, home) if len(blocks) else None

    def commit() -> None:
        if put_back:
            put_back()
        homes.cursor, homes.idle = cursor, 0

    carry_out(store, (commit,))
    if not cursor:
        store.wasteful = list(store.pools.values())


def _homes_for(store: Tables, homes: Homes, numbers: NDArray[np.int32]) -> NDArray[np.int32]:
    """Return the home of each of these shapes. New ones are made in the order of their kinds."""
    shapes = [store.shapes.table[n] for n in np.flatnonzero(np.bincount(numbers)).tolist()]
    home_of = np.zeros(len(store.shapes.table), np.int32)
    for shape in sorted(shapes, key=lambda shape: shape.kind):
        home_of[shape.number] = placing.home_for(store, homes, shape)
    return home_of.take(numbers)


def _prepare(
    store: Tables,
    homes: Homes,
    emptied: Int64s,
    old: Int64s,
    slots: NDArray[np.int32],
    home: NDArray[np.int32],
) -> Callable[[], None]:
    """Allocate for emptying blocks, whose entities go to these homes. Return what does it."""
    order = home.astype(np.uint16).argsort(kind="stable")
    old, slots, needs = old.take(order), slots.take(order), np.bincount(home, minlength=MOST)

    # First the free places below, then the lowest blocks with no home, those emptied among them.
    below = np.flatnonzero(homes.taken[: emptied[0]] != FULL)
    below = below[needs[homes.home_of[below]] > 0]
    free = np.bincount(homes.home_of[below], np.bitwise_count(~homes.taken[below]), MOST)
    lacking = np.maximum(needs - free.astype(np.int64) + WORD - 1, 0) // WORD
    count = int(lacking.sum())
    placing.unused_blocks(store, homes, count - len(emptied) + 1)
    unused = homes.home_of == NONE
    unused[emptied], unused[0] = True, False
    fresh = np.flatnonzero(unused)[:count]

    words = np.concatenate([below, fresh])
    word_homes = np.concatenate([homes.home_of[below], np.arange(MOST).repeat(lacking)])
    masks = np.concatenate([~homes.taken[below], np.full(count, FULL, np.uint64)])
    by_home = word_homes.argsort(kind="stable")
    offered = free.astype(np.int64) + lacking * WORD
    unwanted = (offered - needs).cumsum() - (offered - needs)
    landing = unpack(np.arange(len(words)), masks[by_home])
    move = Move(
        emptied, old, words[by_home], landing.take(np.arange(len(old)) + unwanted.repeat(needs))
    )

    numbers = store.shape_of.take(slots).astype(np.intp)
    holders: dict[type, list[int]] = {}
    for number in np.flatnonzero(np.bincount(numbers)).tolist():
        for cls in store.shapes.table[number].recorded:
            holders.setdefault(cls, []).append(number)

    @functools.cache
    def having(shapes: tuple[int, ...]) -> Int64s:
        has = np.zeros(len(store.shapes.table), bool)
        has[list(shapes)] = True
        return has.take(numbers).nonzero()[0]

    steps = [each.prepare_move(move) for each in list(store.followers)]
    for cls, pool in store.pools.items():
        if cls in holders or np.count_nonzero(pool.table.take(emptied)):
            steps.append(pool.prepare_move(move, having(tuple(holders.get(cls, ())))))
    arrived, new = move.arrivals(), move.new.astype(np.int32)

    def put_back() -> None:
        for view in list(store.views.by_key.values()):
            view.move(move)
        for step in steps:
            step()
        store.place_of[slots], store.slot_of[move.new] = new, slots
        homes.home_of[emptied], homes.taken[emptied] = NONE, 0
        homes.home_of[words] = word_homes
        homes.taken[move.words] |= arrived
        homes.births[words] += 1
        homes.reopen(words)
        if handled := [pool.handles for pool in store.pools.values() if pool.handles.by_id]:
            ids = store.ids.take(slots).tolist()
            for handles in handled:
                handles.reaim(ids)

    return put_back
