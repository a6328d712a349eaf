"""One compiled system in one world: picks its kernel, fills the header, and runs it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from covey.compiler import command_buffer, reserving, shuffling, threads, undo, validation
from covey.compiler.bindings import Binding, Unusable
from covey.compiler.call_graph import CallGraph
from covey.compiler.command_buffer import CommandBuffers
from covey.compiler.kernel import Kernel, kernel_for, own_kernel
from covey.compiler.marker import Options
from covey.compiler.row_order import RowOrder
from covey.compiler.translation import translated
from covey.core.entities.store import Store
from covey.core.host.environment import thread_count
from covey.core.interrupts import surely
from covey.core.query.selector import Selector
from covey.core.reflect import bytecode
from covey.core.storage import addresses
from covey.core.storage.addresses import ROWS_WIDTH, ListedRows, OneRow, Rows
from covey.core.storage.batch import Applier
from covey.core.storage.bits import COUNT
from covey.core.storage.slots import SLOT_MASK, address, grown

_WORTH_THREADS = 200e-6
"""Seconds of work below which waking another thread costs more than it saves."""
_CHUNK_SECONDS = 50e-6
_CHUNKS_A_THREAD = 16
_WORTH_NOTING = 1024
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
        make_applier: MakeApplier,
    ) -> None:
        self._fn, self._name, self._parallel = fn, name, options.parallel
        self._bindings, self._store = bindings, store
        self._once, self._selector = rows is None, Selector(()) if rows is None else rows
        self._varying = [binding for binding in bindings if binding.varies]
        self._finishing = [binding for binding in bindings if binding.finishes]
        self._order, self._make_applier = order, make_applier
        self._listed: ListedRows | None = None
        self._skips_doomed = order is not None and order.random
        self._marks_doomed = self._skips_doomed or any(each.sees_doomed for each in bindings)
        self._buffers: CommandBuffers
        self._unnoted = 0
        self._doomed = np.zeros(0, np.uint8)
        self._stale = True
        self._variants: dict[object, tuple[Kernel, CallGraph]] = {}
        self._variant: object = None
        self._moves = -1
        self._row_seconds = _WORTH_THREADS / 1024  # Until a run has been timed.

    def compile(self) -> None:
        """Compile now, unless that must wait for a parameter whose type is not known yet."""
        if all(binding.is_known() for binding in self._varying):
            self._choose_kernel()

    def run(self, dt: float, next_key: Callable[[], int] | None) -> None:
        """Run over the rows, and then apply the commands given. `next_key` gives the `key`."""
        for binding in self._varying:
            if binding.is_stale():
                self._stale = True
        if self._stale:
            self._rebind()
        if self._moves != self._store.moves:
            self._point()
        key = next_key() if next_key else 0
        count = self._bits_state[COUNT]
        if not count:
            return
        if self._live:
            for binding, start in self._live:
                self._header[start : start + binding.width] = binding.cells()
            if self._moves != self._store.moves:
                self._point()
        key -= key >> 63 << 64  # As a signed number.
        if self._applier:
            self._clear_buffers()
        rows, words = self._rows, self._word_count
        if self._order:
            rows, words = self._in_order(self._order, count, key)
        elif self._unnoted:
            self._unnoted -= 1
        elif count >= _WORTH_NOTING:
            rows, words = self._in_best_order(count)
        try:
            if rows.reordered and self._kernel_raises:
                self._run_undoably(rows, words, count, dt, key)
            elif self._parallel:
                self._run_spread(words, count, dt, key)
            elif self._reserves:
                reserving.around(
                    self._store, self._buffers, partial(self._run_words, 0, words, 0, dt, key)
                )
            else:
                self._run_words(0, words, 0, dt, key)
        finally:
            for binding in self._finishing:
                binding.finish()
        if self._applier and (given := self._buffers.take(rows.reordered))[2]:
            self._applier.apply(*given)

    def _run_words(self, start: int, stop: int, chunk: int, dt: float, key: int) -> None:
        try:
            return self._call(self._address, start, stop, self._buffers.addresses[chunk], dt, key)
        except BaseException as caught:
            error = translated(caught, self._graph, self._bindings)
        raise error

    def _run_spread(self, words: int, count: int, dt: float, key: int) -> None:
        expected = count * self._row_seconds
        workers = min(thread_count(), words) if expected >= _WORTH_THREADS else 1
        chunks = min(words, workers * _CHUNKS_A_THREAD, int(expected / _CHUNK_SECONDS))
        chunks = chunks if workers > 1 else 1
        if chunks > len(self._buffers.addresses):
            self._buffers = CommandBuffers(workers * _CHUNKS_A_THREAD)
        self._buffers.chunks = chunks
        seconds = [0.0] * chunks

        def work(chunk: int) -> None:
            began = perf_counter()
            self._run_words(words * chunk // chunks, words * (chunk + 1) // chunks, chunk, dt, key)
            seconds[chunk] = perf_counter() - began

        if chunks == 1:
            work(0)
        else:
            threads.spread(work, chunks, min(workers, chunks))
        self._row_seconds = sum(seconds) / count

    def _run_undoably(self, rows: Rows, words: int, count: int, dt: float, key: int) -> None:
        """Run out of slot order. If a row raises, undo that and run again in slot order."""
        saved = undo.room_for(self._written.values(), words)
        for cell, records in zip(self._written, saved, strict=True):
            self._header[cell] = address(records)
        self._header[addresses.UNDO] = bool(saved)
        self._buffers.clear()
        try:
            if self._parallel:
                return self._run_spread(words, count, dt, key)
            return self._run_words(0, words, 0, dt, key)
        except Exception:
            chunks = self._buffers.chunks
            progress = self._buffers.array[:chunks, command_buffer.PROGRESS].tolist()
            done = [(words * chunk // chunks, turns) for chunk, turns in enumerate(progress)]
            surely(undo.undo, rows, list(zip(self._written.values(), saved, strict=True)), done)
        self._buffers.clear()
        in_order = self._visit(Rows(self._store, self._selector, any_order=False))
        self._run_words(0, len(in_order.words), 0, dt, key)

    def _in_order(self, order: RowOrder, count: int, key: int) -> tuple[Rows, int]:
        listed, rows = self._listed, self._rows
        if listed is None or count >= listed.room:
            self._point()
            return self._in_order(order, count, key)
        words = mask = 0
        if order.narrow or order.arrange:
            slots = order.slots(rows.bits)
            listed.slots[: (count := len(slots))] = slots
        else:
            words, mask = self._row_cells[addresses.WORDS], self._row_cells[addresses.MASK]
        if order.random:
            self._shuffle(listed.address, count, words, mask, key)
        return listed, listed.ready(count)

    def _in_best_order(self, count: int) -> tuple[Rows, int]:
        """A crowd goes in the order of its neighbour index, so each search lies beside the last."""
        rows, store = self._rows, self._store
        for binding in self._bindings if count >= _CROWD and self._commutes else ():
            if crowd := binding.crowd():
                wanted, held = store.bits(self._selector), store.bits(crowd[0])
                slots = crowd[1] & SLOT_MASK
                slots = slots if wanted is held else slots[wanted.holds(slots)]
                if len(slots) == count:
                    listed = self._room_to_list(count)
                    listed.slots[:count], listed.reordered = slots, True
                    return self._visit(listed), listed.ready(count)
        if count < rows.note_below:
            self._unnoted = rows.note_run(count)
        return rows, self._word_count

    def _visit(self, rows: Rows) -> Rows:
        """Aim the header at other rows, for this run only."""
        self._moves = -2
        self._header[:ROWS_WIDTH] = rows.cells()
        return rows

    def _room_to_list(self, count: int) -> ListedRows:
        if self._listed is None or not count < self._listed.room <= 8 * count + 1024:
            self._listed = ListedRows(self._store, count + count // 4)
        return self._listed

    def _clear_buffers(self) -> None:
        if self._marks_doomed and self._buffers.first[command_buffer.KEYS + 1]:
            self._doomed.fill(0)
        self._buffers.clear()

    def _rebind(self) -> None:
        """Choose the kernel for what the varying parameters hold, and write their cells."""
        self._choose_kernel()
        for binding in self._varying:
            binding.require()
        if self._moves == self._store.moves:  # Otherwise the whole header is about to be written.
            start = ROWS_WIDTH
            for binding in self._bindings:
                if binding.varies and not binding.every_run:
                    self._header[start : start + binding.width] = binding.cells()
                start += binding.width
        self._stale = False

    def _choose_kernel(self) -> None:
        bindings, self._stale = self._bindings, True
        try:
            variant = tuple([binding.inspect() for binding in self._varying])
        except Unusable as error:
            raise validation.refusal(self._fn, self._name, str(error)) from None
        if variant == self._variant:
            return
        if variant not in self._variants:
            names = [binding.name for binding in bindings]
            function, bound = validation.unbound(self._fn, self._name, names)
            classes = [cls for binding in bindings for cls in binding.brings()]
            graph = CallGraph(function, classes, bound)
            kernel = kernel_for(self._name, graph, bindings, list(bound), self._parallel)
            named = bytecode.names(*(unit.code for unit in graph.units))
            for binding in bindings:
                binding.prepare(named)
            self._variants[variant] = kernel, graph
        self._variant = None
        self._adopt(*self._variants[variant])
        self._variant = variant

    def _adopt(self, kernel: Kernel, graph: CallGraph) -> None:
        effects, classes = kernel.effects, graph.classes
        self._moves, self._call, self._graph = -1, kernel.run, graph
        self._kernel_raises = effects.raises
        self._reserves = any(verb == "reserve" for verb, _ in kernel.command_kinds)
        independent = self._parallel or all(b.commutes(effects, classes) for b in self._bindings)
        independent &= not self._reserves
        self._commutes = independent and not effects.prints and self._order is None
        """Whether the rows may go in any order."""
        self._written: dict[int, type] = {}
        """The row's own classes that it writes, by the cell that says where to save them."""
        start = ROWS_WIDTH
        for binding in self._bindings:
            if binding.undo_cell is not None and effects.writes(binding.classes[0], classes):
                self._written[start + binding.undo_cell] = binding.classes[0]
            start += binding.width
        kinds = [
            (verb, tuple(classes[n] for n in numbers)) for verb, numbers in kernel.command_kinds
        ]
        self._applier = self._make_applier(self._store, kinds) if kinds else None
        self._buffers, self._doomed = CommandBuffers(1), np.zeros(0, np.uint8)
        if self._skips_doomed:
            self._shuffle = own_kernel(shuffling.shuffle, "the random order")

    def _point(self) -> None:
        """Write the addresses of storage into the header."""
        store = self._store
        rows = OneRow() if self._once else Rows(store, self._selector, any_order=self._commutes)
        self._bits_state = {COUNT: 1} if self._once else rows.bits.cells
        self._rows, self._row_cells = rows, rows.cells()
        cells = self._room_to_list(rows.bits.count).cells() if self._order else self._row_cells[:]
        if self._marks_doomed:
            self._doomed = grown(self._doomed, slots := addresses.slot_count(store))
            marks = address(self._doomed), addresses.of_ids(store), slots, self._skips_doomed
            self._buffers.array[0, command_buffer.DOOMED : command_buffer.SKIPS + 1] = marks
        live = []
        for binding in self._bindings:
            if binding.every_run:
                live.append((binding, len(cells)))
                kept = self._header[len(cells) :][: binding.width] if self._moves != -1 else None
                cells += [0] * binding.width if kept is None else kept.tolist()
            else:
                cells += binding.cells()
        self._live = live
        self._header: np.ndarray[Any, Any] = np.array(cells, np.int64)
        self._address, self._word_count = addresses.address(self._header), len(rows.words)
        self._moves = self._store.moves
