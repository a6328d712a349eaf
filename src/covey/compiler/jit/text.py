"""`str`, `repr` and f-strings by Python itself: Numba would write a float as "<object ...>"."""

from typing import Any

from numba.core import types

from covey.compiler.jit import emit
from covey.compiler.jit.calls import Native, active
from covey.compiler.jit.integers import WIDE, Wide, require_exact
from covey.compiler.jit.problems import refuse

_PRINTABLE = (types.Number, types.Boolean, types.UnicodeType, types.IntEnumMember, Wide)


class Text(Native):
    """Named for the C function that it calls."""

    def result(self, args: Any, kws: Any) -> Any:
        if not isinstance(types.unliteral(args[0]), _PRINTABLE):
            raise refuse(
                f"compiled code cannot make text of {emit.spoken(args[0])}. "
                "Use its numbers one by one."
            )
        if isinstance(args[0], types.EnumMember):
            cls = args[0].instance_class
            own = any(active().member(cls, name) for name in ("__str__", "__format__"))
            if own or self.name == "PyObject_Repr":
                raise refuse(f"compiled code cannot name {emit.spoken(args[0])}. Use its .value.")
        return types.unicode_type

    def lower(self, context: Any, builder: Any, args: Any, kws: Any) -> Any:
        given, value = args[0]
        kind = given.dtype if isinstance(given, types.EnumMember) else types.unliteral(given)
        value = context.cast(builder, value, given, kind)
        if kind == WIDE:
            require_exact(context, builder, value)
        context.nrt.incref(builder, kind, value)  # Boxing takes a reference.
        python = context.get_python_api(builder)
        held = python.gil_ensure()
        boxed = python.from_native_value(kind, value)
        text = emit.external(builder, self.name, python.pyobj, [boxed])
        result = python.to_native_value(types.unicode_type, text).value
        python.decref(text)
        python.decref(boxed)
        python.gil_release(held)
        return result
