"""Conversions between addresses and arrays or functions, for use in kernels. None is checked."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .kernels import inline_kernel, signed
from .numba_adapter import INT64, emit_array, emit_tuple_items


@inline_kernel
def get_array_address(array: np.ndarray) -> int:
    return signed(array.ctypes.data)


@intrinsic
def view_array(_: Any, address: Any, shape: Any, dtype: Any) -> Any:
    """View the memory at `address` as a C-contiguous array. `shape` is a tuple."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sizes = emit_tuple_items(builder, arguments[1])
        return emit_array(context, builder, signature.return_type, arguments[0], sizes)

    array_type = types.Array(dtype.instance_type, len(shape), "C")
    return array_type(types.int64, types.UniTuple(types.int64, len(shape)), dtype), generate


@intrinsic
def call_c_function(_: Any, address: Any, integers: Any) -> Any:
    """Call the void C function at `address` with a tuple of int64 arguments."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        function_type = ir.FunctionType(ir.VoidType(), [INT64] * len(integers))
        function = builder.inttoptr(arguments[0], function_type.as_pointer())
        builder.call(function, emit_tuple_items(builder, arguments[1]))

    return types.void(types.int64, types.UniTuple(types.int64, len(integers))), generate
