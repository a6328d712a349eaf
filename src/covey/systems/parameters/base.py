"""What every kind of parameter has: it reads an annotation, and gives a value or a binding."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from covey.compiler import diagnostics
from covey.compiler.bindings import Binding
from covey.compiler.draws import Draws
from covey.ecs.components.classes import class_behind
from covey.ecs.components.packed import layout_of
from covey.ecs.query.selector import Filter, Selector, Term
from covey.errors import SystemDefinitionError
from covey.systems.changed.watch import Watch

if TYPE_CHECKING:
    from covey.ecs.entities.store import Store
    from covey.ecs.events.bus import Mailbox
    from covey.ecs.resources import ResourceTable


@dataclass(slots=True)
class Context:
    """What the parameters of one system have in common."""

    store: Store
    resources: ResourceTable
    parallel: bool
    mailboxes: dict[str, Mailbox] = field(default_factory=dict)
    """By parameter name. The schedule opens them, and saves hold what is unread."""
    watches: dict[str, Watch] = field(default_factory=dict)
    """For each `changed=`, by parameter name. Saves hold their copies."""
    shared: dict[object, Any] = field(default_factory=dict)
    """For the parameters of one kind in all a world's systems, under a key with their class."""
    draws: Draws = field(default_factory=Draws)
    doomed: set[int] = field(default_factory=set)
    """The ids whose despawn a plain system's run has queued so far."""
    spawned: list[dict[type, Any]] = field(default_factory=list)
    """The components of each spawn that it has queued."""

    def watch(self, name: str, rows: Selector, classes: tuple[type, ...]) -> Watch:
        """Begin to keep track of which of these rows have one of the classes changed."""
        watched = Selector(rows.terms, rows.filter.narrowed(Filter(any_of=(classes,))))
        if watched.contradiction():
            raise SystemDefinitionError(
                f"changed= lists only what without= bars, so a system would never run over a row "
                f"of {watched}. Drop one of the two."
            )
        self.watches[name] = Watch(self.store, self.resources, rows, classes)
        return self.watches[name]


class Hint(NamedTuple):
    """An annotation, taken apart."""

    bare: Any
    """Without `Annotated` and `| None`."""
    cls: type | None
    args: tuple[Any, ...]
    extras: tuple[object, ...]
    """What `Annotated` added."""

    def held(self) -> tuple[Any, ...]:
        """Return what is in the square brackets, which must be there."""
        assert self.cls is not None
        if not self.args:
            raise SystemDefinitionError(f"say what it holds: {self.cls.__name__}[SomeClass].")
        return self.args


def one_class(holder: str, args: tuple[Any, ...]) -> type:
    cls = class_behind(args[0])
    if len(args) != 1 or cls is None:
        raise SystemDefinitionError(f"{holder} takes one class, as in {holder}[SomeClass].")
    return cls


@dataclass(eq=False)
class Parameter:
    """One parameter of one system in one world. Each subclass in `registry.KINDS` is a kind."""

    annotation: ClassVar[object]
    """The class that it is annotated with, unless it overrides `claims`."""
    may_be_none: ClassVar[bool] = False
    selects: ClassVar[bool] = False
    """Whether it reads other entities: those of its `selector`, which `where()` may narrow."""
    sees_doomed: ClassVar[bool] = False
    """Whether rows act one at a time, so that one whose despawn is queued gets no turn."""
    draws: ClassVar[bool] = False
    """Whether compiled code needs the run's random `key` for it."""
    single: ClassVar[bool] = False
    """Whether two such parameters of a plain system get one value."""
    instead: ClassVar[str] = ""
    """What to do in its place, if compiled code cannot take it."""

    context: Context
    name: str
    classes: tuple[Any, ...]
    """What `read` gave."""
    optional: bool
    """Whether it was written `T | None`."""
    filter: Filter
    keyword_only: bool

    def __post_init__(self) -> None:
        """Make what lasts from run to run. The system may yet be refused: change no world."""

    # Reading and checking

    @classmethod
    def claims(cls, hint: Hint) -> bool:
        return hint.cls is cls.annotation

    @classmethod
    def read(cls, hint: Hint) -> tuple[Any, ...]:
        """Return the classes that the annotation names, or raise `SystemDefinitionError`."""
        return ()

    @property
    def term(self) -> Term | None:
        """What it adds to the system's rows. With one, it gets its value from the row."""
        return None

    @property
    def selector(self) -> Selector:
        return Selector(self.classes, self.filter)

    def check_per_entity(self, system: str) -> None:
        """Raise if a system that runs for each row cannot take it."""

    # As Python

    def value(self, dt: float) -> object:
        """Return the argument for one run."""
        raise NotImplementedError

    def on_each_row(self, value: Any) -> Callable[[int], object]:
        """Override it to return what is called with each row's id, before that row runs."""
        raise NotImplementedError

    def finish(self, value: Any, failed: bool) -> None:
        """Override it to act when the run has ended."""

    # As machine code

    def objection(self) -> str | None:
        """Return why compiled code cannot take it, if it cannot."""
        if self.instead:
            return f'compiled code cannot take "{self.name}". {self.instead}, {diagnostics.PLAIN}.'
        for cls in self.classes:
            if not layout_of(cls):
                return diagnostics.about_class(cls, f'the type of "{self.name}"')
        return None

    def binding(self) -> Binding:
        """Called once, if there is no `objection`."""
        raise NotImplementedError
