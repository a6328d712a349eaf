"""`Res[T]`: the world's resource of a class, or None for `Res[T] | None` where there is none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from covey.compiler.bindings import Binding
from covey.core.components.packed import layout_of
from covey.core.reflect.hints import Mark
from covey.core.reflect.introspection import is_named_tuple
from covey.core.storage.addresses import address
from covey.systems.parameters.base import Hint, Parameter, one_class
from covey.systems.parameters.resource_types import ABSENT, ResourceType, flatten

if TYPE_CHECKING:
    from covey.compiler.jit.loop import Loop


class ResourceParameter(Parameter):
    may_be_none = True

    @classmethod
    def claims(cls, hint: Hint) -> bool:
        return Mark.RESOURCE in hint.extras

    @classmethod
    def read(cls, hint: Hint) -> tuple[Any, ...]:
        return (one_class("Res", (hint.bare,)),)

    def value(self, dt: float) -> object:
        found: object = self.context.resources.find(self.classes[0])
        if found is None and not self.optional:
            raise self.context.resources.missing(self.classes[0])
        return found

    def objection(self) -> str | None:
        cls = self.classes[0]
        if layout_of(cls) or is_named_tuple(cls):
            return None
        return (
            f'"{self.name}" is an ordinary object, which compiled code cannot use. Mark '
            f"{cls.__name__} @packed or make it a NamedTuple of numbers and arrays."
        )

    def binding(self) -> Binding:
        return _ResourceBinding(self)


class _ResourceBinding(Binding):
    """A `NamedTuple`'s numbers go into the cells. A packed value is copied in, and back if changed.

    The resource is looked at before each run, so replacing it needs no new compile unless the
    types in it change.
    """

    every_run = True
    varies = True

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter.name, (), parameter.optional)
        self._table, self._cls = parameter.context.resources, parameter.classes[0]
        self._value: Any = None
        self._cells: list[int] = []
        self._has_arrays = False
        self._layout = layout_of(self._cls)
        self._type = ABSENT
        if self._layout:
            self._type = ResourceType("packed", self._cls)
            # Two parameters of one class must see each other's writes.
            key, record = (ResourceParameter, self._cls), np.zeros(1, self._layout.dtype)
            self._record = parameter.context.shared.setdefault(key, record)
            self._cells, self.width = [address(self._record)], 1

    def is_known(self) -> bool:
        return bool(self._layout) or self._table.find(self._cls) is not None

    def inspect(self) -> ResourceType:
        """Fetch the resource and return its type, which is what the kernel is compiled for."""
        value = self._table.find(self._cls)
        if self._layout:
            self._value = value
            return self._type
        if value is None:
            if not self.optional:
                raise self._table.missing(self._cls)
            self._type, self._cells, self.width = ABSENT, [], 0
        elif value is not self._value or self._has_arrays:  # An array can change its own shape.
            cells: list[int] = []
            self._type = flatten(value, type(value).__name__, cells)
            self._cells, self.width = cells, len(cells)
            self._has_arrays = any(part.kind == "array" for part in self._type.parts())
        self._value = value
        return self._type

    def require(self) -> None:
        if self._value is None and not self.optional:
            raise self._table.missing(self._cls)

    def cells(self) -> Sequence[int]:
        if self._layout:
            if self._value is None:
                return (0,)
            self._record[0] = self._layout.record(self._value)
            self._before = self._record.tobytes()
        return self._cells

    def finish(self) -> None:
        if self._layout and self._value is not None and self._record.tobytes() != self._before:
            for field, item in zip(self._layout.fields, self._record.item(0), strict=True):
                setattr(self._value, field.name, item)

    def argument(self, loop: Loop, at: int) -> str:
        from covey.systems.parameters.jit.resource import reader

        name = self.name
        kind, lower = reader(loop, self._type, self.optional, loop.why_readonly(name))
        read = loop.step(f"{name}_read", kind, lower)
        loop.before.append(f"{name}_value = {read}({loop.cells(at)})")
        return f"{name}_value"

    def brings(self) -> Sequence[type]:
        found = [part.of for part in self._type.parts() if isinstance(part.of, type)]
        return [cls for cls in found if cls is not tuple]

    def identity(self, classes: list[type]) -> object:
        parts = [
            (part.kind, str(getattr(part.of, "descr", part.of is tuple)), len(part.items), part[3:])
            for part in self._type.parts()
        ]
        return super().identity(classes), parts
