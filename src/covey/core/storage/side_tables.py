"""Side tables: what the layers above keep for some entities, besides their components."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, ClassVar


class SideTable:
    """Data by entity id, which hears of despawns and of snapshots.

    It adds each id that it holds anything for to `noted`, so that the despawn of any other entity
    costs it nothing. After an interrupt `forget` and `replace` are called again, and must bear it.
    """

    key: ClassVar[str]
    """What its contents are called in a `StoreSnapshot`."""

    def __init__(self, noted: set[int]) -> None:
        self.noted = noted

    def dependents(self, id: int) -> Collection[int]:
        """Return the entities to despawn before this one, in order. `in` must be quick."""
        return ()

    def forget(self, id: int) -> None:
        """Drop what is held for an entity that is being despawned, and has no dependents left."""
        raise NotImplementedError

    def copy_out(self) -> Any:
        """Return the contents for a snapshot; None if they are not state."""
        return None

    def replace(self, contents: Any) -> None:
        """Put in what `copy_out` gave, and note each id again. The new ids are in place."""
        raise NotImplementedError

    def ids(self) -> Collection[int]:
        """Return every id that it holds anything for."""
        raise NotImplementedError
