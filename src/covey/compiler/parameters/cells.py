"""What Python writes for searches and for `Space`, and machine code reads. It needs no Numba."""

from typing import NamedTuple

from covey.ecs.storage.addresses import POOL_WIDTH

# The cells of each side: its length as a float, and rounded up; then the last float64 and the last
# float32 that lie on it, each as a float64.
LENGTH, CEILING, LAST_DOUBLE, LAST_SINGLE, SIDE_WIDTH = range(5)


class Metric(NamedTuple):
    """As much of a geometry as shapes a system's machine code."""

    axes: str
    wraps: bool
    whole: bool
    """Whether the positions that are searched are whole numbers."""


# The cells of a `Near` or a `LiveNear`.
# The index; the store's bit for each place that matches, and its id for each slot.
INDEX, MASK, SLOT_IDS = range(3)
# C functions, or 0 for those that the system cannot call.
FIND, NEAREST = range(3, 5)
# A `Near` has two more, and how far a search may look ahead.
WITHIN, EXPECT, LAST_PLACE = range(5, 8)
# A `LiveNear` has five more, how many places and whole-number positions there are, and a queue as
# in `command_buffer` that holds the memory of its births.
BUILD, FOLLOW, OCCUPANT, FIND_CLOSE, ADD_BIRTH, PLACE_COUNT, POSITIONS, BIRTHS = range(5, 13)
CLASSES = 13

ASK_FOR_EMPTY = {"is_empty", "random_empty", "empty_around"}
"""The methods that call OCCUPANT, and so must hear of births."""


def copies_of(number: int) -> int:
    """The cell with the address of a class's captured records. A `LiveNear` has none."""
    return CLASSES + number * (2 + POOL_WIDTH)


def pool_of(number: int) -> int:
    """The first cell of a class's pool."""
    return copies_of(number) + 1


def holders_of(number: int) -> int:
    """The cell with the mask of those who have an optional class."""
    return pool_of(number) + POOL_WIDTH
