"""How the engine calls a tagger: as a C function, so that the engine is compiled without it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .boundary_kernel import compile_boundary_function
from .cpython import PyBytes_AsString
from .kernels import inline_kernel
from .memory import call_c_function, get_array_address, view_array
from .records import PinnedRecord


class TaggerKernel(NamedTuple):
    """The result of `compile_tagger_function`, the tables that it reads, and its tags by id."""

    function_address: int
    tables: PinnedRecord
    tag_names: tuple[str, ...]


def compile_tagger_function(function: Callable[[int, int, int, int, int, int], None]) -> int:
    """Compile a function that writes each span's tag id, and return its C address.

    It passes its first argument to `load_record`, and the other five to `view_tagger_arrays`. It
    may run without the GIL.
    """
    return compile_boundary_function(function)  # Both have the same C signature.


@inline_kernel
def view_tagger_arrays(
    codes_address: int, size: int, spans_address: int, span_count: int, ids_address: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the code points, the spans and the uninitialised tag ids of a call."""
    return (
        view_array(codes_address, (size,), np.uint32),
        view_array(spans_address, (span_count, 2), np.int32),
        view_array(ids_address, (span_count,), np.uint16),
    )


@inline_kernel
def call_tagger(
    function_address: int, tables: int, codes: np.ndarray, spans: np.ndarray, tag_ids: np.ndarray
) -> None:
    """Call a `TaggerKernel`, given as its first two pinned fields. The GIL is not needed."""
    arguments = (
        PyBytes_AsString(tables),
        get_array_address(codes),
        len(codes),
        get_array_address(spans),
        len(spans),
        get_array_address(tag_ids),
    )
    call_c_function(function_address, arguments)
