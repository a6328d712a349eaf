"""The draw list: a world's renderables as a table of numbers, in drawing order.

Query hooks say which entities changed, and renderables report writes to themselves, so a frame
costs Python only for what is different from the last one.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey import CoveyError, Entity, World
from covey.errors import CoveyTypeError
from covey.kit.drawing.looks import Extent, ImageLook, parsed
from covey.kit.drawing.renderable import Renderable, Stamp, mutable_values, report_edits, stamp_of
from covey.kit.drawing.surface_cache import Numbers, SurfaceCache
from covey.world import internals

SPARE_LOOKS = 2048
"""Looks that nothing has any more, such as old scores, pile up to this before all are dropped."""
_NO_PICTURE = (-1, Extent(0, 0)), Stamp(None)  # type: ignore[arg-type]


class Columns(NamedTuple):
    """One array for each thing that is known of a renderable."""

    layer: Numbers
    visible: Numbers
    screen: Numbers
    offset_x: Numbers
    offset_y: Numbers
    upright: Numbers
    died: Numbers
    death_rate: Numbers
    """The share of the death animation that plays in a second; 0 for the living."""
    fade: Numbers
    growth: Numbers
    picture: Numbers
    """The number of its first picture; -1 if its `draw` is to be called."""
    width: Numbers
    height: Numbers
    centre_x: Numbers
    centre_y: Numbers
    """From the anchor to the centre, in widths and heights."""
    opacity: Numbers
    tint: Numbers
    """0xRRGGBBAA with its bits inverted, so that 0 is none."""
    started: Numbers
    frames: Numbers
    fps: Numbers
    loop: Numbers


class _Nothing:
    """A component that no entity has."""


class DrawList:
    """After `update`, `columns`, `ids` and `rows` describe the visible renderables, in order."""

    def __init__(self, world: World, cache: SurfaceCache) -> None:
        self._world = world
        self._cache = cache
        self._edition = cache.assets._edition
        self._watched: set[type] = set()
        self._changed: dict[int, Entity] = {}
        self._edits: set[int] = set()
        self._lost, self._restored = True, False
        # A hook that has a `reset` is given every row again, so this one has none to be given.
        world.query(Entity, _Nothing).on_enter(self._note, reset=self._note_restore)
        self._wipe()
        self._sort()
        self._arrange()

    def _wipe(self) -> None:
        self.renderables: list[Any] = []
        """By row; None in a free one."""
        self._table = np.zeros((64, len(Columns._fields)))
        self._owners = np.zeros((64, 2), np.int64)  # The entity's id, and the place on it.
        self._free: list[int] = []
        self._row_of: dict[int, int] = {}
        self._rows_of_entity: dict[int, list[int]] = {}
        self._mutable: dict[int, list[tuple[Any, Any, object]]] = {}
        """By row: each value that can change in place, what reads it, and what that last gave."""
        self._unsorted = self._unarranged = True

    def update(self) -> None:
        self._watch_new_classes()
        overgrown = len(self._cache) > 2 * len(self._row_of) + SPARE_LOOKS
        if overgrown or self._edition != self._cache.assets._edition:
            self._edition = self._cache.assets._edition
            self._cache.clear()
            self._lost = True
        if self._lost:
            self._wipe()
            self._edits.clear()
            self._changed = {e.id: e for e in self._world.query(Entity).having(Renderable)}
            self._lost = False
        elif self._restored:
            self._take_over_rows()
        self._restored = False
        # All leave before any arrives, because a renderable may have moved between two of them.
        for owner in self._changed:
            self._drop(owner)
        # Each is struck off once it is done, so that one that raises is tried in the next frame.
        for owner, entity in list(self._changed.items()):
            if entity.alive:
                self._enrol(entity)
            del self._changed[owner]
        for row, values in self._mutable.items():
            for value, read, before in values:
                if read(value) != before:
                    self._edits.add(id(self.renderables[row]))
        for key in list(self._edits):
            if key in self._row_of:
                self._write(self._row_of[key])
            self._edits.discard(key)
        if self._unsorted:
            self._sort()
        if self._unarranged:
            self._arrange()

    def _watch_new_classes(self) -> None:
        # A query on the base class has one row for an entity, and would miss its second renderable.
        for cls in internals(self._world).store.seen - self._watched:
            self._watched.add(cls)
            if issubclass(cls, Renderable):
                query = self._world.query(Entity, cls)
                query.on_enter(self._note)
                query.on_exit(self._note)

    def _note(self, entity: Entity, _: object) -> None:
        if not self._lost:
            self._changed[entity.id] = entity
            if len(self._changed) > 2 * len(self._row_of) + 10_000:  # No frames are being drawn.
                self._lose_track()

    def _note_restore(self) -> None:
        self._restored = True

    def _take_over_rows(self) -> None:
        """Keep the row of each renderable that a restore has refilled, and have it read again."""
        self._lost = True  # Until this is done.
        store = internals(self._world).store
        gone = self._rows_of_entity.keys() | self._changed
        changed = {}
        for entity in self._world.query(Entity).having(Renderable):
            owner = entity.id
            gone.discard(owner)
            rows, shape = self._rows_of_entity.get(owner, ()), store.shape(owner)
            classes = shape.find(Renderable)
            if len(rows) != len(classes) or shape.off or owner in self._changed:
                changed[owner] = entity
                continue
            for place, row in enumerate(rows):
                renderable = store.component(owner, classes[place])
                if renderable is self.renderables[row] and self._owners.item(row, 1) == place:
                    report_edits(renderable, self._edits)
                    self._edits.add(id(renderable))
                else:
                    changed[owner] = entity
        for owner in gone:
            self._drop(owner)
        self._changed, self._lost = changed, False

    def _lose_track(self) -> None:
        self._lost = True
        self._changed = {}

    def _drop(self, owner: int) -> None:
        for row in self._rows_of_entity.pop(owner, ()):
            del self._row_of[id(self.renderables[row])]
            self.renderables[row] = None
            self._table[row, 1] = 0
            self._mutable.pop(row, None)
            self._free.append(row)
            self._unsorted = True

    def _enrol(self, entity: Entity) -> None:
        rows = []
        for place, renderable in enumerate(entity.all(Renderable)):
            if entity.is_enabled(type(renderable)):
                row = self._free.pop() if self._free else self._new_row()
                rows.append(row)
                self._rows_of_entity[entity.id] = rows
                self.renderables[row] = renderable
                self._row_of[id(renderable)] = row
                self._owners[row] = entity.id, place
                report_edits(renderable, self._edits)
                self._write(row)

    def _new_row(self) -> int:
        row = len(self.renderables)
        self.renderables.append(None)
        if row == len(self._table):
            self._table = np.concatenate([self._table, np.zeros_like(self._table)])
            self._owners = np.concatenate([self._owners, np.zeros_like(self._owners)])
        return row

    def _write(self, row: int) -> None:
        renderable = self.renderables[row]
        try:
            numbers = self._describe(renderable)
            item = self._table.item
            if (item(row, 0), item(row, 1), item(row, 2)) != numbers[:3]:
                self._unsorted = True
            self._table[row] = numbers
            self._mutable.pop(row, None)
            if values := mutable_values(renderable):
                self._mutable[row] = [(value, read, read(value)) for value, read in values]
        except Exception as error:
            where = f"the {type(renderable).__name__} of {renderable.entity}"
            if isinstance(error, TypeError | ValueError) and not isinstance(error, CoveyError):
                raise CoveyTypeError(f"Cannot draw {where}, {renderable!r}: {error}") from error
            error.add_note(f"In {where}.")
            raise
        self._unarranged = True

    def _describe(self, it: Renderable) -> tuple[float, ...]:
        stamp = stamp_of(it) if it.visible else None
        tint = 0
        if stamp and isinstance(look := stamp.look, ImageLook) and look.tint is not None:
            tint = int(parsed(look.tint)) ^ 0xFFFFFFFF
            stamp = Stamp(ImageLook(look.name), *stamp[1:])
        (first, extent), stamp = (self._cache.admit(stamp), stamp) if stamp else _NO_PICTURE
        offset_x, offset_y = it.offset
        anchor_x, anchor_y = stamp.anchor
        dying: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
        if it.died is not None and (death := it.death) is not None:
            dying = it.died, 1 / death.seconds, death.fade, death.grow - 1
        return (
            *(it.layer + 0, bool(it.visible), it.screen, offset_x + 0, offset_y + 0, it.upright),
            *dying,
            *(first, -extent.width if stamp.flip else extent.width, extent.height),
            *(0.5 - anchor_x, 0.5 - anchor_y, stamp.opacity + 0, tint),
            *(stamp.started, extent.frames, extent.fps, extent.loop),
        )

    def _sort(self) -> None:
        rows = np.flatnonzero(self._table[:, 1])
        ids, places = self._owners[rows].T
        order = np.lexsort((places, ids, self._table[rows, 2], self._table[rows, 0]))
        self.rows: NDArray[np.intp] = rows[order]
        self.ids: NDArray[np.int64] = ids[order]
        self._unsorted, self._unarranged = False, True

    def sort_by(self, depths: Numbers) -> None:
        """Order each layer by these, which are in the present order. Ties go as they always do."""
        it = self.columns
        order = np.lexsort((self._owners[self.rows, 1], self.ids, depths, it.screen, it.layer))
        if (order[1:] < order[:-1]).any():
            self.rows, self.ids, self._unarranged = self.rows[order], self.ids[order], True
            self._arrange()

    def _arrange(self) -> None:
        table = np.ascontiguousarray(self._table.take(self.rows, axis=0).T)
        self.columns = Columns(*table)
        self.in_use = Columns._make(np.count_nonzero(table, axis=1).tolist())
        """For each column, whether any of it is not 0: a feature costs nothing until it is used."""
        self._unarranged = False
