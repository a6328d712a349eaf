"""One compiled system in one world: picks its kernel, fills the header, and runs it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from time import perf_counter
from types import FunctionType
from typing import Any

import numpy as np

from covey.compiler import command_buffer, reserving, shuffling, threads, validation
from covey.compiler.bindings import Binding, Unusable
from covey.compiler.call_graph import CallGraph
from covey.compiler.command_buffer import CommandBuffers
from covey.compiler.kernel import Kernel, kernel_for, own_kernel
from covey.compiler.marker import Options
from covey.compiler.outside import Outside
from covey.compiler.row_order import RowOrder
from covey.compiler.translation import translated
from covey.core.entities.store import Store
from covey.core.errors import CompileError
from covey.core.host.environment import thread_count
from covey.core.query.selector import Selector
from covey.core.reflect import bytecode
from covey.core.storage import addresses
from covey.core.storage.addresses import ONE_ROW, ROWS_WIDTH, ListedRows
from covey.core.storage.batch import Applier
from covey.core.storage.bits import COUNT
from covey.core.storage.slots import address, grown

_WORTH_THREADS = 200e-6
"""Seconds of work below which waking another thread costs more than it saves."""
_CHUNK_SECONDS = 50e-6
_CHUNKS_A_THREAD = 16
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
        self._parameters, self._store = bindings, store
        self._bindings = bindings
        """Once it has compiled, those of the parameters and then the `Outside`."""
        self._outside: Outside
        self._once, self._selector = rows is None, Selector(()) if rows is None else rows
        self._varying = [binding for binding in bindings if binding.varies]
        self._finishing = [binding for binding in bindings if binding.finishes]
        self._order, self._make_applier = order, make_applier
        self._listed: ListedRows | None = None
        self._random = order is not None and order.random
        self._marks_doomed = self._random or any(each.sees_doomed for each in bindings)
        self._buffers: CommandBuffers
        self._doomed = np.zeros(0, np.uint8)
        self._stale = True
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
        words, crowded = self._word_count, False
        if self._order:
            words = self._list_in_order(self._order, count, key)
        elif self._parallel and count >= _CROWD and (crowded := self._list_crowd(count)):
            words = self._list(count).ready(count)
        try:
            if self._parallel:
                self._run_spread(words, count, dt, key, crowded)
            elif self._reserves:
                reserving.around(
                    self._store, self._buffers, partial(self._run_words, 0, words, 0, dt, key)
                )
            else:
                self._run_words(0, words, 0, dt, key)
        finally:
            for binding in self._finishing:
                binding.finish()
            if crowded:
                self._header[:ROWS_WIDTH] = self._row_cells
        if (
            self._applier
            and (given := self._buffers.take(self._store.place_of if crowded else None))[2]
        ):
            self._applier.apply(*given)

    def _run_words(self, start: int, stop: int, chunk: int, dt: float, key: int) -> None:
        try:
            return self._call(self._address, start, stop, self._buffers.addresses[chunk], dt, key)
        except BaseException as caught:
            error = translated(caught, self._graph, self._bindings)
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
            places = order.places(self._store, self._bits)
            self._list(count := len(places)).places[:count] = places
        else:
            summary, mask = self._row_cells[addresses.SUMMARY], self._row_cells[addresses.MASK]
        listed = self._list(count)
        if order.random:
            self._shuffle(listed.address, count, summary, mask, key)
        return listed.ready(count)

    def _list_crowd(self, count: int) -> bool:
        """List the rows as a neighbour index has them, so that each search lies beside the last."""
        for binding in self._bindings:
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
        if self._listed is None or not count < self._listed.room <= 8 * self._bits.count + 1024:
            listed, self._moves = ListedRows(count + count // 4), -1
            self._header[:ROWS_WIDTH] = listed.cells(self._store)
            self._listed = listed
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
        self._stale = True
        try:
            variant = [binding.inspect() for binding in self._parameters if binding.varies]
        except Unusable as error:
            raise validation.refusal(self._fn, self._name, str(error)) from None
        if variant == self._variant and self._outside.refresh():
            return
        self._variant = None
        names = [binding.name for binding in self._parameters]
        function, bound = validation.unbound(self._fn, self._name, names)
        outside = Outside(function.__code__)
        try:
            self._build(function, bound, outside)
        except CompileError:
            if not outside.has_variables:
                raise
            self._build(function, bound, Outside(function.__code__, with_constants=True))
        self._variant = variant

    def _build(self, function: FunctionType, bound: dict[str, Any], outside: Outside) -> None:
        classes = [cls for binding in self._parameters for cls in binding.brings()]
        graph, bindings = CallGraph(function, classes, bound, outside), [*self._parameters, outside]
        kernel = kernel_for(self._name, graph, bindings, list(bound), self._parallel)
        named = bytecode.names(*(unit.code for unit in graph.units))
        for binding in bindings:
            binding.prepare(named)
        self._bindings, self._outside = bindings, outside
        self._varying = [binding for binding in bindings if binding.varies]
        self._adopt(kernel, graph)

    def _adopt(self, kernel: Kernel, graph: CallGraph) -> None:
        classes = graph.classes
        self._moves, self._call, self._graph = -1, kernel.run, graph
        self._reserves = any(verb == "reserve" for verb, _ in kernel.command_kinds)
        kinds = [
            (verb, tuple(classes[n] for n in numbers)) for verb, numbers in kernel.command_kinds
        ]
        self._applier = self._make_applier(self._store, kinds) if kinds else None
        self._buffers, self._doomed = CommandBuffers(1), np.zeros(0, np.uint8)
        if self._random:
            self._shuffle = own_kernel(shuffling.shuffle, "the random order")

    def _point(self) -> None:
        """Write the addresses of storage into the header."""
        store = self._store
        if self._once:
            self._bits_state, self._word_count, cells = {COUNT: 1}, 1, [*ONE_ROW]
        else:
            self._bits = bits = store.bits(self._selector)
            self._bits_state, self._word_count = bits.cells, len(bits.mask)
            self._row_cells = addresses.of_rows(store, bits.summary, bits.mask, None)
            cells = (
                self._listed.cells(store) if self._order and self._listed else self._row_cells[:]
            )
        if self._marks_doomed:
            self._doomed = grown(self._doomed, slots := addresses.slot_count(store))
            marks = address(self._doomed), addresses.of_ids(store), slots
            self._buffers.array[0, command_buffer.DOOMED : command_buffer.SLOT_COUNT + 1] = marks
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
        self._address = addresses.address(self._header)
        self._moves = self._store.moves
