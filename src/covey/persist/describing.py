"""Making the save model of a world: the same for the same state, whatever its history in memory."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.packed import layout_of
from covey.ecs.entities.store import Store
from covey.ecs.relations.saving import as_children
from covey.ecs.storage import census
from covey.ecs.storage.slots import GENERATION, SLOT_MASK
from covey.host.collector import uncollected
from covey.persist.builtin_codecs import split_random
from covey.persist.encoding import Encoder
from covey.persist.identities import describe_identities
from covey.persist.save_model import (
    Combination,
    Description,
    HomesEntry,
    Objects,
    SaveModel,
    SystemEntry,
    Value,
    index_type,
    slots_having,
)
from covey.persist.sections import describe_sections
from covey.persist.state import (
    Identities,
    Restored,
    Wiring,
    absent_from,
    resources_of,
    wiring_of,
)
from covey.persist.tables import as_saved, table_of
from covey.world import World, internals


def describe(
    world: World,
    wiring: Wiring | None = None,
    *,
    identities: Identities | None = None,
    canonical: bool = False,
    lenient: bool = False,
) -> SaveModel:
    """Return the world's save model, whose arrays may be views of the world's own.

    `wiring` is that of behaviours which are not yet bound. A `canonical` one is for a checksum,
    and with `lenient` it has only the class of a value that cannot be saved. `identities` stand
    in for the world's own, where it holds a copy of another's state.
    """
    with uncollected():
        if not canonical:
            internals(world).end_setup()
        encoder = Encoder(world, canonical=canonical, lenient=lenient)
        model = _describe(world, wiring, encoder, canonical)
        if not canonical:
            describe_identities(world, model.description, encoder, identities)
        # The encoder lies on a cycle. Until that is collected, all would seem held by the program.
        encoder.originals().clear()
        return model


def _describe(world: World, wiring: Wiring | None, encoder: Encoder, canonical: bool) -> SaveModel:
    parts = internals(world)
    store, clock = parts.store, parts.clock
    names = store.names.by_id
    classes, combinations, combination_of = _combinations(store, encoder)

    def encoded(values: Iterable[Any], where: str) -> list[Value]:
        return [encoder.encode(value, where.__str__) for value in values]

    objects = []
    for id in _by_slot(store.holders()):
        components = store.objects(id)
        off, where = store.shape(id).off, partial(store.label, id)
        places = [n for n, each in enumerate(components) if type(each) in off] if off else []
        objects.append(Objects(id, [*map(encoder.encode, components, repeat(where))], places))
    properties = []
    for id in _by_slot(store.properties.by_id):
        named = sorted(store.properties.by_id[id].items())
        wheres = (f'{store.label(id)} (its property "{name}")' for name, _ in named)
        values = [encoded([prop], at)[0] for (_, prop), at in zip(named, wheres, strict=True)]
        properties.append((id, values))
    systems = []
    for (name, place), system in parts.schedule.states().items():
        unread = {}
        for parameter, events in sorted(system.unread.items()):
            # A checksum is the same just after a load as it was at the save.
            if kept := [each for each in events if not (canonical and type(each) is Restored)]:
                unread[parameter] = encoded(kept, f'the unread events of system "{name}"')
        if unread or system.runs:
            systems.append(SystemEntry(name, place, system.runs, unread))
    wiring = Wiring([], {}) if canonical else wiring or wiring_of(store)

    description = Description(
        slots=store.size,
        tables=[table_of(cls) for cls in classes],
        combinations=combinations,
        graph=encoder.graph,
        objects=objects,
        names=[(id, encoded([str(names[id])], "")[0]) for id in _by_slot(names)],
        children=as_children(store.hierarchy),
        properties=properties,
        resources=encoded(resources_of(world), "the world's resources"),
        systems=systems,
        seed=encoded([parts.schedule.seed], "")[0],
        clock=(clock.fixed_dt, clock.scale, clock.tick, clock.elapsed, clock.lost, clock.backlog),
        random=split_random(world.random),
        bound=encoded(wiring.behaviours, ""),
        places=list(wiring.ranks.items()),
    )
    description.sections, arrays = describe_sections(world, encoder)
    if not canonical:
        description.removed, description.unsure = absent_from(world)
    having = slots_having(description, combination_of)
    rows = [
        as_saved(cls, table, store.records(cls, slots))
        for cls, table, slots in zip(classes, description.tables, having, strict=True)
    ]
    ids = store.ids_in(range(store.size))
    generations = (ids if ids.max() >= GENERATION else ids[:0]) >> 32
    generations[:1] = 0
    free = census.free_ids(store).astype("<i8", copy=False)
    if homes := census.homes(store):
        description.homes = HomesEntry(*homes)
    return SaveModel(
        description,
        combination_of,
        generations.astype("<u4"),
        free,
        rows,
        arrays,
        [*encoder.classes.values()],
        census.placing(store),
    )


def _by_slot(ids: Iterable[int]) -> list[int]:
    return sorted(ids, key=SLOT_MASK.__and__)


def _combinations(
    store: Store, encoder: Encoder
) -> tuple[list[type], list[Combination], NDArray[Any]]:
    """Return the packed classes in use by name, their combinations in order, and each slot's."""
    runs, lengths, shapes = census.runs(store)
    used = [number for number in np.flatnonzero(np.bincount(runs)).tolist() if number]
    packed = {cls: None for number in used for cls in shapes[number].find(object) if layout_of(cls)}
    classes = sorted(packed, key=encoder.name)
    tables = {cls: table for table, cls in enumerate(classes)}

    def as_tables(some: Iterable[type]) -> tuple[int, ...]:
        return tuple(sorted(tables[cls] for cls in some if cls in tables))

    keys = {n: (as_tables(shapes[n].classes), as_tables(shapes[n].off)) for n in used}
    order = {key: place for place, key in enumerate(sorted(set(keys.values())), 1)}
    renumbered = np.zeros(len(shapes), index_type(len(order)))
    renumbered[used] = [order[keys[number]] for number in used]
    combination_of = renumbered[runs].repeat(lengths)
    return classes, [Combination(list(has), list(off)) for has, off in order], combination_of
