"""Subscriptions, and how they come to end with the behaviour that made them."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from covey.ecs.components.classes import Owned, last_owner, owner_of, wiring
from covey.errors import CoveyTypeError
from covey.host.stopwatch import running, timed
from covey.values.hints import behind_partials, is_coroutine

binding: ContextVar[Owned | None] = ContextVar("binding", default=None)
"""The behaviour whose `on_bind` is running. Not on the world, because a Signal knows no world."""


def while_binding(behaviour: Owned | None, work: Callable[..., object], *args: Any) -> None:
    """Call `work`. The subscriptions that it makes end with `behaviour`."""
    outer = binding.get()
    try:
        binding.set(behaviour)
        work(*args)
        binding.set(outer)
    except BaseException:
        binding.set(outer)
        raise


class Subscription:
    """What `on`, `connect` and the hooks return: keep it to cancel the handler later."""

    # That list must hold the subscription itself: the behaviours that it ends with do so weakly.
    __slots__ = ("__weakref__", "_handler", "_owners", "_remove", "binder")
    __covey_wiring__ = True

    def __init__(
        self, handler: Callable[..., object], remove: Callable[[Subscription], object]
    ) -> None:
        if not callable(handler):
            raise CoveyTypeError(
                f"A handler must be callable, but got {handler!r}. Pass the function, uncalled."
            )
        self._handler: Callable[..., object] | None = handler
        self._remove: Callable[[Subscription], object] | None = remove
        handler = behind_partials(handler)
        if is_coroutine(handler):
            raise CoveyTypeError(
                f"The handler {handler!r} is a generator or async, so calling it would run none "
                "of its body. Make it a plain function."
            )
        receiver, binder = getattr(handler, "__self__", None), binding.get()
        # The entity and class of the behaviour whose `on_bind` made it, and will make it again.
        self.binder = None if binder is None else (last_owner(binder), type(binder))
        owners = (receiver,) if receiver is binder else (receiver, binder)
        self._owners = tuple(owner for owner in owners if isinstance(owner, Owned))
        for owner in self._owners:
            held = _held_by(owner)
            # A callback in Python would swallow a Ctrl-C that came while it ran.
            held.add(weakref.ref(self, held.discard))

    def cancel(self) -> None:
        """Stop calling the handler, at once, even in the middle of an emit. Harmless to repeat."""
        remove, self._remove, self._handler = self._remove, None, None
        if remove is not None:
            remove(self)
            for owner in self._owners:
                _held_by(owner).discard(weakref.ref(self))
            self._owners = ()

    def __deepcopy__(self, memo: object) -> Subscription:
        return self


_Held = set[weakref.ref[Subscription]]


def _held_by(owner: Owned) -> _Held:
    """Return a behaviour's subscriptions. Weakly, so that those of a dropped Signal go with it."""
    kept = wiring(owner, "_covey_subscriptions")
    if kept is None or kept[0] != id(owner):  # The `copy` module gives a copy its original's.
        kept = (id(owner), set())
        object.__setattr__(owner, "_covey_subscriptions", kept)
    held: _Held = kept[1]
    return held


def notify(
    subscriptions: tuple[Subscription, ...], args: tuple[Any, ...], failures: list[BaseException]
) -> None:
    """Call the handlers that are still subscribed, and whose behaviours are not switched off."""
    for subscription in subscriptions:
        handler = subscription._handler
        if handler is None or (subscription._owners and any(map(_rests, subscription._owners))):
            continue
        try:
            if running:
                timed("handler", handler, *args)
            else:
                handler(*args)
        except BaseException as error:
            failures.append(error)


def _rests(behaviour: Owned) -> bool:
    entity = owner_of(behaviour)
    return entity is not None and not entity.is_enabled(type(behaviour))


def end_subscriptions(owner: Owned, *, rebinding: bool = False) -> None:
    """Cancel a behaviour's subscriptions; when `rebinding`, only those that `on_bind` made."""
    if wiring(owner, "_covey_subscriptions") is not None:
        for ref in list(_held_by(owner)):
            if (subscription := ref()) is not None and (subscription.binder or not rebinding):
                subscription.cancel()


def lasting_handler(subscription: Subscription) -> Callable[..., object] | None:
    """Return its handler, unless it has ended or ends with a behaviour."""
    return None if subscription._owners else subscription._handler


def ended_subscription() -> Subscription:
    subscription = object.__new__(Subscription)
    subscription._handler, subscription._remove, subscription._owners = None, None, ()
    subscription.binder = None
    return subscription
