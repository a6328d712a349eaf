"""What may be a component, and what it means for a class to match another."""

from __future__ import annotations

import reprlib
import typing
from abc import ABCMeta
from collections.abc import Iterable
from enum import Enum
from types import UnionType
from typing import Any

from covey.ecs.components.packed import Columns, layout_of
from covey.ecs.components.relation import is_mark, not_a_component, rules_of
from covey.errors import CoveyTypeError, CoveyValueError
from covey.values.columns import for_each
from covey.values.introspection import HEAP_TYPE

_CLASSES = (type, type(typing.SupportsAbs[int]))

SCHEMA = "__covey_schema__"
"""The attribute in which `covey.persist.schema` leaves what it was told of a class."""


class SELF:
    """The key under which an entity's dict of object components holds the `Entity` itself."""


class NeverComponent:
    """A base for Covey's own classes that can only be passed as a component by mistake."""

    __slots__ = ()


class Owned:
    """A component that belongs to one entity, and is told when it arrives and leaves.

    These slots are wiring, not state: copies and saves leave them out. Their prefix keeps them
    clear of a subclass's own `_owner` or `_subscriptions`.
    """

    __slots__ = ("__weakref__", "_covey_bound", "_covey_owner", "_covey_subscriptions")
    __covey_wiring__ = True

    def _covey_arrive(self) -> None:
        raise NotImplementedError

    def _covey_leave(self) -> None:
        raise NotImplementedError


def wiring(component: Owned, slot: str) -> Any:
    """Return what one of Covey's slots holds, or None, asking no `__getattr__` of the user's."""
    try:
        return object.__getattribute__(component, slot)
    except AttributeError:
        return None


def owner_of(component: Owned) -> Any:
    """Return the entity that holds this very instance now."""
    owner = wiring(component, "_covey_owner")
    return owner if owner is not None and owner.get(type(component)) is component else None


def last_owner(component: Owned) -> Any:
    """Return the entity that holds this instance, or that held it last."""
    return wiring(component, "_covey_owner")


def set_owner(component: Owned, entity: object) -> None:
    object.__setattr__(component, "_covey_owner", entity)  # It may be a frozen dataclass.


def set_owners(components: Iterable[Owned], entities: Iterable[object]) -> None:
    for_each(vars(Owned)["_covey_owner"].__set__, components, entities)


def matches(cls: type, base: type) -> bool:
    """Return whether an instance of `cls` is found when `base` is asked for."""
    if is_mark(cls):
        return cls is base
    if base in cls.__mro__:
        return True
    try:
        return isinstance(base, ABCMeta) and issubclass(cls, base)
    except TypeError:  # A Protocol that cannot be checked at run time.
        return False


def matches_nothing(base: type) -> bool:
    """Return whether `base` is a Protocol that can match only its subclasses, and has none."""
    try:
        issubclass(SELF, base)
    except TypeError:
        return not type.__subclasses__(base)
    return False


def is_built_in(cls: type) -> bool:
    """Return whether a class is Python's own. One defined by `exec` may claim the same module."""
    return cls.__module__ == "builtins" and not cls.__flags__ & HEAP_TYPE


def class_behind(hint: object) -> type | None:
    """Return a class itself, `Box` for `Box[int]`, and None for any other annotation or value."""
    origin = typing.get_origin(hint)
    cls = hint if origin is None else origin
    if not isinstance(cls, type) or cls.__module__ == "typing" or cls is UnionType:
        return None
    return cls


def check_class(cls: object, call: str) -> type:
    """Return the component class that `cls` stands for, or raise if it is no class."""
    found = class_behind(cls)
    if found is None:
        kind = type(cls)
        is_value = not is_built_in(kind) and class_behind(kind) and not isinstance(cls, type)
        hint = f" Write {kind.__name__}." if is_value else ""
        if isinstance(cls, Enum) and call in ("on()", "@on"):
            hint = " For a state, handle Entered or Exited, or give a system when=."
        elif isinstance(cls, list | tuple | set):
            hint = " Write the class, or each of several, without the brackets."
        raise CoveyTypeError(f"{call} takes a class, not {reprlib.repr(cls)}.{hint}")
    layout = layout_of(found)
    return found if layout is None else layout.cls


def check_instance(value: Any, role: str) -> None:
    """Refuse a class, or a generic one with its arguments, where an instance is due."""
    if isinstance(value, _CLASSES):
        name = value.__name__
        raise CoveyTypeError(f"{name} is a class, but {role} is an instance. Write {name}(...).")


def class_of(component: object, role: str = "component") -> type:
    """Return the class that a value is filed under, or raise if the value is a slip."""
    cls = type(component)
    if layout := layout_of(cls):
        return layout.cls
    check_instance(component, f"a {role}")
    if is_built_in(cls):
        way_out = "Wrap it in a class of your own."
        if isinstance(component, list | tuple) and role == "component":
            way_out = "To pass several components, unpack it with *."
        shown = "None" if component is None else f"The {cls.__name__} {reprlib.repr(component)}"
        raise CoveyTypeError(f"{shown} cannot be a {role}. {way_out}")
    if isinstance(component, Columns):
        raise CoveyTypeError("columns(...) is for world.spawn_many() and world.link_many() alone.")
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
        if rules_of(cls):
            raise not_a_component(cls, "Write entity.link({R}(...), target).")
        if cls in values:
            raise CoveyValueError(
                f"{cls.__name__} is given twice, but an entity has one component of each class. "
                "Use a subclass or a child entity for the second."
            )
        values[cls] = component
    return values


def check_unowned(values: dict[type, Any], entity: object) -> None:
    """Refuse a behaviour that is on an entity other than `entity`."""
    for cls, value in values.items():
        if isinstance(value, Owned) and (owner := owner_of(value)) not in (None, entity):
            raise CoveyValueError(
                f"This {cls.__name__} is already on {owner}, and a behaviour has one entity. "
                f"Make another {cls.__name__}, or remove it there first."
            )


def saved_name(cls: type) -> str:
    """Return the name that a class goes by in files, which a schema keeps through a renaming."""
    given = getattr(vars(cls).get(SCHEMA), "name", None)
    return given or cls.__qualname__.rpartition("<locals>.")[2]
