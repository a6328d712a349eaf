"""`Signal`: a way for a component to report without knowing its entity or its listeners."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVarTuple

from covey.core.errors import Failures
from covey.core.events.subscriptions import Subscription, notify

Ts = TypeVarTuple("Ts")


class Signal(Generic[*Ts]):
    """A list of handlers that take the arguments `Ts`. Copies and saves are unconnected."""

    __slots__ = ("_subscriptions",)

    # Unhashable, so that a dataclass refuses `= Signal()`, which all its instances would share.
    __hash__ = None  # type: ignore[assignment]

    def __init__(self) -> None:
        self._subscriptions: dict[Subscription, None] = {}

    def connect(self, handler: Callable[[*Ts], object]) -> Subscription:
        """Call `handler` at each emit, after those connected before it."""
        subscription = Subscription(handler, self._subscriptions.pop)
        self._subscriptions[subscription] = None
        return subscription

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
