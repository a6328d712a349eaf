"""Events: handlers on the world and on entities, and the mailboxes that systems read."""

from __future__ import annotations

from collections.abc import Callable, Collection
from itertools import count
from typing import Any

from covey.ecs.components.classes import check_class, check_instance, matches
from covey.ecs.components.namesakes import check_listeners
from covey.ecs.components.packed import layout_of
from covey.ecs.events.subscriptions import (
    Subscription,
    binding,
    lasting_handler,
    notify,
    while_binding,
)
from covey.ecs.storage.sections import SectionState
from covey.ecs.storage.side_tables import SideTable
from covey.errors import Failures


class Listeners:
    """The handlers of the world, or of one entity."""

    __slots__ = ("_by_class", "_routes", "_serial", "ended")

    def __init__(self) -> None:
        self._by_class: dict[type, dict[Subscription, int]] = {}
        self._routes: dict[type, tuple[Subscription, ...]] = {}
        self._serial = count()
        self.ended: list[tuple[type, Subscription, Callable[..., object]]] = []
        """The handlers that ended with their entity, which a load or restore may bring back."""

    def add(self, cls: type, handler: Callable[[Any], object]) -> Subscription:
        return self._subscribe(cls, Subscription.__new__(Subscription), handler)

    def _subscribe(
        self, cls: type, made: Subscription, handler: Callable[..., object]
    ) -> Subscription:
        def remove(subscription: Subscription) -> None:
            del self._by_class[cls][subscription]
            self._reroute(cls)

        Subscription.__init__(made, handler, remove)
        self._reroute(cls)
        self._by_class.setdefault(cls, {})[made] = next(self._serial)
        return made

    def route(self, cls: type) -> tuple[Subscription, ...]:
        """Return the subscriptions that an event of this class reaches, in the order added."""
        route = self._routes.get(cls)
        if route is None:
            found: dict[Subscription, int] = {}
            for base, subscriptions in self._by_class.items():
                if matches(cls, base):
                    found.update(subscriptions)
            waiting = (base for base, subscriptions in self._by_class.items() if subscriptions)
            check_listeners(cls, waiting, "a handler")
            route = self._routes[cls] = tuple(sorted(found, key=found.__getitem__))
        return route

    def ranks(self) -> list[int]:
        """Return where the ordinary handlers stand among those that `on_bind` made.

        A load subscribes the behaviours' handlers anew, and keeps the others. To put them back in
        one order, each of the others is given the number of behaviours' handlers before it.
        """
        others = [n for n, (_, each) in enumerate(self._in_order()) if not each.binder]
        return [rank - number for number, rank in enumerate(others)]

    def arrange(self, ranks: list[int]) -> None:
        """Put the handlers back as `ranks` found them, after behaviours have subscribed anew."""
        every = self._in_order()
        order = [pair for pair in every if pair[1].binder]
        for number, pair in enumerate(pair for pair in every if not pair[1].binder):
            order.insert(ranks[number] + number if number < len(ranks) else len(order), pair)
        for cls, subscription in order:
            self._by_class[cls][subscription] = next(self._serial)
        self._routes.clear()

    def _in_order(self) -> list[tuple[type, Subscription]]:
        found = {n: (cls, s) for cls, each in self._by_class.items() for s, n in each.items()}
        return [found[serial] for serial in sorted(found)]

    def end(self) -> None:
        """Cancel them all, and remember those that belong to no behaviour."""
        for cls, subscription in self._in_order():
            if (handler := lasting_handler(subscription)) is not None:
                self.ended.append((cls, subscription, handler))
            subscription.cancel()

    def resume(self) -> None:
        for each in self.ended:
            while_binding(None, self._subscribe, *each)
        self.ended = []

    def _reroute(self, base: type) -> None:
        for cls in [cls for cls in self._routes if matches(cls, base)]:
            del self._routes[cls]


class Mailbox:
    """The events of one class that one system has yet to read."""

    __slots__ = ("cls", "stale", "unread")

    def __init__(self, cls: type) -> None:
        self.cls = cls
        self.unread: list[Any] = []
        self.stale = 0
        """For a render system: how many of those belong to a step that has ended."""


def as_event(event: object) -> object:
    """Return the object to deliver, or raise if `event` is a slip."""
    check_instance(event, "an event")
    layout = layout_of(type(event))
    return layout.copy(event) if layout and type(event) is not layout.cls else event


class Bus(SideTable):
    """Delivers one world's events. Nothing is kept unless a system has a mailbox for it."""

    section = "handlers"

    def __init__(
        self,
        has_side_data: set[int],
        alive: Callable[[int], bool],
        ancestors: Callable[[int], list[int]],
    ) -> None:
        super().__init__(has_side_data)
        self._alive, self._ancestors = alive, ancestors
        self.listeners = Listeners()
        self.by_entity: dict[int, Listeners] = {}
        self._mailboxes: list[Mailbox] = []
        self._routes: dict[type, list[Mailbox]] = {}
        self.depth = 0
        """How many emits and steps are under way: 0 means that a caller is outside."""
        self.tap: Callable[[object, int, bool], None] | None = None
        """Takes over each emit from outside: gets the event, entity id (or 0) and `bubble`."""
        self.call_tap: Callable[[tuple[object, ...]], None] | None = None

    def subscribe(self, cls: object, handler: Callable[[Any], object], id: int = 0) -> Subscription:
        checked = check_class(cls, "on()")
        if not id:
            return self.listeners.add(checked, handler)
        if id not in self.by_entity:
            self.has_side_data.add(id)
            self.by_entity[id] = Listeners()
        return self.by_entity[id].add(checked, handler)

    def forget(self, id: int) -> None:
        """End the handlers of an entity."""
        if id in self.by_entity:
            self.by_entity[id].end()
            del self.by_entity[id]

    def resume(self, id: int, listeners: Listeners) -> None:
        """Give an entity that is back the handlers that ended with it, in place of any others."""
        if self.by_entity.get(id) is not listeners:
            self.forget(id)
        self.has_side_data.add(id)
        self.by_entity[id] = listeners
        listeners.resume()

    def prepare_section(self, state: SectionState | None) -> Callable[[], object]:
        return self._keep_the_living

    def _keep_the_living(self) -> None:
        """Handlers are not state: those of an entity that is still there stay."""
        for id in [id for id in self.by_entity if not self._alive(id)]:
            self.forget(id)
        self.has_side_data.update(self.by_entity)

    def ids(self) -> Collection[int]:
        return self.by_entity

    def inside(self, work: Callable[..., object], *args: Any) -> None:
        """Call `work`, and count what it emits as not from outside."""
        depth = self.depth
        try:
            self.depth = depth + 1
            work(*args)
            self.depth = depth
        except BaseException:
            self.depth = depth
            raise

    def note_call(self, *call: object) -> None:
        """Tell a recording the name and arguments of a call about to be made, if from outside."""
        if self.call_tap is not None and not self.depth:
            self.call_tap(call)

    def open(self, mailbox: Mailbox) -> None:
        self._mailboxes.append(mailbox)
        self._routes.clear()

    def close(self, mailbox: Mailbox) -> None:
        self._mailboxes.remove(mailbox)
        self._routes.clear()

    def mailboxes(self, cls: type) -> list[Mailbox]:
        """Return the mailboxes that take events of this class."""
        route = self._routes.get(cls)
        if route is None:
            route = [box for box in self._mailboxes if matches(cls, box.cls)]
            wanted = (box.cls for box in self._mailboxes)
            check_listeners(cls, wanted, "a system")
            self._routes[cls] = route
        return route

    def is_heard(self, cls: type) -> bool:
        """Return whether an event of this class, emitted on the world, would reach anybody."""
        return bool(self.mailboxes(cls) or self.listeners.route(cls))

    def emit(self, event: object, id: int = 0, bubble: bool = False) -> None:
        """Deliver to those who listen now. If a handler raises, the rest are still called."""
        event = as_event(event)
        if self.tap is not None and not self.depth:
            self.tap(event, id, bubble)
            return
        cls = type(event)
        for mailbox in self.mailboxes(cls):
            mailbox.unread.append(event)
        route = self.listeners.route(cls)
        if id and self.by_entity:
            path = [id, *self._ancestors(id)] if bubble else [id]
            found = [self.by_entity[stop] for stop in path if stop in self.by_entity]
            route = (*(each for listeners in found for each in listeners.route(cls)), *route)
        if route:
            failures = Failures()
            # What a handler subscribes is its own affair, even if on_bind emitted the event.
            if binding.get() is None:
                self.inside(notify, route, (event,), failures)
            else:
                self.inside(while_binding, None, notify, route, (event,), failures)
            failures.propagate()
