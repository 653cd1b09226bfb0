"""The offsets at which kernels write into CPython's objects. Importing this module checks them."""

import ctypes
import struct
import sys
import sysconfig
from typing import NamedTuple

_POINTER_BYTES = 8

TYPE_OFFSET = object.__basicsize__ - _POINTER_BYTES  # PyObject.ob_type
LIST_ITEMS_OFFSET = object.__basicsize__ + _POINTER_BYTES  # PyListObject.ob_item, after ob_size
TUPLE_ITEMS_OFFSET = tuple.__basicsize__  # PyTupleObject.ob_item
# PyTupleObject.ob_hash, or 0 before Python 3.14, in which a tuple does not cache its hash.
TUPLE_HASH_OFFSET = LIST_ITEMS_OFFSET if TUPLE_ITEMS_OFFSET > LIST_ITEMS_OFFSET else 0
UNSET_HASH = -1
IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


class UnsupportedInterpreterError(ImportError):
    """The interpreter violates `assumption`, so the kernels would corrupt its memory."""

    def __init__(self, assumption: str) -> None:
        super().__init__(assumption)
        self.assumption = assumption

    def __str__(self) -> str:
        interpreter = f"{sys.implementation.name} {sys.version.split()[0]}"
        return (
            f"The segmenter cannot run on {interpreter}: it requires that {self.assumption}. "
            "Use a 64-bit build of CPython 3.14 or 3.15."
        )


class _Probe(NamedTuple):
    first: object
    second: object
    third: object


def _read_integers(address: int, count: int) -> list[int]:
    return list((ctypes.c_int64 * count).from_address(address))


def _require(is_satisfied: bool, assumption: str) -> None:
    if not is_satisfied:
        raise UnsupportedInterpreterError(assumption)


def _check_object_layout() -> None:
    """Read objects with known contents. Each check makes the next one's reads safe."""
    _require(sys.implementation.name == "cpython", "the interpreter is CPython")
    _require(struct.calcsize("P") == _POINTER_BYTES, f"a pointer has {_POINTER_BYTES} bytes")

    items = [object(), object(), object()]
    addresses, named_tuple = list(map(id, items)), _Probe(*items)
    _require(
        _read_integers(id(named_tuple) + TYPE_OFFSET, 1) == [id(_Probe)],
        f"an object's type is at offset {TYPE_OFFSET}",
    )
    _require(
        all(
            _read_integers(id(value) + TUPLE_ITEMS_OFFSET, len(items)) == addresses
            for value in ((*items,), named_tuple)
        ),
        f"the items of a tuple and of a named tuple are at offset {TUPLE_ITEMS_OFFSET}",
    )
    _require(
        sys.getsizeof(named_tuple) == sys.getsizeof((*items,)),
        "a named tuple has the same size as a tuple",
    )
    plain_tuple = (*items,)
    _require(
        not TUPLE_HASH_OFFSET
        or (
            _read_integers(id(plain_tuple) + TUPLE_HASH_OFFSET, 1) == [UNSET_HASH]
            and [hash(plain_tuple)] == _read_integers(id(plain_tuple) + TUPLE_HASH_OFFSET, 1)
        ),
        f"a tuple's hash is at offset {TUPLE_HASH_OFFSET}",
    )
    _require(
        IS_FREE_THREADED or ctypes.c_uint32.from_address(id(plain_tuple)).value == 1,
        "an object's reference count is at offset 0",
    )
    # The pointer is dereferenced only if the fields on both sides of it are the expected ones.
    size, pointer, capacity = _read_integers(id(items) + LIST_ITEMS_OFFSET - _POINTER_BYTES, 3)
    _require(
        size == len(items)
        and capacity * _POINTER_BYTES == sys.getsizeof(items) - sys.getsizeof([])
        and _read_integers(pointer, size) == addresses,
        f"the pointer to a list's items is at offset {LIST_ITEMS_OFFSET}",
    )


_check_object_layout()
