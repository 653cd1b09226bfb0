"""These fail when a numba release moves a private API that the adapter depends on."""

import ctypes
import inspect
import json

import numpy as np
import pytest
from numba import njit, types
from numba.core import caching
from numba.core.errors import TypingError
from registered import run_python

from cwsflow.model.native import numba_adapter
from cwsflow.model.native.arrays import allocate_stack_array, assume_shape
from cwsflow.model.native.kernels import internal_kernel
from cwsflow.model.native.source_hash import compute_source_hash
from cwsflow.model.text.hashing import reduce_hash


@pytest.mark.parametrize(
    "subclass",
    [
        numba_adapter._ReadOnlyLocator,
        numba_adapter._PrebuiltLocator,
        numba_adapter._KernelCacheImpl,
        numba_adapter._KernelCache,
        numba_adapter._LinkOnlyLibrary,
        numba_adapter.LinkOnlyCompiler,
    ],
)
def test_every_override_still_exists_in_the_base_class(subclass):
    """numba would silently ignore an override of a member that it has renamed."""
    names = [name for name in vars(subclass) if name == "__init__" or not name.startswith("__")]
    names = [name for name in names if name != "_abc_impl"]
    assert names
    for name in names:
        override, original = getattr(subclass, name), getattr(subclass.__base__, name)
        if inspect.isroutine(override):
            override_count = len(inspect.signature(override).parameters)
            assert override_count == len(inspect.signature(original).parameters), name


def test_dispatcher_uses_the_installed_cache_and_source_hash():
    dispatcher = njit(reduce_hash.py_func)
    assert isinstance(dispatcher._cache, caching.NullCache)
    numba_adapter.install_cache(dispatcher)
    assert dispatcher.stats.cache_path is not None
    expected_hash = compute_source_hash(reduce_hash.py_func.__module__)
    assert dispatcher._cache._cache_file._source_stamp == expected_hash


def test_portable_code_is_loaded_unless_native_code_is_requested(tmp_path):
    (program := tmp_path / "program.py").write_text("""
import json
from cwsflow.model.native.kernels import kernel

@kernel
def increment(number):
    return number + 1

assert increment(41) == 42
_, cpu_name, features = increment.targetctx.codegen().magic_tuple()
print(json.dumps([bool(increment.stats.cache_hits), cpu_name, features]))
""")
    portable, default, native = (
        json.loads(run_python(program, env={"CWSFLOW_CPU_TARGET": target}))
        for target in ("portable", "", "native")
    )
    assert portable == [False, numba_adapter._PORTABLE_CPU_NAME, ""]
    assert default == [True, *native[1:]]
    assert native[0] is False
    assert native != portable


def test_refcount_option_disables_allocation():
    def allocate_array():
        return np.zeros(1)[0]

    assert njit(**{numba_adapter.REFCOUNT_OPTION: True})(allocate_array)() == 0
    with pytest.raises(TypingError, match="zeros"):
        njit(**{numba_adapter.REFCOUNT_OPTION: False})(allocate_array)()


def test_an_internal_kernel_has_machine_code_only_in_its_callers():
    triple = internal_kernel(lambda number: 3 * number)
    assert njit(lambda number: triple(number) + 1)(5) == 16
    assert njit(lambda number: triple(number) - 1)(5) == 14
    (result,) = triple.overloads.values()
    assert f"{result.fndesc.mangled_name}:" not in result.library.get_asm_str()
    (result,) = njit("int64(int64)")(triple.py_func).overloads.values()
    assert f"{result.fndesc.mangled_name}:" in result.library.get_asm_str()


def test_c_wrapper_is_callable_without_a_python_wrapper():
    signature = types.int64(types.int64)
    dispatcher = njit(signature, **numba_adapter.NO_PYTHON_WRAPPER)(lambda number: number + 1)
    address = numba_adapter.get_c_wrapper_address(dispatcher)
    assert ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(address)(41) == 42


def test_emitted_arrays_have_the_requested_shape_and_strides():
    @njit
    def copy_through_stack(source):
        array = allocate_stack_array((2, 3), np.int16)
        for row in range(2):
            for column in range(3):
                array[row, column] = assume_shape(source, (2, 3))[row, column]
        return array.shape, array.strides, array[1, 2]

    assert copy_through_stack(np.arange(6).reshape(2, 3)) == ((2, 3), (6, 2), 5)
