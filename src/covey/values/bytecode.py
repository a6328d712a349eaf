"""All that Covey reads from bytecode, which changes with each release of Python."""

import dis
import itertools
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

IS_SEQUENCE, LENGTH = "MATCH_SEQUENCE", "GET_LEN"
"""The opcodes with which a sequence pattern begins."""

_READS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_ACTIONS = {
    "LOAD_FAST": "read local",
    "LOAD_GLOBAL": "read global",
    "LOAD_DEREF": "read enclosing",
    "STORE_GLOBAL": "assign global",
    "STORE_DEREF": "assign enclosing",
    "IMPORT_NAME": "import",
    "BEFORE_WITH": "with",
    "LOAD_SPECIAL": "with",  # From 3.14.
    "YIELD_VALUE": "yield",
    "LOAD_BUILD_CLASS": "class",
    "BUILD_SET": "set",
    "MATCH_CLASS": "class pattern",
    "MATCH_MAPPING": "mapping pattern",
    "UNPACK_EX": "starred target",
}


class Use(NamedTuple):
    """One thing that a function does."""

    line: int
    action: str
    """A value of `_ACTIONS`, or "attribute" for any use of one."""
    path: list[str]
    """The name concerned, if any, then the attributes read from it in a row."""


class Outline(NamedTuple):
    """The size and kind of some code, without its inner functions."""

    instructions: int
    loops: bool
    named: set[str]
    """The attributes that it reads or writes."""
    written: set[str]


def _steps(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]


@lru_cache(maxsize=1024)  # Each new world asks again, and `dis` is slow.
def uses(code: CodeType) -> tuple[Use, ...]:
    """What a function and those inside it do, in order."""
    return tuple(_uses(code, frozenset(code.co_freevars)))


def _uses(code: CodeType, free: frozenset[str]) -> Iterator[Use]:
    """`free` are the enclosing names."""
    steps, line = _steps(code), code.co_firstlineno
    for at, step in enumerate(steps):
        line = (step.positions and step.positions.lineno) or line
        op, name = step.opname, step.argval
        if isinstance(name, CodeType):
            yield from _uses(name, free & frozenset(name.co_freevars))
        elif op.endswith("_ATTR") or op == "LOAD_METHOD":
            yield Use(line, "attribute", [name])
        elif "LOAD_FAST" in op or (op == "LOAD_DEREF" and name not in free):
            op, name = "LOAD_FAST", name[-1] if isinstance(name, tuple) else name
        elif (op == "STORE_DEREF" and name not in free) or (
            op == "YIELD_VALUE" and code.co_name == "<genexpr>"
        ):
            continue
        elif op == "BUILD_SET" and steps[at + 1].opname == "CONTAINS_OP":
            continue  # `x in {...}` has no order to observe.
        if op in _ACTIONS:
            later = steps[at + 1 : at + 9]
            run = itertools.takewhile(lambda step: step.opname in _READS_ATTRIBUTE, later)
            first = name if isinstance(name, str) else ""
            yield Use(line, _ACTIONS[op], [first, *(read.argval for read in run)])


@lru_cache(maxsize=1024)
def uses_of_self(code: CodeType) -> tuple[list[str], list[str]]:
    """The attributes that a method assigns to its first argument, and those it reads."""
    assigned: list[str] = []
    read: list[str] = []
    for before, step in itertools.pairwise(_steps(code)):
        pair = isinstance(before.argval, tuple) and before.argval  # From 3.13, two loads in a step.
        loaded = pair[-1] if pair else before.argval
        if loaded == code.co_varnames[0] and step.opname in ("STORE_ATTR", *_READS_ATTRIBUTE):
            (assigned if step.opname == "STORE_ATTR" else read).append(step.argval)
    return assigned, read


def outline(*codes: CodeType) -> Outline:
    steps = [step for code in codes for step in dis.get_instructions(code)]
    return Outline(
        len(steps),
        any("BACKWARD" in step.opname for step in steps),
        {step.argval for step in steps if step.opname.endswith("_ATTR")},
        {step.argval for step in steps if step.opname == "STORE_ATTR"},
    )


def names(*codes: CodeType) -> set[str]:
    """The attributes and globals that some code names, its inner functions included."""
    inner = [value for code in codes for value in code.co_consts if isinstance(value, CodeType)]
    return {name for code in codes for name in code.co_names}.union(*map(names, inner))


def stores_a_copy(code: CodeType) -> bool:
    """Whether a value is assigned and then used again, as by `:=`."""
    pairs = itertools.pairwise(step.opname for step in _steps(code))
    return any(first == "COPY" and second.startswith("STORE_") for first, second in pairs)


def saved_by_comprehensions(code: CodeType) -> set[str]:
    """From Python 3.12 a comprehension saves its variable's old value, assigned or not."""
    return {step.argval for step in _steps(code) if step.opname == "LOAD_FAST_AND_CLEAR"}


def describe(code: CodeType) -> str:
    """Text that differs whenever the code does. Moving it, or its file, changes nothing."""
    return repr(
        (
            code.co_code,
            [_literal(value) for value in code.co_consts],
            code.co_names,
            code.co_varnames,
            code.co_freevars,
            code.co_cellvars,
            (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags),
            code.co_exceptiontable,
            code.co_linetable,
        )
    )


def _literal(value: object) -> str:
    if isinstance(value, CodeType):
        return describe(value)
    if isinstance(value, frozenset):  # Its own repr follows the hash seed.
        return repr(sorted(map(repr, value)))
    return repr(value)


_ARGUMENT = ("LOAD_FAST", "LOAD_CONST", "LOAD_SMALL_INT", "LOAD_GLOBAL", "LOAD_DEREF", "BUILD_LIST")
"""How the next argument of a call begins."""


def moves_any_but(code: CodeType, parameters: set[str]) -> bool:
    """Whether code may write a position other than as `p.x = `, `p.x += ` or `move(p, ...)`, where
    `p` is one of these parameters. In doubt, it may."""
    steps = [each for each in dis.get_instructions(code) if each.opname != "PUSH_NULL"]
    names = [each.argval if isinstance(each.argval, tuple) else (each.argval,) for each in steps]
    stored = [
        n for each, n in zip(steps, names, strict=True) if each.opname.startswith("STORE_FAST")
    ]

    def loads_own(at: int, which: int) -> bool:
        name, alone = names[at][which], not steps[at + 1].is_jump_target
        is_own = "LOAD_FAST" in steps[at].opname and name in parameters
        return is_own and alone and not any(name in each for each in stored)

    others = 0
    for at, step in enumerate(steps):
        if isinstance(step.argval, CodeType):
            others += moves_any_but(step.argval, set())
        elif step.opname == "STORE_ATTR" and step.argval in ("x", "y", "z"):
            others += not loads_own(at - 1, -1)
        elif step.opname == "LOAD_ATTR" and step.argval in ("x", "y", "z"):
            others -= steps[at - 1].opname == "COPY" and loads_own(at - 2, -1)  # Its store follows.
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval == "move":
            whole = len(names[at + 1]) > 1 or steps[at + 2].opname.startswith(_ARGUMENT)
            others += not (loads_own(at + 1, 0) and whole)
    return others > 0
