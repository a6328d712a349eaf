"""The world's `Space` as parameters see it: `Res[Space]`, and the geometry of a search."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from covey.compiler.bindings import Binding
from covey.compiler.parameters.cells import SIDE_WIDTH
from covey.ecs.components.packed import Layout, layout_of
from covey.errors import CoveyValueError, SystemDefinitionError
from covey.spatial.space import Geometry, Space, coordinates, last_below
from covey.systems.parameters.base import Hint, Parameter
from covey.systems.parameters.resource import ResourceParameter

if TYPE_CHECKING:
    from covey.compiler.jit.loop import RowLoop

_UNREAD: Any = object()


class SpaceParameter(ResourceParameter):
    @classmethod
    def claims(cls, hint: Hint) -> bool:
        return hint.bare is Space and super().claims(hint)

    def objection(self) -> None:
        return None

    def binding(self) -> Binding:
        return _SpaceResourceBinding(self)


class SpaceBinding(Binding):
    """A binding that is compiled for one kind of `Space`, and looks at it before each run."""

    varies = True

    def __init__(self, parameter: Parameter, classes: Sequence[type] = ()) -> None:
        super().__init__(parameter.name, classes, parameter.optional)
        self._resources = parameter.context.resources
        self._space: Space | None = _UNREAD
        self._variant: Any = None

    def is_stale(self) -> bool:
        return self._resources.values.get(Space) is not self._space

    def inspect(self) -> object:
        if self.is_stale():
            space, self._space = self._resources.values.get(Space), _UNREAD
            self._variant = self._adopt(space)
            self._space = space
        return self._variant

    def _adopt(self, space: Space | None) -> object:
        """Work with this space from now on. Return all about it that shapes the code."""
        raise NotImplementedError

    def identity(self, classes: list[type]) -> object:
        return super().identity(classes), self._variant


class _SpaceResourceBinding(SpaceBinding):
    width = 3 * SIDE_WIDTH

    def is_known(self) -> bool:
        return Space in self._resources.values

    def _adopt(self, space: Space | None) -> object:
        if space is None and not self.optional:
            raise self._resources.missing(Space)
        self._cells: list[int] = []
        sides = Geometry.of(space).sides
        for side in sides:
            lasts = (last_below(side, kind) for kind in (np.float64, np.float32))
            ceiling = math.ceil(min(side, 2**63 - 1))
            self._cells += struct.unpack("4q", struct.pack("dqdd", side, ceiling, *lasts))
        kinds = ["endless" if side == math.inf else type(side).__name__ for side in sides]
        return space and (tuple(kinds[: len(space.size)]), space.wrap)

    def cells(self) -> Sequence[int]:
        return self._cells

    def argument(self, loop: RowLoop, at: int) -> str:
        from covey.compiler.parameters.space import SpaceType

        if self._variant is None:
            return "None"
        return loop.handle(self.name, SpaceType(*self._variant), loop.cells(at))


def geometry_for(search: Parameter, space: Space | None) -> Geometry:
    """The geometry in which a `Near` or a `LiveNear` searches, if its position class suits it."""
    geometry, layout = Geometry.of(space), position_of(search)
    if geometry.deep and not has_depth(layout):
        raise SystemDefinitionError(
            f'"{search.name}" searches a Space with three sides, but {layout.cls.__name__} has no '
            "field z. Add one, or give the Space two sides."
        )
    if space is None and has_depth(layout):
        raise SystemDefinitionError(
            f"{layout.cls.__name__} has a z, but the world has no Space to say whether "
            f'"{search.name}" measures by it. Add the resource Space((math.inf,) * 3) if so, '
            "or Space((math.inf,) * 2) if not."
        )
    return geometry.for_positions(layout.dtype)


def refuse_stray(search: Parameter, id: int) -> None:
    """Raise for the entity that an index found outside the `Space`, unless the id is 0."""
    if id:
        store, size = search.context.store, search.context.resources.values[Space].size
        at = coordinates(store.component(id, search.classes[0]), "xyz"[: len(size)])
        raise CoveyValueError(
            f"{store.label(id)} is at {tuple(at)}, outside the Space of {size} that "
            f'"{search.name}" searches. Positions run from 0 to a side\'s length, and whole '
            "numbers stop one short of it. Keep it inside with space.move, or give the Space "
            "wrap=True or a side of math.inf."
        )


def position_of(search: Parameter) -> Layout:
    layout = layout_of(search.classes[0])
    assert layout is not None
    return layout


def has_depth(position: Layout) -> bool:
    return any(field.name == "z" and field.is_real for field in position.fields)


def is_whole(position: Layout, geometry: Geometry) -> bool:
    """Whether such positions are whole numbers, and stay so when they wrap."""
    return geometry.whole and all(position.dtype[name].kind in "iu" for name in geometry.axes)
