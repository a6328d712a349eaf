"""`order="parents_first"`: a system's rows by depth in the hierarchy, and then by place."""

from __future__ import annotations

from covey.ecs.entities.store import Store
from covey.ecs.relations.lists import Lists
from covey.ecs.storage.bits import Bits
from covey.ecs.storage.slots import Int64s
from covey.host.structs import BitWords, Int32s, Ints, Struct, lowest
from covey.toolchain.loops import Loop

_ROW_SECONDS = 1e-6
_STALL_SECONDS = 0.05


class Sorting(Struct):
    lists: Lists
    slot_of: Int32s
    mask: BitWords
    words: int
    """Where the rows come from, unless this is 0 and `places` has them."""
    places: Int32s
    depths: Int32s
    """By row. A root's is 1."""
    parents: Int32s
    known: Int32s
    """By slot: its parent's slot and its depth, each 0 for none."""
    starts: Int32s
    """By depth."""
    ordered: Ints


def sort(job: Sorting, count: int) -> int:
    places, depths, starts, at = job.places, job.depths, job.starts, 0
    for word in range(job.words):
        bits = job.mask[word]
        while bits:
            places[at] = word << 6 | lowest(bits)
            bits, at = bits & (bits - 1), at + 1
    owner = job.lists.owner
    for half in range(2, 2 * job.lists.size, 2):  # A free row makes nobody the parent of nobody.
        job.parents[owner[half] >> 1] = owner[half + 1] >> 1
    deepest = 0
    for at in range(count):
        depths[at] = depth = _depth(job, job.slot_of[places[at]])
        while deepest < depth:
            deepest += 1
            starts[deepest] = 0
        starts[depth] += 1
    start = 0
    for depth in range(1, deepest + 1):
        starts[depth], start = start, start + starts[depth]
    for at in range(count):
        job.ordered[starts[depths[at]]] = places[at]
        starts[depths[at]] += 1
    return count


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

    def __call__(self, bits: Bits, places: Int64s | None) -> Int64s:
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
            job.reserve(count + count // 4, "places", "depths", "ordered")
        job.reserve(len(self._store.place_of) + 1, "parents", "known", "starts")
        job.array("parents").fill(0)
        job.array("known").fill(0)
        job.update(slot_of=self._store.slot_of, mask=bits.mask, words=len(bits.mask))
        if places is not None:
            job.array("places")[:count], job.words = places, 0
        _SORT.expect(count * _ROW_SECONDS, _STALL_SECONDS)
        _SORT(job, count)
