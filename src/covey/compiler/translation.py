"""Turns what machine code raised into the exception that the same code raises in Python."""

import struct
from typing import Any

from covey.compiler import diagnostics, faults
from covey.compiler.bindings import Binding
from covey.compiler.call_graph import CallGraph
from covey.core.components.packed import layout_of
from covey.core.errors import CoveyValueError


def translated(error: BaseException, graph: CallGraph, bindings: list[Binding]) -> BaseException:
    """Call it on the thread that ran the kernel. The result has the user's frames and no others."""
    values, trail = faults.take_notes()
    try:
        if isinstance(error, faults.Raised):
            error = graph.exceptions[error.index](*error.args)
        elif isinstance(error, faults.Fault):
            _repeat(graph, bindings, values, *error.args)
            error = CoveyValueError(f"{values[-1]} is not a member that the enum declares.")
        elif type(error) is TypeError and str(error).endswith(", got None"):
            error = diagnostics.none_used(str(error))
    except Exception as real:
        error = real
        error.__suppress_context__ = True
    if type(error) is IndexError:
        error.add_note("An index runs from 0 to the length less one. Check it against len().")
    codes = [(graph.units[index].code, at) for index, at in trail if index < len(graph.units)]
    places = [(code, code.co_firstlineno + offset) for code, offset in codes]
    return error.with_traceback(faults.traceback_through(places))


def _repeat(
    graph: CallGraph, bindings: list[Binding], values: list[int], kind: str, *about: Any
) -> None:
    """Do in Python what failed, so that it raises in Python's words.

    Only an enum that makes members on demand lets this return.
    """
    for binding in bindings:
        binding.repeat(kind, about, values)
    if kind == "member":
        graph.classes[about[0]](values[-1])
    elif kind == "unfit" and (layout := layout_of(graph.classes[about[0]])):
        field = layout.places()[about[1]][0]
        as_float = struct.unpack("d", struct.pack("q", values[-1]))[0]
        field.fit(as_float if field.value_type is float else values[-1])
