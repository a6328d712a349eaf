"""Applying a compiled system's commands in machine code, as if one by one.

The first command of each kind to meet each shape has its edge written out as a `Program` for
`batch_kernel`. What only Python can do afterwards, such as telling a list of rows or a handle, the
kernel logs. A command that a hook would see is handed to Python whole.
"""

from __future__ import annotations

import ctypes
from array import array
from collections.abc import Callable, Sequence
from typing import NamedTuple

from covey.ecs.storage import placing
from covey.ecs.storage.addresses import Records
from covey.ecs.storage.atomic import finish
from covey.ecs.storage.batch_kernel import (
    CHANGE,
    DESPAWN,
    IGNORE,
    IN_PYTHON,
    ROOM,
    SPAWN,
    Job,
    Program,
    Write,
)
from covey.ecs.storage.bits import Bits
from covey.ecs.storage.edges import Edge, Op
from covey.ecs.storage.homes import SHARED
from covey.ecs.storage.pool import Pool
from covey.ecs.storage.shapes import NOBODY, Shape
from covey.ecs.storage.slots import SLOT_MASK
from covey.ecs.storage.tables import Tables
from covey.host.structs import Structs

_int_at = ctypes.c_int64.from_address
_OPS = {
    "spawn": (Op.ADD, SPAWN),
    "add": (Op.ADD, CHANGE),
    "despawn": (Op.DESPAWN, DESPAWN),
    "remove": (Op.REMOVE, CHANGE),
    "enable": (Op.ENABLE, CHANGE),
    "disable": (Op.DISABLE, CHANGE),
}


class CommandForm(NamedTuple):
    """A verb and its classes. An entry is the kind's number, an id, then values at `offsets`."""

    verb: str
    classes: tuple[type, ...]
    offsets: tuple[int, ...]


class Applier:
    """Applies the commands of one system, run after run."""

    def __init__(
        self,
        store: Tables,
        kinds: Sequence[CommandForm],
        kernel: Callable[..., int],
        in_python: Callable[[int, int], bool],
    ) -> None:
        """`in_python(kind, entry)` applies one command; true if its kind does nothing for now."""
        self._store, self._kinds, self._kernel, self._in_python = store, kinds, kernel, in_python
        self._usual = array("q", [_OPS.get(kind.verb, (0, IN_PYTHON))[1] for kind in kinds])
        self._verbs, self._ignoring = self._usual[:], False
        self._freed, self._log = array("q", bytes(8 * ROOM)), array("q", bytes(16 * ROOM))
        self._job = Job(
            verbs=self._verbs, freed=self._freed, log=self._log, has_side_data=store.has_side_data
        )
        self._forgettings = self._moves = -1
        self._spawns_one_kind = sum(kind.verb == "spawn" for kind in kinds) == 1

    def apply(self, keys: int, entries: int, count: int) -> None:
        """Apply `count` commands: each key's low half says where its entry is, in int64s."""
        store, job = self._store, self._job

        def work() -> None:
            at, stuck = 0, -1
            if self._ignoring:
                self._heed_all()
            while at < count:
                # A loop that walks a bitset must hear of each departure.
                at = at if store.walks else self._run(keys, entries, at, count)
                if at < count and max(job.freed_count, job.log_count) < ROOM:
                    entry = entries + 8 * (_int_at(keys + 8 * at).value & SLOT_MASK)
                    if at != stuck and not store.walks and self._prepare(entry, count - at):
                        stuck = at
                    else:
                        self._apply_in_python(entry)
                        at += 1
                job.freed_count = job.log_count = 0

        store.deferring_free(work)

    def _run(self, keys: int, entries: int, at: int, stop: int) -> int:
        store, job = self._store, self._job
        if self._forgettings != store.forgettings:
            self._forget()
        if self._moves != store.moves:
            self._point()
        free, job.free_count = store.free.buffer_info()
        job.size, job.alive = store.size, store.count
        job.freed_count = job.log_count = job.ran = 0
        freed = len(store.freed)
        try:
            at = self._kernel(job.address, keys, entries, free, at, stop)
            self._take_over(freed, True)
        except BaseException as error:
            if not job.ran:
                raise
            finish(store, error, lambda: self._take_over(freed, False))
            if at < stop and isinstance(error, MemoryError):
                raise  # It is not known how far the kernel got.
        return at

    def _take_over(self, freed: int, tell_views: bool) -> None:
        """Bring Python's side of the tables up to what the kernel did."""
        store, job = self._store, self._job
        del store.free[job.free_count :]
        store.size, store.count = job.size, job.alive
        store.freed[freed:] = self._freed[: job.freed_count]
        for at in range(0, 2 * job.log_count, 2):
            id, program = self._log[at], job.programs[self._log[at + 1]]
            assert program
            for records in program.released:
                records.pool.handles.release(id)
            for update in program.updates if tell_views else ():
                update(store.place_at[id & SLOT_MASK])
            if program.despawns:
                store.object_components.pop(id, None)

    def _prepare(self, entry: int, remaining: int) -> bool:
        """Find the memory and write the program that a command needs; false if it needs Python."""
        store, job = self._store, self._job
        number, id = _int_at(entry).value, _int_at(entry + 8).value
        kind = self._kinds[number]
        if kind.verb not in _OPS:
            return False
        spawns = kind.verb == "spawn"
        slot = (store.coming_id() if spawns else id) & SLOT_MASK
        old = store.shapes.table[NOBODY] if spawns else store.shape_in(slot)
        edge = store.edge(old.number, _OPS[kind.verb][0], kind.classes)
        # A row that is made anew reads the world, which by then the kernel has changed further.
        if edge.observed or edge.refreshers:
            return False
        if kind.verb == "despawn" and id in store.has_side_data:
            return False
        if spawns or kind.verb == "add":
            fresh = spawns and slot == store.size and self._spawns_one_kind
            self._make_room(slot, edge.shape, spawns, min(remaining, 4096) if fresh else 1)
        if self._forgettings != store.forgettings or old.number >= job.shapes:
            self._forget()
        if not job.programs[index := number * job.shapes + old.number]:
            job.programs.fill(index, self._write(kind, old, edge))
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
        number = _int_at(entry).value
        if self._in_python(number, entry):
            self._ignoring, self._verbs[number] = True, IGNORE
        elif self._ignoring:
            self._heed_all()

    def _heed_all(self) -> None:
        memoryview(self._verbs)[:] = self._usual
        self._ignoring = False

    def _write(self, kind: CommandForm, old: Shape, edge: Edge) -> Program:
        store = self._store
        updates = [view.exit for view in edge.exited if not isinstance(view, Bits)]
        updates += [view.enter for view in edge.entered if not isinstance(view, Bits)]
        written = zip(map(store.pool, kind.classes), kind.offsets, strict=False)
        despawns = kind.verb == "despawn"
        home = len(edge.shape.recorded)
        if store.homes is not None:
            home = store.homes.numbers.get(edge.shape.kind, SHARED)
        return Program(
            updates,
            despawns,
            target=edge.target,
            home=home,
            exited=Structs(view for view in edge.exited if isinstance(view, Bits)),
            entered=Structs(view for view in edge.entered if isinstance(view, Bits)),
            writes=Structs(self._write_to(*pair) for pair in written if pair[0].layout.fields),
            released=Structs(map(self._records_of, edge.released)),
            logged=bool(updates) or (despawns and old.has_objects),
        )

    def _write_to(self, pool: Pool, offset: int) -> Write:
        if (pool, offset) not in self._writes:
            self._writes[pool, offset] = Write(records=self._records_of(pool), offset=offset)
        return self._writes[pool, offset]

    def _records_of(self, pool: Pool) -> Records:
        if pool not in self._records:
            self._records[pool] = Records(pool)
        return self._records[pool]

    def _forget(self) -> None:
        self._forgettings = self._moves = -1
        shapes = 2 * len(self._store.shapes.table)
        self._job.update(programs=Structs(spare=len(self._kinds) * shapes), shapes=shapes)
        self._records: dict[Pool, Records] = {}
        self._writes: dict[tuple[Pool, int], Write] = {}
        self._forgettings = self._store.forgettings

    def _point(self) -> None:
        store, job = self._store, self._job
        job.aim(ids=store.ids, shape_of=store.shape_of)
        job.aim(place_of=store.place_of, slot_of=store.slot_of)
        job.update(homes=store.homes, capacity=len(store.ids), small=store.small)
        for records in self._records.values():
            records.follow()
        self._moves = store.moves
