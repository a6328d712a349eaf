"""The loops that compare a packed class's records with their kept copies, and renew those."""

from covey.host.structs import Bytes, Int32s, Ints, Struct

OFFSET, BITS, MAGNITUDE, INFINITY = range(4)
LEAF_WIDTH = 4
"""The cells that describe one number of a record. The last two are 0 unless it is a float."""


class Scan(Struct):
    summary: Bytes
    mask: Bytes
    ids: Ints
    slot_of: Int32s
    births: Ints
    table: Int32s
    data: Ints
    """Records are read as 64-bit units, of which eight records always fill a whole number."""
    kept_mask: Bytes
    kept_ids: Ints
    kept_births: Ints
    kept: Ints
    """By place, as are `kept_mask` and `kept_ids`."""
    data_bytes: Bytes
    kept_bytes: Bytes
    leaves: Ints
    found: Ints


def scan(it: Scan, words: int, size: int, leaves: int, placed: int) -> int:
    """List in `found` the places of `mask` that are new or differ, in order; return their count."""
    count = 0
    for eight in range((words + 7) >> 3):
        for word in range(eight * 8, eight * 8 + 8 if it.summary[eight] else 0):
            if (it.summary[eight] >> (word & 7)) & 1:
                # With homes an id is a cache miss, so it is read only where somebody has arrived.
                same_ids = placed != 0 and it.births[word] == it.kept_births[word]
                count = _scan_word(it, word, size, leaves, placed, same_ids, count)
    return count


def _scan_word(
    it: Scan, word: int, size: int, leaves: int, placed: int, same_ids: bool, count: int
) -> int:
    ids, data, kept_ids, kept = it.ids, it.data, it.kept_ids, it.kept
    for group in range(word * 8, word * 8 + 8):
        rows, first = it.mask[group], group * 8
        if not rows:
            continue
        # Eight rows at once, with no branch: most have not changed by a bit.
        unlike = (rows ^ it.kept_mask[group]) & 255  # The mask makes it a signed number.
        ours, theirs = (it.table[word] * 8 + (group & 7)) * size, group * size
        for unit in range(size):
            unlike |= data[ours + unit] ^ kept[theirs + unit]
        if not placed:
            for place in range(first, first + 8):
                unlike |= ids[place] ^ kept_ids[place]
        elif not same_ids:
            unlike = 1
        for place in range(first, first + 8 if unlike else 0):
            is_kept = (it.kept_mask[group] >> (place & 7)) & 1
            if (rows >> (place & 7)) & 1:
                row = it.table[word] * 64 + (place & 63)
                if (
                    not is_kept
                    or (not same_ids and ids[it.slot_of[place]] != kept_ids[place])
                    or _differs(data, row * size, kept, place * size, it.leaves, leaves)
                ):
                    it.found[count] = place
                    count += 1
            elif not is_kept and not placed:
                kept_ids[place] = ids[place]  # So that its neighbours pass the quick test.
    return count


def keep(it: Scan, count: int, size: int) -> int:
    """Copy the rows of the first `count` places in `found`, but those that are not in `mask`."""
    units = size >> 3
    for index in range(count):
        place = it.found[index]
        if (it.mask[place >> 3] >> (place & 7)) & 1:
            row = it.table[place >> 6] * 64 + (place & 63)
            if size & 7:
                for byte in range(size):
                    it.kept_bytes[place * size + byte] = it.data_bytes[row * size + byte]
            else:
                for unit in range(units):
                    it.kept[place * units + unit] = it.data[row * units + unit]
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
