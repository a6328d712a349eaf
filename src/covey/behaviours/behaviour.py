"""`Behaviour`: a component with a life cycle, and the check that its methods would ever run."""

from __future__ import annotations

import difflib
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count, groupby
from types import FunctionType
from typing import Any, TypeVar

from covey.ecs.components.classes import (
    Owned,
    check_class,
    class_behind,
    matches,
    owner_of,
    wiring,
)
from covey.ecs.entities.entity import Entity
from covey.ecs.events.subscriptions import end_subscriptions, while_binding
from covey.errors import CoveyRuntimeError, CoveyTypeError, Failures
from covey.values.columns import for_each
from covey.values.hints import declared_signature, is_coroutine

F = TypeVar("F", bound=Callable[..., object])

_HANDLES = "__covey_handles__"
_HANDLERS = "__covey_handlers__"
_binds = count(1)
_read_slot = object.__getattribute__


def on(cls: Callable[..., object]) -> Callable[[F], F]:
    """Make a behaviour's method handle the events of this class that are emitted on its entity."""
    if class_behind(cls) is None:
        raise CoveyTypeError(f"@on takes the event's class, as in @on(Die), not {cls!r}.")
    event = check_class(cls, "@on")

    def mark(method: F) -> F:
        # With @on(Base) and @on(Sub) together, a Sub must not be handled twice.
        others = [each for each in getattr(method, _HANDLES, ()) if not matches(each, event)]
        covered = any(matches(event, each) for each in others)
        setattr(method, _HANDLES, tuple(others) if covered else (event, *others))
        return method

    return mark


class Behaviour(Owned):
    """A component with logic of its own. It may be a dataclass; every method is optional.

    An entity's behaviours run in the order added. One that is switched off rests: it is neither
    updated nor rendered, and its event and signal handlers are not called.
    """

    __slots__ = ("_lingers",)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # An override with no @on of its own handles what the method it replaces did.
        handlers = {
            name: getattr(member, _HANDLES)
            for base in reversed(cls.__mro__)
            for name, member in vars(base).items()
            if callable(member) and _HANDLES in getattr(member, "__dict__", ())
        }
        setattr(cls, _HANDLERS, handlers)
        refuse_coroutines(cls, set(handlers))
        warn_of_misspellings(cls, set(handlers))

    @property
    def entity(self) -> Entity:
        """The entity that this was added to. Still readable after it is removed."""
        try:
            owner: Entity = _read_slot(self, "_covey_owner")
        except AttributeError:
            raise CoveyRuntimeError(
                f"This {type(self).__name__} has no entity yet. Use self.entity from on_start on."
            ) from None
        return owner

    def remove(self) -> None:
        """Take this behaviour off its entity. Does nothing if it is on none."""
        if (entity := owner_of(self)) is not None:
            entity.remove(type(self))

    def linger(self) -> None:
        """Stay on the entity when it dies, and so keep it in the world until `self.remove()`."""
        set_lingering(self)

    def on_start(self) -> None:
        """Called once, when added, with the components added beside it in place."""

    def on_bind(self) -> None:
        """Called after `on_start`, and again after a load or restore: connect and subscribe here.

        Subscriptions made during this call end with the behaviour.
        """

    def on_update(self, dt: float) -> None:
        """Called in each step, before the systems of the update stage."""

    def on_render(self, canvas: Any) -> None:
        """Called by `world.render`, before the systems of the render stage."""

    def on_stop(self) -> None:
        """Called once, just before it is removed or replaced or its entity is despawned."""

    def _covey_arrive(self) -> None:
        failures, bound = Failures(), bind_order(self)
        # This may be a spawn from inside another behaviour's on_bind.
        failures.call(while_binding, None, self.on_start)
        if owner_of(self) is None:  # It left during the call, and may have subscribed since.
            end_subscriptions(self)
        elif bind_order(self) == bound:  # Else it moved to another entity, and was bound there.
            failures.call(bind, self)
        failures.propagate()

    def _covey_leave(self) -> None:
        try:
            self.on_stop()
        finally:
            end_subscriptions(self)
            if lingers(self):
                object.__delattr__(self, "_lingers")


def bind(behaviour: Behaviour) -> None:
    """Subscribe a behaviour's `@on` methods, and call its `on_bind`."""
    object.__setattr__(behaviour, "_covey_bound", next(_binds))
    if _is_silent(behaviour):
        return
    entity: Entity = _read_slot(behaviour, "_covey_owner")  # A field may be named `entity`.

    def subscribe() -> None:
        for name, events in getattr(type(behaviour), _HANDLERS, {}).items():
            for event in events:
                entity.on(event, getattr(behaviour, name))
        behaviour.on_bind()

    try:
        while_binding(behaviour, subscribe)
    finally:
        if owner_of(behaviour) is None:  # It left during the call, and may have subscribed since.
            end_subscriptions(behaviour)


def _is_silent(behaviour: Behaviour) -> bool:
    cls = type(behaviour)
    return cls.on_bind is Behaviour.on_bind and not getattr(cls, _HANDLERS, None)


def bind_again(behaviours: Iterable[Behaviour]) -> list[Callable[[], None]]:
    """Return the calls that bind behaviours after a restore, in this order."""

    def bind_one(behaviour: Behaviour) -> None:
        if owner_of(behaviour) is not None:
            bind(behaviour)

    def number(silent: list[Behaviour]) -> None:
        for_each(vars(Owned)["_covey_bound"].__set__, silent, _binds)

    calls: list[Callable[[], None]] = []
    for silent, group in groupby(behaviours, _is_silent):
        run = list(group)
        calls += [partial(number, run)] if silent else [partial(bind_one, each) for each in run]
    return calls


def bind_order(behaviour: Behaviour) -> int:
    """Return a key that sorts behaviours as they were bound, as their handlers are."""
    return wiring(behaviour, "_covey_bound") or 0


def lingers(behaviour: Behaviour) -> bool:
    """Return whether `linger` was called. This is state, which saves keep."""
    return wiring(behaviour, "_lingers") is not None


def set_lingering(behaviour: Behaviour) -> None:
    object.__setattr__(behaviour, "_lingers", True)


_ARGUMENTS = {"on_start": 1, "on_bind": 1, "on_update": 2, "on_render": 2, "on_stop": 1}
_OTHER_ENGINES = {
    "awake": "on_start",
    "ready": "on_start",
    "tick": "on_update",
    "step": "on_update",
    "process": "on_update",
    "draw": "on_render",
    "destroy": "on_stop",
}


def refuse_coroutines(cls: type, handlers: set[str]) -> None:
    for name in (*_ARGUMENTS, *sorted(handlers)):
        if is_coroutine(getattr(cls, name)):
            raise CoveyTypeError(
                f"{cls.__name__}.{name} is a generator or async, so calling it would run none of "
                "its body. Make it a plain method, and keep its progress in a field."
            )


def warn_of_misspellings(cls: type, handlers: set[str]) -> None:
    """Warn of each method of `cls` that looks meant for a life-cycle method which it lacks.

    A warning and not an error, because `stop` or `on_stomp` may be just what was meant.
    """
    missing = [name for name in _ARGUMENTS if getattr(cls, name) is getattr(Behaviour, name)]
    members = [member for member in vars(cls).values() if isinstance(member, FunctionType)]
    used = {name for member in members for name in member.__code__.co_names}
    for name, method in vars(cls).items():
        if not isinstance(method, FunctionType) or name in {*_ARGUMENTS, *handlers, *used}:
            continue
        meant = _meant(name)
        if meant not in missing:
            continue
        # start() and stop() are natural verbs for a class that knows its life cycle already.
        is_verb = _ARGUMENTS[meant] == 1 and not name.lower().startswith("on")
        if is_verb and (len(missing) < len(_ARGUMENTS) or handlers):
            continue
        takes = len(declared_signature(method).parameters)
        if takes == _ARGUMENTS[meant] or (takes == 1 and not is_verb):
            warnings.warn_explicit(
                f"{cls.__name__}.{name} is never called by the world. Did you mean {meant}?",
                UserWarning,
                method.__code__.co_filename,
                method.__code__.co_firstlineno,
            )


def _meant(name: str) -> str:
    word = name.lower().replace("_", "")
    prefixed = word.startswith("on")
    word = word.removeprefix("on")
    known = {method.removeprefix("on_"): method for method in _ARGUMENTS} | _OTHER_ENGINES
    close = difflib.get_close_matches(word, known, n=1, cutoff=0.8 if prefixed else 0.9)
    return known[close[0]] if close and not name.startswith("_") else ""
