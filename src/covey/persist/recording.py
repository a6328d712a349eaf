"""`record`: writing down all that enters a world, so that `replay` can do it again."""

from __future__ import annotations

import hashlib
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import msgspec

from covey.core.errors import CoveyRuntimeError, CoveyValueError, FormatError, UnsavableError
from covey.core.host.files import naming
from covey.persist import entries
from covey.persist.checksums import digest
from covey.persist.chunks import END, RECORDING, Chunk, ChunkWriter
from covey.persist.describing import describe
from covey.persist.encoding import Encoder
from covey.persist.entries import CHECK_BYTES, Entry
from covey.persist.files import PathLike, checked_path, writing
from covey.persist.graph import Node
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

    A checksum is kept every `check_every` steps, so that a replay can tell where it diverges. By
    default that is every step of a small world, and rarer as it grows. The file is put in place
    when the block ends, also by an exception.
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


def check_of(world: World) -> bytes:
    return digest(describe(world, canonical=True))[:CHECK_BYTES]


def fingerprint(chunks: list[Chunk]) -> bytes:
    """Return what tells whether two states would be saved as the very same bytes."""
    total = hashlib.sha256()
    for _, data in chunks:
        total.update(data)  # type: ignore[arg-type]
    return total.digest()


class Recorder(Journal):
    def __init__(self, world: World, writer: ChunkWriter, path: str, every: int | None) -> None:
        self._world, self._bus = world, internals(world).store.bus
        self._writer, self._path, self._every = writer, path, every
        self._entries: list[Entry] = []
        self._states: dict[bytes, int] = {}
        self._games_own: weakref.WeakSet[object] = weakref.WeakSet()
        self._steps_to_check = 0
        self._handling: BaseException | None = None
        self._write_error: Exception | None = None
        self._scripted = self._in_step = False
        self._outlines: dict[str, list[str]] = {}
        self._latest = b""
        """The world's checksum, if one was taken for the latest entry."""
        self._write_state(None)
        self._note(entries.Start(self._check()))
        if self._write_error is not None:
            raise self._write_error

    def emitted(self, event: object, id: int, bubble: bool) -> None:
        encoder = Encoder(self._world)
        value = encoder.encode(event, "the recording's input".__str__)
        self._note(entries.Emit(encoder.graph, value, id, bool(bubble)))

    def called(self, call: tuple[object, ...]) -> None:
        encoder = Encoder(self._world)
        value = encoder.encode(call, "the recording's input".__str__)
        self._note(entries.Call(encoder.graph, value))

    def step_begins(self, dt: float) -> None:
        if not self._bus.depth:
            self._handling = sys.exception()
            self._note(entries.Step(dt))

    def step_ends(self) -> None:
        if not self._bus.depth and self._in_step:
            raised, self._handling = sys.exception() is not self._handling, None
            self._steps_to_check -= 1
            self._note(entries.Stepped(raised, b"" if self._steps_to_check > 0 else self._check()))

    def script_has_run(self) -> None:
        """Note whether a program's `script` has just changed the world, if that is cheap to see."""
        if self._latest and not self._scripted and self._check() != self._latest:
            self._scripted = True
            self._note(entries.Scripted())

    def snapshot_taken(self, snapshot: object) -> None:
        if self._bus.depth:
            self._games_own.add(snapshot)

    def replace(self, produce: Callable[[], State], snapshot: object | None) -> None:
        by_game = bool(self._bus.depth)
        try:
            state = produce()
        except (FormatError, OSError) as error:
            if by_game and isinstance(error, OSError):
                self._note(entries.Refused("file", error.errno or 0, _text(error.filename)))
            elif by_game:
                self._note(entries.Refused("format", 0, _text(error)))
            raise
        put_in(self._world, state)
        try:
            if by_game and snapshot in self._games_own:
                self._note(entries.Replace(by_game, None, b""))
            else:
                number = self._write_state(state.wiring)
                self._note(entries.Replace(by_game, number, check_of(self._world)))
        finally:
            wake(self._world)

    def finish(self) -> None:
        check = self._check()
        self._entries += entries.Classes(self._outlines), entries.Finish(check)
        self._flush()
        self._write([(END, b"")])
        if self._write_error is not None:
            raise self._write_error

    def _check(self) -> bytes:
        try:
            model = describe(self._world, canonical=True)
        except UnsavableError:  # Only the states that a recording holds need to be savable.
            self._steps_to_check = self._every or 60
            return b""
        self._outlines |= model.description.outlines()
        size = sum(rows.nbytes for rows in model.rows + model.section_arrays)
        size += 8 * model.description.slots
        nodes: list[Node] = model.description.graph.nodes
        size += sum(len(n[2].data) if n[0] == "numpy.array" else 100 * len(n) for n in nodes)
        work = len(nodes) + size // _BYTES_A_NODE
        # Squared, because a checksum that takes several frames shows as a stutter, however rare.
        steps = 1 + work // _WORK_A_STEP
        self._steps_to_check = self._every or (steps if steps <= 4 else min(steps**2, 3600))
        return digest(model)[:CHECK_BYTES]

    def _write_state(self, wiring: Wiring | None) -> int:
        chunks = describe(self._world, wiring).chunks()
        key = fingerprint(chunks)
        if key not in self._states:
            self._states[key] = len(self._states)
            self._write(chunks)
        return self._states[key]

    def _note(self, entry: Entry) -> None:
        is_edge = isinstance(entry, entries.Step | entries.Stepped)
        self._entries += [entry]
        self._in_step ^= is_edge
        self._latest = entry.check if isinstance(entry, entries.Start | entries.Stepped) else b""
        if len(self._entries) >= _BATCH:
            self._flush()

    def _flush(self) -> None:
        self._write([(b"PLAY", msgspec.msgpack.encode(self._entries))])
        self._entries.clear()

    def _write(self, chunks: list[Chunk]) -> None:
        # A full disk does not stop the game in the middle of a step: it is reported at the end.
        try:
            with naming(self._path):
                for tag, data in chunks if self._write_error is None else ():
                    self._writer.write(tag, data)
        except (OSError, UnsavableError) as error:
            self._write_error = error


def _text(value: object) -> str:
    return str(value).encode(errors="replace").decode()
