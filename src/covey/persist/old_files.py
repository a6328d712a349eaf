"""All that Covey knows of the files of earlier releases.

A program always gets today's behaviour. A file of an earlier format is turned into today's as it is
read, so only the readers of files use this module.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from graphlib import TopologicalSorter
from typing import Any, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from covey.ecs.storage.slots import MAX_SLOTS, SLOT_MASK
from covey.persist.builtin_codecs import extended
from covey.persist.class_schema import ClassSchema, has_fields
from covey.persist.classes import OWN, TypeRegistry, name_of
from covey.persist.entries import Call, Classes, Emit, Entry
from covey.persist.rebuilding import Chunks, description_of
from covey.persist.save_model import (
    Column,
    Combination,
    Description,
    Graph,
    SaveModel,
    SectionEntry,
    Table,
    index_type,
    raw,
    slots_having,
)
from covey.persist.state import offer_name
from covey.persist.tables import saved_rows
from covey.world import World, internals

Records: TypeAlias = dict[int, tuple[float, ...]]
"""The fields of one packed class, by slot."""

_RELEASES = {1: "0.1", 2: "0.2"}
"""The release that wrote each earlier format."""
_FIXED_STEPS = 8
"""The most that one step ran, unless the program set a cap."""

_SCALE, _INHERIT, _PARENT_SCALE = "covey.Scale", "covey.InheritScale", "covey.ParentScale"
_OFFSET, _POSITION = "covey.Offset", "covey.Position"
_HEIRS = {_INHERIT: _SCALE}
"""The class that stands for each of Covey's that has gone."""
_UNSCALED = (1.0, 1.0)


def todays_name(name: str) -> str:
    """Return what a class of Covey's is called today. A scene may leave out the "covey."."""
    return _HEIRS.get(name) or _HEIRS.get(OWN + name) or name


class Converter:
    """Turns the parts of one file into today's format. Those of today's format pass unchanged."""

    def __init__(self, version: int, world: World, registry: TypeRegistry) -> None:
        self._version, self._world, self._registry = version, world, registry
        self.release = _RELEASES.get(version, "")
        """The release that made the file, if its format tells."""
        self._inherited: dict[int, bool] = {}
        """By id, whether a child in a recorded state had an `InheritScale`."""
        self._classes = Classes({})
        self._may_be_portable = False

    def save(self, chunks: Chunks) -> Chunks:
        """Convert a save."""
        return self._state(chunks, playing=False)

    def recording(self, states: list[Chunks], played: Iterable[Entry], classes: Classes) -> None:
        """Convert a recording in place, but for what its checks would see."""
        self._classes = classes
        self._may_be_portable = self._version == 2 and f"{_OFFSET}[]" in classes.outlines
        states[:] = [self._state(each, playing=True) for each in states]
        for entry in played if self.release else ():
            if isinstance(entry, Emit | Call):
                self._graph(entry.graph)

    @contextmanager
    def settings(self) -> Iterator[None]:
        """Give the world the settings of a recording's time, for as long as it plays."""
        if not self.release:
            yield
            return
        parts, cap = internals(self._world), internals(self._world).cap
        todays = cap.fallback, cap.counts_dropped, parts.platform_sine
        try:
            cap.fallback, cap.counts_dropped, parts.platform_sine = _FIXED_STEPS, True, True
            parts.store.divide_beyond(MAX_SLOTS)  # Each place was its slot.
            yield
        finally:
            cap.fallback, cap.counts_dropped, parts.platform_sine = todays
            parts.store.divide_beyond(parts.store.SMALL)

    def other_settings(self) -> Iterator[None]:
        """Change to the other settings that a recording may have had, and then back. Only once.

        A file does not say whether its program called `add_motion(portable=True)`.
        """
        if self._may_be_portable:
            self._may_be_portable = False
            for internals(self._world).platform_sine in (False, True):
                yield

    def as_recorded(self, model: SaveModel) -> SaveModel:
        """Return a canonical model as the release that made the recording would have had it."""
        if not self.release:
            return model
        packed = _Tables(model.description, model.combination_of, model.generations, model.rows)
        if f"{_INHERIT}[]" in self._classes.outlines:
            above, scales = packed.get(_PARENT_SCALE), packed.get(_SCALE)
            # One that was spawned since the latest state is taken to have had it.
            heirs = [s for s in above if s in scales and self._inherited.get(packed.id(s), True)]
            packed.update(_INHERIT, {slot: scales[slot] for slot in heirs})
            packed.update(_SCALE, {slot: _times(above[slot], scales[slot]) for slot in heirs})
        packed.drop(_PARENT_SCALE)
        return model._replace(combination_of=packed.combination_of, rows=packed.rows)

    def _state(self, chunks: Chunks, *, playing: bool) -> Chunks:
        if not self.release:
            return chunks
        it = description_of(chunks)
        self._graph(it.graph)
        if self._version == 1:
            self._list_absent(it, playing)
        cap = internals(self._world).cap
        if cap.steps and not playing and all(each.name != cap.section for each in it.sections):
            it.sections.append(SectionEntry(cap.section, {"max_fixed_steps": cap.steps}, {}, []))
        (_, shapes), generations, free, *rest = chunks[1:]
        rows, parts = [data for _, data in rest[: len(it.tables)]], rest[len(it.tables) :]
        if any(table.name in (_OFFSET, _INHERIT) for table in it.tables):
            shapes = shapes.view(index_type(len(it.combinations)))
            packed = _Tables(it, shapes, generations[1].view("<u4"), rows)
            self._make_scales_local(it, packed, playing)
            shapes, rows = packed.combination_of, packed.rows
        description = np.frombuffer(msgspec.msgpack.encode(it), np.uint8)
        tables = [(b"ROWS", raw(each)) for each in rows]
        return [(b"DESC", description), (b"SHAP", raw(shapes)), generations, free, *tables, *parts]

    def _graph(self, graph: Graph) -> None:
        for form in graph.forms:
            form.name = _HEIRS.get(form.name, form.name)
            if self._version == 1 and form.role == "object":
                # Format 1 does not list the `extras` that were unset. Any that may be, were.
                cls = self._registry.get(form.name)
                if has_fields(cls) or extended(cls):
                    schema = ClassSchema(cls)
                    form.declared += set(schema.extras).difference(schema.constructor.always)

    def _make_scales_local(self, it: Description, packed: _Tables, playing: bool) -> None:
        """A child's `Scale` was its size as drawn, and is a factor of its parent's.

        With an `InheritScale` it becomes that. Without, a saved child gets what undoes its parent's
        scale and mirroring, so that it looks as it did. A recording's checks would see that.
        """
        drawn, factors, offsets = packed.get(_SCALE), packed.get(_INHERIT), packed.get(_OFFSET)
        placed = packed.get(_POSITION)
        parents = {c & SLOT_MASK: p & SLOT_MASK for p, children in it.children for c in children}
        followers = {c: p for c, p in parents.items() if c in offsets and {c, p} <= placed.keys()}
        above: Records = dict.fromkeys(offsets.keys() & placed.keys(), _UNSCALED)
        local: Records = {}
        turned: Records = {}
        for slot in TopologicalSorter({c: [p] for c, p in followers.items()}).static_order():
            if (parent := followers.get(slot)) is None:
                continue
            own = local.get(parent) or drawn.get(parent, _UNSCALED)
            wide, tall = above[slot] = _times(above.get(parent, _UNSCALED), own)
            self._inherited[packed.id(slot)] = slot in factors
            if slot in factors:
                local[slot] = factors[slot]
            elif not playing and (wide, tall) != _UNSCALED and wide and tall:
                x, y = drawn.get(slot, _UNSCALED)
                local[slot] = x / wide, y / tall
                if (wide < 0) != (tall < 0):
                    x, y, angle = offsets[slot]
                    turned[slot] = x, y, 0.0 - angle
        packed.drop(_INHERIT)
        packed.update(_SCALE, local)
        packed.update(_OFFSET, turned)
        packed.update(_PARENT_SCALE, above)

    def _list_absent(self, it: Description, playing: bool) -> None:
        """Format 1 does not say whether play removed a resource or action, or it never existed."""
        setup = internals(self._world).end_setup()
        it.unsure = sorted(
            set(map(name_of, setup)).difference(map(it.graph.class_name, it.resources))
        )
        if playing:  # A new action would change the checksum.
            it.removed = [offer_name((c, key)) for c, kept in setup.items() for key in kept.entries]


def _times(first: tuple[float, ...], second: tuple[float, ...]) -> tuple[float, float]:
    return first[0] * second[0], first[1] * second[1]


class _Tables:
    """A state's packed components, to read and change by class name. Edits `it` in place."""

    def __init__(
        self,
        it: Description,
        combination_of: NDArray[Any],
        generations: NDArray[Any],
        rows: list[NDArray[Any]],
    ) -> None:
        self._it, self._generations = it, generations
        self.combination_of, self.rows = combination_of, rows

    def id(self, slot: int) -> int:
        return int(self._generations[slot]) << 32 | slot if len(self._generations) else slot

    def get(self, name: str, *, off_too: bool = False) -> Records:
        """Return the records of a class that are switched on."""
        if (number := self._number(name)) is None:
            return {}
        slots = np.asarray(slots_having(self._it, self.combination_of)[number], np.int64)
        records = saved_rows(self._it.tables[number], raw(self.rows[number]), len(slots))
        is_on = np.array([False, *(off_too or number not in c.off for c in self._it.combinations)])
        wanted = is_on[self.combination_of[slots]]
        return dict(zip(slots[wanted].tolist(), records[wanted].tolist(), strict=True))

    def update(self, name: str, records: Records) -> None:
        """Give slots these records, switched on. A new table has two floats, as `Scale` has."""
        if not records:
            return
        every = self.get(name, off_too=True) | records
        if (number := self._number(name)) is None:
            table = Table(name, 1, [Column("x", "<f8"), Column("y", "<f8")])
        else:
            table = self._it.tables[number]
        rows = np.array([every[slot] for slot in sorted(every)], table.dtype())
        self._arrange({**self._by_name(), name: (table, rows)}, name, list(records))

    def drop(self, name: str) -> None:
        tables = self._by_name()
        if tables.pop(name, None):
            self._arrange(tables, name, [])

    def _number(self, name: str) -> int | None:
        return next((n for n, table in enumerate(self._it.tables) if table.name == name), None)

    def _by_name(self) -> dict[str, tuple[Table, NDArray[Any]]]:
        return {t.name: (t, rows) for t, rows in zip(self._it.tables, self.rows, strict=True)}

    def _arrange(
        self, tables: dict[str, tuple[Table, NDArray[Any]]], name: str, gaining: list[int]
    ) -> None:
        """Number tables and combinations as a save does, once some slots have gained a class."""
        it, numbers = self._it, {each: number for number, each in enumerate(sorted(tables))}
        keys = self.combination_of.astype(np.int64) * 2
        keys[gaining] += 1
        combinations = {}
        for key in np.unique(keys[keys > 1]).tolist():
            old, gained = it.combinations[key // 2 - 1], {name} if key % 2 else set()
            has, off = ({it.tables[n].name for n in each} for each in (old.tables, old.off))
            combinations[key] = tuple(
                tuple(sorted(numbers[each] for each in names if each in numbers))
                for names in (has | gained, off - gained)
            )
        order = {each: number for number, each in enumerate(sorted({*combinations.values()}), 1)}
        renumbered = np.zeros(2 * len(it.combinations) + 2, index_type(len(order)))
        renumbered[list(combinations)] = [order[each] for each in combinations.values()]
        it.combinations = [Combination(list(has), list(off)) for has, off in order]
        it.tables = [tables[each][0] for each in numbers]
        self.combination_of, self.rows = renumbered[keys], [tables[each][1] for each in numbers]
