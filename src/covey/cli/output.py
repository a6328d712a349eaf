"""Printing a run's result, for a person or as strict JSON, and explaining its failure."""

from __future__ import annotations

import atexit
import json
import math
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any

import numpy as np

from covey.app.plain import plain
from covey.errors import MissingExtraError, PortError, UsageError
from covey.host.tracebacks import user_traceback

STDOUT, STDERR = 1, 2
FAILED, MISUSED, INTERRUPTED = 1, 2, 130

EXTRAS = {
    "pygame": "pygame-ce",
    "starlette": "starlette uvicorn",
    "uvicorn": "starlette uvicorn",
    "pandas": "pandas",
    "dask": '"dask[distributed]"',
    "distributed": '"dask[distributed]"',
}
"""What to install, by the name of the module that an extra provides."""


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


def say(message: str) -> None:
    """Tell the user something on standard error, where it is not taken for the result."""
    print(f"covey: {message}", file=sys.stderr)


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


def _readable(value: object) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:,.2f}" if math.fabs(value) >= 1000 else f"{value:.6g}"
    value = plain(value)
    return f"{value:,}" if type(value) is int else str(value)


def explain(error: Exception) -> int:
    """Print one line for a misuse, or the user's own traceback, and return the exit status."""
    if isinstance(error, ModuleNotFoundError) and error.name in EXTRAS:
        error = MissingExtraError("This program", EXTRAS[error.name])
    if isinstance(error, UsageError | MissingExtraError | PortError):
        say(str(error))
        return MISUSED if isinstance(error, UsageError) else FAILED
    print(user_traceback(error), end="", file=sys.stderr)
    return FAILED
