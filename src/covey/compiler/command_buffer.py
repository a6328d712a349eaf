"""The buffers that a compiled system's `Commands` write to.

Each chunk of rows has a buffer of its own, so threads share nothing and row order survives. It has
two queues, each three int64: address, bytes used, room. One holds *entries*: a kind's number, an id
and the values. The other holds a *key* for each: the slot of the row that gave it, then its offset.
"""

import ctypes
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.ecs.storage.slots import SLOT_MASK, address, cells

REALLOC = "covey_realloc"
KEYS, ENTRIES = 0, 3
DOOMED, IDS, SLOT_COUNT = 6, 7, 8
"""DOOMED is 0, or the address of a byte for each slot, which `despawn` sets. The loop gives those
rows no turn."""
RESERVED, FREE, SPARE, SIZE = 9, 10, 11, 12
"""How many ids `reserve` has given in this run; then `addresses.of_coming_ids`."""
HEADER = 13
"""The system's header, in a run whose spawns a `LiveNear` hears of."""
_WIDTH = 24  # So that two buffers never share a cache line.
KEPT_BYTES = 2**20

NO_RESERVING = (
    "commands.reserve() cannot be used in a parallel system, as the ids would depend on which "
    "thread came first. Use commands.spawn(), or remove parallel=True."
)


class CommandKind(NamedTuple):
    """A verb, and the numbers that the call graph gives to the classes involved."""

    verb: str
    classes: tuple[int, ...]


LINKING = ("link", "unlink")
"""The verbs whose entries end with a target's id."""


def entry_dtype(verb: str, values: Sequence[np.dtype[Any]]) -> np.dtype[Any]:
    fields = [("kind", np.int64), ("id", np.int64), *((f"v{at}", v) for at, v in enumerate(values))]
    return np.dtype(fields + [("target", np.int64)] * (verb in LINKING), align=True)


def _free(buffers: NDArray[np.int64]) -> None:
    free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))
    held, buffers[:, :DOOMED] = buffers[:, [KEYS, ENTRIES]].ravel().tolist(), 0
    for each in held:
        free(each)


class CommandBuffers:
    """Buffers for `count` chunks."""

    def __init__(self, count: int) -> None:
        self.array = np.zeros((count, _WIDTH), np.int64)
        self.first = cells(self.array[0])
        self.addresses = [address(row) for row in self.array]
        self.chunks = 1
        """How many the latest run used."""
        self._joined: list[NDArray[np.int64]] = []
        weakref.finalize(self, _free, self.array)

    def clear(self) -> None:
        first = self.first
        if first[ENTRIES + 2] > KEPT_BYTES or self.chunks > 1:
            used, room = self.array[:, ENTRIES + 1 : ENTRIES + 3].sum(axis=0).tolist()
            if room > 16 * used + KEPT_BYTES:
                _free(self.array)  # One burst of commands should not hold its memory for good.
            self.array[:, [KEYS + 1, ENTRIES + 1]] = 0
            self.chunks, self._joined = 1, []
        first[KEYS + 1] = first[ENTRIES + 1] = 0

    def take(self, place_of: NDArray[np.int32] | None) -> tuple[int, int, int]:
        """The addresses of the keys and entries, until `clear`, and their count.

        With `place_of` they come in the order of their rows' places, and otherwise as given.
        """
        first = self.first
        if self.chunks == 1 and (place_of is None or first[KEYS + 1] <= 8):
            return first[KEYS], first[ENTRIES], first[KEYS + 1] >> 3
        keys, entries = self._joined = [self._join(KEYS), self._join(ENTRIES)]
        sizes = self.array[:, ENTRIES + 1] >> 3
        keys += np.repeat(np.cumsum(sizes) - sizes, self.array[:, KEYS + 1] >> 3)
        if place_of is not None:
            keys[:] = place_of.take(keys >> 32).astype(np.int64) << 32 | keys & SLOT_MASK
            keys.sort()
        return address(keys), address(entries), len(keys)

    def _join(self, queue: int) -> NDArray[np.int64]:
        pieces = self.array[:, queue : queue + 2].tolist()
        joined = np.empty(sum(used for _, used in pieces) >> 3, np.int64)
        at = address(joined)
        for start, used in pieces:
            if used:
                ctypes.memmove(at, start, used)
                at += used
        return joined
