"""`World`: the world itself."""

from __future__ import annotations

from covey.core.base import WorldBase
from covey.systems.parameters.base import Hint, Parameter


class WorldParameter(Parameter):
    instead = "Take Commands to change the world, and Lookup[T] or Res[T] to read it"

    @classmethod
    def claims(cls, hint: Hint) -> bool:
        return hint.cls is not None and issubclass(hint.cls, WorldBase)

    def value(self, dt: float) -> object:
        return self.context.store.world
