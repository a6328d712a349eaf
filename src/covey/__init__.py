"""Covey: an entity-component-system library for games and simulations."""

from covey.behaviours.behaviour import Behaviour, on
from covey.behaviours.dying import Die, Dying
from covey.compiler.marker import compiled
from covey.core.entity import Entity
from covey.core.errors import (
    CompileError,
    CoveyError,
    DeadEntityError,
    FormatError,
    MissingComponentError,
    SystemDefinitionError,
)
from covey.core.hints import Dt, EntityId, Res, Transient
from covey.core.packed import columns, packed
from covey.core.properties import Property
from covey.core.query import Query
from covey.core.rng import Rng
from covey.core.selector import optional
from covey.core.signals import Signal
from covey.core.subscriptions import Subscription
from covey.systems.commands import Commands
from covey.systems.inbox import Events
from covey.systems.lookup import Lookup
from covey.systems.near import Near
from covey.systems.where import where
from covey.world import World

__all__ = [
    "Behaviour",
    "Commands",
    "CompileError",
    "CoveyError",
    "DeadEntityError",
    "Die",
    "Dt",
    "Dying",
    "Entity",
    "EntityId",
    "Events",
    "FormatError",
    "Lookup",
    "MissingComponentError",
    "Near",
    "Property",
    "Query",
    "Res",
    "Rng",
    "Signal",
    "Subscription",
    "SystemDefinitionError",
    "Transient",
    "World",
    "columns",
    "compiled",
    "on",
    "optional",
    "packed",
    "where",
]
