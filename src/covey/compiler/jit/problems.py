"""Why a compile failed, in the user's words and at the user's line.

Numba wraps an error in more text at each level of calls, so a cause travels as a numbered marker.
"""

import re
import traceback
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from numba.core.errors import NumbaError, TypingError

from covey.compiler.call_graph import Unit
from covey.compiler.diagnostics import CONSTANT_TABLE, PLAIN, READ_ONLY_ARRAY

_TYPES = (
    (r"(?:Optional(?:Type)?)\((.*)\)", "{0:type} or None"),
    (r"(?:readonly |unaligned )*array\((\w+), (\d)d.*", "a {1}-D array of {0}"),
    (r"int(?:64|128)?|IntegerLiteral.*", "an int"),
    (r"float(?:64)?", "a float"),
    (r"bool(?:ean)?", "a bool"),
    (r"u?int\d+|float32", "a NumPy {whole}"),
    (r"complex\d+", "a complex"),
    (r"none", "None"),
    (r"\w*Tuple\b.*", "a tuple"),
    (r"(?:reflected )?(?:list|List|LiteralList).*", "a list"),
    (r"(?:dict|Dict|LiteralStrKey|Literal\[Dict).*", "a dict"),
    (r"slice.*", "a slice"),
    (r"range.*", "a range"),
    (r"(?:iter|zip|enumerate|generator).*|.* generator\(.*", "an iterator"),
    (r"Record.*", "an item of a structured array"),
    (r"class (\w+)|Function\(<class '(\w+)'>\)|class\((\w+)\)", "the class {0}"),
    (r"(?:Bound)?Function.*|type\(CPUDispatcher.*", "a function"),
    (r"Module.*", "a module"),
    (r"result of (.*\)).*", "the whole sequence that {0} gives"),
    (r"\w*Enum<\w+>\((\w+)\)", "a {0}"),
    (r"(\w+)=(.*)", "{0}={1:type}"),
    (r"(\w+).*", "a {0}"),
)
_SYMBOLS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "and_": "&",
    "or_": "|",
    "xor": "^",
    "lshift": "<<",
    "rshift": ">>",
    "matmul": "@",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
    "contains": "in",
    "neg": "-",
    "pos": "+",
    "invert": "~",
    "not_": "not",
    "is_": "is",
    "is_not": "is not",
}
_SYMBOLS |= {f"i{name.rstrip('_')}": f"{sign}=" for name, sign in _SYMBOLS.items()}
UNEVEN = (
    "the items differ in type or length, so they can be read only at a constant index or key. "
    "Make them alike."
)

_NUMBA_SAYS = (
    (
        r"Cannot unify (.+?) and (.+?) for '([A-Za-z_]\w*)",
        '"{2}" is {0:type} in one place and {1:type} in another. Give each variable one type.',
    ),
    (
        r"Cannot unify (.+?) and (.+?) for '",
        "this is {0:type} in one case and {1:type} in another. Give it one type.",
    ),
    (
        r"Can't unify return type",
        "the function returns different types in different places. Return one type.",
    ),
    (
        r"Cannot infer the type of variable '(\w+)|imprecise type",
        "the type of an empty list or dict cannot be told. Put a value in it, or use a tuple.",
    ),
    (
        r"setitem\(readonly|Cannot modify readonly|>>> i(?!nt|s|nv)[a-z]+\(readonly",
        READ_ONLY_ARRAY,
    ),
    (
        r"[gs]etitem\([^\n]*[)>], float\d+[,)]",
        "an index must be an integer, and this is a float. Use int(...) or //.",
    ),
    (r"(?:set|del)item\((?:list|dict),", CONSTANT_TABLE),
    (r"on a literal list|>>> getitem\(Tuple\([^\n]*\), int(?:64)?\)\n", UNEVEN),
    (
        r">>> (?:zeros|ones|empty|full|array|astype)\([^\n]*Function\(<class",
        "a dtype must be one of NumPy's in compiled code. Write np.int64, np.float64 or np.bool_.",
    ),
    (
        r">>> (?:static_)?getitem\((result of [^\n]*), \w+\)\n",
        "compiled code cannot index {0:type}. Loop over it, or index list(...) of it.",
    ),
    (
        r">>> (?:static_)?getitem\(([^\n]*)\)\n",
        "compiled code cannot take this index, given {0:types}. Check the index, " + PLAIN + ".",
    ),
    (
        r"setitem\(\w*Tuple",
        "a tuple cannot be changed. Make a new one, or use a NumPy array.",
    ),
    (
        r">>> (?:static_)?setitem\(([^\n]*)\)\n",
        "compiled code cannot store this, given {0:types}. Check the index and the value.",
    ),
    (
        r"(?:Cannot resolve setattr: \(|No definition for lowering )([^\n]*?)\)?\.(\w+) =",
        '"{1}" of {0:type} cannot be assigned. Only the fields of @packed classes can.',
    ),
    (r"\*args in function call", "only a tuple can be spread with `*`. Pass the list itself."),
    (
        r"tuple index out of range",
        "the index is beyond the end of the tuple. Indexes run from 0 to its length less one.",
    ),
    (
        r"Unknown attribute '(\w+)' of type Module",
        "{0} is not available in compiled code. Write it with loops and math, " + PLAIN + ".",
    ),
    (
        r"Unknown attribute 'name' of type \w*Enum",
        "compiled code cannot name a member of an enum. Use its .value.",
    ),
    (
        r"Unknown attribute '(?:size|shape|ndim|dtype|flat|ravel)' of type (\w*Tuple|list)",
        "an array is needed here, and this is {0:type}. Make it one with np.array(...).",
    ),
    (
        r"Unknown attribute '(\w+)' of type ([^\n]+)",
        'compiled code has no "{0}" for {1:type}. If that is no slip, avoid it, ' + PLAIN + ".",
    ),
    (
        r"Untyped global name '(\w+)'|Use of unsupported NumPy function '([\w.]+)'",
        "{0} is not available in compiled code. Write it with loops and math, " + PLAIN + ".",
    ),
    (
        r"wrong tuple length.*expected (\d+), got (\d+)",
        "{1} values are unpacked into {0} names. Give each value a name "
        "(a row of near.within is the id, then each component; of around, the offset is second).",
    ),
    (
        r"scipy [\d.]+\+ is required",
        "np.dot, `@` and np.linalg need SciPy in compiled code. Install it, or write the sum out.",
    ),
    (
        r"failed to unpack (\w+)",
        "{0:type} cannot be unpacked in compiled code. Name its parts: x, y = value.x, value.y.",
    ),
    (
        r"invalid type in signature: expected a type instance, got \{",
        "compiled code has no **kwargs, and so no replace(). Call the class with each field.",
    ),
    (
        r"Illegal IR, del found",
        "compiled code cannot `del` a variable. Leave the statement out.",
    ),
    (
        r"Multiple argument raise",
        "compiled code has no `raise ... from`. Leave out the `from`.",
    ),
    (
        r"Unsupported use of cell variable",
        "an inner function or comprehension shares a variable in a way that cannot be compiled. "
        "Write a plain loop, or move the function to the top of the file.",
    ),
    (
        r"exception_match|Exception matching is limited",
        "compiled code cannot catch one class of exception. Test for the case with `if` first.",
    ),
    (
        r"Invalid use of getiter with parameters \((\w+)",
        "compiled code cannot loop over {0:type}. Use a range, tuple, list or array.",
    ),
    (
        r"Cannot convert native (\w+)",
        "{0:type} cannot leave compiled code in an exception. Pass its numbers.",
    ),
    (
        r"format spec",
        'compiled code has no format specs. Write f"{{value}}" with no colon.',
    ),
    (
        r">>> (\w+)\([^\n]*\baxis=",
        "compiled code has no {0:name} of this along an axis. Take each row or column in turn, "
        "as table[:, 0] of an array.",
    ),
    (
        r"Function\(<(?:function|ufunc)[^\n]*\n\s*>>> (\w+)\(((?:\w*Tuple|list)[^\n]*)\)\n",
        "compiled code has no {0:name} for {1:types}. Give it arrays, as from np.array(...).",
    ),
    (
        r">>> (?:static_)?(\w+)\(([^\n]*)\)\n",
        "compiled code has no {0:name} for {1:types}. Check the types of the values, "
        + PLAIN
        + ".",
    ),
    (
        r"(missing a required argument: '\w+'|too many positional arguments|"
        r"got an unexpected keyword argument '\w+'|multiple values for argument '\w+')",
        "the call does not fit the function: {0}. Check its arguments.",
    ),
    (
        r"Invalid use of ([^\n]+?) with parameters",
        "{0:type} cannot be called like this. Check the call, " + PLAIN + ".",
    ),
)


class _Found(str):
    """A piece of Numba's text. `{0:type}` says it as a type, and `{0:types}` as several."""

    def __format__(self, spec: str) -> str:
        if spec == "types":
            *others, last = [*map(_type, _split(self))] or ["nothing"]
            return f"{', '.join(others)} and {last}" if others else last
        if spec == "name":
            name = re.sub(r"^(?:npy?|ol|array|impl)_|_impl$", "", self)
            return f"`{_SYMBOLS[name]}`" if name in _SYMBOLS else f"{name}()"
        return _type(self) if spec else str(self)


def _split(text: str) -> list[str]:
    parts, depth = [""], 0
    for char in text:
        depth += (char in "([<") - (char in ")]>")
        if char == "," and not depth:
            parts.append("")
        else:
            parts[-1] += char
    return [part.strip() for part in parts if part.strip()]


def _filled(words: str, found: re.Match[str]) -> str:
    return words.format(*map(_Found, filter(None, found.groups())), whole=found[0])


def _type(text: str) -> str:
    matches = ((words, re.fullmatch(pattern, text)) for pattern, words in _TYPES)
    return next((_filled(words, found) for words, found in matches if found), "a value")


def _plain(text: str) -> str:
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    text = re.sub(r"#\w+", "", text)  # The cache key in the names of Covey's types.
    return re.sub(r"Literal\[(\w+)\]\([^)]*\)", r"\1", text).replace("unicode_type", "str")


def about_type(kind: object) -> str:
    return _type(_plain(str(kind)))


def about_numba(text: str) -> str:
    """One sentence in place of the pages that Numba writes."""
    text = _plain(text)
    for pattern, reason in _NUMBA_SAYS:
        if found := re.search(pattern, text):
            return _filled(reason, found)
    return (
        f"this line cannot be compiled. Write it more simply, {PLAIN}. "
        "COVEY_SHOW_CODE=1 shows the compiler's own report."
    )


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
    return Problem(about_numba(text), cause=error)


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
