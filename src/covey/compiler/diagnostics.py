"""The words of a `CompileError`: what is wrong with a piece of Python, and the way out."""

import linecache
import re
from collections.abc import Iterable
from types import BuiltinMethodType, CodeType, MethodType, ModuleType

from covey.core.components.packed import layout_of
from covey.core.errors import suggest

PLAIN = "or remove @compiled to run the system as Python"

READ_ONLY_ARRAY = (
    "this array is read-only: it is a global, a default, or the Res of a parallel system. "
    "Write to the system's own row, or take the array in a Res without parallel=True."
)

_STATEMENTS = {
    "assign global": 'compiled code cannot assign the global "{}". '
    "Keep it in a @packed resource, and take that as a Res[...] parameter.",
    "assign enclosing": 'compiled code cannot assign "{}" of an enclosing function. '
    "Keep it in a @packed resource, and take that as a Res[...] parameter.",
    "import": 'compiled code cannot import "{}". Move the import to the top of the file.',
    "with": f"compiled code has no `with` statement. Do without it, {PLAIN}.",
    "yield": "compiled code has no generators. Write a `for` loop, or a list in [brackets].",
    "class": "compiled code cannot define a class. Define it at the top of the file.",
    "set": "compiled code has no sets, whose order would differ from Python's. Use a tuple.",
    "class pattern": "compiled code has no class patterns. "
    "Match a tuple of the fields, or use `if`.",
    "mapping pattern": "compiled code has no mapping patterns. Match a tuple, or use `if`.",
    "starred target": "compiled code cannot unpack with `*`. Name each value, or take a slice.",
}

_NUMBA_SAYS = (
    (
        r"Cannot unify (.+?) and (.+?) for '([A-Za-z_]\w*)",
        '"{2}" is {0} in one place and {1} in another. Give each variable one type.',
    ),
    (
        r"Cannot unify (.+?) and (.+?) for '",
        "this is {0} in one case and {1} in another. Give it one type.",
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
        r"setitem\(readonly|Cannot modify readonly",
        READ_ONLY_ARRAY,
    ),
    (
        r"[gs]etitem\([^\n]*[)>], float\d+[,)]",
        "an index must be an integer, and this is a float. Use int(...) or //.",
    ),
    (
        r"InplaceArrayOperator",
        "this array cannot be changed in place: it is read-only (a global, or the Res of a "
        "parallel system), or the result has another type. Write a = a + b to make a new one.",
    ),
    (
        r"setitem\(\w*Tuple",
        "a tuple cannot be changed. Make a new one, or use a NumPy array.",
    ),
    (
        r"Cannot resolve setattr: \((\w+)[^\n]*\)\.(\w+) =",
        '"{1}" of {0} cannot be assigned. Only the fields of @packed classes can.',
    ),
    (
        r"tuple index out of range",
        "the index is beyond the end of the tuple. Indexes run from 0 to its length less one.",
    ),
    (
        r"Unknown attribute '(\w+)' of type Module",
        "{0} is not available in compiled code. Write it with loops and math, " + PLAIN + ".",
    ),
    (
        r"Unknown attribute '(\w+)' of type (?:readonly )?(\w+)",
        '{1} has no attribute "{0}" in compiled code. Check the spelling, ' + PLAIN + ".",
    ),
    (
        r"Untyped global name '(\w+)'|Use of unsupported NumPy function '([\w.]+)'",
        "{0} is not available in compiled code. Write it with loops and math, " + PLAIN + ".",
    ),
    (
        r"wrong tuple length.*expected (\d+), got (\d+)",
        "{1} values are unpacked into {0} names. Give each value a name "
        "(a row of near.within is the id, then each component).",
    ),
    (
        r"scipy [\d.]+\+ is required",
        "np.dot, `@` and np.linalg need SciPy in compiled code. Install it, or write the sum out.",
    ),
    (
        r"failed to unpack (\w+)",
        "a {0} cannot be unpacked in compiled code. Name its parts: x, y = value.x, value.y.",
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
        "compiled code cannot loop over a {0}. Loop over a range, tuple, array or near.within().",
    ),
    (
        r"Cannot convert native (\w+)",
        "a {0} cannot leave compiled code in an exception. Pass its numbers.",
    ),
    (
        r"format spec",
        'compiled code has no format specs. Write f"{{value}}" with no colon.',
    ),
    (
        r">>> (?:static_)?(\w+)\(([^\n]*)\)\n",
        "compiled code has no {0} for ({1}). Check the types of the values, " + PLAIN + ".",
    ),
    (
        r"(missing a required argument: '\w+'|too many positional arguments|"
        r"got an unexpected keyword argument '\w+'|multiple values for argument '\w+')",
        "the call does not fit the function: {0}. Check its arguments.",
    ),
    (
        r"Invalid use of ([^\n]+?) with parameters",
        "{0} cannot be called like this. Check the call, " + PLAIN + ".",
    ),
)


def report(filename: str, line: int, system: str, reason: str) -> str:
    """The place, the reason, and the line of source if there is a file to read it from."""
    linecache.checkcache(filename)
    source = linecache.getline(filename, line).strip()
    return f'{filename}:{line} in system "{system}": {reason}' + (source and f"\n    {source}")


def line_of_def(code: CodeType) -> int:
    """The line of a function's `def`; its code starts at the first decorator."""
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    found = (at for at, line in enumerate(lines) if line.lstrip().startswith("def "))
    decorated = lines and lines[0].lstrip().startswith("@")
    return code.co_firstlineno + (next(found, 0) if decorated else 0)


def none_used(text: str) -> Exception:
    """The error for Numba's "expected T, got None"."""
    wanted = re.split("[#,]", text.removeprefix("expected "))[0]
    kind = AttributeError if "#" in text else TypeError
    return kind(f"None is used where a {wanted} is needed. Test it with `is not None` first.")


def about_statement(action: str, name: str) -> str | None:
    return _STATEMENTS[action].format(name) if action in _STATEMENTS else None


def about_unknown(fault: str, name: str, known: Iterable[str]) -> str:
    return f"{fault}.{suggest(name, known) or ' Check the spelling.'}"


def about_impure(value: object, label: str) -> str | None:
    """The reason to refuse a source of chance or of time, which would break replay."""
    owner = getattr(value, "__self__", None) if callable(value) else None
    for thing in (value, owner):
        if isinstance(thing, ModuleType):
            home = thing.__name__
        else:
            home = str(getattr(thing, "__module__", None) or type(thing).__module__)
        if home in ("random", "_random", "secrets", "uuid") or home.startswith("numpy.random"):
            return (
                f"{label} would break replay. Add the parameter `rng: Rng`, and call "
                "rng.random(), rng.uniform(a, b), rng.randrange(a, b) or rng.gauss(mu, sigma)."
            )
        if home in ("time", "datetime"):
            return f"{label} would break replay. Add the parameter `dt: Dt` and count time with it."
    return None


def about_class(cls: type, label: str) -> str:
    if cls.__module__.startswith(("covey.core", "covey.systems", "covey.world")):
        return f"compiled code cannot make a {cls.__name__}. Ask for what it needs as a parameter."
    return (
        f"{label} is an ordinary class, and compiled code can use only packed ones. "
        f"Mark {cls.__name__} @packed, {PLAIN}."
    )


def about_value(value: object, label: str, attributes: list[str]) -> str:
    kind = type(value).__name__
    if isinstance(value, list | dict | set | frozenset):
        return (
            f"{label} is a {kind}, which compiled code can neither read nor change. Make a "
            "constant a tuple or a NumPy array; send results out through Commands or a Res[...]."
        )
    if isinstance(value, int):
        return f"{label} does not fit in 64 bits. Use a float."
    if isinstance(value, tuple):
        return f"{label} holds more than numbers, strings, enums and arrays. Keep it to those."
    if isinstance(value, ModuleType):
        return f"the module {label} cannot be a value. Write {label}.name where it is needed."
    if layout_of(type(value)):
        return (
            f"{label} is an entity's live {kind}, and compiled code reads globals only once. "
            f"Take Lookup[{kind}], and keep the entity's id in a field or a resource."
        )
    if kind in ("World", "Entity"):
        return (
            f"compiled code cannot use the {kind} {label}. Take Commands to change the world, "
            "Lookup[T] to read other entities, and Res[T] for a resource."
        )
    if isinstance(value, BuiltinMethodType) and isinstance(value.__self__, ModuleType):
        return f"{label} is not available in compiled code. Do without it, {PLAIN}."
    if isinstance(value, MethodType | BuiltinMethodType):
        kind = type(value.__self__).__name__
    elif not attributes:
        return (
            f"{label} is a {kind} object, which compiled code cannot use. Do without it, {PLAIN}."
        )
    return (
        f"{'.'.join([label, *attributes[:1]])} belongs to an ordinary Python object (a {kind}), "
        f"which compiled code cannot use. Make {kind} @packed and take it as Res[{kind}], "
        "or use a plain function."
    )


def about_numba(text: str) -> str:
    """One sentence in place of the pages that Numba writes."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    text = re.sub(r"#\w+", "", text)  # The cache key in the names of Covey's types.
    text = re.sub(r"Literal\[(\w+)\]\([^)]*\)", r"\1", text).replace("unicode_type", "str")
    for pattern, reason in _NUMBA_SAYS:
        if found := re.search(pattern, text):
            return reason.format(*filter(None, found.groups()))
    lines = [line.strip() for line in text.splitlines()]
    first = next((line for line in lines if line and not line.startswith("Failed in")), "")
    first = first.partition(": %")[0][:160].rstrip(".")  # Some end in a line of LLVM's IR.
    return f"this cannot be compiled ({first}). Write it more simply, {PLAIN}."
