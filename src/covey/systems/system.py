"""One system in one world: its function, its stage, and the little state that it has."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from covey.compiler.marker import options_of
from covey.compiler.row_order import RowOrder
from covey.ecs.components import namesakes
from covey.ecs.components.classes import matches, matches_nothing
from covey.ecs.components.relation import rules_of
from covey.ecs.entities.store import Store
from covey.ecs.query.query import classes_of, mistaken
from covey.ecs.query.selector import Selector, required_form
from covey.ecs.resources import ResourceTable
from covey.errors import SystemDefinitionError
from covey.systems.changed.section import Key
from covey.systems.changed.watch import NO_ROWS, OWN_ROWS, Watch
from covey.systems.parameters.base import Context
from covey.systems.parameters.resource import ResourceParameter
from covey.systems.parameters.world import CommandsParameter
from covey.systems.row_order import row_order
from covey.systems.runner import NativeRunner, PlainRunner
from covey.systems.signature import keys_of, read_signature
from covey.systems.when_hot import marking

if TYPE_CHECKING:
    from covey.compiler.calls import Call


@dataclass
class SystemState:
    """What a save keeps of a system."""

    runs: int = 0
    """How often it has drawn a key for its `Rng`."""
    unread: dict[str, list[Any]] = field(default_factory=dict)
    """Events, by the name of the parameter that will get them."""


class System:
    def __init__(
        self,
        fn: Callable[..., object],
        name: str,
        store: Store,
        resources: ResourceTable,
        order: object,
        shared: dict[object, Any],
    ) -> None:
        self.fn = fn
        self.name = name
        options = options_of(fn)
        parallel = options is not None and options.parallel
        self.context = Context(store, resources, parallel, shared=shared)
        self.signature = read_signature(fn, name, self.context)
        self.mailboxes = self.context.mailboxes
        self.stage = "update"
        self.before: tuple[object, ...] = ()
        self.after: tuple[object, ...] = ()
        self.when: Callable[[Any], object] | None = None
        self.index = 0
        """How many namesakes were added before it."""
        self.seconds: float | None = None
        """How long its last run from Python took; None before the first."""
        self.call: Call | None = None
        """How the driver runs it, from its first run on."""
        self.removed = False
        self.check_terms(running=False)
        visits = row_order(order, name, self.signature, self.context)
        if (own := self.context.watches.get(OWN_ROWS)) is not None:
            visits = replace(visits or RowOrder(), narrow=lambda: own.places)
        self.runner = (
            PlainRunner(fn, self.signature, self.context, visits)
            if options is None
            else NativeRunner(fn, name, options, self.signature, self.context, visits, marking(fn))
        )
        self._confined = options is not None and not any(
            isinstance(each, CommandsParameter)
            or (
                each.selects
                and own is not None
                and any(own.watches(required_form(t)) for t in each.classes)
            )
            for each in self.signature.parameters
        )
        """Whether it can write to no watched row but the one whose turn it is."""
        self.run: Callable[[float], None] = (
            self._run_watching if self.context.watches else self.runner.run
        )
        """Runs it once with a `dt`, and applies its commands."""
        self.next_call: Callable[[], Call | None] | None = None
        """Gives `call` after a run from Python. None if each run has work for Python."""
        is_listed = visits is not None and (visits.narrow or visits.arrange)
        if isinstance(self.runner, NativeRunner) and not (is_listed or marking(fn)):
            self.next_call = None if self.context.watches else self.runner.call

    @property
    def label(self) -> str:
        """The name, made unique in its world."""
        return f"{self.name}#{self.index + 1}" if self.index else self.name

    def last_seconds(self) -> float:
        call = self.call
        return call.seconds if call and call.seconds >= 0 else self.seconds or 0.0

    def blame(self, error: BaseException) -> None:
        error.add_note(f'In system "{self.label}", stage "{self.stage}".')

    def names(self) -> list[object]:
        """Return the `reference_key` of each label, function and class that stands for this one."""
        owner = getattr(self.fn, "__self__", self.fn)
        return [self.label, *keys_of(self.fn), id(type(owner))]

    def watches(self) -> list[tuple[Key | None, Watch]]:
        """Return each watch, with what saves call it. A render system's are not state."""
        return [
            (None if self.stage == "render" else (self.name, self.index, parameter), watch)
            for parameter, watch in self.context.watches.items()
        ]

    def _run_watching(self, dt: float) -> None:
        """Run between the two comparisons of each `changed=`.

        A run that raises has not ended: its rows are due again, with what it wrote.
        """
        watches, own = self.context.watches.values(), self.context.watches.get(OWN_ROWS)
        try:
            for watch in watches:
                watch.begin()
            self.runner.run(dt)
            # The second comparison is half the cost, and needless if no other row was written.
            confined = self._confined or (own is not None and not len(own.places))
            for watch in watches:
                watch.end(confined=confined)
        finally:
            for watch in watches:
                watch.places = watch.ids = NO_ROWS

    def drop_events(self) -> None:
        for mailbox in self.mailboxes.values():
            mailbox.unread, mailbox.stale = [], 0

    def mark_events_stale(self) -> None:
        for mailbox in self.mailboxes.values():
            mailbox.stale = len(mailbox.unread)

    def drop_stale_events(self) -> None:
        for mailbox in self.mailboxes.values():
            mailbox.unread, mailbox.stale = mailbox.unread[mailbox.stale :], 0

    def state(self) -> SystemState:
        unread = {name: box.unread for name, box in self.mailboxes.items() if box.unread}
        return SystemState(self.context.draws.runs, unread)

    def set_state(self, state: SystemState) -> None:
        self.context.draws.runs = state.runs
        for name, mailbox in self.mailboxes.items():
            # After an update, a parameter of the same name may take another class.
            saved = state.unread.get(name, ())
            mailbox.unread, mailbox.stale = [e for e in saved if matches(type(e), mailbox.cls)], 0

    def check_terms(self, *, running: bool) -> None:
        """Refuse a class that would match nothing: a resource's, or a Protocol that none names.

        What a later spawn or class may yet put right is left until the system is `running`.
        """
        for parameter in self.signature.parameters:
            if parameter.term is None and not parameter.selects:
                continue
            for cls in Selector(tuple(map(required_form, parameter.classes))).required():
                if problem := self._problem_with(cls, parameter.name, running):
                    raise SystemDefinitionError(
                        f'Parameter "{parameter.name}" of system "{self.name}" asks for entities '
                        f"with a {cls.__name__}, but {problem}"
                    )

    def _problem_with(self, cls: type, parameter: str, running: bool) -> str:
        if rules_of(cls):
            return f"that is a relation. Take Links[{cls.__name__}] to read its links."
        if running and matches_nothing(cls):
            return (
                "no class inherits from that Protocol. Inherit from it, or give it only methods "
                "and make it @runtime_checkable."
            )
        resources = self.context.resources
        is_resource = resources.find(cls) is not None if running else cls in resources.values
        if is_resource and not any(matches(had, cls) for had in self.context.store.seen):
            return (
                "that is a resource, and no entity has had one. "
                f"Write {parameter}: Res[{cls.__name__}]."
            )
        return ""


# Warning of a system that asks for a class while the world holds its namesake.


def warn_of_idle(systems: list[System], store: Store) -> None:
    """Warn of each such system. Python shows a warning once for the line that steps."""
    seen = {cls.__qualname__: cls for cls in store.seen}
    several = len(seen) < len(store.seen)
    for system in systems:
        suspects = (c for c in _asked(system) if several or seen.get(c.__qualname__, c) is not c)
        if (cls := mistaken(store, suspects)) is not None:
            what = f'System "{system.label}" does not see the {cls.__name__} that entities have.'
            namesakes.warn(what, cls)
        table = system.context.resources
        for parameter in system.signature.parameters:
            # One that is not optional raises, and explains itself.
            if isinstance(parameter, ResourceParameter) and parameter.optional:
                cls = parameter.classes[0]
                missed = table.find(cls) is None and namesakes.namesake(cls, table.values)
                if missed and namesakes.is_replaced(cls):
                    namesakes.warn(
                        f'System "{system.label}" gets None for "{parameter.name}".', cls
                    )


def _asked(system: System) -> Iterator[type]:
    for parameter in system.signature.parameters:
        if parameter.term is not None or parameter.selects:
            yield from classes_of(parameter.selector)
    yield from classes_of(system.signature.selector or Selector(()))
