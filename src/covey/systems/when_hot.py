"""Covey's own per-entity systems: Python while that is cheap, and compiled once it pays.

As with a `Loop`, such a system must give the same bits on both sides, so it is not for users.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from covey.compiler.marker import Options, compiled, options_of
from covey.ecs.entities.store import Store
from covey.ecs.resources import ResourceTable
from covey.systems.parameters.base import Context
from covey.systems.runner import NativeRunner, WhenHot
from covey.systems.signature import read_signature
from covey.toolchain.loops import Switch

F = TypeVar("F", bound=Callable[..., object])

_MARK = "__covey_when_hot__"


def when_hot(row_seconds: float, resources: tuple[object, ...] = ()) -> Callable[[F], F]:
    """In place of `@compiled`. Give what a row takes as Python, and a sample of each `Res`."""

    def mark(fn: F) -> F:
        switch = Switch(f"{fn.__module__}.{fn.__name__}", partial(_compile_apart, fn, resources))
        setattr(fn, _MARK, WhenHot(switch, row_seconds))
        return compiled(fn)

    return mark


def marking(fn: object) -> WhenHot | None:
    found = getattr(fn, _MARK, None)
    return found if isinstance(found, WhenHot) else None


def is_users_compiled(fn: object) -> bool:
    return options_of(fn) is not None and marking(fn) is None


def _compile_apart(fn: Callable[..., object], resources: tuple[object, ...]) -> bool:
    """Put a system's code in the cache, by way of an empty store: any thread may do that."""
    table = ResourceTable()
    table.values.update({type(sample): sample for sample in resources})
    context, name = Context(Store(None), table, parallel=False), f"kit.{fn.__name__}"
    NativeRunner(fn, name, Options(), read_signature(fn, name, context), context, None).prepare()
    return True
