"""The order of a `Near`'s or a `LiveNear`'s cells, which Python writes and machine code reads."""

from covey.core.storage.addresses import POOL_WIDTH

# The index; the store's bit for each place that matches, and its id for each slot.
INDEX, MASK, SLOT_IDS = range(3)
# C functions, or 0 for those that the system cannot call.
BUILD, FIND, NEAREST = range(3, 6)
# A `Near` has three more, how far a search may look ahead, and cells to spare.
SPLIT, WITHIN, EXPECT, LAST_PLACE = range(6, 10)
# A `LiveNear` has four more, how many places and whole-number positions there are, and a queue as
# in `command_buffer` that holds the memory of its births.
FOLLOW, OCCUPANT, FIND_CLOSE, ADD_BIRTH, PLACE_COUNT, POSITIONS, BIRTHS = range(6, 13)
_CLASSES = 13


def copies_of(number: int) -> int:
    """The cell with the address of a class's captured records. A `LiveNear` has none."""
    return _CLASSES + number * (1 + POOL_WIDTH)


def pool_of(number: int) -> int:
    """The first cell of a class's pool."""
    return copies_of(number) + 1
