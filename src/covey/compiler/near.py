"""Feeds a compiled system's `Near`: captures the neighbours before each run, and says where."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from covey.compiler import threads
from covey.compiler.bindings import Binding
from covey.compiler.spec import Parameter
from covey.core.host.environment import thread_count
from covey.spatial import native, search
from covey.spatial.neighbourhood import READ_ONLY, Neighbourhood

if TYPE_CHECKING:
    from covey.compiler.jit.calls import Build
    from covey.core.entities.store import Store

# The header cells: the index and three C functions; the first class's pool, for looking ahead; and
# the captured arrays, of which there is one for each class from RECORDS on.
INDEX, WITHIN, NEAREST, EXPECT, LAST_SLOT, TABLE, DATA, ORDER, IDS, RECORDS = range(10)

_OUTGROWS_CACHE = 20_000
"""With fewer neighbours than this, looking ahead gains nothing, and a LAST_SLOT of 0 says so."""


def _share(work: Callable[[int], None], jobs: int) -> None:
    threads.spread(work, jobs, min(thread_count(), jobs))


class NearBinding(Binding):
    every_run = True
    parallel = False
    """Whether the system is parallel, so that the capture may use threads too."""

    def __init__(self, parameter: Parameter, store: Store) -> None:
        super().__init__(parameter, store)
        self.width = RECORDS + len(parameter.classes)
        self._neighbourhood = Neighbourhood(store, parameter.classes, parameter.filter)
        native.load_for_near()
        self._functions = list(map(native.address, (search.within, search.nearest, search.expect)))

    def cells(self) -> Sequence[int]:
        self._neighbourhood.capture(_share if self.parallel else None, lasting=False)
        index = self._neighbourhood.index
        pool = self.store.pool(self.parameter.classes[0])
        last_slot = len(self.store.ids) - 1 if index.count >= _OUTGROWS_CACHE else 0
        arrays = (pool.table, pool.data, index.order, index.ids, *self._neighbourhood.records)
        return [
            index.address,
            *self._functions,
            last_slot,
            *(array.ctypes.data for array in arrays),
        ]

    def numba_type(self, build: Build) -> Any:
        from covey.compiler.jit.near import NearType

        return NearType([build.record(cls, readonly=READ_ONLY) for cls in self.parameter.classes])
