"""SIMD operations on the rows of contiguous float32 matrices of width ROW_WIDTH.

numba unrolls a loop over so few items and then leaves it scalar, which is several times slower.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .numba_adapter import emit_data_pointer

ROW_WIDTH = 16
_ROW_TYPE = ir.VectorType(ir.FloatType(), ROW_WIDTH)
_MATRIX_TYPE = types.float32[:, ::1]
_ALIGNMENT = 4


def _emit_row_pointer(context: Any, builder: Any, matrix: Any, row: Any) -> Any:
    data = emit_data_pointer(context, builder, _MATRIX_TYPE, matrix)
    return builder.gep(builder.bitcast(data, _ROW_TYPE.as_pointer()), [row])


def _emit_broadcast(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(_ROW_TYPE(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), ROW_WIDTH)(None))


@intrinsic
def add_scaled_row(_: Any, target: Any, row: Any, source: Any, source_row: Any, scale: Any) -> Any:
    """In a kernel, compute `target[row] += scale * source[source_row]`, without bounds checks."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _emit_row_pointer(context, builder, *arguments[:2])
        source_pointer = _emit_row_pointer(context, builder, *arguments[2:4])
        product = builder.fmul(
            builder.load(source_pointer, align=_ALIGNMENT), _emit_broadcast(builder, arguments[4])
        )
        total = builder.fadd(builder.load(pointer, align=_ALIGNMENT), product)
        builder.store(total, pointer, align=_ALIGNMENT)

    return types.void(_MATRIX_TYPE, types.int64, _MATRIX_TYPE, types.int64, types.float32), generate


@intrinsic
def clip_row(_: Any, matrix: Any, row: Any, minimum: Any, maximum: Any) -> Any:
    """In a kernel, limit the items of `matrix[row]` to a range, without bounds checks."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _emit_row_pointer(context, builder, *arguments[:2])
        values = builder.load(pointer, align=_ALIGNMENT)
        for comparison, limit in zip("><", arguments[2:], strict=True):
            limits = _emit_broadcast(builder, limit)
            values = builder.select(
                builder.fcmp_ordered(comparison, values, limits), values, limits
            )
        builder.store(values, pointer, align=_ALIGNMENT)

    return types.void(_MATRIX_TYPE, types.int64, types.float32, types.float32), generate
