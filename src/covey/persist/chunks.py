"""The container of saves and recordings: a header, then chunks under one running checksum."""

from __future__ import annotations

import os
import stat
import struct
import zlib
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from covey.core.errors import DamageError, FormatError, UnsavableError

VERSION = 2
LARGEST_FILE = 16 << 30
LARGEST_TEXT = 1 << 30
"""Bytes in one chunk of MessagePack."""

Bytes: TypeAlias = bytes | NDArray[np.uint8]
Chunk: TypeAlias = tuple[bytes, Bytes]

END = b"END."
_RAW = frozenset({b"SHAP", b"GENS", b"FREE", b"ROWS", b"PART"})
_HEADER = struct.Struct("<12sI")
_FRAME = struct.Struct("<4sQ")
_CHECK = struct.Struct("<I")
_PIECE = 1 << 18
"""Bytes checked and moved at a time, so that the second of the two finds them in the cache."""


class FileKind(NamedTuple):
    magic: bytes
    noun: str
    opener: str


# The line ends and the ^Z give away a transfer in text mode.
SAVE = FileKind(b"CoveySav\r\n\x1a\n", "save", "load() or --load")
RECORDING = FileKind(b"CoveyRec\r\n\x1a\n", "recording", "replay() or --replay")


def _limit(tag: bytes) -> int:
    return LARGEST_FILE if tag in _RAW else LARGEST_TEXT


class ChunkWriter:
    def __init__(self, file: BinaryIO, kind: FileKind) -> None:
        self._file = file
        self._crc = self._size = 0
        self._put(_HEADER.pack(kind.magic, VERSION))

    def write(self, tag: bytes, data: Bytes) -> None:
        if len(data) > _limit(tag) or self._size + len(data) > LARGEST_FILE:
            raise UnsavableError(
                f"This is too much for one file, which holds {LARGEST_FILE >> 30} GiB, and at most "
                f"{LARGEST_TEXT >> 30} GiB of object components. Keep bulk data in @packed classes."
            )
        self._put(_FRAME.pack(tag, len(data)))
        view = memoryview(data)  # type: ignore[arg-type]
        for start in range(0, len(view), _PIECE):
            self._put(view[start : start + _PIECE])
        self._file.write(_CHECK.pack(self._crc))

    def _put(self, data: Any) -> None:
        self._crc = zlib.crc32(data, self._crc)
        self._size += len(data)
        self._file.write(data)


def read_chunks(file: BinaryIO, kind: FileKind) -> list[tuple[bytes, NDArray[np.uint8]]]:
    """Return every chunk before the end mark, checked. Takes as much memory as the file's size."""
    status = os.fstat(file.fileno())
    header = file.read(_HEADER.size) if stat.S_ISREG(status.st_mode) else b""
    _check_header(header, kind)
    if status.st_size > min(LARGEST_FILE, memory_limit()):
        raise FormatError(f"At {status.st_size:,} bytes it is beyond the limit of a file.")
    left, crc = status.st_size - len(header), zlib.crc32(header)
    chunks: list[tuple[bytes, NDArray[np.uint8]]] = []
    while True:
        frame = file.read(_FRAME.size)
        tag, size = _FRAME.unpack(frame) if len(frame) == _FRAME.size else (END, left)
        left -= _FRAME.size + size + _CHECK.size
        if left < 0:
            raise DamageError("it is cut short")
        if size > _limit(tag):
            raise FormatError(f"A part of it has {size:,} bytes, which is beyond the limit.")
        crc = zlib.crc32(frame, crc)
        data = np.empty(size, np.uint8)
        for start in range(0, size, _PIECE):
            piece = data.data[start : start + _PIECE]
            file.readinto(piece)  # type: ignore[attr-defined]
            crc = zlib.crc32(piece, crc)
        if file.read(_CHECK.size) != _CHECK.pack(crc):
            raise DamageError("a checksum is wrong")
        if tag == END:
            if left:
                raise DamageError("it goes on after its end")
            return chunks
        chunks.append((tag, data))


def _check_header(header: bytes, kind: FileKind) -> None:
    if not header:
        raise FormatError("It is empty.")
    for other in (SAVE, RECORDING):
        if other is not kind and header.startswith(other.magic):
            raise FormatError(f"It is a {other.noun}, not a {kind.noun}. Use {other.opener}.")
    if not kind.magic.startswith(header[:8]):
        raise FormatError(f"It is not a Covey {kind.noun}.")
    if len(header) < _HEADER.size:
        raise DamageError("it is cut short")
    magic, version = _HEADER.unpack(header)
    if magic != kind.magic or not version:
        raise DamageError("its first bytes were changed, as by a transfer in text mode")
    if version > VERSION:
        raise FormatError(
            f"It has format version {version}, and this Covey reads up to version {VERSION}. "
            "Upgrade Covey to open it."
        )


def memory_limit() -> int:
    """Return the bytes that one file may unpack to: 64 GiB, or the machine's memory if less."""
    try:
        return min(64 << 30, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    except (AttributeError, ValueError, OSError):
        return 64 << 30
