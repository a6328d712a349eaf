"""What the layout of a large world's records costs it, which `regrouping` goes by."""

from __future__ import annotations

from dataclasses import dataclass

PERIOD = 8
"""A grouped world is reviewed once in this many steps, and notes one run in as many."""

_FULLY_SCATTERED = 12.0
"""A row that has its cache lines to itself, against 1 for a dense one."""
_THROUGH_PLACES = 5.0
"""A row that is visited in slot order in a grouped world."""


@dataclass(slots=True)
class Ledger:
    balance: float = 0.0
    """What being grouped has saved, or would have."""
    disorder: float = 0.0
    """What a grouped world has lost to entities that are no longer with their kind."""
    wariness: int = 1
    """The multiple of a regrouping's cost that must be lost first."""
    calm: int = 1 << 20
    """Steps reviewed since the last one."""
    breaks: int = 0
    stamp: object = None
    """What the store was like when `breaks` were counted."""
    held_at_review: int = 0

    def in_any_order(self, rows: int, slots: int, places: int) -> None:
        """Note a pass over rows that are spread over this many slots, and if grouped, places."""
        self.balance += (PERIOD if places else 1) * rows * (_scattered(rows, slots) - 1)
        if places:
            self.disorder += PERIOD * rows * (_scattered(rows, places - 128) - 1)

    def in_slot_order(self, rows: int, slots: int) -> None:
        self.balance += rows * (_scattered(rows, slots) - _THROUGH_PLACES)


def _scattered(rows: int, span: int) -> float:
    return min(max(span / rows, 1.0), _FULLY_SCATTERED)
