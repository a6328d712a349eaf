"""Finding points near each other, with nothing to tune."""

from covey.spatial.grid import Grid

__all__ = ["Grid"]
