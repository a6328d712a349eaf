"""Side tables: what the layers above keep for some entities, besides their components."""

from __future__ import annotations

from collections.abc import Collection

from covey.ecs.storage.sections import Section
from covey.ecs.storage.slots import Int64s
from covey.errors import Failures


class SideTable(Section):
    """Data by entity id, which hears of despawns.

    It adds each id that it holds anything for to `has_side_data`, so that any other despawn
    costs it nothing. After an interrupt `forget` is called again, and must bear it.
    """

    def __init__(self, has_side_data: set[int]) -> None:
        self.has_side_data = has_side_data

    def forget(self, id: int) -> None:
        """Drop what is held for an entity that is being despawned, and has no dependents left."""
        raise NotImplementedError

    def forget_many(self, ids: list[int]) -> None:
        """Do the same for entities that all go at once."""
        for id in ids:
            self.forget(id)

    def ids(self) -> Collection[int]:
        """Return every id that it holds anything for."""
        raise NotImplementedError


class Dependencies(SideTable):
    """The one side table that has a say in despawns.

    It keeps its ids in `Ids.linked`, which machine code can write, and is asked only about those.
    """

    def dependents(self, id: int) -> list[int]:
        """Return the entities to despawn before this one, in order. They may form cycles."""
        return []

    def depends(self, id: int, holder: int) -> bool:
        """Return whether an entity is among another's `dependents`."""
        return False

    def is_loose(self, id: int) -> bool:
        """Return true only if an entity has no `dependents`, and no work for `release`."""
        return True

    def release(self, id: int, failures: Failures) -> bool:
        """Drop some of what hooks must hear of, before a despawn; return False if there is none."""
        return False

    def observed(self, ids: Int64s) -> bool:
        """Return whether `release` has work for any of these."""
        return False
