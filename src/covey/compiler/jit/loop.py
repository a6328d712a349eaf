"""Writes the loop around a system as Python source. `COVEY_SHOW_CODE=1` prints it.

The loop walks the match bitset a word of 64 slots at a time. Everything it needs comes from one
header of int64 cells, so a call costs the same however many parameters there are.
"""

from __future__ import annotations

import dis
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numba.core import cgutils, types

from covey.compiler import bindings
from covey.compiler.jit import emit, records, resources
from covey.compiler.jit.calls import Native
from covey.compiler.jit.classes import Typed
from covey.compiler.jit.commands import CommandsType
from covey.compiler.jit.emit import I32, I64
from covey.compiler.jit.handles import LookupType
from covey.compiler.jit.rng import RngType, stream
from covey.compiler.spec import Role

if TYPE_CHECKING:
    from covey.compiler.jit.build import Build

_SMALL_BODY = 400  # Instructions of bytecode.
_NARROW_RECORD = 4  # Fields.

_KERNEL = """\
def kernel(header, start, stop, lane, dt, key):
    words, mask, ids = load(header, 0), load(header, 1), load(header, 2)
{before}
    at = start
    while at < stop:
        word = load(words, at)
        at += 1
        bits = load(mask, word)
        if bits == 0:
            continue
        first = word * 64
{each_word}
{dense}
        while bits != 0:
            row = lowest(bits)
            bits &= bits - 1
            {call}
"""
_DENSE = """\
        if bits == -1:
            rows = 64
{longer}
            for row in range(rows):
                {call}
            continue"""
# Full words whose records lie together make one loop: word by word measured 5% slower. Every word
# that is not empty is in `words`, so the next full one is also the next one there.
_LONGER = """\
            while at < stop and {together}:
                at += 1
                rows += 64"""
_NEXT_WORD = "word + (rows >> 6)"

_SHARED = (
    "a parallel system may write only to its own row, and this comes from {}. "
    "Use Commands, or remove parallel=True."
)
_LOOKED_UP = (
    "this parallel system also has a Lookup of the class, so the result would depend on which "
    "thread came first. Read a second class, use Near or Commands, or remove parallel=True."
)


class _Step(Native):
    """One of the loop's primitives. All their arguments are int64."""

    def __init__(self, name: str, kind: Any, lower: Callable[..., Any]) -> None:
        self._kind, self._lower = kind, lower
        super().__init__(name)

    def result(self, args: Any, kws: Any) -> Any:
        return self._kind

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        values = (context.cast(builder, value, kind, types.int64) for kind, value in args)
        return self._lower(context, builder, *values)


class Loop:
    """The kernel's `source`, and the `scope` of names that it uses."""

    def __init__(self, build: Build, inputs: list[bindings.Binding], bound: dict[str, str]) -> None:
        self._build = build
        self._before: list[str] = []
        self._each_word: list[str] = []
        self._each_row = ""
        self._together = [f"load(mask, {_NEXT_WORD}) == -1"]
        self._looked_up = {
            f.parameter.classes[0] for f in inputs if f.parameter.role is Role.LOOKUP
        }
        self.scope: dict[str, Any] = {}
        self._step("load", types.int64, lambda _, b, at, index: emit.fixed(b, at, index))
        self._step("block", types.int64, _first_of_block)
        self._step("lowest", types.int64, lambda _, b, bits: b.cttz(bits, cgutils.true_bit))
        arguments, at = dict(bound), bindings.FIRST_CELL
        for binding in inputs:
            arguments[binding.parameter.name] = self._argument(
                binding, f"{binding.parameter.name}_", at
            )
            at += binding.width
        code = build.graph.units[0].code
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        call = f"{self._each_row}system({', '.join(arguments[name] for name in names)})"
        self.source = _KERNEL.format(
            before="\n".join(f"    {line}" for line in self._before),
            each_word="\n".join(f"        {line}" for line in self._each_word),
            dense=self._dense(inputs, call) if self._is_simple(inputs) else "",
            call=call,
        ).replace("\n\n", "\n")

    def _dense(self, inputs: list[bindings.Binding], call: str) -> str:
        # An optional term's presence is read a word at a time.
        by_word = any(f.parameter.optional and f.parameter.role is Role.COMPONENT for f in inputs)
        longer = "" if by_word else _LONGER.format(together=" and ".join(self._together))
        return _DENSE.format(longer=longer, call=call)

    def _is_simple(self, inputs: list[bindings.Binding]) -> bool:
        """Whether a second copy of the body, for full words, can pay for its compile time."""
        steps = [step for unit in self._build.graph.units for step in dis.Bytecode(unit.code)]
        if len(steps) >= _SMALL_BODY or any("BACKWARD" in step.opname for step in steps):
            return False
        named = {step.argval for step in steps if step.opname.endswith("_ATTR")}
        written = {step.argval for step in steps if step.opname == "STORE_ATTR"}
        rows = [f.parameter.classes[0] for f in inputs if f.parameter.role is Role.COMPONENT]
        return not any(_is_scattered(self._build.record(c).fields, named, written) for c in rows)

    def _step(self, name: str, kind: Any, lower: Callable[..., Any]) -> str:
        self.scope[name] = Typed(_Step(f"{name}#{self._build.key}_{id(self)}", kind, lower))
        return name

    def _argument(self, binding: bindings.Binding, name: str, at: int) -> str:
        """The expression for one row's value of a parameter whose cells start at `at`."""
        build, role, entity = self._build, binding.parameter.role, "load(ids, first + row)"
        if role is Role.DT:
            return "dt"
        if role is Role.ENTITY_ID:
            return entity
        if role is Role.COMPONENT:
            return self._component(binding, name, at)
        if role is Role.RNG:
            if "stream" not in self.scope:  # Two Rng parameters draw from one stream.
                self._step("stream", RngType("Rng#"), stream)
                self._each_row = f"rng = stream(key, {entity}); "
            return "rng"
        shared = _SHARED.format(f'"{binding.parameter.name}"') if build.parallel else ""
        if isinstance(binding, bindings.ResourceBinding):
            kind, lower = resources.reader(build, binding, shared)
            reader = self._step(f"{name}read", kind, lower)
            self._before.append(f"{name}value = {reader}(header + {8 * at})")
            return f"{name}value"
        address = f"header + {8 * at}"
        if role is Role.COMMANDS:
            kind, address = CommandsType(f"Commands#{build.key}"), "lane"
        elif role is Role.LOOKUP:
            kind = LookupType(
                build.record(binding.parameter.classes[0], shared), binding.parameter.name
            )
        else:
            kind = binding.numba_type(build)
        maker = self._step(
            f"{name}handle", kind, lambda _, b, *v: cgutils.make_anonymous_struct(b, v)
        )
        return f"{maker}({address}, {entity})"

    def _component(self, binding: bindings.Binding, name: str, at: int) -> str:
        cls = binding.parameter.classes[0]
        racing = self._build.parallel and cls in self._looked_up
        kind = self._build.record(cls, _LOOKED_UP if racing else "")
        place = "0, 0"
        if kind.layout.dtype.itemsize:
            self._before.append(f"{name}table = load(header, {at})")
            self._before.append(f"{name}data = load(header, {at + 1})")
            self._each_word.append(f"{name}first = block({name}table, word)")
            self._together.append(f"block({name}table, {_NEXT_WORD}) == {name}first + rows")
            place = f"{name}data, {name}first + row"

        def always(context: Any, builder: Any, data: Any, index: Any) -> Any:
            return records.address_in(builder, kind, data, index)

        def maybe(context: Any, builder: Any, data: Any, index: Any, present: Any) -> Any:
            value = context.make_helper(builder, types.Optional(kind))
            value.data = always(context, builder, data, index)
            value.valid = builder.trunc(present, cgutils.bool_t)
            return value._getvalue()

        if not binding.parameter.optional:
            return f"{self._step(f'{name}record', kind, always)}({place})"
        self._before.append(f"{name}mask = load(header, {at + 2})")
        self._each_word.append(f"{name}bits = load({name}mask, word)")
        step = self._step(f"{name}record", types.Optional(kind), maybe)
        return f"{step}({place}, {name}bits >> row)"


def _is_scattered(fields: dict[str, Any], named: set[str], written: set[str]) -> bool:
    """Whether LLVM would vectorise with gathers or scatters: measured at up to 2.3 times slower."""
    wide = len(fields) > _NARROW_RECORD and not named.isdisjoint(fields)
    return wide or (len(fields) > 2 and 0 < len(written & fields.keys()) < len(fields))


def _first_of_block(context: Any, builder: Any, table: Any, word: Any) -> Any:
    return builder.mul(builder.sext(emit.fixed(builder, table, word, I32), I64), I64(64))
