"""Every use of numba's private API: its disk cache, compiler options and code generation.

numba's own cache rejects a read-only directory, even one that a build step has filled. It also
reuses a kernel whose callees or constants have changed in another file. `install_cache` fixes both.

numba keys its cache on the exact CPU model and features, so code that a build step compiled would
be ignored on another machine. With `CWSFLOW_CPU_TARGET=portable`, kernels are compiled for a
baseline CPU, and with `native` for this CPU. Without that variable, a kernel loads the code for
this CPU or else the portable code, and is compiled for this CPU only if the cache has neither.
"""

import os
import platform
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba.core import caching, cgutils, codegen, compiler, config
from numba.core.runtime import rtsys
from numba.np.arrayobj import populate_array

from .source_hash import compute_source_hash

INT64 = ir.IntType(64)

# Undocumented options of `njit`.
REFCOUNT_OPTION = "_nrt"
NO_PYTHON_WRAPPER = {"no_cpython_wrapper": True}
NO_C_WRAPPER = {"no_cfunc_wrapper": True}

# numpy's own builds require x86-64-v2, so every x86 machine that can import numpy runs this code.
_PORTABLE_CPU_NAME = "x86-64-v2" if platform.machine() in ("x86_64", "AMD64") else "generic"
_CPU_TARGET = os.environ.get("CWSFLOW_CPU_TARGET")

if _CPU_TARGET == "portable" and config.CPU_NAME is None:
    # numba selects its target when the first function is decorated, which is after this import.
    os.environ.update(NUMBA_CPU_NAME=_PORTABLE_CPU_NAME, NUMBA_CPU_FEATURES="")
    config.reload_config()


class _ReadOnlyLocator(caching.InTreeCacheLocator):
    """Selects the `__pycache__` beside the source, without checking that it is writable."""

    def ensure_cache_path(self) -> None:
        pass


class _PrebuiltLocator(_ReadOnlyLocator):
    """Selects that directory only if it already has a cache index for the function."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], source_path: str) -> Any:
        locator = cls(function, source_path)
        index_pattern = f"{Path(source_path).stem}.{function.__qualname__}-*.nbi"
        return locator if any(Path(locator.get_cache_path()).glob(index_pattern)) else None


class _KernelCacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = (
        caching.UserProvidedCacheLocator,
        caching.InTreeCacheLocator,
        _PrebuiltLocator,
        caching.UserWideCacheLocator,
        _ReadOnlyLocator,
    )

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.locator.get_source_stamp = lambda: compute_source_hash(function.__module__)


class _KernelCache(caching.FunctionCache):
    _impl_class = _KernelCacheImpl

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Skip the base class's import of the whole compiler, which only compilation needs."""
        rtsys.initialize(context)
        result = self._load_overload(signature, context)
        if result is not None or _CPU_TARGET == "native" or config.CPU_NAME is not None:
            return result
        _, (triple, _, _), code_hashes = self._index_key(signature, context.codegen())
        data = self._cache_file.load((signature, (triple, _PORTABLE_CPU_NAME, ""), code_hashes))
        return None if data is None else self._impl.rebuild(context, data)

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        with suppress(OSError):  # The kernel still runs, and the next process compiles it again.
            super().save_overload(signature, compile_result)


def install_cache(dispatcher: Any) -> None:
    """Give the result of `njit` a disk cache that also works on a read-only file system."""
    dispatcher._cache = _KernelCache(dispatcher.py_func)


class _LinkOnlyLibrary(codegen.JITCodeLibrary):
    """LLVM IR that is optimised and translated to machine code only as a part of its callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # This keeps a copy with the original linkage.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class LinkOnlyCompiler(compiler.Compiler):
    """The `pipeline_class` of a kernel that only other kernels call.

    numba optimises each function together with all its callees, and so repeats that work at every
    level of nesting. This pipeline leaves it to the outermost kernel.
    """

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def get_c_wrapper_address(dispatcher: Any) -> int:
    """Return the address of the C entry point of a dispatcher with one compiled signature."""
    (result,) = dispatcher.overloads.values()
    return result.library.get_pointer_to_function(result.fndesc.llvm_cfunc_wrapper_name)


# The remaining functions emit LLVM IR. Only an intrinsic's code generator calls them.


def emit_array(
    context: Any, builder: Any, array_type: Any, address: Any, shape: Sequence[Any]
) -> Any:
    """Emit a C-contiguous array that views the memory at `address` without owning it."""
    array = context.make_array(array_type)(context, builder)
    strides = [INT64(array_type.dtype.bitwidth // 8)]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], size))
    data = builder.inttoptr(address, array.data.type)
    return populate_array(array, data, list(shape), strides, strides[-1], None)._getvalue()


def emit_data_pointer(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return context.make_array(array_type)(context, builder, array).data


def emit_stack_allocation(builder: Any, byte_count: int) -> Any:
    """Emit the address of `byte_count` 8-byte-aligned bytes in the function's stack frame."""
    return builder.ptrtoint(cgutils.alloca_once(builder, INT64, byte_count // 8 + 1), INT64)


def emit_tuple(context: Any, builder: Any, tuple_type: Any, items: Sequence[Any]) -> Any:
    return context.make_tuple(builder, tuple_type, items)


def emit_tuple_items(builder: Any, value: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, value)
