"""`RowOrder`: which of a system's rows a run visits, and in what order, if not all by slot."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from covey.core.storage.bits import Bits
from covey.core.storage.slots import Int64s


@dataclass(slots=True)
class RowOrder:
    narrow: Callable[[], Int64s] | None = None
    """Gives the slots to visit in this run, sorted. Each must match the system's selector."""
    arrange: Callable[[Int64s], Int64s] | None = None
    """Gives sorted slots in the order to visit them."""
    random: bool = False
    """Whether they are shuffled, and a row whose despawn the run has queued gets no turn."""

    def slots(self, bits: Bits) -> Int64s:
        """Return this run's slots, before any shuffle."""
        slots = self.narrow() if self.narrow else bits.slots()
        return self.arrange(slots) if self.arrange else slots
