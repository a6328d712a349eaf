"""What the map can show of a model: a field as colour, and a resource's array as the ground."""

from __future__ import annotations

import base64
import numbers
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, Flag
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.fields import Field
from covey.ecs.components.packed import layout_of
from covey.ecs.entities.properties import Property
from covey.ecs.entities.store import Store
from covey.ecs.storage.census import having
from covey.ecs.storage.slots import Int64s
from covey.inspector.details import resources_of
from covey.inspector.members import Member, members_of, stored
from covey.inspector.positions import GLANCE, first_slots
from covey.inspector.text import FARTHEST, attempt, clip, describe, is_drawable
from covey.values.hints import EntityId
from covey.world import Internals

MOST_PIXELS = 256
"""Along each side of a background. A larger array is sampled."""
MOST_MEMBERS = 20
"""An enum with no more has them all in the legend, so that it keeps still."""


@dataclass(frozen=True)
class Trait:
    """A field that can give colours; with no class, a property."""

    cls: type | None
    path: tuple[str, ...]
    kind: type
    """An enum, `bool` or `str`, which get a legend; or `float`, for a scale."""

    def read(self, store: Store, slots: Int64s) -> tuple[Int64s, list[Any]]:
        """Return which of the slots have it, by index, and their values."""
        if self.cls is None:
            held = [store.properties.by_id.get(id, {}) for id in store.ids_in(slots).tolist()]
            found = [at for at, each in enumerate(held) if self.path[0] in each]
            return np.array(found, np.int64), [held[at][self.path[0]].value for at in found]
        which = np.flatnonzero(having(store, (self.cls,))[slots])
        if not layout_of(self.cls):
            objects = (store.component(id, self.cls) for id in store.ids_in(slots[which]).tolist())
            return which, [attempt(partial(_stored_value, it, self.path[0]))[0] for it in objects]
        column = store.records(self.cls, slots[which])
        for name in self.path:
            column = column[name]
        if not issubclass(self.kind, Enum):
            return which, column.tolist()
        members = {n: attempt(partial(self.kind, n))[0] for n in np.unique(column).tolist()}
        return which, [members[number] for number in column.tolist()]


class Colouring(NamedTuple):
    groups: Int64s
    """For each dot, its place in `legend`; or `ON_SCALE` or `UNCOLOURED`."""
    legend: list[str]
    scale: dict[str, Any] | None


ON_SCALE, UNCOLOURED = -1, -2


def traits(store: Store) -> dict[str, list[Trait]]:
    """Return the ways to colour, by name. Fields of one name in several classes also go as one."""
    found: list[Trait] = []
    for cls, slot in first_slots(store).items():
        if layout := layout_of(cls):
            found += (Trait(cls, path, kind) for path, kind in _packed_kinds(layout.fields))
        else:
            example = Member("", "", store.component(store.id_in(slot), cls))
            found += (
                Trait(cls, (member.key,), kind)
                for member in _members(example)
                if member.key.isidentifier() and (kind := _kind(type(member.value)))
            )
    for held in islice(store.properties.by_id.values(), GLANCE):
        for name, prop in held.items():
            if kind := _kind(type(prop.value)):
                found.append(Trait(None, (name,), kind))
    named: dict[str, list[Trait]] = defaultdict(list)
    shared: dict[tuple[str, type], list[Trait]] = defaultdict(list)
    for trait in dict.fromkeys(found):
        field = ".".join(trait.path)
        name = f"{trait.cls.__name__}.{field}" if trait.cls else f"{field} (property)"
        named[clip(name)].append(trait)
        shared[field, trait.kind].append(trait)
    for (field, _), alike in shared.items():
        if len(alike) > 1 and field not in ("x", "y", "z"):
            named.setdefault(clip(f"any {field}"), alike)
    return dict(sorted(named.items()))


def colouring(store: Store, slots: Int64s, name: str, chosen: list[Trait]) -> Colouring:
    groups, amounts = np.full(len(slots), UNCOLOURED), np.full(len(slots), np.nan)
    kind, places = chosen[0].kind, dict[object, int]()
    if issubclass(kind, Enum) and not issubclass(kind, Flag) and len(kind) <= MOST_MEMBERS:
        places = {member: at for at, member in enumerate(kind)}
    for trait in chosen:
        which, values = trait.read(store, slots)
        if kind is not float:
            kinds = (bool, np.bool_) if kind is bool else kind
            groups[which] = [
                places.setdefault(value, len(places)) if isinstance(value, kinds) else UNCOLOURED
                for value in values
            ]
        elif layout_of(trait.cls):
            amounts[which] = values
        else:
            amounts[which] = [value if is_drawable(value) else np.nan for value in values]
    if kind is float:
        groups[np.abs(amounts) < FARTHEST] = ON_SCALE
        return Colouring(groups, [], _scale(name, amounts))
    prefix = f"{chosen[0].path[-1]}: " if kind is bool else ""
    return Colouring(groups, [prefix + describe(value)[0] for value in places], None)


def arrays(state: Internals) -> dict[str, NDArray[Any]]:
    """Return the 2D arrays of numbers that are resources, or members of one, by name."""
    found = {}
    for root in resources_of(state):
        found[root.label] = root.value
        for member in _members(root):
            found[clip(f"{root.label}.{member.label}")] = member.value
    return {
        name: value
        for name, value in found.items()
        if isinstance(value, np.ndarray)
        and (value.ndim == 2 and value.size and value.dtype.kind in "biuf")
    }


def background(name: str, array: NDArray[Any]) -> dict[str, Any]:
    kept = [min(side, MOST_PIXELS) for side in array.shape]
    picks = (np.arange(few) * side // few for few, side in zip(kept, array.shape, strict=True))
    sample = np.ma.filled(array[np.ix_(*picks)].astype(np.float64), np.nan)
    return _scale(name, np.asarray(sample)) | {"shape": array.shape, "sampled": kept}


def _scale(name: str, values: NDArray[np.float64]) -> dict[str, Any]:
    """Give each value a level from 1, for the least, to 255; or 0 if it cannot be drawn."""
    sound = np.abs(values) < FARTHEST
    levels, low, high = np.zeros(values.shape, np.uint8), None, None
    if sound.any():
        low, high = float(values[sound].min()), float(values[sound].max())
        # Values that are all the same are low if they are zero: a field of no grass, or all grass.
        share = (values[sound] - low) / (high - low) if high > low else float(high > 0)
        levels[sound] = 1 + np.rint(254 * share)
    text = base64.b64encode(levels.tobytes()).decode()
    return {"name": name, "low": low, "high": high, "levels": text}


def _members(holder: Member) -> list[Member]:
    return attempt(lambda: members_of(holder)[0])[0] or []


def _stored_value(component: object, name: str) -> object:
    value = stored(component).get(name)
    return value.value if isinstance(value, Property) else value


def _kind(cls: type) -> type | None:
    if issubclass(cls, Enum):
        return cls
    if cls in (bool, np.bool_):
        return bool
    return float if issubclass(cls, numbers.Real) else str if cls is str else None


def _packed_kinds(
    fields: Iterable[Field], above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], type]]:
    for field in fields:
        if layout_of(field.value_type):
            yield from _packed_kinds((part for part, _ in field.parts), (*above, field.name))
        elif field.hint is not EntityId and (kind := _kind(field.value_type)):
            yield (*above, field.name), kind
