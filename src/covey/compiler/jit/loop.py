"""Writes the loop around a system as source, for `translation`. `COVEY_SHOW_CODE=1` prints it.

The loop walks the match bitset a word of 64 rows at a time: see `addresses`. Everything it
needs comes from one header of int64 cells, so a call costs the same with any number of parameters.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types

from covey.compiler import command_buffer
from covey.compiler.bindings import Binding
from covey.compiler.jit import emit, translation
from covey.compiler.jit.calls import Build, Native
from covey.compiler.jit.classes import Typed
from covey.compiler.jit.records import RecordType
from covey.ecs.storage import addresses
from covey.values import bytecode

_SMALL_BODY = 400  # Instructions of bytecode.
_NARROW_RECORD = 4  # Fields.

_KERNEL = """\
def kernel(header, start, stop, buffer, dt, key):
{first}
    run_rows({parameters})
"""
_ROWS = """\
def run_rows({parameters}):
    summary, mask = load(header, {at.SUMMARY}), load(header, {at.MASK})
    ids, slots = load(header, {at.IDS}), load(header, {at.SLOTS})
    listed, doomed = load(header, {at.LISTED}), load(buffer, {buffer.DOOMED})
{before}
    word = start - 1
    while word + 1 < stop:
        word += 1
        words = load(summary, word >> 6) >> (word & 63)
        if words & 1 == 0:
            word = word | 63 if words == 0 else word + lowest(words) - 1
            continue
        first, bits = word * 64, load(mask, word)
{each_word}
{dense}
        while bits != 0:
            row = lowest(bits)
            bits &= bits - 1
            place = first + row
            if listed == 0:
                {at_spot}
            else:
                ahead = through(listed, least(place + {ahead}, load(header, {at.LAST_LISTED})))
                {fetches}
                place = through(listed, place)
                {at_place}
            if {skips} and marked(doomed, through(slots, place)):
                continue
            {call}
"""
_AHEAD = 8  # Rows. In a list of places, each row's records would otherwise miss the cache.
_DENSE = """\
        if bits == -1 and listed == 0:
            rows = 64
{longer}
            for row in range(rows):
                place = first + row
                {at_spot}
                {call}
            continue"""
# Full words whose records lie together make one loop: word by word measured 5% slower.
_LONGER = """\
            while word + 1 < stop and {together}:
                word += 1
                rows += 64"""

_SHARED = (
    "a parallel system may write only to its own row, and this comes from {}. "
    "For a total, keep each row's share in its own component, and add those up in a second system "
    "that is not parallel. Use Commands to change another entity, or remove parallel=True."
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


class _Rows(Native):
    """The whole loop, as one call in the kernel."""

    def __init__(self, name: str, loop: RowLoop) -> None:
        self._loop = loop
        super().__init__(name)

    def result(self, args: Any, kws: Any) -> Any:
        return types.none

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        translation.translate(context, builder, self._loop.source, self._loop.scope, args)
        return context.get_dummy_value()


class RowLoop:
    """The loop's `source`, and the `scope` of names that it uses. Bindings add the pieces.

    Numba sees only `kernel`, which calls the loop with the values that were bound to the system.

    Their source may use `header`, `dt`, `key` (this run's random key), `buffer` (the address of
    this chunk's command buffer), `word`, `row` (0 to 63 within it) and `load(address, index)`.
    A name that a binding adds starts with its own and an underscore.
    """

    entity = "id_at(ids, slots, place)"
    """The expression for the row's id."""

    def __init__(self, build: Build, bindings: list[Binding], bound: dict[str, str]) -> None:
        self.build, self.bindings = build, bindings
        self.first: list[str] = []
        """Statements of `kernel`, which come before a bound value is read."""
        self.before: list[str] = []
        self.each_word: list[str] = []
        self.at_spot: list[str] = []
        """Statements that find the row's records if they lie at bit `row` of `word`."""
        self.at_place: list[str] = []
        """The same if they lie at `place`."""
        self.fetches = ["fetch(slots + 4 * ahead)"]
        """Statements that prefetch what lies at the place `ahead`."""
        self.each_row: list[str] = []
        self.after_row: list[str] = []
        self.on_spawn: list[Callable[..., None]] = []
        """Each adds to a queued spawn, given `(context, builder, buffer, pointers by type)`."""
        self.together = ["load(mask, word + 1) == -1"]
        """The conditions under which the next word may be run as more rows of this one."""
        self.by_word = False
        """Whether something in `each_word` holds for one word only, so that none are joined."""
        self.records: list[RecordType] = []
        """The row's own records, which decide whether the loop is worth vectorising."""
        self.scope: dict[str, Any] = {}
        self.step("load", types.int64, lambda _, b, at, index: emit.fixed(b, at, index))
        self.step("lowest", types.int64, lambda _, b, bits: b.cttz(bits, cgutils.true_bit))
        self.step("least", types.int64, lambda _, b, x, y: b.select(b.icmp_signed("<", x, y), x, y))
        self.step("through", types.int64, lambda _, b, table, at: emit.through(b, table, at))
        self.step("id_at", types.int64, _id_at)
        self.step("marked", types.boolean, _marked)
        self.step("fetch", types.none, _fetch)
        arguments, at = dict(bound), addresses.ROWS_WIDTH
        for binding in bindings:
            arguments[binding.name] = binding.argument(self, at)
            at += binding.width
        code = build.graph.units[0].code
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        call = "; ".join(
            [*self.each_row, f"system({', '.join(arguments[n] for n in names)})", *self.after_row]
        )
        pieces = ("at_spot", "at_place", "fetches")
        lines = {name: "; ".join(getattr(self, name)) or "pass" for name in pieces}
        longer = "" if self.by_word else _LONGER.format(together=" and ".join(self.together))
        watched = any(binding.sees_doomed for binding in bindings)
        dense = self._is_simple() and not watched
        parameters = ", ".join(["header, start, stop, buffer, dt, key", *bound.values()])
        first = "\n".join(f"    {line}" for line in self.first)
        self.kernel = _KERNEL.format(first=first, parameters=parameters).replace("\n\n", "\n")
        self.scope["run_rows"] = Typed(_Rows(f"rows#{build.key}_{id(self)}", self))
        self.source = _ROWS.format(
            parameters=parameters,
            at=addresses,
            buffer=command_buffer,
            ahead=_AHEAD,
            skips="doomed != 0" if watched else "listed != 0 and doomed != 0",
            **lines,
            before="\n".join(f"    {line}" for line in self.before),
            each_word="\n".join(f"        {line}" for line in self.each_word),
            dense=_DENSE.format(longer=longer, call=call, **lines) if dense else "",
            call=call,
        ).replace("\n\n", "\n")

    def step(self, name: str, kind: Any, lower: Callable[..., Any]) -> str:
        """Define and return `name`: a function of int64s, whose IR is `lower(context, b, ...)`."""
        self.scope[name] = Typed(_Step(f"{name}#{self.build.key}_{id(self)}", kind, lower))
        return name

    def cells(self, at: int) -> str:
        """The expression for the address of the header's cell `at`."""
        return f"header + {8 * at}"

    def handle(self, name: str, kind: Any, address: str) -> str:
        """The expression for a `handles.Handle` of this type, address and row."""
        maker = self.step(
            f"{name}_handle", kind, lambda _, b, *v: cgutils.make_anonymous_struct(b, v)
        )
        return f"{maker}({address}, {self.entity})"

    def why_readonly(self, name: str) -> str:
        """The reason to refuse writes to what all rows share; empty if they are allowed."""
        return _SHARED.format(f'"{name}"') if self.build.parallel else ""

    def _is_simple(self) -> bool:
        """Whether a second copy of the body, for full words, can pay for its compile time."""
        size, loops, named, written = bytecode.outline(*(u.code for u in self.build.graph.units))
        if size >= _SMALL_BODY or loops:
            return False
        return not any(_is_scattered(kind.fields, named, written) for kind in self.records)


def _id_at(context: Any, builder: Any, ids: Any, slots: Any, place: Any) -> Any:
    """An id is a cache miss, and most rows give no command.

    LLVM moves a load into the branch that uses it only if it is told that the load cannot fault.
    """

    def item(address: Any, index: Any, kind: Any) -> Any:
        size = emit.I64(kind.width // 8)
        pointer = builder.inttoptr(
            builder.add(address, builder.mul(index, size)), kind.as_pointer()
        )
        pointer.set_metadata("dereferenceable", builder.module.add_metadata([size]))
        value = builder.load(pointer, align=1)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    return item(ids, builder.sext(item(slots, place, emit.I32), emit.I64), emit.I64)


def _marked(context: Any, builder: Any, marks: Any, slot: Any) -> Any:
    return cgutils.is_true(builder, builder.load(emit.element(builder, marks, slot, emit.I8)))


def _fetch(context: Any, builder: Any, address: Any) -> Any:
    pointer = builder.inttoptr(address, emit.BYTES)
    emit.external(builder, "llvm.prefetch.p0", emit.VOID, [pointer, *map(emit.I32, (0, 3, 1))])
    return context.get_dummy_value()


def _is_scattered(fields: dict[str, Any], named: set[str], written: set[str]) -> bool:
    """Whether LLVM would vectorise with gathers or scatters: measured at up to 2.3 times slower."""
    wide = len(fields) > _NARROW_RECORD and not named.isdisjoint(fields)
    return wide or (len(fields) > 2 and 0 < len(written & fields.keys()) < len(fields))
