"""`replay`: playing a recording into a world, and checking that it goes the same way."""

from __future__ import annotations

import math
import os
import warnings
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from enum import Enum
from functools import partial
from types import TracebackType
from typing import Any, Self

import msgspec

from covey.core.errors import DamageError, DivergenceError, FormatError, UnsavableError, file_error
from covey.core.events.bus import as_event
from covey.persist import entries
from covey.persist.checksums import digest
from covey.persist.chunks import RECORDING, read_file
from covey.persist.decoding import Decoder
from covey.persist.describing import describe
from covey.persist.entries import Entry
from covey.persist.files import PathLike, checked_path, reading
from covey.persist.old_files import Converter
from covey.persist.rebuilding import rebuild
from covey.persist.recording import check_free, fingerprint
from covey.persist.references import References
from covey.persist.state import Journal, Restored, State, put_in, put_in_and_wake, wake
from covey.persist.type_registry import TypeRegistry, Types
from covey.persist.updates import with_additions
from covey.systems.timers import Timer
from covey.world import World, internals

_INPUT = (entries.Emit, entries.Call, entries.Replace, entries.Refused)
_read_entries = msgspec.msgpack.Decoder(list[Entry]).decode


def replay(world: World, path: PathLike, types: Types = ()) -> None:
    """Play a recording from its starting state to its end, in a world with the same systems.

    `types` is as for `load`. A file that is damaged or does not fit raises `FormatError` before the
    world is touched. One that diverges raises `DivergenceError`, and the world stays at that step.
    """
    parts = internals(world)
    control, parts.pause_control = parts.pause_control, None
    try:
        with Playback(world, path, types) as playback:
            while playback.remaining:
                playback.step()
    finally:
        parts.pause_control = control


class Playback(Journal):
    """A replay, one step at a time, inside a `with` block."""

    def __init__(self, world: World, path: PathLike, types: Types = ()) -> None:
        check_free(world, "replay()")
        self._world, self._bus = world, internals(world).store.bus
        self._path, self._registry = checked_path(path), TypeRegistry(types)
        self._states: list[list[Any]] = []
        self._entries: deque[Entry] = deque()
        self._outlines: dict[str, list[str]] = {}
        self.script_has_state = False
        with reading(self._path, RECORDING):
            self._read()
        self.steps = sum(type(entry) is entries.Step for entry in self._entries)
        self.remaining = self.steps
        self._checking = True
        self._agreed = 0
        """The last step after which the state was as recorded."""

    def __enter__(self) -> Self:
        start = self._entries.popleft()
        assert isinstance(start, entries.Start)
        if not self._is_at_start():
            self._go_to_start(start.check)
        with ExitStack() as playing:
            playing.enter_context(self._converter.settings())
            internals(self._world).observers.append(self)
            playing.callback(internals(self._world).observers.remove, self)
            if not self.remaining:
                self._finish()
            self._playing = playing.pop_all()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._playing.close()

    def step(self) -> None:
        """Play the input before the next step, then that step; after the last, the rest too."""
        self._play_input()
        step, remaining = self._entries[0], self.remaining
        assert isinstance(step, entries.Step)
        try:
            self._world.step(step.dt)
        except Exception as error:
            ended = next(each for each in self._entries if isinstance(each, entries.Stepped))
            if not (ended.raised and self.remaining):  # Or else the game caught it, and went on.
                error.add_note(f"In step {self.steps - self.remaining} of {self._path}.")
                raise
        if self.remaining == remaining:  # A pause has held the step back.
            return
        self._play_input()
        end = self._entries.popleft()
        assert isinstance(end, entries.Stepped)
        self._compare(end.check)
        if not self.remaining:
            self._finish()

    def step_begins(self, dt: float) -> None:
        if not self._bus.depth and isinstance(self._entries[0], entries.Step):
            self._entries.popleft()
            self.remaining -= 1

    def replace(self, produce: Callable[[], State], snapshot: object | None) -> None:
        world, entry = self._world, self._entries[0]
        if not self._bus.depth:
            put_in_and_wake(world, produce())
        elif isinstance(entry, entries.Refused):
            self._entries.popleft()
            if entry.error == "format":
                raise FormatError(entry.message)
            raise file_error(OSError(entry.code, os.strerror(entry.code)), entry.message)
        elif isinstance(entry, entries.Replace) and entry.by_game:
            self._entries.popleft()
            # The game's own snapshot is better, if it will do: it has the transient fields.
            if snapshot is not None:
                put_in(world, produce())
            if entry.state is not None and (snapshot is None or self._check() != entry.check):
                put_in(world, self._state(entry.state))
            wake(world)
        # Otherwise the game has found a file that was not there when it was recorded.

    def allows_saving(self) -> bool:
        return not self._bus.depth

    def _read(self) -> None:
        version, chunks = read_file(self._path, RECORDING)
        self._converter = Converter(version, self._world, self._registry)
        for tag, data in chunks:
            if tag == b"PLAY":
                self._entries += _read_entries(data.data)
            elif tag == b"DESC":
                self._states.append([(tag, data)])
            else:
                self._states[-1].append((tag, data))
        self.script_has_state = entries.Scripted() in self._entries
        for entry in self._entries:
            if isinstance(entry, entries.Classes):
                self._outlines |= entry.outlines
        remarks = (entries.Scripted, entries.Classes)
        self._entries = deque(each for each in self._entries if type(each) not in remarks)
        _check_order(list(self._entries), len(self._states))
        # All of it is tried now, so that a missing class does not show up an hour into the replay.
        self._states = [[*self._converter.recorded_state(state)] for state in self._states]
        for state in self._states:
            rebuild(self._world, state, self._registry)
        for entry in self._entries:
            if isinstance(entry, entries.Emit | entries.Call):
                self._converter.graph(entry.graph)
            if isinstance(entry, entries.Emit):
                self._event(entry)
            elif isinstance(entry, entries.Call):
                self._call(entry)

    def _state(self, number: int) -> State:
        with reading(self._path, RECORDING):
            state = rebuild(self._world, self._states[number], self._registry)
        return with_additions(self._world, state)

    def _event(self, entry: entries.Emit) -> object:
        references = References(self._world, in_place=True)
        decoder = Decoder(entry.graph, self._registry, references)
        return as_event(decoder.value(entry.event))

    def _call(self, entry: entries.Call) -> Callable[[], object]:
        references = References(self._world, in_place=True)
        match Decoder(entry.graph, self._registry, references).value(entry.call):
            case "set_state", Enum() as member:
                return partial(self._world.states.set, member)
            case "start_timer", int(id), float(seconds), event, bool(repeat):
                return partial(self._start_timer, id, seconds, as_event(event), repeat)
            case "cancel_timer", Timer() as timer:
                return timer.cancel
            case "reseed", int(seed):
                return partial(self._world.reseed, seed)
            case "set_time", ("scale" | "fixed_dt") as name, float(value):
                return partial(setattr, self._world.time, name, value)
        raise DamageError("a call makes no sense")

    def _start_timer(self, id: int, seconds: float, event: object, repeat: bool) -> None:
        if id and self._world.entity(id) is None:
            raise self._diverged(f"Entity {id}, which gets a timer, is not alive")
        internals(self._world).timers.start(id, seconds, event, repeat)

    def _check(self) -> bytes:
        try:
            model = describe(self._world, canonical=True)
            return digest(self._converter.as_recorded(model))[: entries.CHECK_BYTES]
        except UnsavableError:
            return b""

    def _is_at_start(self) -> bool:
        try:
            return fingerprint(describe(self._world).chunks()) == fingerprint(self._states[0])
        except UnsavableError:
            return False

    def _go_to_start(self, recorded: bytes) -> None:
        """Load the first state. The recorded game heard no `Restored`, so it must leave no mark."""
        world = self._world
        put_in(world, self._state(0))
        loaded = self._check()
        if loaded != recorded:
            self._stop_checking()
        wake(world)
        if self._check() != loaded:
            put_in_and_wake(world, self._state(0), announce=False)
        for mailbox in self._bus.mailboxes(Restored):
            if mailbox.cls is not Restored and mailbox.unread[-1:] == [Restored()]:
                mailbox.unread.pop()

    def _stop_checking(self) -> None:
        self._checking = False
        warnings.warn(
            f"The classes have changed since {self._path} was recorded, or setup has gained a "
            "resource or an action, so this replay cannot be checked against it.",
            stacklevel=5,
        )

    def _classes_differ(self) -> bool:
        """Return whether the world holds a class that had other fields when it was recorded."""
        try:
            today = describe(self._world).description.outlines()
        except UnsavableError:
            return False
        return any(self._outlines.get(name, now) != now for name, now in today.items())

    def _play_input(self) -> None:
        """Play up to the next beginning or end of a step, with any load that the game left out."""
        while isinstance(self._entries[0], _INPUT):
            entry = self._entries.popleft()
            if isinstance(entry, entries.Replace) and entry.state is not None:
                put_in_and_wake(self._world, self._state(entry.state))
            elif isinstance(entry, entries.Emit):
                if entry.id and self._world.entity(entry.id) is None:
                    raise self._diverged(f"Entity {entry.id}, which gets an event, is not alive")
                with reading(self._path, RECORDING):
                    event = self._event(entry)
                self._bus.emit(event, entry.id, entry.bubble)
            elif isinstance(entry, entries.Call):
                with reading(self._path, RECORDING):
                    call = self._call(entry)
                call()

    def _finish(self) -> None:
        self._play_input()
        finish = self._entries[0]
        assert isinstance(finish, entries.Finish)
        self._compare(finish.check)

    def _compare(self, recorded: bytes) -> None:
        if recorded and self._checking:
            if self._check() == recorded:
                self._agreed = self.steps - self.remaining
            elif self._classes_differ():
                self._stop_checking()
            else:
                raise self._diverged("the world's checksum is not the recorded one")

    def _diverged(self, how: str) -> DivergenceError:
        step = self.steps - self.remaining
        when = f"after step {step}" if step == self._agreed else f"at step {step}"
        if step > self._agreed + 1:
            when += f" or before (it last agreed at step {self._agreed})"
        return DivergenceError(
            f"The replay of {self._path} diverged {when}: {how}. Either the program or its "
            "settings have changed, or something reached the world other than as an event: the "
            "wall clock, the random module, a polled device, or a change made between steps."
        )


def _check_order(played: list[Entry], states: int) -> None:
    kinds = list(map(type, played))
    ends = [kind for kind in kinds if kind in (entries.Start, entries.Finish)]
    steps = [kind for kind in kinds if kind in (entries.Step, entries.Stepped)]
    framed = ends == kinds[:1] + kinds[-1:] == [entries.Start, entries.Finish]
    if not (states and framed and steps == [entries.Step, entries.Stepped] * (len(steps) // 2)):
        raise DamageError("its entries are out of order")
    for entry in played:
        if isinstance(entry, entries.Step) and not 0 <= entry.dt < math.inf:
            raise DamageError("a step has no length")
        if isinstance(entry, entries.Replace) and (entry.state or 0) >= states:
            raise DamageError("a state is missing")
        if isinstance(entry, entries.Refused) and not 0 <= entry.code < 1 << 31:
            raise DamageError("an error has no code")
