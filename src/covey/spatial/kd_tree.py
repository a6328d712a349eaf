"""Kernels of the k-d tree that either index falls back on, and the one search for the nearest.

Grids are quickest for nearly all points, but some layouts make each search test a large part of
them: a column along z, a crowd on one spot, far lines that fold onto the same cells. So searches
`charge` for the points that they test in vain, and when that has cost about as much as making a
tree, one is made. It gives the same rows in the same order, so nothing shows but the time.

Node 1 is the root, and node n has the children 2n and 2n + 1, which halve its part of `members`.
What both indexes call as it stands is a `Loop` of its own, so that it is compiled only once.
"""

import math
from typing import Any

from covey.host.structs import Floats, Int32s, Ints, intrinsic_in, lowest
from covey.spatial.metric import (
    BATCH,
    DEEP,
    DONE,
    GIRTH,
    LOWEST,
    MAJORS,
    MINORS,
    NEXT,
    RADIUS,
    ROW,
    SHAPE,
    SQUARE,
    STAGE,
    Points,
    Triple,
    centre,
    difference,
    id_at,
    loop,
    matches,
    offset,
    padded,
    periods_of,
    restart,
    squared,
)

# In an index's `tally`: how many MEMBERS it has; the tests made in VAIN; how many LEAVES the tree
# has, or 0 while there is none; and the id of a STRAY that lies outside the space, or 0.
MEMBERS, VAIN, LEAVES, STRAY, TALLY = range(5)

LEAF = 16
"""The most members in a leaf."""
BOX = 6
"""The floats of a node in `boxes`: the least and the greatest value along each axis."""
FREE_TESTS, TESTS_A_HIT = 96, 8
"""What a search may test without a charge."""
TREE_TESTS = 8
"""The budget, in tests for each member. Making the tree costs about three times as much."""
IN_TREE = -2.0
"""The STAGE of a query that goes on in the tree, after the rank in its ROW and NEXT."""
BY_ID = 3
LOW_HALF = 2**32 - 1
NOBODY = 2**63 - 1


def nodes_for(count: int) -> int:
    """The room in `least_ids` for this many members."""
    return 4 * count // LEAF + 2


@intrinsic_in("covey.spatial.lanes")
def add(counters: Any, at: int, amount: int) -> int:
    """Add to a counter that threads share; return what it was. Machine code uses `lanes.add`."""
    before: int = counters[at]
    counters[at] = before + amount
    return before


def reset(tally: Ints, count: int) -> None:
    tally[MEMBERS], tally[VAIN], tally[LEAVES] = count, 0, 0


def is_ready(tables: Points) -> bool:
    # The atomic read lets this thread see all that the one which made the tree wrote.
    return bool(tables.tally[LEAVES] != 0 and add(tables.tally, LEAVES, 0) != 0)


def charge(tables: Points, tested: int, found: int) -> None:
    """Count a search's work. The one thread whose search uses up the budget makes the tree."""
    if tested > FREE_TESTS + TESTS_A_HIT * found:
        before = add(tables.tally, VAIN, tested)
        if before <= TREE_TESTS * tables.tally[MEMBERS] < before + tested:
            GROW(tables)


def grow(tables: Points) -> int:
    count, level, node = tables.tally[MEMBERS], 1, 1
    while node < 2 * level:
        begin, end = count * (node - level) // level, count * (node - level + 1) // level
        enclose(tables, node, begin, end)
        node += 1
        if level * LEAF < count:
            middle = count * (2 * (node - level) - 1) // (2 * level)
            select(tables, widest(tables.boxes, node - 1), begin, middle, end)
            level *= 2 if node == 2 * level else 1
    add(tables.tally, LEAVES, level - tables.tally[LEAVES])
    return 0


def enclose(tables: Points, node: int, begin: int, end: int) -> None:
    """Fit a node to these of the members. The last node to do so for a member is its leaf."""
    least, deep = NOBODY, tables.space[DEEP] != 0.0
    across = down = depth = math.inf, -math.inf
    for index in range(begin, end):
        member = tables.members[index]
        tables.leaves[member] = node
        id = id_at(tables, member)
        if id:
            x, y, z = difference(tables, deep, member, (0.0, 0.0, 0.0))
            across, down, depth = widened(across, x), widened(down, y), widened(depth, z)
            least = id if id < least else least
    tables.least_ids[node], box = least, tables.boxes[BOX * node :]
    box[0], box[1], box[2], box[3], box[4], box[5] = across + down + depth


def widened(interval: tuple[float, float], value: float) -> tuple[float, float]:
    low, high = interval
    return value if value < low else low, value if value > high else high


def widest(boxes: Floats, node: int) -> int:
    """The axis along which to halve a node. Points that coincide are halved BY_ID."""
    chosen, most = BY_ID, 0.0
    for axis in range(3):
        length = boxes[BOX * node + 2 * axis + 1] - boxes[BOX * node + 2 * axis]
        if length > most:
            chosen, most = axis, length
    return chosen


def select(tables: Points, axis: int, begin: int, middle: int, end: int) -> None:
    """Quickselect: put the members that are least along an axis before `middle`."""
    keys, dice = tables.split_keys, begin
    for index in range(begin, end):
        member = tables.members[index]
        if axis == BY_ID:
            key = float(id_at(tables, member))
        else:
            key = tables.points[2 * member + axis] if axis < 2 else tables.depths[member]
        keys[index] = key if key == key else math.inf
    while begin < middle < end:
        dice = (dice * 1_664_525 + 1_013_904_223) & LOW_HALF
        pivot = keys[begin + (dice * (end - begin) >> 32)]
        cut = partition(tables, begin, end, pivot, False)
        if cut == begin:
            begin = partition(tables, begin, end, pivot, True)
        else:
            begin, end = (cut, end) if cut <= middle else (begin, cut)


def partition(tables: Points, begin: int, end: int, pivot: float, or_equal: bool) -> int:
    """Lomuto's, which has no branch to mispredict. Return where the lesser keys end."""
    keys, members, cut = tables.split_keys, tables.members, begin
    for index in range(begin, end):
        key, member = keys[index], members[index]
        keys[index], members[index] = keys[cut], members[cut]
        keys[cut], members[cut] = key, member
        cut += int((key < pivot) | or_equal & (key == pivot))
    return cut


def members_of(tally: Ints, leaf: int) -> tuple[int, int]:
    count, leaves = tally[MEMBERS], tally[LEAVES]
    return count * (leaf - leaves) // leaves, count * (leaf - leaves + 1) // leaves


def refit(tables: Points, node: int) -> int:
    """Fit a leaf and those above it anew, after a member has moved or has been left out."""
    boxes, least_ids, tally = tables.boxes, tables.least_ids, tables.tally
    begin, end = members_of(tally, node)
    enclose(tables, node, begin, end)
    while node > 1:
        least_ids[node // 2] = min(least_ids[node], least_ids[node ^ 1])
        for at in range(0, BOX, 2):
            one, other, both = BOX * node + at, BOX * (node ^ 1) + at, BOX * (node // 2) + at
            boxes[both] = min(boxes[one], boxes[other])
            boxes[both + 1] = max(boxes[one + 1], boxes[other + 1])
        node //= 2
    if tally[VAIN] > TREE_TESTS * tally[MEMBERS]:  # Moves spoil a tree, so it may be made again.
        tally[VAIN] = 0
    return 0


def gap(value: float, low: float, high: float, period: float) -> float:
    """No more than the way from a value to any point of an interval, to the last bit."""
    below, above = low - value, value - high
    straight = below if below > 0.0 else 0.0
    straight = above if above > straight else straight
    if period == math.inf:
        return straight
    round_the_back = period + (below if below < above else above)
    return round_the_back if round_the_back < straight else straight


def squared_gap(tables: Points, node: int, origin: Triple) -> float:
    boxes, periods, at = tables.boxes, periods_of(tables.space), BOX * node
    x = gap(origin[0], boxes[at], boxes[at + 1], periods[0])
    y = gap(origin[1], boxes[at + 2], boxes[at + 3], periods[1])
    return squared((x, y, gap(origin[2], boxes[at + 4], boxes[at + 5], periods[2])))


def next_leaf(
    tables: Points, x: float, y: float, z: float, limit: float, best: int, cursor: int
) -> int:
    """The cursor of the next leaf that may hold a point whose squared distance is below `limit`, or
    is just that with an id below `best`. The cursor 0 is both the start and the end.

    Its low half is the node. Its high half is a trail with a bit for each level down to there,
    which is set where the sibling is still to be seen.
    """
    if x != x or y != y or z != z:
        return 0
    origin, node, trail = (x, y, z), max(cursor & LOW_HALF, 1), cursor >> 32
    enters = cursor == 0
    while True:
        if not enters:
            while trail and not trail & 1:
                node, trail = node >> 1, trail >> 1
            if not trail:
                return 0
            node, trail = node ^ 1, trail ^ 1
            enters = may_hold(tables, node, squared_gap(tables, node, origin), limit, best)
        elif node >= tables.tally[LEAVES]:
            return trail << 32 | node
        else:
            one, other = (
                squared_gap(tables, 2 * node, origin),
                squared_gap(tables, 2 * node + 1, origin),
            )
            node = 2 * node + int(other < one)
            trail = 2 * trail + int(may_hold(tables, node ^ 1, max(one, other), limit, best))
            enters = may_hold(tables, node, min(one, other), limit, best)


def may_hold(tables: Points, node: int, away: float, limit: float, best: int) -> bool:
    return bool((away < limit) | (away == limit) & (tables.least_ids[node] < best))


def takes(tables: Points, query: Floats) -> bool:
    """Whether the next batch of a query is the tree's to find."""
    fresh = query[STAGE] == 0.0 and query[NEXT] == 0.0
    return bool(query[STAGE] == IN_TREE or (fresh and is_ready(tables)))


def search_tree(
    rank_of: Any, corner: Any, tables: Any, query: Floats, skip: int, out: Int32s, found: int
) -> int:
    """An index's own search, in the order of its `rank_of(tables, member, straight, corner)`.

    Each batch takes a whole search, so it returns -1 if the matches are too many for that to pay.
    """
    periods, deep = periods_of(tables.space), tables.space[DEEP] != 0.0
    x, y, z = origin = centre(tables.space, query)
    radius, shape = query[RADIUS], query[SHAPE]
    reach, resumed = padded(radius, tables.space[GIRTH]), query[STAGE] == IN_TREE
    limit = (3.0 if shape == SQUARE else 1.0) * reach * reach
    after = int(query[ROW]), int(query[NEXT])
    first, cursor, tested, hits = found, 0, 0, 0
    while True:
        cursor = NEXT_LEAF(tables, x, y, z, limit, NOBODY, cursor)
        if not cursor:
            break
        begin, end = members_of(tables.tally, cursor & LOW_HALF)
        tested += end - begin
        matching = 0  # A bit for each, set with no branch: whether one matches is a coin toss.
        for index in range(begin, end):
            way = offset(difference(tables, deep, tables.members[index], origin), periods)
            matching |= int(matches(way, radius, shape)) << index - begin
        while matching:
            member = tables.members[begin + lowest(matching)]
            matching &= matching - 1
            if member >= query[LOWEST] and member != skip and id_at(tables, member):
                rank = rank_of(tables, member, difference(tables, deep, member, origin), corner)
                if not resumed or rank > after:
                    found, hits = insert(out, first, found, member, rank), hits + 1
        if not resumed and hits * hits > BATCH * max(tables.tally[MEMBERS], BATCH):
            return -1
    query[STAGE] = IN_TREE if hits > found - first else DONE
    if found > first:
        query[ROW], query[NEXT] = float(out[MAJORS + found - 1]), float(out[MINORS + found - 1])
    charge(tables, tested, hits)
    return found


def insert(out: Int32s, first: int, found: int, member: int, rank: tuple[int, int]) -> int:
    """Keep the hits from `first` on sorted by rank, dropping the last if the batch is full."""
    at = found
    while at > first and rank < (out[MAJORS + at - 1], out[MINORS + at - 1]):
        out[at], out[MAJORS + at] = out[at - 1], out[MAJORS + at - 1]
        out[MINORS + at] = out[MINORS + at - 1]
        at -= 1
    out[at], out[MAJORS + at], out[MINORS + at] = member, rank[0], rank[1]
    return min(found + 1, BATCH)


def nearest(
    search: Any,
    tables: Any,
    query: Floats,
    caller: int,
    out: Int32s,
    edge: float,
    step: float,
) -> int:
    """The id of the closest point within the radius, the lowest of equals, not `caller`; or 0.

    The search reaches `step` beyond `edge`, inside which there is nobody, and widens until it holds
    a point. So a generous radius costs little.
    """
    origin, radius, growth = centre(tables.space, query), query[RADIUS], 2.0
    best, least = NOBODY, radius * radius
    while not is_ready(tables):
        reach, tested = edge + step if edge + step < radius else radius, 0
        restart(query, reach)
        while query[STAGE] != DONE:
            found = search(tables, query, out, 0)
            best, least = closest_of(tables, origin, caller, out, 0, found, best, least)
            tested += found
        charge(tables, tested, 0)
        if best != NOBODY or not reach < radius:
            return best if best != NOBODY else 0
        step, growth = step * growth, growth * 1.1
    return NEAREST_IN_TREE(tables, origin[0], origin[1], origin[2], least, caller)


def nearest_in_tree(tables: Points, x: float, y: float, z: float, least: float, caller: int) -> int:
    origin, best, cursor, tested = (x, y, z), NOBODY, 0, 0
    while True:
        cursor = NEXT_LEAF(tables, x, y, z, least, best, cursor)
        leaf = cursor & LOW_HALF
        if not leaf:
            charge(tables, tested, 0)
            return best if best != NOBODY else 0
        members, (begin, end) = tables.members, members_of(tables.tally, leaf)
        best, least = closest_of(tables, origin, caller, members, begin, end, best, least)
        tested += end - begin
        lowest = NOBODY
        for index in range(begin, end):
            lowest = min(lowest, id_at(tables, members[index]) or NOBODY)
        if lowest != tables.least_ids[leaf]:  # It has been left out since.
            REFIT(tables, leaf)


def closest_of(
    tables: Points,
    origin: Triple,
    caller: int,
    members: Int32s,
    begin: int,
    end: int,
    best: int,
    least: float,
) -> tuple[int, float]:
    """The id and the squared distance of the closest so far, after trying some more members."""
    periods, deep = periods_of(tables.space), tables.space[DEEP] != 0.0
    for index in range(begin, end):
        distance = squared(offset(difference(tables, deep, members[index], origin), periods))
        if distance <= least:
            other = id_at(tables, members[index])
            if other and other != caller and (distance < least or other < best):
                best, least = other, distance
    return best, least


GROW, REFIT, NEXT_LEAF, NEAREST_IN_TREE = map(loop, (grow, refit, next_leaf, nearest_in_tree))
