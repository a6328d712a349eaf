"""Putting systems in the order that their stages, `before` and `after` ask for."""

from __future__ import annotations

import graphlib
import heapq
from collections import defaultdict
from collections.abc import Sequence

from covey.core.errors import SystemDefinitionError
from covey.systems.system import System
from covey.systems.where import reference_key

STAGES = ("input", "fixed", "update", "render")

Stages = dict[str, tuple[System, ...]]


def in_order(systems: Sequence[System]) -> Stages:
    """Return each stage's systems. Ties keep the order added; absent systems are no constraint."""
    if any(system.before or system.after for system in systems):
        systems = _sorted(systems)
    return {stage: tuple(each for each in systems if each.stage == stage) for stage in STAGES}


def _sorted(systems: Sequence[System]) -> list[System]:
    sorter: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    places = defaultdict[object, list[int]](list)
    for index, system in enumerate(systems):
        for key in system.names():
            places[key].append(index)

    def named(references: tuple[object, ...]) -> list[int]:
        return sorted({index for each in references for index in places[reference_key(each)]})

    for index, system in enumerate(systems):
        sorter.add(index)
        pairs = [(index, other) for other in named(system.before)]
        pairs += [(other, index) for other in named(system.after)]
        for first, second in pairs:
            _check_stages(systems[first], systems[second])
            if systems[first].stage == systems[second].stage:
                sorter.add(second, first)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        cycle = " before ".join(f'"{systems[index].label}"' for index in error.args[1])
        raise SystemDefinitionError(
            f"Systems are ordered in a cycle: {cycle}. Drop one of those before= or after=."
        ) from None
    ordered: list[System] = []
    ready: list[int] = []
    while sorter.is_active():
        for index in sorter.get_ready():
            heapq.heappush(ready, index)
        index = heapq.heappop(ready)
        ordered.append(systems[index])
        sorter.done(index)
    return ordered


def _check_stages(first: System, second: System) -> None:
    if STAGES.index(first.stage) > STAGES.index(second.stage):
        raise SystemDefinitionError(
            f'System "{first.label}" cannot run before "{second.label}": its stage, '
            f'"{first.stage}", comes after "{second.stage}". Put them in one stage.'
        )
