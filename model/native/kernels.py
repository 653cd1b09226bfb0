"""Decorators that compile a function with numba and cache its machine code on disk."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from .numba_adapter import (
    NO_C_WRAPPER,
    NO_PYTHON_WRAPPER,
    REFCOUNT_OPTION,
    LinkOnlyCompiler,
    install_cache,
)

# Casts for use in kernels. An unsigned index avoids numba's check for a negative index.
signed: Any = np.int64
unsigned: Any = np.uint64

# A kernel with these options cannot allocate or return an array, or raise ZeroDivisionError.
NO_RUNTIME_OPTIONS: dict[str, Any] = {"refcounts": False, "error_model": "numpy"}


def kernel(
    function: Callable[..., Any] | None = None, /, refcounts: bool | None = None, **options: Any
) -> Any:
    """Compile `function` with `njit`, releasing the GIL. Use it as `@kernel` or `@kernel(...)`.

    Args:
        function: The function to compile.
        refcounts: Whether the kernel counts references to arrays, which it must to allocate one.
            With None it inherits the setting of the kernel that first calls it, or else True.
        **options: Options of `njit`.
    """
    if function is None:
        return lambda function: kernel(function, refcounts, **options)
    if refcounts is not None:
        options[REFCOUNT_OPTION] = refcounts
    dispatcher = njit(**{"nogil": True} | options)(function)
    install_cache(dispatcher)
    return dispatcher


def internal_kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a kernel that only other kernels may call. A call from Python would crash.

    Its machine code is generated and cached as a part of each caller.
    """
    options |= NO_PYTHON_WRAPPER | NO_C_WRAPPER | {REFCOUNT_OPTION: False}
    return njit(error_model="numpy", pipeline_class=LinkOnlyCompiler, **options)(function)


def inline_kernel(function: Callable[..., Any]) -> Any:
    """Compile an `internal_kernel` that is always inlined, for per-call or per-character code."""
    return internal_kernel(function, forceinline=True)
