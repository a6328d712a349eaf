"""Laying a large world's records out anew, by shape or by slot, when that pays.

Grouped by shape, a system for one kind reads dense memory, and pools have no holes. But work that
must go in slot order over all kinds then jumps about. So each run and each gather says what the
other layout would have cost it, and the world changes over once that adds up to the price of doing
so. The figures are nanoseconds for each row, measured on a world of a million.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.storage.atomic import carry_out
from covey.core.storage.bits import Bits, PlacedBits
from covey.core.storage.ledger import PERIOD
from covey.core.storage.places import Places
from covey.core.storage.pool import Blocks, opaque
from covey.core.storage.shapes import Shape
from covey.core.storage.slots import WORD, Int64s, Slots
from covey.core.storage.tables import Tables

_MOVING_ONE, _PASSING_ONE = 20, 2
_A_BREAK = 60
_SLIGHT_WASTE = 1 << 20
_CALM = 600
"""Steps with no regrouping after which the price comes down again."""


def review(store: Tables, *, between_steps: bool) -> None:
    """Regroup if memory is being wasted; between steps, also if time is."""
    if store.changing or store.borrowed:
        return
    if (store.swollen or store.count < store.review_below) and _review_memory(store):
        return
    if between_steps:
        store.unreviewed = store.places is not None
        store.ledger.calm += 1
        if store.places is None or store.ledger.calm % PERIOD == 0:
            _review_time(store)


def _review_time(store: Tables) -> None:
    ledger, grouped, gain = store.ledger, store.places is not None, store.ledger.balance
    price = ledger.wariness * (_MOVING_ONE * store.count + _PASSING_ONE * store.size)
    ledger.balance = min(max(gain, -price), price)
    if grouped:
        _weigh_breaks(store)
    if (gain < -price or ledger.disorder > price) if grouped else gain > price:
        # A world whose shapes keep changing gains for a few steps only: wait longer each time.
        ledger.wariness *= 2 if ledger.calm < _CALM else 1
        ledger.calm = 0
        regroup(store, by_shape=gain >= -price)
    elif ledger.calm % _CALM == 0:
        ledger.wariness = max(ledger.wariness // 2, 1)


def _weigh_breaks(store: Tables) -> None:
    """Count the holes and seams that turnover leaves. Mending them lasts only once it has ended."""
    ledger, stamp = store.ledger, (store.count, store.size, store.free[-1:])
    if stamp != ledger.stamp:
        bitsets = [view for view in store.views.by_key.values() if isinstance(view, PlacedBits)]
        ledger.stamp, ledger.breaks = stamp, sum(bits.breaks() for bits in bitsets)
        ledger.disorder += ledger.breaks * _A_BREAK * PERIOD / 4
    else:
        ledger.disorder += ledger.breaks * _A_BREAK * PERIOD * 16


def _review_memory(store: Tables) -> bool:
    """Regroup, and return true, if the pools are half holes. It counts only after a big change."""
    ledger, shape_of, store.swollen = store.ledger, store.shape_of[: store.size], False
    held = sum(pool.blocks * WORD * pool.data.itemsize for pool in store.pools.values())
    if held <= ledger.held_at_review * 3 // 2 and store.count >= store.review_below:
        return False
    ledger.held_at_review, store.review_below = held, store.count // 2
    if held <= _SLIGHT_WASTE or not _is_wasteful(held, store.shapes.table, np.bincount(shape_of)):
        return False
    by_slot = _lies_well(shape_of, store.count)
    if not by_slot and store.places is None and ledger.balance < 0:
        return False  # It runs faster as it is.
    regroup(store, by_shape=not by_slot)
    return True


def regroup(store: Tables, *, by_shape: bool) -> None:
    """Move every record: into one run for each shape, or to its slot. Memory is given back."""
    shapes, shape_of = store.shapes.table, store.shape_of[: store.size]
    counts = np.bincount(shape_of, minlength=len(shapes))
    places, groups = Places.grouped(shape_of, counts, len(store.ids))
    extent = max(len(store.ids), places.size if by_shape else 0)
    having: dict[type, list[int]] = {cls: [] for cls in store.pools}
    for number in groups:
        for cls in shapes[number].recorded:
            having[cls].append(number)
    old = {number: store.places_of(slots) for number, (_, slots) in groups.items()}
    refills = []
    for cls, numbers in having.items():
        pool = store.pools[cls]
        blocks = Blocks(pool.data.dtype, extent)
        blocks.reserve(*(groups[number][0 if by_shape else 1] for number in numbers))
        _copy(pool, blocks, [(old[number], groups[number][not by_shape]) for number in numbers])
        refills.append(pool.prepare(blocks, extent, copy=False))

    wanted = [v.selector for v in store.views.by_key.values() if isinstance(v, Bits) and v.by_place]
    bitsets = [
        PlacedBits(
            store, places, picker, [groups[n][0] for n in store.shapes.hits(picker) if n in groups]
        )
        for picker in (wanted if by_shape else ())
    ]

    def commit() -> None:
        store.drop_bitsets()
        store.places = places if by_shape else None
        for bits in bitsets:
            store.add_view((PlacedBits, bits.selector), bits)
        for refill in refills:
            refill()
        for pool in store.pools.values():
            pool.handles.reaim()

    carry_out(store, (commit,))
    ledger = store.ledger
    ledger.disorder, ledger.stamp = 0, None
    ledger.held_at_review = sum(pool.data.nbytes for pool in store.pools.values())
    store.review_below, store.unreviewed = store.count // 2, by_shape


def _copy(source: Blocks, target: Blocks, moves: list[tuple[Slots, Slots]]) -> None:
    """Copy records from some places to others: directly, where they land in one run."""
    flat = source.flat()
    for old, new in moves:
        landing = target.locate(new)
        if isinstance(old, range) or not isinstance(landing, slice) or not source.data.itemsize:
            target.put(landing, source.get(source.locate(old)))
        else:
            data, rows = (source.data, source.locate(old)) if flat is None else (flat, old)
            opaque(data).take(np.asarray(rows), out=opaque(target.data)[landing], mode="clip")


def lay_out(
    store: Tables,
    shape_of: NDArray[Any],
    records: Iterable[tuple[type, Slots, NDArray[Any]]],
) -> tuple[Places | None, dict[type, Blocks]]:
    """Choose places for records that were loaded, with the store's own numbers of shapes."""
    places = None
    if len(shape_of) >= store.LARGE and store.ledger.balance >= 0:
        records = list(records)
        held = sum(_words(slots) * WORD * data.itemsize for _, slots, data in records)
        if _wastes(held, sum(data.nbytes for _, _, data in records), len(shape_of)):
            counts = np.bincount(shape_of, minlength=len(store.shapes.table))
            places = Places.grouped(shape_of, counts, len(store.ids))[0]
    pools = {}
    for cls, slots, data in records:
        pools[cls] = Blocks(data.dtype, len(shape_of) if places is None else places.size)
        pools[cls].scatter(slots if places is None else places.of(slots), data)
    return places, pools


def _words(slots: Slots) -> int:
    together = isinstance(slots, range)
    return (
        len(slots) // WORD if together else int(np.count_nonzero(np.diff(np.asarray(slots) >> 6)))
    )


def _is_wasteful(held: int, shapes: list[Shape], counts: Int64s) -> bool:
    used = sum(
        int(counts[number]) * sum(shapes[number].recorded.values())
        for number in np.flatnonzero(counts).tolist()
    )
    return _wastes(held, used, int(counts[1:].sum()))


def _wastes(held: int, used: int, count: int) -> bool:
    """Return whether half the pools' memory is holes, and that is more than places would take."""
    return held - used > max(_SLIGHT_WASTE, used, 16 * count)


def _lies_well(shape_of: NDArray[Any], count: int) -> bool:
    """Return whether the slots are in long runs of one shape already."""
    return int(np.count_nonzero(shape_of[1:] != shape_of[:-1])) * WORD <= count // 4 + 16 * WORD
