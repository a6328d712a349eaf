"""The parameters that come from the row: its components, its `Entity` and its `EntityId`."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from covey.compiler.bindings import Binding
from covey.ecs.components.classes import is_built_in
from covey.ecs.components.relation import rules_of
from covey.ecs.entities.entity import Entity
from covey.ecs.query.selector import Maybe, Selector, Term
from covey.ecs.resources import Resources
from covey.ecs.storage import addresses
from covey.errors import SystemDefinitionError
from covey.systems.clock import Time
from covey.systems.parameters.base import Hint, Parameter
from covey.systems.states import States
from covey.values.hints import Mark

if TYPE_CHECKING:
    from covey.compiler.jit.loop import RowLoop

_OF_THE_WORLD: dict[type, str] = {
    Time: "world.time; or take time: Res[Time]",
    States: "world.states",
    Resources: "world.resources",
    random.Random: "world.random; or take rng: Rng",
}
_RACING = (
    "this parallel system also has a Lookup of the class, so the result would depend on which "
    "thread came first. Read a second class, use Near or Commands, or remove parallel=True."
)


class ComponentParameter(Parameter):
    may_be_none = True

    @classmethod
    def claims(cls, hint: Hint) -> bool:
        return True

    @classmethod
    def read(cls, hint: Hint) -> tuple[Any, ...]:
        named = hint.cls
        if (
            named is None
            or is_built_in(named)
            or (hint.args and named.__module__ == "collections.abc")
        ):
            raise SystemDefinitionError(_not_a_component(hint.bare))
        if way := _OF_THE_WORLD.get(named):
            raise SystemDefinitionError(
                f"{named.__name__} is not a component. Take world: World, and use {way}."
            )
        if rules_of(named):
            name = named.__name__
            raise SystemDefinitionError(
                f"{name} is a relation, not a component. Take Links[{name}] to read its links, "
                f"and select by it with @where(having=[{name}])."
            )
        return (named,)

    @property
    def term(self) -> Term:
        cls: type = self.classes[0]
        return Maybe(cls) if self.optional else cls

    def objection(self) -> str | None:
        reason = super().objection()
        return reason and f"{reason} If it only selects entities, use @where(having=[...])."

    def binding(self) -> Binding:
        return _ComponentBinding(self)


class _ComponentBinding(Binding):
    """Its cells: the pool's, and the mask of those who have an optional one."""

    width = addresses.POOL_WIDTH + 1

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter.name, parameter.classes, parameter.optional)
        self._store = parameter.context.store

    def cells(self) -> Sequence[int]:
        store, cls = self._store, self.classes[0]
        pool = addresses.of_pool(store, cls)
        return *pool, addresses.of_mask(store, Selector((cls,))) if self.optional else 0

    def argument(self, loop: RowLoop, at: int) -> str:
        from covey.compiler.parameters.component import argument

        cls = self.classes[0]
        racing = loop.build.parallel and any(
            other.reads_any_row and cls in other.classes for other in loop.bindings
        )
        return argument(loop, at, self, loop.build.record(cls, _RACING if racing else ""))


def _not_a_component(hint: Any) -> str:
    if hint is float:
        return "float is not a component. For the seconds in this step, write dt: Dt."
    if hint is int:
        return "int is not a component. For the entity's id, annotate it EntityId."
    shown = hint.__name__ if isinstance(hint, type) else hint
    return (
        f"{shown} is not a component class. A parameter takes one class, or one class | None; "
        "keep settings in a resource, and ask for Res[TheirClass]."
    )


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
    def argument(self, loop: RowLoop, at: int) -> str:
        return loop.entity
