"""A `Near` in a compiled system: captures the neighbours before each run."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from covey.compiler import threads
from covey.compiler.bindings import Binding, Effects
from covey.compiler.kernel import SOURCES
from covey.core.components.packed import Layout, layout_of
from covey.core.host.environment import thread_count
from covey.core.storage import addresses
from covey.core.storage.bits import Bits
from covey.spatial import build, native, search
from covey.spatial.index import room_for
from covey.spatial.neighbourhood import READ_ONLY, Neighbourhood
from covey.systems.parameters.base import Parameter
from covey.systems.parameters.near_cells import LAST_SLOT

if TYPE_CHECKING:
    from covey.compiler.jit.loop import Loop

_OUTGROWS_CACHE = 20_000
"""With fewer neighbours than this, one call of machine code captures them. With more, NumPy does,
on several threads if the system is parallel, and searches look ahead."""


class NearBinding(Binding):
    """Its one cell is the address of those named in `near_cells`."""

    width = 1
    every_run = True

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter.name, parameter.classes)
        self._store = parameter.context.store
        self._share = _share if parameter.context.parallel else None
        self._neighbourhood = Neighbourhood(self._store, parameter.classes, parameter.filter)
        self.index = self._neighbourhood.index
        """What the last call of `cells` captured."""
        self._layouts = tuple(filter(None, map(layout_of, self.classes)))
        self._bits: Bits
        self._moves = -1
        self._room = range(0)
        """The counts that machine code can capture with the cells as they are."""

    def prepare(self, names: set[str]) -> None:
        self._functions, self._capture = functions_for(names), _capture(self._layouts)
        self._moves = -1
        if self._store.bits(self._neighbourhood.selector).count >= _OUTGROWS_CACHE:
            native.address(search.expect)

    def cells(self) -> Sequence[int]:
        store = self._store
        if self._moves != store.moves or self._bits.count not in self._room:
            self._moves, self._bits = -1, store.bits(self._neighbourhood.selector)
            count = self._bits.count
            if count >= _OUTGROWS_CACHE or not self._capture:
                self._room = range(0)
                self._neighbourhood.capture(self._share, lasting=False)
                self._point(self._neighbourhood.records, count >= _OUTGROWS_CACHE)
                return (self._address,)
            if count not in self._room:
                self._room, room = range(0), self.index.reserve(count)
                self._copies = [np.empty(room.stop, layout.dtype) for layout in self._layouts]
                self._room = range(room.start, min(room.stop, _OUTGROWS_CACHE))
            self._point(self._copies, False)
            self._moves = store.moves
        assert self._capture
        count = self._bits.count
        self.index.count = self._capture(self._address, count, *room_for(count))
        return (self._address,)

    def _point(self, copies: Sequence[np.ndarray], look_ahead: bool) -> None:
        store, index = self._store, self.index
        cells = [
            index.address,
            *self._functions,
            native.address(search.expect) if look_ahead else 0,
        ]
        cells += index.addresses_of("order", "ids")
        cells.append(addresses.slot_count(store) - 1 if look_ahead else 0)
        cells += addresses.of_mask(store, self._neighbourhood.selector), addresses.of_ids(store)
        for cls, records in zip(self.classes, copies, strict=True):
            cells += addresses.address(records), *addresses.of_pool(store, cls)
        self._cells = np.array(cells, np.int64)
        self._address = addresses.address(self._cells)

    def commutes(self, effects: Effects, classes: list[type]) -> bool:
        return True

    def crowd(self) -> tuple[Any, Any] | None:
        if self._room:  # Few enough to stay in the cache.
            return None
        self._cells[LAST_SLOT] = 0  # Looking ahead goes by slot.
        return self._neighbourhood.selector, self.index.ids.take(self.index.order)

    def argument(self, loop: Loop, at: int) -> str:
        from covey.systems.parameters.jit.near import NearType

        kind = NearType([loop.build.record(cls, READ_ONLY) for cls in self.classes])
        return loop.handle(self.name, kind, f"load(header, {at})")


def functions_for(names: set[str]) -> list[int]:
    """The cells from BUILD to NEAREST. Only what a system with these names can call is loaded."""
    searches = {"within": search.within, "nearest": search.nearest}
    called = [native.address(kernel) if name in names else 0 for name, kernel in searches.items()]
    return [native.address(build.build), *called]


def _share(work: Callable[[int], None], jobs: int) -> None:
    threads.spread(work, jobs, min(thread_count(), jobs))


@functools.lru_cache(maxsize=256)
def _capture(layouts: tuple[Layout, ...]) -> Callable[[int, int, int, int], int] | None:
    """`jit.capture` for these classes; None if machine code cannot read such a position."""
    from covey.toolchain import cache

    def compile() -> cache.MachineCode:
        from covey.systems.parameters.jit.capture import compile_capture

        return compile_capture(layouts, key)

    if any(layouts[0].dtype[name] in (np.float16, np.uint64) for name in "xy"):
        return None
    sizes = [layout.dtype.itemsize for layout in layouts]
    key = "capture_" + cache.key_for(SOURCES, layouts[0].dtype.descr, sizes)[:24]
    function: Callable[..., int] = cache.fetch(key, "the neighbour search", compile).function()
    return function
