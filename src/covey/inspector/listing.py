"""One page of the entity tree, or of what a search finds. No query is made, so no index is left."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from covey.ecs.components.relation import is_mark
from covey.ecs.entities.store import Store
from covey.ecs.relations.table import IN, OUT
from covey.ecs.storage.census import Mask, class_counts, having, occupied
from covey.ecs.storage.slots import SLOT_MASK, Int64s
from covey.inspector.messages import Entities, Search
from covey.inspector.text import class_key, clip

PAGE = 50
MOST_ROWS = 1000
CHUNK = 1 << 14


def page(store: Store, request: Entities) -> dict[str, Any]:
    """Without a search the page holds roots; with one, matches at any depth. Named ones lead."""
    mask = matching(store, request)
    if not (request.text.strip() or request.component):
        mask[store.hierarchy.slots_with(OUT)] = False
    total = int(np.count_nonzero(mask))
    offset = _clamped(request.offset, total)
    named = slots_of(store.names.by_id)
    named = np.sort(named[mask[named]])
    mask[named] = False
    slots = named[offset : offset + PAGE].tolist()
    slots += _set_slots(mask, max(offset - len(named), 0), PAGE - len(slots))
    counts = sorted(class_counts(store).items(), key=lambda item: item[0].__name__)
    off = class_counts(store, only_off=True)
    return {
        "total": total,
        "offset": offset,
        "page": PAGE,
        "rows": _rows(store, list(map(store.id_in, slots)), request.open),
        "components": [
            {
                "key": class_key(cls),
                "name": clip(cls.__name__),
                "count": count,
                "off": off.get(cls, 0),
            }
            for cls, count in counts
        ],
    }


def _clamped(offset: int, total: int) -> int:
    """Return the last page for an offset past the end, as happens when entities go."""
    return min(offset, max(total - 1, 0) // PAGE * PAGE)


def _set_slots(mask: Mask, skip: int, count: int) -> list[int]:
    """Return `np.flatnonzero(mask)[skip : skip + count]`, without listing all the others."""
    found: list[int] = []
    for start in range(0, len(mask), CHUNK):
        if len(found) >= count:
            break
        chunk = mask[start : start + CHUNK]
        size = int(np.count_nonzero(chunk))
        if skip < size:
            found += (np.flatnonzero(chunk)[skip : skip + count - len(found)] + start).tolist()
        skip = max(skip - size, 0)
    return found


def _rows(store: Store, ids: list[int], opened: dict[str, int]) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    ahead = [(id, 0) for id in reversed(ids)]
    while ahead:
        id, depth = ahead.pop()
        shape, children = store.shape(id), store.hierarchy.others(id, IN)
        row: dict[str, Any] = {
            "id": str(id),
            "depth": depth,
            "name": clip(store.names.by_id.get(id, "")),
            "components": [
                (clip(cls.__name__), cls not in shape.off) for cls in shape.find(object)
            ],
            "children": len(children),
        }
        rows.append(row)
        if children and str(id) in opened and len(rows) + len(ahead) < MOST_ROWS:
            first = row["offset"] = _clamped(opened[str(id)], len(children))
            shown = children[first : first + PAGE]
            ahead += [(child, depth + 1) for child in reversed(shown)]
    return rows


def matching(store: Store, search: Search) -> Mask:
    """Return, for each slot in use, whether it passes the search.

    The text may be part of a name, part of a component's name, or a whole id.
    """
    mask = occupied(store)
    if search.component:
        mask &= having(store, {cls for cls in store.seen if class_key(cls) == search.component})
    if text := search.text.strip().casefold():
        found = having(store, {cls for cls in store.seen if _is_called(cls, text)})
        ids = [id for id, name in store.names.by_id.items() if text in name.casefold()]
        number = text.removeprefix("#")
        if number.isascii() and number.isdigit() and store.alive(int(number)):
            ids.append(int(number))
        found[slots_of(ids)] = True
        mask &= found
    return mask


def slots_of(ids: Collection[int]) -> Int64s:
    return np.fromiter(ids, np.int64, len(ids)) & SLOT_MASK


def _is_called(cls: type, text: str) -> bool:
    """A base class finds its subclasses, as everywhere."""
    return not is_mark(cls) and any(text in base.__name__.casefold() for base in cls.__mro__[:-1])
