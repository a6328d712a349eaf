"""What a query asks for, apart from any world: its terms and its filter."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar, cast

from covey.ecs.components.classes import NeverComponent, check_class, is_built_in, matches
from covey.ecs.components.packed import layout_of
from covey.ecs.components.relation import in_shapes, not_a_component, rules_of
from covey.ecs.entities.entity import Entity
from covey.ecs.storage.shapes import Pick, Shape
from covey.errors import CoveyTypeError, CoveyValueError, names
from covey.values.hints import Mark, unwrap

T = TypeVar("T")


class Maybe(NamedTuple):
    """A term that gives None where the component is absent."""

    cls: type


Term = type | Maybe | Mark
"""A component class, a `Maybe`, `Entity`, or `Mark.ENTITY_ID`."""


def required_form(term: Term) -> type | Mark:
    """Return `T` for `optional(T)`, and any other term as it is."""
    return term.cls if isinstance(term, Maybe) else term


def optional(cls: Callable[..., T]) -> Callable[..., T | None]:
    """Make a query term that gives None, and does not skip the entity, where `cls` is absent."""
    return cast("Callable[..., T | None]", Maybe(component_class(cls, "optional()")))


def component_class(cls: object, call: str) -> type:
    """Return `cls` if entities can have it, or raise."""
    checked = filter_class(cls, call)
    if rules_of(checked):
        raise not_a_component(
            checked,
            "Select by it with .having({R}) or .linked({R}, target), read it with Links[{R}] or "
            "entity[{R}, target], and drop it with unlink.",
        )
    return checked


def filter_class(cls: object, call: str) -> type:
    """Do as `component_class`, but take a relation too."""
    if isinstance(cls, Maybe):
        name = cls.cls.__name__
        raise CoveyTypeError(f"{call} takes a class, not optional({name}). Write {name}.")
    checked = check_class(cls, call)
    if NeverComponent in checked.__mro__ or (is_built_in(checked) and checked is not object):
        raise CoveyTypeError(f"{call} takes a component class, and {checked.__name__} is not one.")
    return checked


def as_term(written: object, call: str = "query()") -> Term:
    """Return the term for a class, `optional(T)`, `T | None`, `Entity` or `EntityId`."""
    if isinstance(written, Maybe):
        return written
    bare, extras, is_optional = unwrap(written)
    if Mark.ENTITY_ID in extras:
        return Mark.ENTITY_ID
    if Mark.RESOURCE in extras:
        raise CoveyTypeError(f"{call} takes components, and a Res is not one. Ask for it apart.")
    if bare is Entity:
        return Entity
    cls = component_class(bare, call)
    return Maybe(cls) if is_optional else cls


class Filter(NamedTuple):
    """Conditions on an entity that add nothing to its row."""

    having: tuple[type, ...] = ()
    without: tuple[type, ...] = ()
    any_of: tuple[tuple[type, ...], ...] = ()
    """Groups, each of which must be met by at least one of its classes."""

    def narrowed(self, other: Filter) -> Filter:
        return Filter(
            self.having + other.having, self.without + other.without, self.any_of + other.any_of
        )

    def classes(self) -> tuple[type, ...]:
        return (*self.having, *self.without, *(cls for group in self.any_of for cls in group))


def filter_of(
    having: Iterable[Any] = (), without: Iterable[Any] = (), any_of: Iterable[Any] | None = None
) -> Filter:
    """Return the filter for classes as a user gave them, checked."""
    group = tuple(filter_class(cls, "any_of") for cls in any_of or ())
    if any_of is not None and not group:
        raise CoveyValueError("any_of needs at least one class: with none, nothing could match.")
    return Filter(
        tuple(filter_class(cls, "having") for cls in having),
        tuple(filter_class(cls, "without") for cls in without),
        (group,) if group else (),
    )


class Selector(NamedTuple):
    """Terms and a filter. Equal selectors share their indexes within a world."""

    terms: tuple[Term, ...]
    filter: Filter = Filter()

    def pick(self, shape: Shape) -> Pick | None:
        active = shape.active
        chosen: list[object] = []
        for term in self.terms:
            if isinstance(term, Maybe):
                chosen.append(active(term.cls))
            elif isinstance(term, Mark) or term is Entity:
                chosen.append(term)
            elif (cls := active(term)) is not None:
                chosen.append(cls)
            else:
                return None
        having, without, any_of = self.filter
        if having and any(active(in_shapes(cls)) is None for cls in having):
            return None
        if without and any(active(in_shapes(cls)) is not None for cls in without):
            return None
        if any_of and any(all(active(in_shapes(cls)) is None for cls in group) for group in any_of):
            return None
        return tuple(chosen)

    def contradiction(self) -> tuple[type, ...]:
        """Return classes of which a row needs one while `without` bars them all, if there are."""
        having, without, any_of = self.filter
        for group in (*((cls,) for cls in self.required() + having), *any_of):
            if all(any(matches(cls, barred) for barred in without) for cls in group):
                return group
        return ()

    def required(self) -> tuple[type, ...]:
        """Return the component classes among the terms that a row cannot lack."""
        return tuple(term for term in self.terms if isinstance(term, type) and term is not Entity)

    def needed(self) -> tuple[type, ...]:
        return self.required() + tuple(map(in_shapes, self.filter.having))

    def decisive(self) -> Selector:
        """Return this selector without the terms that cannot make a row start or stop matching."""
        return Selector(self.required(), self.filter)

    def needs_objects(self) -> bool:
        """Return whether every entity that matches has an object component."""
        return not all(map(layout_of, self.needed()))

    def __str__(self) -> str:
        terms = [
            f"optional({term.cls.__name__})"
            if isinstance(term, Maybe)
            else term.value
            if isinstance(term, Mark)
            else term.__name__
            for term in self.terms
        ]
        having, without, any_of = self.filter
        calls = [("having", having), ("without", without), *(("any_of", g) for g in any_of)]
        return f"query({', '.join(terms)})" + "".join(
            f".{call}({names(classes)})" for call, classes in calls if classes
        )
