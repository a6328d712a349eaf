"""Applying a compiled system's commands in machine code, as if one by one.

The first command of each kind to meet each shape has its edge written out as a `Program` for
`batch_kernel`. What only Python can do afterwards, such as telling a list of rows or a handle, the
kernel logs. A command that a hook would see is handed to Python whole.
"""

from __future__ import annotations

import ctypes
from array import array
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from covey.ecs.storage import bulk, placing
from covey.ecs.storage.addresses import Records
from covey.ecs.storage.atomic import finish
from covey.ecs.storage.batch_kernel import (
    CHANGE,
    DESPAWN,
    IGNORE,
    IN_PYTHON,
    LINK,
    SPAWN,
    UNLINK,
    Job,
    Program,
    Write,
)
from covey.ecs.storage.bits import Bits
from covey.ecs.storage.edges import Edge, Op
from covey.ecs.storage.homes import SHARED
from covey.ecs.storage.joins import Join
from covey.ecs.storage.ledger import Ledger
from covey.ecs.storage.newcomers import Newcomers
from covey.ecs.storage.pool import Pool
from covey.ecs.storage.shapes import NOBODY, Shape
from covey.ecs.storage.slots import SLOT_MASK, as_array
from covey.ecs.storage.tables import Tables
from covey.host.interrupts import uninterrupted
from covey.host.structs import Structs

_int_at = ctypes.c_int64.from_address
_OPS = {
    "spawn": (Op.ADD, SPAWN),
    "reserve": (Op.ADD, SPAWN),
    "add": (Op.ADD, CHANGE),
    "despawn": (Op.DESPAWN, DESPAWN),
    "remove": (Op.REMOVE, CHANGE),
    "enable": (Op.ENABLE, CHANGE),
    "disable": (Op.DISABLE, CHANGE),
}
_VERBS = {name: verb for name, (_, verb) in _OPS.items()} | {"link": LINK, "unlink": UNLINK}


class CommandForm(NamedTuple):
    """A verb and its classes. An entry is the kind's number, an id, then values at `offsets`."""

    verb: str
    classes: tuple[type, ...]
    offsets: tuple[int, ...]


class Kernel(Protocol):
    """The `Loop` of a function like `batch_kernel.apply`."""

    def compiled(self) -> Callable[..., int]: ...
    def address(self) -> int: ...


def lend(store: Tables, native: Callable[..., int], *args: Any) -> int:
    """Call machine code that applies batches, and return what it does.

    It must return as soon as a job's `entry` asks for Python. That batch is then finished here.
    """
    ledger, result = store.ledger, 0
    assert ledger is not None
    nested = store.freed is not store.free

    def work() -> None:
        nonlocal result
        ledger.deferred = nested
        try:
            result = _exchange(store, ledger, native, args)
            if ledger.waiting:
                ledger.appliers[ledger.waiting].resume()
        except BaseException:
            for applier in ledger.appliers.values():
                applier.give_up()
            raise

    store.deferring_free(work)
    return result


def _exchange(store: Tables, ledger: Ledger, native: Callable[..., int], args: Any) -> int:
    freed, ledger.walked = len(store.freed), bool(store.walks)
    try:
        ledger.borrow(store.free, store.size, store.count)
        result = native(*args)
        _take_back(store, ledger, freed, True)
    except BaseException as error:
        if ledger.lent and ledger.log_count:
            finish(store, error, lambda: _take_back(store, ledger, freed, False))
        elif ledger.lent:
            uninterrupted(_take_back, store, ledger, freed, False)
        raise
    return result


def _take_back(store: Tables, ledger: Ledger, freed: int, tell_views: bool) -> None:
    """Bring Python's side of the tables up to what machine code did."""
    del store.free[ledger.free_count :]
    store.size, store.count = ledger.size, ledger.alive
    if ledger.freed_count:
        store.freed[freed:] = array("q", ledger.freed[: ledger.freed_count].tobytes())
    if ledger.log_count:
        applier, log = ledger.appliers[ledger.waiting], ledger.log
        for at in range(0, 2 * ledger.log_count, 2):
            applier.tell(log[at], log[at + 1], tell_views)
    ledger.lent = False


def abandon_reserved(store: Tables, count: int) -> None:
    """Have the ids that a failed run reserved come and go, as they do in plain code."""
    if count:
        ids = store.coming_ids(count)
        try:
            bulk.spawn(store, [bulk.Crowd(ids, (), {})])
        finally:
            bulk.despawn_all(store, as_array(ids))


class Applier:
    """Applies the commands of one system, run after run."""

    job_class = Job

    def __init__(
        self,
        store: Tables,
        kinds: Sequence[CommandForm],
        kernel: Kernel,
        in_python: Callable[[int, int], bool],
    ) -> None:
        """`in_python(kind, entry)` applies one command; true if its kind does nothing for now."""
        self._store, self._kinds, self._in_python = store, kinds, in_python
        verbs = [kind.verb for kind in kinds]
        self._usual = array("q", [_VERBS.get(verb, IN_PYTHON) for verb in verbs])
        self._verbs, self._ignoring = self._usual[:], False
        self._reserving = array("q", [verbs.index("reserve") if "reserve" in verbs else 0, 0])
        self._ledger = store.ledger = store.ledger or Ledger()
        self.job = job = self.job_class(verbs=self._verbs, reserving=self._reserving)
        job.update(ledger=self._ledger, has_side_data=store.has_side_data, number=job.address)
        job.put("newcomers", Newcomers(len(kinds)))
        self._ledger.appliers[job.address] = self
        self.use(kernel)
        self._forgettings = self._moves = -1
        self._spawns_one_kind = verbs.count("spawn") + verbs.count("reserve") == 1

    def use(self, kernel: Kernel) -> None:
        self._kernel, self.job.entry = kernel.compiled(), kernel.address()

    def ready(self) -> None:
        """Point the job at storage. That holds until `store.moves` or `forgettings` changes."""
        if self._forgettings != self._store.forgettings:
            self._forget()
        if self._moves != self._store.moves:
            self._point()

    def apply(self, keys: int, entries: int, count: int, reserved: int = 0) -> None:
        """Spawn the ids that a run has reserved, and apply its `count` commands."""
        self.ready()
        self.job.keys, self.job.entries = keys, entries
        lend(self._store, self._kernel, self.job.address, keys, entries, -reserved, count)

    def resume(self) -> None:
        """Finish the batch in which machine code has stopped."""
        store, job, ledger = self._store, self.job, self._ledger
        keys, entries, stop, stuck = job.keys, job.entries, job.stop, None
        while (at := job.at) < stop:
            if at < 0:
                entry = self._reserving.buffer_info()[0]
                job.newcomers.make_room(-at)
            else:
                entry = entries + 8 * (_int_at(keys + 8 * at).value & SLOT_MASK)
            if not ledger.has_room() or self._write_lacking():
                pass
            elif at == 0 and job.newcomers.count:
                self._rehome()
            elif at != stuck and not store.walks and self._prepare(entry, stop - at):
                stuck = at
            elif at < 0:
                self._spawn_reserved()
            else:
                self._apply_in_python(entry)
                job.at = at + 1
            if job.at < stop:
                self.ready()
                ledger.deferred = True
                _exchange(store, ledger, self._kernel, (job.address, keys, entries, job.at, stop))
        job.newcomers.clear()
        self._heed_all()

    def give_up(self) -> None:
        """Drop the rest of a batch. Its reserved ids may be in fields, so nobody else gets them."""
        self._heed_all()
        self.job.newcomers.clear()
        count, self.job.at = -min(self.job.at, 0), 0
        abandon_reserved(self._store, count)

    def tell(self, id: int, index: int, tell_views: bool) -> None:
        """Do what is left of a change that the kernel has logged."""
        store, program = self._store, self.job.programs[index]
        assert program
        for records in program.released:
            records.pool.handles.release(id)
        for update in program.updates if tell_views else ():
            update(store.place_at[id & SLOT_MASK])
        if program.despawns:
            store.object_components.pop(id, None)
            if id in store.has_side_data:
                store.forget_side_data(id)

    def _spawn_reserved(self) -> None:
        store, job, newcomers = self._store, self.job, self.job.newcomers
        ids, deferred = as_array(store.coming_ids(-job.at)), store.freed
        newcomers.array("ids")[newcomers.count :][: len(ids)] = ids
        try:
            store.freed = deferred or store.free  # In plain code, their hooks precede the batch.
            bulk.spawn(store, [bulk.Crowd(ids, (), {})])
            job.at, newcomers.count, store.freed = 0, newcomers.count + len(ids), deferred
        except BaseException:
            if store.coming_id() != ids[0]:
                job.at = 0
                bulk.despawn_all(store, ids)
            raise

    def _rehome(self) -> None:
        """Move the newcomer at which the kernel has stopped, so that it can move the like."""
        store, newcomers = self._store, self.job.newcomers
        index = newcomers.done
        kinds = (self._kinds[number] for number in newcomers.kinds(index))
        classes = tuple(kind.classes[0] for kind in kinds if kind.verb == "add")
        placing.rehome(store, newcomers.ids[index], classes)
        newcomers.done += 1
        shape, homes = store.edge(NOBODY, Op.ADD, classes).shape, store.homes
        self.ready()
        if homes is not None and (not shape.recorded or shape.kind in homes.numbers):
            newcomers.learn(index, homes.numbers[shape.kind] if shape.recorded else 0)
        self._write_for(self._reserving[0], NOBODY)

    def _write_lacking(self) -> bool:
        """Write a program that the kernel has asked for by name; false if there is none."""
        return False

    def _write_for(self, number: int, shape: int) -> bool:
        """Write a kind's program for a shape that may be nobody's yet; false if it needs Python."""
        store, kind = self._store, self._kinds[number]
        if store.would_drop_shapes(shape):
            return False
        old, edge = store.shapes.table[shape], store.edge(shape, _OPS[kind.verb][0], kind.classes)
        if edge.observed or edge.refreshers:
            return False
        self._enter(number, old, edge)
        return True

    def _enter(self, number: int, old: Shape, edge: Edge) -> None:
        job = self.job
        if self._forgettings != self._store.forgettings or old.number >= job.shapes:
            self._forget()
        if not job.programs[index := number * job.shapes + old.number]:
            job.programs.fill(index, self._write(self._kinds[number], old, edge))

    def _kind_at(self, entry: int) -> int:
        return _int_at(entry).value

    def _prepare(self, entry: int, remaining: int) -> bool:
        """Find the memory and write the program that a command needs; false if it needs Python."""
        store = self._store
        number, id = self._kind_at(entry), _int_at(entry + 8).value
        kind = self._kinds[number]
        if kind.verb not in _OPS:
            return False
        spawns = _OPS[kind.verb][1] == SPAWN
        slot = (store.coming_id() if spawns else id) & SLOT_MASK
        old = store.shapes.table[NOBODY] if spawns else store.shape_in(slot)
        edge = store.edge(old.number, _OPS[kind.verb][0], kind.classes)
        # A row that is made anew reads the world, which by then the kernel has changed further.
        if edge.observed or edge.refreshers:
            return False
        if kind.verb == "despawn" and store.is_linked(id):
            return False
        if spawns or kind.verb == "add":
            fresh = spawns and slot == store.size and self._spawns_one_kind
            self._make_room(slot, edge.shape, spawns, min(remaining, 4096) if fresh else 1)
        self._enter(number, old, edge)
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
        number = self._kind_at(entry)
        if self._in_python(number, entry):
            self._ignoring, self._verbs[number] = True, IGNORE
        else:
            self._heed_all()

    def _heed_all(self) -> None:
        if self._ignoring:
            memoryview(self._verbs)[:] = self._usual
            self._ignoring = False

    def _write(self, kind: CommandForm, old: Shape, edge: Edge) -> Program:
        store = self._store
        updates = [view.exit for view in edge.exited if not isinstance(view, Bits | Join)]
        updates += [view.enter for view in edge.entered if not isinstance(view, Bits | Join)]
        written = zip(map(store.pool, kind.classes), kind.offsets, strict=False)
        despawns = kind.verb == "despawn"
        home = len(edge.shape.recorded)
        if store.homes is not None:
            home = store.homes.numbers.get(edge.shape.kind, SHARED)
        return Program(
            updates,
            despawns=despawns,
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
        self.job.update(programs=Structs(spare=len(self._kinds) * shapes), shapes=shapes)
        self._records: dict[Pool, Records] = {}
        self._writes: dict[tuple[Pool, int], Write] = {}
        self._forgettings = self._store.forgettings

    def _point(self) -> None:
        store, job = self._store, self.job
        job.aim(ids=store.ids, shape_of=store.shape_of)
        job.aim(place_of=store.place_of, slot_of=store.slot_of)
        job.update(homes=store.homes, linked=store.linked)
        job.newcomers.home_count = 0
        job.capacity, job.small = len(store.ids), store.small
        for records in self._records.values():
            records.follow()
        self._moves = store.moves
