"""Putting systems in the order that their stages, `before` and `after` ask for."""

from __future__ import annotations

import graphlib
import heapq
from collections import defaultdict
from collections.abc import Iterable

from covey.errors import SystemDefinitionError, suggest
from covey.systems.signature import reference_key
from covey.systems.system import System

STAGES = ("input", "fixed", "update", "render")
KIT_SYSTEMS = (
    *("kit.actions", "kit.point", "kit.track", "kit.move", "kit.follow", "kit.push", "kit.collide"),
    *("kit.end_deaths", "kit.end_animations", "kit.animate", "kit.aim_camera"),
    *("kit.draw", "kit.sound"),
)
"""A system that is absent is no constraint, so only this list can tell a misspelt one of these."""

Stages = dict[str, tuple[System, ...]]


class Ordering:
    """Who runs before whom. A system that is named but absent is no constraint."""

    def __init__(self, systems: Iterable[System] = ()) -> None:
        self._reset(systems)

    def add(self, system: System) -> None:
        """Add a system, or raise and change nothing if no order could hold it."""
        self._index(system)
        try:
            self._check(system)
        except BaseException:
            self._reset(self._systems[:-1])
            raise

    def stages(self) -> Stages:
        """Return each stage's systems in running order. Ties keep the order added."""
        ordered = self._sorted() if self._before or self._after else self._systems
        return {stage: tuple(each for each in ordered if each.stage == stage) for stage in STAGES}

    def _reset(self, systems: Iterable[System]) -> None:
        self._systems: list[System] = []
        # By `reference_key`: the systems that it stands for, and those that list it.
        self._named = defaultdict[object, list[System]](list)
        self._before = defaultdict[object, list[System]](list)
        self._after = defaultdict[object, list[System]](list)
        for system in systems:
            self._index(system)

    def _index(self, system: System) -> None:
        self._systems.append(system)
        for key in system.names():
            self._named[key].append(system)
        for key in map(reference_key, system.before):
            self._before[key].append(system)
        for key in map(reference_key, system.after):
            self._after[key].append(system)

    def _earlier(self, system: System) -> list[System]:
        return self._neighbours(system, system.after, self._before)

    def _later(self, system: System) -> list[System]:
        return self._neighbours(system, system.before, self._after)

    def _neighbours(
        self, system: System, listed: Iterable[object], listing: dict[object, list[System]]
    ) -> list[System]:
        found = [other for each in listed for other in self._named.get(reference_key(each), ())]
        return found + [other for key in system.names() for other in listing.get(key, ())]

    def _check(self, system: System) -> None:
        for name in (*system.before, *system.after):
            is_kits = isinstance(name, str) and name.startswith("kit.")
            if is_kits and name not in KIT_SYSTEMS and name not in self._named:
                raise SystemDefinitionError(
                    f'System "{system.label}" is ordered by "{name}", but the kit has no such '
                    f"system (it has {', '.join(KIT_SYSTEMS)}).{suggest(str(name), KIT_SYSTEMS)}"
                )
        earlier, later = self._earlier(system), self._later(system)
        for other in earlier:
            _check_stages(other, system)
        for other in later:
            _check_stages(system, other)
        if earlier and later:  # Only then can it close a cycle.
            self._sorted()

    def _sorted(self) -> list[System]:
        index = {system: at for at, system in enumerate(self._systems)}
        sorter = graphlib.TopologicalSorter[int]()
        for system, at in index.items():
            sorter.add(at, *(index[s] for s in self._earlier(system) if s.stage == system.stage))
        try:
            sorter.prepare()
        except graphlib.CycleError as error:
            cycle = " before ".join(f'"{self._systems[at].label}"' for at in error.args[1])
            raise SystemDefinitionError(
                f"Systems are ordered in a cycle: {cycle}. Drop one of those before= or after=."
            ) from None
        ordered: list[System] = []
        ready: list[int] = []
        while sorter.is_active():
            for at in sorter.get_ready():
                heapq.heappush(ready, at)
            at = heapq.heappop(ready)
            ordered.append(self._systems[at])
            sorter.done(at)
        return ordered


def _check_stages(first: System, second: System) -> None:
    if STAGES.index(first.stage) > STAGES.index(second.stage):
        raise SystemDefinitionError(
            f'System "{first.label}" cannot run before "{second.label}": its stage, '
            f'"{first.stage}", comes after "{second.stage}". Put them in one stage.'
        )
