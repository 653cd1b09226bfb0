"""The HTML page, and the directory of reports."""

import os
from html.parser import HTMLParser

import pytest

from cwsflow.conf.workspace import Workspace
from cwsflow.model.errors import FileError
from cwsflow.model.scoring.segmentation import Segmentation
from cwsflow.tasks.release.html_report import render_html, write_html_report
from cwsflow.tasks.release.tabulation import Plot, Status, Table

MARKUP = "\"'><script>alert(1)</script>{{7*7}}&amp;"
PLAIN_TEXT = "x" * len(MARKUP)


class Page(HTMLParser):
    """`elements` has the tag, the attributes and the leading text of each element."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.is_open = [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append([tag, dict(attributes), ""])
        self.is_open = True

    def handle_endtag(self, tag):
        self.is_open = False

    def handle_data(self, data):
        if self.is_open:
            self.elements[-1][2] += data


def render_page(text):
    row = [text, Segmentation([text, "北京", "市"], range(1, 3)), Status.NOT_PROMOTED]
    table = Table(text, [text, "Words", "Decision"], [row], text, [Plot(text, b"<svg/>")])
    return Page(render_html(text, text, [table])).elements


def test_text_stays_text_and_the_page_loads_nothing():
    plain_elements, elements = render_page(PLAIN_TEXT), render_page(MARKUP)
    assert elements == [
        [
            tag,
            {key: value.replace(PLAIN_TEXT, MARKUP) for key, value in attributes.items()},
            text.replace(PLAIN_TEXT, MARKUP),
        ]
        for tag, attributes, text in plain_elements
    ]
    links = [attributes.get("src") or attributes.get("href") for _, attributes, _ in elements]
    assert [link[:5] for link in links if link] == ["#sect", "data:"]


def test_each_word_is_an_element_and_personal_data_is_masked():
    elements = render_page("13812345678")
    assert "13812345678" not in repr(elements)
    words = [(tag, text) for tag, attributes, text in elements if attributes.get("class") == "word"]
    assert words == [("span", "•" * 11), ("mark", "北京"), ("mark", "市")]


def test_a_file_name_in_another_encoding_can_be_written():
    assert "news\ufffd.txt".encode() in render_html("news\udcd0.txt", "", []).encode()


def test_only_the_oldest_generated_reports_are_deleted(tmp_path):
    (directory := tmp_path / "reports").mkdir()
    old_names = [f"2020-01-0{day}-020000-0123abcd.html" for day in (1, 2, 3)]
    for name in [*old_names, "2019-release.html", "latest.html"]:
        (directory / name).write_text("old")
    (directory / "latest.html").chmod(0o640)
    old_umask = os.umask(0o077)
    try:
        first_path = write_html_report(Workspace(tmp_path), "a" * 32, "first", None)
    finally:
        os.umask(old_umask)
    assert len(list(directory.iterdir())) == 6
    path = write_html_report(Workspace(tmp_path), "b" * 32, "第二", 3)
    kept_names = {"2019-release.html", old_names[2], first_path.name, path.name, "latest.html"}
    assert {entry.name for entry in directory.iterdir()} == kept_names
    assert path.read_text("utf-8") == (directory / "latest.html").read_text("utf-8") == "第二"
    modes = [entry.stat().st_mode & 0o777 for entry in (first_path, directory / "latest.html")]
    assert modes == [0o600, 0o640]


def test_a_directory_that_cannot_be_created_is_a_file_error(tmp_path):
    (tmp_path / "reports").touch()
    with pytest.raises(FileError, match="reports"):
        write_html_report(Workspace(tmp_path), "a" * 32, "", 1)
