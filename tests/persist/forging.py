"""Rewriting a file with its checksums made right again, so that the reader's other checks run."""

from unittest import mock

import msgspec

from tests.internals import END, RECORDING, SAVE, ChunkWriter, read_chunks


def kind_of(path):
    return SAVE if path.read_bytes().startswith(SAVE.magic) else RECORDING


def chunks_of(path):
    with open(path, "rb") as file:
        return [[tag, data.tobytes()] for tag, data in read_chunks(file, kind_of(path)).chunks]


def write(path, chunks, kind=SAVE):
    with open(path, "wb") as file:
        writer = ChunkWriter(file, kind)
        for tag, data in (*chunks, (END, b"")):
            writer.write(tag, data)


def edit(path, change):
    """Call `change` with a save's description as plain dicts and lists, and write it back."""
    chunks = chunks_of(path)
    description = msgspec.msgpack.decode(chunks[0][1])
    change(description)
    chunks[0][1] = msgspec.msgpack.encode(description)
    write(path, chunks)


def as_version_1(path):
    """Rewrite a file as the release that wrote format 1 would have written it."""
    kind, chunks = kind_of(path), chunks_of(path)
    for chunk in chunks:
        if chunk[0] == b"DESC":
            description = msgspec.msgpack.decode(chunk[1])
            description.pop("removed", None)
            chunk[1] = msgspec.msgpack.encode(description)
    with mock.patch("covey.persist.files.VERSION", 1):
        write(path, chunks, kind)
