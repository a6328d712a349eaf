"""`LiveNear`: the entities around a point, for agents that act one at a time."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVarTuple, cast

from covey.compiler.bindings import Binding
from covey.compiler.command_buffer import CommandBuffers
from covey.compiler.parameters.cells import ASK_FOR_EMPTY, Metric, copies_of
from covey.ecs.components.classes import matches
from covey.ecs.components.packed import Layout, layout_of
from covey.ecs.query.selector import Selector
from covey.ecs.storage import addresses
from covey.ecs.storage.slots import SLOT_MASK
from covey.errors import CoveyTypeError, CoveyValueError, SystemDefinitionError
from covey.maths.rng import Rng
from covey.spatial import cell_lists
from covey.spatial.index import FULL, NOT_A_GRID, UNBOUNDED, LiveIndex, query_for
from covey.spatial.metric import RADIUS, SHAPE, loop
from covey.spatial.space import Offset, Space, coordinates, empty_cells, sentence
from covey.systems.parameters.base import Parameter
from covey.systems.parameters.near import Near, NearParameter, SearchBinding
from covey.systems.parameters.space import is_whole, position_of, refuse_stray
from covey.values.hints import EntityId

if TYPE_CHECKING:
    from covey.compiler.jit.loop import RowLoop

Ts = TypeVarTuple("Ts")


class LiveNear(Near[*Ts]):
    """A `Near` whose rows are the live components, which may be written.

    When a turn ends, searches follow the row's own move, and those of the entities that it found.
    Those whose despawn this run has queued are left out. A parallel system cannot take one.
    """

    __slots__ = ("_births", "_doomed", "_lists", "_seen", "_selector", "_spawned", "_store")

    def __init__(self, parameter: Parameter, index: LiveIndex) -> None:
        self._lists, self._geometry, self._whole = index, index.geometry, index.whole
        self._store, self._selector = parameter.context.store, parameter.selector
        self._doomed, self._caller = parameter.context.doomed, 0
        self._spawned, self._births = parameter.context.spawned, 0
        self._seen: dict[int, None] = {}
        self._searches = 0

    def within(
        self, x: float, y: float, radius: float, *, z: float | None = None
    ) -> Collection[tuple[EntityId, *Ts]]:
        index, query = self._lists, query_for(x, y, self._geometry.depth(z, "within"), radius)
        return _Rows(self, [(index.id_in(slot),) for slot in index.find(query)])

    def around(
        self, pos: Any, radius: float, square: bool = False, diamond: bool = False
    ) -> Collection[tuple[EntityId, Offset, *Ts]]:
        index, (query, offset) = self._lists, self._search(pos, radius, square, diamond)
        slots = index.find(query, self._caller)
        return _Rows(self, [(index.id_in(at), offset(index.offset(at, query))) for at in slots])

    def nearest(self, x: float, y: float, radius: float, *, z: float | None = None) -> EntityId:
        index, depth = self._lists, self._geometry.depth(z, "nearest")
        while (id := index.nearest(x, y, radius, self._caller, depth)) and not self._holds(id):
            index.omit(id)
        if id:
            self._seen[id] = None
        return id

    def is_empty(self, x: int, y: int, z: int | None = None) -> bool:
        """Return whether this cell is in the space and empty. The caller and newborns count."""
        self._check_grid("is_empty")
        self._geometry.depth(z, "is_empty")
        return self._is_empty(*_cell("is_empty", x, y, 0 if z is None else z))

    def empty_around(
        self, pos: Any, radius: float, square: bool = False, diamond: bool = False
    ) -> list[tuple[int, ...]]:
        """Return the coordinates of each empty cell that `around` would reach, wrapped.

        It costs a look at each cell in reach.
        """
        self._check_grid("empty_around")
        axes, sides, periods, _ = self._geometry
        centre = _cell("empty_around", *coordinates(pos, axes))
        query = query_for(*centre, radius, square, diamond)
        reach = query[RADIUS], query[SHAPE]
        cells = empty_cells(LiveNear._is_empty, self, sides, periods, centre, *reach)
        return [cell[: len(axes)] for cell in cells]

    def random_empty(self, rng: Rng) -> tuple[int, ...]:
        """Return the coordinates of an empty cell, each as likely; raise `ValueError` if none is.

        It draws cells until one is empty, so it is quick unless nearly all are taken.
        """
        self._check_grid("random_empty")
        count, axes = self._geometry.cell_count, len(self._geometry.axes)
        if not count:
            raise CoveyValueError(UNBOUNDED)
        while True:
            for _ in range(count):
                if self._is_empty(*(cell := self._geometry.cell(rng.randrange(count)))):
                    return cell[:axes]
            if not any(self._is_empty(*self._geometry.cell(number)) for number in range(count)):
                raise CoveyValueError(FULL)

    def _check_grid(self, call: str) -> None:
        if not self._whole:
            name = getattr(self._selector.terms[0], "__name__", "")
            raise CoveyTypeError(sentence(NOT_A_GRID.format(call, name)))

    def _is_empty(self, x: int, y: int, z: int) -> bool:
        index = self._lists
        for values in self._spawned[self._births :]:
            self._births += 1
            if cls := _position_among(self._selector, values):
                fields = dict(
                    zip(cast(Layout, layout_of(cls)).dtype.names or (), values[cls], strict=True)
                )
                index.add_birth(*(fields[name] for name in self._geometry.axes))
        while (id := index.occupant(x, y, z)) > 0 and not self._holds(id):
            index.omit(id)
        return id == 0

    def _holds(self, id: int) -> bool:
        """Whether one that the index has is still there: a plain system may change the world."""
        store = self._store
        present = id not in self._doomed and store.alive(id)
        return present and store.shape(id).pick(self._selector) is not None

    def _begin_turn(self, id: int) -> None:
        store, index, cls = self._store, self._lists, self._selector.terms[0]
        for each in (self._caller, *reversed(self._seen)):
            is_member = each and index.id_in(each & SLOT_MASK) == each
            if is_member and store.alive(each) and cls in store.shape(each).classes:
                index.move(each, *coordinates(store.component(each, cls), self._geometry.axes))
        self._caller = id
        self._seen.clear()

    def __repr__(self) -> str:
        return f"<LiveNear of {len(self._lists):,} entities>"


def _cell(call: str, x: Any, y: Any, z: Any = 0) -> tuple[int, int, int]:
    try:
        return operator.index(x), operator.index(y), operator.index(z)
    except TypeError as error:
        raise CoveyTypeError(f"{call} takes whole numbers: {error}.") from None


def _position_among(selector: Selector, classes: Iterable[type]) -> Any:
    """The class that gives the position of a new entity with these, if the selector matches it."""

    def active(wanted: type) -> type | None:
        return next((cls for cls in classes if matches(cls, wanted)), None)

    chosen = selector.pick(cast(Any, SimpleNamespace(active=active)))
    return chosen and chosen[0]


class _Rows(Collection[Any]):
    """What a search found. Whether each is still there is asked when a loop comes to it."""

    def __init__(self, near: LiveNear[*tuple[Any, ...]], found: list[tuple[Any, ...]]) -> None:
        self._near, self._found = near, found

    def __iter__(self) -> Iterator[Any]:
        near, store = self._near, self._near._store
        for row in self._found:
            if near._holds(row[0]):
                near._seen[row[0]] = None
                classes: Any = store.shape(row[0]).pick(near._selector)
                yield *row, *[cls and store.component(row[0], cls) for cls in classes]

    def __len__(self) -> int:
        return sum(self._near._holds(row[0]) for row in self._found)

    def __contains__(self, row: object) -> bool:
        return row in iter(self)

    def __repr__(self) -> str:
        return repr(tuple(self))


class LiveNearParameter(NearParameter):
    annotation = LiveNear
    sees_doomed = True

    def __post_init__(self) -> None:
        if self.context.parallel:
            raise SystemDefinitionError(
                "a LiveNear is for rows that act one at a time, and this system is parallel. "
                "Remove parallel=True, or take a Near."
            )
        self._index: LiveIndex | None = None

    def value(self, dt: float) -> object:
        store, geometry, index = self.context.store, self.geometry(), self._index
        if index is None or index.geometry != geometry:
            index = self._index = LiveIndex(geometry, is_whole(position_of(self), geometry))
        index.reserve(addresses.slot_count(store))
        slots = store.bits(self.selector).slots()
        positions = store.records(self.classes[0], slots)
        index.fill(store.ids_in(slots), [positions[name] for name in geometry.axes])
        refuse_stray(self, index.stray)
        return LiveNear(self, index)

    def on_each_row(self, value: LiveNear[Any]) -> Callable[[int], object]:
        return value._begin_turn

    def binding(self) -> Binding:
        return _LiveBinding(self)


class _LiveBinding(SearchBinding):
    """Its cells are named in `cells`. The system's own kernel fills the index, in each run."""

    reads_any_row = True
    sees_doomed = True

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        self.width = copies_of(len(self.classes))
        self._births = CommandBuffers(1)

    def _adopt(self, space: Space | None) -> Metric:
        metric = super()._adopt(space)
        self._index = LiveIndex(self._geometry, metric.whole, len(self.classes))
        self._positions = self._geometry.cell_count
        self._functions: list[int] = []
        return metric

    def prepare(self, names: set[str]) -> None:
        self._names = names
        on_cells = "around" in names and self._variant.whole and not self._geometry.deep
        close = loop(cell_lists.find_close).address() if on_cells else 0
        births = "spawn" in names and names & ASK_FOR_EMPTY
        add_birth = loop(cell_lists.add_birth).address() if births else 0
        self._functions = [*_functions_for(names), close, add_birth]

    def identity(self, classes: list[type]) -> object:
        """The filter decides which spawns it hears of."""
        having, without, any_of = self._selector.filter
        fits = [
            [[matches(cls, wanted) for cls in classes] for wanted in group]
            for group in (self._selector.required(), having, without, *any_of)
        ]
        return super().identity(classes), fits

    def cells(self) -> Sequence[int]:
        if not self._functions:
            self.prepare(self._names)
        self._index.reserve(addresses.slot_count(self._store))
        own = [*self._functions, addresses.place_count(self._store), self._positions]
        own.append(self._births.addresses[0])
        return self._cells_around(self._index.tables.address, own, [0] * len(self.classes))

    def repeat(self, fault: str, about: Sequence[Any], values: list[int]) -> None:
        if fault == "stray":
            refuse_stray(self._parameter, values[-1] if self._index.stray else 0)

    def argument(self, loop: RowLoop, at: int) -> str:
        from covey.compiler.parameters.live_near import LiveNearType

        records = [loop.build.record(cls) for cls in self.classes]
        kind = LiveNearType(records, self._optional, self._variant)
        kind.keep_current(loop, self.name, at, functools.partial(_position_among, self._selector))
        return loop.handle(self.name, kind, loop.cells(at))


def _functions_for(names: set[str]) -> list[int]:
    """The cells from FIND to OCCUPANT. Only what a system with these names can call is loaded."""
    wanted: list[tuple[Callable[..., int], object]] = [
        (cell_lists.find_live, names & {"around", "within"}),
        (cell_lists.closest_live, "nearest" in names),
        (cell_lists.link, True),
        (cell_lists.follow, True),
        (cell_lists.occupant, names & ASK_FOR_EMPTY),
    ]
    return [loop(kernel).address() if called else 0 for kernel, called in wanted]
