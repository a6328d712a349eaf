"""Finding points near each other, with nothing to tune and no world bounds."""

from covey.spatial.grid import Grid

__all__ = ["Grid"]
