"""Copying a value only if that is quick, and runs none of the user's code."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from covey.core.errors import CoveyTypeError
from covey.core.reflect.attributes import own_picklers
from covey.core.reflect.copying import Copier

MOST_PARTS, MOST_BYTES = 1000, 1 << 16


def small_copy(value: Any, shared: Iterable[object]) -> Any:
    """Return a copy that refers to the `shared` objects themselves; None if it is not small."""
    copier = _SmallCopier()
    for each in shared:
        if each is not value:
            copier.remember(each, each)
    try:
        return copier.copy(value)
    except CoveyTypeError:
        return None


class _SmallCopier(Copier):
    _parts = 0

    def _copy(self, value: Any) -> Any:
        cls = type(value)
        self._parts += 1
        large = isinstance(value, list | tuple | set | dict | bytearray) and len(value) > MOST_PARTS
        if large or self._parts > MOST_PARTS or (cls is np.ndarray and value.nbytes > MOST_BYTES):
            raise CoveyTypeError("It is not small.")
        return super()._copy(value)

    def plan(self, cls: type) -> Any:
        hooks = [*own_picklers(cls), *(c for c in cls.__mro__ if "__deepcopy__" in vars(c))]
        if any(each.__module__.partition(".")[0] not in _KNOWN for each in hooks):
            raise CoveyTypeError("It copies itself.")
        return super().plan(cls)


_KNOWN = {"covey", "numpy", "pygame", "collections", "dataclasses", "enum", "random", "pathlib"}
