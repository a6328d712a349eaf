"""`@relation`: classes whose values sit on a link between two entities, and not on one entity."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, overload

from covey.ecs.components.packed import packed
from covey.errors import CoveyTypeError, CoveyValueError

T = TypeVar("T")

_RULES = "__covey_relation__"
_MARK = "__covey_mark__"
_marks: weakref.WeakKeyDictionary[type, type] = weakref.WeakKeyDictionary()


class Rules(NamedTuple):
    exclusive: bool
    symmetric: bool
    acyclic: bool
    cascade: bool


@overload
def relation(cls: type[T], /) -> type[T]: ...
@overload
def relation(
    *,
    exclusive: bool = False,
    symmetric: bool = False,
    acyclic: bool = False,
    cascade: bool = False,
) -> Callable[[type[T]], type[T]]: ...
def relation(
    cls: Any = None,
    /,
    *,
    exclusive: bool = False,
    symmetric: bool = False,
    acyclic: bool = False,
    cascade: bool = False,
) -> Any:
    """Mark a class, packed or not, as a kind of link: see `Entity.link`.

    `exclusive`: a new target replaces the old. `symmetric`: one link and one value, seen from both
    ends. `acyclic`: a cycle is refused. `cascade`: a source dies or is despawned with its target.
    """
    rules = Rules(exclusive, symmetric, acyclic, cascade)
    for name, value in rules._asdict().items():
        if not isinstance(value, bool):
            raise CoveyTypeError(f"@relation takes {name}=True or False, not {value!r}.")
    if symmetric and acyclic:
        raise CoveyValueError(
            "A symmetric link leads both ways, so each would be a cycle. "
            "Leave out symmetric or acyclic."
        )

    def decorate(cls: type[T]) -> type[T]:
        if not isinstance(cls, type):
            raise CoveyTypeError(
                f"@relation goes on a class, not on {cls!r}. Give its options by name."
            )
        if hasattr(cls, "_covey_owner"):
            raise CoveyTypeError(
                f"{cls.__name__} is a behaviour, which lives on one entity, so it cannot be a "
                "relation. Make the link a class of its own."
            )
        setattr(cls, _RULES, rules)
        return cls

    return decorate if cls is None else decorate(cls)


def rules_of(cls: type) -> Rules | None:
    """Return the rules of a relation, and None for any other class. They are not inherited."""
    rules: Rules | None = cls.__dict__.get(_RULES)
    return rules


def in_shapes(cls: type) -> type:
    """Return what stands for a class in shapes: itself, or for a relation its mark.

    A mark is a packed tag, on each entity that is the source of such a link. It matches no class
    but itself, so it is never taken for a component.
    """
    if _RULES not in cls.__dict__:
        return cls
    if cls not in _marks:
        _marks[cls] = packed(type(f"_{cls.__name__}_mark", (), {_MARK: True}))
    return _marks[cls]


def is_mark(cls: type) -> bool:
    return _MARK in cls.__dict__


def not_a_component(cls: type, way_out: str) -> CoveyTypeError:
    """Return the error for a relation where a component is due. {R} stands for its name."""
    name = cls.__name__
    return CoveyTypeError(f"{name} is a relation, not a component. {way_out.format(R=name)}")
