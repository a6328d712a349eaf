"""`link_many`: checking links that come as arrays of ids."""

from __future__ import annotations

import reprlib
from typing import Any

import numpy as np

from covey.ecs.components.packed import Columns
from covey.ecs.entities.entity import Entity, target_id
from covey.ecs.entities.spawning import Spawned, spawned_parts
from covey.ecs.entities.store import Store
from covey.ecs.relations import bulk_linking
from covey.ecs.storage.slots import Int64s
from covey.errors import CoveyTypeError, CoveyValueError, DeadEntityError
from covey.values.copying import Copier
from covey.values.introspection import has_masked_values

_CALL = "link_many()"


def link_many(store: Store, sources: Any, value: Any, targets: Any) -> None:
    store.check_unlocked()
    if isinstance(value, Columns):
        table = store.links.table(value.layout.cls, _CALL)
    else:
        table, value = store.links.of_value(value, _CALL)
    sources, targets = _ids(store, sources, "sources"), _ids(store, targets, "targets")
    if sources.ndim and targets.ndim and len(sources) != len(targets):
        raise CoveyValueError(
            f"{_CALL} has {len(sources):,} sources but {len(targets):,} targets. "
            "Give a target for each source, or one entity for all."
        )
    sources, targets = map(np.atleast_1d, np.broadcast_arrays(sources, targets))
    if isinstance(value, Columns):
        value.check_length(len(sources), "links are being made", "link")
    elif table.layout is None:
        copier, template, value = Copier(), value, []
        for _ in range(len(sources)):
            value.append(copier.copy(template))
            copier.forget()
    bulk_linking.link(table, sources, value, targets)


def _ids(store: Store, given: Any, name: str) -> Int64s:
    """Return living ids: an array of one dimension, or of none for a single entity."""
    if isinstance(given, Spawned):
        if spawned_parts(given)[0] is not store:
            raise CoveyValueError(f"The {name} are in another world, which no link can reach.")
        given = given.ids
    elif isinstance(given, Entity):
        given = target_id(store, given, _CALL)
    elif isinstance(given, list | tuple):
        given = [target_id(store, e, _CALL) if isinstance(e, Entity) else e for e in given]
    elif has_masked_values(given):
        raise CoveyValueError(f"The {name} of {_CALL} have masked values. Leave those links out.")
    try:
        ids = np.asarray(given)
    except ValueError:
        ids = np.asarray(None)
    if ids.ndim > 1 or (ids.size and ids.dtype.kind not in "iu"):
        raise CoveyTypeError(
            f"{_CALL} takes its {name} as whole ids in one dimension, or as entities, "
            f"not {reprlib.repr(given)}."
        )
    ids = ids.astype(np.int64, copy=False)
    if not (alive := store.living(ids)).all():
        place = int(alive.argmin())
        raise DeadEntityError(
            f"{name}{f'[{place}]' if ids.ndim else ''} is {ids.flat[place]}, and no living entity "
            "has that id. For places in what spawn_many() returned, write spawned.ids[places]."
        )
    return ids
