"""`Space`: the size of the world, and whether it wraps."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np

from covey.ecs.components.packed import layout_of
from covey.errors import CoveyTypeError, CoveyValueError
from covey.spatial.metric import Triple, matches
from covey.values.introspection import unsized

NO_DEPTH = "the Space has no third side, so there is no {}. Give it three sides, or leave that out."
NO_AXIS = "{} has no {}. Pass the whole position, with fields {}."
UNEVEN = "whole-number positions cannot wrap at a side that is not whole. Make the fields floats."
ENDLESS = "empty_around would give cells without end. Give it a finite radius, or the Space sides."

_EXACT = 2**53
"""Whole numbers up to here are exact as floats."""


@dataclass(frozen=True, init=False)
class Space:
    """A resource that gives the world two or three sides, for `Near`, `LiveNear` and `move`.

    Along a side, positions run from 0 up to, but not including, its length. A side of `math.inf`
    has no edge in either direction. With three sides, positions have a `z`.
    """

    size: tuple[float, ...]
    """A side that is a whole number is an int."""
    wrap: bool = False

    def __init__(self, size: Sequence[float], wrap: bool = False) -> None:
        if not isinstance(wrap, bool | np.bool_):
            raise CoveyTypeError(
                f"A Space's wrap is True or False, not {wrap!r}. "
                "Its sides go together, as in Space((100, 100))."
            )
        object.__setattr__(self, "size", checked_size(size, "A Space's size"))
        object.__setattr__(self, "wrap", bool(wrap))

    def __init_subclass__(cls) -> NoReturn:
        raise CoveyTypeError("Space cannot be inherited from. Keep the rest in another resource.")

    def move(self, pos: Any, dx: float, dy: float, dz: float = 0) -> None:
        """Add to a position's `x`, `y` and `z`, wrapping round or stopping at the edge."""
        if dz != 0 and len(self.size) == 2:
            raise CoveyValueError(sentence(NO_DEPTH.format("dz")))
        axes, layout = "xyz"[: len(self.size)], layout_of(type(pos))
        fields = {field.name: field for field in layout.fields} if layout else {}
        moved = []
        for name, at, step, side in zip(
            axes, coordinates(pos, axes), (dx, dy, dz), self.size, strict=False
        ):
            value, field = unsized(at) + unsized(step), fields.get(name)
            if field and field.value_type is int and isinstance(value, float):
                field.fit(value)  # Raises, also where the edge would hide the fraction.
            if side < math.inf:
                value = self._inside(value, side, field.dtype.type if field else np.float64)
            moved.append(field.fit(value) if field else value)
        for name, value in zip(axes, moved, strict=True):
            setattr(pos, name, value)

    def _inside(self, value: Any, side: float, kind: Any) -> Any:
        whole = isinstance(value, int)
        if self.wrap and whole and isinstance(side, float):
            raise CoveyValueError(sentence(UNEVEN))
        last = math.ceil(side) - 1 if whole else last_below(side, kind)
        return inside(value, side, last, self.wrap)


def inside(value: float, side: float, last: float, wrap: bool) -> float:
    """Where a move to `value` ends, on a side whose last position is `last`. It is compiled too."""
    if wrap and not 0 <= value < side:
        value %= side
    return last - last if value < 0 else last if value > last else value


Cell = tuple[int, int, int]


def empty_cells(
    is_empty: Callable[[Any, int, int, int], bool],
    near: Any,
    sides: Triple,
    periods: Triple,
    centre: Cell,
    radius: float,
    shape: float,
) -> list[Cell]:
    """Each cell in reach for which `is_empty(near, x, y, z)`, once. It is compiled too."""
    cells = []
    for dz in steps_along(centre[2], radius, sides[2], periods[2]):
        z = wrapped(centre[2] + dz, periods[2])
        for dy in steps_along(centre[1], radius, sides[1], periods[1]):
            y = wrapped(centre[1] + dy, periods[1])
            for dx in steps_along(centre[0], radius, sides[0], periods[0]):
                if matches((float(dx), float(dy), float(dz)), radius, shape):
                    x = wrapped(centre[0] + dx, periods[0])
                    if is_empty(near, x, y, z):
                        cells.append((x, y, z))
    return cells


def steps_along(at: int, radius: float, side: float, period: float) -> range:
    """The shortest way to each cell of a side that is within `radius` of `at`."""
    reach = int(min(radius, _EXACT)) if radius == radius else -1
    if period < _EXACT:
        return range(-min(reach, int(period) // 2), min(reach, (int(period) - 1) // 2) + 1)
    if side < _EXACT:
        return range(-min(reach, at), min(reach, math.ceil(side) - 1 - at) + 1)
    if reach == _EXACT:
        raise CoveyValueError(ENDLESS)
    return range(-reach, reach + 1)


def wrapped(value: int, period: float) -> int:
    return value if period == math.inf or 0 <= value < period else value % int(period)


def checked_size(size: Any, what: str) -> tuple[float, ...]:
    listed = size.tolist() if isinstance(size, np.ndarray) else size
    sides = listed if isinstance(listed, list | tuple) else ()
    if len(sides) not in (2, 3) or not all(isinstance(side, numbers.Real) for side in sides):
        raise CoveyTypeError(f"{what} is two or three numbers, as in (100, 100), not {size!r}.")
    if not all(side > 0 for side in sides):
        raise CoveyValueError(
            f"{what} is {size!r}, but every side must be above 0. "
            "Use math.inf for a side with no edge."
        )
    return tuple(int(side) if side <= _EXACT and side % 1 == 0 else float(side) for side in sides)


@functools.lru_cache(maxsize=64)
def last_below(side: float, kind: Any) -> float:
    """The greatest float of a NumPy type that is less than `side`."""
    near = kind(min(side, float(np.finfo(kind).max)))
    return float(near if float(near) < side else np.nextafter(near, kind(0)))


def coordinates(pos: Any, axes: str) -> list[Any]:
    try:
        return [getattr(pos, name) for name in axes]
    except AttributeError as error:
        reason = NO_AXIS.format(type(pos).__name__, error.name, ", ".join(axes))
        raise CoveyTypeError(reason) from None


def sentence(reason: str) -> str:
    """A reason that follows a colon in a `CompileError`, made to stand alone."""
    return reason[0].upper() + reason[1:]


class Offset(NamedTuple):
    """The shortest way to a neighbour, from `around`. On a grid, x, y and z are ints."""

    x: float
    """How far the neighbour lies along the x axis."""
    y: float
    """How far it lies along the y axis."""
    z: float
    """How far it lies along the z axis: 0 in a space with two sides."""
    length: float
    """The distance in a straight line, whatever the shape of the search."""


class Geometry(NamedTuple):
    """What a search needs of a `Space`. The default is the endless plane of a world without one."""

    axes: str = "xy"
    sides: tuple[float, float, float] = (math.inf, math.inf, 1)
    """Always three: a plane is one cell deep."""
    periods: tuple[float, float, float] = (math.inf, math.inf, math.inf)
    """The side where it wraps, otherwise infinity."""
    limits: tuple[float, ...] = (math.inf, math.inf, math.inf)
    """The greatest position that an index accepts along a side with edges, otherwise infinity."""

    @classmethod
    def of(cls, space: Space | None) -> Geometry:
        if space is None:
            return PLANE
        x, y, *deep = checked_size(space.size, "A Space's size")  # A file may hold anything.
        periods = (x, y, deep[0] if deep else math.inf) if space.wrap else PLANE.periods
        return cls("xyz" if deep else "xy", (x, y, deep[0] if deep else 1), periods)

    def for_positions(self, dtype: np.dtype[Any]) -> Geometry:
        """With the limits for such records. A float may lie on the far edge, where `min(x, side)`
        and rounding put it, but a whole number there is a cell too far."""
        limits = [math.inf] * 3
        for axis, name in enumerate(self.axes):
            side, kind = self.sides[axis], dtype[name]
            if side < self.periods[axis] and kind.kind == "f":
                limits[axis] = max(side, float(kind.type(min(side, float(np.finfo(kind).max)))))
            elif side < self.periods[axis]:
                limits[axis] = math.ceil(side) - 1
        return self._replace(limits=tuple(limits))

    @property
    def deep(self) -> bool:
        return self.axes == "xyz"

    @property
    def flat(self) -> bool:
        """Whether distances are those of the endless plane."""
        return self.axes == "xy" and self.periods == PLANE.periods

    @property
    def whole(self) -> bool:
        """Whether whole numbers stay whole when they wrap."""
        return all(isinstance(period, int) or period == math.inf for period in self.periods)

    @property
    def cell_count(self) -> int:
        """How many whole-number positions there are; 0 if they are too many to number."""
        count = math.prod(math.ceil(min(side, 2 * _EXACT)) for side in self.sides)
        return count if count <= _EXACT else 0

    def cell(self, number: int) -> tuple[int, int, int]:
        """The whole-number position with this number, from 0 up to `cell_count`."""
        number, x = divmod(number, math.ceil(self.sides[0]))
        z, y = divmod(number, math.ceil(self.sides[1]))
        return x, y, z

    def depth(self, z: float | None, call: str) -> float:
        """Check the `z` that a search was given."""
        if problem := self.about_depth(z is not None, call):
            raise CoveyTypeError(sentence(problem))
        return 0.0 if z is None else z

    def about_depth(self, given: bool, call: str) -> str:
        if given == self.deep:
            return ""
        if given:
            return f"the space has two dimensions, so {call}(...) takes no z. Leave that out."
        return f"the space has three dimensions, so {call}(...) needs z=... too."


PLANE = Geometry()
