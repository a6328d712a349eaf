"""`@packed`: classes whose values live in NumPy memory, and `columns` to fill them in bulk."""

from __future__ import annotations

import dataclasses
import re
import sys
import typing
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar, dataclass_transform

from numpy.typing import NDArray

from covey.ecs.components.fields import Field, field_for
from covey.ecs.components.fields.compound import LAYOUT
from covey.ecs.components.layout import Copies, Layout, enrol, initialiser, layout_of
from covey.errors import CoveyTypeError, CoveyValueError, NoSuchFieldError, names, suggest
from covey.values.fields import declared_fields
from covey.values.hints import (
    as_written,
    locals_for,
    nested_classes,
    own_annotations,
    resolve,
)

__all__ = ["Columns", "Layout", "columns", "layout_of", "packed"]

T = TypeVar("T")


@dataclass_transform(field_specifiers=(dataclasses.field,))
def packed(cls: type[T]) -> type[T]:
    """Make a dataclass whose values are stored in NumPy memory, where compiled systems reach them.

    Fields are float, int, bool, EntityId, an IntEnum or a NumPy sized scalar, a tuple of those, or
    another packed class. Methods and properties are allowed; inheritance is not.
    """
    if not isinstance(cls, type):
        raise CoveyTypeError(f"@packed goes on a class, not on {cls!r}.")
    if cls.__bases__ != (object,):
        raise CoveyTypeError(
            f"Packed class {cls.__name__} cannot inherit from {names(cls.__bases__)}. "
            "Put what is shared in a component of its own, or use a @dataclass."
        )
    has_own_init = "__init__" in vars(cls)
    caller, hints = sys._getframe(1), own_annotations(cls)
    _copy_packed_defaults(cls, hints)
    made: Any = dataclasses.dataclass(slots=True)(cls)
    fields = [_field(cls, f.name, hints[f.name], caller) for f in declared_fields(made) or ()]
    for name, value in vars(cls).items():
        if (
            name.islower()
            and name[0] != "_"
            and name not in hints
            and type(value) in (int, float, bool)
        ):
            raise CoveyTypeError(
                f"{cls.__name__}.{name} has no type, so it would not be a field. "
                f"Write {name}: {type(value).__name__} = {value!r}, or use ClassVar for a constant."
            )
    layout = Layout(made, tuple(fields))
    layout.defaults()  # Refuses a default that does not fit, at the class and not at first use.
    setattr(made, LAYOUT, layout)
    enrol(made)
    if not has_own_init:
        made.__init__ = initialiser(made, fields, layout.declared)
    made.__setattr__ = _checked_setattr(layout)
    made.__init_subclass__ = classmethod(_allow_only_handles)
    return typing.cast("type[T]", made)


def _copy_packed_defaults(cls: type, hints: dict[str, Any]) -> None:
    """Allow `velocity: Vec = Vec(1, 0)`: a dataclass refuses it, but here no two would share it."""
    for name, hint in hints.items():
        given = vars(cls).get(name)
        spec: Any = (
            given if isinstance(given, dataclasses.Field) else dataclasses.field(default=given)
        )
        layout = layout_of(type(spec.default))
        if layout is not None and not re.search(r"\b(ClassVar|InitVar)\b", str(hint)):
            spec.default_factory, spec.default = Copies(layout, spec.default), dataclasses.MISSING
            setattr(cls, name, spec)


def _field(cls: type, name: str, written: Any, caller: FrameType) -> Field:
    label, fault = f"{cls.__name__}.{name}", None
    try:
        scope = locals_for(written, caller) | nested_classes(cls)
        hint = resolve(written, caller.f_globals, scope)
    except Exception as error:
        hint, fault = None, error
    if fault is None:
        # Where a class is defined again, as in a notebook, its name still means the earlier one.
        named = as_written(written) == cls.__name__ and layout_of(hint) is not None
        itself = named and (hint.__module__, hint.__qualname__) == (
            cls.__module__,
            cls.__qualname__,
        )
    else:
        itself = isinstance(fault, NameError) and fault.name == cls.__name__
    if itself:
        raise CoveyTypeError(
            f"{cls.__name__} cannot contain itself, as {label} would have it: a packed value has "
            "a fixed size. To refer to another, keep its entity's id in an EntityId field."
        )
    if fault is not None:
        raise CoveyTypeError(
            f"The type of {label} cannot be resolved ({fault}). "
            "Define or import it above the class."
        )
    return field_for(label, hint)


def _checked_setattr(layout: Layout) -> Callable[[object, str, Any], None]:
    fields, nested = layout.fields, {field.name for field in layout.nested}
    fits = {field.name: field.fit for field in fields}
    # The commonest case makes no call. A table of each field's own class was 7% slower.
    floats = {field.name for field in fields if field.hint is float}
    store = object.__setattr__

    def __setattr__(self: object, name: str, value: Any) -> None:
        if (type(value) is not float or name not in floats) and name in fits:
            value = fits[name](value)
        try:
            store(self, name, value)
        except AttributeError:
            if hasattr(type(self), name):
                raise
            raise NoSuchFieldError(
                f'{layout.cls.__name__} has no field "{name}".'
                + (suggest(name, fits) or f" Declare it in the class body, as in {name}: float.")
            ) from None

    def with_nested(self: object, name: str, value: Any) -> None:
        # `ship.heading += turn` assigns the part to itself, which must not replace it by a copy.
        if name not in nested or value is not getattr(self, name, dataclasses.MISSING):
            __setattr__(self, name, value)

    return with_nested if nested else __setattr__


def _allow_only_handles(cls: type, *, handle: bool = False) -> None:
    if not handle:
        raise CoveyTypeError(
            f"{cls.__name__} cannot inherit from the packed class {names(cls.__bases__)}. "
            "Put the extra fields in a second component."
        )
    enrol(cls)


class Columns:
    """Arrays of field values for one packed class, as `spawn_many` and `link_many` take them."""

    __slots__ = ("arrays", "layout")

    def __init__(self, layout: Layout, arrays: dict[str, NDArray[Any]]) -> None:
        self.layout = layout
        self.arrays = arrays

    def check_length(
        self, count: int, doing: str = "entities are being spawned", each: str = "entity"
    ) -> None:
        for field in self.layout.fields:
            array = self.arrays[field.name]
            if (rows := field.rows_of(array)) not in ((), (count,)):
                found = f"{len(array)} values" if len(rows) == 1 else f"the shape {array.shape}"
                raise CoveyValueError(
                    f"The column for {field.label} has {found}, but "
                    f"{count} {doing}. Give one value for each {each}."
                )

    def taken(self, places: NDArray[Any]) -> Columns:
        """Return the same for some of the rows. A field's one value for all stays as it is."""
        dtype = self.layout.dtype
        some = {n: a[places] if a.ndim > dtype[n].ndim else a for n, a in self.arrays.items()}
        return Columns(self.layout, some)


def columns(cls: type, /, **fields: object) -> Columns:
    """Give `spawn_many` or `link_many` packed fields from arrays. The rest take their defaults.

    Each field takes an array, or one value for all. As a CSV gives them, a whole float will do for
    an int, and a member's name for an enum. A tuple or a nested class takes a row of numbers for
    each entity, and a nested class also takes `columns(...)`.
    """
    layout = layout_of(cls) if isinstance(cls, type) else None
    if layout is None:
        raise CoveyTypeError(
            f"columns() takes a @packed class, not {cls!r}. For any other, call spawn() in a loop."
        )
    for field in layout.nested:
        given = fields.get(field.name)
        if isinstance(given, Columns):
            if given.layout.cls is not field.hint:
                other = given.layout.cls.__name__
                raise CoveyTypeError(f"{field.label} holds {field.holds}, not columns of {other}.")
            fields[field.name] = given.arrays
    return Columns(layout, layout.columns(fields))
