"""`world.states`: the mode that a world is in, and the entities and systems that go with one."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Set
from dataclasses import dataclass
from enum import Enum, EnumType
from operator import attrgetter
from typing import Any, TypeVar, cast

import numpy as np

from covey.ecs.entities.store import Store
from covey.ecs.storage import bulk
from covey.ecs.storage.sections import Section, SectionState
from covey.ecs.storage.shapes import Pick, Shape
from covey.ecs.storage.slots import Int64s
from covey.errors import (
    CoveyKeyError,
    CoveyRuntimeError,
    CoveyTypeError,
    DamageError,
    Failures,
    SystemDefinitionError,
)
from covey.host.interrupts import uninterrupted

E = TypeVar("E", bound=Enum)

_MOST_CHANGES = 1000
"""In a row, each asked for by a handler of the one before."""


@dataclass(frozen=True)
class Entered:
    """Emitted on the world when a state has begun."""

    state: Enum


@dataclass(frozen=True)
class Exited:
    """Emitted on the world when a state is about to end, while its entities are still there."""

    state: Enum


@dataclass(frozen=True, init=False)
class During:
    """A component: its entity is despawned when an enum of these changes to none of these."""

    states: tuple[Enum, ...]

    def __init__(self, *states: Enum) -> None:
        if not states:
            raise CoveyTypeError("During() takes at least one state, as in During(Mode.PLAY).")
        object.__setattr__(self, "states", tuple(_checked(each, "During()") for each in states))


class _Scoped:
    """Picks each `During` of a shape. A query would miss a second one, or one switched off."""

    def pick(self, shape: Shape) -> Pick | None:
        return shape.find(During) or None

    def needed(self) -> tuple[type, ...]:
        return (During,)


_SCOPED = _Scoped()
_FULL_NAME = attrgetter("__name__", "__qualname__", "__module__")


class StateTable(Section):
    """The states behind `world.states`, and the changes that wait for the end of a step."""

    section = "states"

    def __init__(self, store: Store) -> None:
        self.store = store
        self.current: dict[type[Enum], Enum] = {}
        self.pending: dict[type, Enum] = {}
        """Empty whenever the world can be saved."""
        self._at_setup: dict[type[Enum], Enum] = {}

    def apply(self) -> None:
        """Make the changes that wait. If a handler or hook raises, the rest still run."""
        failures = Failures()
        try:
            for _ in range(len(self.pending) + _MOST_CHANGES):
                if not self.pending:
                    break
                self._change(self.pending.pop(next(iter(self.pending))), failures)
        finally:
            endless, self.pending = list(self.pending.values()), {}
        if endless:
            raise CoveyRuntimeError(
                f"The state has changed {_MOST_CHANGES:,} times in a row, and {endless[0]!r} is "
                "next. Handlers of Entered or Exited keep setting each other's states."
            )
        failures.propagate()

    def _change(self, new: Enum, failures: Failures) -> None:
        old, emit = self.current.get(type(new)), self.store.bus.emit
        if old is new:
            return
        if old is not None:
            failures.call(emit, Exited(old))
        failures.call(uninterrupted, self._switch, new)
        if self.current.get(type(new)) is new:
            failures.call(emit, Entered(new))

    def _switch(self, new: Enum) -> None:
        self.current[type(new)] = new
        if any(During in cls.__mro__ for cls in self.store.seen):
            # A hook may spawn more as those go: an enemy leaves its wreck.
            for _ in range(_MOST_CHANGES):
                if not (ended := self._ended_by(new)):
                    return
                bulk.despawn_all(self.store, np.array(ended, np.int64))
            raise CoveyRuntimeError(
                f"Hooks keep spawning entities whose During ends with the change to {new!r}, as "
                f"fast as those are despawned: {self.store.label(ended[0])} was one."
            )

    def _ended_by(self, new: Enum) -> list[int]:
        store = self.store
        return [
            id
            for id in store.matching_ids(_SCOPED).tolist()
            if any(_excludes(store.component(id, c), new) for c in store.shape(id).find(During))
        ]

    def section_state(self) -> SectionState | None:
        members = [self.current[enum] for enum in sorted(self.current, key=_FULL_NAME)]
        return SectionState({"current": members}) if members else None

    def check_section(self, state: SectionState, ids: Int64s) -> None:
        members = state.values.get("current")
        if type(members) is not list or not all(isinstance(each, Enum) for each in members):
            raise DamageError("a state is no member of an enum")

    def end_setup(self) -> None:
        self._at_setup = dict(self.current)

    def with_additions(self, state: SectionState | None) -> SectionState | None:
        # Play cannot unset a state, so one that a file lacks is later than the file.
        saved = {type(member): member for member in (state.values["current"] if state else ())}
        members = list((self._at_setup | saved).values())
        return SectionState({"current": members}) if members else None

    def prepare_section(self, state: SectionState | None) -> Callable[[], object]:
        current = {type(member): member for member in (state.values["current"] if state else ())}

        def commit() -> None:
            self.current, self.pending = current, {}

        return commit


class States:
    """A world's states: one member of each `Enum` that has been set."""

    __slots__ = ("_schedule_change", "_table")

    def __init__(self, table: StateTable, schedule_change: Callable[[], None]) -> None:
        self._table, self._schedule_change = table, schedule_change

    def set(self, member: Enum) -> None:
        """Change to a state: at the end of the step if one is under way, and otherwise at once.

        That emits `Exited`, despawns the entities whose `During` has ended, and emits `Entered`.
        The last call in a step counts, and a change to the same state does nothing.
        """
        _checked(member, "states.set()")
        store = self._table.store
        store.check_unlocked()
        store.bus.note_call("set_state", member)
        try:
            self._table.pending[type(member)] = member
            self._schedule_change()
        except BaseException:  # Or it would come with the next change of any other state.
            self._table.pending.pop(type(member), None)
            raise

    def __getitem__(self, enum: type[E]) -> E:
        """Return the current member, or raise `KeyError` if none has been set."""
        if not isinstance(enum, EnumType):
            hint = f" Write {type(enum).__name__}." if isinstance(enum, Enum) else ""
            raise CoveyTypeError(f"states[...] takes an Enum, not {reprlib.repr(enum)}.{hint}")
        found = self._table.current.get(enum)
        if found is None:
            raise CoveyKeyError(
                f"The world is in no state of {enum.__name__} yet.\n"
                f"Set the first with world.states.set({_example(enum)})."
            )
        return cast("E", found)

    __iter__ = None  # Or Python would iterate by calling __getitem__(0).

    def __deepcopy__(self, memo: object) -> States:
        return self

    def __repr__(self) -> str:
        shown = (f"{cls.__name__}.{member.name}" for cls, member in self._table.current.items())
        return f"<States: {', '.join(shown) or 'none'}>"


def as_condition(when: object, table: StateTable, system: str) -> Callable[[Any], object] | None:
    """Return the function of the world that a system's `when=` stands for, or raise."""
    if when is None or (callable(when) and not isinstance(when, EnumType)):
        return when
    members = (
        tuple(when)
        if isinstance(when, Set | list | tuple) and not isinstance(when, Enum)
        else (when,)
    )
    if not members or not all(isinstance(member, Enum) for member in members):
        raise SystemDefinitionError(
            f'when= of system "{system}" is a function of the world, a member of an Enum or a list '
            f"of members, not {reprlib.repr(when)}."
        )
    return InStates(members, isinstance(when, Set), table, system)


class InStates:
    """A `when=` that names states."""

    __slots__ = ("_allowed", "_checked", "_enums", "_members", "_system", "_table")

    def __init__(
        self, members: tuple[Enum, ...], is_set: bool, table: StateTable, system: str
    ) -> None:
        self._members, self._table, self._system = members, table, system
        self._enums = {type(member) for member in members}
        self._allowed = set(map(id, members))  # The members of two IntEnums may be equal.
        self._checked = set[type]() if is_set else None

    def __call__(self, world: object) -> bool:
        current, checked = self._table.current, self._checked
        if checked is not None and not checked.issuperset(current):
            for enum in current:
                _check_none_lost(self._members, enum, self._system)
            checked.update(current)
        for enum in self._enums:  # noqa: SIM110 - all() takes three times as long.
            if id(current.get(enum)) not in self._allowed:
                return False
        return True


def _check_none_lost(members: tuple[Enum, ...], enum: type[Enum], system: str) -> None:
    """Python drops one of two equal members as it makes a set, so refuse a set that may have."""
    for other in enum:
        if other in members and not any(each is other for each in members):
            kept = next(each for each in members if each == other)
            raise SystemDefinitionError(
                f'when= of system "{system}" is a set, in which {kept!r} cannot be told from '
                f"{other!r}, as they are equal. Write a list: when=[...]."
            )


def _excludes(during: During, new: Enum) -> bool:
    return type(new) in map(type, during.states) and not any(each is new for each in during.states)


def _checked(member: object, call: str) -> Enum:
    if isinstance(member, Enum):
        return member
    example = _example(member) if isinstance(member, EnumType) else "Mode.PLAY"
    raise CoveyTypeError(
        f"{call} takes a member of an Enum, such as {example}, not {reprlib.repr(member)}."
    )


def _example(enum: Any) -> str:
    return f"{enum.__name__}.{next(iter(enum.__members__), 'MEMBER')}"
