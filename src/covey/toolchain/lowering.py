"""The step from Numba's typed instructions to LLVM's, and what code that emits them may call."""

# ruff: noqa: E402

from typing import Any

from covey.toolchain import require

require("numba.core.imputils", "RefType.UNTRACKED impl_ret_borrowed iternext_impl lower_constant")
require("numba.np.arrayobj", "extents_may_overlap get_array_memory_extents populate_array")
require("numba.cpython.listobj:ListInstance", "getitem size")
require(
    "numba.core.lowering:Lower",
    "lower_inst lower_print lower_expr lower_binop _lower_call_normal typeof loadvar incref",
)
require("numba.core.callconv:CPUCallConv", "return_user_exc")
require("numba.core.runtime.context:NRTContext", "decref incref meminfo_alloc meminfo_data")
require("numba.core.registry:cpu_target.target_context", "data_model_manager typing_context")
require(
    "numba.core.cpu:CPUContext",  # The class: on the shared instance, `nrt` would keep its value.
    """build_list call_conv cast compile_internal generic_compare get_abi_sizeof get_constant
    get_constant_generic get_data_type get_dummy_value get_function get_python_api get_value_type
    insert_unique_const make_array make_helper make_tuple nrt unpack_value""",
)

from numba.core import imputils, lowering
from numba.cpython import listobj
from numba.np import arrayobj

RefType: Any = imputils.RefType
impl_ret_borrowed: Any = imputils.impl_ret_borrowed
iternext_impl: Any = imputils.iternext_impl
lower_constant: Any = imputils.lower_constant
ListInstance: Any = listobj.ListInstance
extents_may_overlap: Any = arrayobj.extents_may_overlap
get_array_memory_extents: Any = arrayobj.get_array_memory_extents
populate_array: Any = arrayobj.populate_array


class Lower(lowering.Lower):  # type: ignore[misc]
    """Lowers one function. A subclass may override the `lower_` methods listed above."""

    def lower_own_call(self, fnty: Any, expr: Any, signature: Any) -> Any:
        """The value of a call, or None to leave the call to Numba."""
        raise NotImplementedError

    def _lower_call_normal(self, fnty: Any, expr: Any, signature: Any) -> Any:
        value = self.lower_own_call(fnty, expr, signature)
        return super()._lower_call_normal(fnty, expr, signature) if value is None else value
