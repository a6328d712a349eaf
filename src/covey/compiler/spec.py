"""What a system's parameters ask for, in the terms that the compiler and the schedule share."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from covey.core.query.selector import Filter

_EVERYONE = Filter()


class Role(Enum):
    """The kind of thing a parameter receives."""

    COMPONENT = auto()
    ENTITY = auto()
    ENTITY_ID = auto()
    DT = auto()
    RESOURCE = auto()
    WORLD = auto()
    QUERY = auto()
    EVENTS = auto()
    LOOKUP = auto()
    NEAR = auto()
    RNG = auto()
    COMMANDS = auto()


@dataclass(frozen=True)
class Parameter:
    """One annotated parameter of a system."""

    name: str
    role: Role
    classes: tuple[type, ...] = ()
    """The component, resource or event classes named; for a `Query`, its terms."""
    optional: bool = False
    """Whether it was written `T | None`."""
    filter: Filter = _EVERYONE
    """What `Annotated[..., where(...)]` adds to a `Query`, `Lookup` or `Near`."""
    keyword_only: bool = False
