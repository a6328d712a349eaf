"""Making state from a file's chunks, with every rule of a world checked before it is used."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from covey.behaviours.behaviour import Behaviour
from covey.ecs.components.classes import class_of
from covey.ecs.components.packed import layout_of
from covey.ecs.components.relation import rules_of
from covey.ecs.entities.properties import Properties, Property, property_state
from covey.ecs.relations.hierarchy import ChildOf
from covey.ecs.relations.names import Names
from covey.ecs.relations.saving import from_children
from covey.ecs.relations.side_table import LinkTables
from covey.ecs.storage.changes import new_components
from covey.ecs.storage.homes import MOST, RESTED, SHARED, Homes
from covey.ecs.storage.pool import Blocks
from covey.ecs.storage.sections import SectionState
from covey.ecs.storage.shapes import NOBODY, Kind, Shape
from covey.ecs.storage.slots import (
    MAX_SLOTS,
    SLOT_MASK,
    WORD,
    Int64s,
    Slots,
    as_array,
    as_index,
    grown,
    pack,
)
from covey.ecs.storage.snapshot import BySlot, Places, StoreSnapshot
from covey.ecs.storage.tables import Tables
from covey.errors import DamageError, FormatError
from covey.host.collector import uncollected
from covey.persist import tables
from covey.persist.builtin_codecs import join_random
from covey.persist.classes import TypeRegistry
from covey.persist.decoding import Decoder
from covey.persist.identities import read_identities
from covey.persist.references import References
from covey.persist.save_model import Description, HomesEntry, index_type, slots_having
from covey.persist.sections import rebuild_sections
from covey.persist.state import Absent, State, Wiring
from covey.systems.clock import Clock
from covey.systems.schedule import Schedule, as_section
from covey.systems.system import SystemState
from covey.systems.timers import Timers
from covey.world import RandomSection, World, internals

Chunks = Sequence[tuple[bytes, NDArray[np.uint8]]]

_read_description = msgspec.msgpack.Decoder(Description).decode


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise DamageError(otherwise)


def description_of(chunks: Chunks) -> Description:
    tags = [tag for tag, _ in chunks]
    _require(tags[:4] == [b"DESC", b"SHAP", b"GENS", b"FREE"], "its parts are out of order")
    description = _read_description(chunks[0][1].data)
    parts = [b"PART"] * sum(section.chunk_count() for section in description.sections)
    parts += [b"PLAC"] * (2 if description.homes else 0)
    _require(tags[4:] == [b"ROWS"] * len(description.tables) + parts, "its parts are out of order")
    return description


def rebuild(world: World, chunks: Chunks, registry: TypeRegistry) -> State:
    """Return the state in these chunks, bound to `world`, which is left as it is."""
    with uncollected():
        it = description_of(chunks)
        entities = _Entities(it, [data for tag, data in chunks[1:] if tag != b"PART"], registry)
        references = References(world, in_place=False)
        decoder = Decoder(it.graph, registry, references)
        value = decoder.value
        for entry in it.objects:
            entities.give(entry.id, list(map(value, entry.components)), entry.off)
        contents = entities.contents(internals(world).store)
        parts = (data for tag, data in chunks if tag == b"PART")
        sections = rebuild_sections(world, it.sections, parts, value, registry, contents.ids)

    names = {entities.living(id): value(name) for id, name in it.names}
    given = names.values()
    _require(all(type(n) is str for n in given) and len({*given}) == len(it.names), "names clash")
    children = {entities.living(id): list(map(entities.living, each)) for id, each in it.children}
    _check_hierarchy(children)
    if any(children.values()):
        links = sections.setdefault(LinkTables.section, SectionState())
        links.rows[ChildOf] = from_children(children)
    properties = {}
    for id, saved in it.properties:
        held = list(map(value, saved))
        _require(all(type(each) is Property for each in held), "a property is something else")
        properties[entities.living(id)] = {property_state(p)[0]: p for p in held}
    for cls, id in references.handles:
        shape = contents.shapes[contents.shape_of[entities.living(id) & SLOT_MASK]]
        _require(cls in shape.classes, "a handle has no component")

    resources = list(map(value, it.resources))
    for resource in resources:
        _require(class_of(resource, "resource") is type(resource), "a resource is a handle")
    systems = {
        (s.name, s.place): SystemState(s.runs, {n: [*map(value, e)] for n, e in s.unread.items()})
        for s in it.systems
    }
    clock, seed = Clock(*it.clock), value(it.seed)
    _require(type(seed) is int and seed.bit_length() < 14_000, "the seed is no number")
    in_range = 0 < clock.fixed_dt < math.inf and 0 <= clock.scale < math.inf
    in_range &= math.isfinite(clock.elapsed + clock.lost)
    _require(in_range and -1 < clock.backlog <= 1, "the clock is out of range")
    if Timers.section in sections:
        Timers.check_against(sections[Timers.section], clock)
    _require(all(n < 1 << 32 for _, each in it.places for n in each), "a handler has no place")
    wiring = Wiring(_in_bind_order(contents, map(value, it.bound)), dict(it.places))
    sections |= {
        Names.section: SectionState(fixed=names),
        Properties.section: SectionState(properties),
        Clock.section: SectionState(fixed=clock),
        RandomSection.section: SectionState(fixed=join_random(*it.random).getstate()),
        Schedule.section: as_section(seed, systems),
    }
    handles = [*references.handles.values()]
    absent = Absent(it.removed, it.unsure)
    state = State(contents, resources, wiring, handles, sections, absent)
    state.identities = read_identities(world, chunks[0][1].data, it, decoder)
    return state


class _Entities:
    """The slots of a file, as they gain their components."""

    def __init__(self, it: Description, arrays: list[NDArray[Any]], registry: TypeRegistry) -> None:
        combination_of, generations, free, *rows = arrays
        rows, placing = rows[: len(it.tables)], rows[len(it.tables) :]
        index = np.dtype(index_type(len(it.combinations)))
        fits = 0 < it.slots <= MAX_SLOTS and len(combination_of) == it.slots * index.itemsize
        _require(fits and len(generations) in (0, 4 * it.slots), "its slots do not add up")
        self._combination_of = combination_of = combination_of.view(index)
        highest = combination_of.max()
        _require(highest <= len(it.combinations) and not combination_of[0], "a slot has no shape")
        classes = [registry.get(table.name) for table in it.tables]
        _require(len(set(classes)) == len(classes), "a class has two tables")
        having = slots_having(it, combination_of)
        self._places = _places(it.homes, combination_of != 0, *placing) if it.homes else None
        _check_size(it.slots, classes, having, self._places)

        self._ids = _ids(combination_of, generations.view("<u4"))
        self._free = free.view("<i8").astype(np.int64)
        self._check_free()
        self._shapes = [Shape(NOBODY, (), frozenset())]
        for each in it.combinations:
            fits = len(set(each.tables)) == len(each.tables) and set(each.off) <= set(each.tables)
            _require(fits, "a combination of classes makes no sense")
            has, off = (tuple(classes[n] for n in numbers) for numbers in (each.tables, each.off))
            self._shapes.append(Shape(len(self._shapes), has, frozenset(off)))
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._reshaped: dict[int, int] = {}
        self._objects: dict[int, list[Any]] = {}
        self._newly_packed: dict[type, dict[int, Any]] = {}
        self._unpacked: list[tuple[Slots, list[Any]]] = []
        self._pools: dict[type, Blocks | BySlot] = {}
        for cls, table, slots, data in zip(classes, it.tables, having, rows, strict=True):
            records = tables.fitted(
                cls, table, tables.saved_rows(table, data, len(slots)), registry
            )
            if isinstance(records, list):
                self._unpacked.append((slots, records))
            else:
                self._pools[cls] = BySlot(slots, records)

    def living(self, id: int) -> int:
        slot = id & SLOT_MASK
        _require(slot < len(self._ids) and id and self._ids.item(slot) == id, "an entity is absent")
        return id

    def give(self, id: int, components: list[Any], off: list[int]) -> None:
        """Give an entity the components that were objects when they were saved."""
        slot = self.living(id) & SLOT_MASK
        _require(slot not in self._reshaped, "an entity is listed twice")
        classes = tuple(map(type, components))
        key: tuple[Any, ...] = (self._combination_of.item(slot), classes, *off)
        if key not in self._numbers:
            base = self._shapes[key[0]]
            every = (*base.classes, *map(class_of, components))
            _require(len(set(every)) == len(every), "an entity has a class twice")
            _require(every[len(base.classes) :] == classes, "a component is a handle")
            switched = base.off.union(classes[place] for place in off)
            self._numbers[key] = len(self._shapes)
            self._shapes.append(Shape(len(self._shapes), every, switched))
        self._reshaped[slot] = self._numbers[key]
        for cls, component in zip(classes, components, strict=True):
            if layout_of(cls):
                _require(cls not in self._pools, "a class is both packed and not")
                self._newly_packed.setdefault(cls, {})[slot] = component
            else:
                self._objects.setdefault(id, []).append(component)

    def contents(self, store: Tables) -> StoreSnapshot:
        for cls in filter(rules_of, (cls for shape in self._shapes for cls in shape.classes)):
            raise FormatError(
                f"It holds components of {cls.__name__}, which is now a relation. Keep the old "
                "class for old saves, and give the relation another name."
            )
        shape_of = self._combination_of
        if self._reshaped:
            shape_of = shape_of.astype(np.int32)
            shape_of[list(self._reshaped)] = list(self._reshaped.values())
        for cls, values in self._newly_packed.items():
            layout = layout_of(cls)
            assert layout is not None
            records = tables.as_records(layout, list(values.values()))
            self._pools[cls] = BySlot(np.array(list(values), np.int64), records)
        # Ahead of the others, as in their shapes.
        for slots, made in reversed(self._unpacked):
            for id, component in zip(self._ids[as_index(slots)].tolist(), made, strict=True):
                self._objects.setdefault(id, []).insert(0, component)
        count = int(np.count_nonzero(self._combination_of))
        free, pools, objects = self._free.tobytes(), self._pools, self._objects
        parts = {id: new_components(store, id, each) for id, each in objects.items()}
        return StoreSnapshot(
            self._ids, count, free, shape_of, self._shapes, pools, parts, self._places
        )

    def _check_free(self) -> None:
        slots = self._free & SLOT_MASK
        if len(slots):
            in_range = self._free.min() > 0 and slots.min() > 0 and slots.max() < len(self._ids)
            _require(in_range, "a free slot is out of range")
            distinct = np.bincount(slots.astype(np.intp, copy=False)).max() == 1
            _require(distinct and not self._combination_of[slots].any(), "a free slot is in use")


def _ids(combination_of: NDArray[Any], generations: NDArray[Any]) -> Int64s:
    ids = np.arange(len(combination_of), dtype=np.int64)
    if len(generations):
        _require(generations.max() < 1 << 31, "an id is out of range")
        ids |= generations.astype(np.int64) << 32
    ids[combination_of == 0] = 0
    ids[0] = -1
    return ids


def _places(
    it: HomesEntry, living: NDArray[np.bool_], saved: NDArray[Any], saved_homes: NDArray[Any]
) -> Places:
    fits = len(saved) in (0, 4 * len(living)) and len(saved_homes) % 2 == 0
    _require(fits and 0 < len(saved_homes) * WORD // 2 <= MAX_SLOTS, "its places do not add up")
    home_of = saved_homes.view("<u2")
    tables.check_size(len(home_of) * (8 * WORD + MOST // 8))
    extent = len(home_of) * WORD
    if len(saved):
        slots = np.flatnonzero(living)
        places = saved.view("<u4").take(slots)
        _require(places.max(initial=0) < extent, "a place is out of range")
        place_of, slot_of = np.zeros(len(living), np.int32), np.zeros(extent, np.int32)
        place_of[slots], slot_of[places] = places, slots
        taken = pack(slot_of != 0)
    else:
        place_of = slot_of = np.arange(len(living), dtype=np.int32)
        taken = grown(pack(living[:extent]), len(home_of))
    distinct = np.bitwise_count(taken).sum() == np.count_nonzero(living) and not slot_of[0]
    _require(distinct, "its entities do not have a place each")
    kinds = [Kind(*each) for each in it.kinds]
    known = home_of.max() < len(kinds) and SHARED < len(kinds) <= MOST and home_of[taken != 0].all()
    _require(known and max(map(max, kinds)) < 1 << 32, "a block has no kind")
    taken[0] |= np.uint64(1)
    homes = Homes(kinds, home_of, taken)
    homes.cursor, homes.idle = it.cursor, it.idle
    _require(it.cursor <= MAX_SLOTS and it.idle <= RESTED, "its mending is out of range")
    return Places(place_of, slot_of, homes)


def _check_size(
    slots: int, classes: list[type], having: list[Slots], places: Places | None
) -> None:
    size = 32 * slots
    for cls, held in zip(classes, having, strict=True):
        layout = layout_of(cls)
        if layout is None:
            size += len(held) * tables.bytes_each(cls)
            continue
        held = held if places is None else places.of(held)
        together = isinstance(held, range)
        blocks = (
            len(held) // WORD if together else np.count_nonzero(np.bincount(as_array(held) >> 6))
        )
        size += (slots if places is None else len(places.homes.taken) * WORD) // 16 + (
            int(blocks) + 2
        ) * WORD * layout.dtype.itemsize
    tables.check_size(size)


def _check_hierarchy(children: dict[int, list[int]]) -> None:
    below = [child for each in children.values() for child in each]
    _require(len(set(below)) == len(below), "an entity has two parents")
    reached = list(children.keys() - below)
    roots = len(reached)
    for id in reached:
        reached += children.get(id, ())
    _require(len(reached) == roots + len(below), "its hierarchy has a cycle")


def _in_bind_order(contents: StoreSnapshot, bound: Iterable[Any]) -> list[Behaviour]:
    """Return the behaviours as listed, then those whose class has become a behaviour since."""
    places = {id(behaviour): place for place, behaviour in enumerate(bound)}
    found = [
        c
        for each in contents.object_components.values()
        for c in each.values()
        if isinstance(c, Behaviour)
    ]
    _require(len(set(map(id, found))) == len(found), "a behaviour is on two entities")
    return sorted(found, key=lambda behaviour: places.get(id(behaviour), len(places)))
