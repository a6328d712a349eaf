"""The words of a `CompileError`: what is wrong with a piece of Python, and the way out."""

import linecache
import re
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from enum import Enum
from types import BuiltinMethodType, CodeType, MethodType, ModuleType

from covey.compiler.constants import MOST_ITEMS, is_frozen_dataclass
from covey.ecs.components.packed import layout_of
from covey.errors import suggest
from covey.values.introspection import HEAP_TYPE, has_masked_values, is_coveys

PLAIN = "or remove @compiled to run the system as Python"

READ_ONLY_ARRAY = (
    "this array is read-only: it is a global, a default, or the Res of a parallel system. "
    "Keep each row's share in its own component, and write the array in a second system that "
    "takes it in a Res and is not parallel."
)

READ_ONLY_GLOBAL = "it is a global. Make it a resource, and take Res[...]."

LIBRARY = f"this function of Python's library cannot be compiled. Write it with loops, {PLAIN}."
CONSTANT_TABLE = (
    "a global list or dict cannot be changed in compiled code. "
    "Send results out through Commands or a Res[...]."
)
_CHANGES = ("append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse")
_CHANGES_OF_DICT = ("update", "setdefault", "popitem")

_STATEMENTS = {
    "assign global": 'compiled code cannot assign the global "{}". '
    "Keep it in a @packed resource, and take that as a Res[...] parameter.",
    "assign enclosing": 'compiled code cannot assign "{}" of an enclosing function. '
    "Keep it in a @packed resource, and take that as a Res[...] parameter.",
    "import": 'compiled code cannot import "{}". Move the import to the top of the file.',
    "with": f"compiled code has no `with` statement. Do without it, {PLAIN}.",
    "yield": "compiled code has no `yield`. Write a `for` loop, or a list in [brackets].",
    "class": "compiled code cannot define a class. Define it at the top of the file.",
    "set": "compiled code has no sets, whose order would differ from Python's. Use a tuple.",
    "class pattern": "compiled code has no class patterns. "
    "Match a tuple of the fields, or use `if`.",
    "mapping pattern": "compiled code has no mapping patterns. Match a tuple, or use `if`.",
    "starred target": "compiled code cannot unpack with `*`. Name each value, or take a slice.",
}

_INSTEAD = {
    **dict.fromkeys(("combinations", "permutations"), "Write nested `for` loops"),
    **dict.fromkeys(("chain", "pairwise", "accumulate", "islice", "count"), "Write a `for` loop"),
    **dict.fromkeys(("deque", "Counter", "defaultdict"), "Use a list or an array"),
    **dict.fromkeys(("Vector2", "Vector3", "Rect", "FRect"), "Use numbers or a @packed class"),
    **dict.fromkeys(("partial", "itemgetter", "attrgetter"), "Write a lambda"),
}
_INSTEAD_OF_COVEYS = {
    "During": "Link the entity by ChildOf to one that has a During",
    **dict.fromkeys(("Sprite", "Shape"), "Use a kit.PackedSprite"),
    "Text": "Emit a @packed event, and spawn the Text in its handler",
}


def report(filename: str, line: int, system: str, reason: str) -> str:
    """The place, the reason, and the line of source if there is a file to read it from."""
    linecache.checkcache(filename)
    source = linecache.getline(filename, line).strip()
    return f'{filename}:{line} in system "{system}": {reason}' + (source and f"\n    {source}")


def is_pythons(filename: str) -> bool:
    """Whether the file is part of the standard library."""
    inside = filename.startswith((sysconfig.get_path("stdlib"), "<frozen "))
    return inside and "-packages" not in filename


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


def about_change(value: object, label: str, attributes: Sequence[str], fixed: bool) -> str | None:
    """`fixed` is whether its length would be part of the machine code."""
    if isinstance(value, list | dict) and {*attributes[:1]} & {*_CHANGES, *_CHANGES_OF_DICT}:
        return f"{label} is a {type(value).__name__}: {CONSTANT_TABLE}"
    if isinstance(value, list | dict) and not value and fixed:
        return (
            f"{label} is empty, so compiled code cannot tell what it will hold. "
            "Fill it before the system first runs, or use a NumPy array."
        )
    return None


def about_class(cls: type, label: str) -> str:
    if is_coveys(cls.__module__) and (way := _INSTEAD_OF_COVEYS.get(cls.__name__)):
        return (
            f"a {cls.__name__} is a Python object, which compiled code cannot use. {way}, {PLAIN}."
        )
    if cls.__module__.startswith(("covey.ecs", "covey.maths", "covey.systems", "covey.world")):
        return f"compiled code cannot make a {cls.__name__}. Ask for what it needs as a parameter."
    package = cls.__module__.partition(".")[0]
    is_native = not cls.__flags__ & HEAP_TYPE  # Nobody can mark it @packed.
    if is_native or package in sys.stdlib_module_names - {"__main__"} or package == "pygame":
        way = _INSTEAD.get(cls.__name__, "Do without it")
        return f"{label} is not available in compiled code. {way}, {PLAIN}."
    if issubclass(cls, Enum):
        return f"the values of {label} are not all ints, all floats or all strings. Make them so."
    if is_frozen_dataclass(cls):
        return f"compiled code can read a {cls.__name__}, but not make one. Use a NamedTuple."
    return about_coveys(cls) or (
        f"{label} is an ordinary class, and compiled code can use only packed ones. "
        f"Mark {cls.__name__} @packed, {PLAIN}."
    )


def about_coveys(cls: type) -> str | None:
    """The reason to refuse one of Covey's own classes, which the user cannot make packed."""
    if not is_coveys(cls.__module__):
        return None
    return (
        f"Covey's {cls.__name__} is a Python object, which compiled code cannot use. Have a plain "
        f"system copy what is needed into a @packed class of your own, {PLAIN}."
    )


def about_value(value: object, label: str, attributes: Sequence[str]) -> str:
    kind = type(value).__name__
    if reason := about_change(value, label, attributes, True):
        return reason
    if isinstance(value, list | dict | tuple) and len(value) > MOST_ITEMS:
        return f"{label} has over {MOST_ITEMS:,} items. Make it a NumPy array."
    if isinstance(value, set | frozenset | dict | list) and type(value) not in (list, dict):
        return f"{label} is a {kind}, which compiled code cannot read. Use a tuple, list or dict."
    if has_masked_values(getattr(value, "__self__", value)):
        return f"{label} has masked values, which compiled code would read. Use its filled(value)."
    if isinstance(value, int):
        return f"{label} is too large for compiled code. Use a float."
    if isinstance(value, tuple | list | dict):
        return f"{label} holds more than numbers, strings, enums and arrays. Keep it to those."
    if isinstance(value, ModuleType):
        return f"the module {label} cannot be a value. Write {label}.name where it is needed."
    if layout_of(type(value)):
        return (
            f"{label} is an entity's live {kind}, which compiled code cannot reach by a global. "
            f"Take Lookup[{kind}], and keep the entity's id in a field or a resource."
        )
    if kind in ("World", "Entity"):
        return (
            f"compiled code cannot use the {kind} {label}. Take Commands to change the world, "
            "Lookup[T] to read other entities, and Res[T] for a resource."
        )
    if isinstance(value, BuiltinMethodType) and isinstance(value.__self__, ModuleType):
        way = "Do without it, keep the result in a global"
        return f"{label} is not available in compiled code. {way}, {PLAIN}."
    if reason := about_coveys(type(getattr(value, "__self__", value))):
        return reason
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
