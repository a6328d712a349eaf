"""`Entity` and `EntityId`: whose row it is."""

from __future__ import annotations

from typing import TYPE_CHECKING

from covey.compiler.bindings import Binding
from covey.core.entities.entity import Entity
from covey.core.query.selector import Term
from covey.core.reflect.hints import Mark
from covey.systems.parameters.base import Hint, Parameter

if TYPE_CHECKING:
    from covey.compiler.jit.loop import Loop


class EntityParameter(Parameter):
    annotation = Entity
    instead = "Take an EntityId, and Commands to change the entity"

    @property
    def term(self) -> Term:
        return Entity


class EntityIdParameter(Parameter):
    @classmethod
    def claims(cls, hint: Hint) -> bool:
        return Mark.ENTITY_ID in hint.extras

    @property
    def term(self) -> Term:
        return Mark.ENTITY_ID

    def binding(self) -> Binding:
        return _EntityIdBinding(self.name)


class _EntityIdBinding(Binding):
    def argument(self, loop: Loop, at: int) -> str:
        return loop.entity
