"""The order of a `Near`'s cells, which Python writes and machine code reads."""

from covey.core.storage.addresses import POOL_WIDTH

# The index, and four C functions.
INDEX, BUILD, WITHIN, NEAREST, EXPECT = range(5)
# The index's `order` and `ids`, and how far a search may look ahead.
ORDER, IDS, LAST_SLOT = range(5, 8)
# The store's bit for each slot that matches, and its id for each slot.
MASK, SLOT_IDS = range(8, 10)
_CLASSES = 10


def copies_of(number: int) -> int:
    """The cell with the address of a class's captured records."""
    return _CLASSES + number * (1 + POOL_WIDTH)


def pool_of(number: int) -> int:
    """The first cell of a class's pool."""
    return copies_of(number) + 1
