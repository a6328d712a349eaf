"""Side tables: what the layers above keep for some entities, besides their components."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, ClassVar

from covey.core.errors import Failures
from covey.core.storage.slots import Int64s


class SideTable:
    """Data by entity id, which hears of despawns and of snapshots.

    It adds each id that it holds anything for to `noted`, so that the despawn of any other entity
    costs it nothing. After an interrupt `forget` and `replace` are called again, and must bear it.
    """

    key: ClassVar[str]
    """What its contents are called in a `StoreSnapshot`."""

    def __init__(self, noted: set[int]) -> None:
        self.noted = noted

    def forget(self, id: int) -> None:
        """Drop what is held for an entity that is being despawned, and has no dependents left."""
        raise NotImplementedError

    def forget_many(self, ids: list[int]) -> None:
        """Do the same for entities that all go at once."""
        for id in ids:
            self.forget(id)

    def copy_out(self) -> Any:
        """Return the contents for a snapshot; None if they are not state."""
        return None

    def replace(self, contents: Any) -> None:
        """Put in what `copy_out` gave, and note each id again. The new ids are in place."""
        raise NotImplementedError

    def ids(self) -> Collection[int]:
        """Return every id that it holds anything for."""
        raise NotImplementedError


class Ties(SideTable):
    """The one side table that has a say in despawns. It is asked only about noted ids."""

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
