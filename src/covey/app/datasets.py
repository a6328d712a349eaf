"""Other libraries' tables and graphs, known by their methods so that none need be imported."""

from collections import deque
from collections.abc import ItemsView, Iterable, KeysView, ValuesView
from typing import Any


def is_dataset(value: object) -> bool:
    """Return whether it is a table, a graph or a sparse matrix: one thing, though it iterates."""
    return any(_has(value, *names) for names in (("columns", "shape"), _GRAPH, _SPARSE))


def contents(value: Any) -> object:
    """Return all that a dataset or a column holds, in lists and dicts; anything else as its text.

    Their own text shows the first and last few rows alone.
    """
    if isinstance(value, deque | KeysView | ValuesView | ItemsView):
        return list(value)
    if _has(value, "reset_index", "items"):
        return _of_pandas(value)
    if _has(value, *_GRAPH):
        return {"nodes": list(value.nodes(data=True)), "edges": list(value.edges(data=True))}
    if _has(value, *_SPARSE):
        cells = value.tocoo()
        return {"shape": cells.shape, "row": cells.row, "col": cells.col, "data": cells.data}
    if _has(value, "get_columns"):  # Polars.
        return {column.name: column.to_list() for column in value.get_columns()}
    for method in "to_pydict", "to_pylist", "tolist", "to_list":
        if _has(value, method):
            return getattr(value, method)()
    if _has(value, "to_dict", "sel"):  # xarray.
        return value.to_dict()
    return None if type(value).__name__ in ("NAType", "NaTType") else str(value)


_GRAPH = ("nodes", "edges", "adjacency")
_SPARSE = ("tocoo",)


def _has(value: object, *names: str) -> bool:
    return all(hasattr(type(value), name) for name in names)


def _of_pandas(value: Any) -> object:
    """What `pandas.Series` or `pandas.DataFrame` takes. A repeated label loses nothing."""
    index = value.index
    numbered = index.names == [None] and index.tolist() == list(range(len(index)))
    if value.ndim == 1 and numbered:
        return value.tolist()
    if value.ndim == 1 and len(set(map(str, index))) == len(index):
        return dict(value.items())
    table = value if numbered else value.reset_index(allow_duplicates=True)
    return by_name((str(label), column.tolist()) for label, column in table.items())


def by_name(pairs: Iterable[tuple[str, object]]) -> dict[str, object]:
    """Return the pairs as a dict, in which a name that is taken gains a prime."""
    named: dict[str, object] = {}
    for name, value in pairs:
        while name in named:
            name += "'"
        named[name] = value
    return named
