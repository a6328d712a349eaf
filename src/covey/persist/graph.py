"""Values as a file holds them: a flat table of nodes that refer to each other by number.

Nothing nests, so neither a long chain nor a cycle needs recursion to write or read.
"""

from __future__ import annotations

from typing import Annotated, Any, Literal, TypeAlias

import msgspec
from msgspec.msgpack import Ext

Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0, le=(1 << 63) - 1)]
Value: TypeAlias = bool | int | float | str | Ext | tuple[Count] | None
"""A scalar, or the number of a node in a 1-tuple. Bytes are an extension of code 0, since msgspec
cannot check a union of str and bytes."""
Node: TypeAlias = list[Any]
"""A kind's tag or the number of a `NodeType`, then values."""

OWNER, LINGERS = "@entity", "@lingers"
"""A behaviour's state beside its fields."""


class NodeType(msgspec.Struct, forbid_unknown_fields=True):
    """How some nodes stand for one class of the user's or of Covey's."""

    name: str
    version: Count
    role: Literal["object", "enum", "codec", "class"]
    fields: list[str] = []
    """What the values of an "object" node are called."""
    declared: list[str] = []
    """The fields that the class had then, which tells a new field from one that was not set."""
    base: str | None = None
    """The tag of the kind that the class extends, whose parts follow the fields."""


class Graph(msgspec.Struct, forbid_unknown_fields=True):
    forms: list[NodeType]  # Files have it under this key.
    nodes: list[list[Value]]

    def class_name(self, value: Value) -> str | None:
        """Return the name of a value's class, if that has a form."""
        head = self.nodes[value[0]][0] if type(value) is tuple else None
        return self.forms[head].name if type(head) is int else None
