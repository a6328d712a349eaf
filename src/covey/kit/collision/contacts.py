"""What is touching now, and the events that tell of each change."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from covey import Entity


@dataclass(frozen=True, slots=True)
class CollisionBegan:
    """Emitted on `entity` when it meets `other`, and then the other way round.

    The normal has length 1 and points from `other` towards `entity`. `x` and `y` are where they
    met, and `speed` is how fast they were closing.
    """

    entity: Entity
    other: Entity
    normal_x: float = 0.0
    normal_y: float = 0.0
    x: float = 0.0
    y: float = 0.0
    speed: float = 0.0


@dataclass(frozen=True, slots=True)
class CollisionEnded:
    """Emitted on `entity` once for each `CollisionBegan`, if it is alive. `other` may be dead."""

    entity: Entity
    other: Entity


@dataclass(eq=False)
class Contacts:
    """A resource: the colliders that met in the last fixed step. Read it, and do not change it."""

    __added_by__ = "kit.add_collision(world)"

    pairs: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 2), np.int64))
    """An (m, 2) array of ids, the lower first, in rising order."""
    _told: dict[tuple[int, int], Entity] = field(default_factory=dict, init=False, repr=False)
    """For each `CollisionBegan` that has not ended: its `other`, by the two ids."""

    def of(self, entity: Entity) -> list[Entity]:
        """Return the living entities that this one met, by rising id. Costs a pass over `pairs`."""
        lower, higher = self.pairs.T
        ids = lower[higher == entity.id].tolist() + higher[lower == entity.id].tolist()
        return [other for other in map(entity.world.entity, ids) if other is not None]
