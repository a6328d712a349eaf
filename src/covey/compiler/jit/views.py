"""Keeps the old value for whoever has read a nested field, when that field is assigned.

A nested value is a pointer into its holder. So before `p.start = ...`, each variable that is used
afterwards and points into `p.start` is aimed at a copy, as if it had kept a dataclass. That makes
`p.start, p.end = p.end, p.start` a swap. Code with no such variable is left as it is.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from numba.core import cgutils, types

from covey.compiler.jit import records
from covey.compiler.jit.calls import Native, active
from covey.compiler.jit.emit import BYTES, I64, present
from covey.compiler.jit.origins import Flow
from covey.compiler.jit.records import HeapValue, RecordType, Value
from covey.compiler.jit.statements import Writer, expression, read_by, refusal
from covey.ecs.components.packed import layout_of
from covey.toolchain.passes import ir


class Detach(Native):
    """Takes a record, the new value of its `field`, and views. Gives the views to use from then."""

    def __init__(self, field: str, views: tuple[Any, ...]) -> None:
        self.field, self.views = field, views
        super().__init__(f"detach {field} {[view.name for view in views]}")

    def write_before(self, out: Writer, statement: Any) -> None:
        kept = out.call(self, statement.target, statement.value, *self.views)
        for at, view in enumerate(self.views):
            out.assign(ir.Expr.static_getitem(kept, at, None, out.loc), view)
        out.body.append(statement)

    def result(self, args: Any, kws: Any) -> Any:
        return types.Tuple([_on_heap(kind) for kind in args[2:]])

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        def address(kind: Any, value: Any) -> Any:
            value = context.cast(builder, value, kind, present(kind))
            return builder.ptrtoint(records.pointer_of(builder, present(kind), value), I64)

        field, offset = present(args[0][0]).places[self.field]
        start, size = builder.add(address(*args[0]), I64(offset)), I64(field.dtype.itemsize)
        changes = builder.icmp_unsigned("!=", address(*args[1]), start)  # As after an `__iadd__`.
        copy = cgutils.alloca_once_value(builder, BYTES(None))
        results = []
        for kind, value in args[2:]:
            wanted, within = _on_heap(kind), builder.sub(address(kind, value), start)
            result = cgutils.alloca_once_value(builder, context.cast(builder, value, kind, wanted))
            inside = builder.and_(changes, builder.icmp_unsigned("<", within, size))
            with builder.if_then(inside):
                with builder.if_then(cgutils.is_null(builder, builder.load(copy))):
                    builder.store(context.nrt.meminfo_alloc(builder, size), copy)
                    data = context.nrt.meminfo_data(builder, builder.load(copy))
                    cgutils.raw_memcpy(builder, data, builder.inttoptr(start, BYTES), size, 1)
                meminfo = builder.load(copy)
                pointer = builder.gep(context.nrt.meminfo_data(builder, meminfo), [within])
                builder.store(
                    records.heap_value(context, builder, wanted, pointer, meminfo), result
                )
            results.append(builder.load(result))
            context.nrt.incref(builder, wanted, results[-1])
        context.nrt.decref(builder, types.MemInfoPointer(types.voidptr), builder.load(copy))
        return context.make_tuple(builder, self.result([kind for kind, _ in args], {}), results)


def _on_heap(kind: RecordType) -> HeapValue:
    return HeapValue(kind.layout, kind.index, kind.build_key, kind.readonly)


def edits(flow: Flow) -> dict[int, Detach]:
    """By statement that assigns a nested field: what to do before it."""
    in_helper = len(active().stack) > 2  # Below the loop and the system.
    arguments = [s.target.name for s in flow.body if isinstance(getattr(s, "value", 0), ir.Arg)]
    found = {}
    for statement, views in _endangered(flow, set(arguments if in_helper else ())):
        plain = [view for view in views if isinstance(flow.kinds[view.name], RecordType)]
        if plain and isinstance(statement, ir.SetAttr):
            found[id(statement)] = Detach(statement.attr, tuple(plain))
    if not in_helper:
        _refuse_the_rest(flow, set(), None)
    return found


def _refuse_the_rest(flow: Flow, given: set[str], caller: Any) -> None:
    """A view cannot be aimed elsewhere by another function, or within a list or a tuple."""
    for statement, views in _endangered(flow, given):
        for view in views:
            kind = flow.kinds[view.name]
            if not (isinstance(statement, ir.SetAttr) and isinstance(kind, RecordType)):
                name = next(_records_in(kind)).layout.cls.__name__
                raise refusal(
                    caller or statement,
                    f"a nested {name} that was read before this line is used after it, and this "
                    f"line may assign that field. Read the field again, or keep a new {name}(...).",
                )
    views_here = _views(flow, given)
    for statement in flow.body:
        if (call := expression(statement, "call")) and id(call) in flow.callees:
            unit, callee, _ = flow.callees[id(call)]
            bound = (
                [call.func] if isinstance(flow.kinds[call.func.name], types.BoundFunction) else []
            )
            passed = [*zip(unit.code.co_varnames, (*bound, *call.args), strict=False), *call.kws]
            names = {name for name, var in passed if var.name in views_here}
            _refuse_the_rest(callee, names, caller or statement)


def _endangered(flow: Flow, given: set[str]) -> Iterator[tuple[Any, list[Any]]]:
    """Each statement that may assign a nested field, with the views of one that outlive it."""
    assigning = {id(s): classes for s in flow.body if (classes := _assigned(flow, s))}
    views = _views(flow, given) if assigning else {}
    for statement, live in _live_after(flow) if views else ():
        classes = assigning.get(id(statement), set())
        names = [
            name
            for name in sorted(live & views.keys())
            if any(kind.layout.cls in classes for kind in _records_in(flow.kinds[name]))
        ]
        if names:
            yield statement, [views[name] for name in names]


def _assigned(flow: Flow, statement: Any) -> set[type]:
    """The classes of the nested values that a statement may overwrite, also through a helper."""
    if (call := expression(statement, "call")) and id(call) in flow.callees:
        callee = flow.callees[id(call)][1]
        return set().union(*(_assigned(callee, inner) for inner in callee.body))
    if not isinstance(statement, ir.SetAttr):
        return set()
    field = getattr(present(flow.kinds[statement.target.name]), "fields", {})
    return _classes_within(field[statement.attr].hint) if statement.attr in field else set()


def _classes_within(cls: Any) -> set[type]:
    layout = layout_of(cls)
    return {cls}.union(*(_classes_within(f.hint) for f in layout.nested)) if layout else set()


def _views(flow: Flow, given: set[str]) -> dict[str, Any]:
    """The variables that may hold a nested value where it lies, if the arguments `given` do."""
    found: dict[str, Any] = {}
    size = -1
    while size != (size := len(found)):
        for statement in flow.body:
            if not isinstance(statement, ir.Assign):
                continue
            name, call = statement.target.name, expression(statement, "call")
            holders, read = [statement.target], expression(statement, "getattr")
            if call and (method := flow.source(call.func, "getattr")):
                holders.append(method.value)  # As in `parts.append(p.start)`.
            if read and isinstance(present(flow.kinds[read.value.name]), RecordType):
                is_view = read.value.name in found or isinstance(flow.kinds[name], RecordType)
            else:
                returned = call and id(call) in flow.callees
                is_view = (
                    returned or name in given or not found.keys().isdisjoint(read_by(statement))
                )
            for var in holders if is_view else ():
                holds = var is statement.target or isinstance(flow.kinds[var.name], types.List)
                if holds and any(_records_in(flow.kinds[var.name])):
                    found[var.name] = var
    return found


def _records_in(kind: Any) -> Iterator[RecordType]:
    """Those that a value of this type points at."""
    if isinstance(kind, RecordType):
        yield from () if isinstance(kind, Value) else (kind,)
    elif isinstance(kind, types.BaseTuple):
        for item in kind:
            yield from _records_in(item)
    else:
        for name in ("type", "dtype", "yield_type", "this"):
            if isinstance(inner := getattr(kind, name, None), types.Type):
                yield from _records_in(inner)


def _live_after(flow: Flow) -> Iterator[tuple[Any, set[str]]]:
    """Each statement, with the variables that it does not set and that are read later."""
    at_end: dict[int, set[str]] = {label: set() for label in flow.blocks}
    for statement in flow.body:
        if phi := expression(statement, "phi"):
            for label, var in zip(phi.incoming_blocks, phi.incoming_values, strict=True):
                at_end[label] |= {var.name} if isinstance(var, ir.Var) else set()
    at_start: dict[int, set[str]] = {label: set() for label in flow.blocks}
    found: dict[int, tuple[Any, set[str]]] = {}
    size = -1
    while size != (size := sum(map(len, at_start.values()))):
        for label, body in reversed(flow.blocks.items()):
            live = at_end[label].union(*(at_start[later] for later in body[-1].get_targets()))
            for statement in reversed(body):
                live = live - {statement.target.name} if isinstance(statement, ir.Assign) else live
                found[id(statement)] = statement, live
                live = live if expression(statement, "phi") else live | read_by(statement)
            at_start[label] = live
    yield from found.values()
