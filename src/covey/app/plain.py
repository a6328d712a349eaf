"""A program's results as plain values."""

import dataclasses
import json
import math
from collections import deque
from collections.abc import Callable, ItemsView, Iterable, KeysView, Mapping, ValuesView
from enum import Enum
from typing import Any

import numpy as np

from covey.ecs.entities.entity import Entity

# Other libraries' tables and graphs, known by their methods so that none need be imported.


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


# Turns what a program reports into the types that JSON has.

Other = Callable[[Any], object]


def plain(value: object, other: Other = contents) -> object:
    """Return the value in JSON's own types. NaN and the infinities become None.

    `other` gives what stands for a value of any class that is not known here.
    """
    if isinstance(value, np.floating):
        return plain(float(value), other)
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist(), other)
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, Entity):
        return value.id
    if isinstance(value, Mapping):
        return by_name((_key(key, other), plain(item, other)) for key, item in value.items())
    if isinstance(value, set | frozenset):
        items: list[Any] = [plain(item, other) for item in value]
        return sorted(items, key=lambda x: (0, x) if isinstance(x, int | float) else (1, str(x)))
    if isinstance(value, list | tuple | range):
        return [plain(item, other) for item in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f.name: plain(getattr(value, f.name), other) for f in dataclasses.fields(value)}
    return plain(other(value), other)


def _key(key: object, other: Other) -> str:
    value = plain(key, other)
    return value if isinstance(value, str) else json.dumps(value)
