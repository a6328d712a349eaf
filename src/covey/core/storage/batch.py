"""Applying a compiled system's commands in machine code, as if one by one.

The first command of each kind to meet each shape has its edge written out as a program for
`batch_kernel`. What only Python can do afterwards, such as telling a list of rows or a handle, the
kernel logs. A command that a hook would see is handed to Python whole.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from covey.core.host.memory import get
from covey.core.storage import batch_kernel as k
from covey.core.storage import placing
from covey.core.storage.atomic import finish
from covey.core.storage.bits import Bits
from covey.core.storage.edges import Edge, Op
from covey.core.storage.homes import SHARED
from covey.core.storage.pool import Pool
from covey.core.storage.shapes import NOBODY, Shape
from covey.core.storage.slots import SLOT_MASK, Int64s, address, cells
from covey.core.storage.tables import Tables

_OPS = {
    "spawn": (Op.ADD, k.SPAWN),
    "add": (Op.ADD, k.ADD),
    "despawn": (Op.DESPAWN, k.DESPAWN),
    "remove": (Op.REMOVE, k.CHANGE),
    "enable": (Op.ENABLE, k.CHANGE),
    "disable": (Op.DISABLE, k.CHANGE),
}


class Kind(NamedTuple):
    """A verb and its classes. An entry is the kind's number, an id, then values at `offsets`."""

    verb: str
    classes: tuple[type, ...]
    offsets: tuple[int, ...]


class _Program(NamedTuple):
    cells: Int64s
    updates: tuple[Callable[[int], None], ...]
    """Those of the edge's that are not a bitset's."""
    released: tuple[Pool, ...]
    despawns: bool


class Applier:
    """Applies the commands of one system, run after run."""

    def __init__(
        self,
        store: Tables,
        kinds: Sequence[Kind],
        kernel: Callable[[int, int, int], int],
        in_python: Callable[[int, int], bool],
    ) -> None:
        """`in_python(kind, entry)` applies one command; true if its kind does nothing for now."""
        self._store, self._kinds, self._kernel, self._in_python = store, kinds, kernel, in_python
        self._usual = array("q", [_OPS.get(kind.verb, (0, k.IN_PYTHON))[1] for kind in kinds])
        self._verbs, self._ignoring = self._usual[:], False
        self._freed, self._log = array("q", bytes(8 * k.ROOM)), array("q", bytes(16 * k.ROOM))
        self._cells = np.zeros(k.JOB_WIDTH, np.int64)
        self._job, self._address = cells(self._cells), address(self._cells)
        for cell, held in ((k.VERBS, self._verbs), (k.FREED, self._freed), (k.LOG, self._log)):
            self._job[cell] = held.buffer_info()[0]
        self._job[k.NOTED] = id(store.noted)
        self._forgettings = self._moves = -1
        self._spawns_one_kind = sum(kind.verb == "spawn" for kind in kinds) == 1

    def apply(self, keys: int, entries: int, count: int) -> None:
        """Apply `count` commands: each key's low half says where its entry is, in int64s."""
        store, job = self._store, self._job
        job[k.KEYS], job[k.ENTRIES] = keys, entries

        def work() -> None:
            at, stuck = 0, -1
            if self._ignoring:
                self._heed_all()
            while at < count:
                # A loop that walks a bitset must hear of each departure.
                at = at if store.walks else self._run(at, count)
                if at < count and max(job[k.FREED_COUNT], job[k.LOG_COUNT]) < k.ROOM:
                    entry = entries + 8 * (get(keys, at) & SLOT_MASK)
                    if at != stuck and not store.walks and self._prepare(entry, count - at):
                        stuck = at
                    else:
                        self._apply_in_python(entry)
                        at += 1
                job[k.FREED_COUNT] = job[k.LOG_COUNT] = 0

        store.deferring_free(work)

    def _run(self, at: int, stop: int) -> int:
        store, job = self._store, self._job
        if self._forgettings != store.forgettings:
            self._forget()
        if self._moves != store.moves:
            self._point()
        job[k.FREE], job[k.SPARE] = store.free.buffer_info()
        job[k.SIZE], job[k.ALIVE] = store.size, store.count
        job[k.FREED_COUNT] = job[k.LOG_COUNT] = job[k.RAN] = 0
        freed = len(store.freed)
        try:
            at = self._kernel(self._address, at, stop)
            self._take_over(freed, True)
        except BaseException as error:
            if not job[k.RAN]:
                raise
            finish(store, error, lambda: self._take_over(freed, False))
            if at < stop and isinstance(error, MemoryError):
                raise  # It is not known how far the kernel got.
        return at

    def _take_over(self, freed: int, tell_views: bool) -> None:
        """Bring Python's side of the tables up to what the kernel did."""
        store, job = self._store, self._job
        del store.free[job[k.SPARE] :]
        store.size, store.count = job[k.SIZE], job[k.ALIVE]
        store.freed[freed:] = self._freed[: job[k.FREED_COUNT]]
        for at in range(0, 2 * job[k.LOG_COUNT], 2):
            id, program = self._log[at], self._programs[self._log[at + 1]]
            for pool in program.released:
                pool.handles.release(id)
            for update in program.updates if tell_views else ():
                update(store.place_at[id & SLOT_MASK])
            if program.despawns:
                store.parts.pop(id, None)

    def _prepare(self, entry: int, remaining: int) -> bool:
        """Find the memory and write the program that a command needs; false if it needs Python."""
        store, number = self._store, get(entry, 0)
        kind = self._kinds[number]
        if kind.verb not in _OPS:
            return False
        spawns = kind.verb == "spawn"
        slot = (store.coming_id() if spawns else get(entry, 1)) & SLOT_MASK
        old = store.shapes.table[NOBODY] if spawns else store.shape_in(slot)
        edge = store.edge(old.number, _OPS[kind.verb][0], kind.classes)
        # A row that is made anew reads the world, which by then the kernel has changed further.
        if edge.observed or edge.refreshers:
            return False
        if kind.verb == "despawn" and get(entry, 1) in store.noted:
            return False
        if spawns or kind.verb == "add":
            fresh = spawns and slot == store.size and self._spawns_one_kind
            self._make_room(slot, edge.shape, spawns, min(remaining, 4096) if fresh else 1)
        if self._forgettings != store.forgettings or old.number >= self._table.shape[1]:
            self._forget()
        if not self._table[number, old.number]:
            self._moves = -1
            program = self._write(kind, old, edge)
            self._programs[address(program.cells)] = program
            self._table[number, old.number] = address(program.cells)
        return True

    def _make_room(self, slot: int, shape: Shape, spawns: bool, count: int) -> None:
        """Allocate for a spawn or an add, and where that is cheap for `count` spawns."""
        store = self._store
        store.reserve(slot + count)
        place = placing.choose(store, slot, shape) if spawns else store.place_at[slot]
        places = range(place, place + 1)
        if spawns and store.homes is None and len(store.ids) <= store.SMALL // 2:
            places = range(len(store.ids))  # All its blocks cost less than many returns.
        elif store.homes is None:
            places = range(place, min(place + count, max(place + 1, store.small)))
        for pool in map(store.pool, shape.recorded):
            pool.room_at(place) if len(places) == 1 else pool.reserve(places)

    def _apply_in_python(self, entry: int) -> None:
        number = get(entry, 0)
        if self._in_python(number, entry):
            self._ignoring, self._verbs[number] = True, k.IGNORE
        elif self._ignoring:
            self._heed_all()

    def _heed_all(self) -> None:
        memoryview(self._verbs)[:] = self._usual
        self._ignoring = False

    def _write(self, kind: Kind, old: Shape, edge: Edge) -> _Program:
        store = self._store
        updates = [view.exit for view in edge.exited if not isinstance(view, Bits)]
        updates += [view.enter for view in edge.entered if not isinstance(view, Bits)]
        written = zip(map(store.pool, kind.classes), kind.offsets, strict=False)
        lists = [
            [(address(view.state), 0) for view in edge.exited if isinstance(view, Bits)],
            [(address(view.state), 0) for view in edge.entered if isinstance(view, Bits)],
            [(self._pool(pool), offset) for pool, offset in written if pool.layout.fields],
            [(self._pool(pool), 0) for pool in edge.released],
        ]
        despawns = kind.verb == "despawn"
        home = len(edge.shape.recorded)
        if store.homes is not None:
            home = store.homes.numbers.get(edge.shape.kind, SHARED)
        head = [edge.target, int(bool(updates) or (despawns and old.has_objects)), home]
        items: list[int] = []
        for pairs in lists:
            head.append(k.PROGRAM_WIDTH + len(items))
            items += [cell for pair in pairs for cell in pair]
            head.append(k.PROGRAM_WIDTH + len(items))
        return _Program(np.array(head + items, np.int64), tuple(updates), edge.released, despawns)

    def _pool(self, pool: Pool) -> int:
        return address(self._pools.setdefault(pool, np.zeros(4, np.int64)))

    def _forget(self) -> None:
        self._forgettings = self._moves = -1
        self._table = np.zeros((len(self._kinds), 2 * len(self._store.shapes.table)), np.int64)
        self._job[k.PROGRAMS], self._job[k.SHAPES] = address(self._table), self._table.shape[1]
        self._programs: dict[int, _Program] = {}
        self._pools: dict[Pool, Int64s] = {}
        self._forgettings = self._store.forgettings

    def _point(self) -> None:
        store, job, homes = self._store, self._job, self._store.homes
        job[k.IDS], job[k.SHAPE_OF] = address(store.ids), address(store.shape_of)
        job[k.CAPACITY] = len(store.ids)
        job[k.PLACE_OF], job[k.SLOT_OF] = address(store.place_of), address(store.slot_of)
        job[k.SMALL], job[k.WIDTH] = store.small, homes.width if homes else 0
        if homes is not None:
            arrays = homes.home_of, homes.taken, homes.births, homes.open, homes.first
            self._cells[k.HOME_OF : k.FIRST + 1] = list(map(address, arrays))
        for pool, held in self._pools.items():
            where = address(pool.table), address(pool.data)
            held[:] = *where, pool.data.itemsize, id(pool.handles.by_id)
        self._moves = store.moves
