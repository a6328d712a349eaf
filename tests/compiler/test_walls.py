"""Numba's private parts and Python's bytecode are each behind one wall."""

import ast
import dis
import subprocess
import sys
from pathlib import Path

import pytest

import covey
from tests.internals import CompileError, require

ROOT = Path(covey.__file__).parent
DOCUMENTED = (
    *("numba.njit", "numba.typeof", "numba.from_dtype", "numba.types", "numba.extending"),
    *("numba.core.types", "numba.core.cgutils", "numba.core.errors", "llvmlite.ir"),
    "llvmlite.binding",
)
DOCUMENTED_UNDERSCORES = ("_getvalue", "_fields", "_field_defaults", "_replace")
FOR_EVERYONE = ("overload", "overload_method", "overload_attribute", "infer", "infer_getattr")
"""Documented too, but they would add typing rules to users' own Numba functions."""
# BEFORE_WITH and the others are not opcodes in every Python.
OPCODES = {*dis.opmap, "LOAD_METHOD", "BEFORE_WITH", "LOAD_FAST_AND_CLEAR"} - {"CACHE", "NOP"}


def modules(outside):
    for path in sorted(ROOT.rglob("*.py")):
        name = path.relative_to(ROOT).as_posix()
        if not name.startswith(outside):
            yield name, list(ast.walk(ast.parse(path.read_bytes())))


def imports(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_only_one_package_goes_beyond_numbas_documented_api():
    breaches = []
    for name, nodes in modules(outside="toolchain/"):
        taken = [item for item in imports(nodes) if item.split(".")[0] in ("numba", "llvmlite")]
        for node in nodes if taken else ():
            if isinstance(node, ast.Attribute):
                owner = ast.unparse(node.value)
                private = node.attr.startswith("_") and not node.attr.startswith("__")
                if private and owner != "self" and node.attr not in DOCUMENTED_UNDERSCORES:
                    breaches.append((name, node.attr))
                elif owner == "numba":
                    taken.append(f"numba.{node.attr}")
        for item in set(taken) - {"numba"}:
            if not item.startswith(DOCUMENTED) or item.rpartition(".")[2] in FOR_EVERYONE:
                breaches.append((name, item))
    assert breaches == []


def test_only_the_bytecode_modules_read_bytecode():
    breaches = []
    for name, nodes in modules(outside="values/bytecode"):
        found = {item.split(".")[0] for item in imports(nodes)} & {"dis", "opcode"}
        for node in nodes:
            if isinstance(node, ast.Attribute):
                found |= {node.attr} & {"co_code", "opname", "opcode", "argval"}
            elif isinstance(node, ast.Constant):
                found |= {node.value} & OPCODES
        breaches += [(name, item) for item in found]
    assert breaches == []


@pytest.mark.parametrize("owner", ["numba.core.lowering:Lower", "numba.core.gone"])
def test_a_name_that_numba_lacks_is_named(owner):
    with pytest.raises(CompileError, match=rf"needs {owner.replace(':', '.')}\.nothing, which"):
        require(owner, "nothing")


def test_an_override_that_numba_would_not_call_is_refused():
    source = (
        "from numba.core.lowering import Lower; del Lower._lower_call_normal\n"
        "import covey.compiler.jit.build"
    )
    error = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True).stderr
    assert "Covey needs numba.core.lowering.Lower._lower_call_normal" in error
