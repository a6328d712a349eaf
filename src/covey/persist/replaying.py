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

from covey.core.errors import DamageError, DivergenceError, FormatError, UnsavableError, file_error
from covey.core.events.bus import as_event
from covey.persist import entries
from covey.persist.checks import check_of, checked_model, narrowed, reshaped
from covey.persist.chunks import RECORDING, read_file
from covey.persist.classes import name_of
from covey.persist.decoding import Decoder
from covey.persist.describing import describe
from covey.persist.entries import Entry
from covey.persist.files import PathLike, checked_path, reading
from covey.persist.old_files import Converter
from covey.persist.rebuilding import description_of, rebuild
from covey.persist.recording import check_free, fingerprint, this_origin
from covey.persist.references import References, fixed_parts
from covey.persist.save_model import SaveModel
from covey.persist.state import Journal, Restored, State, put_in, put_in_and_wake, wake
from covey.persist.type_registry import TypeRegistry, Types
from covey.persist.updates import with_additions
from covey.systems.timers import Timer
from covey.world import World, internals

_read_entries = msgspec.msgpack.Decoder(list[Entry]).decode


def replay(world: World, path: PathLike, types: Types = ()) -> None:
    """Play a recording from its starting state to its end, in a world with the same systems.

    `types` is as for `load`. A file that is damaged or does not fit raises `FormatError` before the
    world is touched. One that diverges raises `DivergenceError`, and the world stays at that step.
    So does, at its end, one that the classes have changed too much to check.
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


class Playback(Journal):
    """A replay, one step at a time, inside a `with` block."""

    def __init__(self, world: World, path: PathLike, types: Types = ()) -> None:
        check_free(world, "replay()")
        self._world, self._bus = world, internals(world).store.bus
        self._path, self._registry = checked_path(path), TypeRegistry(types)
        self._states: list[Any] = []
        self._entries: deque[Entry] = deque()
        self._classes = entries.Classes({})
        self._new_resources: set[str] = set()
        self.script_has_state = False
        with reading(self._path, RECORDING):
            self._read()
        self.steps = sum(type(entry) is entries.Step for entry in self._entries)
        self.remaining = self._last_whole = self.steps
        self._unfit = ""
        """What has changed so that the checks no longer apply, if anything has."""
        self._agreed = 0
        """The last step after which the state was as recorded."""

    def __enter__(self) -> Self:
        with ExitStack() as playing:
            playing.enter_context(self._converter.settings())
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
            raise self._diverged("the program exited") from error
        if error is None and self.remaining and self._unfit:
            raise self._unchecked()

    def step(self) -> None:
        """Play the input before the next step, then that step; after the last, the rest too."""
        try:
            self._step()
        except DivergenceError:
            reached = self.remaining
            for _ in self._converter.other_settings():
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
            self._compare(end.check)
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
            if entry.state is not None and (snapshot is None or not self._agrees(entry.check)):
                put_in(world, self._state(entry.state))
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
                error.add_note(f"In step {self.steps - self.remaining} of {self._path}.")
                raise
        else:
            return False
        return True

    def _read(self) -> None:
        version, chunks = read_file(self._path, RECORDING)
        self._converter = Converter(version, self._world, self._registry)
        self._origin = entries.Origin(self._converter.release or "", "")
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
                self._classes = entry
            elif isinstance(entry, entries.Origin):
                self._origin = entry
        self._entries = deque(e for e in self._entries if not isinstance(e, entries.Remark))
        self._played = list(self._entries)
        _check_order(self._played, len(self._states))
        # All of it is tried now, so that a missing class does not show up an hour into the replay.
        self._converter.recording(self._states, self._entries, self._classes)
        played = (e.state for e in self._entries if isinstance(e, entries.Replace | entries.Resume))
        for number in {0, *played}:
            if number is not None:
                rebuild(self._world, self._states[number], self._registry)
        for entry in self._entries:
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

    def _model(self) -> SaveModel | None:
        model = checked_model(self._world)
        return model and self._converter.as_recorded(model)

    def _agrees(self, recorded: bytes) -> bool:
        if (model := self._model()) is None:
            return False
        return check_of(model) == recorded or self._narrow_check(model) == recorded

    def _narrow_check(self, model: SaveModel) -> bytes:
        return check_of(narrowed(model, self._classes, self._new_resources))

    def _reshaped(self) -> str:
        """Return what is to be said of the classes that no longer fit the checks, if any."""
        model = self._model()
        names = (
            {name.removesuffix("[]") for name in reshaped(self._classes, model)} if model else ()
        )
        return f"the fields of {', '.join(sorted(names))} have changed" if names else ""

    def _is_at_start(self) -> bool:
        try:
            return fingerprint(describe(self._world).chunks()) == fingerprint(self._states[0])
        except UnsavableError:
            return False

    def _go_to_start(self) -> None:
        """Load the first state. The recorded game heard no `Restored`, so it must leave no mark."""
        world, (start, *rest) = self._world, self._played
        assert isinstance(start, entries.Start)
        self._entries, self.remaining, self._agreed = deque(rest), self.steps, 0
        put_in(world, self._state(0))
        first = description_of(self._states[0])
        had = {*map(first.graph.class_name, first.resources), *self._classes.outlines}
        self._new_resources = set(map(name_of, internals(world).end_setup())) - had
        if start.check and not self._agrees(start.check):
            self._unfit = self._reshaped() or "a class, the actions or the states have changed"
        loaded = check_of(self._model())
        wake(world)
        if check_of(self._model()) != loaded:
            put_in_and_wake(world, self._state(0), announce=False)
        for mailbox in self._bus.mailboxes(Restored):
            if mailbox.cls is not Restored and mailbox.unread[-1:] == [Restored()]:
                mailbox.unread.pop()

    def _play_input(self) -> None:
        """Play up to the next beginning or end of a step, with any load that the game left out."""
        while isinstance(self._entries[0], entries.Input):
            entry = self._entries.popleft()
            if isinstance(entry, entries.Replace) and entry.state is not None:
                put_in_and_wake(self._world, self._state(entry.state))
            elif isinstance(entry, entries.Resume):
                put_in_and_wake(self._world, self._state(entry.state), announce=False)
            elif isinstance(entry, entries.Emit):
                if entry.id and self._world.entity(entry.id) is None:
                    raise self._diverged(f"Entity {entry.id}, which gets an event, is not alive")
                with reading(self._path, RECORDING):
                    event = self._event(entry)
                emit = partial(self._bus.emit, event, entry.id, entry.bubble)
                is_last = isinstance(self._entries[0], entries.Finish)
                if not self._run(emit, entry.raised, is_last=is_last) and entry.raised and is_last:
                    self._excuse_the_end()
            elif isinstance(entry, entries.Call):
                with reading(self._path, RECORDING):
                    call = self._call(entry)
                call()

    def _excuse_the_end(self) -> None:
        """The error that ended the recording has not come again, so its last state is no guide."""
        self._entries[-1] = entries.Finish(b"")
        self._last_whole = self.steps - 1

    def _finish(self) -> None:
        self._play_input()
        finish = self._entries.popleft()
        assert isinstance(finish, entries.Finish)
        self._compare(finish.check)
        if self._unfit:
            self._compare_ends(finish.state)
        elif self._agreed < self._last_whole:
            warnings.warn(
                f"{self._path} has no check after step {self._agreed} of its {self.steps}, so the "
                "rest of this replay is unchecked. Record with a smaller check_every.",
                stacklevel=4,
            )

    def _compare(self, recorded: bytes) -> None:
        if recorded and not self._unfit:
            if self._agrees(recorded):
                self._agreed = self.steps - self.remaining
            elif unfit := self._reshaped():
                self._unfit = unfit
            else:
                raise self._diverged("the world's checksum is not the recorded one")

    def _compare_ends(self, number: int | None) -> None:
        """Compare the world with the recording's last state, which opens as an old save does."""
        if number is None:
            raise self._unchecked()
        world, scratch = self._world, World()
        for (kind, _), part in fixed_parts(world).items():
            if kind == "transient":
                scratch.resources.add(part, transient=True)
        with reading(self._path, RECORDING):
            state = rebuild(scratch, self._states[number], self._registry)
        put_in(scratch, with_additions(world, state))
        ends = checked_model(world), checked_model(scratch)
        if None in ends or len({each and self._narrow_check(each) for each in ends}) > 1:
            raise self._diverged("the world has not ended as it did")

    def _unchecked(self) -> DivergenceError:
        return DivergenceError(
            f"The replay of {self._path} has played {self.steps - self.remaining} steps, but "
            f"cannot be checked after step {self._agreed}, as {self._unfit} since. It may have "
            f"gone another way.{self._of_origin()}"
        )

    def _diverged(self, how: str) -> DivergenceError:
        step = self.steps - self.remaining
        when = f"after step {step}" if step == self._agreed else f"at step {step}"
        if step > self._agreed + 1:
            when += f" or before (it last agreed at step {self._agreed})"
        return DivergenceError(
            f"The replay of {self._path} diverged {when}: {how}.{self._of_origin()} The usual "
            "causes are a change to the program or its settings, and something that reached the "
            "world other than as an event: the wall clock, the random module, a polled device, or "
            "a change made between steps."
        )

    def _of_origin(self) -> str:
        """Return a sentence for each way in which the recording's origin is not this process."""
        then, now, text = self._origin, this_origin(), ""
        if self._converter.release or then.release not in ("", now.release):
            text += (
                f" Covey {then.release} made it, and a later correction may have changed its "
                "course: see Covey's CHANGELOG.md."
            )
        if then.platform not in ("", now.platform):
            text += (
                f" It was made on {then.platform} and this is {now.platform}, where math.sin and "
                "its kin may differ in the last bit. Use covey.math in place of math."
            )
        return text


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
