import sys

import pytest
from support import EXTERNAL_PARSER_SCRIPT

from cwsflow.model.errors import InputError
from cwsflow.model.graph.parse import Parse
from cwsflow.model.parsing.source import locate_parser


def test_an_external_parser_may_split_a_line_into_several_trees():
    parser = locate_parser("command", [sys.executable, "-c", EXTERNAL_PARSER_SCRIPT]).open()
    assert parser.parse(["好，a b", "走"]) == [
        Parse([0, 1, 2, 4], [1, 2, 3, 5], [-1, 0, -1, 2]),
        Parse([0], [1], [-1]),
    ]
    assert [names for _, names in parser.parse_with_relations(["好，a b", ""])] == [["dep"] * 4, []]


@pytest.mark.parametrize(
    ("script", "expected_message"),
    [
        ("import sys; sys.exit('no model')", "status 1: no model"),
        ("pass", "ends before"),
        (EXTERNAL_PARSER_SCRIPT.replace("print(n, word", "print(n, 'x'"), "not in"),
    ],
    ids=["fails", "no output", "other words"],
)
def test_a_failing_external_parser_raises_input_error(script, expected_message):
    with pytest.raises(InputError, match=expected_message):
        locate_parser("command", [sys.executable, "-c", script]).open().parse(["好"])
