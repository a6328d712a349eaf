"""Numba's inlining of inner functions, with room for a step of Covey's before it."""

# ruff: noqa: E402

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from covey.toolchain import require

require(
    "numba.core.inline_closurecall",
    "InlineClosureCallPass.run dead_code_elimination inline_closure_call",
)
require("numba.core.ir", "Branch DelItem FreeVar Jump Var Yield")
require("numba.core.ir_utils", "convert_code_obj_to_function next_label remove_dels")
require("numba.core.analysis", "compute_cfg_from_blocks")
require("numba.core.postproc", "PostProcessor.run")

from numba.core import analysis, inline_closurecall, ir_utils, postproc

from covey.toolchain.passes import index_definitions, ir

as_function: Any = ir_utils.convert_code_obj_to_function
"""Takes a `make_function` whose free variables are constants, and the function that has it."""


@contextlib.contextmanager
def preceded_by(step: Callable[[Any], None], module: str) -> Iterator[None]:
    """Call `step` on each function of `module`, inner ones too, before Numba inlines its closures.

    Hold Numba's compiler lock. Numba makes the pass itself for an inner function, so a subclass
    would not be used.
    """
    inliner = inline_closurecall.InlineClosureCallPass
    run, eliminate = inliner.run, inline_closurecall.dead_code_elimination

    def is_ours(function: Any) -> bool:
        return bool(function.func_id.func.__globals__.get("__name__") == module)

    def run_after_step(self: Any) -> None:
        if is_ours(self.func_ir):
            step(self.func_ir)
        run(self)

    def eliminate_safely(function: Any) -> None:
        (drop_unused_closures if is_ours(function) else eliminate)(function)

    try:
        inliner.run, inline_closurecall.dead_code_elimination = run_after_step, eliminate_safely
        yield
    finally:
        inliner.run, inline_closurecall.dead_code_elimination = run, eliminate


def drop_unused_closures(function: Any) -> None:
    """Numba's own clean-up would also drop a write through a view, and a read that raises."""
    blocks = function.blocks
    ir_utils.remove_dels(blocks)
    for label in analysis.compute_cfg_from_blocks(blocks).dead_nodes():
        del blocks[label]
    size = -1
    while size != (size := sum(len(block.body) for block in blocks.values())):
        used = set().union(*analysis.compute_use_defs(blocks).usemap.values())
        for block in blocks.values():
            kept = []
            for statement in reversed(block.body):
                if not (_is_inert(statement) and statement.target.name not in used):
                    kept.append(statement)
                    read = statement.list_vars()
                    used.update(var.name for var in read)
            block.body = kept[::-1]
    index_definitions(function)
    postproc.PostProcessor(function).run()


def _is_inert(statement: Any) -> bool:
    if not isinstance(statement, ir.Assign):
        return False
    if isinstance(statement.value, ir.Expr):
        return statement.value.op in ("make_function", "build_tuple")
    return isinstance(statement.value, ir.Var | ir.Const | ir.Global | ir.FreeVar)


def new_label(function: Any) -> int:
    label: int = max(ir_utils.next_label(), max(function.blocks) + 1)
    return label


def inline(function: Any, block: Any, index: int, callee: Any) -> tuple[list[Any], int]:
    """Put `callee` in place of the call at `index`. Gives its blocks, and the label after them."""
    added: list[Any] = []
    scope = function.func_id.func.__globals__
    inline_closurecall.inline_closure_call(function, scope, block, index, callee, work_list=added)
    ir_utils.remove_dels(function.blocks)
    return [inner for _, inner in added[1:]], added[0][0]
