"""`Signal`: a way for a component to report without knowing its entity or its listeners."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import islice, takewhile
from operator import attrgetter, is_not
from typing import Any, Generic, TypeVarTuple

from covey.ecs.events.subscriptions import Subscription, notify
from covey.errors import Failures

Ts = TypeVarTuple("Ts")


class Signal(Generic[*Ts]):
    """A list of handlers that take the arguments `Ts`. A copy is unconnected."""

    __slots__ = ("_followers", "_subscriptions")
    __covey_wiring__ = True

    # Unhashable, so that a dataclass refuses `= Signal()`, which all its instances would share.
    __hash__ = None  # type: ignore[assignment]

    def __init__(self) -> None:
        self._subscriptions: dict[Subscription, None] = {}
        self._followers: dict[object, Subscription] = {}
        """For a behaviour that connects in `on_bind`: the first other connection after its own."""

    def connect(self, handler: Callable[[*Ts], object]) -> Subscription:
        """Call `handler` at each emit, after those connected before it."""
        subscription = Subscription(handler, self._subscriptions.pop)
        self._subscriptions[subscription] = None
        self._keep_order(subscription)
        return subscription

    def _keep_order(self, latest: Subscription) -> None:
        """Have what `on_bind` connects again after a load come before what it came before."""
        subscriptions = self._subscriptions
        if latest.binder is None:
            for earlier in takewhile(
                attrgetter("binder"), islice(reversed(subscriptions), 1, None)
            ):
                if self._followers.get(earlier.binder) not in subscriptions:
                    self._followers[earlier.binder] = latest
        elif (follower := self._followers.get(latest.binder)) in subscriptions:
            later = list(takewhile(partial(is_not, follower), reversed(subscriptions)))
            for each in (follower, *reversed(later[1:])):
                subscriptions[each] = subscriptions.pop(each)

    def emit(self, *args: *Ts) -> None:
        """Call the handlers connected now. If one raises, the rest are still called."""
        if self._subscriptions:
            failures: list[BaseException] = []
            notify(tuple(self._subscriptions), args, failures)
            if failures:
                Failures(failures).propagate()

    def __deepcopy__(self, memo: object) -> Signal[*Ts]:
        return type(self)()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def __repr__(self) -> str:
        return f"<Signal, {len(self._subscriptions)} connected>"
