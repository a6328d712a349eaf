"""The snapshots taken from the page, and rewinding to them."""

from __future__ import annotations

import time
from dataclasses import dataclass
from itertools import count

from covey.core.errors import CoveyKeyError, CoveyRuntimeError
from covey.inspector.text import explain
from covey.persist.snapshots import Snapshot, restore, snapshot
from covey.world import World

MOST = 12
"""Each is as large as the world."""


@dataclass(frozen=True)
class _Kept:
    state: Snapshot
    tick: int
    entities: int
    taken: float


class Snapshots:
    def __init__(self, world: World) -> None:
        self._world = world
        self._kept: dict[int, _Kept] = {}
        self._numbers = count(1)

    def take(self) -> None:
        world = self._world
        if len(self._kept) >= MOST:
            raise CoveyRuntimeError(f"There is room for {MOST} snapshots. Delete one first.")
        try:
            state = snapshot(world)
        except Exception as error:
            raise CoveyRuntimeError(
                f"This world cannot be snapshotted, so it cannot be rewound. {explain(error)}"
            ) from error
        self._kept[next(self._numbers)] = _Kept(state, world.time.tick, len(world), time.time())

    def rewind(self, number: int) -> None:
        if number not in self._kept:
            raise CoveyKeyError(f"There is no snapshot {number}. It may have been deleted.")
        restore(self._world, self._kept[number].state)

    def forget(self, number: int) -> None:
        self._kept.pop(number, None)

    def clear(self) -> None:
        self._kept = {}

    def table(self) -> list[dict[str, float]]:
        return [
            {"number": number, "tick": kept.tick, "entities": kept.entities, "taken": kept.taken}
            for number, kept in self._kept.items()
        ]
