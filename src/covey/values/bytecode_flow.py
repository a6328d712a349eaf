"""What a method assigns to `self`, and from what: read from its bytecode, erring towards "from"."""

from __future__ import annotations

import dis
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

SELF = "self"
"""The name for the instance as a whole. An attribute is ".name", and a local is its own name."""
INITS = ("__init__", "__post_init__", "__attrs_post_init__")

Names = frozenset[str]
_EMPTY = {"BUILD_LIST": list, "BUILD_MAP": dict}
_LEAVES = ("RETURN_", "RAISE_", "RERAISE")


class Value(NamedTuple):
    names: Names = frozenset()
    """What it was made from."""
    exactly: tuple[str, Any] | None = None
    """("local", name), ("constant", value) or ("empty", class), if it is no more than that."""


@dataclass
class Assignments:
    groups: list[Names] = field(default_factory=list)
    """Names that meet in one statement, or in it and the conditions that lead to it."""
    stored: dict[str, list[Value]] = field(default_factory=dict)
    """By the name assigned."""
    always: Names | None = None
    """Those that are assigned on every way to a return."""
    changed: set[str] = field(default_factory=set)
    """The names in statements that may change a value in place."""
    guarded: dict[str, set[str]] = field(default_factory=dict)
    """For each attribute that is read, such as a method, the conditions under which it is."""
    returned: set[str] = field(default_factory=set)


@lru_cache(maxsize=1024)
def assignments(code: CodeType) -> Assignments:
    """Follow the method once from top to bottom, with names on the stack in place of values."""
    reader = _Reader(code)
    for step in dis.get_instructions(code):
        reader.arrive(step.offset)
        for op, argument in _simple(step):
            reader.take(step, op, argument)
    return reader.found


def _simple(step: dis.Instruction) -> Iterator[tuple[str, Any]]:
    """Give each load or store of a local as "LOAD" or "STORE"; from 3.13 one step may do two."""
    op = step.opname
    if op.startswith(("LOAD_", "STORE_")) and any(s in op for s in ("FAST", "DEREF", "CLOSURE")):
        names = step.argval if isinstance(step.argval, tuple) else (step.argval,)
        yield from zip((w for w in op.split("_") if w in ("LOAD", "STORE")), names, strict=True)
    elif op not in ("EXTENDED_ARG", "NOP", "NOT_TAKEN", "RESUME", "MAKE_CELL", "COPY_FREE_VARS"):
        yield op, step.argval


class _Reader:
    def __init__(self, code: CodeType) -> None:
        self.found = Assignments()
        self._self = Value(frozenset({SELF}), ("local", code.co_varnames[0]))
        self._sets_by_name = bool({"setattr", "__setattr__"} & set(code.co_names))
        self._stack: list[Value] = []
        self._assigned: Names | None = frozenset()
        """So far on every way here; None where only a jump or an exception leads."""
        self._ahead: dict[int, list[tuple[list[Value], Names | None]]] = {}
        self._guards: list[tuple[float, Names]] = []
        """Each condition in force, with the offset where it ends."""

    def arrive(self, offset: int) -> None:
        for stack, assigned in self._ahead.pop(offset, ()):
            if self._assigned is None:
                self._stack, self._assigned = stack, assigned
                continue
            self._assigned &= self._assigned if assigned is None else assigned
            self._stack = self._either(self._stack, stack)
        self._guards = [guard for guard in self._guards if guard[0] > offset]

    def take(self, step: dis.Instruction, op: str, argument: Any) -> None:
        stack = self._stack
        if op == "LOAD":
            value = Value(frozenset({argument}), ("local", argument))
            stack.append(self._self if value.exactly == self._self.exactly else value)
        elif op == "STORE":
            self._store(argument, self._pop())
        elif op in ("LOAD_CONST", "LOAD_SMALL_INT"):
            if self._sets_by_name and type(argument) is str and stack and stack[-1] is self._self:
                stack[-1] = Value(frozenset({f".{argument}"}))  # The call ties it to its value.
                self._store(f".{argument}", Value())
            stack.append(Value(exactly=("constant", argument)))
        elif op in _EMPTY and not argument:
            stack.append(Value(exactly=("empty", _EMPTY[op])))
        elif op == "STORE_ATTR" and stack and stack[-1] is self._self:
            stack.pop()
            self._store(f".{argument}", self._pop())
        elif op == "SWAP" and len(stack) >= argument:
            stack[-1], stack[-argument] = stack[-argument], stack[-1]
        elif op == "COPY" and len(stack) >= argument:
            stack.append(stack[-argument])
        elif op == "BUILD_TUPLE":
            items = [self._pop() for _ in range(argument)]
            stack.append(Value(_names(items), ("tuple", items)))
        elif op == "UNPACK_SEQUENCE":
            whole = self._pop()
            kind, items = whole.exactly or ("", [])
            stack += items if kind == "tuple" else [Value(whole.names)] * argument
        elif step.opcode in dis.hasjrel:
            self._jump(step)
        elif op == "PUSH_EXC_INFO":  # A handler depends on whatever may have raised.
            self._guards.append((math.inf, frozenset().union(*self.found.groups)))
        elif op.startswith(_LEAVES):
            self._leave(op)
        else:
            self._compute(step)

    def _pop(self) -> Value:
        return self._stack.pop() if self._stack else Value()

    def _conditions(self) -> Names:
        return frozenset().union(*(names for _, names in self._guards))

    def _either(self, one: list[Value], other: list[Value]) -> list[Value]:
        return [
            a if a is b else Value(a.names | b.names | self._conditions())
            for a, b in zip(one, other, strict=False)
        ]

    def _store(self, name: str, value: Value) -> None:
        self.found.groups.append(value.names | self._conditions() | {name})
        self.found.stored.setdefault(name, []).append(value)
        if self._assigned is not None:
            self._assigned |= {name}

    def _jump(self, step: dis.Instruction) -> None:
        target, stack = step.argval, self._stack
        is_test = "IF" in step.opname or step.opname in ("FOR_ITER", "SEND")
        tested = Value(stack[-1].names if stack else frozenset())

        def after(jump: bool) -> list[Value]:
            effect = dis.stack_effect(step.opcode, step.arg, jump=jump)
            return stack[: max(len(stack) + effect, 0)] + [tested] * effect

        self._ahead.setdefault(target, []).append((after(True), self._assigned))
        if is_test:
            self._stack = after(False)
        else:
            self._assigned = None
        if target < step.offset:  # As by `continue`: the rest of the loop depends on it.
            target = max((end for end, _ in self._guards), default=target)
            for waiting, _ in (way for ways in self._ahead.values() for way in ways):
                built = self._either(waiting, stack)  # What the loop has added, at its exits.
                waiting[: len(built)] = built
        if is_test:
            self._guards.append((target, tested.names))
        else:
            self._guards = [(max(end, target), names) for end, names in self._guards]

    def _leave(self, op: str) -> None:
        found = self.found
        if op.startswith("RETURN"):
            value = self._pop()
            if op == "RETURN_VALUE" and value.exactly != ("constant", None):
                found.returned |= value.names | self._conditions()
            if self._assigned is not None:
                found.always = self._assigned & (
                    self._assigned if found.always is None else found.always
                )
            self._guards = [(math.inf, names) for _, names in self._guards]
        self._stack, self._assigned = [], None

    def _compute(self, step: dis.Instruction) -> None:
        op, stack = step.opname, self._stack
        effect = dis.stack_effect(step.opcode, step.arg)
        reads = op in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
        ends = op.startswith(("POP_", "STORE_", "DELETE_", "END_FOR"))
        adds = op in ("LIST_APPEND", "SET_ADD", "MAP_ADD")
        if effect > 0 and not reads and op.startswith(("LOAD_", "PUSH_", "BUILD_")):
            stack += [Value()] * effect
            return
        count = -effect if ends or adds else 3 if op == "LOAD_SUPER_ATTR" else max(1 - effect, 1)
        taken = [self._pop() for _ in range(count)]
        names = _names(taken)
        if reads and (taken[0] is self._self or step.argval in INITS):
            names = frozenset({f".{step.argval}"})
            self.found.guarded.setdefault(f".{step.argval}", set()).update(self._conditions())
        elif any(f".{init}" in names for init in INITS):
            names -= {SELF}  # As in Base.__init__(self).
        if ends:
            self.found.groups.append(names | self._conditions())
            self.found.changed |= names
        elif adds and len(stack) >= step.argval:
            stack[-step.argval] = Value(stack[-step.argval].names | names | self._conditions())
        else:
            stack += [Value(names)] * (count + effect)


def _names(values: list[Value]) -> Names:
    return frozenset().union(*(value.names for value in values))
