"""How a kernel is entered from Python, releases the GIL, and returns an object."""

from collections.abc import Callable
from typing import Any

from numba import types

from .cpython import OBJECT, PyEval_RestoreThread, PyEval_SaveThread, cast_to_object
from .kernels import NO_RUNTIME_OPTIONS, inline_kernel, kernel
from .numba_adapter import NO_C_WRAPPER

NULL = 0


def compile_entry_point(function: Callable[[Any, Any, int], Any]) -> Callable[[Any, Any, int], Any]:
    """Compile a function of two Python objects and an integer that returns a Python object.

    The result holds the GIL and bypasses numba's dispatch on argument types.
    """
    dispatcher = kernel(function, nogil=False, **NO_RUNTIME_OPTIONS | NO_C_WRAPPER)
    return dispatcher.compile(OBJECT(OBJECT, OBJECT, types.int64))


@inline_kernel
def to_return_value(reference: int) -> Any:
    """Convert an owned reference to an entry point's result. NULL raises the pending exception."""
    return cast_to_object(reference)


@inline_kernel
def release_gil() -> int:
    """Release the GIL, and return the thread state for `acquire_gil`."""
    return PyEval_SaveThread()


@inline_kernel
def acquire_gil(thread_state: int) -> None:
    PyEval_RestoreThread(thread_state)
