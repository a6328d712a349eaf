"""One compiled system in one world: keeps its kernel's header true, and runs it.

The header has the addresses of the rows, and then the cells of each binding. It is written whole
when the kernel changes or storage moves, and otherwise only where a binding has something new.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise, starmap
from time import perf_counter

import numpy as np

from covey.compiler import command_buffer, shuffling, threads
from covey.compiler.bindings import Binding
from covey.compiler.calls import UNREADY, Call, Renewal
from covey.compiler.command_buffer import FREE, RESERVED, SIZE, SPARE, CommandBuffers
from covey.compiler.draws import Draws
from covey.compiler.kernel import Kernel, KernelSource, translated
from covey.compiler.marker import Options
from covey.compiler.row_order import RowOrder
from covey.ecs.entities.store import Store
from covey.ecs.query.selector import Selector
from covey.ecs.storage import addresses
from covey.ecs.storage.addresses import ONE_ROW, ROWS_WIDTH, ListedRows
from covey.ecs.storage.batch import Applier, abandon_reserved
from covey.ecs.storage.slots import MAX_SLOTS, address, grown
from covey.host.environment import thread_count
from covey.host.structs import Structs

_WORTH_THREADS = 200e-6
"""Seconds of work below which waking another thread costs more than it saves."""
_CHUNK_SECONDS = 50e-6
_CHUNKS_A_THREAD = 16
_UNWRITTEN = -1
"""In place of the store's count of moves: the header must be written whatever that is."""
_ONCE = (0, 0)
"""As a `Binding.renewal`."""
_CROWD = 30_000
"""Rows from which visiting neighbours after each other pays for listing them."""

MakeApplier = Callable[[Store, list[tuple[str, tuple[type, ...]]]], Applier]


class CompiledSystem:
    """A system's machine code, bound to a world. Nothing is compiled until it is needed."""

    def __init__(
        self,
        fn: Callable[..., object],
        name: str,
        options: Options,
        bindings: list[Binding],
        rows: Selector | None,
        store: Store,
        order: RowOrder | None,
        draws: Draws | None,
        make_applier: MakeApplier,
    ) -> None:
        self._draws = draws
        self._native: Call | None = None
        """Each kernel has its own."""
        self._renewals: list[tuple[int, int] | None] = []
        self._source = KernelSource(fn, name, bindings, options)
        self._store, self._parallel, self._make_applier = store, options.parallel, make_applier
        self._kernel: Kernel | None = None
        self._buffers: CommandBuffers
        self._stale = True
        """Whether a binding has something new, which may need another kernel."""
        self._varying = [binding for binding in bindings if binding.varies]
        self._finishing = [binding for binding in bindings if binding.finishes]
        self._written_at = _UNWRITTEN
        """The store's count of moves when the header was written."""

        self._selector, self._order = rows, order
        self._listed: ListedRows | None = None
        self._random = order is not None and order.random
        self._marks_doomed = self._random or any(each.sees_doomed for each in bindings)
        self._row_seconds = _WORTH_THREADS / 1024  # Until a run has been timed.

    def compile(self) -> None:
        """Compile now, unless that must wait for a parameter whose type is not known yet."""
        if all(binding.is_known() for binding in self._varying):
            self._stale = True
            if self._native is not None:
                self._native.moves = UNREADY
            self._choose_kernel()
            if self._selector is not None:
                self._store.bits(self._selector)  # A pass over the world, kept from the first run.

    def run(self, dt: float) -> None:
        """Run over the rows, and then apply the commands given."""
        if self._native is not None:
            self._native.moves, self._native.seconds = UNREADY, -1.0
        for binding in self._varying:
            if binding.is_stale():
                self._stale = True
        if self._stale:
            self._update_bindings()
        if self._written_at != self._store.moves:
            self._write_header()
        key = self._draws.next_key() if self._draws else 0
        self._count = count = 1 if self._selector is None else self._bits.count
        if not count:
            return
        if self._every_run:
            for binding, cells in self._every_run:
                self._header[cells] = binding.cells()
            if self._written_at != self._store.moves:  # Making an index may move storage.
                self._write_header()
        key -= key >> 63 << 64  # As a signed number.
        if self._applier:
            self._clear_buffers()
        words, crowded = self._word_count, False
        if self._order:
            words = self._list_in_order(self._order, count, key)
        elif self._parallel and count >= _CROWD and (crowded := self._list_crowd(count)):
            words = self._list(count).ready(count)
        if self._reserves:
            self._run_reserving(words, count, dt, key, crowded)
        else:
            self._run_and_apply(words, count, dt, key, crowded)

    def _run_reserving(self, words: int, count: int, dt: float, key: int, crowded: bool) -> None:
        """Let a run hand out the coming ids. If it raises, its entities come and go."""
        store, cells = self._store, self._buffers.first
        cells[RESERVED] = 0
        cells[FREE], cells[SPARE], cells[SIZE] = addresses.of_coming_ids(store)
        first = store.coming_id()
        try:
            self._run_and_apply(words, count, dt, key, crowded)
        except BaseException:
            # Also Ctrl-C: the ids may be in fields by now, so nobody else gets them.
            if store.coming_id() == first:
                abandon_reserved(store, cells[RESERVED])
            raise

    def call(self) -> Call:
        """After a run: return how machine code makes the next ones, while nothing changes."""
        kernel, store = self._kernel, self._store
        call = self._native
        assert kernel is not None and call is not None
        if self._written_at != store.moves or any(each.is_shared() for each in kernel.bindings):
            return call
        # A run over no rows has not asked for the cells.
        renewals = [each.renewal() if self._count else None for each, _ in self._every_run]
        call.most_rows = MAX_SLOTS
        if None in renewals or (self._random and self._listed is None):
            call.most_rows = 0
        elif self._parallel:
            call.most_rows = min(int(_WORTH_THREADS / (self._row_seconds or 1e-9)), _CROWD - 1)
            call.most_rows *= self._buffers.chunks == 1
        if self._count > call.most_rows:
            return call
        if renewals != self._renewals:
            loops = (Renewal(loop=r[0], argument=r[1]) for r in renewals if r and r != _ONCE)
            call.put("renewals", Structs(loops))
            self._renewals = renewals
        if self._selector is not None and call.rows is not self._bits:
            call.put("rows", self._bits)
        if self._random and call.listed is not self._listed:
            call.put("listed", self._listed)
        call.words = self._word_count
        call.aim(buffer=self._buffers.array)
        if self._marks_doomed:
            call.aim(doomed=self._doomed)
        call.moves = store.moves
        return call

    def _new_call(self, kernel: Kernel) -> Call:
        call = Call(
            partial(self._failed, kernel),
            self._apply,
            kernel=kernel.code.inner_address(),
            header=self._address,
            renewals=Structs(),
            draws=self._draws,
            seconds=-1.0,
            most_seconds=_WORTH_THREADS if self._parallel else math.inf,
            shuffle=shuffling.SHUFFLE.address() if self._random else 0,
            job=self._applier and self._applier.job,
            reserves=self._reserves,
        )
        call.checks += [binding.is_stale for binding in self._varying]
        call.checks += [self._renew] if self._every_run else []
        call.checks += [self._applier.ready] if self._applier else []
        call.finishes += [binding.finish for binding in self._finishing]
        return call

    def _renew(self) -> None:
        for (binding, cells), renewal in zip(self._every_run, self._renewals, strict=False):
            if renewal == _ONCE:
                self._header[cells] = binding.cells()

    def _failed(self, kernel: Kernel, caught: BaseException) -> BaseException:
        error = translated(caught, kernel)
        if self._reserves:
            abandon_reserved(self._store, self._buffers.first[command_buffer.RESERVED])
        return error

    def _run_and_apply(self, words: int, count: int, dt: float, key: int, crowded: bool) -> None:
        try:
            if self._parallel:
                self._run_spread(words, count, dt, key, crowded)
            else:
                self._run_words(0, words, 0, dt, key)
        finally:
            for binding in self._finishing:
                binding.finish()
            if crowded:
                self._header[:ROWS_WIDTH] = self._row_cells
        self._apply(crowded)

    def _apply(self, crowded: bool = False) -> None:
        if self._applier:
            commands = self._buffers.take(self._store.place_of if crowded else None)
            reserved = self._buffers.first[command_buffer.RESERVED]
            if commands[2] or reserved:
                self._applier.apply(*commands, reserved)

    def _run_words(self, start: int, stop: int, chunk: int, dt: float, key: int) -> None:
        try:
            return self._call(self._address, start, stop, self._buffers.addresses[chunk], dt, key)
        except BaseException as caught:
            assert self._kernel is not None
            error = translated(caught, self._kernel)
        raise error

    def _run_spread(self, words: int, count: int, dt: float, key: int, listed: bool) -> None:
        expected = count * self._row_seconds
        workers = thread_count() if expected >= _WORTH_THREADS else 1
        chunks, starts = 1, [0, words]
        if workers > 1:
            used = np.arange(words) if listed else self._bits.words()
            chunks = min(len(used), workers * _CHUNKS_A_THREAD, int(expected / _CHUNK_SECONDS))
            chunks = max(chunks, 1)
            starts = [*used[np.arange(chunks) * len(used) // chunks].tolist(), words]
        if chunks > len(self._buffers.addresses):
            self._buffers = CommandBuffers(workers * _CHUNKS_A_THREAD)
        self._buffers.chunks = chunks
        seconds = [0.0] * chunks

        def work(chunk: int) -> None:
            began = perf_counter()
            self._run_words(starts[chunk], starts[chunk + 1], chunk, dt, key)
            seconds[chunk] = perf_counter() - began

        if chunks == 1:
            work(0)
        else:
            threads.spread(work, chunks, min(workers, chunks))
        self._row_seconds = sum(seconds) / count

    def _list_in_order(self, order: RowOrder, count: int, key: int) -> int:
        """List this run's rows, and return how many words they take."""
        summary = mask = 0
        if order.narrow or order.arrange:
            places = order.places(self._bits)
            self._list(count := len(places)).places[:count] = places
        else:
            summary, mask = self._row_cells[addresses.SUMMARY], self._row_cells[addresses.MASK]
        listed = self._list(count)
        if order.random:
            self._shuffle(address(listed.places), count, summary, mask, key)
        return listed.ready(count)

    def _list_crowd(self, count: int) -> bool:
        """List the rows as a neighbour index has them, so that each search lies beside the last."""
        for binding, _ in self._layout:
            if crowd := binding.crowd():
                selector, places = crowd
                if self._store.bits(selector) is not self._bits:
                    places = places[self._bits.holds(places)]
                if len(places) == count:
                    listed = self._list(count)
                    listed.places[:count] = places
                    self._header[:ROWS_WIDTH] = listed.cells(self._store)
                    return True
        return False

    def _list(self, count: int) -> ListedRows:
        """Return the list of rows, with room for `count`. The header is aimed at a new one."""
        if self._listed is None or not self._listed.suits(count, self._bits.count):
            listed = ListedRows(count + count // 4)
            written_at, self._written_at = self._written_at, _UNWRITTEN  # Should it be interrupted.
            self._header[:ROWS_WIDTH] = listed.cells(self._store)
            self._listed, self._written_at = listed, written_at
        return self._listed

    def _clear_buffers(self) -> None:
        if self._marks_doomed and self._buffers.first[command_buffer.KEYS + 1]:
            self._doomed.fill(0)
        self._buffers.clear()

    def _update_bindings(self) -> None:
        """Choose the kernel for what the varying bindings hold, and write their cells."""
        self._choose_kernel()
        for binding in self._varying:
            binding.require()
        if self._written_at == self._store.moves:  # Otherwise all of it is about to be written.
            for binding, cells in self._layout:
                if binding.varies and not binding.every_run:
                    self._header[cells] = binding.cells()
        self._stale = False

    def _choose_kernel(self) -> None:
        kernel = self._source.current()
        if kernel is self._kernel:
            return
        self._kernel, self._written_at = None, _UNWRITTEN  # Until all that follows is set.
        self._call, commands = kernel.run, kernel.command_kinds
        self._varying = [binding for binding in kernel.bindings if binding.varies]
        ends = accumulate((binding.width for binding in kernel.bindings), initial=ROWS_WIDTH)
        self._layout = list(zip(kernel.bindings, starmap(slice, pairwise(ends)), strict=True))
        """Each binding, with its cells in the header."""
        self._every_run = [(binding, cells) for binding, cells in self._layout if binding.every_run]
        self._header = np.zeros(self._layout[-1][1].stop, np.int64)
        self._address = address(self._header)
        self._reserves = any(verb == "reserve" for verb, _ in commands)
        self._applier = self._make_applier(self._store, commands) if commands else None
        self._buffers, self._doomed = CommandBuffers(1), np.zeros(0, np.uint8)
        if self._random:
            self._shuffle = shuffling.SHUFFLE.compiled()
        self._native, self._renewals = self._new_call(kernel), []
        self._kernel = kernel

    def _write_header(self) -> None:
        """Write the addresses of storage, and the cells that are not written at every run."""
        store = self._store
        if self._selector is None:  # The system runs once.
            self._word_count = 1
            self._header[:ROWS_WIDTH] = ONE_ROW
        else:
            self._bits = bits = store.bits(self._selector)
            self._word_count = len(bits.mask)
            self._row_cells = addresses.of_rows(store, bits.summary, bits.mask, None)
            listed = self._listed if self._order else None
            self._header[:ROWS_WIDTH] = listed.cells(store) if listed else self._row_cells
        if self._marks_doomed:
            self._doomed = grown(self._doomed, slots := addresses.slot_count(store))
            marks = address(self._doomed), addresses.of_ids(store), slots
            self._buffers.array[0, command_buffer.DOOMED : command_buffer.SLOT_COUNT + 1] = marks
        for binding, cells in self._layout:
            if not binding.every_run:
                self._header[cells] = binding.cells()
        self._written_at = store.moves
