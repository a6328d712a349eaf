"""Covey: an entity-component-system library for games and simulations."""

import importlib
import typing

from covey.behaviours.behaviour import Behaviour, on
from covey.behaviours.dying import Die, Dying
from covey.compiler.marker import compiled
from covey.ecs.components.packed import columns, packed
from covey.ecs.components.relation import relation
from covey.ecs.entities.entity import Entity
from covey.ecs.entities.properties import Property
from covey.ecs.events.signals import Signal
from covey.ecs.events.subscriptions import Subscription
from covey.ecs.query.query import Query
from covey.ecs.query.selector import optional
from covey.ecs.relations.hierarchy import ChildOf
from covey.ecs.resources import Resources
from covey.errors import (
    CompileError,
    CoveyError,
    DeadEntityError,
    DivergenceError,
    FormatError,
    MissingComponentError,
    SystemDefinitionError,
    UnsavableError,
)
from covey.maths.rng import Rng
from covey.spatial.space import Space
from covey.systems.clock import Time
from covey.systems.commands import Commands
from covey.systems.parameters.links import Links
from covey.systems.parameters.live_near import LiveNear
from covey.systems.parameters.lookup import Lookup
from covey.systems.parameters.near import Near
from covey.systems.parameters.world import Events
from covey.systems.signature import where
from covey.systems.states import During, Entered, Exited
from covey.systems.timers import Timer
from covey.values.hints import Dt, EntityId, Res, Transient
from covey.world import World

if typing.TYPE_CHECKING:
    from covey import math as math
    from covey import persist as persist
    from covey.persist.checksums import checksum
    from covey.persist.saves import load, save
    from covey.persist.snapshots import restore, snapshot
    from covey.persist.state import Restored
else:
    # Imported at first use: a program that never saves does not wait for msgspec and the codec.
    _SAVING = {
        "Restored": "state",
        "checksum": "checksums",
        "load": "saves",
        "restore": "snapshots",
        "save": "saves",
        "snapshot": "snapshots",
    }

    def __getattr__(name):
        if name in ("math", "persist"):
            return importlib.import_module(f"covey.{name}")
        if name not in _SAVING:
            raise AttributeError(f"module 'covey' has no attribute {name!r}")
        module = importlib.import_module(f"covey.persist.{_SAVING[name]}")
        return globals().setdefault(name, getattr(module, name))

    def __dir__():
        return sorted({*globals(), *_SAVING})


__all__ = [
    "Behaviour",
    "ChildOf",
    "Commands",
    "CompileError",
    "CoveyError",
    "DeadEntityError",
    "Die",
    "DivergenceError",
    "Dt",
    "During",
    "Dying",
    "Entered",
    "Entity",
    "EntityId",
    "Events",
    "Exited",
    "FormatError",
    "Links",
    "LiveNear",
    "Lookup",
    "MissingComponentError",
    "Near",
    "Property",
    "Query",
    "Res",
    "Resources",
    "Restored",
    "Rng",
    "Signal",
    "Space",
    "Subscription",
    "SystemDefinitionError",
    "Time",
    "Timer",
    "Transient",
    "UnsavableError",
    "World",
    "checksum",
    "columns",
    "compiled",
    "load",
    "on",
    "optional",
    "packed",
    "relation",
    "restore",
    "save",
    "snapshot",
    "where",
]
