"""`Near`: the entities around a point."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from typing import Any, Generic, NoReturn, TypeVarTuple

from numpy.typing import NDArray

from covey.compiler.bindings import Binding
from covey.core.components.packed import layout_of
from covey.core.errors import ReadOnlyError, SystemDefinitionError
from covey.core.host.environment import compiling
from covey.core.reflect.hints import EntityId
from covey.spatial.neighbourhood import READ_ONLY, Neighbourhood
from covey.systems.parameters.base import Hint, Parameter
from covey.systems.parameters.near_binding import NearBinding, functions_for

Ts = TypeVarTuple("Ts")


class Near(Generic[*Ts]):
    """A system parameter that finds neighbours: `near: Near[Position, Velocity]`.

    It holds the entities that have all those packed components, as they were when the system
    began. The first class gives the position, from its fields `x` and `y`. Each run of the system
    copies and indexes them all.
    """

    __slots__ = ("_caller", "_index", "_rows")

    def __init__(self, neighbourhood: Neighbourhood) -> None:
        self._index = neighbourhood.index
        self._rows = _Rows(neighbourhood)
        self._caller = 0

    def within(self, x: float, y: float, radius: float) -> Collection[tuple[EntityId, *Ts]]:
        """Give `(id, *components)` for each entity no farther than `radius`, the caller included.

        The components are read-only and the order is reproducible. The cost follows the number
        found.
        """
        return tuple(map(self._rows.__getitem__, self._index.within(x, y, radius).tolist()))

    def nearest(self, x: float, y: float, radius: float) -> EntityId:
        """Give the id of the closest entity within `radius` other than the caller, or 0.

        The lowest id wins a tie. The search widens only as needed, so `radius` may be infinite.
        """
        return self._index.nearest(x, y, radius, self._caller)

    def __repr__(self) -> str:
        return f"<Near of {self._index.count:,} entities>"


class NearParameter(Parameter):
    annotation = Near
    selects = True

    @classmethod
    def read(cls, hint: Hint) -> tuple[Any, ...]:
        for place, named in enumerate(hint.held()):
            layout = layout_of(named) if isinstance(named, type) else None
            name = getattr(named, "__name__", named)
            if layout is None:
                raise SystemDefinitionError(f"Near takes @packed classes, and {name} is not one.")
            real = {field.name for field in layout.fields if field.is_real}
            if place == 0 and not real >= {"x", "y"}:
                raise SystemDefinitionError(
                    f"the first class of Near gives the position, and {name} has no fields x and y."
                )
        return hint.args

    def prepare(self, names: set[str]) -> None:
        if compiling():
            functions_for(names)

    def value(self, dt: float) -> object:
        neighbourhood = Neighbourhood(self.context.store, self.classes, self.filter)
        neighbourhood.capture()
        return Near(neighbourhood)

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
