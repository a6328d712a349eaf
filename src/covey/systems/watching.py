"""Running a system between the two comparisons of each `changed=` that it has."""

from __future__ import annotations

from dataclasses import replace

from covey.compiler.row_order import RowOrder
from covey.systems.changed.watch import NO_ROWS, OWN_ROWS
from covey.systems.native import NativeRunner
from covey.systems.parameters.base import Context
from covey.systems.parameters.commands import CommandsParameter
from covey.systems.runner import PlainRunner
from covey.systems.signature import Signature


def keeping_to_changed(order: RowOrder | None, context: Context) -> RowOrder | None:
    """Return the same order over the rows that are due, if the system's own are watched."""
    watch = context.watches.get(OWN_ROWS)
    return order if watch is None else replace(order or RowOrder(), narrow=lambda: watch.slots)


class WatchingRunner:
    """A run that raises has not ended: its rows are due again, with what it wrote."""

    def __init__(
        self, inner: PlainRunner | NativeRunner, signature: Signature, context: Context
    ) -> None:
        self._inner = inner
        self._watches = list(context.watches.values())
        self._own = own = context.watches.get(OWN_ROWS)
        # The second comparison is half the cost, and needless if no other row can be written.
        self._confined = isinstance(inner, NativeRunner) and not any(
            isinstance(each, CommandsParameter)
            or (each.selects and own is not None and any(map(own.watches, each.classes)))
            for each in signature.parameters
        )

    def prepare(self) -> None:
        self._inner.prepare()

    def run(self, dt: float) -> None:
        own = self._own
        try:
            for watch in self._watches:
                watch.begin()
            self._inner.run(dt)
            idle = own is not None and not len(own.slots)
            for watch in self._watches:
                watch.end(confined=self._confined or idle)
        finally:
            for watch in self._watches:
                watch.slots = watch.ids = NO_ROWS
