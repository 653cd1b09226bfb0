"""How a kernel calls a model: as a C function if the model is compiled, else through Python.

A model reads uint32 code points. For the gap before each character, it writes a uint8 word start
(1 or 0) and a uint8 margin, which is its confidence in that decision. On request, it also writes
a uint16 word mask, in which bit n is set if a word of n characters from its general word list
begins at that character.
"""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numba import types

from .cpython import Py_DecRef, PyByteArray_FromStringAndSize, PyBytes_AsString, PyObject_CallOneArg
from .interpreter import NULL
from .kernels import NO_RUNTIME_OPTIONS, inline_kernel, kernel
from .memory import call_c_function, get_array_address, view_array
from .numba_adapter import get_c_wrapper_address
from .records import PinnedRecord

MARGIN_UNITS_PER_NAT = 12
MAX_MARGIN = 255  # It is also the margin of every gap if a model gives no margins.
_ARGUMENT_COUNT = 6

_ModelFunction = Callable[[np.ndarray], np.ndarray]


class BoundaryKernel(NamedTuple):
    """A compiled model: the result of `compile_boundary_function`, and the tables that it reads."""

    function_address: int
    tables: PinnedRecord

    def predict_boundaries(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the word starts and the margins of `codes`."""
        return self._call_function(codes, NULL)

    def compute_word_masks(self, codes: np.ndarray) -> np.ndarray:
        word_masks = np.zeros(len(codes), np.uint16)
        self._call_function(codes, word_masks.ctypes.data)
        return word_masks

    def _call_function(
        self, codes: np.ndarray, masks_address: int
    ) -> tuple[np.ndarray, np.ndarray]:
        codes = np.ascontiguousarray(codes, np.uint32)
        starts, margins = np.full((2, len(codes)), MAX_MARGIN, np.uint8)
        codes_address, *output_addresses = (array.ctypes.data for array in (codes, starts, margins))
        prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * _ARGUMENT_COUNT)
        function = prototype(self.function_address)
        function(self.tables.address, codes_address, len(codes), *output_addresses, masks_address)
        return starts, margins


def compile_boundary_function(function: Callable[[int, int, int, int, int, int], None]) -> int:
    """Compile a model's function, and return its C address. It may run without the GIL.

    It passes its first argument to `load_record`, and the other five to `view_model_arrays`.
    """
    dispatcher = kernel(function, **NO_RUNTIME_OPTIONS)
    dispatcher.compile(types.void(*[types.int64] * _ARGUMENT_COUNT))
    return get_c_wrapper_address(dispatcher)


@inline_kernel
def view_model_arrays(
    codes_address: int, size: int, starts_address: int, margins_address: int, masks_address: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the code points, word starts, margins and word masks of a call to a boundary function.

    The masks are zeros, or empty if the caller does not request them.
    """
    return (
        view_array(codes_address, (size,), np.uint32),
        view_array(starts_address, (size,), np.uint8),
        view_array(margins_address, (size,), np.uint8),
        view_array(masks_address, (size if masks_address else 0,), np.uint16),
    )


@inline_kernel
def call_compiled_model(
    function_address: int,
    tables: int,
    codes: np.ndarray,
    starts: np.ndarray,
    margins: np.ndarray,
    word_masks: np.ndarray,
) -> None:
    """Call a `BoundaryKernel`, given as its two pinned fields. The GIL is not needed.

    Pass empty `word_masks` to request none.
    """
    for index in range(len(word_masks)):
        word_masks[index] = 0
    arguments = (
        PyBytes_AsString(tables),
        get_array_address(codes),
        len(codes),
        get_array_address(starts),
        get_array_address(margins),
        get_array_address(word_masks) if len(word_masks) else NULL,
    )
    call_c_function(function_address, arguments)


def create_model_callback(
    predict_starts: _ModelFunction, compute_masks: _ModelFunction
) -> Callable[[bytearray], bytes]:
    """Wrap a model that runs in Python for `call_python_model`."""
    return partial(_run_python_model, predict_starts, compute_masks)


def _run_python_model(
    predict_starts: _ModelFunction, compute_masks: _ModelFunction, data: bytearray
) -> bytes:
    """Return exactly one start and one mask per code point, since the kernel checks no size."""
    codes = np.frombuffer(data, np.uint32)[:-1]  # The model does not get the final line feed.
    output = np.empty((len(codes) + 1, 2), np.uint16)
    output[:-1, 0], output[:-1, 1] = predict_starts(codes) != 0, compute_masks(codes)
    output[-1] = 1, 0
    return output.tobytes()


@inline_kernel
def call_python_model(
    callback: int,
    codes: np.ndarray,
    starts: np.ndarray,
    margins: np.ndarray,
    word_masks: np.ndarray,
) -> bool:
    """Call the result of `create_model_callback`, with the GIL. Return False if it raised."""
    data = PyByteArray_FromStringAndSize(get_array_address(codes), len(codes) * codes.itemsize)
    result = PyObject_CallOneArg(callback, data) if data else NULL
    Py_DecRef(data)
    if not result:
        return False
    output = view_array(PyBytes_AsString(result), (len(codes), 2), np.uint16)
    for index in range(len(codes)):
        starts[index], margins[index] = output[index, 0], MAX_MARGIN
        if len(word_masks):
            word_masks[index] = output[index, 1]
    Py_DecRef(result)
    return True
