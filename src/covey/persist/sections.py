"""The sections of a world, on their way to a file and back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.packed import layout_of
from covey.ecs.storage.sections import SectionRows, SectionState
from covey.ecs.storage.slots import Int64s
from covey.errors import DamageError, FormatError
from covey.persist import tables
from covey.persist.arrays import simple_dtype
from covey.persist.classes import TypeRegistry
from covey.persist.encoding import Encoder
from covey.persist.save_model import RowsEntry, SectionEntry, Value
from covey.persist.state import section_states, sections_of
from covey.world import World


def describe_sections(
    world: World, encoder: Encoder
) -> tuple[list[SectionEntry], list[NDArray[Any]]]:
    """Return an entry for each section in use, and their arrays in the order of the file."""
    entries = []
    raw: list[NDArray[Any]] = []

    def types(arrays: dict[str, NDArray[Any]]) -> dict[str, str]:
        found = {key: arrays[key].dtype.newbyteorder("<").str for key in sorted(arrays)}
        raw.extend(arrays[key].astype(dtype, copy=False) for key, dtype in found.items())
        return found

    for name, state in sorted(section_states(world).items()):
        where = f"the world's {name}".__str__
        values = {key: encoder.encode(state.values[key], where) for key in sorted(state.values)}
        entry = SectionEntry(name, values, types(state.arrays), [])
        for cls in sorted(state.rows, key=encoder.name):
            records = state.rows[cls].records
            rows = RowsEntry(encoder.name(cls), len(records), types(state.rows[cls].columns))
            if isinstance(records, list):
                rows.objects = [encoder.encode(each, where) for each in records]
            else:
                rows.table = tables.table_of(cls)
                raw.append(tables.as_saved(cls, rows.table, records))
            entry.rows.append(rows)
        entries.append(entry)
    return entries, raw


def rebuild_sections(
    world: World,
    entries: list[SectionEntry],
    data: Iterator[NDArray[np.uint8]],
    value: Callable[[Value], Any],
    registry: TypeRegistry,
    ids: Int64s,
) -> dict[str, SectionState]:
    """Return the states that these entries describe, each checked by its owner."""
    owners, states = sections_of(world), {}
    for entry in entries:
        if entry.name not in owners:
            raise FormatError(f'It holds "{entry.name}", which this Covey lacks. Upgrade Covey.')
        values = {key: value(each) for key, each in entry.values.items()}
        state = states[entry.name] = SectionState(values, _arrays(entry.arrays, data))
        for saved in entry.rows:
            cls, columns = registry.get(saved.name), _arrays(saved.columns, data)
            lengths = {saved.count, *map(len, columns.values())}
            if len(lengths) > 1 or cls in state.rows:
                raise DamageError(f"the rows of {saved.name} do not add up")
            state.rows[cls] = SectionRows(_records(cls, saved, data, value, registry), columns)
        owners[entry.name].check_section(state, ids)
    return states


def _arrays(types: dict[str, str], data: Iterator[NDArray[np.uint8]]) -> dict[str, NDArray[Any]]:
    arrays = {}
    for key, text in types.items():
        dtype, raw = simple_dtype(text), next(data)
        if dtype.kind not in "biufc" or len(raw) % dtype.itemsize:
            raise DamageError("an array does not fit its type")
        arrays[key] = raw.view(dtype).astype(dtype.newbyteorder("="))
    return arrays


def _records(
    cls: type,
    saved: RowsEntry,
    data: Iterator[NDArray[np.uint8]],
    value: Callable[[Value], Any],
    registry: TypeRegistry,
) -> NDArray[Any] | list[Any]:
    if saved.table is not None:
        tables.check_size(saved.count * tables.bytes_each(cls))
        rows = tables.saved_rows(saved.table, next(data), saved.count)
        # A copy, as a replay may come to the same bytes again.
        return tables.fitted(cls, saved.table, rows, registry).copy()
    objects = list(map(value, saved.objects))
    if len(objects) != saved.count or any(type(each) is not cls for each in objects):
        raise DamageError(f"the rows of {saved.name} do not add up")
    layout = layout_of(cls)
    return objects if layout is None else tables.as_records(layout, objects)
