"""The buffers that a compiled system's `Commands` write to, and their contents as arrays.

Each chunk of rows has a buffer of its own, so threads share nothing and row order survives. A
buffer has one queue for each kind of command, holding rows of (id, values...), and before those one
queue with the kind of each command in turn. A queue is three int64: address, used, room.
"""

import ctypes
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

REALLOC = "covey_realloc"
_KEPT_BYTES = 2**20


class CommandKind(NamedTuple):
    """A verb, and the numbers that the call graph gives to the classes involved."""

    verb: str
    classes: tuple[int, ...]


class Batch(NamedTuple):
    """All the commands of one kind, in order."""

    verb: str
    classes: tuple[type, ...]
    ids: NDArray[np.int64]
    values: list[NDArray[Any]]
    """One structured array for each class, where the verb carries values."""


class CommandList(NamedTuple):
    """All the commands of one run."""

    batches: list[Batch]
    sequence: NDArray[np.int64]
    """For each command in turn, the index of its batch."""


def row_dtype(values: Sequence[np.dtype[Any]]) -> np.dtype[Any]:
    return np.dtype([("id", np.int64), *((f"v{at}", v) for at, v in enumerate(values))], align=True)


def _free(cells: NDArray[np.int64]) -> None:
    free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))
    for address in cells[:, :, 0].ravel().tolist():
        free(address)
    cells[:] = 0


class CommandBuffers:
    """Buffers for `count` chunks of a system whose commands take these kinds."""

    def __init__(
        self, count: int, kinds: Sequence[tuple[str, tuple[type, ...], np.dtype[Any]]]
    ) -> None:
        self._kinds = kinds
        # Six spare queues keep two buffers out of one cache line.
        self._cells = np.zeros((count, len(kinds) + 7, 3), np.int64)
        self._used = self._cells[:, :, 1]
        self.addresses = [self._cells[chunk].ctypes.data for chunk in range(count)]
        weakref.finalize(self, _free, self._cells)

    def clear(self) -> None:
        self._used[:] = 0

    def take(self) -> CommandList | None:
        """Copy out what was written since `clear`; None if nothing was."""
        if not self._used.any():
            return None
        batches = []
        for number, (verb, classes, dtype) in enumerate(self._kinds):
            rows = self._joined(number + 1, dtype)
            values = [rows[name] for name in (dtype.names or ())[1:]]
            batches.append(Batch(verb, classes, rows["id"], values))
        commands = CommandList(batches, self._joined(0, np.dtype(np.int64)))
        if self._cells[:, :, 2].sum() > 16 * self._used.sum() + _KEPT_BYTES:
            _free(self._cells)  # One burst of commands should not hold its memory for good.
        return commands

    def _joined(self, queue: int, dtype: np.dtype[Any]) -> NDArray[Any]:
        pieces = self._cells[:, queue, :2].tolist()
        joined = np.empty(sum(used for _, used in pieces), np.uint8)
        at = joined.ctypes.data
        for address, used in pieces:
            if used:
                ctypes.memmove(at, address, used)
                at += used
        return joined.view(dtype)
