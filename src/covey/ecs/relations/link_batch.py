"""`LinkApplier`: gives `link_kernel` a world's relations, and the programs that it asks for."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence

import numpy as np

from covey.ecs.relations.link_kernel import NO_KIND, LinkJob, Relation
from covey.ecs.relations.side_table import LinkTables
from covey.ecs.relations.table import LinkTable
from covey.ecs.storage.batch import Applier, CommandForm, Kernel
from covey.ecs.storage.ledger import ROOM
from covey.ecs.storage.tables import Tables
from covey.host.structs import Structs


class LinkApplier(Applier):
    """Until `take_on_links`, it leaves every link to Python."""

    job: LinkJob
    job_class = LinkJob

    def __init__(
        self,
        store: Tables,
        links: LinkTables,
        kinds: Sequence[CommandForm],
        kernel: Kernel,
        in_python: Callable[[int, int], bool],
    ) -> None:
        super().__init__(store, kinds, kernel, in_python)
        self._links, self._own = links, kinds
        self._named = {
            number: links.table(kind.classes[0], "")
            for number, kind in enumerate(kinds)
            if kind.verb in ("link", "unlink")
        }
        self._tables: list[LinkTable] = []
        self.job.lacking_kind = NO_KIND
        self.handles_links = False

    def take_on_links(self, kernel: Kernel) -> None:
        """Go on with the `Loop` of `link_kernel.apply`."""
        self.job.update(
            plan=np.empty(2 * ROOM, np.int64),
            seen=np.empty(ROOM, np.int64),
            settled=self._links.settled,
            target_at=array("q", [(kind.offsets or (0,))[-1] // 8 for kind in self._own]),
        )
        self._forget(with_links=True)
        self.use(kernel)
        self.handles_links = True

    def tell(self, id: int, index: int, tell_views: bool) -> None:
        if index < 0:
            self._tables[~index].values.drop(id)
        else:
            super().tell(id, index, tell_views)

    def _write_lacking(self) -> bool:
        job = self.job
        return job.lacking_kind != NO_KIND and self._write_for(job.lacking_kind, job.lacking_shape)

    def _prepare(self, entry: int, remaining: int) -> bool:
        table = self._named.get(self._kind_at(entry))
        if table is None:
            return super()._prepare(entry, remaining)
        moves, arrays = self._store.moves, table.lists.arrays
        table.reserve(1, self._store.size - 1)
        return self._store.moves != moves or table.lists.arrays is not arrays

    def _forget(self, with_links: bool = False) -> None:
        if with_links or self.handles_links:
            self._forgettings = -1
            self._tables = tables = list(self._links.tables.values())
            marks = [(verb, (table.mark,), ()) for table in tables for verb in ("add", "remove")]
            self._kinds = [*self._own, *map(CommandForm._make, marks)]
            named = (self._named.get(number, tables[0]) for number in range(len(self._own)))
            self.job.update(
                relations=Structs(map(self._relation, tables, range(len(tables)))),
                relation_of=array("q", map(tables.index, named)),
            )
        super()._forget()

    def _relation(self, table: LinkTable, index: int) -> Relation:
        return Relation(
            lists=table.lists,
            records=table.values.for_kernel(),
            exclusive=table.rules.exclusive,
            acyclic=table.rules.acyclic,
            cascade=table.rules.cascade,
            heard=table.listeners,
            index=index,
            marking=len(self._own) + 2 * index,
        )
