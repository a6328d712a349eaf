"""The files of saves and recordings: a header, then chunks under one running checksum.

Whatever goes wrong in opening one is reported with its name.
"""

from __future__ import annotations

import contextlib
import errno
import io
import os
import stat
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from covey.errors import (
    CoveyError,
    CoveyTypeError,
    CoveyValueError,
    DamageError,
    FormatError,
    UnsavableError,
)
from covey.host.files import naming, replacing

VERSION = 3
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
        self._send(_CHECK.pack(self._crc))

    def mark(self) -> tuple[int, int, int]:
        """Return a point between chunks, for `rewind`."""
        return self._file.tell(), self._crc, self._size

    def rewind(self, mark: tuple[int, int, int]) -> None:
        """Take back all that was written since."""
        offset, crc, size = mark
        if (crc, size) != (self._crc, self._size):
            self._file.truncate(self._file.seek(offset))
            self._crc, self._size = crc, size

    def _put(self, data: Any) -> None:
        self._crc = zlib.crc32(data, self._crc)
        self._size += len(data)
        self._send(data)

    def _send(self, data: Any) -> None:
        sent = self._file.write(data)
        # An unbuffered file may take only a part.
        while isinstance(self._file, io.RawIOBase) and sent != len(data):
            if not sent:
                raise BlockingIOError(errno.EAGAIN, "The file takes no more for now")
            data = data[sent:]
            sent = self._file.write(data)


def write_chunks(file: BinaryIO, kind: FileKind, chunks: Iterable[Chunk]) -> None:
    writer = ChunkWriter(file, kind)
    for tag, data in (*chunks, (END, b"")):
        writer.write(tag, data)


class Contents(NamedTuple):
    version: int
    chunks: list[tuple[bytes, NDArray[np.uint8]]]


def read_file(path: str, kind: FileKind) -> Contents:
    """Do as `read_chunks`, for a file that holds nothing else."""
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise FormatError("It is empty.")
        contents = read_chunks(file, kind, status.st_size)
        if file.read(1):
            raise DamageError("it goes on after its end")
        return contents


def read_chunks(file: BinaryIO, kind: FileKind, length: int | None = None) -> Contents:
    """Read up to the end mark, and check each chunk. Takes as much memory as they have bytes."""
    header = bytes(_gather(file, _HEADER.size))
    if not header and length is None:
        raise FormatError("It is empty, or stands at its end: call seek(0) first.")
    version, most = _check_header(header, kind), min(LARGEST_FILE, memory_limit())
    if length is not None and length > most:
        raise FormatError(f"At {length:,} bytes it is beyond the limit of a file.")
    left, crc = (most if length is None else length) - len(header), zlib.crc32(header)
    chunks: list[tuple[bytes, NDArray[np.uint8]]] = []
    while True:
        frame = _gather(file, _FRAME.size)
        tag, size = _FRAME.unpack(frame) if len(frame) == _FRAME.size else (END, left)
        left -= _FRAME.size + size + _CHECK.size
        if left < 0:
            raise DamageError("it is cut short")
        if size > _limit(tag):
            raise FormatError(f"A part of it has {size:,} bytes, which is beyond the limit.")
        crc = zlib.crc32(frame, crc)
        if length is None:  # Nothing bears the size out, so memory is taken as the bytes come.
            data = np.frombuffer(_gather(file, size), np.uint8)
            crc = zlib.crc32(data.data, crc)
        else:
            data = np.empty(size, np.uint8)
            for start in range(0, size, _PIECE):
                piece = data.data[start : start + _PIECE]
                file.readinto(piece)  # type: ignore[attr-defined]
                crc = zlib.crc32(piece, crc)
        check = _gather(file, _CHECK.size)
        if check != _CHECK.pack(crc):
            raise DamageError("a checksum is wrong" if len(check) == 4 else "it is cut short")
        if tag == END:
            return Contents(version, chunks)
        chunks.append((tag, data))


def _gather(file: BinaryIO, size: int) -> bytearray:
    """Read this many bytes, or all that are left. One read of a stream may give fewer."""
    data = bytearray()
    while len(data) < size and (piece := file.read(min(size - len(data), _PIECE))):
        data += piece
    return data


def _check_header(header: bytes, kind: FileKind) -> int:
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
    return int(version)


def memory_limit() -> int:
    """Return the bytes that one file may unpack to: 64 GiB, or the machine's memory if less."""
    try:
        return min(64 << 30, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    except (AttributeError, ValueError, OSError):
        return 64 << 30


PathLike: TypeAlias = str | os.PathLike[str]


def checked_path(path: PathLike) -> str:
    if not isinstance(path, str | os.PathLike):
        raise CoveyTypeError(f"Expected the path of a file, but got {path!r}.")
    name = os.fsdecode(path)
    if not name or "\0" in name:
        raise CoveyValueError(f"Expected the path of a file, but got {name!r}.")
    return name


def name_of_file(file: Any, method: str) -> str:
    """Return what to call a path, or a binary file object that has this method, in a message."""
    if isinstance(file, str | os.PathLike) or not hasattr(file, method):
        return checked_path(file)
    if isinstance(file, io.TextIOBase):
        raise CoveyTypeError(f'A save is binary: open the file with "{method[0]}b", not as text.')
    name = getattr(file, "name", None)
    name = name if isinstance(name, str) else f"<{type(file).__name__}>"
    can = getattr(file, "readable" if method == "read" else "writable", lambda: True)
    if getattr(file, "closed", False) or not can():
        raise CoveyValueError(f'{name} is not open to {method}. Open it with "{method[0]}b".')
    return name


def writing(path: str) -> contextlib.AbstractContextManager[BinaryIO]:
    """Do as `replacing`, but refuse to replace anything except an ordinary, writable file."""
    target = os.path.realpath(path)
    with naming(path):
        if os.path.isdir(target) or not os.path.basename(path):
            raise OSError(errno.EISDIR, "Is a folder")
        if os.path.exists(target) and not os.path.isfile(target):
            raise OSError(errno.EINVAL, "Not an ordinary file")
        # POSIX would rename over it all the same, and Windows would not.
        if os.path.exists(target) and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, "The file is read-only")
    return replacing(path)


@contextlib.contextmanager
def reading(path: str, kind: FileKind) -> Iterator[None]:
    """Report anything that a file's contents make go wrong as a `FormatError` that names it."""
    opening = f"Cannot open the {kind.noun} {path}."
    try:
        with naming(path):
            yield
    except (OSError, MemoryError):
        raise
    except CoveyError as error:
        raise FormatError(f"{opening} {error}") from error.__cause__
    except (DamageError, msgspec.DecodeError) as error:
        raise FormatError(f"{opening} It is damaged ({error}). Use another copy.") from None
    except Exception as error:  # A constructor, default or hash has refused what it was given.
        raise FormatError(f"{opening} It is damaged, or does not fit: {error!r}.") from error
