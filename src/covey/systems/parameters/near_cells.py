"""The order of a `Near`'s cells in the header, which Python writes and machine code reads."""

from covey.core.storage.addresses import POOL_WIDTH

# The index, and three C functions.
INDEX, WITHIN, NEAREST, EXPECT = range(4)
# For looking ahead: how far to go, and the first class's pool.
LAST_SLOT, POOL = range(4, 6)
# The captured arrays, of which there is one for each class from RECORDS on.
ORDER, IDS, RECORDS = range(POOL + POOL_WIDTH, POOL + POOL_WIDTH + 3)
