"""What the Python and the machine code of searches and of `Space` agree on."""

from typing import NamedTuple

# The cells of each side: its length as a float, and rounded up; then the last float64 and the last
# float32 that lie on it, each as a float64.
LENGTH, CEILING, LAST_DOUBLE, LAST_SINGLE, SIDE_WIDTH = range(5)


class Offset(NamedTuple):
    """The shortest way to a neighbour, from `around`. On a grid, x, y and z are ints."""

    x: float
    y: float
    z: float
    length: float
    """In a straight line, whatever the shape of the search."""


class Metric(NamedTuple):
    """As much of a geometry as shapes a system's machine code."""

    axes: str
    wraps: bool
    whole: bool
    """Whether the positions that are searched are whole numbers."""
