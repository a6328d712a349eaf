"""Entities' names: a side table."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from covey.core.storage.side_tables import SideTable


class Names(SideTable):
    key = "names"

    def __init__(self, noted: set[int]) -> None:
        super().__init__(noted)
        self.by_id: dict[int, str] = {}
        self.by_name: dict[str, int] = {}

    def give(self, id: int, name: str) -> None:
        self.forget(id)
        self.noted.add(id)
        self.by_id[id] = name
        self.by_name[name] = id

    def forget(self, id: int) -> None:
        if id in self.by_id:
            self.by_name.pop(self.by_id[id], None)
            del self.by_id[id]

    def copy_out(self) -> dict[int, str]:
        return dict(self.by_id)

    def replace(self, contents: Mapping[int, str]) -> None:
        self.by_id = dict(contents)
        self.by_name = {name: id for id, name in contents.items()}
        self.noted.update(contents)

    def ids(self) -> Collection[int]:
        return self.by_id
