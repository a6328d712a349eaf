"""Entities' names: a side table."""

from __future__ import annotations

from collections.abc import Callable, Collection

from covey.ecs.storage.sections import SectionState
from covey.ecs.storage.side_tables import SideTable


class Names(SideTable):
    section = "names"

    def __init__(self, has_side_data: set[int]) -> None:
        super().__init__(has_side_data)
        self.by_id: dict[int, str] = {}
        self.by_name: dict[str, int] = {}

    def give(self, id: int, name: str) -> None:
        self.forget(id)
        self.has_side_data.add(id)
        self.by_id[id] = name
        self.by_name[name] = id

    def forget(self, id: int) -> None:
        if id in self.by_id:
            self.by_name.pop(self.by_id[id], None)
            del self.by_id[id]

    def snapshot_state(self) -> SectionState | None:
        return SectionState(fixed=dict(self.by_id)) if self.by_id else None

    def prepare_section(self, state: SectionState | None) -> Callable[[], object]:
        by_id = dict(state.fixed) if state else {}
        by_name = {name: id for id, name in by_id.items()}

        def commit() -> None:
            self.by_id, self.by_name = by_id, by_name
            self.has_side_data.update(by_id)

        return commit

    def ids(self) -> Collection[int]:
        return self.by_id
