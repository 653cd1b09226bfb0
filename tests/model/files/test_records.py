"""Reading records from CSV, TSV and JSON files."""

import csv
import io
import json

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from cwsflow.model.errors import FileError
from cwsflow.model.files import decoding
from cwsflow.model.files.raw import read_raw_text


def write_and_read_lines(path, content, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return "".join(read_raw_text(path, **options)).split("\n")[:-1]


CELLS = st.lists(st.text('甲a ,;\t"\n[]\\', max_size=6), min_size=1, max_size=5)


@given(CELLS, st.sampled_from([("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")]))
def test_any_cell_round_trips_through_csv_and_tsv(tmp_path_factory, cells, dialect):
    filename, delimiter = dialect
    # In TSV, a quoted cell with a tab after a line feed is indistinguishable from unquoted rows.
    assume(delimiter != "\t" or not any("\t" in cell.partition("\n")[2] for cell in cells))
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows([("id", "text"), *enumerate(cells)])
    lines = write_and_read_lines(
        tmp_path_factory.getbasetemp() / filename, output.getvalue(), encoding="utf-8"
    )
    assert lines == [cell.replace("\n", "\r") for cell in cells]


@given(CELLS, st.integers(2, 40), st.sampled_from([None, 1]))
def test_a_json_array_is_read_in_chunks_of_any_size(tmp_path_factory, cells, block_bytes, indent):
    content = json.dumps([{"text": cell, "n": -1.5e9} for cell in cells], indent=indent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "BLOCK_BYTES", block_bytes)
        lines = write_and_read_lines(
            tmp_path_factory.getbasetemp() / "a.json", content, encoding="utf-8"
        )
    assert lines == [cell.replace("\n", "\r") for cell in cells]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", "三月评论,\r\n,\r\n编号,TEXT \r\n1,很好\r\n,\r\n".encode("gbk"), ["很好"]),
        ("a.csv", "id\ttext\r\n1\t很好\r\n".encode("utf-16"), ["很好"]),
        ("a.csv", 'id, text\n1, "好,坏"\nid, text\n2,\n', ["好,坏", ""]),
        ("a.tsv", 'text\tid\n"好"他说\t1\n"坏\t2\n慢\t3\n', ['"好"他说', '"坏', "慢"]),
        ("a.tsv", 'id\ttext\n1\t"好\n2\t坏\n3\t慢"\n', ['"好', "坏", '慢"']),
        ("a.tsv", 'text\tnote\n"好\t甲\n坏\t乙"\n"慢\t丙"\n', ['"好', "坏", '"慢']),
        ("a.tsv", 'id\ttext\tn\n1\t"好\n坏"\t2\n', ["好\r坏"]),
        ("a.json", '["甲", null, {"text": NaN}]', ["甲", "", ""]),
    ],
)
def test_irregular_record_files_are_read(tmp_path, name, content, expected):
    assert write_and_read_lines(tmp_path / name, content) == expected


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.csv", "id,body\n1,好\n", "line 1: no column 'text'.*'id', 'body'"),
        ("a.csv", "id,text\n1,好\n2,好,坏\n", "line 3: the row has 3 cells"),
        ("a.csv", 'id,text\n1,"好\n2,坏\n', "line 2: not valid CSV"),
        ("a.tsv", 'text\n"好\n坏\n慢"\n', "line 2: lines 2 to 4 are either"),
        ("a.csv", "text,text\n好,坏\n", "line 1: two columns"),
        ("a.json", '[\n{"text": "好"},\n{"text": "坏"}', "line 3: .*closing bracket is missing"),
        ("a.json", '[{"text": "好"}]\n[]', "line 2: text follows"),
        ("a.jsonl", '\n{"text": "好", "x": ' + "[" * 50_000, "line 2: .*nested too deeply"),
        ("a.jsonl", '\n{"text": "好", "x": ' + "1" * 5000 + "}", "line 2: .*thousands of digits"),
        ("a.json", '[\n{"x": ' + "[" * 50_000, "line 2: .*nested too deeply"),
        ("a.xlsx", b"PK\3\4\xff\xfe", "save it as CSV"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_records_are_rejected_with_their_line(tmp_path, name, content, reason):
    with pytest.raises(FileError, match=reason):
        write_and_read_lines(tmp_path / name, content)
