"""`Res[T]`: the world's resource of a class, or None for `Res[T] | None` where there is none."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from covey.compiler.bindings import Binding
from covey.compiler.constants import is_frozen_dataclass
from covey.compiler.diagnostics import about_coveys
from covey.compiler.values import ABSENT, ValueType, flatten
from covey.ecs.components.packed import layout_of
from covey.ecs.storage.addresses import address
from covey.host.memory import ArrayHeaders
from covey.systems.parameters.base import Hint, Parameter, one_class
from covey.values.hints import Mark
from covey.values.introspection import is_named_tuple

if TYPE_CHECKING:
    from covey.compiler.jit.loop import RowLoop

_UNREAD = object()


class ResourceParameter(Parameter):
    may_be_none = True

    @classmethod
    def claims(cls, hint: Hint) -> bool:
        return Mark.RESOURCE in hint.extras

    @classmethod
    def read(cls, hint: Hint) -> tuple[Any, ...]:
        return (one_class("Res", (hint.bare,)),)

    def value(self, dt: float) -> object:
        found: object = self.context.resources.find(self.classes[0], not self.optional)
        if found is None and not self.optional:
            raise self.context.resources.missing(self.classes[0])
        return found

    def objection(self) -> str | None:
        cls = self.classes[0]
        if layout_of(cls) or is_named_tuple(cls) or is_frozen_dataclass(cls):
            return None
        return about_coveys(cls) or (
            f'"{self.name}" is an ordinary object, which compiled code cannot use. Mark '
            f"{cls.__name__} @packed, or make it a frozen dataclass or a NamedTuple."
        )

    def binding(self) -> Binding:
        return (_PackedBinding if layout_of(self.classes[0]) else _TupleBinding)(self)


class _ResourceBinding(Binding):
    """The resource is fetched before each run, and compiled for again only if its types change."""

    varies = True

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter.name, (), parameter.optional)
        self._table, self._cls = parameter.context.resources, parameter.classes[0]
        self._value: Any = None
        self._type = ABSENT

    def require(self) -> None:
        if self._value is None and not self.optional:
            raise self._table.missing(self._cls)

    def argument(self, loop: RowLoop, at: int) -> str:
        from covey.compiler.jit.origins import of_value_type
        from covey.compiler.jit.values import reader

        name = self.name
        kind, lower = reader(loop, self._type, self.optional, loop.why_readonly(name))
        read = loop.step(f"{name}_read", kind, lower)
        loop.build.origins[name] = of_value_type(self._type)
        loop.before.append(f"{name}_value = {read}({loop.cells(at)})")
        return f"{name}_value"

    def brings(self) -> Sequence[type]:
        return self._type.classes()

    def identity(self, classes: list[type]) -> object:
        return super().identity(classes), self._type.describe()


class _PackedBinding(_ResourceBinding):
    """A packed value is copied into a record before each run, and back if the run changed it."""

    width = 1
    finishes = True

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        layout = layout_of(self._cls)
        assert layout is not None
        self._layout, self._type = layout, ValueType("packed", self._cls)
        # Two parameters of one class must see each other's writes, also in two systems.
        key, memory = (ResourceParameter, self._cls), bytearray(layout.dtype.itemsize)
        self._memory: bytearray = parameter.context.shared.setdefault(key, memory)
        self._record = np.ndarray(1, layout.dtype, self._memory)
        self._before, self._read = b"", layout.record
        self._inspected: object = None

    def is_stale(self) -> bool:
        value = self._table.find(self._cls, not self.optional)
        if value is not None:
            self._record[0] = self._read(value)
        self._value, self._before = value, bytes(self._memory)
        return value is not self._inspected

    def inspect(self) -> ValueType:
        self._inspected = self._value
        return self._type

    def is_shared(self) -> bool:
        """It is, if it stands for a subclass's value, or for a part of another resource."""
        value = self._value
        if value is None:
            return False
        return type(value) is not self._cls or _is_within(value, self._table.values.values())

    def cells(self) -> Sequence[int]:
        return (address(self._record) if self._inspected is not None else 0,)

    def finish(self) -> None:
        if self._value is not None and self._memory != self._before:
            self._layout.fill(self._value, self._record.item(0))


def _is_within(value: object, holders: Iterable[object]) -> bool:
    nested = ((each, layout.nested) for each in holders if (layout := layout_of(type(each))))
    parts = [getattr(each, field.name) for each, fields in nested for field in fields]
    return bool(parts) and (any(part is value for part in parts) or _is_within(value, parts))


class _TupleBinding(_ResourceBinding):
    """A `NamedTuple`'s numbers, and where its arrays lie, go into the cells."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__(parameter)
        self._cells: list[int] = []
        self._arrays: ArrayHeaders | None = None

    def is_known(self) -> bool:
        return self._table.find(self._cls) is not None

    def is_stale(self) -> bool:
        if self._table.find(self._cls) is not self._value:
            return True
        return self._arrays is not None and self._arrays.differ()

    def inspect(self) -> ValueType:
        value = self._table.find(self._cls, not self.optional)
        if value is None and not self.optional:
            raise self._table.missing(self._cls)
        if self.is_stale():
            cells: list[int] = []
            arrays: list[NDArray[Any]] = []
            kind = ABSENT if value is None else flatten(value, cells, arrays)
            headers = ArrayHeaders(arrays) if arrays else None
            self._value = _UNREAD  # Until all that follows is set.
            self._type, self._cells, self.width, self._arrays = kind, cells, len(cells), headers
            self._value = value
        return self._type

    def cells(self) -> Sequence[int]:
        return self._cells
