import runpy
import struct
import sys
from types import SimpleNamespace

import pytest

from cwsflow.model.native import object_layout


@pytest.mark.parametrize(
    ("constant", "shift", "message"),
    [
        ("TYPE_OFFSET", -8, "an object's type is at offset"),
        ("TUPLE_ITEMS_OFFSET", -8, "items of a tuple"),
        ("TUPLE_HASH_OFFSET", -8, "a tuple's hash"),
        ("LIST_ITEMS_OFFSET", -8, "pointer to a list's items"),
        ("LIST_ITEMS_OFFSET", 8, "pointer to a list's items"),
    ],
)
def test_wrong_offset_is_reported_without_a_crash(monkeypatch, constant, shift, message):
    monkeypatch.setattr(object_layout, constant, getattr(object_layout, constant) + shift)
    with pytest.raises(object_layout.UnsupportedInterpreterError, match=message):
        object_layout._check_object_layout()


def test_import_fails_if_the_tuple_layout_differs():
    runpy.run_path(object_layout.__file__)
    shorter_tuple = SimpleNamespace(__basicsize__=tuple.__basicsize__ - 8)
    with pytest.raises(ImportError, match=r"cannot run on cpython 3\.\d+.* items of a tuple"):
        runpy.run_path(object_layout.__file__, {"tuple": shorter_tuple})


@pytest.mark.parametrize(
    ("target", "attribute", "value", "message"),
    [
        (sys.implementation, "name", "pypy", "cannot run on pypy"),
        (struct, "calcsize", lambda code: 4, "a pointer has 8 bytes"),
    ],
)
def test_other_interpreter_is_rejected(monkeypatch, target, attribute, value, message):
    monkeypatch.setattr(target, attribute, value)
    with pytest.raises(object_layout.UnsupportedInterpreterError, match=message):
        object_layout._check_object_layout()
