"""`on_enter` and `on_exit`: a query's hooks. Storage calls them, through an `Observer`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from covey.ecs.components.relation import rules_of
from covey.ecs.entities.store import Store
from covey.ecs.events.subscriptions import Subscription
from covey.ecs.query.rows import RowReader
from covey.ecs.query.selector import Selector
from covey.ecs.storage import changes
from covey.ecs.storage.observers import Hook, Observer
from covey.errors import CoveyTypeError, Failures


def subscribe(
    store: Store, selector: Selector, fn: Callable[..., object], *, entering: bool, reset: Any
) -> Subscription:
    """Add a hook to a query. An enter hook is called at once for the rows already there."""
    if reset is not None and not callable(reset):
        raise CoveyTypeError(f"reset must be callable, but got {reset!r}. Pass it uncalled.")
    observer = store.observer(selector) or Observer(
        selector.decisive(), RowReader(store, selector).arguments
    )
    hook = Hook(fn, reset)
    hooks = observer.enters if entering else observer.exits
    tables = [store.links.table(cls, "") for cls in selector.filter.classes() if rules_of(cls)]

    def remove(subscription: Subscription) -> None:
        hook.fn = hook.reset = hook.keeps = None
        hooks.pop(hook, None)
        for table in tables:
            table.listen(-1)
        idle = not (observer.enters or observer.exits or observer.enqueued or observer.leaving)
        if idle and store.observer(selector) is observer:
            store.drop_observer(selector)

    hook.keeps = subscription = Subscription(fn, remove)
    for table in tables:
        table.listen(1)
    if store.observer(selector) is None:
        store.add_observer(selector, observer)
    hooks[hook] = None
    if entering:
        failures = Failures()
        changes.announce(store, observer, hook, failures)
        if failures:
            subscription.cancel()  # The caller gets an exception, and so no way to cancel it.
        failures.propagate()
    return subscription


def resettable(store: Store) -> list[tuple[Observer, Hook]]:
    """Return the enter hooks that have a `reset`."""
    return [
        (each, hook)
        for each in store.all_observers()
        for hook in each.enters
        if hook.reset is not None
    ]


def replay_rows(store: Store, observer: Observer, hook: Hook) -> None:
    """Call a hook's `reset`, then the hook for every row: the world's contents are new."""
    if hook.reset is not None:
        failures = Failures()
        failures.call(hook.reset)
        changes.announce(store, observer, hook, failures)
        failures.propagate()
