"""Pinned records: many arrays that a kernel receives through one address.

A record is a NamedTuple whose fields are annotated as `Annotated[PYTHON_TYPE, NUMBA_TYPE]`. It is
pinned as a sequence of int64: an array's address and then its shape, an integer's value, or any
other object's address.
"""

from functools import cache
from itertools import count
from typing import Any, get_args

import numpy as np
from numba import types
from numba.extending import intrinsic

from .cpython import PyBytes_AsString, get_object_address
from .kernels import inline_kernel
from .numba_adapter import INT64, emit_array, emit_tuple


class PinnedRecord(bytes):
    """The int64 sequence of a record. It keeps every array and object of the record alive."""

    referents: list[Any]

    @property
    def address(self) -> int:
        return np.frombuffer(self, np.uint8).ctypes.data


@cache
def get_record_type(record_class: Any) -> Any:
    """Return the numba type that `load_record` needs for instances of `record_class`."""
    field_types = [get_args(hint)[1] for hint in record_class.__annotations__.values()]
    return types.NamedTuple(field_types, record_class)


def pin_record(record: Any) -> PinnedRecord:
    """Pin `record`. An array is copied only if it is not contiguous or has another dtype."""
    integers, referents = [], []
    field_types = get_record_type(record.__class__)
    for name, value, field_type in zip(record._fields, record, field_types, strict=True):
        if isinstance(field_type, types.Array):
            value = np.ascontiguousarray(value, str(field_type.dtype))
            if value.ndim != field_type.ndim:
                raise ValueError(f"{name} has {value.ndim} dimensions, expected {field_type.ndim}")
            integers += [value.ctypes.data, *value.shape]
        else:
            integers.append(value if isinstance(value, int) else id(value))
        referents.append(value)
    pinned = PinnedRecord(np.array(integers, np.int64).tobytes())
    pinned.referents = referents
    return pinned


@intrinsic
def load_record(_: Any, address: Any, record_type: Any) -> Any:
    """In a kernel, return the record that is pinned at `address`, which must have this type."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], INT64.as_pointer())
        integers = (builder.load(builder.gep(pointer, [INT64(index)])) for index in count())
        fields = []
        for field_type in signature.return_type:
            field = next(integers)
            if isinstance(field_type, types.Array):
                shape = [next(integers) for _ in range(field_type.ndim)]
                field = emit_array(context, builder, field_type, field, shape)
            fields.append(field)
        return emit_tuple(context, builder, signature.return_type, fields)

    return record_type.instance_type(types.int64, record_type), generate


@inline_kernel
def get_record_address(pinned_record: Any) -> int:
    """Return the `address` of a `PinnedRecord` that an entry point received."""
    return PyBytes_AsString(get_object_address(pinned_record))
