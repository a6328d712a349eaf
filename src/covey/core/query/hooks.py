"""Enter and exit hooks, called so that they alternate even when they change the world.

Two records make that hold. `enqueued` has the enter hooks not yet called for an entity: if it is
about to exit, they are called first. `leaving` has the exit hooks not yet called for an entity
whose change is still to be made: whoever changes it next finishes that list, and starts no other.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from covey.core.components.classes import Owned
from covey.core.errors import CoveyTypeError, Failures
from covey.core.events.subscriptions import Subscription
from covey.core.query.rows import Row, RowReader
from covey.core.query.selector import Selector
from covey.core.storage.shapes import Pick, Picker, Shape
from covey.core.storage.slots import SLOT_MASK

if TYPE_CHECKING:
    from covey.core.entities.store import Store


class Hook:
    __slots__ = ("fn", "reset", "subscription")

    def __init__(self, fn: Callable[..., object], reset: Callable[[], object] | None) -> None:
        self.fn: Callable[..., object] | None = fn
        """None once cancelled."""
        self.reset = reset
        self.subscription: Subscription | None = None
        """Kept alive here, since the behaviour that it ends with holds it weakly."""


class Observer:
    """The hooks of one query, or the start and stop of one class of behaviour."""

    __slots__ = ("_read", "_store", "enqueued", "enters", "exits", "leaving", "selector")

    def __init__(self, store: Store, selector: Picker, read: Callable[[int], Row]) -> None:
        self._store = store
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
            self.enqueued.setdefault(id, []).extend(hooks)

    def flush(self, id: int, failures: Failures) -> None:
        hooks = self.enqueued.get(id)
        if hooks is not None:
            self._drain(id, hooks, failures)
            if self.enqueued.get(id) is hooks:
                del self.enqueued[id]

    def leave(self, id: int, failures: Failures) -> bool:
        """Call the exit hooks of an entity that matches.

        Return whether this call began its leaving, and so must end it by clearing `leaving`.
        """
        began = id not in self.leaving
        if began:
            self.leaving[id] = list(self.exits)
        self.flush(id, failures)
        self._drain(id, self.leaving[id], failures)
        return began

    def announce(self, ids: Iterable[int], hooks: list[Hook], failures: Failures) -> None:
        """Call enter hooks for entities that match already."""
        for id in ids:
            self.enqueue(id, hooks)
        for id in ids:
            self.flush(id, failures)

    def _drain(self, id: int, hooks: list[Hook], failures: Failures) -> None:
        # A hook that takes the entity out of the query empties this list before it does.
        while hooks:
            fn = hooks.pop(0).fn
            if fn is not None:
                row = self._read(id & SLOT_MASK)
                self._store.hooks_running += 1
                failures.call(fn, *row)
                self._store.hooks_running -= 1


class _Holding(NamedTuple):
    """Matches the entities that have exactly this class, switched on or not."""

    cls: type

    def pick(self, shape: Shape) -> Pick | None:
        return () if self.cls in shape.classes else None


def life_cycle_observer(store: Store, cls: type[Owned]) -> Observer:
    observer = Observer(store, _Holding(cls), lambda slot: (store.parts[store.id_at[slot]][cls],))
    observer.enters[Hook(cls._covey_arrive, None)] = None
    observer.exits[Hook(cls._covey_leave, None)] = None
    return observer


def subscribe(
    store: Store, selector: Selector, fn: Callable[..., object], *, entering: bool, reset: Any
) -> Subscription:
    """Add a hook to a query. An enter hook is called at once for the rows already there."""
    if reset is not None and not callable(reset):
        raise CoveyTypeError(f"reset must be callable, but got {reset!r}. Pass it uncalled.")
    observer = store.observers.get(selector) or Observer(
        store, selector.decisive(), RowReader(store, selector).arguments
    )
    hook = Hook(fn, reset)
    hooks = observer.enters if entering else observer.exits

    def remove(subscription: Subscription) -> None:
        hook.fn = hook.reset = hook.subscription = None
        del hooks[hook]
        if not (observer.enters or observer.exits or observer.enqueued or observer.leaving):
            del store.observers[selector]
            store.shapes.forget_edges()

    hook.subscription = subscription = Subscription(fn, remove)
    hooks[hook] = None
    if selector not in store.observers:
        store.observers[selector] = observer
        store.shapes.forget_edges()
    if entering:
        failures = Failures()
        observer.announce(store.matching_ids(observer.selector), [hook], failures)
        if failures:
            subscription.cancel()  # The caller gets an exception, and so no way to cancel it.
        failures.propagate()
    return subscription


def resettable(store: Store) -> list[tuple[Observer, Hook]]:
    """Return the enter hooks that have a `reset`."""
    observers = store.observers.values()
    return [
        (observer, hook)
        for observer in observers
        for hook in observer.enters
        if hook.reset is not None
    ]


def replay_rows(store: Store, hooks: list[tuple[Observer, Hook]], failures: Failures) -> None:
    """Call each hook's `reset`, then the hook for every row: the world's contents are new."""
    for observer, hook in hooks:
        if hook.reset is not None:
            failures.call(hook.reset)
            observer.announce(store.matching_ids(observer.selector), [hook], failures)
