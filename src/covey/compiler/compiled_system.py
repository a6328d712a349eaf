"""One compiled system in one world: picks its kernel, fills the header, and runs it."""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from covey.compiler import threads, validation
from covey.compiler.bindings import Binding, Unusable
from covey.compiler.call_graph import CallGraph
from covey.compiler.command_buffer import CommandBuffers, CommandList, row_dtype
from covey.compiler.kernel import Kernel, kernel_for
from covey.compiler.marker import Options
from covey.compiler.translation import translated
from covey.core.components.packed import layout_of
from covey.core.host.environment import thread_count
from covey.core.reflect import bytecode
from covey.core.storage import addresses

if TYPE_CHECKING:
    from covey.core.entities.store import Store
    from covey.core.query.selector import Selector

_WORTH_THREADS = 200e-6
"""Seconds of work below which waking another thread costs more than it saves."""
_CHUNK_SECONDS = 50e-6
_CHUNKS_A_THREAD = 16


class CompiledSystem:
    """A system's machine code, bound to a world. Nothing is compiled until it is needed."""

    def __init__(
        self,
        fn: Callable[..., object],
        name: str,
        options: Options,
        bindings: list[Binding],
        rows: Selector,
        store: Store,
    ) -> None:
        self._fn, self._name, self._parallel = fn, name, options.parallel
        self._bindings, self._selector, self._store = bindings, rows, store
        self._varying = [binding for binding in bindings if binding.varies]
        self._finishing = [binding for binding in bindings if binding.finishes]
        self._stale = True
        self._kernel: Kernel | None = None
        self._variants: dict[object, tuple[Kernel, CallGraph]] = {}
        self._variant: object = None
        self._moves = -1
        self._row_seconds = _WORTH_THREADS / 1024  # Until a run has been timed.

    def compile(self) -> None:
        """Compile now, unless that must wait for a parameter whose type is not known yet."""
        if all(binding.is_known() for binding in self._varying):
            self._choose_kernel()

    def run(self, dt: float, next_key: Callable[[], int] | None) -> CommandList | None:
        """Run over every row; return the commands given, if any. `next_key` gives the `key`."""
        for binding in self._varying:
            if binding.is_stale():
                self._stale = True
        if self._stale:
            self._rebind()
        if self._moves != self._store.moves:
            self._point()
        key = next_key() if next_key else 0
        rows = self._bits.count
        if not rows:
            return None
        if self._live:
            for binding, start in self._live:
                self._header[start : start + binding.width] = binding.cells()
            if self._moves != self._store.moves:
                self._point()
        key -= key >> 63 << 64  # As a signed number.
        if self._buffers:
            self._buffers.clear()
        try:
            if self._parallel:
                self._run_spread(rows, dt, key)
            else:
                self._run_words(0, self._word_count, 0, dt, key)
        finally:
            for binding in self._finishing:
                binding.finish()
        return self._buffers.take() if self._buffers else None

    def _run_words(self, start: int, stop: int, chunk: int, dt: float, key: int) -> None:
        try:
            return self._call(self._address, start, stop, self._buffer_addresses[chunk], dt, key)
        except BaseException as caught:
            error = translated(caught, self._graph, self._bindings)
        raise error

    def _run_spread(self, rows: int, dt: float, key: int) -> None:
        words, expected = self._word_count, rows * self._row_seconds
        workers = min(thread_count(), words) if expected >= _WORTH_THREADS else 1
        chunks = min(words, workers * _CHUNKS_A_THREAD, int(expected / _CHUNK_SECONDS))
        chunks = chunks if workers > 1 else 1
        if chunks > len(self._buffer_addresses):
            self._make_buffers(workers * _CHUNKS_A_THREAD)
        seconds = [0.0] * chunks

        def work(chunk: int) -> None:
            began = perf_counter()
            self._run_words(words * chunk // chunks, words * (chunk + 1) // chunks, chunk, dt, key)
            seconds[chunk] = perf_counter() - began

        if chunks == 1:
            work(0)
        else:
            threads.spread(work, chunks, min(workers, chunks))
        self._row_seconds = sum(seconds) / rows

    def _rebind(self) -> None:
        """Choose the kernel for what the varying parameters hold, and write their cells."""
        self._choose_kernel()
        for binding in self._varying:
            binding.require()
        if self._moves == self._store.moves:  # Otherwise the whole header is about to be written.
            start = addresses.ROWS_WIDTH
            for binding in self._bindings:
                if binding.varies:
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
        self._kernel, self._graph = self._variants[variant]
        self._moves, self._call = -1, self._kernel.run
        self._make_buffers(1)
        self._variant = variant

    def _make_buffers(self, count: int) -> None:
        assert self._kernel is not None
        kinds = []
        for verb, indexes in self._kernel.command_kinds:
            classes = tuple(self._graph.classes[index] for index in indexes)
            carried = classes if verb in ("spawn", "add", "emit") else ()
            layouts = [layout for layout in map(layout_of, carried) if layout]
            kinds.append((verb, classes, row_dtype([layout.dtype for layout in layouts])))
        made = CommandBuffers(count, kinds) if kinds else None
        self._buffers, self._buffer_addresses = made, made.addresses if made else [0] * count

    def _point(self) -> None:
        """Write the addresses of storage into the header."""
        self._rows = rows = addresses.Rows(self._store, self._selector)
        self._bits, cells = rows.bits, list(rows.cells)
        live = []
        for binding in self._bindings:
            if binding.every_run:
                live.append((binding, len(cells)))
                kept = self._header[len(cells) :][: binding.width] if self._moves >= 0 else None
                cells += [0] * binding.width if kept is None else kept.tolist()
            else:
                cells += binding.cells()
        self._live = live
        self._header: np.ndarray[Any, Any] = np.array(cells, np.int64)
        self._address, self._word_count = addresses.address(self._header), len(rows.words)
        self._moves = self._store.moves
