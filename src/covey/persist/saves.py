"""`save` and `load`: a world's state in a file."""

from __future__ import annotations

from covey.core.errors import CoveyRuntimeError
from covey.core.host.files import naming
from covey.core.storage.invariants import broken_rule
from covey.persist.chunks import END, SAVE, ChunkWriter, read_chunks
from covey.persist.describing import describe
from covey.persist.files import PathLike, checked_path, reading, writing
from covey.persist.rebuilding import rebuild
from covey.persist.state import State, check_at_rest, journal_of, replace
from covey.persist.type_registry import TypeRegistry, Types
from covey.world import World, internals


def save(world: World, path: PathLike) -> None:
    """Write the world's state to a file. Whatever goes wrong, an older file there stays whole.

    A value that cannot be saved raises, naming its entity and field. The saves that a game makes
    while it is being replayed write nothing, so that they do not replace the player's.
    """
    check_at_rest(world, "save()")
    path = checked_path(path)
    if problem := broken_rule(internals(world).store):
        raise CoveyRuntimeError(
            f"This world cannot be saved: {problem}, as a change was interrupted twice. "
            f"{path} is left as it was. Load a save or restore a snapshot to go on."
        )
    chunks = describe(world).chunks()
    if (journal := journal_of(world)) is not None and not journal.allows_saving():
        return
    with writing(path) as file, naming(path):
        writer = ChunkWriter(file, SAVE)
        for tag, data in (*chunks, (END, b"")):
            writer.write(tag, data)


def load(world: World, path: PathLike, types: Types = ()) -> None:
    """Replace the world's contents with a save's. Systems, handlers and hooks stay.

    `types` lists your classes, or modules that hold them: the file can name no others but Covey's.
    One that is damaged or does not fit raises `FormatError`, and the world is left as it was.
    """
    check_at_rest(world, "load()")
    name, registry = checked_path(path), TypeRegistry(types)

    def produce() -> State:
        with reading(name, SAVE), open(name, "rb") as file:
            return rebuild(world, read_chunks(file, SAVE), registry)

    replace(world, produce)
