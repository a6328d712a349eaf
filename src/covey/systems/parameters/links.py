"""`Links`: the links of one relation, by id."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from covey.compiler.bindings import Binding
from covey.ecs.relations.side_table import relation_class
from covey.ecs.relations.table import IN, OUT, LinkTable
from covey.ecs.storage import addresses
from covey.errors import CoveyTypeError
from covey.systems.parameters.base import Hint, Parameter, one_class

if TYPE_CHECKING:
    from covey.compiler.jit.loop import RowLoop

R = TypeVar("R")


class Links(Generic[R]):
    """A system parameter that follows links. A dead entity has none, and nor has the id 0."""

    __slots__ = ("_table",)

    def __init__(self, table: LinkTable) -> None:
        self._table = table

    def target(self, id: int) -> int:
        """Return the id of the target that was linked first, or 0."""
        id = self._living(id)
        return id and self._table.target(id)

    def targets(self, id: int) -> Neighbours[R]:
        """Give `(target's id, live value)` for each link that leads out, in the order linked."""
        return Neighbours(self._table, self._living(id), OUT)

    def sources(self, id: int) -> Neighbours[R]:
        """Give `(source's id, live value)` for each link that leads in, in the order linked."""
        return Neighbours(self._table, self._living(id), IN)

    def _living(self, id: Any) -> int:
        try:
            id = operator.index(id)
        except TypeError:
            raise CoveyTypeError(f"Links take an id, not {id!r}. Write entity.id.") from None
        return id if self._table.store.alive(id) else 0


class Neighbours(Generic[R]):
    """What `Links` gives for one id. A loop skips a link that goes before its turn."""

    __slots__ = ("_id", "_side", "_table")

    def __init__(self, table: LinkTable, id: int, side: int) -> None:
        self._table, self._id, self._side = table, id, side

    def __iter__(self) -> Iterator[tuple[int, R]]:
        table, id = self._table, self._id
        if not table.store.alive(id):
            return
        lists, outward = table.lists, self._side == OUT
        begun = lists.changes
        for other, row in table.entries(id, self._side):
            if lists.changes != begun:
                row = table.row_of(table.key(id, other) if outward else table.key(other, id))
            if row:
                yield other, table.values.get(row)

    def __len__(self) -> int:
        table = self._table
        return len(table.others(self._id, self._side)) if table.store.alive(self._id) else 0


class LinksParameter(Parameter):
    annotation = Links

    @classmethod
    def read(cls, hint: Hint) -> tuple[Any, ...]:
        return (relation_class(one_class("Links", hint.held()), "Links"),)

    def value(self, dt: float) -> Links[Any]:
        return Links(self.context.store.links.table(self.classes[0], "Links"))

    def binding(self) -> Binding:
        return _LinksBinding(self)


class _LinksBinding(Binding):
    """Its cells are named in `compiler/parameters/links.py`."""

    width = 9
    every_run = reads_any_row = True

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter.name, parameter.classes)
        self._store = parameter.context.store
        self._table = self._store.links.table(self.classes[0], "Links")
        self._moves = -1
        self._arrays: object = None
        self._data: object = None
        self._cells: Sequence[int] = ()

    def identity(self, classes: list[type]) -> object:
        return super().identity(classes), self._table.rules.symmetric

    def prepare(self, names: set[str]) -> None:
        self._table.copying |= "sources" in names

    def cells(self) -> Sequence[int]:
        store, table = self._store, self._table
        table.group_by_source(store.world.time.tick)
        arrays, data = table.lists.arrays, table.values.data
        if store.moves != self._moves or arrays is not self._arrays or data is not self._data:
            owner, following, _, first, run, *copies = arrays
            self._cells = (
                addresses.of_ids(store),
                min(addresses.slot_count(store), len(run)),
                *map(addresses.address, (owner, following, first, run, data, *copies)),
            )
            self._moves, self._arrays, self._data = store.moves, arrays, data
        return self._cells

    def renewal(self) -> tuple[int, int]:
        """Only Python moves the arrays."""
        return 0, 0

    def argument(self, loop: RowLoop, at: int) -> str:
        from covey.compiler.parameters.links import LinksType

        record = loop.build.record(self.classes[0], loop.why_readonly(self.name))
        kind = LinksType(record, self._table.rules.symmetric)
        return loop.handle(self.name, kind, loop.cells(at))
