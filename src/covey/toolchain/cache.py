"""The one cache of machine code: what a key is made of, and how code is stored and loaded."""

# ruff: noqa: E402

import ctypes
import functools
import hashlib
import os
import pickle
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from covey.host import claims, code_cache
from covey.host.collector import uncollected
from covey.host.interrupts import never_swallowed
from covey.toolchain import require

require("numba.core.compiler:CompileResult", "_reduce _rebuild entry_point fndesc library")
require("numba.core.compiler:CompileResult", "_find_referenced_environments")
require("numba.core.compiler_lock", "global_compiler_lock")
require("numba.core.funcdesc:FunctionDescriptor", "llvm_cfunc_wrapper_name llvm_func_name")
require("numba.core.registry:cpu_target.target_context", "codegen refresh")
require("numba.core.runtime", "rtsys.initialize")
require("numba.core.serialize", "dumps")

import llvmlite
import numba
import numpy as np
from llvmlite import binding
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_context = cpu_target.target_context
require(_context.codegen(), "magic_tuple set_env _engine.is_symbol_defined")


class MachineCode(NamedTuple):
    """One compiled function, which can be called as long as this lives."""

    result: Any
    """Numba's `CompileResult`."""
    notes: Any = None
    """What the compiler found out and callers need. It is pickled with the code."""
    owner: object = None
    """What else freshly compiled code needs to stay alive."""

    @classmethod
    def compile(cls, dispatcher: Any, signature: Any) -> "MachineCode":
        dispatcher.compile(signature)
        result = dispatcher.overloads[signature.args]
        with global_compiler_lock:
            environments = result._find_referenced_environments()  # Those of its helpers.
            for environment in environments:
                _context.codegen().set_env(environment.env_name, environment)
        # LLVM never unloads machine code, so that must not hold the IR that it was made from.
        require(result.library, "_linking_libraries")
        result.library._linking_libraries.clear()
        result = result._replace(type_annotation=None, metadata=None, call_helper=None)
        return cls(result, owner=(dispatcher, environments))

    def function(self) -> Any:
        """Its entry for Python, which is quicker to call than a dispatcher."""
        return self.result.entry_point

    def address(self) -> int:
        """Its entry for C."""
        return _address_in(self.result.library, self.result.fndesc.llvm_cfunc_wrapper_name)

    def inner_address(self) -> int:
        """Its entry by Numba's own convention, which can pass an exception on."""
        return _address_in(self.result.library, self.result.fndesc.llvm_func_name)

    def listing(self, language: str) -> str:
        """Freshly compiled code as "llvm" or "asm"; empty for any other language."""
        method = {"llvm": "get_llvm_str", "asm": "get_asm_str"}.get(language, "")
        require(self.result.library, method)
        return str(getattr(self.result.library, method)()) if method else ""


@functools.cache
def _address_in(library: Any, name: str) -> int:
    """Asking takes 250 µs, and each new world asks for each of its systems."""
    with global_compiler_lock:
        return int(library.get_pointer_to_function(name))


_fetched: dict[str, MachineCode] = {}


def key_for(*facts: object) -> str:
    """A digest of `facts`, the toolchain, and all of Covey's code."""
    return hashlib.sha256(repr((_toolchain(), facts)).encode()).hexdigest()


def fetch(
    key: str, what: str, compile: Callable[[], MachineCode], fresh: bool = False
) -> MachineCode:
    """The code from this process, else from the disk, else from `compile`; `fresh` insists on that.

    Warns, calling the code `what`, if it is on the disk and the next launch may not load it either.
    """
    if not fresh and key in _fetched:
        return _fetched[key]
    code = content = fault = None
    try:
        if not fresh and (content := code_cache.read(key)):
            with never_swallowed():
                code = _load(content)
    except Exception as error:  # Unpickling can raise anything.
        fault = error
    if code is None:
        code_cache.report_miss(what)
        with global_compiler_lock:  # A helper may inherit it taken, and must then claim nothing.
            pass
        if not claims.claim(key):
            return fetch(key, what, compile, fresh)
        # The collector's passes over what Numba makes took an eighth of the time.
        with never_swallowed(), uncollected():
            code = compile()
        with never_swallowed():
            _store(key, code)
    code = _fetched.setdefault(key, code)
    if fault and (content or not _is_readable(key)):  # A damaged file is mended by now, as a rule.
        warnings.warn(
            f"The cached machine code of {what} cannot be loaded ({type(fault).__name__}: {fault}),"
            " so it was compiled again. If this happens at every launch, set COVEY_CACHE_DIR to an"
            " empty folder, and report it if that does not help.",
            RuntimeWarning,
            stacklevel=2,
        )
    return code


def define_symbol(name: str, function: Any) -> None:
    """Let machine code call a ctypes function by name: an address would not outlive the process."""
    binding.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)


def _store(key: str, code: MachineCode) -> None:
    library = code.result.library
    require(library, "has_dynamic_globals get_pointer_to_function _final_module")
    with global_compiler_lock:
        if library.has_dynamic_globals:  # Such as the address of a very large array.
            return
        named = (*library._final_module.functions, *library._final_module.global_variables)
        imports = [s.name for s in named if s.is_declaration and not s.name.startswith("llvm.")]
        content = dumps((code.notes, imports, code.result._reduce()))
        library._shared_module = None  # A copy of the IR that `_reduce` has made.
    code_cache.write(key, content)


def _load(content: bytes) -> MachineCode:
    with global_compiler_lock:
        rtsys.initialize(_context)
        notes, imports, reduced = pickle.loads(content)
        # Numba's own loader always imports all its implementations, which doubles the start-up
        # time. They are needed only where one defines a symbol, as hashing does.
        if not all(map(_is_defined, imports)):
            _context.refresh()
        return MachineCode(CompileResult._rebuild(_context, *reduced), notes)


def _is_defined(symbol: str) -> bool:
    engine = _context.codegen()._engine
    return bool(binding.address_of_symbol(symbol) or engine.is_symbol_defined(symbol))


def _is_readable(key: str) -> bool:
    try:
        code_cache.read(key)
    except (OSError, ValueError):
        return False
    return True


@functools.cache
def _toolchain() -> str:
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    versions = (sys.version, np.__version__, numba.__version__, llvmlite.__version__)
    return repr((_own_code(Path(__file__)), settings, versions, _context.codegen().magic_tuple()))


def _own_code(here: Path) -> str:
    """Text that differs whenever any module does, in the package that has this file here."""
    if not here.is_file():  # A frozen program holds Covey in its executable, or a zip file does.
        holder = getattr(__spec__.loader, "archive", sys.executable)
        status = os.stat(holder)
        return repr((holder, status.st_size, status.st_mtime_ns))
    package, digest = str(here.parents[1]), hashlib.sha256()
    for folder, folders, names in os.walk(package):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(names):
            stem, suffix = os.path.splitext(name)
            if suffix == here.suffix and stem.isidentifier():
                with open(path := os.path.join(folder, name), "rb", buffering=0) as file:
                    digest.update(os.fsencode(path.removeprefix(package)) + file.read())
    return digest.hexdigest()
