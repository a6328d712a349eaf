"""Undoing a run whose rows went out of slot order, when one of them raises.

A system that can raise saves each record before its row runs. After a failure the records are put
back and the run is made again in slot order, so what it leaves never depends on where records lie.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covey.core.components.packed import layout_of
from covey.core.storage import addresses
from covey.core.storage.bits import unpack
from covey.core.storage.slots import WORD, grown


class _Scratch(threading.local):
    """Shared by all systems, so that it stays in the cache."""

    memory = np.zeros(0, np.uint8)
    idle = 0


_scratch = _Scratch()


def room_for(classes: Iterable[type], words: int) -> list[NDArray[Any]]:
    """Return an array for each class with a record for each turn, good until the next call."""
    dtypes = [layout.dtype for layout in map(layout_of, classes) if layout]
    sizes = [words * WORD * dtype.itemsize for dtype in dtypes]
    _scratch.idle = _scratch.idle + 1 if 4 * sum(sizes) < len(_scratch.memory) else 0
    if sum(sizes) > len(_scratch.memory) or _scratch.idle > 10_000:
        _scratch.memory = grown(_scratch.memory[:0], sum(sizes) * 9 // 8)
    arrays, start = [], 0
    for dtype, size in zip(dtypes, sizes, strict=True):
        arrays.append(_scratch.memory[start : start + size].view(dtype))
        start += size
    return arrays


def undo(
    rows: addresses.Rows, saved: Iterable[tuple[type, NDArray[Any]]], done: list[tuple[int, int]]
) -> None:
    """Put back what each chunk saved: `done` has its first word, and its progress in turns."""
    turns = []
    for start, progress in done:
        indexes = np.arange(start, max(start, -(-progress // WORD)))
        found = unpack(indexes, rows.mask[rows.words[indexes]])
        turns.append(found[found < progress])
    for cls, records in saved:
        rows.put_back(cls, np.concatenate(turns), records)
