"""The loop that applies a compiled system's commands to the tables, written to be compiled.

It makes each change for which `batch` has written a `Program`, and stops at the first command that
needs Python.
"""

from __future__ import annotations

from collections.abc import Callable, Container

from covey.ecs.storage.addresses import Records
from covey.ecs.storage.bits import Bits
from covey.ecs.storage.homes import Homes
from covey.ecs.storage.ledger import Ledger, refill
from covey.ecs.storage.newcomers import UNKNOWN, Newcomers
from covey.ecs.storage.slots import GENERATION, LAST_GENERATION, SLOT_MASK
from covey.host.structs import Bytes, Int32s, Ints, Struct, Structs, as_bytes, copy, prefetch

SPAWN, DESPAWN, CHANGE, IGNORE, IN_PYTHON, LINK, UNLINK = range(7)
"""What a kind of command does. The loop here stops at the last three."""
_AHEAD = 6


class Write(Struct):
    records: Records
    offset: int
    """Where the value lies in a command's entry, in bytes."""


class Program(Struct):
    """What one kind of command does to an entity of one shape."""

    target: int
    """The shape that it then has."""
    home: int
    """That of a spawn. In a world with no homes: whether the spawn could make it need them."""
    exited: Structs[Bits]
    entered: Structs[Bits]
    writes: Structs[Write]
    released: Structs[Records]
    logged: int
    """Whether Python always has more to do."""
    despawns: int

    def __init__(self, updates: list[Callable[[int], None]], **fields: object):
        """`updates` are those of the edge's that are not a bitset's."""
        super().__init__(**fields)
        self.updates = updates


class Job(Struct):
    """One system's programs, the store that they change, and what is left for Python."""

    entry: int
    """The address of the C function that applies its batches, as `apply` does."""
    verbs: Ints
    """By kind of command."""
    reserving: Ints
    """The entry that spawns a reserved id."""
    newcomers: Newcomers
    programs: Structs[Program | None]
    """A row of `shapes` for each kind of command."""
    shapes: int

    # The store's own.
    ledger: Ledger
    ids: Ints
    shape_of: Int32s
    place_of: Int32s
    slot_of: Int32s
    linked: Bytes
    homes: Homes | None
    has_side_data: Container[int]
    capacity: int
    small: int

    # The batch that Python is to finish.
    number: int
    """Its own address."""
    keys: int
    entries: int
    """Whoever calls `apply` first puts their addresses here."""
    at: int
    stop: int


def apply(job: Job, keys: Ints, entries: Ints, at: int, stop: int) -> int:
    """Apply a batch from `at` on, inside `batch.lend`. Return whether Python has more to do.

    Each key's low half says where its entry is, in int64s. A batch begins as far below 0 as its
    system has reserved ids, and those are spawned first.
    """
    return end(job, run(job, keys, entries, at, stop), stop)


def run(job: Job, keys: Ints, entries: Ints, at: int, stop: int) -> int:
    """Return the first command that was not applied, or `stop`."""
    ledger = job.ledger
    while at < stop and (at or _rehome(job, keys, entries, stop)) and ledger.may_go_on():
        if 0 <= at + _AHEAD < stop:
            _expect(job, entries[keys[at + _AHEAD] & SLOT_MASK :][1])
        if ledger.free_count > _AHEAD:
            _expect(job, ledger.free[ledger.free_count - _AHEAD])
        if at < 0:
            if job.newcomers.count == job.newcomers.room:
                break
            job.newcomers.ids[job.newcomers.count] = ledger.coming_id()
        if not _apply_one(job, job.reserving if at < 0 else entries[keys[at] & SLOT_MASK :]):
            break
        job.newcomers.count += at < 0
        at += 1
    return at


def _rehome(job: Job, keys: Ints, entries: Ints, stop: int) -> bool:
    """Do as `placing.rehome` for each newcomer; return False at one that needs Python."""
    newcomers, homes = job.newcomers, job.homes
    if homes and newcomers.count:
        if not newcomers.scanned:
            newcomers.scan(job.ids, job.ledger.size, keys, entries, stop)
        program = job.programs[job.reserving[0] * job.shapes]
        while newcomers.done < newcomers.count:
            home = newcomers.home(newcomers.done)
            if home == UNKNOWN or not program or program.logged or job.ledger.walked:
                return False
            if home:
                slot, new = newcomers.ids[newcomers.done] & SLOT_MASK, homes.free_place(home)
                if not new:
                    return False
                for bits in program.entered:
                    _flip(bits, job.place_of[slot], -1)
                    _flip(bits, new, 1)
                homes.vacate(job.place_of[slot])
                homes.occupy(new)
                job.place_of[slot], job.slot_of[new] = new, slot
            newcomers.done += 1
    newcomers.clear()
    return True


def end(job: Job, at: int, stop: int) -> int:
    job.at = at
    if at == stop:
        job.newcomers.clear()
    if at == stop and not job.ledger.log_count and refill(job.ledger):
        return 0
    job.stop, job.ledger.waiting = stop, job.number
    return 1


def _expect(job: Job, id: int) -> None:
    """Waiting for these was half of a command's time in a world of 100,000."""
    slot = id & SLOT_MASK
    prefetch(job.ids[slot:])
    prefetch(job.shape_of[slot:])
    prefetch(job.place_of[slot:])


def _apply_one(job: Job, entry: Ints) -> bool:
    """Return False, with nothing changed, if it needs Python."""
    kind, id, ledger = entry[0], entry[1], job.ledger
    verb = job.verbs[kind]
    if verb >= IN_PYTHON:
        return False
    if verb == SPAWN:
        id = ledger.coming_id()
    elif verb == IGNORE or not is_alive(job, id):
        return True

    slot = id & SLOT_MASK
    if slot >= job.capacity or job.shape_of[slot] >= job.shapes:
        return False
    index = kind * job.shapes + job.shape_of[slot]
    program = job.programs[index]
    if not program or (verb == DESPAWN and job.linked and job.linked[slot]):
        return False
    place = _place_for_spawn(job, program, slot) if verb == SPAWN else job.place_of[slot]
    if not place or not _has_room(program, place):
        return False

    if verb == SPAWN:
        _spawn(job, id, place)
    for write in program.writes:
        copy(write.records.at(place), as_bytes(entry)[write.offset :], write.records.size)
    follow(job, id, place, index)
    return True


def follow(job: Job, id: int, place: int, index: int) -> None:
    """Do all of a program but its spawn and its writes."""
    program: Program = job.programs[index]  # type: ignore[assignment]
    if program.despawns:
        _despawn(job, id, place)
    job.shape_of[id & SLOT_MASK] = program.target
    for bits in program.exited:
        _flip(bits, place, -1)
    for bits in program.entered:
        _flip(bits, place, 1)
    has_data = program.despawns != 0 and id in job.has_side_data
    if program.logged or has_data or _loses_a_handle(program, id):
        job.ledger.note(id, index)


def is_alive(job: Job, id: int) -> bool:
    return id > 0 and id & SLOT_MASK < job.ledger.size and job.ids[id & SLOT_MASK] == id


def _place_for_spawn(job: Job, program: Program, slot: int) -> int:
    """Return 0 if Python must find one."""
    if job.homes:
        return job.homes.free_place(program.home)
    size = job.ledger.size if job.ledger.free_count else job.ledger.size + 1
    place: int = job.place_of[slot]
    return 0 if program.home and size > job.small else place


def _has_room(program: Program, place: int) -> bool:
    for write in program.writes:  # noqa: SIM110
        if not write.records.has_room(place):
            return False
    return True


def _loses_a_handle(program: Program, id: int) -> bool:
    for records in program.released:  # noqa: SIM110
        if id in records.handles:
            return True
    return False


def _spawn(job: Job, id: int, place: int) -> None:
    slot = id & SLOT_MASK
    job.ids[slot] = id
    job.ledger.alive += 1
    if job.ledger.free_count:
        job.ledger.free_count -= 1
    else:
        job.ledger.size += 1
    if job.homes:
        job.slot_of[place], job.place_of[slot] = slot, place
        job.homes.occupy(place)


def _despawn(job: Job, id: int, place: int) -> None:
    job.ids[id & SLOT_MASK] = 0
    job.ledger.alive -= 1
    if job.homes:
        job.homes.vacate(place)
    if id < LAST_GENERATION:
        job.ledger.freed[job.ledger.freed_count] = id + GENERATION
        job.ledger.freed_count += 1


def _flip(bits: Bits, place: int, change: int) -> None:
    """Do as `Bits.enter` or `Bits.exit`, where no loop is walking it."""
    word = place >> 6
    before = bits.mask_at[word]
    bits.mask_at[word] = after = before ^ 1 << (place & 63)
    bits.count += change
    bits.flips += 1
    if not (before and after):
        bits.summary_at[word >> 6] ^= 1 << (word & 63)
