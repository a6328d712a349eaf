"""Numba's pipeline, its reader of bytecode and its inliner, with room for Covey's steps."""

# ruff: noqa: E402

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from covey.toolchain import libraries, require, templates
from covey.values import bytecode

require("numba.core.analysis", "compute_cfg_from_blocks compute_use_defs")
require("numba.core.byteflow", "TraceRunner.dispatch State.append State.make_temp State.push")
require("numba.core.compiler:CompilerBase", "compile_extra define_pipelines")
require("numba.core.compiler:DefaultPassBuilder", "define_nopython_pipeline")
require("numba.core.compiler_machinery", "AnalysisPass FunctionPass PassManager register_pass")
require("numba.core.inline_closurecall", "InlineClosureCallPass.run")
require("numba.core.inline_closurecall", "dead_code_elimination inline_closure_call")
require("numba.core.interpreter:Interpreter", "_var_used_in_binop get interpret store")
require("numba.core.ir", "Assign Const Expr.call Global Raise SetAttr SetItem StaticSetItem")
require("numba.core.ir", "TryRaise Block.find_exprs Block.find_insts Scope.redefine")
require("numba.core.ir", "Branch DelItem FreeVar Jump Var Yield")
require("numba.core.ir_utils", "build_definitions get_definition guard")
require("numba.core.ir_utils", "convert_code_obj_to_function next_label remove_dels")
require("numba.core.postproc", "PostProcessor.run")
require("numba.core.typed_passes", "NativeLowering.lowering_class NopythonTypeInference")
require("numba.core.typing.npydecl", "NumpyRulesInplaceArrayOperator.generic")
require("numba.core.untyped_passes", "InlineClosureLikes TranslateByteCode.run_pass")

import numba.core.ir
from numba.core import (
    analysis,
    byteflow,
    compiler,
    inline_closurecall,
    ir_utils,
    postproc,
    typed_passes,
    untyped_passes,
)
from numba.core.compiler_machinery import AnalysisPass, FunctionPass, register_pass
from numba.core.interpreter import Interpreter
from numba.core.typing import npydecl

ir: Any = numba.core.ir
compute_use_defs: Any = analysis.compute_use_defs


def definition(function: Any, var: Any) -> Any:
    """What is assigned to a variable, or None unless that is one thing."""
    return ir_utils.guard(ir_utils.get_definition, function, var)


def index_definitions(function: Any) -> None:
    """Call it after adding assignments to a function."""
    require(function, "_definitions")
    function._definitions = ir_utils.build_definitions(function.blocks)


@contextlib.contextmanager
def extended(opcodes: dict[str, Any]) -> Iterator[None]:
    """Put Covey's typing rules in force, and read each opcode as pushing `function(top of stack)`.

    Numba makes its tracer itself, so a subclass would not be used: its classes are changed, and
    changed back before another thread can compile.
    """
    with templates.in_force(), contextlib.ExitStack() as undo:
        for opcode, function in opcodes.items():
            if not hasattr(byteflow.TraceRunner, name := f"op_{opcode}"):
                for cls, method in (byteflow.TraceRunner, _trace), (Interpreter, _call(function)):
                    setattr(cls, name, method)
                    undo.callback(delattr, cls, name)
        rule = npydecl.NumpyRulesInplaceArrayOperator
        undo.callback(setattr, rule, "generic", rule.generic)
        rule.generic = _declining(rule.generic)
        yield


def _declining(generic: Any) -> Any:
    """Numba's rule for `array += x` trips where it should decline, so no other rule is tried."""

    def declining(self: Any, args: Any, kws: Any) -> Any:
        with contextlib.suppress(AttributeError):
            return generic(self, args, kws)
        return None

    return declining


def _trace(self: Any, state: Any, inst: Any) -> None:
    subject, callee, result = state.pop(), state.make_temp(), state.make_temp()
    state.append(inst, subject=subject, callee=callee, result=result)
    state.push(subject)
    state.push(result)


def _call(function: Any) -> Any:
    def interpret(self: Any, inst: Any, subject: str, callee: str, result: str) -> None:
        self.store(ir.Global("pattern", function, self.loc), callee)
        self.store(ir.Expr.call(self.get(callee), [self.get(subject)], (), self.loc), result)

    return interpret


class _KeepsTemporaries(Interpreter):  # type: ignore[misc]
    """Numba folds `temporary = ...; z = temporary` into one, though `:=` reads it again."""

    def _var_used_in_binop(self, name: str, expr: Any) -> bool:
        return True  # The one case in which it does not fold.


@register_pass(mutates_CFG=True, analysis_only=False)
class _Translate(untyped_passes.TranslateByteCode):  # type: ignore[misc]
    _name = "covey_translate"

    def run_pass(self, state: Any) -> bool:
        reader = _KeepsTemporaries if bytecode.stores_a_copy(state.func_id.code) else Interpreter
        state["func_ir"] = reader(state.func_id).interpret(state.bc)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _Rewrite(FunctionPass):  # type: ignore[misc]
    _name = "covey_rewrite"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.pipeline.rewrite(state.func_ir)
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Infer(typed_passes.NopythonTypeInference):  # type: ignore[misc]
    _name = "covey_infer"

    def run_pass(self, state: Any) -> bool:
        revise = state.pipeline.revision(state.func_ir, state.func_id.func, state.args)
        wanted = state.return_type
        super().run_pass(state)
        while revise(state.typemap, state.calltypes):
            state.return_type = wanted
            super().run_pass(state)
        return True


@register_pass(mutates_CFG=False, analysis_only=True)
class _Check(AnalysisPass):  # type: ignore[misc]
    _name = "covey_check"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.pipeline.check(state.func_ir, state.typemap)
        return False


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lower(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "covey_lowering"
    lowering_class = None

    def run_pass(self, state: Any) -> Any:
        self.lowering_class = state.pipeline.lower
        return super().run_pass(state)


class Pipeline(libraries.Compiler):
    """A `pipeline_class`. A subclass gives the four steps, and may wrap `compile_extra`."""

    rewrite: ClassVar[Any]
    """Changes a function's instructions before they are typed."""
    revision: ClassVar[type]
    """Made for a function, and shown its types. While it makes changes, they are inferred again."""
    check: ClassVar[Any]
    """Is shown the function and the types of its variables."""
    lower: ClassVar[type]
    """A subclass of `lowering.Lower`."""

    def define_pipelines(self) -> list[Any]:
        require(self.state, "args pipeline")
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        ours = {untyped_passes.TranslateByteCode: _Translate, typed_passes.NativeLowering: _Lower}
        ours[typed_passes.NopythonTypeInference] = _Infer
        manager.passes = [(ours.get(step, step), label) for step, label in manager.passes]
        manager.add_pass_after(_Rewrite, untyped_passes.InlineClosureLikes)
        manager.add_pass_after(_Check, _Infer)
        manager.finalize()
        return [manager]


# Inner functions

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
