"""Every kind of parameter."""

from typing import TypeVar

from covey.systems.parameters.base import Parameter
from covey.systems.parameters.component import (
    ComponentParameter,
    EntityIdParameter,
    EntityParameter,
)
from covey.systems.parameters.links import LinksParameter
from covey.systems.parameters.live_near import LiveNearParameter
from covey.systems.parameters.lookup import LookupParameter
from covey.systems.parameters.near import NearParameter
from covey.systems.parameters.resource import ResourceParameter
from covey.systems.parameters.rng import RngParameter
from covey.systems.parameters.space import SpaceParameter
from covey.systems.parameters.time import DtParameter, TimeParameter
from covey.systems.parameters.world import (
    CommandsParameter,
    EventsParameter,
    QueryParameter,
    WorldParameter,
)

KINDS: list[type[Parameter]] = [
    DtParameter,
    EntityIdParameter,
    SpaceParameter,
    TimeParameter,
    ResourceParameter,
    WorldParameter,
    EntityParameter,
    RngParameter,
    CommandsParameter,
    QueryParameter,
    EventsParameter,
    LookupParameter,
    LinksParameter,
    NearParameter,
    LiveNearParameter,
    ComponentParameter,
]
"""The first that claims an annotation has it. A component claims whatever is left."""

P = TypeVar("P", bound=type[Parameter])


def register(kind: P) -> P:
    """Add a kind that a higher layer defines."""
    KINDS.insert(0, kind)
    return kind
