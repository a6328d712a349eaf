"""All the memory that collision's kernels work on. See `toolchain.loops` for their rules.

There is a row for each collider and each grid of tiles, by rising id. The tiles that something
comes near are given rows after those, as walls, for the rest of the step.
"""

from __future__ import annotations

import math

from covey.host.structs import Bytes, Floats, Int32s, Ints, Struct

ABSENT, WALL, SENSOR, BODY, CHARACTER, GRID = 0, 1, 2, 4, 8, 16
"""The kinds of row. Each is a bit, so that a set of them is a number."""
MOVER = BODY | CHARACTER

ENTITIES, ROWS, ROW_ROOM, HITS, HIT_ROOM, FULL, GRIDS, BODIES, CHARACTERS, SENSORS = range(10)
"""Cells of `counts`. Out of room, a kernel sets `FULL` and changes nothing in the world."""
OLD_PAIRS, PAIRS, ENDED, BEGUN, FRESH, CULPRIT = range(10, 16)
COUNTS = 16

SKIN = 1e-6
"""Shapes that overlap by less only touch. It is why a body slides over the seams between tiles."""
LEAST = 4 * SKIN
"""No collider's half size is less, or it could pass between two walls and only touch each."""


class RowArrays(Struct):
    """An entry for each row."""

    kind: Ints
    owner: Ints
    """The row itself, or for a tile that of its grid."""
    layer: Ints
    mask: Ints
    events: Ints
    one_way: Ints
    half_x: Floats
    """Half the width, corners included."""
    half_y: Floats
    radius: Floats
    sides: Ints
    """3 or 4 for a polygon, which has its `corners`; otherwise 0."""
    start_x: Floats
    start_y: Floats
    end_x: Floats
    end_y: Floats
    step_x: Floats
    step_y: Floats
    course_x: Floats
    """The step as motion made it, which push-out does not change."""
    course_y: Floats
    left: Floats
    """With the next three, the bounds by which the broadphase knows the row."""
    top: Floats
    right: Floats
    bottom: Floats

    # Only for bodies and characters.
    velocity_x: Floats
    velocity_y: Floats
    gravity_x: Floats
    gravity_y: Floats
    mass: Floats
    bounce: Floats
    friction: Floats
    snap: Floats
    stood: Ints
    """Whether it was on the ground in the last step."""
    grounded: Ints
    ground: Ints
    """The row that a character rides, or -1."""

    # Lists of rows.
    bodies: Ints
    characters: Ints
    found: Ints
    active: Ints

    # What one phase notes about each row, and the next may overwrite.
    time: Floats
    place_x: Floats
    place_y: Floats
    path_x: Floats
    path_y: Floats
    reach_x: Floats
    reach_y: Floats
    ours_x: Floats
    ours_y: Floats
    theirs_x: Floats
    theirs_y: Floats
    partners: Ints
    loads: Ints
    first: Ints
    slides: Ints
    carried: Ints
    marked: Ints
    item_of: Ints


class HitArrays(Struct):
    """An entry for each meeting of a row `a` with a row `b`."""

    hit_a: Ints
    hit_b: Ints
    hit_time: Floats
    """The share of the step that had passed."""
    normal_x: Floats
    """From b towards a."""
    normal_y: Floats
    closing_x: Floats
    """How a was moving, seen from b, over a whole step."""
    closing_y: Floats
    apart_x: Floats
    """Where a's centre was at the start of the step, seen from b's, had it always moved so."""
    apart_y: Floats
    depth: Floats
    """How far they overlapped when they met: more than 0 only if they began so."""
    share: Floats
    part: Floats
    overlap: Floats
    rests: Ints
    pair_a: Ints
    """With `pair_b`, pairs of rows in no order; `higher` has them sorted."""
    pair_b: Ints
    higher: Ints
    soonest: Floats
    """For each of `higher` that is a pair's first, when that pair first met."""
    fresh_times: Floats
    """The same for each of the `fresh` pairs."""


class TreeArrays(Struct):
    """Four entries for each row: the nodes of the broadphase's two trees."""

    node_left: Floats
    node_top: Floats
    node_right: Floats
    node_bottom: Floats
    node_begin: Ints
    node_end: Ints
    node_child: Ints
    node_after: Ints
    """Where a ray goes when it is done with the node and all below it; at the end, 0."""
    node_layers: Ints
    """With `node_masks`, those of all its rows, joined."""
    node_masks: Ints
    items: Ints
    pending: Ints


class ColliderTable(RowArrays, HitArrays, TreeArrays):
    counts: Ints
    ids: Ints
    family: Ints
    """For each entity, the id of the one that it is fixed to by offsets, or else its own."""
    corners: Floats
    """Eight for each row: x and y of a convex polygon's, from its centre, clockwise on screen."""

    # The world's own records, and for each entity which is its own, or -1.
    colliders: Floats
    collider_ints: Ints
    collider_bytes: Bytes
    colliders_at: Ints
    positions: Floats
    positions_at: Ints
    moves: Floats
    moves_at: Ints
    velocities: Floats
    velocities_at: Ints
    gravities: Floats
    gravities_at: Ints
    body_records: Floats
    body_bytes: Bytes
    bodies_at: Ints
    character_records: Floats
    character_bytes: Bytes
    characters_at: Ints
    slopes: Floats
    slopes_at: Ints
    one_ways_at: Ints
    grids_at: Ints

    # The tiles: see `broadphase`.
    grid_rows: Ints
    grid_sizes: Floats
    grid_spans: Ints
    cells: Int32s
    first_pieces: Ints
    pieces: Floats

    # Contacts: see `contacts`.
    old_pairs: Ints
    pairs: Ints
    ended: Ints
    fresh: Ints
    begun: Ints
    begun_details: Floats

    def __init__(self) -> None:
        super().__init__()
        self.reserve(COUNTS, "counts")
        self.make_room(64, 256)

    def make_room(self, rows: int, hits: int) -> None:
        """Have room for at least so many, and keep what is there."""
        if rows > self.counts[ROW_ROOM]:
            self.reserve(rows, *RowArrays.declared)
            self.reserve(4 * rows + 2, *TreeArrays.declared)
            self.reserve(8 * rows, "corners")
            self.counts[ROW_ROOM] = rows
        if hits > self.counts[HIT_ROOM]:
            self.reserve(hits, *HitArrays.declared)
            self.counts[HIT_ROOM] = hits

    def grow(self) -> None:
        """Make more of whichever room ran out."""
        counts = self.counts
        rows, hits = (counts[r] * (4 if counts[FULL] >> r & 1 else 1) for r in (ROW_ROOM, HIT_ROOM))
        self.make_room(rows, hits)
        counts[FULL] = 0


# Kernels that copy components into the table's rows, and the results back.
# A record is read as words of 8 bytes, in the order of its class's fields.

FARTHEST = 1e150
"""A collider beyond this, or at NaN, meets nothing: the squares of its distances would overflow."""

COLLIDER_WORDS, POSITION_WORDS, MOVED_WORDS, VELOCITY_WORDS = 6, 2, 3, 3
GRAVITY_WORDS, BODY_WORDS, CHARACTER_WORDS, SLOPE_WORDS = 2, 4, 2, 2


def read_all(t: ColliderTable) -> bool:
    """Begin a step. Return False, with the `CULPRIT` noted, if a component makes no sense."""
    counts = t.counts
    bodies = characters = sensors = 0
    for row in range(counts[ENTITIES]):
        if not read_row(t, row):
            return False
        kind = t.kind[row]
        if kind == BODY:
            t.bodies[bodies] = row
            bodies += 1
        elif kind == CHARACTER:
            t.characters[characters] = row
            characters += 1
        elif kind == SENSOR:
            sensors += 1
    counts[BODIES], counts[CHARACTERS], counts[SENSORS] = bodies, characters, sensors
    counts[ROWS], counts[HITS] = counts[ENTITIES], 0
    return True


def read_row(t: ColliderTable, row: int) -> bool:
    at = t.positions_at[row] * POSITION_WORDS
    x, y = t.positions[at], t.positions[at + 1]
    dx = dy = 0.0
    at = t.moves_at[row] * MOVED_WORDS
    if at >= 0:
        dx, dy = t.moves[at], t.moves[at + 1]
    t.start_x[row], t.start_y[row] = x - dx, y - dy
    t.end_x[row], t.end_y[row] = x, y
    t.step_x[row] = t.course_x[row] = dx
    t.step_y[row] = t.course_y[row] = dy
    t.owner[row] = row
    t.one_way[row] = t.one_ways_at[row] + 1
    t.sides[row] = 0

    kind, sound = GRID, True
    at = t.colliders_at[row] * COLLIDER_WORDS
    if at >= 0:
        half_x, half_y, radius = (
            t.colliders[at] * 0.5,
            t.colliders[at + 1] * 0.5,
            t.colliders[at + 2],
        )
        sound = 0.0 <= half_x < math.inf and 0.0 <= half_y < math.inf and 0.0 <= radius < math.inf
        least = radius if radius > LEAST else LEAST
        t.half_x[row] = half_x if half_x > least else least
        t.half_y[row] = half_y if half_y > least else least
        t.radius[row] = radius
        t.layer[row], t.mask[row] = t.collider_ints[at + 3], t.collider_ints[at + 4]
        t.events[row] = t.collider_bytes[at * 8 + 41]
        kind = WALL
        if t.bodies_at[row] >= 0 or t.characters_at[row] >= 0:
            kind = BODY if t.characters_at[row] < 0 else CHARACTER
            sound = sound and _read_mover(t, row)
        elif t.slopes_at[row] >= 0:
            sound = sound and _read_slope(t, row)
        if t.collider_bytes[at * 8 + 40]:
            kind = SENSOR
        sound = sound and t.grids_at[row] < 0
    present = abs(x - dx) + abs(dx) < FARTHEST and abs(y - dy) + abs(dy) < FARTHEST
    t.kind[row] = kind if present else ABSENT
    if not sound:
        t.counts[CULPRIT] = row
    return sound


def _read_mover(t: ColliderTable, row: int) -> bool:
    x = y = 0.0
    at = t.velocities_at[row] * VELOCITY_WORDS
    if at >= 0:
        x, y = t.velocities[at], t.velocities[at + 1]
    t.velocity_x[row], t.velocity_y[row] = x, y
    x = y = 0.0
    at = t.gravities_at[row] * GRAVITY_WORDS
    if at >= 0:
        x, y = t.gravities[at], t.gravities[at + 1]
    t.gravity_x[row], t.gravity_y[row] = x, y
    t.grounded[row] = 0
    if t.slopes_at[row] >= 0 or t.one_ways_at[row] >= 0:
        return False
    at = t.characters_at[row] * CHARACTER_WORDS
    if at >= 0:
        snap = t.snap[row] = t.character_records[at]
        t.stood[row] = t.character_bytes[at * 8 + 8]
        return bool(0.0 <= snap < math.inf and t.bodies_at[row] < 0)
    at = t.bodies_at[row] * BODY_WORDS
    mass = t.mass[row] = t.body_records[at]
    bounce = t.bounce[row] = t.body_records[at + 1]
    friction = t.friction[row] = t.body_records[at + 2]
    t.stood[row] = t.body_bytes[at * 8 + 24]
    return bool(0.0 < mass < math.inf and 0.0 <= bounce < math.inf and 0.0 <= friction < math.inf)


def _read_slope(t: ColliderTable, row: int) -> bool:
    at = t.slopes_at[row] * SLOPE_WORDS
    left, right = t.slopes[at], t.slopes[at + 1]
    x, y, corners, at = t.half_x[row], t.half_y[row], t.corners, 8 * row
    corners[at], corners[at + 1] = -x, y - 2 * y * left
    corners[at + 2], corners[at + 3] = x, y - 2 * y * right
    corners[at + 4], corners[at + 5] = x, y
    corners[at + 6], corners[at + 7] = -x, y
    t.sides[row] = 4
    within = 0.0 <= left <= 1.0 and 0.0 <= right <= 1.0
    return bool(within and left + right > 0.0 and t.radius[row] == 0.0)


def write_all(t: ColliderTable) -> None:
    """Give bodies and characters their places, velocities and footing."""
    for row in range(t.counts[ENTITIES]):
        dx, dy = t.end_x[row] - t.start_x[row], t.end_y[row] - t.start_y[row]
        # Rounding must not make a resting body shiver.
        dx = t.step_x[row] = 0.0 if abs(dx) < SKIN else dx
        dy = t.step_y[row] = 0.0 if abs(dy) < SKIN else dy
        if t.colliders_at[row] < 0:
            continue
        if t.bodies_at[row] >= 0:
            t.body_bytes[t.bodies_at[row] * BODY_WORDS * 8 + 24] = t.grounded[row]
        elif t.characters_at[row] >= 0:
            t.character_bytes[t.characters_at[row] * CHARACTER_WORDS * 8 + 8] = t.grounded[row]
        else:
            continue
        at = t.positions_at[row] * POSITION_WORDS
        t.positions[at], t.positions[at + 1] = t.end_x[row], t.end_y[row]
        at = t.moves_at[row] * MOVED_WORDS
        if at >= 0:
            t.moves[at], t.moves[at + 1] = dx, dy
        at = t.velocities_at[row] * VELOCITY_WORDS
        if at >= 0:
            t.velocities[at], t.velocities[at + 1] = t.velocity_x[row], t.velocity_y[row]
