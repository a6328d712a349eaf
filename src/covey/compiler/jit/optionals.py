"""Truth, `==` and `is` where a value may be None: Numba would raise, or always say False."""

import operator
from collections.abc import Sequence
from typing import Any

from numba.core import cgutils, types

from covey.compiler.jit import emit

TESTS = (operator.not_, operator.eq, operator.ne, operator.is_, operator.is_not)


def involved(kinds: Sequence[Any]) -> bool:
    """Whether operands of these types need `test`. Numba knows a comparison with None itself."""
    return types.none not in kinds and any(isinstance(kind, types.Optional) for kind in kinds)


def test(context: Any, builder: Any, op: Any, operands: Sequence[Any]) -> Any:
    """`bool` or one of `TESTS`, for (type, value) operands."""
    valid = [
        cgutils.as_bool_bit(builder, context.make_helper(builder, kind, value).valid)
        if isinstance(kind, types.Optional)
        else cgutils.true_bit
        for kind, value in operands
    ]
    if len(operands) == 1:
        with_none = cgutils.bool_t(op is operator.not_)
    else:
        with_none = builder.icmp_unsigned(
            "==" if op in (operator.eq, operator.is_) else "!=", *valid
        )
    result = cgutils.alloca_once_value(builder, with_none)
    with builder.if_then(builder.and_(valid[0], valid[-1])):
        function = context.typing_context.resolve_value_type(op)
        kinds = tuple(types.unliteral(emit.present(kind)) for kind, _ in operands)
        signature = function.get_call_type(context.typing_context, kinds, {})
        values = [
            context.cast(builder, value, kind, wanted)
            for (kind, value), wanted in zip(operands, signature.args, strict=True)
        ]
        builder.store(context.get_function(function, signature)(builder, values), result)
    return builder.load(result)
