"""Parents and children: a side table whose children are despawned before their parent."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from covey.core.interrupts import surely
from covey.core.storage.side_tables import SideTable


class Hierarchy(SideTable):
    """All by id. An entity with no parent or child takes no room here."""

    key = "children"

    def __init__(self, noted: set[int]) -> None:
        super().__init__(noted)
        self.parents: dict[int, int] = {}
        self.children: dict[int, dict[int, None]] = {}
        """In the order attached. Never holds an empty entry."""
        self.marked: set[int] = set()
        """Roots of subtrees that a walk need not enter again. Gaining a descendant ends a mark."""

    def link(self, id: int, parent: int) -> None:
        """Make `id` the last child of `parent`, or a root if that is 0."""
        surely(self._link, id, self.parents.get(id, 0), parent)

    def would_loop(self, id: int, parent: int) -> bool:
        """Return whether `parent` is `id` or below it."""
        # Climbs from one end and descends from the other in step, so the shorter walk decides.
        below = [id]
        for member in below:
            if parent in (0, id):
                break
            parent = self.parents.get(parent, 0)
            below.extend(self.children.get(member, ()))
        return parent == id

    def families(self, ids: Iterable[int], skip: Collection[int] = ()) -> list[int]:
        """Return these entities, then their descendants level by level, each once.

        Those in `skip` are left out, with all below them.
        """
        members = list(ids)
        given = set(members)
        for member in members:
            if member in self.children:
                members += [c for c in self.children[member] if c not in given and c not in skip]
        return members

    def ancestors(self, id: int) -> list[int]:
        found = []
        while id := self.parents.get(id, 0):
            found.append(id)
        return found

    def unmark(self, id: int) -> None:
        """End the marks of the subtrees that hold an entity."""
        path = []
        while id in self.marked:
            path.append(id)
            id = self.parents.get(id, 0)
        self.marked.difference_update(path)

    def dependents(self, id: int) -> Collection[int]:
        return self.children.get(id, ())

    def forget(self, id: int) -> None:
        self.link(id, 0)

    def copy_out(self) -> dict[int, list[int]]:
        return {id: list(children) for id, children in self.children.items()}

    def replace(self, contents: Mapping[int, list[int]]) -> None:
        self.children = {
            id: dict.fromkeys(children) for id, children in contents.items() if children
        }
        self.parents = {child: id for id, children in contents.items() for child in children}
        self.noted.update(self.parents, self.children)

    def ids(self) -> Collection[int]:
        return self.parents.keys() | self.children.keys()

    def _link(self, id: int, old: int, parent: int) -> None:
        if old in self.children:
            self.children[old].pop(id, None)
            if not self.children[old]:
                del self.children[old]
        if parent:
            self.unmark(parent)
            self.noted.update((id, parent))
            self.parents[id] = parent
            self.children.setdefault(parent, {})[id] = None
        else:
            self.parents.pop(id, None)
