"""Sections: how a feature puts state of its own in snapshots, saves, checksums and recordings.

All of a world's state but its components and resources is in sections.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey.ecs.storage.slots import SLOT_MASK, Int64s
from covey.errors import DamageError


@dataclass
class SectionRows:
    """Many values of one class, and columns of numbers that say more about each."""

    records: NDArray[Any] | list[Any]
    """An array of the layout's dtype if the class is packed today, and otherwise instances."""
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Each as long as `records`."""


@dataclass
class SectionState:
    """A section's contents. The order of these dicts does not count; all other order does."""

    values: dict[Any, Any] = field(default_factory=dict)
    """Anything that a component's field may hold. What it shares with components stays shared."""
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Numbers in one dimension, written raw."""
    rows: dict[type, SectionRows] = field(default_factory=dict)
    fixed: Any = None
    """What nobody changes and no component holds, which snapshots share. A file leaves it out."""


class Section:
    """The owner of some state, listed in `Store.sections`.

    A file has keys of its own for the oldest ones, such as names and time. Those give only a
    `snapshot_state`, and `persist` turns their keys into one.
    """

    __slots__ = ()

    section: ClassVar[str]
    """Its name in files, which is kept for good, as are the keys of its state."""

    def section_state(self) -> SectionState | None:
        """Return the state, uncopied and the same for equal worlds; None while it is unused."""
        return None

    def snapshot_state(self) -> SectionState | None:
        """Return it in any form that `prepare_section` takes, if one is quicker to make."""
        return self.section_state()

    def check_section(self, state: SectionState, ids: Int64s) -> None:
        """Raise `DamageError` or `FormatError` if a file's state breaks a rule. Change nothing.

        `ids` are the file's entities by slot, for `check_alive`.
        """
        raise DamageError(f'"{self.section}" is no section of a file')

    def end_setup(self) -> None:
        """Note what setup has made, if `with_additions` needs that. It is called once."""

    def with_additions(self, state: SectionState | None) -> SectionState | None:
        """Return a file's state with whatever only an update can have added to setup."""
        return state

    def prepare_section(self, state: SectionState | None) -> Callable[[], object]:
        """Allocate, changing nothing, and return the step that puts in a state, to keep.

        The step comes after the entities and the sections listed before it are in. It calls no
        user's code, and bears being done twice. A side table's step notes each of its ids again.
        """
        raise NotImplementedError


def check_alive(wanted: ArrayLike, ids: Int64s) -> None:
    """Raise unless each id that is wanted is among the `ids` of `check_section`."""
    array = np.asarray(wanted)
    if array.size and (
        array.dtype != np.int64
        or array.min() <= 0
        or (ids.take((array & SLOT_MASK).astype(np.intp), mode="clip") != array).any()
    ):
        raise DamageError("an entity is absent")
