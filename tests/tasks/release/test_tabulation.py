from cwsflow.model.scoring.segmentation import Segmentation
from cwsflow.tasks.release.tabulation import Table, format_markdown


def format_cell(cell):
    return format_markdown([Table("T", ["a"], [[cell]])]).splitlines()[-1]


def test_markdown_and_html_in_a_cell_are_escaped():
    expected = "| &#60;b&#62;&#124;&#33;&#91;x&#93;(http\u2060://y)&#10;&#42;\ufffd |"
    assert format_cell("<b>|![x](http://y)\n*\u202e") == expected


def test_an_address_is_not_a_link_and_a_command_can_be_copied():
    assert format_cell("WWW.a.cn li@a.cn") == "| WWW\u2060.a.cn li\u2060&#64;a.cn |"
    assert format_cell("fast@challenger. s3://a") == "| fast&#64;challenger. s3://a |"


def test_a_line_break_cannot_hide_a_word_boundary():
    cell = Segmentation(["*", "北京", "市"], range(1, 3))
    assert format_cell(cell) == "| &#42;\xa0│ &#91;北京\xa0│ 市&#93; |"
    assert format_cell("a rule produces 北京 市") == "| a rule produces 北京\xa0市 |"
