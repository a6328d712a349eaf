"""A pass over a function before it is typed, for the places where Numba would be silently wrong."""

from typing import Any

from numba.core import types

from covey.compiler.jit import emit, problems
from covey.compiler.jit.calls import Native, active
from covey.compiler.jit.classes import Typed
from covey.compiler.jit.text import Text
from covey.core.reflect import bytecode
from covey.toolchain.passes import compute_use_defs, definition, index_definitions, ir


def rewrite(function: Any) -> None:
    for block in function.blocks.values():
        for call in block.find_exprs("call"):
            _use_pythons_text(function, call)
        for literal in block.find_exprs("build_set"):  # Only `x in {...}` gets this far.
            literal.op = "build_tuple"
        for statement in block.find_insts((ir.Raise, ir.TryRaise)):
            _refuse_keywords(function, statement)
    _check_unassigned(function)


def _use_pythons_text(function: Any, call: Any) -> None:
    """Done here because an f-string reaches `str` without looking at the globals."""
    found = definition(function, call.func)
    if isinstance(found, ir.Global) and len(call.args) == 1:
        for builtin, name in ((str, "PyObject_Str"), (repr, "PyObject_Repr")):
            if found.value is builtin:
                found.value = Typed(Text(name))


def _refuse_keywords(function: Any, statement: Any) -> None:
    made = statement.exception and definition(function, statement.exception)
    if isinstance(made, ir.Expr) and made.op == "call" and (made.kws or made.vararg):
        reason = "an exception takes only plain arguments in compiled code. Pass them by position."
        raise problems.placed(problems.refuse(reason), active().stack[-1], statement.loc.line)


class _Assigned(Native):
    """Raises unless its argument is true. Named for the variable."""

    def result(self, args: Any, kws: Any) -> Any:
        return types.none

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        unassigned = builder.not_(context.cast(builder, args[0][1], args[0][0], types.boolean))
        text = f'"{self.name}" is read before it is assigned. Give it a value on every path.'
        emit.raise_if(context, builder, unassigned, UnboundLocalError, text)
        return context.get_dummy_value()


def _read_before_assigned(blocks: Any) -> set[str]:
    uses = compute_use_defs(blocks)
    live = {label: set(names) for label, names in uses.usemap.items()}
    size = -1
    while size != (size := sum(map(len, live.values()))):
        for label, block in reversed(blocks.items()):
            for later in block.terminator.get_targets():
                live[label] |= live[later] - uses.defmap[label]
    return live[min(blocks)]


def _check_unassigned(function: Any) -> None:
    """Give a flag to each variable that some path reads unassigned: Numba would read zero."""
    blocks, code = function.blocks, function.func_id.code
    live = _read_before_assigned(blocks)
    saved = bytecode.saved_by_comprehensions(code)
    entry = blocks[min(blocks)]
    flags = {
        name: entry.scope.redefine(f"$assigned_{name}", entry.loc)
        for name in code.co_varnames
        if name in live and name not in saved
    }
    if not flags:
        return
    for block in blocks.values():
        body = []
        for statement in block.body:
            loc, target = statement.loc, getattr(statement, "target", None)
            assigned = statement.target.name if isinstance(statement, ir.Assign) else None
            read = {var.name for var in statement.list_vars() if var is not target or not assigned}
            for name in sorted(read & flags.keys()):
                check, unused = (block.scope.redefine(temp, loc) for temp in ("$check", "$unused"))
                body.append(ir.Assign(ir.Global(name, Typed(_Assigned(name)), loc), check, loc))
                body.append(ir.Assign(ir.Expr.call(check, [flags[name]], (), loc), unused, loc))
            body.append(statement)
            if assigned in flags:
                body.append(ir.Assign(ir.Const(True, loc, False), flags[assigned], loc))
        block.body = body
    entry.body[:0] = [ir.Assign(ir.Const(False, f.loc, False), f, f.loc) for f in flags.values()]
    index_definitions(function)
