"""The object components of a snapshot: a column for each class, and which entities have which."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, count, repeat
from operator import itemgetter, setitem
from typing import Any

from covey.behaviours.behaviour import Behaviour
from covey.core.components.classes import SELF, Owned, set_owners
from covey.core.reflect.columns import ColumnCopier, Copies, for_each
from covey.core.reflect.copying import Copier
from covey.core.storage.snapshot import Parts


class Components:
    """A copy of every object component, from which any number of others can be made."""

    __slots__ = ("_bound", "_columns", "_groups")

    def __init__(self, parts: Parts, bound: list[Behaviour], copier: ColumnCopier) -> None:
        """`bound` lists the behaviours among them, in an order to be kept."""
        ids_by_keys: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        for_each(list.append, map(ids_by_keys.__getitem__, map(tuple, parts.values())), parts)
        by_class: dict[type, list[Any]] = defaultdict(list)
        self._groups: list[tuple[dict[Any, Any], list[int], list[Any]]] = []
        """For the entities with the same classes in the same order: those, the ids, and them."""
        for keys, ids in ids_by_keys.items():
            entries = list(map(parts.__getitem__, ids))
            self._groups.append((dict.fromkeys(keys), ids, list(map(itemgetter(SELF), entries))))
            for cls in keys[1:]:
                by_class[cls] += map(itemgetter(cls), entries)
        places = dict(zip(map(id, _behaviours(by_class)), count()))
        self._bound = list(map(places.__getitem__, map(id, bound)))
        self._columns = {cls: copier.instances(cls, each) for cls, each in by_class.items()}

    def make(self, copier: Copier, copies: Copies) -> tuple[Parts, list[Behaviour]]:
        """Return copies by entity, and the behaviours among them in their order."""
        by_class = {cls: column.make(copier, copies) for cls, column in self._columns.items()}
        unplaced = {cls: iter(each) for cls, each in by_class.items()}
        parts: Parts = {}
        for blank, ids, entities in self._groups:
            if copier.rebinds:
                entities = list(map(copier.copy, entities))
            entries = list(map(dict.copy, repeat(blank, len(ids))))
            for cls in blank:
                for_each(setitem, entries, repeat(cls), entities if cls is SELF else unplaced[cls])
                if issubclass(cls, Owned):
                    owned = list(map(itemgetter(cls), entries))
                    adopt = partial(set_owners, owned, entities)
                    adopt() if copier.rebinds else copier.refills.append(adopt)
            parts.update(zip(ids, entries, strict=True))
        return parts, list(map([*_behaviours(by_class)].__getitem__, self._bound))


def _behaviours(by_class: dict[type, list[Any]]) -> Iterator[Behaviour]:
    return chain.from_iterable(each for cls, each in by_class.items() if issubclass(cls, Owned))
