"""`record`: writing down all that enters a world, so that `replay` can do it again."""

from __future__ import annotations

import hashlib
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import msgspec

from covey.errors import CoveyRuntimeError, CoveyValueError, FormatError, UnsavableError
from covey.host.files import naming
from covey.persist import entries
from covey.persist.checks import check_of, checked_model, note_classes, this_origin
from covey.persist.describing import describe
from covey.persist.encoding import Encoder
from covey.persist.entries import Entry
from covey.persist.files import END, RECORDING, Chunk, ChunkWriter, PathLike, checked_path, writing
from covey.persist.identities import constants_in
from covey.persist.save_model import Node
from covey.persist.state import Journal, State, Wiring, check_at_rest, journal_of, put_in, wake
from covey.world import World, internals

_BATCH = 4096
_WORK_A_STEP = 500
"""Nodes that can be hashed in every step, in a few milliseconds."""
_BYTES_A_NODE = 2500
"""Packed bytes that take as long to hash as one node."""


@contextmanager
def record(world: World, path: PathLike, *, check_every: int | None = None) -> Iterator[None]:
    """Record the block: the starting state, each step's `dt`, events from outside, and loads.

    The file is put in place when the block ends, also by an exception. A step that Ctrl-C cut short
    is left out. A load or restore is stored with the state that it brought. A forked child adds
    nothing to its parent's recording.

    A checksum is kept every `check_every` steps and at the end, so that a replay can tell where it
    diverges. By default that is every step of a small world, and rarer as it grows. A large number
    suits a game that must never pause.

    Each event from outside replays as its own copy, so do not change one that two timers share.
    """
    with recording(world, path, check_every):
        yield


@contextmanager
def recording(world: World, path: PathLike, check_every: int | None = None) -> Iterator[Recorder]:
    """Do as `record`, and give the recorder."""
    check_free(world, "record()")
    if check_every is not None and (type(check_every) is not int or check_every < 1):
        raise CoveyValueError(f"check_every is a count of steps from 1 up, not {check_every!r}.")
    name, parts = checked_path(path), internals(world)
    with ExitStack() as draft:
        file = draft.enter_context(writing(name))
        with naming(name):
            writer = ChunkWriter(file, RECORDING)
        recorder = Recorder(world, writer, name, check_every)
        parts.observers.append(recorder)
        parts.store.bus.tap, parts.store.bus.call_tap = recorder.emitted, recorder.called
        try:
            yield recorder
        finally:
            parts.store.bus.tap = parts.store.bus.call_tap = None
            parts.observers.remove(recorder)
            recorder.finish()
            draft.close()  # Kept even if the game raised: that run is the one to replay.


def check_free(world: World, call: str) -> None:
    """Refuse to start a recording or replay anywhere but outside a world that has neither."""
    check_at_rest(world, call)
    if journal_of(world) is not None:
        raise CoveyRuntimeError(
            f"{call} cannot start while this world is being recorded or replayed. End that first."
        )


def fingerprint(chunks: list[Chunk]) -> bytes:
    """Return what tells whether two states would be saved as the very same bytes."""
    total = hashlib.sha256()
    for _, data in chunks:
        total.update(data)  # type: ignore[arg-type]
    return total.digest()


class Recorder(Journal):
    """Ctrl-C may come at any line, so a step or an event counts only once it has ended."""

    def __init__(self, world: World, writer: ChunkWriter, path: str, every: int | None) -> None:
        self._world, self._bus = world, internals(world).store.bus
        self._writer, self._path, self._every = writer, path, every
        self._written = writer.mark()
        self.origin = this_origin()
        self._entries: list[Entry] = []
        self._begun: int | None = None
        """The index among them of a step or an event that has not ended."""
        self._states: dict[bytes, int] = {}
        self._games_own: set[weakref.ref[object]] = set()
        """Not a `WeakSet`, whose callback is Python and so would swallow a Ctrl-C."""
        self._steps_to_check = 0
        self._handling: BaseException | None = None
        self._write_error: Exception | None = None
        self._scripted = self._in_step = False
        self._classes = entries.Classes({}, {})
        self._write_state(None)
        self._entries.append(entries.Start(self._check()))
        if self._write_error is not None:
            raise self._write_error

    def emitted(self, event: object, id: int, bubble: bool) -> None:
        encoder = Encoder(self._world)
        value = encoder.encode(event, "the recording's input".__str__)
        entry = entries.Emit(encoder.graph, value, id, bool(bubble), False, constants_in(encoder))
        self._begin(entry)
        try:
            self._bus.inside(self._bus.emit, event, id, bubble)
        except (Exception, SystemExit):
            entry.raised = True
            self._end()
            raise
        self._end()

    def called(self, call: tuple[object, ...]) -> None:
        encoder = Encoder(self._world)
        value = encoder.encode(call, "the recording's input".__str__)
        self._begin(entries.Call(encoder.graph, value, constants_in(encoder)))
        self._end()

    def step_begins(self, dt: float) -> None:
        if not self._bus.depth:
            self._in_step = False
            self._begin(entries.Step(dt))
            self._handling, self._in_step = sys.exception(), True

    def step_ends(self) -> None:
        if self._bus.depth or not self._in_step:
            return
        error = None if sys.exception() is self._handling else sys.exception()
        self._handling, self._in_step = None, False
        if not isinstance(error, KeyboardInterrupt):
            self._steps_to_check -= 1
            check = b"" if self._steps_to_check > 0 else self._check()
            self._entries.append(entries.Stepped(error is not None, check))
            self._begun = None

    def script_has_run(self) -> None:
        """Note that a program's `script` has just changed the world, unless a check says not."""
        last = self._entries[-1]
        latest = last.check if isinstance(last, entries.Start | entries.Stepped) else b""
        if not self._scripted and not (latest and self._check() == latest):
            self._scripted = True
            self._entries.append(entries.Scripted())

    def snapshot_taken(self, snapshot: object) -> None:
        if self._bus.depth:
            self._games_own.add(weakref.ref(snapshot, self._games_own.discard))

    def replace(self, produce: Callable[[], State], snapshot: object | None) -> None:
        by_game = bool(self._bus.depth)
        try:
            state = produce()
        except (FormatError, OSError) as error:
            if by_game and isinstance(error, OSError):
                self._entries.append(
                    entries.Refused("file", error.errno or 0, _text(error.filename))
                )
            elif by_game:
                self._entries.append(entries.Refused("format", 0, _text(error)))
            raise
        if not by_game:
            self._resume()
        put_in(self._world, state)
        try:
            if by_game and snapshot is not None and weakref.ref(snapshot) in self._games_own:
                self._entries.append(entries.Replace(by_game, None, b""))
            else:
                number = self._write_state(state.wiring)
                self._entries.append(
                    entries.Replace(by_game, number, check_of(checked_model(self._world)))
                )
        finally:
            wake(self._world)

    def finish(self) -> None:
        end = entries.Finish(b"")
        if self._begun is None:
            end.check = self._check()
            with suppress(UnsavableError):
                end.state = self._write_state(None)
        else:
            del self._entries[self._begun :]
        self._entries += self.origin, self._classes, end
        self._write([(b"PLAY", msgspec.msgpack.encode(self._entries)), (END, b"")])
        if self._write_error is not None:
            raise self._write_error

    def _begin(self, entry: Entry) -> None:
        if not self._in_step:  # What another observer of the step emits is part of that step.
            self._resume()
            if len(self._entries) >= _BATCH:
                self._write([(b"PLAY", msgspec.msgpack.encode(self._entries))])
                self._written, self._entries = self._writer.mark(), []
            self._begun = len(self._entries)
        self._entries.append(entry)

    def _end(self) -> None:
        if not self._in_step:
            self._begun = None

    def _resume(self) -> None:
        """Put the state that it left in place of a step or an event that was cut short."""
        if self._begun is not None and not self._in_step:
            del self._entries[self._begun :]
            with suppress(UnsavableError):  # The replay then diverges here.
                self._entries.append(entries.Resume(self._write_state(None)))
            self._begun = None

    def _check(self) -> bytes:
        if (model := checked_model(self._world)) is None:
            self._steps_to_check = self._every or 60
            return b""
        note_classes(self._classes, model)
        size = sum(rows.nbytes for rows in model.rows + model.section_arrays)
        size += 8 * model.description.slots
        nodes: list[Node] = model.description.graph.nodes
        size += sum(len(n[2].data) if n[0] == "numpy.array" else 100 * len(n) for n in nodes)
        work = len(nodes) + size // _BYTES_A_NODE
        # Squared, because a checksum that takes several frames shows as a stutter, however rare.
        steps = 1 + work // _WORK_A_STEP
        self._steps_to_check = self._every or (steps if steps <= 4 else min(steps**2, 3600))
        return check_of(model)

    def _write_state(self, wiring: Wiring | None) -> int:
        chunks = describe(self._world, wiring).chunks()
        key = fingerprint(chunks)
        if key not in self._states:
            self._write(chunks)
            self._written, self._states[key] = self._writer.mark(), len(self._states)
        return self._states[key]

    def _write(self, chunks: list[Chunk]) -> None:
        # A full disk does not stop the game in the middle of a step: it is reported at the end.
        try:
            if self._write_error is None:
                with naming(self._path):
                    self._writer.rewind(self._written)  # An interrupt may have left half a chunk.
                    for tag, data in chunks:
                        self._writer.write(tag, data)
        except (OSError, UnsavableError) as error:
            self._write_error = error


def _text(value: object) -> str:
    return str(value).encode(errors="replace").decode()
