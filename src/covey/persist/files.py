"""Opening saves and recordings, and naming the file in whatever goes wrong."""

from __future__ import annotations

import contextlib
import errno
import io
import os
from collections.abc import Iterator
from typing import Any, BinaryIO, TypeAlias

import msgspec

from covey.core.errors import CoveyError, CoveyTypeError, CoveyValueError, DamageError, FormatError
from covey.core.host.files import naming, replacing
from covey.persist.chunks import FileKind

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
