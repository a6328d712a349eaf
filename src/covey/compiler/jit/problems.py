"""Keeps the first cause of a failed compile, and its place, from drowning in Numba's report.

Numba wraps an error in more text at each level of calls, so a cause travels as a numbered marker.
"""

import re
import traceback
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from numba.core.errors import NumbaError, TypingError

from covey.compiler.call_graph import Unit
from covey.compiler.jit import wording


@dataclass
class Problem:
    reason: str
    places: list[tuple[str, int]] = field(default_factory=list)
    """File and line, innermost first."""
    cause: Exception | None = None
    """Numba's own error, where the refusal is not Covey's."""
    within: Unit | None = None
    """The function that the last place is in."""


_problems: list[Problem] = []


def _marked(problem: Problem) -> Exception:
    _problems.append(problem)
    error: Exception = TypingError(f"[covey problem {len(_problems) - 1}]")
    return error


def refuse(reason: str) -> Exception:
    """The error to raise while typing or lowering; `reason` says what, and the way out."""
    return _marked(Problem(reason))


def problem_in(error: Exception) -> Problem:
    if found := re.search(r"\[covey problem (\d+)\]", str(error)):
        return _problems[int(found[1])]
    text = str(error)
    if not isinstance(error, NumbaError):  # Numba tripped over it; where it did is the only clue.
        inside = [frame.f_code.co_qualname for frame in _frames(error)]
        text = f"{type(error).__name__}: {text}\n{inside}"
    return Problem(wording.about_numba(text), cause=error)


def _frames(error: Exception) -> list[FrameType]:
    """Innermost first."""
    return [frame for frame, _ in traceback.walk_tb(error.__traceback__)][::-1]


def placed(error: Exception, unit: Unit, line: int | None = None) -> Exception:
    """`error` again, with the line of `unit` at which it arose."""
    problem = problem_in(error)
    if problem.within is unit:
        return _marked(problem)
    place = (unit.code.co_filename, line or _line_of(error, unit))
    return _marked(Problem(problem.reason, [*problem.places, place], problem.cause, unit))


def _line_of(error: Any, unit: Unit) -> int:
    code = unit.code
    last = max(line or 0 for _, _, line in code.co_lines())
    quoted = re.findall(r'(?:\(|", line |line:? )(\d+)', str(error))
    holders = (
        [error]
        if isinstance(error, NumbaError)
        else [f.f_locals.get("self") for f in _frames(error)]
    )
    located = [getattr(getattr(holder, "loc", None), "line", None) for holder in holders]
    for line in (*located, *map(int, quoted)):
        if line is not None and code.co_firstlineno <= line <= last:
            return line
    return code.co_firstlineno


def forget() -> None:
    _problems.clear()
