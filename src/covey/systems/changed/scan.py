"""The loops that compare a packed class's records with their kept copies, and renew those."""

from covey.host.structs import BitWords, Bytes, Int32s, Ints, Struct, lowest

OFFSET, BITS, MAGNITUDE, INFINITY = range(4)
LEAF_WIDTH = 4
"""The cells that describe one number of a record. The last two are 0 unless it is a float."""


class Scan(Struct):
    summary: BitWords
    mask: BitWords
    ids: Ints
    slot_of: Int32s
    births: Ints
    """Empty in a world with no homes."""
    table: Int32s
    data: Ints
    """Records are read as 64-bit units, in lines of eight. A block is `size` lines."""
    in_line: BitWords
    """For each line of a block, the rows that have a part in it."""
    kept_mask: BitWords
    kept_ids: Ints
    kept_births: Ints
    kept: Ints
    """By place, as are `kept_mask` and `kept_ids`."""
    data_bytes: Bytes
    kept_bytes: Bytes
    leaves: Ints
    found: Ints


def scan(it: Scan, words: int, size: int, leaves: int) -> int:
    """List in `found` the places of `mask` that are new or differ, in order; return their count."""
    count = 0
    for group in range((words + 63) >> 6):
        summary = it.summary[group]
        while summary:
            word, summary = group << 6 | lowest(summary), summary & (summary - 1)
            new = _new_rows(it, word)
            rows = new | _touched_rows(it, word, size)
            while rows:
                row, rows = lowest(rows), rows & (rows - 1)
                ours, theirs = (it.table[word] << 6 | row) * size, (word << 6 | row) * size
                if new >> row & 1 or _differs(it.data, ours, it.kept, theirs, it.leaves, leaves):
                    it.found[count] = word << 6 | row
                    count += 1
    return count


def _has_same_ids(it: Scan, word: int) -> bool:
    """With homes an id is a cache miss, so it is read only where somebody has arrived."""
    return bool(it.births) and it.births[word] == it.kept_births[word]


def _new_rows(it: Scan, word: int) -> int:
    new: int = it.mask[word] & ~it.kept_mask[word]
    rows = 0 if _has_same_ids(it, word) else it.mask[word] & it.kept_mask[word]
    while rows:
        row, rows = lowest(rows), rows & (rows - 1)
        if it.ids[it.slot_of[word << 6 | row]] != it.kept_ids[word << 6 | row]:
            new |= 1 << row
    return new


def _touched_rows(it: Scan, word: int, size: int) -> int:
    """Return those in whose cache lines some bit has changed. Most have not, by a bit."""
    data, kept = it.data[it.table[word] * 8 * size :], it.kept[word * 8 * size :]
    untouched: int = it.mask[word]
    for line in range(size):
        # As each turn depends on the last, LLVM makes no gathers, which were five times slower.
        if it.in_line[line] & untouched:
            unlike = 0
            for unit in range(8):
                unlike |= data[line * 8 + unit] ^ kept[line * 8 + unit]
            untouched &= ~it.in_line[line] if unlike else -1
    touched: int = it.mask[word] ^ untouched
    return touched


def keep(it: Scan, count: int, size: int) -> int:
    """Copy the rows of the first `count` places in `found`, but those that are not in `mask`."""
    units = size >> 3
    for index in range(count):
        place = it.found[index]
        word, bit = place >> 6, place & 63
        if it.mask[word] >> bit & 1:
            row = it.table[word] << 6 | bit
            if size & 7:
                for byte in range(size):
                    it.kept_bytes[place * size + byte] = it.data_bytes[row * size + byte]
            else:
                for unit in range(units):
                    it.kept[place * units + unit] = it.data[row * units + unit]
            if not (it.kept_mask[word] >> bit & 1 and _has_same_ids(it, word)):
                it.kept_ids[place] = it.ids[it.slot_of[place]]
    return 0


def _differs(data: Ints, ours: int, kept: Ints, theirs: int, leaves: Ints, count: int) -> bool:
    """Compare the records that start at these bytes. 0.0 equals -0.0, and a NaN any NaN."""
    for leaf in range(0, count * LEAF_WIDTH, LEAF_WIDTH):
        here, there = ours + leaves[leaf + OFFSET], theirs + leaves[leaf + OFFSET]
        new = (data[here >> 3] >> ((here & 7) * 8)) & leaves[leaf + BITS]
        old = (kept[there >> 3] >> ((there & 7) * 8)) & leaves[leaf + BITS]
        if new != old:
            magnitude, infinity = leaves[leaf + MAGNITUDE], leaves[leaf + INFINITY]
            new, old = new & magnitude, old & magnitude
            if not magnitude or ((new | old) != 0 and (new <= infinity or old <= infinity)):
                return True
    return False
