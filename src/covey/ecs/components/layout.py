"""`Layout`: how one packed class lies in memory, and how its values become records.

The functions that make and read its values are written out, with a line for each field. Each takes
about half the time of a loop over the fields, and they run at every spawn and add.
"""

from __future__ import annotations

import dataclasses
import inspect
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covey.ecs.components.fields import Field
from covey.ecs.components.fields.compound import LAYOUT, NestedField, offsets
from covey.ecs.components.fields.numbers import IntField
from covey.errors import CoveyTypeError, suggest
from covey.values.fields import DeclaredField, declared_fields
from covey.values.hints import declared_signature

Record = tuple[Any, ...]


class Source:
    """The values that one function's text names. Their names cannot be those of fields."""

    def __init__(self) -> None:
        self._scope: dict[str, Any] = {"__name__": __name__}

    def name(self, value: object) -> str:
        name = f"_covey_{len(self._scope)}"
        self._scope[name] = value
        return name

    def function(self, name: str, parameters: str, lines: list[str]) -> Any:
        text = "\n    ".join([f"def {name}({parameters}):", *(lines or ["pass"])])
        exec(compile(text, "<packed>", "exec"), self._scope)
        return self._scope.pop(name)

    def store(self, cls: type, field: Field, owner: str, value: str) -> str:
        """The statement that sets a field's slot, past the class's checking `__setattr__`."""
        return f"{self.name(vars(cls)[field.name].__set__)}({owner}, {value})"

    def filling(self, cls: type, fields: Sequence[Field], *, in_place: bool) -> list[str]:
        """The statements that set the fields of `value` from `record`: see `filler`."""
        lines = []
        for place, field in enumerate(fields):
            item = f"record[{place}]"
            if in_place and isinstance(field, NestedField):
                lines.append(f"{self.name(field.layout.fill)}(value.{field.name}, {item})")
                continue
            if field.from_stored is not None:
                item = f"{self.name(field.from_stored)}({item})"
            lines.append(self.store(cls, field, "value", item))
        return lines


def reader(fields: Sequence[Field]) -> Callable[[object], Record]:
    """Return what gives the fields of a value or a handle, as NumPy takes a record."""
    source, items = Source(), ""
    for field in fields:
        item = f"value.{field.name}"
        nested = isinstance(field, NestedField) and source.name(field.layout.record)
        items += f"{nested}({item}), " if nested else f"{item}, "
    read: Callable[[object], Record] = source.function("record", "value", [f"return ({items})"])
    return read


def filler(
    cls: type, fields: Sequence[Field], *, in_place: bool
) -> Callable[[object, Record], None]:
    """Return what sets a free-standing value's fields from a record, which is taken to fit.

    With `in_place` the values nested in it are written to, and otherwise they are made.
    """
    source = Source()
    lines = source.filling(cls, fields, in_place=in_place)
    fill: Callable[[object, Record], None] = source.function("fill", "value, record", lines)
    return fill


def has_initialiser(cls: Any) -> bool:
    """Return whether a class's `__init__` is one that `initialiser` wrote."""
    return getattr(cls.__init__, "__module__", None) == __name__


def initialiser(cls: Any, fields: Sequence[Field], declared: Sequence[DeclaredField]) -> Any:
    """Return an `__init__` that does what the dataclass's does, without a call for each field."""
    original, source = cls.__init__, Source()
    own, *parameters = declared_signature(original).parameters.values()
    by_name = {parameter.name: parameter for parameter in parameters}
    if by_name.keys() != {field.name for field in fields}:  # It has an InitVar, or init=False.
        return original
    given = "".join(f", {name}={name}" for name in by_name)
    lines = [
        # A handle keeps its fields elsewhere.
        f"if {source.name(type)}({own.name}) is not {source.name(cls)}:",
        f"    return {source.name(original)}({own.name}{given})",
    ]
    for field, spec in zip(fields, declared, strict=True):
        name = field.name
        if spec.factory is not None:
            left_out = source.name(by_name[name].default)
            lines.append(f"if {name} is {left_out}: {name} = {source.name(spec.factory)}(None)")
        lines.append(source.store(cls, field, own.name, _fitted(source, field)))
    if hasattr(cls, "__post_init__"):
        lines.append(f"{own.name}.__post_init__()")
    bare = [each.replace(default=each.empty, annotation=each.empty) for each in (own, *parameters)]
    init = source.function("__init__", str(inspect.Signature(bare))[1:-1], lines)
    init.__defaults__, init.__kwdefaults__ = original.__defaults__, original.__kwdefaults__
    init.__qualname__, init.__wrapped__ = original.__qualname__, original
    return init


def _fitted(source: Source, field: Field) -> str:
    """The expression for `field.fit` of the parameter of its name."""
    name = field.name
    fitted = f"{source.name(field.fit)}({name})"
    if field.hint is float or field.hint is bool:
        within = ""
    elif isinstance(field, IntField):
        within = f" and {field.low} <= {name} <= {field.high}"
    else:
        return fitted
    exact = f"{source.name(type)}({name}) is {source.name(field.value_type)}"
    return f"{name} if {exact}{within} else {fitted}"


_packed_ids: set[int] = set()
"""Asked first, because a getattr that fails on a class costs ten times as much."""


class Leaf(NamedTuple):
    """One number in a record, at any depth."""

    name: str
    """As code would reach it: `mass`, `velocity.x`, `colour[0]`."""
    field: Field
    offset: int


class Layout:
    """How one packed class lies in memory. Records are aligned, so they may hold padding."""

    __slots__ = (
        *("set", "cls", "declared", "dtype", "fields"),
        *("fill", "flat", "leaves", "nested", "record", "transfers"),
    )

    def __init__(self, cls: type, fields: tuple[Field, ...]) -> None:
        self.cls = cls
        self.fields = fields
        self.nested = [field for field in fields if isinstance(field, NestedField)]
        self.declared = declared_fields(cls) or []
        """The same fields as the class's body gives them, with their defaults."""
        self.dtype = np.dtype([(field.name, field.dtype) for field in fields], align=True)
        self.leaves = list(_leaves("", zip(fields, offsets(self.dtype), strict=True), 0))
        self.flat = _flat(self.leaves, self.dtype) if any(f.parts for f in fields) else self.dtype
        """The same bytes as `dtype`, with a field for each leaf."""
        self.record = reader(fields)
        """Gives the fields of a value or a handle, as a tuple; a nested value is a tuple too."""
        self.set = filler(cls, fields, in_place=False)
        """Sets an instance's own slots from such a tuple, to new values where they are nested."""
        self.fill = filler(cls, fields, in_place=True) if self.nested else self.set
        """Overwrites a free-standing instance from such a tuple, and those nested in it."""
        self.transfers: Any = None
        """What `storage.pool` wrote for the class. A cache there would keep it alive."""

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        return None, {name: getattr(self, name) for name in self.__slots__} | {"transfers": None}

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        """A notebook's class goes to a sweep's process by value, and is not decorated again."""
        for name, value in state[1].items():
            setattr(self, name, value)
        enrol(self.cls)

    def value(self, record: tuple[Any, ...], cls: type | None = None) -> Any:
        """Return a free-standing instance with these fields, of the class or of a stand-in."""
        value: Any = object.__new__(cls or self.cls)
        self.set(value, record)
        return value

    def copy(self, component: object) -> Any:
        """Return a free-standing copy of a value or a handle."""
        return self.value(self.record(component))

    def places(self) -> dict[str, tuple[Field, int]]:
        """Return each field and each item of a tuple by its name, with its offset."""
        found = {}
        for field, offset in zip(self.fields, offsets(self.dtype), strict=True):
            found[field.name] = field, offset
            if not isinstance(field, NestedField):
                found |= {item.name: (item, offset + place) for item, place in field.parts}
        return found

    def flattened(self, records: NDArray[Any]) -> NDArray[Any]:
        """Return a view of records that has a column for each leaf."""
        return records if self.flat is self.dtype else records.view(self.flat)

    def defaults(self) -> dict[str, Any]:
        """Return the default of each field that has one."""
        pairs = zip(self.fields, self.declared, strict=True)
        return {f.name: f.fit(make(None)) for f, each in pairs if (make := each.maker())}

    def constant_defaults(self) -> dict[str, Any]:
        """Return, as stored, those defaults that no code of the user's makes."""
        found = {}
        for field, spec in zip(self.fields, dataclasses.fields(self.cls), strict=True):
            factory: Any = spec.default_factory
            inner = layout_of(factory)
            if spec.default is not dataclasses.MISSING:
                found[field.name] = field.to_stored(spec.default)
            elif isinstance(factory, Copies) or (inner and inner._is_constant()):
                found[field.name] = field.to_stored(factory())
        return found

    def _is_constant(self) -> bool:
        """Return whether calling the class with no arguments runs no code of the user's."""
        plain = has_initialiser(self.cls) and not hasattr(self.cls, "__post_init__")
        return plain and len(self.constant_defaults()) == len(self.fields)

    def columns(self, given: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
        """Return an array for each field, from a user's data by name and from the defaults."""
        cls, known = self.cls.__name__, [field.name for field in self.fields]
        for name in given.keys() - known:
            raise CoveyTypeError(
                f'{cls} has no field "{name}" (it has {", ".join(known) or "none"}).'
                + suggest(str(name), known)
            )
        values = {**self.defaults(), **given}
        if missing := [name for name in known if name not in values]:
            raise CoveyTypeError(
                f"{cls}.{missing[0]} has no default, so columns() needs {missing[0]}=..."
            )
        return {field.name: field.from_table(values[field.name]) for field in self.fields}


class Copies:
    """The `default_factory` of a field whose default was written as a packed value."""

    def __init__(self, layout: Layout, value: object) -> None:
        self._layout, self._record = layout, layout.record(value)

    def __call__(self) -> Any:
        return self._layout.value(self._record)


def layout_of(cls: object) -> Layout | None:
    """Return the layout of a packed class or of its handles' class; None for anything else."""
    layout: Layout | None = getattr(cls, LAYOUT) if id(cls) in _packed_ids else None
    return layout


def enrol(cls: type) -> None:
    """Make `layout_of` know a class that has a `LAYOUT`, or inherits one."""
    _packed_ids.add(id(cls))
    weakref.finalize(cls, _packed_ids.discard, id(cls)).atexit = False


def _leaves(prefix: str, parts: Iterable[tuple[Field, int]], start: int) -> Iterator[Leaf]:
    for field, offset in parts:
        if field.parts:
            inner = f"{prefix}{field.name}." if isinstance(field, NestedField) else prefix
            yield from _leaves(inner, field.parts, start + offset)
        else:
            yield Leaf(prefix + field.name, field, start + offset)


def _flat(leaves: list[Leaf], dtype: np.dtype[Any]) -> np.dtype[Any]:
    names, fields, places = zip(*leaves, strict=True)
    formats = [field.dtype for field in fields]
    return np.dtype(
        {"names": names, "formats": formats, "offsets": places, "itemsize": dtype.itemsize}
    )
