"""`save` and `load`: a world's state in a file."""

from __future__ import annotations

import os
from typing import BinaryIO

from covey.ecs.storage.census import broken_rule
from covey.errors import CoveyRuntimeError
from covey.host.files import naming
from covey.persist.classes import TypeRegistry, Types
from covey.persist.describing import describe
from covey.persist.files import (
    SAVE,
    PathLike,
    name_of_file,
    read_chunks,
    read_file,
    reading,
    write_chunks,
    writing,
)
from covey.persist.identities import held_at_save, remember_save
from covey.persist.old_files import Converter
from covey.persist.rebuilding import rebuild
from covey.persist.state import State, check_at_rest, journal_of, replace
from covey.persist.updates import with_additions
from covey.world import World, internals


def save(world: World, path: PathLike | BinaryIO) -> None:
    """Write the world's state to a file. Whatever goes wrong, an older file there stays whole.

    A value that cannot be saved raises, naming its entity and field. A read-only file is refused.
    The saves that a game makes while it is being replayed write nothing, so that they do not
    replace the player's. A binary file object is always written, from where it stands, and is left
    open.
    """
    check_at_rest(world, "save()")
    name = name_of_file(path, "write")
    if problem := broken_rule(internals(world).store):
        raise CoveyRuntimeError(
            f"This world cannot be saved: {problem}, as a change was interrupted twice. "
            f"{name} is left as it was. Load a save or restore a snapshot to go on."
        )
    held = held_at_save(world)
    chunks = describe(world).chunks()
    remember_save(world, chunks[0][1], held)
    if not isinstance(path, str | os.PathLike):
        with naming(name):
            write_chunks(path, SAVE, chunks)
    elif (journal := journal_of(world)) is None or journal.allows_saving():
        with writing(name) as file, naming(name):
            write_chunks(file, SAVE, chunks)


def load(world: World, path: PathLike | BinaryIO, types: Types = ()) -> None:
    """Replace the world's contents with a save's. Systems, handlers and hooks stay.

    A file that is damaged or does not fit raises `FormatError`, and the world is left as it was. A
    binary file object is read from where it stands to the end of the save.

    `types` lists your classes, or modules that hold them: the file can name no others but Covey's.
    A module brings its nested classes, its imported submodules, and the classes that it imports
    from your other modules, but none of the standard library or of an installed package.

    The saved values go into the objects that setup made, and into those that your modules and
    classes hold under upper-case names, which keep their transient fields. They also go into an
    object that was made during play, if you held it at the save, the save is one of this world's
    last four, and at most 2,000 entities had object components. The world gets a new object in
    place of one that cannot take the saved values:

    - an array of another shape or type;
    - a frozen object that has other values;
    - one of several objects that setup shares out among entities, such as the terrains of a random
      map, if it has other values. Give each an upper-case name, so that the save says which it
      means.

    The resources and actions that setup has gained since the save are kept. For that, a world holds
    one copy of each of setup's resources. A save of Covey 0.1 does not say what the game had
    removed, so a resource that it lacks is absent for `in` and `get`, and is added when `Res[T]` or
    `resources[T]` needs it.
    """
    check_at_rest(world, "load()")
    name, registry = name_of_file(path, "read"), TypeRegistry(types)

    def produce() -> State:
        with reading(name, SAVE):
            if isinstance(path, str | os.PathLike):
                version, chunks = read_file(name, SAVE)
            else:
                version, chunks = read_chunks(path, SAVE)
            state = rebuild(world, Converter(version, world, registry).save(chunks), registry)
        return with_additions(world, state)

    replace(world, produce)
