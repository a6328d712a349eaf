"""The base of parameter types that work from cells of the header, and their arguments."""

import operator
from collections.abc import Callable
from typing import Any, ClassVar

from numba.core import types
from numba.extending import models, register_model

from covey.compiler import diagnostics
from covey.compiler.jit import emit, records
from covey.compiler.jit.calls import NativeMethod
from covey.compiler.jit.problems import refuse
from covey.toolchain import templates


class _HandleModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, [("cells", types.int64), ("entity", types.int64)])


class Handle(types.Type):  # type: ignore[misc]
    """An address and the row's entity id. A subclass says what they are good for."""

    methods: ClassVar[dict[str, Callable[..., Any]]] = {}
    """Each is the `dispatcher` of a `NativeMethod`. Numba's own ways to add methods work too."""

    def __init_subclass__(cls) -> None:
        register_model(cls)(_HandleModel)

    def about_unknown(self, name: str) -> str:
        """The reason to refuse an attribute that is not in `methods`; empty leaves it to Numba."""
        if not self.methods:
            return ""
        label, has = self.name.partition("#")[0], ", ".join(self.methods)
        fault = f'{label} has no method "{name}" (it has {has})'
        return diagnostics.about_unknown(fault, name, self.methods)


def parts(builder: Any, handle: Any) -> tuple[Any, Any]:
    """A handle's address and entity id."""
    return builder.extract_value(handle, 0), builder.extract_value(handle, 1)


def cell(builder: Any, cells: Any, index: int) -> Any:
    return emit.fixed(builder, cells, index)


@templates.infer_getattr
class _HandleAttributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = Handle

    def generic_resolve(self, kind: Handle, name: str) -> Any:
        if name in kind.methods:
            return NativeMethod(kind, name, kind.methods[name])
        if not name.startswith("__") and (reason := kind.about_unknown(name)):
            raise refuse(reason)
        return None


def integer(kind: Any, what: str) -> Callable[[Any, Any, Any], Any]:
    """Refuse `kind` unless it is an integer; give the function that makes its values int64."""
    if not isinstance(emit.present(kind), types.Integer | types.IntEnumMember):
        raise refuse(f"{what} must be an int, and this is {emit.spoken(kind)}. Pass an int.")
    return lambda context, builder, value: context.cast(builder, value, kind, types.int64)


def entity_id(kind: Any) -> Callable[[Any, Any, Any], Any]:
    if not isinstance(emit.present(kind), types.Integer):
        raise refuse(
            f"an entity's id is needed here, and this is {emit.spoken(kind)}. "
            "Pass an EntityId parameter, or a field that holds one."
        )
    return integer(kind, "an id")


@templates.infer_global(operator.getitem)
class _IndexedRecord(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, kws: Any) -> None:
        if isinstance(args[0], records.RecordType):
            has = ", ".join(args[0].fields)
            raise refuse(f"{emit.spoken(args[0])} cannot be indexed. Name a field: it has {has}.")
