"""`Near`: the entities around a point."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Collection
from typing import Any, ClassVar, Generic, NoReturn, TypeVarTuple

import numpy as np
from numpy.typing import NDArray

from covey.compiler.bindings import Binding
from covey.core.components.packed import layout_of
from covey.core.errors import ReadOnlyError, SystemDefinitionError
from covey.core.reflect.hints import EntityId
from covey.spatial.metric import Triple, squared
from covey.spatial.neighbourhood import READ_ONLY, Neighbourhood
from covey.spatial.searchable import query_for
from covey.spatial.space import Geometry, Space, coordinates
from covey.systems.parameters.base import Hint, Parameter
from covey.systems.parameters.metric import Offset
from covey.systems.parameters.near_binding import NearBinding
from covey.systems.parameters.space import geometry_for, is_whole, position_of, refuse_stray

Ts = TypeVarTuple("Ts")


class Near(Generic[*Ts]):
    """A system parameter that finds neighbours: `near: Near[Position, Velocity]`.

    It holds the entities that have all those packed components, as they were when the system
    began. The first class gives the position, from its fields `x` and `y`, and `z` in a `Space`
    with three sides. Each run of the system copies and indexes them all.
    """

    __slots__ = ("_caller", "_geometry", "_index", "_rows", "_whole")

    def __init__(self, neighbourhood: Neighbourhood, whole: bool) -> None:
        self._index, self._geometry = neighbourhood.index, neighbourhood.index.geometry
        self._rows, self._whole = _Rows(neighbourhood), whole
        self._caller = 0

    def within(
        self, x: float, y: float, radius: float, *, z: float | None = None
    ) -> Collection[tuple[EntityId, *Ts]]:
        """Give `(id, *components)` for each entity no farther than `radius`, the caller included.

        The order is reproducible. The cost follows the number found.
        """
        places = self._index.find(query_for(x, y, self._geometry.depth(z, "within"), radius))
        return tuple(map(self._rows.__getitem__, places.tolist()))

    def around(
        self, pos: Any, radius: float, square: bool = False
    ) -> Collection[tuple[EntityId, Offset, *Ts]]:
        """Give `(id, offset, *components)` for each other entity within `radius` of a position.

        With `square`, no axis may differ by more than `radius`: on a grid, the Moore neighbourhood.
        """
        index, (query, offset) = self._index, self._search(pos, radius, square)
        rows = ((self._rows[place], place) for place in index.find(query).tolist())
        others: list[Any] = [
            (row[0], offset(index.offset(place, query)), *row[1:])
            for row, place in rows
            if row[0] != self._caller
        ]
        return tuple(others)

    def nearest(self, x: float, y: float, radius: float, *, z: float | None = None) -> EntityId:
        """Give the id of the closest entity within `radius` other than the caller, or 0.

        The lowest id wins a tie. The search widens only as needed, so `radius` may be infinite.
        """
        return self._index.nearest(x, y, radius, self._caller, self._geometry.depth(z, "nearest"))

    def _search(self, pos: Any, radius: float, square: bool) -> tuple[Any, Callable[..., Offset]]:
        """The query of an `around`, and what makes its offsets."""
        x, y, z, *_ = centre = [*coordinates(pos, self._geometry.axes), 0]
        whole = self._whole and all(isinstance(value, int | np.integer) for value in centre)
        return query_for(x, y, z, radius, square), _whole_offset if whole else _offset

    def __repr__(self) -> str:
        return f"<Near of {self._index.count:,} entities>"


def _offset(way: Triple) -> Offset:
    return Offset(*way, math.sqrt(squared(way)))


def _whole_offset(way: Triple) -> Offset:
    return Offset(int(way[0]), int(way[1]), int(way[2]), math.sqrt(squared(way)))


class NearParameter(Parameter):
    annotation: ClassVar[object] = Near
    selects = True

    @classmethod
    def read(cls, hint: Hint) -> tuple[Any, ...]:
        kind = getattr(cls.annotation, "__name__", "")
        for place, named in enumerate(hint.held()):
            layout = layout_of(named) if isinstance(named, type) else None
            name = getattr(named, "__name__", named)
            if layout is None:
                raise SystemDefinitionError(f"{kind} takes @packed classes, and {name} is not one.")
            real = {field.name for field in layout.fields if field.is_real}
            if place == 0 and not real >= {"x", "y"}:
                raise SystemDefinitionError(
                    f"the first class of {kind} gives the position, "
                    f"and {name} has no fields x and y."
                )
        return hint.args

    def geometry(self) -> Geometry:
        """That of a run which is about to begin."""
        return geometry_for(self, self.context.resources.values.get(Space))

    def value(self, dt: float) -> object:
        geometry = self.geometry()
        neighbourhood = Neighbourhood(self.context.store, self.selector, geometry)
        neighbourhood.capture()
        refuse_stray(self, neighbourhood.index.stray)
        return Near(neighbourhood, is_whole(position_of(self), geometry))

    def aimer(self, value: Any) -> Callable[[int], object]:
        return functools.partial(setattr, value, "_caller")

    def binding(self) -> Binding:
        return NearBinding(self)


class _Rows(dict[int, Any]):
    """The row at each of the index's places, made when it is first found."""

    def __init__(self, neighbourhood: Neighbourhood) -> None:
        self._order, self._ids = neighbourhood.index.order, neighbourhood.index.ids
        self._columns = [
            (_freezer(cls), records)
            for cls, records in zip(neighbourhood.classes, neighbourhood.records, strict=True)
        ]

    def __missing__(self, place: int) -> tuple[Any, ...]:
        row: list[object] = [self._ids.item(self._order.item(place))]
        for freeze, records in self._columns:
            row.append(freeze(records, place))
        self[place] = found = tuple(row)
        return found


@functools.lru_cache(maxsize=256)
def _freezer(cls: type) -> Callable[[NDArray[Any], int], Any]:
    """What makes of a record a value that refuses writes, and whose copies are ordinary values."""
    layout = layout_of(cls)
    assert layout is not None

    def refuse(value: object, name: str, *_: object) -> NoReturn:
        raise ReadOnlyError(f"{cls.__name__}.{name} cannot be written here: {READ_ONLY}")

    body = {
        "__slots__": (),
        "__module__": cls.__module__,
        "__qualname__": cls.__qualname__,
        "__class__": cls,  # So that == takes it for the class itself.
        "__setattr__": refuse,
        "__delattr__": refuse,
        "__copy__": lambda value: layout.copy(value),
        "__deepcopy__": lambda value, memo: layout.copy(value),
        "__reduce_ex__": lambda value, protocol: layout.copy(value).__reduce_ex__(protocol),
    }
    frozen = type(cls.__name__, (cls,), body, handle=True)
    nested = [(field.name, _freezer(field.hint)) for field in layout.nested]

    def freeze(records: NDArray[Any], place: int) -> Any:
        value = layout.value(records.item(place) if layout.fields else (), frozen)
        for name, freeze_part in nested:
            object.__setattr__(value, name, freeze_part(records[name], place))
        return value

    return freeze
