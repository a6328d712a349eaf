"""The parameters that reach the world as a whole: `World`, `Query`, `Events` and `Commands`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from covey.compiler.bindings import Binding
from covey.ecs.base import WorldBase
from covey.ecs.events.bus import Mailbox
from covey.ecs.query.query import Query
from covey.ecs.query.selector import as_term
from covey.errors import SystemDefinitionError
from covey.systems import commands
from covey.systems.changed.query import ChangedQuery
from covey.systems.parameters.base import Hint, Parameter, one_class

if TYPE_CHECKING:
    from covey.compiler.jit.loop import RowLoop


class WorldParameter(Parameter):
    instead = "Take Commands to change the world, and Lookup[T] or Res[T] to read it"

    @classmethod
    def claims(cls, hint: Hint) -> bool:
        return hint.cls is not None and issubclass(hint.cls, WorldBase)

    def value(self, dt: float) -> object:
        return self.context.store.world


class QueryParameter(Parameter):
    annotation = Query
    selects = True
    instead = "Take Lookup[T] or Near[T] to read other entities"

    def __post_init__(self) -> None:
        self._query: Query[Any] = Query(self.context.store, self.selector)

    def keep_to(self, changed: tuple[type, ...]) -> None:
        """Give only the rows in which one of these classes has changed."""
        watch = self.context.watch(self.name, self.selector, changed)
        self._query = ChangedQuery(self._query, watch)

    @classmethod
    def read(cls, hint: Hint) -> tuple[Any, ...]:
        return tuple(as_term(arg, "Query") for arg in hint.held())

    def value(self, dt: float) -> object:
        return self._query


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


class CommandsParameter(Parameter):
    annotation = commands.Commands
    single = True

    def value(self, dt: float) -> commands.Commands:
        context = self.context
        context.doomed.clear()
        context.spawned.clear()
        return commands.begin(context.store, context.doomed, context.spawned, context.parallel)

    def finish(self, value: commands.Commands, failed: bool) -> None:
        self.context.spawned.clear()
        if failed:
            commands.abandon(value, self.context.store)
        else:
            commands.apply(value, self.context.store)

    def binding(self) -> Binding:
        return _CommandsBinding(self.name)


class _CommandsBinding(Binding):
    def argument(self, loop: RowLoop, at: int) -> str:
        from covey.compiler.parameters.commands import CommandsType

        return loop.handle(self.name, CommandsType(loop), "buffer")
