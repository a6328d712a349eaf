"""What only a function's bytecode tells."""

from __future__ import annotations

import dis
import types
from functools import lru_cache


@lru_cache(maxsize=1024)
def uses_of_self(code: types.CodeType) -> tuple[list[str], list[str]]:
    """Return the attributes that a method assigns to its first argument, and those it reads."""
    assigned: list[str] = []
    read: list[str] = []
    me, loaded = code.co_varnames[0], None
    for step in dis.get_instructions(code):
        if loaded == me and step.opname in ("STORE_ATTR", "LOAD_ATTR", "LOAD_METHOD"):
            (assigned if step.opname == "STORE_ATTR" else read).append(step.argval)
        if step.opname != "EXTENDED_ARG":  # Python 3.13 may load two names in one step.
            pair = isinstance(step.argval, tuple) and step.argval
            loaded = step.argval[-1] if pair else step.argval
    return assigned, read
