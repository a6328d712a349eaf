"""A compiled system's commands: machine code applies them, and Python those that need it."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np

from covey.compiler.command_buffer import LINKING, entry_dtype
from covey.ecs.components.packed import Layout, layout_of
from covey.ecs.entities.store import Store
from covey.ecs.relations import link_kernel
from covey.ecs.relations.link_batch import LinkApplier
from covey.ecs.storage import batch, batch_kernel
from covey.systems import commands
from covey.toolchain.loops import Loop

_APPLY = Loop(batch_kernel.apply, "the applying of commands", inline=True)
_APPLY_LINKS = Loop(link_kernel.apply, "the applying of links", inline=True)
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
        is_linked = verb == "despawn" and store.alive(id) and store.is_linked(id)
        began = perf_counter()
        queue = commands.begin(store, set(), [], False)
        getattr(queue, verb)(*(() if verb in _UNAIMED else (id,)), *given, *target)
        commands.apply(queue, store)
        if is_linked and not made.handles_links:  # The links came later, and play must not stall.
            _APPLY_LINKS.charge(began)
            if _APPLY_LINKS.current():
                made.take_on_links(_APPLY_LINKS)
        return False

    verbs = {verb for verb, _ in kinds}
    links_now = "despawn" in verbs and any(map(len, store.links.tables.values()))
    kernel = _APPLY_LINKS if links_now or not verbs.isdisjoint(LINKING) else _APPLY
    made = LinkApplier(store, store.links, described, kernel, in_python)
    if kernel is _APPLY_LINKS:
        made.take_on_links(kernel)
    return made
