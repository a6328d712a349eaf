"""Printing a run's result, for a person or as strict JSON."""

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
