"""The inspector's own error."""

from covey.core.errors import CoveyError


class PortError(CoveyError, OSError):
    """The port is taken, or not this user's to take."""
