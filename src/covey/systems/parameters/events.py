"""`Events`: what a system is handed of the events that it reads."""

from __future__ import annotations

from typing import Any, TypeVar

from covey.core.errors import SystemDefinitionError
from covey.core.events.bus import Mailbox
from covey.systems.parameters.base import Hint, Parameter, one_class

T = TypeVar("T")


class Events(tuple[T, ...]):
    """A system parameter: the events of class `T` emitted since the system last ran, in order."""

    __slots__ = ()


class EventsParameter(Parameter):
    annotation = Events
    instead = "Read the events in a plain system"

    def __post_init__(self) -> None:
        self._mailbox = self.context.mailboxes[self.name] = Mailbox(self.classes[0])

    @classmethod
    def read(cls, hint: Hint) -> tuple[Any, ...]:
        return (one_class("Events", hint.held()),)

    def check_per_entity(self, system: str) -> None:
        raise SystemDefinitionError(
            f'System "{system}" runs for each entity, so it cannot take Events: with no rows they '
            "would be lost. Read them in a system that runs once, and give it a Query or Lookup."
        )

    def value(self, dt: float) -> object:
        mailbox = self._mailbox
        events, mailbox.unread, mailbox.stale = mailbox.unread, [], 0
        return Events(events)
