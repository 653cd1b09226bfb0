"""Arrays whose location in memory, or whose constant shape, makes a kernel faster."""

from math import prod
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from .numba_adapter import (
    INT64,
    emit_array,
    emit_data_pointer,
    emit_stack_allocation,
    emit_tuple_items,
)

_HUGE_PAGE_BYTES = 1 << 21
_CACHE_LINE_BYTES = 64


@intrinsic(prefer_literal=True)
def allocate_stack_array(_: Any, shape: Any, dtype: Any) -> Any:
    """In a kernel, return an uninitialised array that is valid until that kernel returns.

    `shape` is a tuple of integer literals or global constants.
    """
    if not all(isinstance(size, types.IntegerLiteral) for size in shape):
        return None
    sizes = [size.literal_value for size in shape]
    array_type = types.Array(dtype.instance_type, len(sizes), "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = emit_stack_allocation(builder, prod(sizes) * array_type.dtype.bitwidth // 8)
        return emit_array(context, builder, array_type, address, list(map(INT64, sizes)))

    return array_type(shape, dtype), generate


@intrinsic
def assume_shape(_: Any, array: Any, shape: Any) -> Any:
    """In a kernel, view a C-contiguous `array` with `shape`, which must equal its own shape.

    The compiler can then use the sizes in `shape` that are constants to vectorise a loop.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.ptrtoint(emit_data_pointer(context, builder, array, arguments[0]), INT64)
        return emit_array(context, builder, array, address, emit_tuple_items(builder, arguments[1]))

    return array(array, types.UniTuple(types.int64, array.ndim)), generate


def copy_to_huge_pages(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Copy `arrays` into one block, which is large enough that numpy requests huge pages for it.

    That makes random access faster. Each copy starts at a cache line.
    """
    byte_count = sum(array.nbytes + _CACHE_LINE_BYTES for array in arrays.values())
    block = np.empty(byte_count + 2 * _HUGE_PAGE_BYTES, np.uint8)
    copies, start = {}, -block.ctypes.data % _HUGE_PAGE_BYTES
    for name, array in arrays.items():
        copies[name] = block[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
        copies[name][:] = array
        start += array.nbytes + -array.nbytes % _CACHE_LINE_BYTES
    return copies
