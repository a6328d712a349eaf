"""Spawning templates: every value is made first, then every entity, and only then do hooks run.

So a refusal leaves the world as it was, and an `on_start` finds the whole scene in place.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from covey.ecs.components.classes import check_unowned
from covey.ecs.components.packed import layout_of
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.store import Store
from covey.ecs.relations import walks
from covey.ecs.relations.linking import Link, spawn_linked
from covey.ecs.relations.lists import Lists
from covey.ecs.relations.table import LinkTable
from covey.ecs.storage.changes import Newcomer, Values
from covey.ecs.storage.slots import SLOT_MASK
from covey.scenes.document import Location, quote
from covey.scenes.recipes import Find
from covey.scenes.templates import Template, WrittenLink, check_complete, same_form

_OUTSIDE = -1


class Root(NamedTuple):
    """What the caller adds to a prefab's top entity."""

    overrides: Values
    name: str | None
    parent: Entity | None


class _Member(NamedTuple):
    template: Template
    name: str | None
    parent: int
    """An index among the members, or `_OUTSIDE`."""


def spawn(store: Store, templates: Sequence[Template], root: Root | None = None) -> list[Entity]:
    """Spawn templates and their descendants, each parent first. Return the top entities."""
    store.check_unlocked()
    members = _expand(templates, root.name if root else None)
    overrides = root.overrides if root else {}
    if root is not None:
        if root.name is not None:
            store.check_name(root.name)
        if root.parent is not None:
            store.check_parent(root.parent)
        check_unowned(overrides, None)
    find = _finder(store, members)
    values = [
        _values(member.template, {} if index else overrides, find)
        for index, member in enumerate(members)
    ]
    outside = root.parent.id if root and root.parent else 0
    newcomers = [
        Newcomer(made, template.disabled, store.naming(name))
        for (template, name, _), made in zip(members, values, strict=True)
    ]
    parented = [
        Link(store.hierarchy, store.coming_id(index), (), parent)
        for index, member in enumerate(members)
        if (parent := outside if member.parent == _OUTSIDE else store.coming_id(member.parent))
    ]
    written = [
        (store.coming_id(n), m.template.links) for n, m in enumerate(members) if m.template.links
    ]
    ids = spawn_linked(store, newcomers, _resolve_links(store, parented, written, find))
    tops = (id for id, member in zip(ids, members, strict=True) if member.parent == _OUTSIDE)
    return list(map(store.entity, tops))


def _expand(templates: Sequence[Template], name: str | None) -> list[_Member]:
    members: list[_Member] = []
    work = [_Member(top, top.name if name is None else name, _OUTSIDE) for top in templates[::-1]]
    while work:
        member = work.pop()
        if member.template.child_lists:
            children = [_Member(c, c.name, len(members)) for c in member.template.children()]
            work += reversed(children)
        members.append(member)
    return members


def _finder(store: Store, members: list[_Member]) -> Find:
    """Check the names, and return what finds an entity among those to come or those there."""
    coming: dict[str, int] = {}
    for index, (template, name, _) in enumerate(members):
        if name is None:
            continue
        if name in store.names.by_name or name in coming:
            holder = store.names.by_name.get(name)
            raise template.location.error(
                f"The name {quote(name)} is taken by "
                f"{store.label(holder) if holder else 'another entity of this spawn'}. Names are "
                "unique: despawn that one first, or leave the name out."
            )
        coming[name] = store.coming_id(index)

    def find(name: str, location: Location) -> Entity:
        for spelling in (name, same_form(name)):
            if id := coming.get(spelling) or store.names.by_name.get(spelling):
                return store.entity(id)
        hint = " No entity of this spawn or of the world has that name."
        raise location.unknown("entity", name, [*coming, *store.names.by_name], hint)

    return find


def _values(template: Template, overrides: Values, find: Find) -> Values:
    values: Values = {}
    for cls, recipe in template.components.items():
        if cls in overrides:
            values[cls] = overrides[cls]
        elif cls in template.records:
            values[cls] = template.records[cls]
        else:
            if recipe.lack is not None:
                check_complete(template, {cls: recipe})
            made, layout = recipe.make(find), layout_of(cls)
            values[cls] = layout.record(made) if layout else made
    return values | overrides if overrides else values


def _resolve_links(
    store: Store,
    parented: list[Link],
    written: Iterable[tuple[int, dict[type, tuple[WrittenLink, ...]]]],
    find: Find,
) -> list[Link]:
    """Return the links to parents, and then those written for each coming id; or raise."""
    links = list(parented)
    known_links: dict[LinkTable, dict[tuple[int, int], WrittenLink]] = {}
    targets: dict[tuple[LinkTable, int], int] = {}
    for source, by_class in written:
        for cls, each in ((cls, each) for cls, some in by_class.items() for each in some):
            table, target = store.links.table(cls, ""), find(each.target, each.location).id
            if not known_links:
                targets = {(link[0], link[1]): link[3] for link in parented}
            known, rules = known_links.setdefault(table, {}), table.rules
            value = each.value.make(find)
            ends = [(source, target), (target, source)][: 1 + rules.symmetric]
            if repeated := next((pair for pair in ends if pair in known), None):
                if repeated == ends[0] or value != known[repeated].value.make(find):
                    raise each.location.error(
                        f"That link is given at {known[repeated].location.path} too."
                    )
                continue  # A symmetric link may be written at both its ends.
            for end, other in ends if rules.exclusive else ():
                held = table.target(end) if store.alive(end) else 0
                if targets.setdefault((table, end), held or other) != other:
                    whose = "this entity" if end == source else quote(each.target)
                    raise each.location.error(
                        f"{cls.__name__} is exclusive, and {whose} has another target already."
                    )
            known[source, target] = each
            links.append(
                Link(table, source, table.layout.record(value) if table.layout else value, target)
            )
    for table, known in known_links.items():
        if table.rules.acyclic:
            _check_acyclic(table, links, known)
    return links


def _check_acyclic(
    table: LinkTable, links: list[Link], written: dict[tuple[int, int], WrittenLink]
) -> None:
    # No link leads from the world to a newcomer, so a cycle lies among these alone.
    pairs = np.array([link[1::2] for link in links if link[0] is table], np.int64) & SLOT_MASK
    if ring := set(walks.cycle(Lists(False), pairs[:, 0], pairs[:, 1], replacing=False)):
        on_it = (each for pair, each in written.items() if {id & SLOT_MASK for id in pair} <= ring)
        raise next(on_it).location.error(
            f"This link is on a cycle, and {table.cls.__name__} is acyclic."
        )
