"""Kernels of the index that follows moves: a linked list of slots for each cell of a grid.

The grid has no bounds: space is cut into cells without end, and those fold onto a table, so far
points may share a list. Where whole-number positions fill a fair part of a finite space, each has
its own cell, and the index is a *lattice*. Slot 0 is nobody's, and ends a list.
"""

import math
from typing import Any

from covey.host.structs import Floats, Int32s, Ints, intrinsic_in
from covey.spatial.grids import extent
from covey.spatial.kd_tree import (
    FREE_TESTS,
    NEAREST_IN_TREE,
    REFIT,
    STRAY,
    charge,
    is_ready,
    nearest,
    reset,
    search_tree,
    takes,
)
from covey.spatial.metric import (
    BATCH,
    DEEP,
    DONE,
    GIRTH,
    NEXT,
    OWN,
    PERIODS,
    RADIUS,
    ROW,
    SHAPE,
    SIDES,
    SQUARE,
    STAGE,
    STEP,
    Points,
    Triple,
    centre,
    difference,
    fold,
    is_bounded,
    is_stray,
    loop,
    matches,
    offset,
    padded,
    periods_of,
    squared,
)

# In `Lists.space`: cells to a unit of length along each axis, and the length of one.
SCALES, SIZE = OWN, OWN + 3
# In `Lists.state`: the table's three COUNTS of cells; whether positions are WHOLE, and if so how
# many POSITIONS the space has; whether it is a lattice with nobody outside, so that a cell tells
# the EXACT position; whether any cell was SHARED; and CROWDING that calls for `refine`.
COUNTS, WHOLE, POSITIONS, EXACT, SHARED, CROWDING, STATE = 0, *range(3, 9)

SPARE_CELLS, CELLS_A_POINT = 4096, 32
"""A lattice has at most this many cells, and this many more for each point: a run clears them."""
CROWD = 24
"""Cells are too large if the average point shares its own with more than this."""
CLOSE = 4.0
"""With a smaller reach, each row of a square takes one `gather`."""
FAR = 2.0**52
PRIME = 2**31 - 1
# An entry of `Lists.births`: x, y and z, the LINK to the next in its bucket, and the HEAD of the
# bucket with its own number. So the table grows by adding to its end.
LINK, HEAD, BIRTH = 3, 4, 5
UNLISTED = -1
"""The home of a doomed slot that has been taken out of its list."""


class Lists(Points):
    """The index's flat arrays."""

    state: Ints
    heads: Int32s
    """For each cell, its first slot. The rest are by slot."""
    following: Int32s
    preceding: Int32s
    homes: Int32s
    """Its cell."""
    ranks: Int32s
    """A number that falls along its list."""
    records: Ints
    """For a compiled system's own use: the address of its record of each class."""
    seen: Int32s
    """For the same: a list from slot 0 through those that this turn's searches gave, to a -1."""
    births: Floats
    """A hash table of the positions at which this run has queued a spawn: `born` entries."""
    born: int


def link(lists: Lists, count: int, radius: float) -> int:
    """Make the lists of the first `count` members, whose points are filled in; return STRAY.

    The radius is negative at first. If that leaves CROWDING, call it again with the first search's.
    """
    space, state, heads = lists.space, lists.state, lists.heads
    reset(lists.tally, count)
    lists.born = 0 if radius < 0.0 else lists.born
    lattice = 0 < state[POSITIONS] <= SPARE_CELLS + CELLS_A_POINT * count
    if lattice:
        for axis in range(3):
            state[COUNTS + axis], space[SCALES + axis] = math.ceil(space[SIDES + axis]), 1.0
        space[SIZE] = 1.0
    elif radius < 0.0:
        fit(lists, count)
    else:
        refine(space, state, radius)
    state[EXACT] = int(lattice)
    for cell in range(state[COUNTS] * state[COUNTS + 1] * state[COUNTS + 2]):
        heads[cell] = 0
    lists.following[0] = lists.ranks[0] = crowding = shared = stray = 0
    plane, bounded = lattice and not space[DEEP], is_bounded(space)
    width, height = (float(state[COUNTS]), float(state[COUNTS + 1])) if plane else (0.0, 0.0)
    for number in range(count - 1, -1, -1):
        slot = lists.members[number]
        x, y = lists.points[2 * slot], lists.points[2 * slot + 1]
        usual = 0.0 <= x < width and 0.0 <= y < height
        shared |= push(lists, slot, int(y * width + x) if usual else settle(lists, slot))
        if not usual:
            z = lists.depths[slot] if space[DEEP] != 0.0 else 0.0
            stray = lists.ids[slot] if bounded and is_stray(space, x, y, z) else stray
            crowding += 0 if lattice else 2 * lists.ranks[slot]
    state[SHARED], lists.tally[STRAY] = shared, stray
    state[CROWDING] = crowding // count if radius < 0.0 and crowding > CROWD * count else 0
    return stray


def fit(lists: Lists, count: int) -> None:
    """Choose cells for the bulk of the points, with about two in each."""
    space, state = lists.space, lists.state
    width = height = depth = 0.0
    if count:
        width = extent(lists.points, 2, 0, lists.members, count)[1]
        height = extent(lists.points, 2, 1, lists.members, count)[1]
        if space[DEEP] != 0.0:
            depth = extent(lists.depths, 1, 0, lists.members, count)[1]
    if width + height + depth == 0.0:  # All in one place, from which they may yet scatter.
        width = space[SIDES] if space[SIDES] < FAR else math.sqrt(count + 1.0)
        height = space[SIDES + 1] if space[SIDES + 1] < FAR else math.sqrt(count + 1.0)
    spans = min(width, space[SIDES]), min(height, space[SIDES + 1]), min(depth, space[SIDES + 2])
    least = finest(space, state)
    size = max(max(spans), least)
    while size > least and (
        2 * (int(spans[0] / size) + 1) * (int(spans[1] / size) + 1) * (int(spans[2] / size) + 1)
        < count
    ):
        size = max(0.9 * size, least)
    space[SIZE] = size
    for axis in range(3):
        cells = int(spans[axis] / size) + 1
        # With equal counts, the points of a diagonal would fold onto few cells.
        cells += int(axis == 1 and cells == state[COUNTS])
        state[COUNTS + axis], space[SCALES + axis] = cells, 1.0 / size
        period = space[PERIODS + axis]
        if period < math.inf:  # The table must fit it a whole number of times.
            space[SCALES + axis] = cells * max(int(period / (size * cells) + 0.5), 1) / period


def finest(space: Floats, state: Ints) -> float:
    """The smallest cell of any use. The cells round a period must be exact to count."""
    least: float = max(space[GIRTH] * 1e-9, 1.0 if state[WHOLE] else 1e-100)
    return least


def refine(space: Floats, state: Ints, radius: float) -> None:
    """Divide the cells, to suit a radius if there is one. By a whole number, so that they wrap."""
    size = space[SIZE]
    wanted = size / radius if radius > 0.0 else math.sqrt(state[CROWDING])
    parts = max(int(min(wanted, size / finest(space, state), 2.0**30)), 1)
    space[SIZE] = size / parts
    for axis in range(3):
        space[SCALES + axis] *= parts


def line(value: float, scale: float) -> int:
    """The endless row or column of a coordinate. A whole number is in the middle of its own."""
    at = value * scale + 0.5
    at = at if at > -FAR else -FAR
    return math.floor(at if at < FAR else FAR)


def folded(number: int, count: int) -> int:
    return number if 0 <= number < count else number % count


def cell_at(lists: Lists, x: float, y: float, z: float) -> int:
    """The cell of a point that is folded and, if the index is EXACT, whole and inside."""
    space, state = lists.space, lists.state
    if state[EXACT]:
        return int((z * state[COUNTS + 1] + y) * state[COUNTS] + x)
    row = folded(line(y, space[SCALES + 1]), state[COUNTS + 1])
    if space[DEEP] != 0.0:
        row += folded(line(z, space[SCALES + 2]), state[COUNTS + 2]) * state[COUNTS + 1]
    cell: int = row * state[COUNTS] + folded(line(x, space[SCALES]), state[COUNTS])
    return cell


def is_inside(space: Floats, x: float, y: float, z: float) -> bool:
    return is_on(space[SIDES], x) and is_on(space[SIDES + 1], y) and is_on(space[SIDES + 2], z)


def is_on(side: float, value: float) -> bool:
    return 0.0 <= value < side or side == math.inf


def settle(lists: Lists, slot: int) -> int:
    """Fold a slot's point, and give its cell."""
    space, points = lists.space, lists.points
    x, y = points[2 * slot], points[2 * slot + 1]
    z = lists.depths[slot] if space[DEEP] != 0.0 else 0.0
    if not is_inside(space, x, y, z):
        points[2 * slot] = x = fold(x, space[PERIODS])
        points[2 * slot + 1] = y = fold(y, space[PERIODS + 1])
        if space[DEEP] != 0.0:
            lists.depths[slot] = z = fold(z, space[PERIODS + 2])
        if not is_inside(space, x, y, z):
            lists.state[EXACT] = 0
    return cell_at(lists, x, y, z)


def push(lists: Lists, slot: int, cell: int) -> int:
    """Put a slot first in a cell's list; return the one that was, or 0."""
    first: int = lists.heads[cell]
    lists.following[slot], lists.preceding[slot], lists.homes[slot] = first, 0, cell
    lists.preceding[first] = lists.heads[cell] = slot
    lists.ranks[slot] = lists.ranks[first] + 1
    return first


def unlink(lists: Lists, slot: int) -> None:
    """Take a slot out of its list. A search that is about to go on from it still can."""
    before, after = lists.preceding[slot], lists.following[slot]
    lists.preceding[after] = before
    if before:
        lists.following[before] = after
    else:
        lists.heads[lists.homes[slot]] = after
    lists.homes[slot] = UNLISTED


def follow(lists: Lists, slot: int) -> int:
    """Move a member to the list of the point that has just been written for it."""
    cell = settle(lists, slot)
    if cell != lists.homes[slot] and lists.homes[slot] != UNLISTED:
        unlink(lists, slot)
        lists.state[SHARED] |= push(lists, slot, cell)
    if is_ready(lists):
        REFIT(lists, lists.leaves[slot])
    return 0


def occupant(lists: Lists, x: float, y: float, z: float) -> int:
    """The id of one who is at a position and not doomed; 0 if none.

    It is -1 if the position is out of bounds, or if somebody is to be born there.
    """
    space = lists.space
    periods, deep = periods_of(space), space[DEEP] != 0.0
    x, y, z = origin = fold(x, periods[0]), fold(y, periods[1]), fold(z, periods[2])
    if not is_inside(space, x, y, z) or (lists.born and is_birthplace(lists, x, y, z)):
        return -1
    slot, tested = lists.heads[cell_at(lists, x, y, z)], 0
    while slot and (lists.doomed[slot] or squared(difference(lists, deep, slot, origin)) != 0.0):
        slot, tested = lists.following[slot], tested + 1
        if tested == FREE_TESTS and is_ready(lists):
            return NEAREST_IN_TREE(lists, x, y, z, 0.0, 0)
    charge(lists, tested, 0)
    return int(lists.ids[slot]) if slot else 0


def add_birth(lists: Lists, x: float, y: float, z: float) -> int:
    """Take a whole-number position for a newborn. `births` must have room for one more entry."""
    births, periods, new = lists.births, periods_of(lists.space), BIRTH * lists.born
    births[new], births[new + 1] = fold(x, periods[0]), fold(y, periods[1])
    births[new + 2] = fold(z, periods[2])
    lists.born += 1
    if lists.born & (lists.born - 1) == 0:  # The buckets have doubled.
        for at in range(0, new + 1, BIRTH):
            births[at + HEAD] = -1.0
        new = 0
    for at in range(new, BIRTH * lists.born, BIRTH):
        head = bucket(lists.born, births[at], births[at + 1], births[at + 2]) + HEAD
        births[at + LINK], births[head] = births[head], float(at)
    return 0


def is_birthplace(lists: Lists, x: float, y: float, z: float) -> bool:
    births = lists.births
    at = int(births[bucket(lists.born, x, y, z) + HEAD])
    while at >= 0 and (births[at], births[at + 1], births[at + 2]) != (x, y, z):
        at = int(births[at + LINK])
    return at >= 0


def bucket(count: int, x: float, y: float, z: float) -> int:
    """The entry that heads a position's bucket. The buckets are a power of two, up to `count`."""
    while count & (count - 1):
        count &= count - 1
    mixed = int(x % PRIME) * 912_367_243 + int(y % PRIME) * 387_420_499 + int(z % PRIME) * 69_621
    return BIRTH * (mixed % PRIME & count - 1)


def stretch(lists: Lists, axis: int, value: float, reach: float, exact: bool) -> tuple[int, int]:
    """The first of the table's rows or columns that a search meets, and how many it meets."""
    count, scale = lists.state[COUNTS + axis], lists.space[SCALES + axis]
    if reach == math.inf:
        return 0, count
    low, high = line(value - reach, scale), line(value + reach, scale)
    if exact and lists.space[PERIODS + axis] == math.inf:
        low, high = max(low, 0), min(high, count - 1)
    return (folded(low, count), high - low + 1) if high - low < count else (0, count)


def onward(first: int, steps: int, count: int) -> int:
    return first + steps if first + steps < count else first + steps - count


def find_close(lists: Lists, x: int, y: int, reach: int, skip: int, out: Int32s) -> int:
    """A compiled system's short cut for a square of cells in a plane, with a reach below CLOSE.

    It gives what `find_live` would, in the same order and in one batch; or -1, to leave it to that.
    """
    state, heads = lists.state, lists.heads
    across, down = state[COUNTS], state[COUNTS + 1]
    if not (state[EXACT] and 0 <= x < across and 0 <= y < down):
        return -1
    left, right, top, bottom = x - reach, x + reach + 1, y - reach, y + reach + 1
    if lists.space[GIRTH] and (min(left, top) < 0 or right > across or bottom > down):
        return -1
    left, right, found = max(left, 0), min(right, across), 0
    for row in range(max(top, 0), min(bottom, down)):
        begin, end = row * across + left, row * across + right
        if not state[SHARED]:
            found = gather(heads, begin, end, skip, out, found)
            continue
        for cell in range(begin, end):
            slot = heads[cell]
            while slot:
                if found == BATCH:
                    return -1
                out[found] = slot
                found, slot = found + int(slot != skip), lists.following[slot]
    return found


@intrinsic_in("covey.spatial.lanes")
def gather(heads: Any, begin: int, end: int, skip: int, out: Int32s, found: int) -> int:
    """Add to `out` the slots in up to 8 cells, but for `skip`; return the new count.

    Machine code uses `lanes.gather`, which does the same without a branch.
    """
    for slot in heads[begin:end]:
        if slot and slot != skip:
            out[found] = slot
            found += 1
    return found


def closest_live(lists: Lists, query: Floats, caller: int, out: Int32s) -> int:
    return nearest(FIND_LIVE, lists, query, caller, out, 0.0, lists.space[SIZE])


def find_live(lists: Lists, query: Floats, out: Int32s, skip: int) -> int:
    """Write the next batch of slots that match a query, but for `skip`; return how many."""
    space, state, heads, following = lists.space, lists.state, lists.heads, lists.following
    periods, deep = periods_of(space), space[DEEP] != 0.0
    x, y, z = origin = centre(space, query)
    radius, shape = query[RADIUS], query[SHAPE]
    # Whoever is in these cells of a lattice matches.
    exact = state[EXACT] != 0 and radius < (FAR if shape == SQUARE else 1.0)
    exact = exact and line(x, 1.0) == x and line(y, 1.0) == y and line(z, 1.0) == z
    reach = float(int(radius)) if exact else padded(radius, space[GIRTH])
    left, columns = stretch(lists, 0, x, reach, exact)
    top, rows = stretch(lists, 1, y, reach, exact)
    front, layers = stretch(lists, 2, z, reach, exact) if deep else (0, 1)
    if not exact and takes(lists, query):
        found = search_tree(rank_of, (left, top, front), lists, query, skip, out, 0)
        if found >= 0:
            return found
    across, down = state[COUNTS], state[COUNTS + 1]
    layer, row, step, slot = int(query[STAGE]), int(query[ROW]), int(query[STEP]), int(query[NEXT])
    found = tested = 0
    while layer < layers:
        plane = onward(front, layer, state[COUNTS + 2]) * down
        while row < rows:
            start = (plane + onward(top, row, down)) * across
            while slot or step < columns:
                if not slot:
                    slot = heads[start + onward(left, step, across)]
                    step += 1
                    if exact and found < BATCH:  # No branch: a cell being empty is a coin toss.
                        out[found] = slot
                        found += int((slot != 0) & (slot != skip))
                        slot = following[slot]
                elif found < BATCH:
                    way = offset(difference(lists, deep, slot, origin), periods)
                    out[found] = slot
                    found += int(matches(way, radius, shape) & (slot != skip))
                    slot, tested = following[slot], tested + 1
                else:
                    query[STAGE], query[ROW] = float(layer), float(row)
                    query[STEP], query[NEXT] = float(step), float(slot)
                    drop_doomed(lists, out, found)
                    charge(lists, tested, found)
                    return found
            row, step = row + 1, 0
        layer, row = layer + 1, 0
    query[STAGE] = DONE
    if not exact:  # An empty cell costs about a quarter of a test.
        charge(lists, tested + layers * rows * columns // 4, found)
    return found


FIND_LIVE = loop(find_live)


def drop_doomed(lists: Lists, slots: Int32s, count: int) -> None:
    """Or in a crowd where each takes the first that it finds, all would pass over the taken."""
    for index in range(count):
        if lists.doomed[slots[index]] and lists.homes[slots[index]] != UNLISTED:
            unlink(lists, slots[index])


def rank_of(lists: Lists, slot: int, _: Triple, corner: tuple[int, int, int]) -> tuple[int, int]:
    """Where `find_live` comes to a slot, going from this column, row and layer."""
    across, down, cell = lists.state[COUNTS], lists.state[COUNTS + 1], lists.homes[slot]
    layer = (cell // (across * down) - corner[2]) % lists.state[COUNTS + 2]
    row = layer * down + (cell // across - corner[1]) % down
    return row * across + (cell - corner[0]) % across, -lists.ranks[slot]
