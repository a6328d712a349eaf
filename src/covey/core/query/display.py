"""How a world and a query look in a notebook."""

from __future__ import annotations

import html
import reprlib
from collections.abc import Iterable, Sequence

from covey.core.entities.store import Store
from covey.core.query.frames import columns_of, name_of
from covey.core.query.selector import Selector
from covey.core.storage import census
from covey.core.storage.slots import Int64s

MOST_ROWS = 10
LONGEST_CELL = 60


def _table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table in which all text stays text: it is neither markup nor a formula."""

    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    table = f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>" * bool(body)
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(caption)}</p>{table}</div>'


def world_html(
    store: Store, resources: Iterable[type], tick: int, systems: list[tuple[str, str]]
) -> str:
    """`systems` has each one's name and stage."""
    counts = sorted((cls.__name__, count) for cls, count in census.class_counts(store).items())
    caption = f"World of {store.count:,} entit{'y' if store.count == 1 else 'ies'} at tick {tick:,}"
    parts = [_table(caption, ["component", "entities"], [(n, f"{c:,}") for n, c in counts])]
    if names := ", ".join(cls.__name__ for cls in resources):
        parts.append(_table(f"Resources: {names}", [], []))
    if systems:
        parts.append(_table("Systems, in running order", ["system", "stage"], systems))
    return "".join(parts)


def query_html(title: str, store: Store, selector: Selector, ids: Int64s) -> str:
    shown = ids[:MOST_ROWS]
    columns = {"id": list(map(str, shown.tolist()))}
    if any(names := [store.entity(id).name or "" for id in shown.tolist()]):
        columns["name"] = list(map(_cell, names))
    for name, values, present, enum in columns_of(store, selector, shown):
        items = values.tolist()
        cells = iter([name_of(enum(item)) if enum else _cell(item) for item in items])
        columns[name] = [next(cells) if there else "" for there in present]
    caption = f"{title}: {len(ids):,} row{'s' * (len(ids) != 1)}"
    if len(shown) < len(ids):
        caption += f", of which these are the first {len(shown)}"
    return _table(caption, list(columns), zip(*columns.values(), strict=True))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    text = value if isinstance(value, str) else reprlib.repr(value)
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}..."
