"""The loops that compare a packed class's records with their kept copies, and renew those."""

from covey.core.host.structs import Bytes, Int32s, Ints, Struct

OFFSET, BITS, MAGNITUDE, INFINITY = range(4)
LEAF_WIDTH = 4
"""The cells that describe one number of a record. The last two are 0 unless it is a float."""


class Scan(Struct):
    words: Ints
    mask: Bytes
    ids: Ints
    table: Int32s
    place_of: Int32s
    data: Ints
    """Records are read as 64-bit units, of which eight records always fill a whole number."""
    kept_mask: Bytes
    kept_ids: Ints
    kept: Ints
    """By slot, so that it stays right wherever the records move."""
    data_bytes: Bytes
    kept_bytes: Bytes
    leaves: Ints
    found: Ints


def scan(it: Scan, words: int, size: int, leaves: int, placed: int) -> int:
    """List in `found` the slots of `mask` that are new or differ, in order; return their count."""
    mask, ids, table, data = it.mask, it.ids, it.table, it.data
    kept_mask, kept_ids, kept = it.kept_mask, it.kept_ids, it.kept
    count = 0
    for index in range(words):
        word = it.words[index]
        for group in range(word * 8, word * 8 + 8):
            rows, first = mask[group], group * 8
            if not rows:
                continue
            # Eight rows at once, with no branch: most have not changed by a bit.
            unlike = placed | (rows ^ kept_mask[group])
            if not unlike:
                ours, theirs = (table[word] * 8 + (group & 7)) * size, group * size
                for unit in range(size):
                    unlike |= data[ours + unit] ^ kept[theirs + unit]
                for slot in range(first, first + 8):
                    unlike |= ids[slot] ^ kept_ids[slot]
            if not unlike:
                continue
            for slot in range(first, first + 8):
                is_kept = (kept_mask[group] >> (slot & 7)) & 1
                if not (rows >> (slot & 7)) & 1:
                    if not is_kept:
                        kept_ids[slot] = ids[slot]  # So that its neighbours pass the quick test.
                    continue
                place = it.place_of[slot] if placed else slot
                row = table[place >> 6] * 64 + (place & 63)
                if (
                    not is_kept
                    or ids[slot] != kept_ids[slot]
                    or _differs(data, row * size, kept, slot * size, it.leaves, leaves)
                ):
                    it.found[count] = slot
                    count += 1
    return count


def keep(it: Scan, count: int, size: int, placed: int) -> int:
    """Copy the rows of the first `count` slots in `found`, but those that are not in `mask`."""
    units = size >> 3
    for index in range(count):
        slot = it.found[index]
        if (it.mask[slot >> 3] >> (slot & 7)) & 1:
            place = it.place_of[slot] if placed else slot
            row = it.table[place >> 6] * 64 + (place & 63)
            if size & 7:
                for byte in range(size):
                    it.kept_bytes[slot * size + byte] = it.data_bytes[row * size + byte]
            else:
                for unit in range(units):
                    it.kept[slot * units + unit] = it.data[row * units + unit]
            it.kept_ids[slot] = it.ids[slot]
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
