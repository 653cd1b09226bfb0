"""Parsing model references."""

import pytest

from cwsflow.conf.reference import parse_reference
from cwsflow.model.errors import InputError


@pytest.mark.parametrize(
    ("reference", "expected"),
    {
        "fast": "champion",
        "fast:12": 12,
        "fast@staging": "staging",
        "models:/fast@champion": "champion",
        "models:/fast/2": 2,
        "models:/fast/latest": "latest",
    }.items(),
)
def test_each_reference_form_is_parsed(reference, expected):
    assert parse_reference(reference) == ("fast", expected)


@pytest.mark.parametrize(
    "reference", ["slow", "fast:0", "fast:²", f"fast:{'9' * 5000}", "fast@a'b", "models:/fast", ""]
)
def test_the_error_for_an_invalid_reference_lists_the_valid_forms(reference):
    with pytest.raises(InputError, match="a REF is a directory"):
        parse_reference(reference)
