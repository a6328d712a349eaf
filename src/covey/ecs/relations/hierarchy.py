"""`ChildOf`, the relation behind `parent` and `children`; and the order of parents first."""

import numpy as np

from covey.ecs.components.packed import packed
from covey.ecs.components.relation import relation
from covey.ecs.relations import bulk_lists
from covey.ecs.relations.table import OUT, LinkTable
from covey.ecs.storage.slots import Int64s


@relation(exclusive=True, acyclic=True, cascade=True)
@packed
class ChildOf:
    """Links a child to its parent. `entity.parent` and `entity.children` are its short forms."""


class ParentsFirst:
    """Sorts slots by depth, stably. It works anew only when they or the links change."""

    def __init__(self, hierarchy: LinkTable) -> None:
        self._hierarchy = hierarchy
        self._changes = -1
        self._given = self._arranged = np.zeros(0, np.int64)

    def __call__(self, slots: Int64s) -> Int64s:
        changes = self._hierarchy.lists.changes
        if changes != self._changes or not np.array_equal(slots, self._given):
            depths = _depths(self._hierarchy).take(slots, mode="clip")
            self._changes = -1
            self._given, self._arranged = slots.copy(), slots[bulk_lists.stable_order(depths)]
            self._changes = changes
        return self._arranged


def _depths(hierarchy: LinkTable) -> Int64s:
    """Return how many ancestors each slot has, with a last 0 for all the slots beyond."""
    lists, children = hierarchy.lists, hierarchy.slots_with(OUT)
    above, depths = np.zeros((2, lists.span // 2 + 1), np.int64)
    above[children] = bulk_lists.slots_at(lists, lists.arrays.first[2 * children] ^ np.int64(1))
    depths[children] = 1
    while len(children):  # Each round doubles the distance climbed.
        reached = above[children]
        depths[children] += depths[reached]
        above[children] = above[reached]
        children = children[above[children] != 0]
    return depths
