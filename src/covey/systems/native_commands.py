"""A compiled system's commands: machine code applies them, and Python those that need it."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from covey.compiler.command_buffer import LINKING, entry_dtype
from covey.ecs.components.packed import Layout, layout_of
from covey.ecs.entities.store import Store
from covey.ecs.storage import batch, batch_kernel
from covey.systems import commands
from covey.toolchain.loops import Loop

_APPLY = Loop(batch_kernel.apply, "the applying of commands", inline=True)
_CARRIES_VALUES = ("spawn", "add", "emit", "link")
_UNAIMED = ("spawn", "emit")


def applier(store: Store, kinds: Sequence[tuple[str, tuple[type, ...]]]) -> batch.Applier:
    """Return what applies commands with these verbs and classes."""
    forms: list[tuple[np.dtype[Any], list[Layout]]] = []
    described = []
    for verb, classes in kinds:
        layouts = [each for each in map(layout_of, classes) if each and verb in _CARRIES_VALUES]
        dtype = entry_dtype(verb, [layout.dtype for layout in layouts])
        offsets = tuple(field[1] for field in (dtype.fields or {}).values())[2:]
        forms.append((dtype, layouts))
        described.append(batch.CommandForm(verb, classes, offsets))

    def in_python(number: int, entry: int) -> bool:
        (verb, classes), (dtype, layouts) = kinds[number], forms[number]
        if verb == "emit" and not store.bus.is_heard(classes[0]):
            return True
        _, id, *records = np.frombuffer(ctypes.string_at(entry, dtype.itemsize), dtype).item()
        target = [records.pop()] if verb in LINKING else []
        given = map(Layout.value, layouts, records) if layouts else classes
        queue = commands.begin(store, set(), [], False)
        getattr(queue, verb)(*(() if verb in _UNAIMED else (id,)), *given, *target)
        commands.apply(queue, store)
        return False

    return batch.Applier(store, described, _APPLY, in_python)
