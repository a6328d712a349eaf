"""The loop that applies a compiled system's commands to the tables, written to be compiled.

It makes each change for which `batch` has written a *program*, and stops at the first command that
needs Python. All memory is reached by address.
"""

from __future__ import annotations

from covey.core.host.memory import copy, get, get32, holds, lowest, put, put32
from covey.core.storage.bits import COUNT, MASK, SUMMARY
from covey.core.storage.slots import GENERATION, LAST_GENERATION, SLOT_MASK

SPAWN, ADD, DESPAWN, CHANGE, IN_PYTHON, IGNORE = range(6)
"""What a kind of command does."""

# The cells of a job: what it is given, the store's counters, and what it hands back.
KEYS, ENTRIES, VERBS, PROGRAMS, SHAPES, IDS, SHAPE_OF, CAPACITY, NOTED = range(9)
PLACE_OF, SLOT_OF, HOME_OF, TAKEN, BIRTHS, OPEN, FIRST, WIDTH, SMALL, FREE, FREED, LOG = range(
    9, 21
)
SPARE, SIZE, ALIVE, FREED_COUNT, LOG_COUNT, RAN = range(21, 27)
JOB_WIDTH = 27
ROOM = 1024
"""The most ids in FREED, and pairs of an id and a program in LOG."""

# A program's cells. Each list is two of them: where its items start, and where they end.
TARGET, LOGGED, HOME, EXITED, ENTERED, WRITTEN, RELEASED = 0, 1, 2, 3, 5, 7, 9
PROGRAM_WIDTH = 11
# In a world with no homes, HOME says whether the spawn could make it need them.
# An item of EXITED and ENTERED is a bitset's state, and a 0.
# One of WRITTEN and RELEASED is a pool's cells, and where its value is in an entry.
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

        place, placed = get32(place_of, slot), get(job, WIDTH)
        if verb == SPAWN and placed:
            place = free_place(job, get(program, HOME))
        elif verb == SPAWN and get(program, HOME) and size + (not spare) > get(job, SMALL):
            break
        if not (place and has_room(program, WRITTEN, place)):
            break

        logged = get(program, LOGGED)
        if verb == SPAWN and placed:
            put32(get(job, SLOT_OF), place, slot)
            put32(place_of, slot, place)
            occupy(job, place)
        for item in range(get(program, WRITTEN), get(program, WRITTEN + 1), 2):
            pool = get(program, item)
            copy(record(pool, place), entry + get(program, item + 1), get(pool, BYTES))
        for item in range(get(program, RELEASED), get(program, RELEASED + 1), 2):
            logged |= holds(get(get(program, item), HANDLES), id)
        put32(shape_of, slot, get(program, TARGET))
        flip(program, EXITED, place, -1)
        flip(program, ENTERED, place, 1)
        if verb == SPAWN:
            put(ids, slot, id)
            put(job, SPARE if spare else SIZE, spare - 1 if spare else size + 1)
            put(job, ALIVE, get(job, ALIVE) + 1)
        elif verb == DESPAWN:
            put(ids, slot, 0)
            put(job, ALIVE, get(job, ALIVE) - 1)
            if placed:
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


def flip(program: int, bitsets: int, place: int, change: int) -> None:
    """Do as `Bits.enter` or `Bits.exit`, for each bitset in one of a program's lists."""
    word = place >> 6
    for item in range(get(program, bitsets), get(program, bitsets + 1), 2):
        state = get(program, item)
        mask, summary = get(state, MASK), get(state, SUMMARY)
        before = get(mask, word)
        after = before ^ 1 << (place & 63)
        put(mask, word, after)
        put(state, COUNT, get(state, COUNT) + change)
        if not (before and after):
            put(summary, word >> 6, get(summary, word >> 6) ^ 1 << (word & 63))


def free_place(job: int, home: int) -> int:
    """Do as `Homes.free_place`."""
    width, taken, first = get(job, WIDTH), get(job, TAKEN), get(job, FIRST)
    block, row = get(first, home), get(job, OPEN) + 8 * home * width
    while get32(get(job, HOME_OF), block) != home or get(taken, block) == -1:
        word = block >> 6
        put(row, word, get(row, word) & ~(1 << (block & 63)))
        while not get(row, word):
            word += 1
            if word == width:
                return 0
        block = word << 6 | lowest(get(row, word))
        put(first, home, block)
    return block << 6 | lowest(~get(taken, block))


def occupy(job: int, place: int) -> None:
    taken, births, block = get(job, TAKEN), get(job, BIRTHS), place >> 6
    put(taken, block, get(taken, block) | 1 << (place & 63))
    put(births, block, get(births, block) + 1)


def vacate(job: int, place: int) -> None:
    taken, first, block = get(job, TAKEN), get(job, FIRST), place >> 6
    if get(taken, block) == -1:
        home = get32(get(job, HOME_OF), block)
        word = home * get(job, WIDTH) + (block >> 6)
        put(get(job, OPEN), word, get(get(job, OPEN), word) | 1 << (block & 63))
        if block < get(first, home):
            put(first, home, block)
    put(taken, block, get(taken, block) & ~(1 << (place & 63)))
