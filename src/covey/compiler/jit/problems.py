"""Keeps the first cause of a failed compile, and its place, from drowning in Numba's report.

Numba wraps an error in more text at each level of calls, so a cause travels as a numbered marker.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from numba.core.errors import NumbaError, TypingError

from covey.compiler import advice
from covey.compiler.reach import Unit


@dataclass
class Problem:
    reason: str
    places: list[tuple[str, int]] = field(default_factory=list)
    """File and line, innermost first."""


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
    text = str(error) if isinstance(error, NumbaError) else f"{type(error).__name__}: {error}"
    return Problem(advice.about_numba(text))


def placed(error: Exception, unit: Unit, line: int | None = None) -> Exception:
    """`error` again, with the line of `unit` at which it arose."""
    problem = problem_in(error)
    place = (unit.code.co_filename, line or _line_of(error, unit))
    return _marked(Problem(problem.reason, [*problem.places, place]))


def _line_of(error: Any, unit: Unit) -> int:
    code = unit.code
    last = max(line or 0 for _, _, line in code.co_lines())
    quoted = re.findall(r'(?:\(|", line |line:? )(\d+)', str(error))
    for line in (getattr(getattr(error, "loc", None), "line", None), *map(int, quoted)):
        if line is not None and code.co_firstlineno <= line <= last:
            return line
    return code.co_firstlineno


def forget() -> None:
    _problems.clear()
