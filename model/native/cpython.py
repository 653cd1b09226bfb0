"""Declarations of CPython's C API for kernels. Every pointer is passed as an int64 address."""

from typing import Any

from numba import types
from numba.extending import NativeValue, box, intrinsic, models, register_model, unbox

from .numba_adapter import INT64


def _declare_function(name: str, argument_count: int, return_type: Any = types.int64) -> Any:
    return types.ExternalFunction(name, return_type(*[types.int64] * argument_count))


Py_IncRef = _declare_function("Py_IncRef", 1, types.void)
Py_DecRef = _declare_function("Py_DecRef", 1, types.void)
PyByteArray_AsString = _declare_function("PyByteArray_AsString", 1)
PyByteArray_FromStringAndSize = _declare_function("PyByteArray_FromStringAndSize", 2)
PyByteArray_Size = _declare_function("PyByteArray_Size", 1)
PyBytes_AsString = _declare_function("PyBytes_AsString", 1)
PyErr_CheckSignals = _declare_function("PyErr_CheckSignals", 0, types.intc)
PyErr_NoMemory = _declare_function("PyErr_NoMemory", 0)
PyEval_RestoreThread = _declare_function("PyEval_RestoreThread", 1, types.void)
PyEval_SaveThread = _declare_function("PyEval_SaveThread", 0)
PyGC_Disable = _declare_function("PyGC_Disable", 0, types.intc)
PyGC_Enable = _declare_function("PyGC_Enable", 0, types.intc)
PyList_New = _declare_function("PyList_New", 1)
PyList_SetItem = _declare_function("PyList_SetItem", 3, types.intc)
PyLong_FromSsize_t = _declare_function("PyLong_FromSsize_t", 1)
PyMem_Free = _declare_function("PyMem_Free", 1, types.void)
PyMem_Malloc = _declare_function("PyMem_Malloc", 1)
PyObject_CallOneArg = _declare_function("PyObject_CallOneArg", 2)
PyObject_GC_UnTrack = _declare_function("PyObject_GC_UnTrack", 1, types.void)
PyTuple_GetItem = _declare_function("PyTuple_GetItem", 2)
PyTuple_New = _declare_function("PyTuple_New", 1)
PyTuple_Size = _declare_function("PyTuple_Size", 1)
PyUnicode_AsUCS4 = _declare_function("PyUnicode_AsUCS4", 4)
PyUnicode_FromKindAndData = _declare_function("PyUnicode_FromKindAndData", 3)
PyUnicode_GetLength = _declare_function("PyUnicode_GetLength", 1)


class _ObjectType(types.Opaque):
    """A Python object that numba does not convert: borrowed as an argument, owned as a result."""


OBJECT = _ObjectType(f"{__name__}.object")
register_model(_ObjectType)(models.OpaqueModel)
unbox(_ObjectType)(lambda numba_type, value, context: NativeValue(value))
box(_ObjectType)(lambda numba_type, value, context: value)


@intrinsic
def get_object_address(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(arguments[0], INT64)

    return types.int64(OBJECT), generate


@intrinsic
def cast_to_object(_: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(OBJECT))

    return OBJECT(types.int64), generate
