"""`replay`: playing a recording into a world, and checking that it goes the same way."""

from __future__ import annotations

import math
import os
import warnings
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from enum import Enum
from functools import partial
from itertools import takewhile
from types import TracebackType
from typing import Any, Self

import msgspec

from covey.ecs.events.bus import as_event
from covey.errors import DamageError, DivergenceError, FormatError, UnsavableError, file_error
from covey.persist import entries
from covey.persist.checks import Checker, check_of, checked_model
from covey.persist.classes import TypeRegistry, Types
from covey.persist.decoding import Decoder
from covey.persist.describing import describe
from covey.persist.entries import Entry
from covey.persist.files import RECORDING, PathLike, checked_path, read_file, reading
from covey.persist.identities import with_constants
from covey.persist.old_files import Converter
from covey.persist.rebuilding import description_of, rebuild
from covey.persist.recording import check_free, fingerprint
from covey.persist.references import References
from covey.persist.save_model import Value
from covey.persist.state import Journal, Restored, State, put_in, put_in_and_wake, wake
from covey.persist.updates import with_additions
from covey.systems.timers import Timer
from covey.world import World, internals

_read_entries = msgspec.msgpack.Decoder(list[Entry]).decode


def replay(world: World, path: PathLike, types: Types = ()) -> None:
    """Play a recording from its starting state to its end, in a world with the same systems.

    `types` is as for `load`. A file that is damaged or does not fit raises `FormatError` before the
    world is touched. One that diverges raises `DivergenceError`, and the world stays at that step.
    The message says if another platform or release made the file. If Ctrl-C took the recording's
    last checksum, the replay warns of the steps that none covers.

    - If a class has gained a field, or setup a resource, the checks count only what was recorded.
    - If a class has changed in another way, or setup has gained an action or a state, the replay
      plays to its end, and is compared with the recording's last state, which opens as an old save
      does. A file without one, such as Covey 0.2 wrote, raises `DivergenceError` at the end.
    - A file of an earlier release plays with that release's settings, and the world has today's
      again afterwards.
    """
    parts = internals(world)
    control, parts.pause_control = parts.pause_control, None
    try:
        with Playback(world, path, types) as playback:
            while playback.remaining:
                playback.step()
    finally:
        parts.pause_control = control


def origin_of(path: PathLike) -> entries.Origin:
    """Return what a recording says of what made it."""
    with reading(name := checked_path(path), RECORDING):
        played = [data for tag, data in read_file(name, RECORDING).chunks if tag == b"PLAY"]
        last = _read_entries(played[-1].data)
    return next((e for e in last if isinstance(e, entries.Origin)), entries.Origin("", ""))


class _RecordingFile:
    """A recording, read for one world. All of it is tried at once, so none fails an hour later."""

    def __init__(self, world: World, path: PathLike, types: Types) -> None:
        self.path, self._world, self._registry = checked_path(path), world, TypeRegistry(types)
        self.states: list[Any] = []
        with reading(self.path, RECORDING):
            version, chunks = read_file(self.path, RECORDING)
            every: list[Entry] = []
            for tag, data in chunks:
                if tag == b"PLAY":
                    every += _read_entries(data.data)
                elif tag == b"DESC":
                    self.states.append([(tag, data)])
                else:
                    self.states[-1].append((tag, data))
            self.entries: list[Entry] = [e for e in every if not isinstance(e, entries.Remark)]
            _check_order(self.entries, len(self.states))
            remarks: dict[type, Any] = {type(e): e for e in every if isinstance(e, entries.Remark)}
            self.is_scripted = entries.Scripted in remarks
            self.converter = Converter(version, world, self._registry)
            self.classes = remarks.get(entries.Classes, entries.Classes({}))
            self.origin = remarks.get(entries.Origin) or entries.Origin(self.converter.release, "")
            self.converter.recording(self.states, self.entries, self.classes)
            loads = (e for e in self.entries if isinstance(e, entries.Replace | entries.Resume))
            for number in {0, *(each.state or 0 for each in loads)}:
                rebuild(world, self.states[number], self._registry)
            for entry in self.entries:
                if isinstance(entry, entries.Emit):
                    self._event(entry)
                elif isinstance(entry, entries.Call):
                    self._call(entry)

    def state(self, number: int, target: World | None = None) -> State:
        """Return a state with what the world's setup has gained, for it or for another world."""
        with reading(self.path, RECORDING):
            bound_to = self._world if target is None else target
            state = rebuild(bound_to, self.states[number], self._registry)
        if target is not None:  # It is only compared, so it must refill nothing.
            state.identities = None
        return with_additions(self._world, state)

    def action(self, entry: entries.Emit | entries.Call) -> tuple[int, Callable[[], object]]:
        """Return the entity that an input is for, or 0, and the call that makes it."""
        with reading(self.path, RECORDING):
            return self._event(entry) if isinstance(entry, entries.Emit) else self._call(entry)

    def _decoded(self, entry: entries.Emit | entries.Call, value: Value) -> Any:
        decoder = Decoder(entry.graph, self._registry, References(self._world, in_place=True))
        return with_constants(self._world, decoder, value, entry.constants)

    def _event(self, entry: entries.Emit) -> tuple[int, Callable[[], object]]:
        event, bus = self._decoded(entry, entry.event), internals(self._world).store.bus
        return entry.id, partial(bus.emit, as_event(event), entry.id, entry.bubble)

    def _call(self, entry: entries.Call) -> tuple[int, Callable[[], object]]:
        world = self._world
        match self._decoded(entry, entry.call):
            case "set_state", Enum() as member:
                return 0, partial(world.states.set, member)
            case "start_timer", int(id), float(seconds), event, bool(repeat):
                start = internals(world).timers.start
                return id, partial(start, id, seconds, as_event(event), repeat)
            case "cancel_timer", Timer() as timer:
                return 0, timer.cancel
            case "reseed", int(seed):
                return 0, partial(world.reseed, seed)
            case "set_time", ("scale" | "fixed_dt") as name, float(value):
                return 0, partial(setattr, world.time, name, value)
        raise DamageError("a call makes no sense")


class Playback(Journal):
    """A replay, one step at a time, inside a `with` block."""

    def __init__(self, world: World, path: PathLike, types: Types = ()) -> None:
        check_free(world, "replay()")
        self._world, self._bus = world, internals(world).store.bus
        self._file = file = _RecordingFile(world, path, types)
        self._checker = Checker(world, file.path, file.classes, file.origin, file.converter)
        self._entries = deque(file.entries)
        self.script_has_state = file.is_scripted
        self.steps = sum(type(entry) is entries.Step for entry in self._entries)
        self.remaining = self.steps
        self._comparable = self.steps
        """How many steps should go as recorded."""

    @property
    def _played(self) -> int:
        return self.steps - self.remaining

    def __enter__(self) -> Self:
        with ExitStack() as playing:
            playing.enter_context(self._file.converter.settings())
            if self._is_at_start():
                self._entries.popleft()
            else:
                self._go_to_start()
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
        if isinstance(error, SystemExit) and self._entries:
            raise self._checker.diverged(self._played, "the program exited") from error
        if error is None and self.remaining and self._checker.unfit:
            raise self._checker.unchecked(self._played)

    def step(self) -> None:
        """Play the input before the next step, then that step; after the last, the rest too."""
        try:
            self._step()
        except DivergenceError:
            reached = self.remaining
            for _ in self._file.converter.other_settings():
                with suppress(DivergenceError):
                    self._go_to_start()
                    while self.remaining > reached:
                        self._step()
                    return
            raise

    def _step(self) -> None:
        self._play_input()
        step, remaining = self._entries[0], self.remaining
        assert isinstance(step, entries.Step)
        end = next(each for each in self._entries if isinstance(each, entries.Stepped))
        raised = self._run(partial(self._world.step, step.dt), end.raised, is_last=remaining == 1)
        if self.remaining == remaining:  # A pause has held the step back.
            return
        self._play_input()
        self._entries.popleft()
        if end.raised and not raised and not self.remaining:
            self._excuse_the_end()
        else:
            self._checker.compare(end.check, self._played)
        if not self.remaining:
            self._finish()

    def repeat(self, work: Callable[[], object]) -> None:
        """Run code between steps, whose events and calls the recording holds already."""

        def take_call(_: object) -> None:
            inputs = takewhile(lambda each: isinstance(each, entries.Input), self._entries)
            if call := next((each for each in inputs if isinstance(each, entries.Call)), None):
                self._entries.remove(call)

        try:
            self._bus.tap, self._bus.call_tap = lambda *_: None, take_call
            work()
        finally:
            self._bus.tap = self._bus.call_tap = None

    def step_begins(self, dt: float) -> None:
        if self.remaining and not self._bus.depth and isinstance(self._entries[0], entries.Step):
            self._entries.popleft()
            self.remaining -= 1

    def replace(self, produce: Callable[[], State], snapshot: object | None) -> None:
        world, entry = self._world, self._entries[0] if self._entries else None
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
            if entry.state is not None and (
                snapshot is None or not self._checker.agrees(entry.check)
            ):
                put_in(world, self._file.state(entry.state))
            wake(world)
        # Otherwise the game has found a file that was not there when it was recorded.

    def allows_saving(self) -> bool:
        return not self._bus.depth

    def _run(self, work: Callable[[], object], raised: bool, *, is_last: bool) -> bool:
        """Run a step or an event, and return whether it raised, as it may if it did then.

        An error that ended the recording ends the replay. The game had caught any other.
        """
        try:
            work()
        except SystemExit:
            if not raised:
                raise
        except Exception as error:
            if is_last or not raised:
                error.add_note(f"In step {self._played} of {self._file.path}.")
                raise
        else:
            return False
        return True

    def _is_at_start(self) -> bool:
        try:
            return fingerprint(describe(self._world).chunks()) == fingerprint(self._file.states[0])
        except UnsavableError:
            return False

    def _go_to_start(self) -> None:
        """Load the first state. The recorded game heard no `Restored`, so it must leave no mark."""
        world, (start, *rest) = self._world, self._file.entries
        assert isinstance(start, entries.Start)
        self._entries, self.remaining = deque(rest), self.steps
        put_in(world, self._file.state(0))
        self._checker.start(description_of(self._file.states[0]), start.check)
        loaded = check_of(checked_model(world))
        wake(world)
        if check_of(checked_model(world)) != loaded:
            put_in_and_wake(world, self._file.state(0), announce=False)
        for mailbox in self._bus.mailboxes(Restored):
            if mailbox.cls is not Restored and mailbox.unread[-1:] == [Restored()]:
                mailbox.unread.pop()

    def _play_input(self) -> None:
        """Play up to the next beginning or end of a step, with any load that the game left out."""
        while isinstance(self._entries[0], entries.Input):
            entry = self._entries.popleft()
            if isinstance(entry, entries.Replace) and entry.state is not None:
                put_in_and_wake(self._world, self._file.state(entry.state))
            elif isinstance(entry, entries.Resume):
                put_in_and_wake(self._world, self._file.state(entry.state), announce=False)
            elif isinstance(entry, entries.Emit | entries.Call):
                id, action = self._file.action(entry)
                if id and self._world.entity(id) is None:
                    how = f"Entity {id}, which gets an event or a timer, is not alive"
                    raise self._checker.diverged(self._played, how)
                raised = isinstance(entry, entries.Emit) and entry.raised
                is_last = isinstance(self._entries[0], entries.Finish)
                if not self._run(action, raised, is_last=is_last) and raised and is_last:
                    self._excuse_the_end()

    def _excuse_the_end(self) -> None:
        """The error that ended the recording has not come again, so its last state is no guide."""
        self._entries[-1] = entries.Finish(b"")
        self._comparable = self.steps - 1

    def _finish(self) -> None:
        self._play_input()
        finish = self._entries.popleft()
        assert isinstance(finish, entries.Finish)
        checker = self._checker
        checker.compare(finish.check, self.steps)
        if checker.unfit and finish.state is None:
            raise checker.unchecked(self.steps)
        if checker.unfit and finish.state is not None:
            checker.compare_ends(partial(self._file.state, finish.state), self.steps)
        elif checker.agreed < self._comparable:
            warnings.warn(
                f"{self._file.path} has no check after step {checker.agreed} of its {self.steps}, "
                "so the rest of this replay is unchecked. Record with a smaller check_every.",
                stacklevel=5,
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
        if (getattr(entry, "state", None) or 0) >= states:
            raise DamageError("a state is missing")
        if isinstance(entry, entries.Refused) and not 0 <= entry.code < 1 << 31:
            raise DamageError("an error has no code")
