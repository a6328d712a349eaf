"""Turns what a program reports into the types that JSON has."""

import dataclasses
import json
import math
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

import numpy as np

from covey.app.datasets import by_name, contents
from covey.core.entities.entity import Entity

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
