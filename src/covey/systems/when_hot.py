"""Covey's own per-entity systems: Python while that is cheap, and compiled once it pays.

As with a `Loop`, such a system must give the same bits on both sides, so it is not for users.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import NamedTuple, TypeVar

from covey.compiler.marker import Options, compiled, options_of
from covey.core.entities.store import Store
from covey.core.resources import ResourceTable
from covey.systems.native import NativeRunner
from covey.systems.parameters.base import Context
from covey.systems.runner import PlainRunner
from covey.systems.signature import Signature, read_signature
from covey.toolchain.loops import Switch

F = TypeVar("F", bound=Callable[..., object])

STALL_SECONDS = 1 / 30
"""A run that takes longer spoils play, and would make a handle for each of its many rows."""

_MARK = "__covey_when_hot__"


class Marking(NamedTuple):
    switch: Switch[bool]
    row_seconds: float


def when_hot(row_seconds: float, resources: tuple[object, ...] = ()) -> Callable[[F], F]:
    """In place of `@compiled`. Give what a row takes as Python, and a sample of each `Res`."""

    def mark(fn: F) -> F:
        switch = Switch(f"{fn.__module__}.{fn.__name__}", partial(_compile_apart, fn, resources))
        setattr(fn, _MARK, Marking(switch, row_seconds))
        return compiled(fn)

    return mark


def marking(fn: object) -> Marking | None:
    found = getattr(fn, _MARK, None)
    return found if isinstance(found, Marking) else None


def is_users_compiled(fn: object) -> bool:
    return options_of(fn) is not None and marking(fn) is None


class SwitchingRunner:
    """Runs a system by `plain` until its switch has the machine code, and then by `native`."""

    def __init__(
        self,
        marking: Marking,
        plain: PlainRunner,
        native: NativeRunner,
        store: Store,
        signature: Signature,
    ) -> None:
        assert signature.selector is not None
        self._switch, self._row_seconds = marking
        self._plain, self._native = plain, native
        self._store, self._rows = store, signature.selector.decisive()
        self._was_plain = False

    def prepare(self) -> None:
        # Before play, waiting stalls nothing.
        if seconds := self._store.bits(self._rows).count * self._row_seconds:
            self._switch.expect(seconds, stall=0.0)
            if self._switch.current():
                self._native.prepare()

    def run(self, dt: float) -> None:
        switch = self._switch
        if not switch.current():
            switch.expect(self._store.bits(self._rows).count * self._row_seconds, STALL_SECONDS)
            if not switch.current():
                self._was_plain, began = True, perf_counter()
                self._plain.run(dt)
                return switch.charge(began)
        if self._was_plain:
            self._was_plain = False
            self._plain.release()
        self._native.run(dt)


def _compile_apart(fn: Callable[..., object], resources: tuple[object, ...]) -> bool:
    """Put a system's code in the cache, by way of an empty store: any thread may do that."""
    table = ResourceTable()
    table.values.update({type(sample): sample for sample in resources})
    context, name = Context(Store(None), table, parallel=False), f"kit.{fn.__name__}"
    NativeRunner(fn, name, Options(), read_signature(fn, name, context), context, None).prepare()
    return True
