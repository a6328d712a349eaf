"""What a world keeps outside components and resources: links, timers and states, as members."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from covey.core.entities.store import Store
from covey.core.relations.table import IN, OUT, LinkTable
from covey.inspector.members import MOST, Group, Member, is_tag
from covey.inspector.text import class_key
from covey.world import Internals


def links(store: Store, id: int) -> Iterator[Member]:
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


def timers(state: Internals, id: int) -> Iterator[Member]:
    """Yield the timers of an entity, or with 0 of the world, if it has any."""
    if serials := state.timers.serials(id):
        shown = [_timer(state, serial) for serial in serials[:MOST]]
        yield Member("timers", "Timers", Group(shown, len(serials) - len(shown)))


def states(state: Internals) -> Iterator[Member]:
    """Yield the world's states, if it has any. Writing one is `states.set`."""
    put = state.store.world.states.set
    current = state.schedule.state_table.current.items()
    if shown := [Member(class_key(cls), cls.__name__, now, put, cls) for cls, now in current]:
        yield Member("states", "States", Group(shown))


def _link(store: Store, table: LinkTable, row: int, id: int) -> Member:
    source, target = table.ends(row)
    other = target if source == id else source
    return Member(
        str(other),
        store.names.by_id.get(other, f"#{other}"),
        None if is_tag(table.cls) else table.values.get(row),
        partial(store.entity(source).link, target=store.entity(target)),
        table.cls,
        summary="" if is_tag(table.cls) else None,
        leads_to=other,
    )


def _timer(state: Internals, serial: int) -> Member:
    timer = state.timers.running[serial]
    again = f", then every {timer.seconds:g} s" * timer.repeat
    summary = f"in {state.timers.remaining(serial):.2f} s{again}"
    return Member(str(serial), type(timer.event).__name__, timer.event, summary=summary)
