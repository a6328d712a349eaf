"""Enter and exit hooks, called so that they alternate even when they change the world.

Two records make that hold. `enqueued` has the enter hooks not yet called for an entity: if it is
about to exit, they are called first. `leaving` has the exit hooks not yet called for an entity
whose change is still to be made: whoever changes it next finishes that list, and starts no other.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from covey.ecs.storage.shapes import Pick, Picker, Shape
from covey.errors import Failures
from covey.host.stopwatch import running, timed


class Hook:
    __slots__ = ("fn", "keeps", "reset")

    def __init__(self, fn: Callable[..., object], reset: Callable[[], object] | None) -> None:
        self.fn: Callable[..., object] | None = fn
        """None once cancelled."""
        self.reset = reset
        self.keeps: object = None
        """Its subscription, which the behaviour that it ends with holds only weakly."""


class Observer:
    """The hooks of one query, or the start and stop of one class of behaviour.

    Each method bears being called again after an interrupt.
    """

    __slots__ = ("_read", "enqueued", "enters", "exits", "leaving", "selector")

    def __init__(self, selector: Picker, read: Callable[[int], tuple[Any, ...]]) -> None:
        """`read` gives the hooks' arguments for an id."""
        self.selector = selector
        self._read = read
        self.enters: dict[Hook, None] = {}
        self.exits: dict[Hook, None] = {}
        self.enqueued: dict[int, list[Hook]] = {}
        self.leaving: dict[int, list[Hook]] = {}

    def key(self, shape: Shape) -> Pick | None:
        """Return what tells one stay in the query from another; None if the shape is outside."""
        return shape.pick(self.selector)

    def enqueue(self, id: int, hooks: Collection[Hook]) -> None:
        """Note that an entity has entered. Call `flush` once every such note is made."""
        if hooks and id not in self.leaving:
            due = self.enqueued.setdefault(id, [])
            due += [hook for hook in hooks if hook not in due] if due else hooks

    def flush(self, id: int, failures: Failures) -> None:
        hooks = self.enqueued.get(id)
        if hooks is not None:
            self._drain(id, hooks, failures)
            if self.enqueued.get(id) is hooks:
                del self.enqueued[id]

    def leave(self, id: int, begun: list[Observer], failures: Failures) -> None:
        """Call the exit hooks of an entity that matches.

        If this call begins its leaving, the observer joins `begun`, and the caller must end it.
        """
        if id not in self.leaving:
            begun.append(self)
            self.leaving[id] = list(self.exits)
        self.flush(id, failures)
        self._drain(id, self.leaving[id], failures)

    def _drain(self, id: int, hooks: list[Hook], failures: Failures) -> None:
        # A hook that takes the entity out of the query empties this list before it does.
        while hooks:
            if (fn := hooks[0].fn) is None:
                del hooks[0]
                continue
            row = self._read(id)
            try:
                if running:
                    del hooks[0]
                    timed("hook", fn, *row)
                else:
                    del hooks[0]
                    fn(*row)
            except BaseException as error:
                failures.append(error)


class Holding(NamedTuple):
    """Matches the entities that have exactly this class, switched on or not."""

    cls: type

    def pick(self, shape: Shape) -> Pick | None:
        return () if self.cls in shape.classes else None

    def needed(self) -> tuple[type, ...]:
        return (self.cls,)
