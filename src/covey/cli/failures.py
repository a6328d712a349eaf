"""Explains an exception: one line for a misuse, the user's own traceback for a fault."""

import sys

from covey.cli.output import say
from covey.core.errors import MissingExtraError, PortError, UsageError
from covey.core.host.tracebacks import user_traceback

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


def explain(error: Exception) -> int:
    """Print the error on standard error, and return the exit status for it."""
    if isinstance(error, ModuleNotFoundError) and error.name in EXTRAS:
        error = MissingExtraError("This program", EXTRAS[error.name])
    if isinstance(error, UsageError | MissingExtraError | PortError):
        say(str(error))
        return MISUSED if isinstance(error, UsageError) else FAILED
    print(user_traceback(error), end="", file=sys.stderr)
    return FAILED
