"""Carries an exception out of machine code with its class, its values and the user's lines.

On its way out, each compiled function reports its line through a callback. Nothing is paid for
this until something fails.
"""

import ctypes
import inspect
import threading
import warnings
from collections import deque
from types import CodeType, FrameType, TracebackType

SYMBOL = "covey_note"
VALUE = -1
"""Given in place of a function's index: the second number is the value at fault."""
OVERFLOW = -2
"""The same, to warn as NumPy does. The answer is 1 if the filters make that an error."""
WRAPPED = (
    "overflow encountered in a compiled system: arithmetic on an item of a NumPy array wrapped "
    "around. Convert the item with int(...) first."
)


class Fault(Exception):
    """Raised by compiled code where only Python can build the real error; never seen by users."""


class Raised(Exception):
    """Stands for a user's exception class, which the cache could not give back as itself."""

    index: int


class _Notes(threading.local):
    def __init__(self) -> None:
        self.values: deque[int] = deque(maxlen=2)
        self.trail: deque[tuple[int, int]] = deque(maxlen=64)


_notes = _Notes()


def _note(unit: int, number: int) -> int:
    if unit == OVERFLOW:
        try:
            warnings.warn(WRAPPED, RuntimeWarning, stacklevel=1)
        except RuntimeWarning:
            return 1
    elif unit == VALUE:
        _notes.values.append(number)
    else:
        _notes.trail.append((unit, number))
    return 0


note = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)(_note)


def take_notes() -> tuple[list[int], list[tuple[int, int]]]:
    """This thread's values at fault, and its (function, line offset) pairs, innermost first."""
    trail: dict[int, int] = {}
    for unit, offset in reversed(_notes.trail):
        if unit in trail:  # Left by an earlier exception, which the code itself caught.
            break
        trail[unit] = offset
    _notes.trail.clear()
    return list(_notes.values), list(reversed(trail.items()))


def traceback_through(places: list[tuple[CodeType, int]]) -> TracebackType | None:
    """A traceback with a frame at each (code, line), given innermost first."""
    traceback = None
    for code, line in places:
        stub = compile("\n" * (line - 1) + "frames.append(here())", code.co_filename, "exec")
        frames: list[FrameType] = []
        scope = {"frames": frames, "here": inspect.currentframe}
        exec(stub.replace(co_name=code.co_name, co_qualname=code.co_qualname), scope)
        traceback = TracebackType(traceback, frames[0], -1, line)
    return traceback
