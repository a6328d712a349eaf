"""`Call`: one run of a compiled system and its commands, as machine code makes it.

`run` is the short way through `CompiledSystem.run`, for when nothing has changed since the last
run. It calls the kernel by its address, so one compiled form of it serves every system.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from covey.compiler.command_buffer import (
    ENTRIES,
    FREE,
    KEPT_BYTES,
    KEYS,
    RESERVED,
    SIZE,
    SLOT_COUNT,
    SPARE,
)
from covey.compiler.draws import Draws
from covey.ecs.storage.addresses import ListedRows
from covey.ecs.storage.batch_kernel import Job
from covey.ecs.storage.bits import Bits
from covey.host.structs import Bytes, Ints, Struct, Structs, intrinsic_in

UNREADY = -1
"""In place of the store's count of moves: the next run is Python's, whatever that count is."""
DONE, APPLIED, UNAPPLIED, NOT_BEGUN, RAISED = range(5)
"""How a call ends: with no commands; with all applied; with some left for Python; or worse."""


class Renewal(Struct):
    """What `Binding.renewal` gave."""

    loop: int
    argument: int


class Call(Struct):
    """A `CompiledSystem` fills it in after each run from Python."""

    moves: int
    """The store's count of moves for which the rest holds, or `UNREADY`."""
    seconds: float
    """How long its last run took; negative if that was from Python."""

    kernel: int
    header: int
    renewals: Structs[Renewal]
    draws: Draws | None

    rows: Bits | None
    """None for a system that runs once."""
    words: int
    most_rows: int
    most_seconds: float
    """Beyond either, Python has work to do first, such as waking other threads."""
    listed: ListedRows | None
    """Only in random order, as is the address of the `shuffle`."""
    shuffle: int

    buffer: Ints
    job: Job | None
    doomed: Bytes
    reserves: int

    def __init__(
        self,
        failed: Callable[[BaseException], BaseException],
        apply: Callable[[], None],
        **fields: Any,
    ) -> None:
        """`failed` clears up after the kernel has raised, and returns what users are to see.

        `apply` applies the commands of a run that was made outside `batch.lend`.
        """
        super().__init__(moves=UNREADY, **fields)
        self.failed = failed
        self.apply = apply
        self.checks: list[Callable[[], object]] = []
        """To call after Python has run. If one returns true, the next run is Python's too."""
        self.finishes: list[Callable[[], None]] = []
        """To call before Python runs again, if the checks were."""

    def withdraw(self) -> None:
        """Leave its next run to Python, also in a table that is being run."""
        self.moves = UNREADY


def run(call: Call, dt: float, thread: int) -> int:
    """Make the call, without the GIL. `thread` is what `release_gil` gave."""
    rows, buffer, job = call.rows, call.buffer, call.job
    count = rows.count if rows else 1
    if count and not _get_ready(call, count):
        return NOT_BEGUN
    key = signed(call.draws.next_key()) if call.draws else 0
    if not count:
        return DONE
    words = call.words
    if call.listed and rows:
        call_loop(call.shuffle, (call.listed.place_at, count, rows.summary_at, rows.mask_at, key))
        words = call.listed.ready(count)
    if call.reserves and job:
        buffer[RESERVED], buffer[FREE] = 0, job.ledger.free_address
        buffer[SPARE], buffer[SIZE] = job.ledger.free_count, job.ledger.size
    call_kernel(call.kernel, thread, (call.header, 0, words, address_in(buffer), dt, key))
    commands, reserved = buffer[KEYS + 1] >> 3, buffer[RESERVED]
    if not (commands or reserved) or not job:
        return DONE
    if not job.ledger.lent:
        return UNAPPLIED
    job.keys, job.entries = buffer[KEYS], buffer[ENTRIES]
    take_gil(thread)  # The applier asks Python's sets whether they hold an id.
    left = call_loop(job.entry, (job, job.keys, job.entries, -reserved, commands))
    release_gil()
    return UNAPPLIED if left else APPLIED


def _get_ready(call: Call, count: int) -> bool:
    """Return False where memory must be found or given back, or threads woken."""
    buffer = call.buffer
    if count > call.most_rows or call.seconds > call.most_seconds:
        return False
    if call.listed and not call.listed.suits(count, count):
        return False
    if buffer[ENTRIES + 2] > 16 * buffer[ENTRIES + 1] + KEPT_BYTES:
        return False
    for renewal in call.renewals:
        if not call_loop(renewal.loop, (renewal.argument,)):
            return False
    if call.doomed and buffer[KEYS + 1]:
        doomed = call.doomed
        for slot in range(buffer[SLOT_COUNT]):
            doomed[slot] = 0
    buffer[KEYS + 1] = buffer[ENTRIES + 1] = 0
    return True


def signed(number: int) -> int:
    """Machine code takes the same 64 bits as an int64."""
    return number


# What only machine code can do. Each is an instruction or a few.

_native = intrinsic_in("covey.compiler.jit.driving")


@_native
def address_in(array: Any) -> int:
    raise NotImplementedError


@_native
def call_loop(address: int, arguments: tuple[object, ...]) -> int:
    """Call a `Loop` that takes no floats, by its address."""
    raise NotImplementedError


@_native
def call_kernel(address: int, thread: int, arguments: tuple[object, ...]) -> None:
    """Call a system's kernel. If that raises, take the GIL back and raise the same."""
    raise NotImplementedError


@_native
def release_gil() -> int:
    raise NotImplementedError


@_native
def take_gil(thread: int) -> None:
    raise NotImplementedError


@_native
def nanoseconds() -> int:
    """Read `time.perf_counter_ns`, which needs no GIL."""
    raise NotImplementedError
