"""One entity, or the resources, with links, timers and states, as rows; and changing those."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from covey.ecs.components.classes import Owned
from covey.ecs.components.packed import layout_of
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.store import Store
from covey.ecs.relations.table import IN, OUT, LinkTable
from covey.errors import CoveyKeyError, CoveyTypeError, DeadEntityError
from covey.inspector import messages
from covey.inspector.editing import editor_of
from covey.inspector.members import (
    MOST,
    Group,
    Member,
    has_members,
    is_tag,
    members_of,
    property_member,
    pygame_fields,
)
from covey.inspector.messages import Path
from covey.inspector.text import attempt, class_key, clip, describe
from covey.world import Internals

MOST_ROWS = 600
"""For each component or resource."""
DEEPEST = 16
FEW = 4
"""A value of a component with no more members than this starts unfolded."""

Row = dict[str, Any]


def living(store: Store, id: str) -> Entity:
    if not store.alive(int(id)):
        raise DeadEntityError(f"Entity {id} is no longer alive.")
    return store.entity(int(id))


def read(state: Internals, request: messages.Details) -> dict[str, Any]:
    store, flipped = state.store, request.flipped
    if request.id is None:
        transient = {class_key(cls) for cls in state.resources.transient}
        sections = [
            _section(store, root, flipped) | {"transient": root.key in transient}
            for root in resources_of(state)
        ]
        return {"sections": _group_sections(state, 0, flipped) + sections}
    id = int(request.id)
    if not store.alive(id):
        return {"alive": False, "sections": []}
    off = {class_key(cls) for cls in store.shape(id).off}
    sections = []
    if rows := [row for root in _properties(store, id) for row in _rows(store, root, (), flipped)]:
        sections.append({"key": "properties", "name": "Properties", "kind": "", "rows": rows})
    sections += [
        _section(store, root, flipped) | {"on": root.key not in off}
        for root in _components(store, id)
    ]
    sections += _group_sections(state, id, flipped)
    parent = store.hierarchy.target(id) or None
    return {
        "alive": True,
        "name": clip(store.names.by_id.get(id, "")),
        "parent": parent and {"id": str(parent), "label": clip(store.label(parent))},
        "children": store.hierarchy.first_rows(id, IN, MOST)[1],
        "sections": sections,
    }


def edit(state: Internals, request: messages.Edit) -> None:
    store = state.store
    if request.id is None:
        options = resources_of(state) + _groups(state, 0)
    else:
        id = living(store, request.id).id
        options = _components(store, id) + _properties(store, id) + _groups(state, id)
    label = ""
    for depth, key in enumerate(request.path, 1):
        member = next((option for option in options if option.key == key), None)
        if member is None:
            raise CoveyKeyError("That field is no longer there.")
        label += member.label if not label or member.label[:1] == "[" else f".{member.label}"
        if depth < len(request.path):
            options = members_of(member)[0]
    assert member is not None
    editor = editor_of(member)
    if editor is None or member.put is None:
        raise CoveyTypeError(f"{label} cannot be edited here.")
    # What is shown may read as another value: "None" as a string, or an id that is also a name.
    if request.text != editor.show(member.value):
        member.put(editor.parse(request.text, label, store))


def switch(store: Store, request: messages.Switch) -> None:
    entity = living(store, request.id)
    for cls in store.shape(entity.id).find(object):
        if class_key(cls) == request.component:
            (entity.enable if request.on else entity.disable)(cls)
            return
    raise CoveyKeyError(f"{entity} no longer has that component.")


def _components(store: Store, id: int) -> list[Member]:
    # A frozen component is edited by adding a changed copy, which would restart a behaviour.
    add = store.entity(id).add
    return [
        Member(
            class_key(cls),
            cls.__name__,
            store.component(id, cls) if not is_tag(cls) else None,
            None if issubclass(cls, Owned) else add,
            cls,
        )
        for cls in store.shape(id).find(object)
    ]


def _properties(store: Store, id: int) -> list[Member]:
    found = store.properties.by_id.get(id, {})
    return [property_member(f"property {name}", name, prop) for name, prop in found.items()]


def resources_of(state: Internals) -> list[Member]:
    add, transient = state.store.world.resources.add, state.resources.transient
    return [
        Member(class_key(cls), cls.__name__, value, partial(add, transient=cls in transient), cls)
        for cls, value in state.resources.values.items()
    ]


def _groups(state: Internals, id: int) -> list[Member]:
    first = _links(state.store, id) if id else _states(state)
    return [*first, *_timers(state, id)]


def _group_sections(state: Internals, id: int, flipped: frozenset[Path]) -> list[dict[str, Any]]:
    return [
        {
            "key": root.key,
            "name": clip(root.label),
            "kind": "",
            "rows": list(islice(_rows_within(state.store, root, (root.key,), flipped), MOST_ROWS)),
        }
        for root in _groups(state, id)
    ]


def _section(store: Store, root: Member, flipped: frozenset[Path]) -> dict[str, Any]:
    cls = root.hint
    rows = list(islice(_rows_within(store, root, (root.key,), flipped), MOST_ROWS))
    is_bare = root.value is None or cls.__repr__ is object.__repr__
    if not rows and not is_bare:
        whole = _row(store, replace(root, label="value"), (root.key,))
        rows = [] if whole["text"].endswith(f"{cls.__name__}()") else [whole]
    kind = "packed" if layout_of(cls) else "behaviour" if issubclass(cls, Owned) else ""
    return {"key": root.key, "name": clip(root.label), "kind": kind, "rows": rows}


def _rows_within(
    store: Store, holder: Member, path: Path, flipped: frozenset[Path]
) -> Iterator[Row]:
    found, problem = attempt(partial(members_of, holder))
    members, more = found or ([], 0)
    for member in members:
        yield from _rows(store, member, path, flipped)
    if problem or more:
        text = clip(problem) or f"and {more:,} more"
        yield {"path": (*path, ""), "label": "", "text": text, "failed": bool(problem)}


def _rows(store: Store, member: Member, above: Path, flipped: frozenset[Path]) -> Iterator[Row]:
    path = (*above, member.key)
    row = _row(store, member, path)
    if len(path) < DEEPEST and attempt(partial(has_members, member))[0]:
        listed = member.leads_to or member.summary is not None
        unfolded = len(path) <= 2 and not listed and _is_short(member.value)
        row["open"] = unfolded != (path in flipped)
    yield row
    if row.get("open"):
        yield from _rows_within(store, member, path, flipped)


def _is_short(value: object) -> bool:
    if layout := layout_of(type(value)):
        return len(layout.fields) <= FEW
    if type(value) is np.ndarray:
        return value.ndim == 1 and len(value) <= FEW
    return len(value) <= FEW if type(value) is tuple else bool(pygame_fields(value))


def _row(store: Store, member: Member, path: Path) -> Row:
    row: Row = {"path": path, "label": clip(member.label)}
    if member.problem:
        return row | {"text": clip(member.problem), "failed": True}
    if member.leads_to:
        row["to"] = str(member.leads_to)
    if member.summary is not None:
        return row | {"text": member.summary}
    value = member.value
    row["type"] = type(value).__name__
    editable = attempt(partial(_editable, store, member))[0]
    if editable:
        return row | dict(editable)
    row["text"], row["failed"] = describe(value)
    return row


def _editable(store: Store, member: Member) -> Row | None:
    editor, value = editor_of(member), member.value
    if editor is None:
        return None
    row: Row = {"text": editor.show(value), "editable": member.put is not None}
    if editor.choices:
        row["choices"] = list(editor.choices)
    if editor.is_id:
        row["type"] = "EntityId"
    if isinstance(value, Entity) and value.world is store.world:
        value = value.id
    elif not editor.is_id or not isinstance(value, int):
        return row
    if value > 0:
        row["link"] = {"id": str(value), "alive": store.alive(value)}
    return row


def _links(store: Store, id: int) -> Iterator[Member]:
    """Yield an entity's targets and its sources, relation by relation. Its parent is left out."""
    for table in store.links.tables.values():
        sides = {OUT: "links"} if table.rules.symmetric else {OUT: "targets", IN: "sources"}
        for side, word in sides.items():
            if table.has(id, side) and not (table is store.hierarchy and side == OUT):
                rows, count = table.first_rows(id, side, MOST)
                group = Group([_link(store, table, row, id) for row in rows], count - len(rows))
                yield Member(
                    f"{word} {class_key(table.cls)}", f"{table.cls.__name__} {word}", group
                )


def _timers(state: Internals, id: int) -> Iterator[Member]:
    """Yield the timers of an entity, or with 0 of the world, if it has any."""
    if serials := state.timers.serials(id):
        shown = [_timer(state, serial) for serial in serials[:MOST]]
        yield Member("timers", "Timers", Group(shown, len(serials) - len(shown)))


def _states(state: Internals) -> Iterator[Member]:
    """Yield the world's states, if it has any. Writing one is `states.set`."""
    put = state.store.world.states.set
    current = state.schedule.state_table.current.items()
    if shown := [Member(class_key(cls), cls.__name__, now, put, cls) for cls, now in current]:
        yield Member("states", "States", Group(shown))


def _link(store: Store, table: LinkTable, row: int, id: int) -> Member:
    source, target = table.ends(row)
    other = target if source == id else source
    value = None if is_tag(table.cls) else table.values.get(row)
    return Member(
        str(other),
        store.names.by_id.get(other, f"#{other}"),
        value,
        partial(store.entity(source).link, target=store.entity(target)),
        table.cls,
        summary=None if has_members(Member("", "", value)) else "",
        leads_to=other,
    )


def _timer(state: Internals, serial: int) -> Member:
    timer = state.timers.running[serial]
    again = f", then every {timer.seconds:g} s" * timer.repeat
    summary = f"in {state.timers.remaining(serial):.2f} s{again}"
    return Member(str(serial), type(timer.event).__name__, timer.event, summary=summary)
