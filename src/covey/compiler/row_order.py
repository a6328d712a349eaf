"""`RowOrder`: which of a system's rows a run visits, and in what order, if not all by place."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from covey.ecs.storage.bits import Bits
from covey.ecs.storage.slots import Int64s


@dataclass(slots=True)
class RowOrder:
    narrow: Callable[[], Int64s] | None = None
    """Gives the places to visit in this run, sorted. Each must match the system's selector."""
    arrange: Callable[[Bits, Int64s | None], Int64s] | None = None
    """Gives a bitset's places, or the narrowed ones, in the order to visit them."""
    random: bool = False

    def places(self, bits: Bits) -> Int64s:
        """Return this run's places, before any shuffle."""
        places = self.narrow() if self.narrow else None
        if self.arrange:
            return self.arrange(bits, places)
        return bits.places() if places is None else places
