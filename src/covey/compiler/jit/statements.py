"""Reading and writing Numba's instructions, for the passes that change a function."""

from types import ModuleType
from typing import Any

from covey.compiler.jit import problems
from covey.compiler.jit.calls import Native, active
from covey.compiler.jit.classes import Typed
from covey.toolchain.passes import definition, ir


def expression(statement: Any, *ops: str) -> Any:
    """The expression that a statement assigns, if it is one of `ops`."""
    value = statement.value if isinstance(statement, ir.Assign) else None
    return value if isinstance(value, ir.Expr) and value.op in ops else None


def read_by(statement: Any) -> set[str]:
    """The names of the variables that a statement reads."""
    whole = statement.value if isinstance(statement, ir.Assign) else statement
    read = whole.list_vars() if isinstance(whole, ir.Inst) else [whole]
    return {var.name for var in read if isinstance(var, ir.Var)}


def source(function: Any, var: Any, op: str) -> Any:
    """The expression that a variable always holds, if that is an `op`."""
    found = definition(function, var)
    return found if isinstance(found, ir.Expr) and found.op == op else None


def constant(function: Any, var: Any) -> Any:
    """The outside value that a variable holds, as `name` or `module.name`; else None."""
    if read := source(function, var, "getattr"):
        owner = constant(function, read.value)
        return getattr(owner, read.attr, None) if isinstance(owner, ModuleType) else None
    found = definition(function, var)
    return found.value if isinstance(found, ir.Global | ir.FreeVar | ir.Const) else None


def refusal(statement: Any, reason: str) -> Exception:
    return problems.placed(problems.refuse(reason), active().stack[-1], statement.loc.line)


class Writer:
    """Appends to `body` statements that stand at one line."""

    def __init__(self, scope: Any, loc: Any, body: list[Any]) -> None:
        self.scope, self.loc, self.body = scope, loc, body

    def variable(self) -> Any:
        return self.scope.redefine("$covey", self.loc)

    def assign(self, value: Any, target: Any = None) -> Any:
        target = target or self.variable()
        self.body.append(ir.Assign(value, target, self.loc))
        return target

    def constant(self, value: Any, target: Any = None) -> Any:
        return self.assign(ir.Const(value, self.loc, False), target)

    def call(self, callee: Any, *args: Any, target: Any = None) -> Any:
        """`callee` is a variable, a `Native`, or a function that Numba knows."""
        if not isinstance(callee, ir.Var):
            value = Typed(callee) if isinstance(callee, Native) else callee
            callee = self.assign(ir.Global("covey", value, self.loc))
        return self.assign(ir.Expr.call(callee, list(args), (), self.loc), target)

    def method(self, owner: Any, name: str, *args: Any) -> Any:
        return self.call(self.assign(ir.Expr.getattr(owner, name, self.loc)), *args)
