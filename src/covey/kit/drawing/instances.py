"""The packed sprites that are in view, as the instances that both painters take, in order."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from covey import World
from covey.ecs.query.query import query_parts
from covey.ecs.storage import addresses
from covey.ecs.storage.slots import SLOT_MASK
from covey.host.structs import BitWords, Floats, Int32s, Ints, Struct, lowest
from covey.kit.camera import Camera
from covey.kit.drawing.atlas import FIRST, FRAMES, HEIGHT, IMAGE, INDEX_WIDTH, WIDTH, Atlas
from covey.kit.drawing.packed_sprite import PackedSprite
from covey.kit.drawing.placing import origin_of, steadied
from covey.kit.drawing.surface_cache import JUST_UNDER
from covey.kit.pose import Moved, Offset, ParentScale, Position, Rotation, Scale
from covey.toolchain.loops import Loop

if TYPE_CHECKING:
    from pygame import Rect

Float32s: TypeAlias = Annotated[Any, "float32"]

X, Y, ANGLE, ACROSS, DOWN, CORNER, SIZE, TINT, CELLS = range(9)
"""An instance's cells of 32 bits, and their number.

Five floats give its centre, angle and size on the canvas; a negative size mirrors. Its frame's
corner and size in the atlas are each `x | y << 16`, and the tint is four bytes, red first.
"""
SMALLEST, LARGEST = 1e-3, 1e7
"""Pixels. A sprite with a side beyond these is not drawn."""
ROW_SECONDS = 4e-6

_IMAGE, _FRAME, _FPS, _LAYER, _FLIP_AND_TINT, _WORDS = range(6)
"""A `PackedSprite` in words of 64 bits."""


class Instances(NamedTuple):
    cells: NDArray[np.float32]
    """A row for each."""
    depths: NDArray[np.complex64]
    """The layer, and as the imaginary part the y that it is sorted by. NumPy orders them so."""


class Component(Struct):
    """Where the records of one packed class lie, and which places have one."""

    mask: BitWords
    table: Int32s
    floats: Floats
    ints: Ints

    def has(self, place: int) -> bool:
        return bool(self.mask[place >> 6] >> (place & 63) & 1)

    def row(self, place: int) -> int:
        row: int = self.table[place >> 6] << 6 | place & 63
        return row


class Gathering(Struct):
    sprites: Component
    positions: Component
    moves: Component
    rotations: Component
    scales: Component
    inherited: Component
    words: int
    ids: Ints
    slot_of: Int32s
    index: Ints
    index_mask: int
    corners: Int32s
    sorted_by_y: Floats
    sorted_count: int
    back: float
    """The share of the last fixed step's move to go back by."""
    zoom: float
    origin_x: float
    origin_y: float
    middle_x: float
    middle_y: float
    half_width: float
    half_height: float

    floats: Float32s
    ints: Int32s
    """The instances, seen both ways."""
    depths: Float32s
    slots: Int32s
    count: int

    def entry_of(self, image: int) -> int:
        """Return where an image's row of the index begins, or else an empty row."""
        at = image & self.index_mask
        while (
            self.index[at * INDEX_WIDTH + FRAMES] and self.index[at * INDEX_WIDTH + IMAGE] != image
        ):
            at = at + 1 & self.index_mask
        return at * INDEX_WIDTH


def gather(job: Gathering) -> int:
    """Write the instances. Return 0, or the id of an entity whose image the atlas lacks."""
    sprites, count = job.sprites, 0
    for word in range(job.words):
        bits = sprites.mask[word]
        while bits:
            place = word << 6 | lowest(bits)
            bits &= bits - 1
            record = sprites.row(place) * _WORDS
            entry = job.entry_of(sprites.ints[record + _IMAGE])
            if not job.index[entry + FRAMES]:
                return int(job.ids[job.slot_of[place]])
            count += _write(job, place, record, entry, count)
    job.count = count
    return 0


def _write(job: Gathering, place: int, record: int, entry: int, number: int) -> int:
    """Return 1 if the sprite is in view, and so has become the instance of that number."""
    x = y = angle = 0.0
    if job.positions.has(place):
        at = job.positions.row(place) * 2
        x, y = job.positions.floats[at], job.positions.floats[at + 1]
    turns = job.rotations.has(place)
    if turns:
        angle = job.rotations.floats[job.rotations.row(place)]
    if job.moves.has(place):
        at = job.moves.row(place) * 3
        x -= job.moves.floats[at] * job.back
        y -= job.moves.floats[at + 1] * job.back
        if turns:
            angle -= job.moves.floats[at + 2] * job.back
    width, height = job.index[entry + WIDTH], job.index[entry + HEIGHT]
    across, down = width * job.zoom, height * job.zoom
    if job.scales.has(place):
        at = job.scales.row(place) * 2
        across, down = across * job.scales.floats[at], down * job.scales.floats[at + 1]
    if job.inherited.has(place):
        at = job.inherited.row(place) * 2
        across, down = across * job.inherited.floats[at], down * job.inherited.floats[at + 1]

    seen_x, seen_y = x * job.zoom + job.origin_x, y * job.zoom + job.origin_y
    reach = (abs(across) + abs(down)) / 2 + 1
    # One branch, for a crowd lies on all sides of the view. A NaN fails each of these tests.
    beside = abs(seen_x - job.middle_x) - job.half_width
    if not (beside < reach) & (abs(seen_y - job.middle_y) - job.half_height < reach):
        return 0
    frame, layer = job.sprites.floats[record + _FRAME], job.sprites.floats[record + _LAYER]
    if not (
        SMALLEST < abs(across) < LARGEST
        and SMALLEST < abs(down) < LARGEST
        and abs(angle) + abs(frame) < 1e15
        and layer == layer
    ):
        return 0

    shown, frames = math.floor(frame + JUST_UNDER), job.index[entry + FRAMES]
    if not 0 <= shown < frames:
        shown -= math.floor((shown + 0.5) / frames) * frames  # Quicker than an integer division.
    flip_and_tint = job.sprites.ints[record + _FLIP_AND_TINT]
    at = number * CELLS
    job.floats[at + X], job.floats[at + Y] = seen_x, seen_y
    job.floats[at + ANGLE] = angle - math.floor(angle * (1 / math.tau)) * math.tau
    job.floats[at + ACROSS] = -across if flip_and_tint & 255 else across
    job.floats[at + DOWN] = down
    job.ints[at + CORNER] = job.corners[job.index[entry + FIRST] + shown]
    job.ints[at + SIZE] = width | height << 16
    job.ints[at + TINT] = (flip_and_tint >> 8 & 0x7FFFFFFF) - (flip_and_tint >> 8 & 0x80000000)
    depth = 0.0
    for each in range(job.sorted_count):
        if job.sorted_by_y[each] == layer:
            depth = y
    job.depths[2 * number], job.depths[2 * number + 1] = layer + 0.0, depth + 0.0  # No -0.0.
    job.slots[number] = job.slot_of[place]
    return 1


GATHER = Loop(gather, "the placing of sprites", inline=True)


class Gatherer:
    def __init__(self, world: World, atlas: Atlas, sorted_by_y: list[float]) -> None:
        self._world, self._atlas = world, atlas
        self._sprites = world.query(PackedSprite)
        self._queries = {
            "sprites": self._sprites,
            "positions": world.query(Position),
            "moves": world.query(Moved),
            "rotations": world.query(Rotation),
            "scales": world.query(Scale),
            "inherited": world.query(ParentScale).having(Offset),
        }
        self._job = Gathering(
            sorted_by_y=np.array(sorted_by_y, float), sorted_count=len(sorted_by_y)
        )
        self._moves: int | None = None

    def gather(self, view: Rect, camera: Camera, layers: list[float] | None) -> Instances:
        """Return the instances by layer, then by y where that is asked for, then by slot."""
        job, atlas, most = self._job, self._atlas, len(self._sprites)
        self._follow_storage()
        cells, depths = np.empty((most, CELLS), np.float32), np.empty(most, np.complex64)
        slots = np.empty(most, np.int32)
        job.update(floats=cells, ints=cells, depths=depths, slots=slots)
        job.zoom, job.back = camera.zoom, 1.0 - self._world.time.alpha
        job.origin_x, job.origin_y = origin_of(camera)
        job.half_width, job.half_height = view.width / 2, view.height / 2
        job.middle_x, job.middle_y = view.x + job.half_width, view.y + job.half_height
        GATHER.expect(most * ROW_SECONDS, stall=0.05)
        atlas.update()
        while True:
            job.update(index=atlas.index, index_mask=len(atlas.index) - 1, corners=atlas.corners)
            if not (lacking := GATHER(job)):
                break
            self._admit(lacking)

        cells, depths, slots = cells[: job.count], depths[: job.count], slots[: job.count]
        for axis, nudge in enumerate(steadied(camera, slots, SLOT_MASK)):
            cells[:, axis] += nudge
        order = None
        if layers is not None:
            order = np.isin(depths.real, np.array(layers, np.float32)).nonzero()[0]
        order = _sorted(order, slots)
        if job.sorted_count:
            order = _sorted(order, depths.imag)
        order = _sorted(order, depths.real)
        if order is None:
            return Instances(cells, depths)
        return Instances(cells.take(order, axis=0), depths.take(order))

    def _follow_storage(self) -> None:
        store, _, _ = query_parts(self._sprites)
        while self._moves != store.moves:  # Asking for a pool or a bitset may itself move things.
            moves = store.moves
            for name, query in self._queries.items():
                _, selector, _ = query_parts(query)
                ids, table, data, _ = addresses.arrays_of(store, *selector.required())
                mask = store.bits(selector).mask
                self._job.put(name, Component(mask=mask, table=table, floats=data, ints=data))
            self._job.update(ids=ids, slot_of=store.slot_of, words=len(self._job.sprites.mask))
            self._moves = moves

    def _admit(self, id: int) -> None:
        entity = self._world.entity(id)
        assert entity is not None
        try:
            self._atlas.add(entity[PackedSprite].image)
        except Exception as error:
            error.add_note(f"In the PackedSprite of {entity}.")
            raise


def _sorted(order: NDArray[np.intp] | None, keys: NDArray[Any]) -> NDArray[np.intp] | None:
    """Sort an order stably by keys of 32 bits. None is the order in which the keys lie.

    Sorting each key together with its rank takes a tenth of the time of a stable `argsort`.
    """
    keys = np.ascontiguousarray(keys) if order is None else keys.take(order)
    if (keys[1:] >= keys[:-1]).all():
        return order
    bits = keys.view(np.int32)
    ranked = (bits ^ bits >> 31 & 0x7FFFFFFF).astype(np.int64) << 32  # In the floats' own order.
    ranked |= np.arange(len(keys))
    ranked.sort()
    ranked &= 0xFFFFFFFF
    return ranked if order is None else order.take(ranked)
