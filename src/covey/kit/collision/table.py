"""`Table`: all the memory that collision's kernels work on. See `toolchain.loops` for their rules.

There is a row for each collider and each grid of tiles, by rising id. The tiles that something
comes near are given rows after those, as walls, for the rest of the step.
"""

from __future__ import annotations

from covey.core.host.structs import Bytes, Floats, Int32s, Ints, Struct

ABSENT, WALL, SENSOR, BODY, CHARACTER, GRID = 0, 1, 2, 4, 8, 16
"""The kinds of row. Each is a bit, so that a set of them is a number."""
MOVER = BODY | CHARACTER

ENTITIES, ROWS, ROW_ROOM, HITS, HIT_ROOM, FULL, GRIDS, BODIES, CHARACTERS, SENSORS = range(10)
"""Cells of `counts`. Out of room, a kernel sets `FULL` and changes nothing in the world."""
OLD_PAIRS, PAIRS, ENDED, BEGUN, CULPRIT = range(10, 15)
COUNTS = 15


class Rows(Struct):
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


class Hits(Struct):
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


class Trees(Struct):
    """Four entries for each row: the nodes of the broadphase's two trees."""

    node_left: Floats
    node_top: Floats
    node_right: Floats
    node_bottom: Floats
    node_begin: Ints
    node_end: Ints
    node_child: Ints
    items: Ints
    pending: Ints


class Table(Rows, Hits, Trees):
    counts: Ints
    ids: Ints
    family: Ints
    """For each entity, the id of the one that it is fixed to by offsets, or else its own."""
    corners: Floats
    """Eight for each row: x and y of a convex polygon's, from its centre, clockwise on screen."""

    # The world's own records, and for each entity which is its own, or -1.
    colliders: Floats
    colliders_as_ints: Ints
    colliders_as_bytes: Bytes
    colliders_at: Ints
    positions: Floats
    positions_at: Ints
    moves: Floats
    moves_at: Ints
    velocities: Floats
    velocities_at: Ints
    gravities: Floats
    gravities_at: Ints
    weights: Floats
    weights_as_bytes: Bytes
    weights_at: Ints
    walkers: Floats
    walkers_as_bytes: Bytes
    walkers_at: Ints
    slopes: Floats
    slopes_at: Ints
    ledges_at: Ints
    grids_at: Ints

    # The tiles: see `tile_rows`.
    grid_rows: Ints
    grid_sizes: Floats
    grid_spans: Ints
    cells: Int32s
    first_pieces: Ints
    pieces: Floats

    # Contacts: see `contact_changes`.
    old_pairs: Ints
    pairs: Ints
    ended: Ints
    begun: Ints
    begun_details: Floats

    answer: Floats
    """Where a ray hit, and the normal there."""

    def __init__(self) -> None:
        super().__init__()
        self.reserve(COUNTS, "counts", "answer")
        self.make_room(64, 256)

    def make_room(self, rows: int, hits: int) -> None:
        """Have room for at least so many, and keep what is there."""
        if rows > self.counts[ROW_ROOM]:
            self.reserve(rows, *Rows.declared)
            self.reserve(4 * rows + 2, *Trees.declared)
            self.reserve(8 * rows, "corners")
            self.counts[ROW_ROOM] = rows
        if hits > self.counts[HIT_ROOM]:
            self.reserve(hits, *Hits.declared)
            self.counts[HIT_ROOM] = hits

    def grow(self) -> None:
        """Make more of whichever room ran out."""
        counts = self.counts
        rows, hits = (counts[r] * (4 if counts[FULL] >> r & 1 else 1) for r in (ROW_ROOM, HIT_ROOM))
        self.make_room(rows, hits)
        counts[FULL] = 0
