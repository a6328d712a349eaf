"""Telling whether one more system's `before` and `after` can be met, without sorting them all."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction

from covey.systems.ordering import STAGES
from covey.systems.system import System
from covey.systems.where import reference_key

Edges = dict[System, list[System]]


class Constraints:
    """The graph of who runs before whom, with a rank for each system that rises along every edge.

    A system that fits between its neighbours' ranks closes no cycle, and costs only its own edges.
    Otherwise it costs the fewer of those that must run before it and those that must run after.
    """

    def __init__(self) -> None:
        # By `reference_key`: the systems that it stands for, and those that mention it.
        self._named = defaultdict[object, list[System]](list)
        self._before = defaultdict[object, list[System]](list)
        self._after = defaultdict[object, list[System]](list)
        self._earlier: Edges = {}
        self._later: Edges = {}
        self._rank: dict[System, Fraction | int] = {}

    def admit(self, system: System) -> bool:
        """Add a system. After False, for a cycle or a conflict of stages, this graph is spoilt."""
        earlier, later = self._neighbours(system)
        stage = STAGES.index(system.stage)
        if (
            system in earlier + later
            or any(STAGES.index(other.stage) > stage for other in earlier)
            or any(STAGES.index(other.stage) < stage for other in later)
        ):
            return False
        earlier = [other for other in earlier if other.stage == system.stage]
        later = [other for other in later if other.stage == system.stage]
        if earlier and later and not self._separate(earlier, later):
            return False
        rank = self._rank
        low = max((rank[other] for other in earlier), default=None)
        high = min((rank[other] for other in later), default=None)
        if low is None:
            rank[system] = 0 if high is None else high - 1
        else:
            rank[system] = low + 1 if high is None else Fraction(low + high, 2)
        self._earlier[system], self._later[system] = earlier, later
        for other in earlier:
            self._later[other].append(system)
        for other in later:
            self._earlier[other].append(system)
        return True

    def _neighbours(self, system: System) -> tuple[list[System], list[System]]:
        """Index a system; return those that must run just before it, and just after."""
        earlier, later = [], []
        for key in system.names():
            self._named[key].append(system)
            earlier += self._before.get(key, [])
            later += self._after.get(key, [])
        for key in map(reference_key, system.after):
            self._after[key].append(system)
            earlier += self._named.get(key, [])
        for key in map(reference_key, system.before):
            self._before[key].append(system)
            later += self._named.get(key, [])
        return earlier, later

    def _separate(self, earlier: list[System], later: list[System]) -> bool:
        """Rank all of `earlier` below all of `later`; return False if a path forbids that."""
        rank = self._rank
        overlap = max(rank[each] for each in earlier) - min(rank[each] for each in later)
        if overlap < 0:
            return True
        # Walk both ways in turn. The side that ends first is closed, so it can move as a whole.
        ancestors, descendants = set(earlier), set(later)
        up, down = _walk(ancestors, self._earlier), _walk(descendants, self._later)
        sides = [(up, ancestors, later, -1), (down, descendants, earlier, 1)]
        _, moved, others, sign = next(s for s in itertools.cycle(sides) if not next(s[0], False))
        if not moved.isdisjoint(others):
            return False
        for each in moved:
            rank[each] += sign * (overlap + 1)
        return True


def _walk(found: set[System], edges: Edges) -> Iterator[bool]:
    """Add to `found` all that its edges lead to, pausing at each edge."""
    pending = list(found)
    while pending:
        for other in edges[pending.pop()]:
            if other not in found:
                found.add(other)
                pending.append(other)
            yield True
