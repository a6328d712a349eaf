"""What may be a component, and what it means for a class to match another."""

from __future__ import annotations

import reprlib
from abc import ABCMeta
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from covey.core.errors import CoveyTypeError, CoveyValueError
from covey.core.packed import Columns, layout_of

if TYPE_CHECKING:
    from covey.core.entity import Entity
    from covey.core.subscriptions import Subscription


class SELF:
    """The key under which an entity's dict of object components holds the `Entity` itself."""


class NeverComponent:
    """A base for Covey's own classes that can only be passed as a component by mistake."""

    __slots__ = ()


class Owned:
    """A component that belongs to one entity, and is told when it arrives and leaves.

    These slots are wiring, not state: copies and saves leave them out.
    """

    __slots__ = ("__weakref__", "_bound", "_owner", "_subscriptions")

    _bound: int
    _owner: Entity
    _subscriptions: dict[Subscription, None]

    def _arrive(self) -> None:
        raise NotImplementedError

    def _leave(self) -> None:
        raise NotImplementedError


def owner_of(component: Owned) -> Entity | None:
    """Return the entity that holds this very instance now."""
    owner: Entity | None = getattr(component, "_owner", None)
    return owner if owner is not None and owner.get(type(component)) is component else None


def last_owner(component: Owned) -> Entity | None:
    """Return the entity that holds this instance, or that held it last."""
    return getattr(component, "_owner", None)


def set_owner(component: Owned, entity: Entity) -> None:
    object.__setattr__(component, "_owner", entity)  # It may be a frozen dataclass.


def matches(cls: type, base: type) -> bool:
    """Return whether an instance of `cls` is found when `base` is asked for."""
    if base in cls.__mro__:
        return True
    try:
        return isinstance(base, ABCMeta) and issubclass(cls, base)
    except TypeError:  # A Protocol that cannot be checked at run time.
        return False


def check_class(cls: object, call: str) -> type:
    """Return the component class that `cls` stands for, or raise if it is no class."""
    if not isinstance(cls, type):
        hint = f" Write {type(cls).__name__}." if type(cls).__module__ != "builtins" else ""
        raise CoveyTypeError(f"{call} takes a class, not {reprlib.repr(cls)}.{hint}")
    layout = layout_of(cls)
    return cls if layout is None else layout.cls


def class_of(component: object, role: str = "component") -> type:
    """Return the class that a value is filed under, or raise if the value is a slip."""
    cls = type(component)
    if layout := layout_of(cls):
        return layout.cls
    if isinstance(component, type):
        name = component.__name__
        raise CoveyTypeError(f"{name} is a class, but a {role} is an instance. Write {name}(...).")
    if cls.__module__ == "builtins":
        way_out = "Wrap it in a class of your own."
        if isinstance(component, list | tuple) and role == "component":
            way_out = "To pass several components, unpack it with *."
        shown = "None" if component is None else f"The {cls.__name__} {reprlib.repr(component)}"
        raise CoveyTypeError(f"{shown} cannot be a {role}. {way_out}")
    if isinstance(component, Columns):
        raise CoveyTypeError("columns(...) is for world.spawn_many() alone.")
    if isinstance(component, NeverComponent):
        raise CoveyTypeError(
            f"{component!r} cannot be a {role}. Keep it in a field of a class of your own."
        )
    return cls


def by_class(components: Iterable[object], *, columns: bool = False) -> dict[type, Any]:
    """Check the components of one call, and file them by class, packed ones as their records."""
    values: dict[type, Any] = {}
    for component in components:
        if layout := layout_of(type(component)):
            cls, component = layout.cls, layout.record(component)
        elif columns and isinstance(component, Columns):
            cls = component.layout.cls
        else:
            cls = class_of(component)
        if cls in values:
            raise CoveyValueError(
                f"{cls.__name__} is given twice, but an entity has one component of each class. "
                "Use a subclass or a child entity for the second."
            )
        values[cls] = component
    return values


def check_unowned(values: dict[type, Any], entity: Entity | None) -> None:
    """Refuse a behaviour that is on an entity other than `entity`."""
    for cls, value in values.items():
        if isinstance(value, Owned) and (owner := owner_of(value)) not in (None, entity):
            raise CoveyValueError(
                f"This {cls.__name__} is already on {owner}, and a behaviour has one entity. "
                f"Make another {cls.__name__}, or remove it there first."
            )
