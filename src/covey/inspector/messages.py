"""Everything that the page may ask. A request is decoded into one of these, or refused.

Ids travel as decimal strings, since JavaScript's numbers cannot hold every int64.
"""

from __future__ import annotations

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

Id = Annotated[str, Meta(pattern=r"\A[0-9]{1,19}\Z")]
Offset = Annotated[int, Meta(ge=0, le=2**31)]
Path = tuple[str, ...]
"""The keys that lead to a value: a component, property or resource, then members within it."""


class Message(Struct, tag_field="ask", tag=str.lower, forbid_unknown_fields=True, frozen=True):
    patience: ClassVar[float] = 2.0
    """Seconds to wait for the world's thread. The page repeats a question, but not an order."""


class Order(Message, frozen=True):
    patience: ClassVar[float] = 20.0


class Status(Message, frozen=True):
    pass


class Presence(Message, frozen=True):
    """From a page that is out of view, and so asks nothing else; or from one that is closing."""

    open: bool


class Search(Message, frozen=True):
    text: Annotated[str, Meta(max_length=200)] = ""
    component: str = ""


class Entities(Search, frozen=True):
    offset: Offset = 0
    open: dict[Id, Offset] = {}
    """The entities whose children are shown, each with the first child to show."""


class Map(Search, frozen=True):
    source: str = ""
    box: tuple[float, float, float, float] | None = None
    selected: Id | None = None
    plane: Literal["xy", "xz", "yz"] = "xy"
    """The axes to show of a position that has three."""
    colour: str | None = None
    """A field, by its name in the menu. As for the next two, "" is none, and None the likeliest."""
    background: str | None = None
    relation: str | None = None


class Report(Message, frozen=True):
    pass


class Details(Message, frozen=True):
    id: Id | None = None
    """An entity, or None for the resources."""
    flipped: frozenset[Path] = frozenset()
    """The values that the user has unfolded, or folded."""


class Edit(Order, frozen=True):
    path: Annotated[Path, Meta(min_length=1)]
    text: str
    id: Id | None = None


class Switch(Order, frozen=True):
    id: Id
    component: str
    on: bool


class Despawn(Order, frozen=True):
    id: Id


class Pause(Order, frozen=True):
    paused: bool


class Step(Order, frozen=True):
    pass


class Snapshot(Order, frozen=True):
    pass


class Rewind(Order, frozen=True):
    number: int


class Forget(Order, frozen=True):
    number: int


class Restart(Order, frozen=True):
    settings: dict[str, str] = {}
    """The texts of those that the user has changed."""
    seed: Annotated[str, Meta(max_length=100)] | None = None


class Pace(Order, frozen=True):
    rate: Annotated[float, Meta(ge=0)] | None
    """The most steps a second. None or 0 is no limit."""


Question = Status | Presence | Entities | Map | Report | Details
Change = Edit | Switch | Despawn | Restart
Request = Question | Change | Pause | Pace | Step | Snapshot | Rewind | Forget
