"""Reading and changing many of a `Lists`' links at once, with NumPy. Each change is atomic."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.ecs.relations.lists import Arrays, Lists
from covey.ecs.storage.slots import SLOT_MASK, Int64s
from covey.host.interrupts import uninterrupted

_FEW = 128
"""Lists below which a Python step for each half is quicker than a NumPy pass for each place."""

Writes = list[tuple[NDArray[Any], Any, Any]]
"""Arrays, indexes and values, worked out beforehand so that they bear being made twice."""


def in_use(lists: Lists, side: int) -> Int64s:
    """Return the numbers of the outward (0) or inward (1) lists that are not empty."""
    return 2 * np.flatnonzero(lists.arrays.first[side::2]) + side


def walk(lists: Lists, numbers: Int64s) -> tuple[Int64s, Int64s]:
    """Return the halves of these lists, one list after another, and the length of each."""
    arrays = lists.arrays
    lengths = np.zeros(len(numbers), np.int64)
    if not len(lists):
        return lengths[:0], lengths
    which = np.flatnonzero(numbers < lists.span)
    halves = arrays.first[numbers[which]]
    rounds: list[tuple[Int64s, NDArray[Any]]] = []
    while True:
        if not (going := halves != 0).all():
            lengths[which[~going]] = len(rounds)
            which, halves = which[going], halves[going]
        if len(which) < _FEW:
            break
        rounds.append((which, halves))
        halves = arrays.next.take(halves)
    tails, rests, following = list[int](), [], lists.next
    for half in halves.tolist():
        before = len(tails)
        while half:
            tails.append(half)
            half = following[half]
        rests.append(len(tails) - before)
    lengths[which] = rests
    if not rounds:
        return np.array(tails, np.int64), lengths
    lengths[which] += len(rounds)
    starts, found = np.cumsum(lengths) - lengths, np.zeros(int(lengths.sum()), np.int64)
    for place, (these, halves) in enumerate(rounds):
        found[starts[these] + place] = halves
    found[found == 0] = tails
    return found, lengths


def slots_at(lists: Lists, halves: Int64s) -> Int64s:
    slots: Int64s = lists.arrays.owner.take(halves).astype(np.int64) >> 1
    return slots


def stable_order(keys: NDArray[Any]) -> Int64s:
    """Return `argsort(kind="stable")` of keys below 2 ** 32, 5 times faster."""
    paired = keys.astype(np.uint64) << np.uint64(32) | np.arange(len(keys), dtype=np.uint64)
    paired.sort()
    order: Int64s = paired.view(np.int64) & SLOT_MASK
    return order


def distinct(values: Int64s) -> Int64s:
    """Return `np.unique`, which hashes, and is several times slower than this sort."""
    ordered = np.sort(values)
    return ordered[_starts(ordered)]


def coming_rows(lists: Lists, count: int) -> Int64s:
    reused = min(count, lists.spare)
    free = lists.free_rows()[lists.spare - reused :].astype(np.int64)
    return np.concatenate([free[::-1], np.arange(lists.size, lists.size + count - reused)])


def add(
    lists: Lists, rows: Int64s, sources: Int64s, targets: Int64s, places: Int64s | None = None
) -> None:
    """Make the `coming_rows`, for which there is room, the last links of their ends.

    They join each list in the order given, or by `places`, which has a number for each half.
    """
    arrays = lists.arrays
    inward = sources == targets if lists.symmetric else 1
    numbers = _by_half(2 * sources, 2 * targets + inward)
    halves = _by_half(2 * rows, 2 * rows + 1)
    if places is not None:
        order = stable_order(places)
        numbers, halves = numbers[order], halves[order]
    order = stable_order(numbers)
    numbers, halves = numbers[order], halves[order]
    starts = _starts(numbers).nonzero()[0]
    stops = np.concatenate([starts[1:], [len(halves)]]) - 1
    touched = numbers[starts]
    first = arrays.first[touched]
    last, old = arrays.previous[first], first != 0
    first = np.where(old, first, halves[starts])
    following, previous = np.empty((2, len(halves)), np.uint32)
    following[:-1], previous[1:] = halves[1:], halves[:-1]
    following[stops], previous[starts] = 0, last
    writes: Writes = [
        (arrays.owner, halves, numbers),
        (arrays.next, halves, following),
        (arrays.previous, halves, previous),
        (arrays.next, last[old], halves[starts][old]),
        (arrays.first, touched, first),
        (arrays.previous, first, halves[stops]),
    ]
    kept = max(lists.spare - len(rows), 0)
    size = max(lists.size, int(rows.max()) + 1)
    uninterrupted(_commit, lists, writes, touched, len(rows), size, kept, rows[:0])


def removal(lists: Lists, rows: Int64s) -> tuple[Int64s, Callable[[], None]]:
    """Return the slots that lead nowhere without these distinct rows, and what drops the rows."""
    arrays = lists.arrays
    halves = np.concatenate([2 * rows, 2 * rows + 1])
    place = np.zeros(len(arrays.owner), np.uint32)  # Only the pages that are written take memory.
    place[halves] = np.arange(1, len(halves) + 1)
    # The first half that stays, after each that goes: every round doubles the distance looked.
    after = arrays.next[halves]
    going = np.flatnonzero(place[after])
    while len(going):
        after[going] = after[place[after[going]] - 1]
        going = going[place[after[going]] != 0]
    numbers, before = arrays.owner[halves], arrays.previous[halves]
    leads = arrays.first[numbers] == halves
    inner = ~leads & (place[before] == 0)  # Each begins a stretch that goes, after one that stays.
    touched = numbers[leads | inner]
    touched = distinct(touched.astype(np.int64))
    first, last = arrays.first[touched], arrays.previous[arrays.first[touched]]
    first[np.searchsorted(touched, numbers[leads])] = after[leads]
    closing = inner & (after == 0)
    last[np.searchsorted(touched, numbers[closing])] = before[closing]
    joining, left = inner & ~closing, first != 0
    writes: Writes = [
        (arrays.next, before[inner], after[inner]),
        (arrays.previous, after[joining], before[joining]),
        (arrays.first, touched, first),
        (arrays.previous, first[left], last[left]),
        (arrays.owner, halves, 0),
    ]
    freed = np.sort(rows)[::-1]
    counts = len(rows), lists.size, lists.spare, freed
    emptied = touched[~left & (touched & 1 == 0)] >> 1
    return emptied, lambda: uninterrupted(_commit, lists, writes, touched, *counts)


def by_source(lists: Lists) -> tuple[Int64s, Int64s, Int64s]:
    """Return every row, by source and then as linked; the outward lists; and their lengths."""
    numbers = in_use(lists, 0)
    halves, lengths = walk(lists, numbers)
    return (halves[halves & 1 == 0] if lists.symmetric else halves) >> 1, numbers, lengths


def grouped(lists: Lists, copying: bool) -> tuple[Arrays, Int64s, Int64s]:
    """Return the same lists in rows that lie by source, each one's old row, and the reverse.

    With `copying`, the arrays have `copies`.
    """
    arrays = lists.arrays
    rows, numbers, lengths = by_source(lists)
    old = np.append(0, rows)
    new = np.zeros(lists.size, np.int64)
    new[old] = np.arange(len(old))
    moved = _by_half(2 * new, 2 * new + 1)
    owner, following, previous = (
        each.view(np.uint64).take(old).view(np.uint32) for each in arrays[:3]
    )
    run = np.zeros_like(arrays.run)
    if not lists.symmetric:
        run[numbers >> 1] = lengths
    following, previous, first = map(moved.take, (following, previous, arrays.first))
    copy_at, copies = np.zeros_like(run), np.zeros(1, np.uint32)
    if copying:
        numbers = in_use(lists, int(not lists.symmetric))
        halves, lengths = walk(lists, numbers)
        starts = np.cumsum(lengths) - lengths
        copy_at[numbers >> 1] = starts + np.arange(1, len(starts) + 1)
        copies = np.insert(moved.take(halves), np.append(starts, len(halves)), 0)
    return Arrays(owner, following, previous, first, run, copy_at, copies), old, new


def _by_half(out: Int64s, into: Int64s) -> NDArray[np.uint32]:
    both = np.empty(2 * len(out), np.uint32)
    both[::2], both[1::2] = out, into
    return both


def _starts(ordered: NDArray[Any]) -> NDArray[np.bool_]:
    found = np.ones(len(ordered), bool)
    found[1:] = ordered[1:] != ordered[:-1]
    return found


def _commit(
    lists: Lists,
    writes: Writes,
    touched: NDArray[Any],
    count: int,
    size: int,
    kept: int,
    freed: Int64s,
) -> None:
    for target, where, values in writes:
        target[where] = values
    outward = touched[touched & 1 == 0]
    lists.arrays.run[outward >> 1] = 0
    lists.arrays.copy_at[(outward if lists.symmetric else touched[touched & 1 == 1]) >> 1] = 0
    for number in lists.indexes.keys() & outward.tolist() if lists.indexes else ():
        del lists.indexes[number]
    lists.size = size
    lists.array("free")[kept : kept + len(freed)] = freed
    lists.spare = kept + len(freed)
    lists.changes += count
