"""Every reader of JSON or YAML rejects deep nesting with an error that names the file."""

import json
import shutil

import pyarrow.parquet as pq
import pytest
from support import run_cli

import cwsflow
from cwsflow.conf.loading import load_settings, read_yaml
from cwsflow.conf.study import plan_study
from cwsflow.conf.workspace import Workspace
from cwsflow.model.errors import CorruptFileError, FileError
from cwsflow.model.files.labeled_corpus import read_labeled_corpus
from cwsflow.model.files.nesting import MAX_DEPTH, NestingError, parse_json
from cwsflow.model.files.raw import read_raw_text
from cwsflow.tasks.data.inbox import NightlyState
from cwsflow.tasks.runtime.storage import Store

# Just above the limit, within what Python 3.14's parser accepts, and beyond it.
DEPTHS = [MAX_DEPTH + 1, 30_000, 1_000_000]


def nest_arrays(depth):
    return "[" * depth + "]" * depth


def nest_objects(depth):
    return '{"a": ' * depth + "1" + "}" * depth


@pytest.mark.parametrize("nest", [nest_arrays, nest_objects])
def test_json_and_yaml_have_the_same_exact_limit(tmp_path, nest):
    path = tmp_path / "a.yaml"
    path.write_text(text := f'{{"a": {nest(MAX_DEPTH - 1)}}}')
    assert parse_json(text) == read_yaml(path) == json.loads(text)
    path.write_text(text := f'{{"a": {nest(MAX_DEPTH)}}}')
    with pytest.raises(NestingError):
        parse_json(text)
    with pytest.raises(FileError, match="nested too deeply"):
        read_yaml(path)


def test_siblings_and_brackets_in_strings_are_not_nesting():
    value = {"text": "[{" * 1000, "spans": [[0, 1]] * 1000}
    assert parse_json(json.dumps(value)) == value


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("nest", [nest_arrays, nest_objects])
@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
@pytest.mark.parametrize("read", [read_raw_text, read_labeled_corpus])
def test_a_corpus_error_names_the_line(tmp_path, read, name, nest, depth):
    records = ['{"text": "今天 我们 去 北京"}', f'{{"text": {nest(depth)}}}']
    text = "\n".join(records) if name == "a.jsonl" else "[" + ",\n".join(records) + "]"
    (path := tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(FileError, match="nested too deeply") as raised:
        list(read(path))
    assert (raised.value.path, raised.value.line) == (str(path), 2)


@pytest.mark.parametrize("nest", [nest_arrays, nest_objects])
def test_a_record_at_the_limit_can_be_written_and_read_back(bundles, tmp_path, nest):
    record = f'{{"text": "今天", "extra": {nest(MAX_DEPTH - 1)}}}'
    (tmp_path / "a.jsonl").write_text(record, "utf-8")
    arguments = ["segment", "a.jsonl", "--model", bundles["fast"]]
    output = json.loads(run_cli(*arguments, "--format", "jsonl", cwd=tmp_path).stdout)
    assert output["extra"] == json.loads(record)["extra"]
    result = run_cli(*arguments, "-o", "a.parquet", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    (extra,) = pq.read_table(tmp_path / "a.parquet")["extra"].to_pylist()
    assert json.loads(extra) == output["extra"]


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize(
    "nest", [nest_arrays, nest_objects, lambda depth: "\n" + "- " * depth + "x"]
)
def test_a_yaml_error_names_the_line(tmp_path, nest, depth):
    (path := tmp_path / "a.yaml").write_text(f"seed: 1\nsettings: {nest(depth)}")
    for read in (lambda: load_settings(files=[path]), lambda: plan_study(str(path))):
        with pytest.raises(FileError, match="nested too deeply") as raised:
            read()
        assert raised.value.path == str(path) and raised.value.line in (2, 3)


@pytest.mark.parametrize(
    "text",
    [
        "settings: &loop {a: *loop}",
        "k0: &k0 {}\n"
        + "".join(f"k{index + 1}: &k{index + 1} {{a: *k{index}}}\n" for index in range(2000)),
        "k: [&k0 {}"
        + "".join(f", &k{index + 1} {{<<: *k{index}}}" for index in range(2000))
        + "]\n<<: *k2000",
    ],
    ids=["cycle", "aliases", "merge keys"],
)
def test_yaml_aliases_count_as_nesting(tmp_path, text):
    (path := tmp_path / "a.yaml").write_text(text)
    with pytest.raises(FileError, match="nested too deeply"):
        plan_study(str(path))


@pytest.mark.parametrize("depth", DEPTHS)
def test_stored_json_is_reported_as_corrupt(bundles, tmp_path, depth):
    manifest = shutil.copytree(bundles["fast"], tmp_path / "bundle") / "bundle.json"
    manifest.write_text(f'{manifest.read_text()[:-1]}, "extra": {nest_arrays(depth)}}}')
    with pytest.raises(CorruptFileError, match="nested too deeply"):
        cwsflow.load(manifest.parent)

    (tmp_path / "nightly.json").write_text(nest_objects(depth))
    assert Store.from_location(tmp_path).read_json("nightly.json") is None
    with pytest.raises(FileError, match=r"nightly\.json: not valid JSON: nested too deeply"):
        NightlyState.load_state(Workspace(tmp_path))
