"""The commands `segment`, `ngrams` and `evaluate`, as functions and as subprocesses."""

import json
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import CliProcess, make_corpus, run_cli, write_corpus
from tagged_bundle import get_tagged_bundle

import cwsflow
from cwsflow.cli import text as commands
from cwsflow.model.errors import FileError
from cwsflow.model.files import raw
from cwsflow.model.files.decoding import read_lines
from cwsflow.model.files.file_splits import to_file_split

TOKENS = {"words": ["a", "b"], "offsets": [[0, 1], [2, 3]]}


@pytest.fixture
def segment_records(bundles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(raw, "_MAX_BLOCK_RECORDS", 1)

    def segment_file(source, output, **options):
        commands.segment([source], str(bundles["fast"]), output=output, **options)
        if output.endswith(".parquet"):
            return pq.read_table(output).to_pylist()
        return [json.loads(line) for _, line in read_lines(to_file_split(Path(output)))]

    return segment_file


@pytest.mark.parametrize(
    "output", ["o.parquet", "o.jsonl", "o.jsonl.gz", "o.json.bz2", "o.jsonl.zst"]
)
def test_output_format_follows_the_suffix(segment_records, output):
    Path("in.csv").write_text('id,words,正文\n007,3,"a\nb"\n', "utf-8-sig")
    record = {"id": "007", "input_words": "3", "正文": "a\nb"}
    assert segment_records("in.csv", output, column="正文") == [record | TOKENS]


def test_pos_adds_tags_in_every_format(bundles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text("tags,text\nx,茶 云计算\ny,\n", "utf-8")
    Path("words.txt").write_text("云计算 3 nz\n", "utf-8")
    model = str(get_tagged_bundle(bundles["fast"]))
    for output in ("o.txt", "o.jsonl", "o.parquet"):
        commands.segment(["in.csv"], model, ["words.txt"], pos=True, output=output)
    assert Path("o.txt").read_text("utf-8") == "茶/n 云计算/nz\n\n"
    rows = list(map(json.loads, Path("o.jsonl").read_bytes().splitlines()))
    assert [(row["input_tags"], row["tags"]) for row in rows] == [("x", ["n", "nz"]), ("y", [])]
    assert pq.read_table("o.parquet").to_pylist() == rows
    with pytest.raises(cwsflow.InputError, match="--pos and --search cannot"):
        commands.segment(["in.csv"], model, pos=True, search=True, output="none.txt")
    with pytest.raises(cwsflow.InputError, match="has no part-of-speech tagger"):
        commands.segment(["in.csv"], str(bundles["fast"]), pos=True, output="none.txt")
    assert not Path("none.txt").exists()


def test_suffix_that_contradicts_the_format_is_rejected(segment_records):
    Path("in.txt").write_bytes(b"a b\r\n")
    assert segment_records("in.txt", "o.parquet") == [{"text": "a b"} | TOKENS]
    with pytest.raises(FileError, match="requires Parquet"):
        segment_records("in.txt", "o.parquet", output_format="text")
    with pytest.raises(FileError, match="cannot write spreadsheets"):
        segment_records("in.txt", "o.tsv")


def test_json_with_mixed_types_keeps_all_values_in_parquet(segment_records):
    records = [
        {"id": 1, "late": None, "meta": {"a": 1}, "none": {}},
        {"id": "x", "late": 2.5, "meta": {"b": [2]}, "big": 10**30},
    ]
    Path("in.jsonl").write_text(
        "".join(json.dumps(record | {"text": "a b"}) + "\n" for record in records)
    )
    rows = segment_records("in.jsonl", "o.parquet")
    assert [[row[name] for name in ("id", "late", "meta", "none", "big")] for row in rows] == [
        ["1", None, {"a": 1, "b": None}, "{}", None],
        ["x", 2.5, {"a": None, "b": [2]}, None, str(10**30)],
    ]


def test_parquet_types_are_preserved_and_convert_to_valid_json(segment_records):
    record = {"day": date(2024, 3, 15), "hash": b"\xff", "text": "a b"}
    table = pa.Table.from_pylist([record]).append_column("score", [[float("nan")]])
    pq.write_table(table, "in.parquet")
    assert segment_records("in.parquet", "o.parquet")[0].items() >= record.items()
    as_json = {"day": "2024-03-15", "hash": "/w==", "text": "a b", "score": None}
    assert segment_records("in.parquet", "o.jsonl") == [as_json | TOKENS]


def test_ngrams_are_escaped_against_spreadsheet_formulas(tmp_path):
    (tmp_path / "in.txt").write_text("=1+1 ＝甲\n", "utf-8")
    commands.ngrams([str(tmp_path / "in.txt")], str(tmp_path / "o.tsv"), 1, 2, 1)
    cells = [line.split("\t")[0] for line in (tmp_path / "o.tsv").read_text("utf-8").splitlines()]
    assert sorted(cells) == ["'+1", "'=1", "'＝甲", "1+", "ngram"]
    commands.ngrams([str(tmp_path / "in.txt")], str(tmp_path / "o.csv"), 1, 2, 1)
    assert (tmp_path / "o.csv").read_text("utf-8").startswith("\ufeffngram,")  # for Excel


def test_evaluate_accepts_a_table_and_a_dictionary(bundles, tmp_path, capsys):
    (tmp_path / "gold.csv").write_text("id,切分\n1,我们 去 貔貅饕 餮 。\n", "utf-8")
    (tmp_path / "dict").write_text("貔貅饕 9 force\n", "utf-8")
    gold, words = str(tmp_path / "gold.csv"), [str(tmp_path / "dict")]
    commands.evaluate(gold, str(bundles["fast"]), words, as_json=True, column="切分")
    assert json.loads(capsys.readouterr().out)["f1"] == 100


@pytest.fixture
def run_segment(bundles, tmp_path):
    return lambda *arguments, **options: run_cli(
        "segment", "--model", bundles["fast"], *arguments, cwd=tmp_path, **options
    )


def test_large_file_keeps_its_line_order(run_segment, bundles, tmp_path):
    lines = [
        [str(index), "，", *words] if index % 7 else []
        for index, words in enumerate(make_corpus(30_000))
    ]
    write_corpus(tmp_path / "in.txt", lines, separator="")
    assert run_segment("in.txt", "-o", "out.txt").returncode == 0
    expected = cwsflow.load(bundles["fast"]).cut_batch(map("".join, lines))
    assert (tmp_path / "out.txt").read_text("utf-8").split("\n")[:-1] == list(
        map(" ".join, expected)
    )


def test_jsonl_output_applies_the_dictionary_without_importing_pyarrow(run_segment, tmp_path):
    (tmp_path / "dict").write_text("Blue Harbor咖啡 3 nz\n", "gbk")
    import_profiling = {"PYTHONPROFILEIMPORTTIME": "1"}
    result = run_segment(
        "--dict", "dict", "--format", "jsonl", input=" Blue Harbor咖啡\n", env=import_profiling
    )
    assert "numba" in result.stderr
    assert "pyarrow" not in result.stderr
    assert json.loads(result.stdout) == {"words": ["Blue Harbor咖啡"], "offsets": [[1, 14]]}


def test_pipe_output_is_line_buffered_and_a_closed_pipe_is_no_error(bundles):
    with CliProcess("segment", "--model", bundles["fast"]) as process:
        process.stdin.write("a b\n")
        process.stdin.flush()
        assert process.stdout.readline() == "a b\n"
        process.stdout.close()
        process.stdin.write("没人读\n")
        process.stdin.flush()
        process.wait(60)
        assert process.stderr.read() == ""


def test_segment_never_overwrites_its_input(run_segment, tmp_path):
    (tmp_path / "in.txt").write_text("武汉市\n", "utf-8")
    (tmp_path / "link.txt").symlink_to("in.txt")
    assert "also the output" in run_segment("in.txt", "-o", "link.txt").stderr
    with (tmp_path / "in.txt").open("ab") as append_stream:
        assert "also the output" in run_segment("in.txt", stdout=append_stream).stderr
    assert (tmp_path / "in.txt").read_text("utf-8") == "武汉市\n"


def test_invalid_input_leaves_no_partial_output(run_segment, tmp_path):
    (tmp_path / "in.txt").write_bytes("武汉市\n".encode() * 90_000 + b"\xff\n")
    result = run_segment("in.txt", "-o", "out.txt")
    assert (result.returncode, [path.name for path in tmp_path.iterdir()]) == (1, ["in.txt"])
    assert "in.txt, line 90001" in result.stderr
