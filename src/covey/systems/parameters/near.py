"""`Near`: the entities around a point."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NoReturn, TypeVarTuple, cast

import numpy as np
from numpy.typing import NDArray

from covey.compiler import threads
from covey.compiler.bindings import Binding
from covey.compiler.parameters.cells import CLASSES, LAST_PLACE, Metric
from covey.ecs.components.packed import layout_of
from covey.ecs.query.selector import Maybe, Selector, required_form
from covey.ecs.storage import addresses
from covey.ecs.storage.bits import Bits
from covey.errors import ReadOnlyError, SystemDefinitionError
from covey.host.environment import thread_count
from covey.spatial import scanning, search
from covey.spatial.index import query_for
from covey.spatial.metric import Triple, loop, squared
from covey.spatial.neighbourhood import READ_ONLY, Capture, Neighbourhood, loop_for
from covey.spatial.space import Geometry, Offset, Space, coordinates
from covey.systems.parameters.base import Hint, Parameter
from covey.systems.parameters.space import (
    SpaceBinding,
    geometry_for,
    has_depth,
    is_whole,
    position_of,
    refuse_stray,
)
from covey.values.hints import EntityId, unwrap

if TYPE_CHECKING:
    from covey.compiler.jit.loop import RowLoop

Ts = TypeVarTuple("Ts")


class Near(Generic[*Ts]):
    """A system parameter that finds neighbours: `near: Near[Position, Velocity]`.

    It holds the entities that have all those packed components, as they were when the system
    began. The first class gives the position, from its fields `x` and `y`, and `z` in a `Space`
    with three sides. A later class may be written `T | None`, and is then None where it is absent.
    Each run of the system copies them all, and indexes them unless it only calls `nearest` a few
    times.
    """

    __slots__ = ("_caller", "_geometry", "_index", "_rows", "_scans", "_searches", "_whole")

    def __init__(self, neighbourhood: Neighbourhood, whole: bool, scans: int) -> None:
        self._index, self._geometry = neighbourhood.index, neighbourhood.index.geometry
        self._rows, self._whole = _Rows(neighbourhood), whole
        self._caller, self._scans, self._searches = 0, scans, 0

    def within(
        self, x: float, y: float, radius: float, *, z: float | None = None
    ) -> Collection[tuple[EntityId, *Ts]]:
        """Give `(id, *components)` for each entity no farther than `radius`, the caller included.

        The order is reproducible. The cost follows the number found.
        """
        self._rows.arrange()
        places = self._index.find(query_for(x, y, self._geometry.depth(z, "within"), radius))
        return tuple(map(self._rows.__getitem__, places.tolist()))

    def around(
        self, pos: Any, radius: float, square: bool = False, diamond: bool = False
    ) -> Collection[tuple[EntityId, Offset, *Ts]]:
        """Give `(id, offset, *components)` for each other entity within `radius` of a position.

        With `square`, no axis may differ by more than `radius`: on a grid, the Moore neighbourhood.
        With `diamond`, the axes' differences add up to no more: the von Neumann neighbourhood.
        """
        self._rows.arrange()
        index, (query, offset) = self._index, self._search(pos, radius, square, diamond)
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
        self._searches += 1
        if self._searches > self._scans:
            self._rows.arrange()
        find = self._index.nearest if self._rows.is_arranged else self._index.scan
        return find(x, y, radius, self._caller, self._geometry.depth(z, "nearest"))

    def _search(self, pos: Any, radius: float, *shape: bool) -> tuple[Any, Callable[..., Offset]]:
        """The query of an `around`, and what makes its offsets."""
        x, y, z, *_ = centre = [*coordinates(pos, self._geometry.axes), 0]
        whole = self._whole and all(isinstance(value, int | np.integer) for value in centre)
        return query_for(x, y, z, radius, *shape), _whole_offset if whole else _offset

    def __repr__(self) -> str:
        return f"<Near of {self._index.tables.held:,} entities>"


def _offset(way: Triple) -> Offset:
    return Offset(*way, math.sqrt(squared(way)))


def _whole_offset(way: Triple) -> Offset:
    return Offset(int(way[0]), int(way[1]), int(way[2]), math.sqrt(squared(way)))


class NearParameter(Parameter):
    annotation: ClassVar[object] = Near
    selects = True
    _scans = scanning.FEW

    @classmethod
    def read(cls, hint: Hint) -> tuple[Any, ...]:
        kind = getattr(cls.annotation, "__name__", "")
        terms = []
        for place, written in enumerate(hint.held()):
            named, _, optional = (
                (written.cls, (), True) if isinstance(written, Maybe) else unwrap(written)
            )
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
            if place == 0 and optional:
                raise SystemDefinitionError(
                    f"the first class of {kind} gives the position, so it cannot be optional. "
                    f"Write {name}."
                )
            terms.append(Maybe(named) if optional else named)
        return tuple(terms)

    def objection(self) -> None:
        return None

    def geometry(self) -> Geometry:
        """That of a run which is about to begin."""
        return geometry_for(self, self.context.resources.values.get(Space))

    def value(self, dt: float) -> object:
        geometry = self.geometry()
        neighbourhood = Neighbourhood(self.context.store, self.selector, geometry)
        neighbourhood.hold()
        refuse_stray(self, neighbourhood.index.stray)
        return Near(neighbourhood, is_whole(position_of(self), geometry), self._scans)

    def finish(self, value: Any, failed: bool) -> None:
        self._scans = scanning.FEW if value._searches <= scanning.FEW else 0

    def on_each_row(self, value: Any) -> Callable[[int], object]:
        return functools.partial(setattr, value, "_caller")

    def binding(self) -> Binding:
        return NearBinding(self)


class _Rows(dict[int, Any]):
    """The row at each of the index's places, made when it is first found."""

    def __init__(self, neighbourhood: Neighbourhood) -> None:
        self._neighbourhood, self._holders = neighbourhood, neighbourhood.holders()
        self.is_arranged = False

    def arrange(self) -> None:
        if not self.is_arranged:
            held = self._neighbourhood
            held.arrange()
            self._order, self._ids = held.index.order, held.index.ids
            freezers = map(_freezer, held.classes)
            self._columns = list(zip(freezers, held.records, self._holders, strict=True))
            self.is_arranged = True

    def __missing__(self, place: int) -> tuple[Any, ...]:
        given = self._order.item(place)
        row: list[object] = [self._ids.item(given)]
        for freeze, records, holders in self._columns:
            row.append(freeze(records, place) if holders is None or holders[given] else None)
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
        "_covey_id": None,  # So that it is saved as a value: see `is_detached`.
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


_OUTGROWS_CACHE = 20_000
"""With fewer neighbours than this, one call of machine code captures them. With more, NumPy does,
on several threads if the system is parallel, and searches look ahead."""


class SearchBinding(SpaceBinding):
    """What the bindings of `Near` and `LiveNear` share."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter, cast(list[type], list(map(required_form, parameter.classes))))
        self._optional = [isinstance(term, Maybe) for term in parameter.classes]
        self._parameter, self._store = parameter, parameter.context.store
        self._selector = parameter.selector
        self._names: set[str] = set()

    def _adopt(self, space: Space | None) -> Metric:
        self._geometry = geometry = geometry_for(self._parameter, space)
        wraps = min(geometry.periods) < math.inf
        return Metric(geometry.axes, wraps, is_whole(position_of(self._parameter), geometry))

    def identity(self, classes: list[type]) -> object:
        return super().identity(classes), self._optional

    def is_known(self) -> bool:
        return Space in self._resources.values or not has_depth(position_of(self._parameter))

    def _cells_around(self, index: int, own: list[int], copies: Sequence[int]) -> list[int]:
        """All of `cells`, given those from FIND up to the classes'."""
        store = self._store
        cells = [index, addresses.of_mask(store, self._selector), addresses.of_ids(store), *own]
        cells += [0] * (CLASSES - len(cells))
        for cls, optional, records in zip(self.classes, self._optional, copies, strict=True):
            holders = addresses.of_mask(store, Selector((cls,))) if optional else 0
            cells += records, *addresses.of_pool(store, cls), holders
        return cells


class NearBinding(SearchBinding):
    """Its one cell is the address of those named in `cells`."""

    width = 1
    every_run = True

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        self._share = _share if parameter.context.parallel else None
        self._layouts = tuple(filter(None, map(layout_of, self.classes)))
        self._bits: Bits

    def _adopt(self, space: Space | None) -> Metric:
        metric = super()._adopt(space)
        self._neighbourhood = Neighbourhood(self._store, self._selector, self._geometry)
        self.index = self._neighbourhood.index
        """What the last call of `cells` captured."""
        self._bounded = min(self._geometry.limits) < math.inf
        self._moves = -1
        self._room = range(0)
        """The counts that machine code can capture with the cells as they are."""
        self._functions: list[int] = []
        return metric

    def prepare(self, names: set[str]) -> None:
        self._names, self._moves, geometry = names, -1, self._geometry
        position, self._room = self._layouts[0], range(0)
        # The order of rows is that of the index, so only `nearest` can do without one.
        scans = not (self._share or names & {"within", "around"})
        self._capture = loop_for(position, geometry, scans)
        self._scans = scans and self._capture is not None
        if self._capture:
            self._job = Capture(self.index.tables, position, geometry)
            self._run_capture = self._capture.compiled()
        self._functions = functions_for(names, geometry, self._scans)
        if self._is_large(self._store.bits(self._selector).count) and not geometry.deep:
            loop(search.expect).address()

    def _is_large(self, count: int) -> bool:
        return count >= _OUTGROWS_CACHE and not self._scans

    def renewal(self) -> tuple[int, int] | None:
        return (
            (self._capture.address(), self._job.address) if self._room and self._capture else None
        )

    def cells(self) -> Sequence[int]:
        self._capture_now()
        if self._bounded:
            refuse_stray(self._parameter, self.index.stray)
        return (self._address,)

    def _capture_now(self) -> None:
        store = self._store
        if self._moves != store.moves or self._bits.count not in self._room:
            if not self._functions:
                self.prepare(self._names)
            self._moves, self._bits = -1, store.bits(self._selector)
            count = self._bits.count
            if self._is_large(count) or not self._capture:
                self._room = range(0)
                self._neighbourhood.capture(self._share)
                look_ahead = self._is_large(count) and not self._geometry.deep
                self._point(self._neighbourhood.records, look_ahead)
                return
            if count not in self._room:
                self._room, room = range(0), self.index.reserve(count)
                most = room.stop if self._scans else min(room.stop, _OUTGROWS_CACHE)
                size = 0 if self._scans else most
                self._copies = [np.empty(size, layout.dtype) for layout in self._layouts]
                self._job.least, self._job.most = room.start, most
                self._room = range(room.start, most)
            self._job.point(store, self._bits, self.classes, self._copies)
            self._point(self._copies, False)
            self._moves = store.moves
        self._run_capture(self._job.address)

    def _point(self, copies: Sequence[np.ndarray], look_ahead: bool) -> None:
        ahead = [0, 0]
        if look_ahead:
            ahead = [loop(search.expect).address(), addresses.place_count(self._store) - 1]
        records = list(map(addresses.address, copies))
        cells = self._cells_around(self.index.tables.address, [*self._functions, *ahead], records)
        self._cells = np.array(cells, np.int64)
        self._address = addresses.address(self._cells)

    def crowd(self) -> tuple[Any, Any] | None:
        if self._room or not self.index.count:  # Few enough to stay in the cache.
            return None
        self._cells[LAST_PLACE] = 0  # Looking ahead goes by place.
        places, order = self._neighbourhood.places, self.index.order
        if isinstance(places, range):
            return self._selector, np.add(order, places.start, dtype=np.int64)
        return self._selector, places.take(order)

    def argument(self, loop: RowLoop, at: int) -> str:
        from covey.compiler.parameters.near import NearType

        records = [loop.build.record(cls, READ_ONLY) for cls in self.classes]
        kind = NearType(records, self._optional, self._variant)
        return loop.handle(self.name, kind, f"load(header, {at})")


def functions_for(names: set[str], geometry: Geometry, scans: bool) -> list[int]:
    """The cells from FIND to WITHIN. Only what a system with these names can call is loaded."""
    flat, nearest = geometry.flat, scanning if scans else search
    wanted: list[tuple[Callable[..., int], bool]] = [
        (search.find, "around" in names or ("within" in names and not flat)),
        (nearest.closest_flat if flat else nearest.closest, "nearest" in names),
        (search.find_flat, "within" in names and flat),
    ]
    return [loop(kernel).address() if called else 0 for kernel, called in wanted]


def _share(work: Callable[[int], None], jobs: int) -> None:
    threads.spread(work, jobs, min(thread_count(), jobs))
