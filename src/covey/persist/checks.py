"""A recording's checks, which count only what was recorded, and so hold after a class grows."""

from __future__ import annotations

import platform
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from covey.errors import DivergenceError, UnsavableError
from covey.persist.checksums import digest
from covey.persist.classes import name_of
from covey.persist.describing import describe
from covey.persist.entries import CHECK_BYTES, Classes, Origin
from covey.persist.old_files import Converter
from covey.persist.references import fixed_parts
from covey.persist.save_model import (
    LINGERS,
    OWNER,
    Description,
    Graph,
    NodeType,
    SaveModel,
    Table,
    Value,
)
from covey.persist.snapshots import scratch_world
from covey.persist.state import State, put_in
from covey.world import World, internals


def this_origin() -> Origin:
    from importlib.metadata import PackageNotFoundError, version  # It takes 30 ms to import.

    release = ""
    with suppress(PackageNotFoundError):  # A frozen game has no metadata.
        release = version("covey")
    return Origin(release, f"{platform.system()} {platform.machine()}")


def checked_model(world: World) -> SaveModel | None:
    """Return what a check counts. Only the states that a recording holds need to be savable."""
    try:
        return describe(world, canonical=True, lenient=True)
    except UnsavableError:  # Two packed classes have one name.
        return None


def check_of(model: SaveModel | None) -> bytes:
    return b"" if model is None else digest(model)[:CHECK_BYTES]


def note_classes(classes: Classes, model: SaveModel) -> None:
    """Add the classes that a check of this model counts."""
    classes.outlines |= model.description.outlines()
    for form in model.description.graph.forms:
        if classes.attributes is not None and form.role == "object":
            known = classes.attributes.setdefault(form.name, [])
            known += [name for name in form.fields if name not in known + form.declared]


class Checker:
    """Compares a replay's world with its recording's checks, and words what it finds."""

    def __init__(
        self, world: World, path: str, classes: Classes, origin: Origin, converter: Converter
    ) -> None:
        self._world, self._path, self._classes = world, path, classes
        self._origin, self._converter = origin, converter
        self._new_resources: set[str] = set()
        self.unfit = ""
        """What has changed so that the checks do not apply, if anything has."""
        self.agreed = 0
        """The last step after which the state was as recorded."""

    def start(self, first: Description, check: bytes) -> None:
        """Begin with a world that has just been given the recording's first state."""
        had = {*map(first.graph.class_name, first.resources), *self._classes.outlines}
        self._new_resources = set(map(name_of, internals(self._world).end_setup())) - had
        self.agreed = 0
        if check and not self.agrees(check):
            self.unfit = self._reshaped() or "a class, the actions or the states have changed"

    def agrees(self, check: bytes) -> bool:
        if (model := self._model()) is None:
            return False
        return check_of(model) == check or self._narrow_check(model) == check

    def compare(self, check: bytes, step: int) -> None:
        if check and not self.unfit:
            if self.agrees(check):
                self.agreed = step
            elif unfit := self._reshaped():
                self.unfit = unfit
            else:
                raise self.diverged(step, "the world's checksum is not the recorded one")

    def compare_ends(self, last_state: Callable[[World], State], step: int) -> None:
        """Compare the world with the recording's last state, which opens as an old save does."""
        scratch = scratch_world(fixed_parts(self._world))
        put_in(scratch, last_state(scratch))
        ours, theirs = checked_model(self._world), checked_model(scratch)
        if not (ours and theirs and self._narrow_check(ours) == self._narrow_check(theirs)):
            raise self.diverged(step, "the world has not ended as it did")

    def unchecked(self, step: int) -> DivergenceError:
        return DivergenceError(
            f"The replay of {self._path} has played {step} steps, but cannot be checked after step "
            f"{self.agreed}, as {self.unfit} since. It may have gone another way."
            + self._of_origin()
        )

    def diverged(self, step: int, how: str) -> DivergenceError:
        when = f"after step {step}" if step == self.agreed else f"at step {step}"
        if step > self.agreed + 1:
            when += f" or before (it last agreed at step {self.agreed})"
        return DivergenceError(
            f"The replay of {self._path} diverged {when}: {how}.{self._of_origin()} The usual "
            "causes are a change to the program or its settings, and something that reached the "
            "world other than as an event: the wall clock, the random module, a polled device, or "
            "a change made between steps."
        )

    def _model(self) -> SaveModel | None:
        model = checked_model(self._world)
        return model and self._converter.as_recorded(model)

    def _narrow_check(self, model: SaveModel) -> bytes:
        return check_of(_narrowed(model, self._classes, self._new_resources))

    def _reshaped(self) -> str:
        """Return what is to be said of the classes that do not fit the checks, if any."""
        found = _reshaped(self._classes, model) if (model := self._model()) else []
        names = ", ".join(sorted({name.removesuffix("[]") for name in found}))
        return names and f"the fields of {names} have changed"

    def _of_origin(self) -> str:
        """Return a sentence for each way in which the recording's origin is not this process."""
        then, now, text = self._origin, this_origin(), ""
        if self._converter.release or then.release not in ("", now.release):
            text += (
                f" Covey {then.release} made it, and a later correction may have changed its "
                "course: see Covey's CHANGELOG.md."
            )
        if then.platform not in ("", now.platform):
            text += (
                f" It was made on {then.platform} and this is {now.platform}, where math.sin and "
                "its kin may differ in the last bit. Use covey.math in place of math."
            )
        return text


def _reshaped(classes: Classes, model: SaveModel) -> list[str]:
    """Return the classes in a model that have lost a recorded field, or hold it in another way."""
    found = []
    for name, today in model.description.outlines().items():
        twin = name.removesuffix("[]") if name.endswith("[]") else f"{name}[]"
        recorded = classes.outlines.get(name)
        if twin in classes.outlines if recorded is None else not set(recorded) <= set(today):
            found.append(name)
    return found


def _narrowed(model: SaveModel, classes: Classes, new_resources: Iterable[str]) -> SaveModel:
    """Return a canonical model without the fields, and these resources, that are new.

    A class that is reshaped stays whole.
    """
    it, whole, new = model.description, _reshaped(classes, model), set(new_resources)
    outlines = {name: fields for name, fields in classes.outlines.items() if name not in whole}

    def is_counted(form: NodeType, name: str) -> bool:
        if form.name not in outlines or name in (*outlines[form.name], OWNER, LINGERS):
            return True
        if classes.attributes is None:
            return name not in form.declared
        return name in classes.attributes.get(form.name, ())

    def narrow(table: Table, rows: NDArray[Any]) -> tuple[Table, NDArray[Any]]:
        if (recorded := outlines.get(f"{table.name}[]")) is None:
            return table, rows
        columns = {f"{column.name} {column.type}": column for column in table.columns}
        table = replace(table, columns=[columns[each] for each in recorded])
        kept = np.zeros(len(rows), table.dtype())
        for column in table.columns:
            kept[column.name] = rows[column.name]
        return table, kept

    counted = [[is_counted(form, name) for name in form.fields] for form in it.graph.forms]
    pairs = list(map(narrow, it.tables, model.rows))
    sections, arrays, end = [], list(model.section_arrays), 0
    for section in it.sections:
        end, entries = end + len(section.arrays), []
        for entry in section.rows:
            end += len(entry.columns)
            if entry.table is not None:
                table, arrays[end] = narrow(entry.table, arrays[end])
                entry, end = replace(entry, table=table), end + 1
            entries.append(entry)
        sections.append(replace(section, rows=entries))
    it = replace(
        it,
        graph=_with_fields(it.graph, counted),
        tables=[table for table, _ in pairs],
        resources=[each for each in it.resources if it.graph.class_name(each) not in new],
        sections=sections,
    )
    _blank_unreached(it.graph, it.roots())
    return model._replace(description=it, rows=[rows for _, rows in pairs], section_arrays=arrays)


def _with_fields(graph: Graph, counted: list[list[bool]]) -> Graph:
    """Return a graph with only those fields of each form that are `counted`."""
    places = [[place for place, count in enumerate(each) if count] for each in counted]
    nodes = [
        [head, *(parts[place] for place in places[head]), *parts[len(counted[head]) :]]
        if type(head) is int
        else [head, *parts]
        for head, *parts in graph.nodes
    ]
    forms = [
        replace(form, fields=[form.fields[place] for place in kept])
        for form, kept in zip(graph.forms, places, strict=True)
    ]
    return Graph(forms, nodes)


def _blank_unreached(graph: Graph, roots: list[Value]) -> None:
    """A checksum counts every node on a cycle, also one that only a dropped field led to."""
    unreached, work = set(range(len(graph.nodes))), list(roots)
    for value in work:
        if type(value) is tuple and value[0] in unreached:
            unreached.remove(value[0])
            work += graph.nodes[value[0]]
    for number in unreached:
        graph.nodes[number] = ["tuple"]
