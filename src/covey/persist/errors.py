"""The errors of saving and replay that have a kind of their own."""

from covey.core.errors import FormatError


class UnsavableError(FormatError, TypeError):
    """The world holds something that a file cannot."""


class DivergenceError(FormatError, RuntimeError):
    """A replay has come to another state than its recording did."""


class DamageError(Exception):
    """What was read breaks the format. The reader that knows the file's name reports it."""
