"""A world's state as a file holds it: one description in MessagePack, then raw arrays.

These classes specify the description, and docs/formats.md the chunks around it. Both are kept for
good: a change here needs a new format version. A struct is a map, or an array if `array_like`.
Lists by entity are in slot order. Of Covey's classes a file names only public ones, whose fields,
those with an underscore included, are part of the format.
"""

from __future__ import annotations

from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import msgspec
import numpy as np
from msgspec.msgpack import Ext
from numpy.typing import NDArray

from covey.persist.files import Chunk

Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0, le=(1 << 63) - 1)]
Value: TypeAlias = bool | int | float | str | Ext | tuple[Count] | None
"""A scalar of up to 64 bits, a string, or the number of a node in a 1-tuple. Bytes are an extension
of code 0, since msgspec cannot check a union of str and bytes."""
Node: TypeAlias = list[Any]
"""A kind's tag or the number of a `NodeType`, then values."""

OWNER, LINGERS = "@entity", "@lingers"
"""A behaviour's state beside its fields."""


class NodeType(msgspec.Struct, forbid_unknown_fields=True):
    """How some nodes stand for one class of the user's or of Covey's.

    After its head, a node holds what its `role` says:

    - "object": a value for each of the `fields`. A behaviour also has `OWNER` and `LINGERS`.
    - "enum": the member's name. For flags, the number of the bits that have no name, then the
      names, sorted.
    - "codec": what `encode` returned.
    - "class": nothing, as it is the class itself.
    """

    name: str
    version: Count
    role: Literal["object", "enum", "codec", "class"]
    fields: list[str] = []
    """What the values of an "object" node are called."""
    declared: list[str] = []
    """The fields that the class had then, which tells a new field from one that was not set.
    From version 2, also the attributes that its constructor may set and these instances lacked;
    from version 3, those of `on_start` too."""
    base: str | None = None
    """The tag of the kind that the class extends, whose parts follow the fields."""


class Graph(msgspec.Struct, forbid_unknown_fields=True):
    """Values as a flat table of nodes that refer to each other by number.

    Nothing nests, so neither a long chain nor a cycle needs recursion to write or read.
    """

    forms: list[NodeType]  # Files have it under this key.
    nodes: list[list[Value]]

    def class_name(self, value: Value) -> str | None:
        """Return the name of a value's class, if that has a form."""
        head = self.nodes[value[0]][0] if type(value) is tuple else None
        return self.forms[head].name if type(head) is int else None


class Column(msgspec.Struct, forbid_unknown_fields=True):
    """One number of a packed class, such as "mass", "gun.aim.x" or "colour[0]"."""

    name: str
    type: str
    """NumPy's, such as "<f8"."""
    enum: str | None = None
    members: dict[str, int] = {}
    """What the numbers meant, so that an enum can be renumbered. Of flags, the single bits."""


class Table(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """One packed class."""

    name: str
    version: Count
    columns: list[Column]
    nested: dict[str, tuple[str, Count]] = {}
    """From version 2: the name and version of the class in each nested field, such as "gun.aim"."""

    def dtype(self) -> np.dtype[Any]:
        return np.dtype([(column.name, column.type) for column in self.columns])


class Combination(msgspec.Struct, array_like=True):
    """The packed classes that some entities have, and those of them that are off, as tables."""

    tables: list[Count]
    off: list[Count]


class Objects(msgspec.Struct, array_like=True):
    """One entity's object components in the order added, and the places of those that are off."""

    id: Count
    components: list[Value]
    off: list[Count]


class SystemEntry(msgspec.Struct, array_like=True):
    name: str
    place: Count
    """Its index among the systems of that name."""
    runs: Count
    """Those that drew an `Rng`."""
    unread: dict[str, list[Value]]
    """Events, by parameter."""


class RowsEntry(msgspec.Struct, array_like=True):
    """The values of one class in a section: raw records if it has a `table`, or else `objects`."""

    name: str
    count: Count
    columns: dict[str, str]
    """The type of each."""
    table: Table | None = None
    objects: list[Value] = []


class SectionEntry(msgspec.Struct, array_like=True):
    """One section, with its rows in order of class. These are the sections:

    - "changed": the value "watches", a sorted list of (system's name, place, parameter or ""). Rows
      of each class that is watched, as last seen, with the columns "watch", an index in that list,
      and "id".
    - "clock": the value "max_fixed_steps", if the world has that cap.
    - "links": rows for each relation but `ChildOf`, by source and then as linked. The uint32
      columns "source" and "target" are slots; "source_place" and "target_place" order the links at
      each end.
    - "states": the value "current", a list of members in order of their enums' names.
    - "timers": the values "made", the last serial number, and "running", a list of (serial, id or
      0, fixed steps begun at its start, seconds, repeat, times fired, event).
    """

    name: str
    values: dict[str, Value]
    arrays: dict[str, str]
    """The type of each."""
    rows: list[RowsEntry]

    def chunk_count(self) -> int:
        return len(self.arrays) + sum(len(r.columns) + (r.table is not None) for r in self.rows)


class HomesEntry(msgspec.Struct, array_like=True):
    """The state of `Homes`, but for its arrays."""

    kinds: list[tuple[Count, Count]]
    """Two CRC-32s of sorted class names for each: of those with packed fields, and of all."""
    cursor: Count
    """The block that mending has reached, or 0."""
    idle: Count
    """Steps since mending ended."""


class Description(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """The `DESC` chunk. A key that has its default is left out."""

    slots: Count
    """How many have been used, slot 0 included."""
    tables: list[Table]
    """In order of name."""
    combinations: list[Combination]
    """Sorted."""
    graph: Graph
    objects: list[Objects]
    names: list[tuple[Count, Value]]
    children: list[tuple[Count, list[Count]]]
    """In the order attached."""
    properties: list[tuple[Count, list[Value]]]
    resources: list[Value]
    """In the order added."""
    systems: list[SystemEntry]
    seed: Value
    clock: tuple[float, float, Count, float, float, float]
    """fixed_dt, scale, tick, elapsed, its rounding error, and the fixed steps that are due."""
    random: tuple[bytes, float | None]
    """The Mersenne Twister's 625 uint32, and the pending gauss."""
    bound: list[Value]
    """The behaviours, in the order bound."""
    places: list[tuple[Count, list[Count]]]
    """The order of the event handlers of an entity or, for id 0, of the world. Each handler that
    is not a behaviour's has a count: how many behaviours' handlers come before it."""
    sections: list[SectionEntry] = []
    """From version 2: those in use, in order of name."""
    removed: list[str] = []
    """From version 2: the resources and actions that play has removed, sorted. An action is
    written "covey.Actions/name"."""
    unsure: list[str] = []
    """From version 2: resources that setup made, that a loaded file of version 1 lacked, and that
    nothing has needed since. It is not known whether play removed them."""
    constants: list[tuple[tuple[str, ...], Value]] = []
    """From version 3: each object that a module holds under an upper-case name, or that such an
    object holds. Its path is the module, the name, then steps such as ".cost" and "[2]"."""
    moved: list[tuple[tuple[str, ...], Value]] | None = None
    """From version 3: each object that the program held at the end of setup and that has left its
    place, or nil for it. Its path is the entity's id or "0", the class or "['property']", then
    steps."""
    views: list[list[tuple[Value, Count, tuple[int, ...]]]] = []
    """From version 3: groups of arrays that share memory, each with its offset and strides in
    bytes, or in items for arrays of objects. Each array's node has its values in full."""
    homes: HomesEntry | None = None
    """From version 3, in a large world. Without it, each place is its slot."""

    def roots(self) -> list[Value]:
        """Return the values that a checksum counts, in its order."""
        roots = [
            *(value for entry in self.objects for value in entry.components),
            *(name for _, name in self.names),
            *(value for _, values in self.properties for value in values),
            *self.resources,
            *(
                event
                for each in self.systems
                for events in each.unread.values()
                for event in events
            ),
            self.seed,
        ]
        for section in self.sections:
            roots += section.values.values()
            roots += (value for rows in section.rows for value in rows.objects)
        return roots

    def outlines(self) -> dict[str, list[str]]:
        """Return the fields of each class by its name, and with their types for a table."""
        found = {f.name: sorted(f.declared) for f in self.graph.forms if f.role == "object"}
        # Apart, as a packed class may be in a table at one time, and only in a field at another.
        in_sections = [r.table for section in self.sections for r in section.rows if r.table]
        for table in self.tables + in_sections:
            found[f"{table.name}[]"] = [f"{column.name} {column.type}" for column in table.columns]
        return found


class SaveModel(NamedTuple):
    description: Description
    combination_of: NDArray[Any]
    """By slot: 0 if it is free, else 1 and up for the combinations."""
    generations: NDArray[Any]
    """By slot, and empty if all are 0."""
    free: NDArray[Any]
    rows: list[NDArray[Any]]
    """For each table, the records of the slots that have it, in slot order."""
    section_arrays: list[NDArray[Any]]
    classes: list[type]
    """Those that it names."""
    placing: tuple[NDArray[Any], ...] = ()
    """With homes: each slot's place, or nothing if each is its slot; and each block's home."""

    def chunks(self) -> list[Chunk]:
        return [
            (b"DESC", msgspec.msgpack.encode(self.description)),
            (b"SHAP", raw(self.combination_of)),
            (b"GENS", raw(self.generations)),
            (b"FREE", raw(self.free)),
            *((b"ROWS", raw(rows)) for rows in self.rows),
            *((b"PART", raw(array)) for array in self.section_arrays),
            *((b"PLAC", raw(array)) for array in self.placing),
        ]


def raw(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array).view(np.uint8) if array.nbytes else np.empty(0, np.uint8)


def index_type(combinations: int) -> str:
    """Return the narrowest type for the numbers in `combination_of`."""
    return "u1" if combinations < 1 << 8 else "<u2" if combinations < 1 << 16 else "<u4"


def slots_having(
    description: Description, combination_of: NDArray[Any]
) -> list[range | NDArray[np.int64]]:
    """Return, for each table, the slots that have it: a range where they are consecutive."""
    holders: list[list[int]] = [[] for _ in description.tables]
    for number, combination in enumerate(description.combinations, 1):
        for table in combination.tables:
            holders[table].append(number)
    found: dict[tuple[int, ...], range | NDArray[np.int64]] = {}
    for numbers in dict.fromkeys(map(tuple, holders)):
        if len(numbers) == 1:
            hits = combination_of == numbers[0]
        else:
            wanted = np.zeros(len(description.combinations) + 1, bool)
            wanted[list(numbers)] = True
            hits = wanted.take(combination_of)
        first, count = int(hits.argmax()), int(np.count_nonzero(hits))
        together = hits[first : first + count].all()
        found[numbers] = range(first, first + count) if together else np.flatnonzero(hits)
    return [found[tuple(numbers)] for numbers in holders]
