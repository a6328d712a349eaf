"""Writes the functions that make and read a packed class's values, with a line for each field.

Each takes about half the time of a loop over the fields, and they run at every spawn and add.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from covey.core.components.fields import Field
from covey.core.components.fields.compound import NestedField
from covey.core.components.fields.numbers import IntField
from covey.core.reflect.fields import DeclaredField
from covey.core.reflect.hints import declared_signature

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
