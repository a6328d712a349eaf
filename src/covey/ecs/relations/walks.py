"""Following links: what an entity reaches, and whether links would close a cycle."""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from covey.ecs.relations import bulk_lists
from covey.ecs.relations.lists import Lists
from covey.ecs.relations.table import IN, OUT, LinkTable
from covey.ecs.storage.slots import SLOT_MASK, Int64s


def reach(starts: Iterable[int], onward: Callable[[int], Iterable[int]]) -> list[int]:
    """Return the starts, and then all that they lead to: breadth first, each once."""
    found = list(starts)
    known = set(found)
    for id in found:
        for other in onward(id):
            if other not in known:
                known.add(other)
                found.append(other)
    return found


def deep(table: LinkTable, id: int, side: int) -> list[int]:
    return reach([id], lambda each: table.others(each, side))[1:]


def would_loop(table: LinkTable, source: int, target: int) -> bool:
    """Return whether the target is the source, or leads to it."""
    if source == target or not (table.has(source, IN) and table.has(target, OUT)):
        return source == target
    source, target = source & SLOT_MASK, target & SLOT_MASK
    # From both ends in step, so that the shorter walk decides.
    walks = _steps(table.lists, target, OUT), _steps(table.lists, source, IN)
    return any(up == source or down == target for up, down in zip(*walks, strict=False))


def _steps(lists: Lists, slot: int, side: int) -> Iterator[int]:
    found, known = [slot], {slot}
    for slot in found:
        half = lists.head(2 * slot + side)
        while half:
            yield (other := lists.owner[half ^ 1] >> 1)
            if other not in known:
                known.add(other)
                found.append(other)
            half = lists.next[half]


def cycle(lists: Lists, sources: Int64s, targets: Int64s, *, replacing: bool) -> list[int]:
    """Return the slots round a cycle that these links between slots would close, or none.

    With `replacing`, the sources lose the links that they have.
    """
    # A link whose target leads nowhere is on no cycle, which settles most without Python.
    leading = np.isin(targets, sources)
    in_range = targets < lists.span // 2
    leading[in_range] |= lists.arrays.first[2 * targets[in_range]] != 0
    if not leading.any():
        return []
    new: dict[int, list[int]] = {slot: [] for slot in bulk_lists.distinct(sources).tolist()}
    for source, target in zip(sources[leading].tolist(), targets[leading].tolist(), strict=True):
        new[source].append(target)
    graph: dict[int, list[int]] = {}

    def onward(slot: int) -> list[int]:
        kept = [] if replacing and slot in new else lists.others(2 * slot)
        return graph.setdefault(slot, kept + new.get(slot, []))

    reach(bulk_lists.distinct(sources[leading]).tolist(), onward)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        found: list[int] = error.args[1][::-1]
        return found
    return []
