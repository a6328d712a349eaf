"""The loop that applies a compiled system's commands to the tables, written to be compiled.

It makes each change for which `batch` has written a *program*, and stops at the first command that
needs Python. All memory is reached by address.
"""

from __future__ import annotations

from covey.core.host.memory import copy, get, get8, get32, holds, put, put32
from covey.core.storage.bits import COUNT, LISTED, MASK, STALE, THIN
from covey.core.storage.slots import GENERATION, LAST_GENERATION, SLOT_MASK

SPAWN, ADD, DESPAWN, CHANGE, IN_PYTHON, IGNORE = range(6)
"""What a kind of command does."""

# The cells of a job: what it is given, the store's counters, and what it hands back.
KEYS, ENTRIES, VERBS, PROGRAMS, SHAPES, IDS, SHAPE_OF, CAPACITY, NOTED = range(9)
PLACE_OF, SLOT_OF, HOME_OF, FIRST_FREE, WORDS_OF, FREE, FREED, LOG = range(9, 17)
SPARE, SIZE, ALIVE, FREED_COUNT, LOG_COUNT, ANY_STALE, RAN = range(17, 24)
JOB_WIDTH = 24
ROOM = 1024
"""The most ids in FREED, and pairs of an id and a program in LOG."""

# A program's cells. Each list is two of them: where its items start, and where they end.
TARGET, LOGGED, EXITED, ENTERED, WRITTEN, RELEASED, CARRIED, FOLLOWING = 0, 1, 2, 4, 6, 8, 10, 12
PROGRAM_WIDTH = 14
# An item of EXITED, ENTERED and FOLLOWING is a bitset's state, and whether it goes by place.
# One of WRITTEN, RELEASED and CARRIED is a pool's cells, and where its value is in an entry.
TABLE, DATA, BYTES, HANDLES = range(4)


def apply(job: int, at: int, stop: int) -> int:
    """Apply commands from `at` on. Return the first that was not applied, or `stop`."""
    ids, shape_of, place_of = get(job, IDS), get(job, SHAPE_OF), get(job, PLACE_OF)
    put(job, RAN, 1)
    while at < stop and get(job, FREED_COUNT) < ROOM and get(job, LOG_COUNT) < ROOM:
        entry = get(job, ENTRIES) + 8 * (get(get(job, KEYS), at) & SLOT_MASK)
        kind, id = get(entry, 0), get(entry, 1)
        verb, spare, size = get(get(job, VERBS), kind), get(job, SPARE), get(job, SIZE)
        if verb == IN_PYTHON:
            break
        if verb == SPAWN:
            id = get(get(job, FREE), spare - 1) if spare else size
        slot = id & SLOT_MASK
        if verb != SPAWN and (verb == IGNORE or id <= 0 or slot >= size or get(ids, slot) != id):
            at += 1
            continue
        if slot >= get(job, CAPACITY) or get32(shape_of, slot) >= get(job, SHAPES):
            break
        program = get(get(job, PROGRAMS), kind * get(job, SHAPES) + get32(shape_of, slot))
        if not program or (verb == DESPAWN and holds(get(job, NOTED), id)):
            break

        target, place, old = get(program, TARGET), slot, 0
        if place_of:
            place, words = get32(place_of, slot), get(job, WORDS_OF)
            home = 0 if verb == SPAWN else get32(get(job, HOME_OF), place >> 6)
            if verb == ADD and get32(words, target) > get32(words, home):  # As `should_move`.
                old = place
            if verb == SPAWN or old:
                place = get32(get(job, FIRST_FREE), target)
        if not (place and has_room(program, WRITTEN, place)):
            break
        if old and not has_room(program, CARRIED, place):
            break

        logged = get(program, LOGGED)
        if place_of and (verb == SPAWN or old):
            put32(get(job, FIRST_FREE), target, -get32(get(job, SLOT_OF), place))
            put32(get(job, SLOT_OF), place, slot)
            put32(place_of, slot, place)
        if old:
            for item in range(get(program, CARRIED), get(program, CARRIED + 1), 2):
                pool = get(program, item)
                copy(record(pool, place), record(pool, old), get(pool, BYTES))
                logged |= holds(get(pool, HANDLES), id)
            flip(job, program, FOLLOWING, slot, place, 1)
            flip(job, program, FOLLOWING, slot, old, -1)
            vacate(job, old)
        for item in range(get(program, WRITTEN), get(program, WRITTEN + 1), 2):
            pool = get(program, item)
            copy(record(pool, place), entry + get(program, item + 1), get(pool, BYTES))
        for item in range(get(program, RELEASED), get(program, RELEASED + 1), 2):
            logged |= holds(get(get(program, item), HANDLES), id)
        put32(shape_of, slot, target)
        flip(job, program, EXITED, slot, place, -1)
        flip(job, program, ENTERED, slot, place, 1)
        if verb == SPAWN:
            put(ids, slot, id)
            put(job, SPARE if spare else SIZE, spare - 1 if spare else size + 1)
            put(job, ALIVE, get(job, ALIVE) + 1)
        elif verb == DESPAWN:
            put(ids, slot, 0)
            put(job, ALIVE, get(job, ALIVE) - 1)
            if place_of:
                vacate(job, place)
            if id < LAST_GENERATION:
                put(get(job, FREED), get(job, FREED_COUNT), id + GENERATION)
                put(job, FREED_COUNT, get(job, FREED_COUNT) + 1)
        if logged:
            put(get(job, LOG), 2 * get(job, LOG_COUNT), id)
            put(get(job, LOG), 2 * get(job, LOG_COUNT) + 1, program)
            put(job, LOG_COUNT, get(job, LOG_COUNT) + 1)
        at += 1
    return at


def record(pool: int, place: int) -> int:
    row = get32(get(pool, TABLE), place >> 6) << 6 | place & 63
    return get(pool, DATA) + row * get(pool, BYTES)


def has_room(program: int, pools: int, place: int) -> bool:
    for item in range(get(program, pools), get(program, pools + 1), 2):
        if not get32(get(get(program, item), TABLE), place >> 6):
            return False
    return True


def flip(job: int, program: int, bitsets: int, slot: int, place: int, change: int) -> None:
    """Do as `Bits.enter` or `Bits.exit`, for each bitset in one of a program's lists."""
    for item in range(get(program, bitsets), get(program, bitsets + 1), 2):
        state, bit = get(program, item), place if get(program, item + 1) else slot
        mask, count, listed = get(state, MASK), get(state, COUNT) + change, get(state, LISTED)
        put(mask, bit >> 6, get(mask, bit >> 6) ^ 1 << (bit & 63))
        put(state, COUNT, count)
        if listed and (count < get(state, THIN) or not get8(listed, bit >> 6)):
            put(state, STALE, 1)
            put(job, ANY_STALE, 1)


def vacate(job: int, place: int) -> None:
    home, first_free = get32(get(job, HOME_OF), place >> 6), get(job, FIRST_FREE)
    put32(get(job, SLOT_OF), place, -get32(first_free, home))
    put32(first_free, home, place)
