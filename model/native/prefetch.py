"""Software prefetching.

Hash tables and weights are larger than a core's cache, so memory latency dominates the run time.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .numba_adapter import emit_data_pointer

# The arguments of llvm.prefetch after the address.
_READ_ACCESS, _HIGHEST_LOCALITY, _DATA_CACHE = 0, 3, 1


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """In a kernel, start to load item `index` of the flattened `array`. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = emit_data_pointer(context, builder, signature.args[0], arguments[0])
        pointer, int32 = ir.IntType(8).as_pointer(), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], function_type)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        hints = map(int32, (_READ_ACCESS, _HIGHEST_LOCALITY, _DATA_CACHE))
        builder.call(function, [address, *hints])

    return types.void(array, types.uint64), generate
