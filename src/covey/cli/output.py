"""Printing a run's result, for a person or as strict JSON."""

import atexit
import dataclasses
import json
import math
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from enum import Enum
from typing import Any

import numpy as np

from covey import Entity

STDOUT, STDERR = 1, 2


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Send to standard error whatever Python, C code or a child process prints in this block."""
    stdout = sys.stdout
    stdout.flush()
    saved = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        stdout.flush()
        os.dup2(saved, STDOUT)
        os.close(saved)


def print_json(result: Mapping[str, object]) -> None:
    """Print one JSON object, the last thing that this process puts on standard output."""
    print(json.dumps(plain(result), allow_nan=False), flush=True)
    # The program's exit handlers and C's buffers are still to come.
    atexit.register(os.dup2, STDERR, STDOUT)


def print_summary(result: Mapping[str, Any]) -> None:
    """Print the result as aligned lines of a name and a value."""
    rows = [(name, value) for name, value in result.items() if name != "report"]
    rows += [(str(name), value) for name, value in result["report"].items()]
    width = max(len(name) for name, _ in rows)
    encoding = sys.stdout.encoding or "utf-8"
    for name, value in rows:
        line = f"{name:<{width}}  {_readable(value)}"
        print(line.encode(encoding, "backslashreplace").decode(encoding))


def plain(value: object) -> object:
    """Return the value in JSON's own types. NaN and the infinities become None."""
    if isinstance(value, np.floating):
        return plain(float(value))
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, Entity):
        return value.id
    if isinstance(value, Mapping):
        return {_key(key): plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        items: list[Any] = [plain(item) for item in value]
        return sorted(items, key=lambda x: (0, x) if isinstance(x, int | float) else (1, str(x)))
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    return str(value)


def _key(key: object) -> str:
    value = plain(key)
    return value if isinstance(value, str) else json.dumps(value)


def _readable(value: object) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:,.2f}" if math.fabs(value) >= 1000 else f"{value:.6g}"
    value = plain(value)
    return f"{value:,}" if type(value) is int else str(value)
