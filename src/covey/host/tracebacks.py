"""An exception as its user wants to read it: without Covey's own frames."""

import os
import sysconfig
from pathlib import Path
from traceback import FrameSummary, StackSummary, TracebackException

from covey.errors import CoveyError

PACKAGE = Path(__file__).parents[2]


def user_traceback(error: BaseException) -> str:
    """Format an error without Covey's own frames, unless COVEY_TRACEBACK is 1."""
    report = TracebackException.from_exception(error, compact=True)
    if os.environ.get("COVEY_TRACEBACK") != "1":
        pending = [report]
        while pending:
            link = pending.pop()
            link.stack = StackSummary.from_list(_user_frames(link.stack))
            pending += filter(None, (link.__cause__, link.__context__, *(link.exceptions or ())))
    lines = list(report.format())
    if isinstance(error, CoveyError):
        lines = [line.removeprefix(f"{type(error).__module__}.") for line in lines]
    return "".join(lines)


def _user_frames(stack: StackSummary) -> list[FrameSummary]:
    """Keep the user's frames, and those of the libraries that the user's code called."""
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    kept = []
    in_user_code = False
    for frame in stack:
        path = Path(frame.filename)
        if frame.filename.startswith("<frozen importlib"):
            continue
        if path.is_relative_to(PACKAGE):
            in_user_code = path.is_relative_to(PACKAGE / "demos")
        elif not frame.filename.startswith("<") and not any(map(path.is_relative_to, libraries)):
            in_user_code = True
        if in_user_code:
            kept.append(frame)
    return kept
