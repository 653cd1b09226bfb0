"""Segmenting a raw corpus into part files."""

import json

import pyarrow.parquet as pq
import pytest
from raw_corpus import RECORDS, TEXTS, use_small_partitions, write_record_files
from support import create_run, get_modification_times, make_corpus, write_corpus
from tagged_bundle import get_tagged_bundle

import cwsflow
from cwsflow.flows.segment_corpus import segment_corpus
from cwsflow.model.errors import InputError
from cwsflow.tasks.corpus.segment import SegmentOptions, segment_files, share_model
from cwsflow.tasks.runtime.cluster import Cluster
from cwsflow.tasks.runtime.storage import Store

pytestmark = pytest.mark.usefixtures("ray")


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch):
    use_small_partitions(monkeypatch)


@pytest.fixture
def corpus(tmp_path):
    return write_record_files(tmp_path / "in")


@pytest.fixture
def run_segmentation(bundles, tmp_path):
    run = create_run(tmp_path)
    model, _ = share_model(run.runtime.store, run.registry, str(bundles["fast"]))

    def segment_to_directory(files, *option_values, output="out"):
        options = SegmentOptions(run.settings.reading, *option_values)
        output_store = Store.from_location(tmp_path / output)
        return segment_files(run.runtime, options, files, model, output_store)

    return segment_to_directory


def read_part_files(directory):
    return {path.name: path.read_bytes() for path in directory.glob("part-*")}


def test_text_output_keeps_its_order_and_the_job_resumes(run_segmentation, bundles, tmp_path):
    lines, output_directory = make_corpus(300), tmp_path / "out"
    files = [
        write_corpus(tmp_path / f"{index}.txt", lines[index * 150 :][:150], "")
        for index in range(2)
    ]
    assert run_segmentation(files) > 5
    (output_directory / "part-0000003.txt").unlink()
    initial_times = get_modification_times(output_directory, "part-*")
    run_segmentation(files)
    assert initial_times.items() < get_modification_times(output_directory, "part-*").items()
    assert (output_directory / "_SUCCESS").exists()
    expected = cwsflow.load(bundles["fast"]).cut_batch(map("".join, lines))
    actual = "".join(path.read_text("utf-8") for path in sorted(output_directory.glob("part-*")))
    assert actual.splitlines() == list(map(" ".join, expected))
    for arguments in [(files[:1],), (files, "text", True), (files, "text", False, ["长江大桥"])]:
        with pytest.raises(InputError, match="another corpus"):
            run_segmentation(*arguments)


@pytest.mark.parametrize("output_format", ["jsonl", "parquet"])
def test_records_keep_their_columns_and_gain_their_file_and_row(
    run_segmentation, corpus, bundles, tmp_path, output_format
):
    assert run_segmentation(corpus, output_format, True, ["去图书馆"]) > 9
    if output_format == "parquet":
        rows = pq.read_table(tmp_path / "out").to_pylist()
    else:
        parts = sorted(read_part_files(tmp_path / "out").items())
        rows = [json.loads(line) for _, part in parts for line in part.splitlines()]
    token_lists = cwsflow.load(bundles["fast"], ["去图书馆"]).tokenize_batch(TEXTS, search=True)
    assert rows == [
        record
        | {"file": str(path), "row": record["id"], "words": [token.word for token in tokens]}
        | {"offsets": [[token.start, token.end] for token in tokens]}
        for path in corpus
        for record, tokens in zip(RECORDS, token_lists, strict=True)
    ]


def test_the_output_is_identical_when_workers_cannot_access_the_files(
    run_segmentation, corpus, tmp_path, monkeypatch
):
    files = [*corpus, write_corpus(tmp_path / "d.txt", make_corpus(40), "")]
    run_segmentation(files, "jsonl")
    monkeypatch.setattr(Cluster, "are_visible_to_workers", lambda cluster, paths: False)
    run_segmentation(files, "jsonl", output="relayed")
    assert read_part_files(tmp_path / "relayed") == read_part_files(tmp_path / "out")
    assert len(list((tmp_path / "workspace" / "imports").iterdir())) == 1  # the model, no scratch


def test_an_invalid_line_is_detected_before_any_part_is_written(run_segmentation, corpus, tmp_path):
    with corpus[0].open("a") as file:
        file.write("{\n")
    with pytest.raises(InputError, match=r"a\.jsonl, line 121"):
        run_segmentation(corpus)
    assert not (tmp_path / "out").exists()


def test_segment_corpus_validates_paths_first_and_reports_its_output_directory(
    workspace, corpus, bundles, tmp_path
):
    model = str(bundles["fast"])
    assert "no such file" in segment_corpus("none", "out", "fast:9", return_state=True).message
    assert "contains other files" in segment_corpus("in", "in", "fast:9", return_state=True).message
    state = segment_corpus("in/a.jsonl", "out", model, pos=True, return_state=True)
    assert f"the model {model} has no part-of-speech tagger" in state.message
    model = str(get_tagged_bundle(bundles["fast"]))
    (tmp_path / "words.txt").write_text("图书馆 3 place\n", "utf-8")
    options = {"dictionary": ["words.txt"], "pos": True}
    state = segment_corpus("in/a.jsonl", "out", model, **options, return_state=True)
    output = b"".join(part for _, part in sorted(read_part_files(tmp_path / "out").items()))
    assert "图书馆/place" in output.decode()
    assert output.decode().split("\n")[:-1] == [
        " ".join(f"{token.word}/{token.tag}" for token in tokens)
        for tokens in cwsflow.load(model, "words.txt").tag_batch(TEXTS)
    ]
    assert state.message == f"{state.result()} part(s) in {tmp_path / 'out'}, segmented by {model}"
