"""A recording's checks, which count only what was recorded, and so hold after a class grows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from covey.core.errors import UnsavableError
from covey.persist.checksums import digest
from covey.persist.describing import describe
from covey.persist.entries import CHECK_BYTES, Classes
from covey.persist.graph import LINGERS, OWNER, Graph, NodeType, Value
from covey.persist.save_model import SaveModel, Table
from covey.world import World


def checked_model(world: World) -> SaveModel | None:
    """Return what a check counts. Only the states that a recording holds need to be savable."""
    try:
        return describe(world, canonical=True, lenient=True)
    except UnsavableError:  # Two packed classes have one name.
        return None


def check_of(model: SaveModel | None) -> bytes:
    return b"" if model is None else digest(model)[:CHECK_BYTES]


def note_classes(classes: Classes, model: SaveModel) -> None:
    """Add the classes that a check of this model counts."""
    classes.outlines |= model.description.outlines()
    for form in model.description.graph.forms:
        if classes.attributes is not None and form.role == "object":
            known = classes.attributes.setdefault(form.name, [])
            known += [name for name in form.fields if name not in known + form.declared]


def reshaped(classes: Classes, model: SaveModel) -> list[str]:
    """Return the classes in a model that have lost a recorded field, or hold it in another way."""
    found = []
    for name, today in model.description.outlines().items():
        twin = name.removesuffix("[]") if name.endswith("[]") else f"{name}[]"
        recorded = classes.outlines.get(name)
        if twin in classes.outlines if recorded is None else not set(recorded) <= set(today):
            found.append(name)
    return found


def narrowed(model: SaveModel, classes: Classes, new_resources: Iterable[str]) -> SaveModel:
    """Return a canonical model without the fields, and these resources, that are new.

    A class that is `reshaped` stays whole.
    """
    it, whole, new = model.description, reshaped(classes, model), set(new_resources)
    outlines = {name: fields for name, fields in classes.outlines.items() if name not in whole}

    def is_counted(form: NodeType, name: str) -> bool:
        if form.name not in outlines or name in (*outlines[form.name], OWNER, LINGERS):
            return True
        if classes.attributes is None:
            return name not in form.declared
        return name in classes.attributes.get(form.name, ())

    def narrow(table: Table, rows: NDArray[Any]) -> tuple[Table, NDArray[Any]]:
        if (recorded := outlines.get(f"{table.name}[]")) is None:
            return table, rows
        columns = {f"{column.name} {column.type}": column for column in table.columns}
        table = replace(table, columns=[columns[each] for each in recorded])
        kept = np.zeros(len(rows), table.dtype())
        for column in table.columns:
            kept[column.name] = rows[column.name]
        return table, kept

    counted = [[is_counted(form, name) for name in form.fields] for form in it.graph.forms]
    pairs = list(map(narrow, it.tables, model.rows))
    sections, arrays, end = [], list(model.section_arrays), 0
    for section in it.sections:
        end, entries = end + len(section.arrays), []
        for entry in section.rows:
            end += len(entry.columns)
            if entry.table is not None:
                table, arrays[end] = narrow(entry.table, arrays[end])
                entry, end = replace(entry, table=table), end + 1
            entries.append(entry)
        sections.append(replace(section, rows=entries))
    it = replace(
        it,
        graph=_with_fields(it.graph, counted),
        tables=[table for table, _ in pairs],
        resources=[each for each in it.resources if it.graph.class_name(each) not in new],
        sections=sections,
    )
    _blank_unreached(it.graph, it.roots())
    return model._replace(description=it, rows=[rows for _, rows in pairs], section_arrays=arrays)


def _with_fields(graph: Graph, counted: list[list[bool]]) -> Graph:
    """Return a graph with only those fields of each form that are `counted`."""
    places = [[place for place, count in enumerate(each) if count] for each in counted]
    nodes = [
        [head, *(parts[place] for place in places[head]), *parts[len(counted[head]) :]]
        if type(head) is int
        else [head, *parts]
        for head, *parts in graph.nodes
    ]
    forms = [
        replace(form, fields=[form.fields[place] for place in kept])
        for form, kept in zip(graph.forms, places, strict=True)
    ]
    return Graph(forms, nodes)


def _blank_unreached(graph: Graph, roots: list[Value]) -> None:
    """A checksum counts every node on a cycle, also one that only a dropped field led to."""
    unreached, work = set(range(len(graph.nodes))), list(roots)
    for value in work:
        if type(value) is tuple and value[0] in unreached:
            unreached.remove(value[0])
            work += graph.nodes[value[0]]
    for number in unreached:
        graph.nodes[number] = ["tuple"]
