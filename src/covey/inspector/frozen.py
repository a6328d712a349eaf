"""Changing one field of a frozen dataclass, by a copy that keeps all else that it held."""

from __future__ import annotations

import dataclasses
from functools import cached_property
from typing import Any

import numpy as np

from covey.inspector.text import attempt


def with_field(value: Any, held: dict[str, Any], name: str, item: object) -> Any:
    """Return a changed copy of `value`, whose attributes are `held`.

    The constructor checks the new item and derives what follows from it. But it also starts
    afresh what it is not given, and converts again what it has converted. So another attribute
    is taken from it only if the change is all that makes it differ.
    """
    changed = dataclasses.replace(value, **{name: item})
    unchanged = attempt(lambda: dataclasses.replace(value))[0]
    for other, old in held.items():
        if other == name or isinstance(getattr(type(value), other, None), cached_property):
            continue
        remade = _same(getattr(unchanged, other, None), old)
        if not remade or _same(getattr(changed, other, old), old):
            object.__setattr__(changed, other, old)
    return changed


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, np.ndarray):
        return bool(attempt(lambda: np.array_equal(one, other))[0])
    return one is other or bool(attempt(lambda: bool(one == other))[0])
