"""The errors of saving and replay that have a kind of their own."""

from covey.core.errors import CoveyError, FormatError


class UnsavableError(FormatError, TypeError):
    """The world holds something that a file cannot."""


class DivergenceError(FormatError, RuntimeError):
    """A replay has come to another state than its recording did."""


class DamageError(Exception):
    """What was read breaks the format. The reader that knows the file's name reports it."""


class FileError(CoveyError, OSError):
    """The system would not read or write a file."""


class MissingFileError(FileError, FileNotFoundError):
    pass


class ForbiddenFileError(FileError, PermissionError):
    pass


class FolderError(FileError, IsADirectoryError):
    pass


def file_error(error: OSError, path: str) -> FileError:
    """Return Covey's error for the system's, of the same built-in kind, about this path."""
    kinds = (MissingFileError, ForbiddenFileError, FolderError)
    kind = next((each for each in kinds if isinstance(error, each.__bases__[1])), FileError)
    return kind(error.errno, error.strerror or str(error), path)
