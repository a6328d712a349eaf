"""`@packed`: classes whose values live in NumPy memory, and `columns` to fill them in bulk."""

from __future__ import annotations

import dataclasses
import sys
import typing
import weakref
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey.core.components import methods
from covey.core.components.fields import Field, field_for
from covey.core.errors import CoveyTypeError, CoveyValueError, names, suggest
from covey.core.reflect.fields import declared_fields
from covey.core.reflect.hints import locals_for, nested_classes, own_annotations, resolve

T = TypeVar("T")

_LAYOUT = "__covey_layout__"
_packed_ids: set[int] = set()
"""Asked first, because a getattr that fails on a class costs ten times as much."""


class Layout:
    """How one packed class lies in memory. Records are aligned, so they may hold padding."""

    __slots__ = ("cls", "declared", "dtype", "fields", "fill", "record")

    def __init__(self, cls: type, fields: tuple[Field, ...]) -> None:
        self.cls = cls
        self.fields = fields
        self.declared = declared_fields(cls) or []
        """The same fields as the class's body gives them, with their defaults."""
        self.dtype = np.dtype([(field.name, field.dtype) for field in fields], align=True)
        self.record = methods.reader(fields)
        """Gives the fields of a value or a handle, as a tuple."""
        self.fill = methods.filler(cls, fields)
        """Sets a free-standing instance's fields from such a tuple."""

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """A notebook's class goes to a sweep's process by value, and is not decorated again."""
        for name, value in state[1].items():
            setattr(self, name, value)
        _enrol(self.cls)

    def value(self, record: tuple[Any, ...], cls: type | None = None) -> Any:
        """Return a free-standing instance with these fields, of the class or of a stand-in."""
        value: Any = object.__new__(cls or self.cls)
        self.fill(value, record)
        return value

    def copy(self, component: object) -> Any:
        """Return a free-standing copy of a value or a handle."""
        return self.value(self.record(component))

    def defaults(self) -> dict[str, Any]:
        """Return the default of each field that has one."""
        pairs = zip(self.fields, self.declared, strict=True)
        return {f.name: f.fit(make(None)) for f, each in pairs if (make := each.maker())}


def layout_of(cls: object) -> Layout | None:
    """Return the layout of a packed class or of its handles' class; None for anything else."""
    layout: Layout | None = getattr(cls, _LAYOUT) if id(cls) in _packed_ids else None
    return layout


def _enrol(cls: type) -> None:
    _packed_ids.add(id(cls))
    weakref.finalize(cls, _packed_ids.discard, id(cls)).atexit = False


@dataclass_transform(field_specifiers=(dataclasses.field,))
def packed(cls: type[T]) -> type[T]:
    """Make a dataclass whose values are stored in NumPy memory, where compiled systems reach them.

    Fields are float, int, bool, EntityId, an IntEnum or a NumPy sized scalar. Methods and
    properties are allowed; inheritance is not.
    """
    if not isinstance(cls, type):
        raise CoveyTypeError(f"@packed goes on a class, not on {cls!r}.")
    if cls.__bases__ != (object,):
        raise CoveyTypeError(
            f"Packed class {cls.__name__} cannot inherit from {names(cls.__bases__)}. "
            "Put what is shared in a component of its own, or use a @dataclass."
        )
    has_own_init = "__init__" in vars(cls)
    made: Any = dataclasses.dataclass(slots=True)(cls)
    caller = sys._getframe(1)
    hints = own_annotations(cls)
    fields = []
    for declared in declared_fields(made) or ():
        try:
            written = hints[declared.name]
            scope = locals_for(written, caller) | nested_classes(cls)
            hint = resolve(written, caller.f_globals, scope)
        except Exception as error:
            raise CoveyTypeError(
                f"The type of {cls.__name__}.{declared.name} cannot be resolved ({error}). "
                "Define or import it above the class."
            ) from None
        fields.append(field_for(f"{cls.__name__}.{declared.name}", hint))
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
    setattr(made, _LAYOUT, layout)
    _enrol(made)
    if not has_own_init:
        made.__init__ = methods.initialiser(made, fields, layout.declared)
    made.__setattr__ = _checked_setattr(fields)
    made.__init_subclass__ = classmethod(_allow_only_handles)
    return typing.cast("type[T]", made)


def _checked_setattr(fields: list[Field]) -> Callable[[object, str, Any], None]:
    fits = {field.name: field.fit for field in fields}
    # The commonest case makes no call. A table of each field's own class was 7% slower.
    floats = {field.name for field in fields if field.hint is float}
    store = object.__setattr__

    def __setattr__(self: object, name: str, value: Any) -> None:
        if (type(value) is not float or name not in floats) and name in fits:
            value = fits[name](value)
        store(self, name, value)

    return __setattr__


def _allow_only_handles(cls: type, *, handle: bool = False) -> None:
    if not handle:
        raise CoveyTypeError(
            f"{cls.__name__} cannot inherit from the packed class {names(cls.__bases__)}. "
            "Put the extra fields in a second component."
        )
    _enrol(cls)


class Columns:
    """Arrays of field values for one packed class, as `spawn_many` and `link_many` take them."""

    __slots__ = ("arrays", "layout")

    def __init__(self, layout: Layout, arrays: dict[str, NDArray[Any]]) -> None:
        self.layout = layout
        self.arrays = arrays

    def check_length(
        self, count: int, doing: str = "entities are being spawned", each: str = "entity"
    ) -> None:
        for name, array in self.arrays.items():
            if array.shape not in ((), (count,)):
                found = f"{len(array)} values" if array.ndim == 1 else f"the shape {array.shape}"
                raise CoveyValueError(
                    f"The column for {self.layout.cls.__name__}.{name} has {found}, but "
                    f"{count} {doing}. Give one value for each {each}."
                )

    def taken(self, places: NDArray[Any]) -> Columns:
        """Return the same for some of the rows. A field's one value for all stays as it is."""
        dtype = self.layout.dtype
        some = {n: a[places] if a.ndim > dtype[n].ndim else a for n, a in self.arrays.items()}
        return Columns(self.layout, some)


def columns(cls: type, /, **fields: ArrayLike) -> Columns:
    """Give `spawn_many` or `link_many` packed fields from arrays. The rest take their defaults."""
    layout = layout_of(cls) if isinstance(cls, type) else None
    if layout is None:
        raise CoveyTypeError(f"columns() takes a @packed class, not {cls!r}.")
    known = {field.name: field for field in layout.fields}
    for name in fields.keys() - known.keys():
        _no_such_field(cls, name, list(known))
    values = {**layout.defaults(), **fields}
    if missing := [name for name in known if name not in values]:
        raise CoveyTypeError(
            f"{cls.__name__}.{missing[0]} has no default, so columns() needs {missing[0]}=..."
        )
    return Columns(layout, {name: known[name].from_table(values[name]) for name in known})


def _no_such_field(cls: type, name: str, known: list[str]) -> NoReturn:
    raise CoveyTypeError(
        f'{cls.__name__} has no field "{name}" (it has {", ".join(known) or "none"}).'
        + suggest(name, known)
    )
