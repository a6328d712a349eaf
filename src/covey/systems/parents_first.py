"""`order="parents_first"`: a system's rows by depth in the hierarchy, and then by place."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.ecs.entities.store import Store
from covey.ecs.relations.lists import Lists
from covey.ecs.storage.bits import Bits
from covey.ecs.storage.slots import Int64s, flip
from covey.host.structs import BitWords, Int32s, Struct, lowest
from covey.toolchain.loops import Loop

_SHALLOW = 3
"""Depths that are found without `Sorting.known`."""
_ROW_SECONDS = 1e-6
_STALL_SECONDS = 0.05


class Sorting(Struct):
    lists: Lists
    slot_of: Int32s
    mask: BitWords
    words: int
    depths: Int32s
    """By row. A root's is 1."""
    parents: Int32s
    known: Int32s
    """By slot: its parent's slot and its depth, each 0 for none."""
    starts: Int32s
    """By depth."""
    ordered: Int32s


def sort(job: Sorting) -> int:
    """Return the greatest depth."""
    owner, depths, starts = job.lists.owner, job.depths, job.starts
    for half in range(2, 2 * job.lists.size, 2):  # A free row makes nobody the parent of nobody.
        job.parents[owner[half] >> 1] = owner[half + 1] >> 1
    deepest = at = 0
    for word in range(job.words):
        bits = job.mask[word]
        while bits:
            depths[at] = depth = _depth(job, job.slot_of[word << 6 | lowest(bits)])
            while deepest < depth:
                deepest += 1
                starts[deepest] = 0
            starts[depth] += 1
            bits, at = bits & (bits - 1), at + 1
    start = at = 0
    for depth in range(1, deepest + 1):
        starts[depth], start = start, start + starts[depth]
    for word in range(job.words):
        bits = job.mask[word]
        while bits:
            start = starts[depths[at]]
            job.ordered[start], starts[depths[at]] = word << 6 | lowest(bits), start + 1
            bits, at = bits & (bits - 1), at + 1
    return deepest


def _depth(job: Sorting, slot: int) -> int:
    parents, known = job.parents, job.known
    parent = parents[slot]
    grandparent = parents[parent]
    if not parents[grandparent]:  # With no branch on the depth, which took half the time.
        return 1 + int(parent != 0) + int(grandparent != 0)
    top, steps = slot, 0
    while not known[top] and parents[top]:
        top, steps = parents[top], steps + 1
    depth: int = max(known[top], 1) + steps
    for step in range(steps):
        known[slot], slot = depth - step, parents[slot]
    return depth


_SORT = Loop(sort, "the order of parents first", inline=True)


class ParentsFirst:
    """Sorts anew only when the rows or the links change."""

    def __init__(self, store: Store) -> None:
        self._store, self._job = store, Sorting(lists=store.hierarchy.lists)
        self._sorted: object = None
        self._was_deep = False

    def __call__(self, bits: Bits, places: Int64s | None) -> NDArray[Any]:
        """Return a bitset's places, or some of them, in an array that the next call writes."""
        job, count = self._job, bits.count if places is None else len(places)
        state = None if places is not None else (job.lists.changes, bits.version())
        if state is None or state != self._sorted:
            self._sorted = None
            self._sort(bits, places, count)
            self._sorted = state
        return job.array("ordered")[:count]

    def _sort(self, bits: Bits, places: Int64s | None, count: int) -> None:
        job = self._job
        if count > len(job.ordered):
            job.reserve(count + count // 4, "depths", "ordered")
        job.reserve(len(self._store.place_of) + 1, "parents", "known", "starts")
        job.array("parents").fill(0)
        if self._was_deep:
            job.array("known").fill(0)
        mask = bits.mask
        if places is not None:
            flip(mask := np.zeros_like(mask), places)
        job.update(slot_of=self._store.slot_of, mask=mask, words=len(mask))
        _SORT.expect(count * _ROW_SECONDS, _STALL_SECONDS)
        self._was_deep = True  # In case it is cut short.
        self._was_deep = _SORT(job) > _SHALLOW
