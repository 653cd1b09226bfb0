"""Parsing a raw corpus into graph shards."""

import conllu
import pyarrow.parquet as pq
import pytest
from raw_corpus import TEXTS, use_small_partitions, write_record_files
from support import create_run, get_modification_times

import cwsflow
from cwsflow.flows.parse_corpus import parse_corpus
from cwsflow.model.lexicon.accessor_variety import count_ngrams_in_text
from cwsflow.model.lexicon.settings import NgramSettings
from cwsflow.model.parsing.source import locate_parser
from cwsflow.tasks.corpus.parse import ParseOptions, parse_files
from cwsflow.tasks.runtime.storage import Store

pytestmark = pytest.mark.usefixtures("ray")


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch):
    use_small_partitions(monkeypatch)


@pytest.fixture
def corpus(tmp_path):
    return write_record_files(tmp_path / "in")


def test_parse_corpus_writes_graphs_and_conllu_and_resumes(workspace, corpus, tmp_path):
    state = parse_corpus(["in"], "out", return_state=True)
    assert f"{tmp_path / 'out'}, parsed by bundled" in state.message
    graphs, table = pq.read_table("out/graphs"), pq.read_table("out/ngrams.parquet")
    assert table.equals(count_ngrams_in_text(("\n".join(TEXTS * 3) + "\n",), NgramSettings()))
    rows, ngrams = graphs.to_pylist(), table["ngram"].to_pylist()
    expected_text = "".join(TEXTS * 3).replace("\n", "").replace(" 他说", "他说")
    assert "".join(row["text"] for row in rows) == expected_text
    assert [row["file"] for row in rows] == sorted(row["file"] for row in rows)
    parses = (
        locate_parser("bundled").open().parse_with_relations([row["text"] for row in rows[:20]])
    )
    assert [(row["parse_head"], row["parse_relation"]) for row in rows[:20]] == [
        (parse.heads, relations) for parse, relations in parses
    ]
    for row in rows:
        text, spans = row["text"], (row[f"ngram_{field}"] for field in ("start", "length", "id"))
        assert TEXTS[row["row"]].startswith(text, row["offset"])
        assert {
            (start, ngrams[entry][:length]) for start, length, entry in zip(*spans, strict=True)
        } == {
            (position, ngram)
            for ngram in ngrams
            if ngram in text
            for position in range(len(text))
            if text.startswith(ngram, position)
        }

    (tmp_path / "out/graphs/part-0000001.parquet").unlink()
    initial_times = get_modification_times(tmp_path / "out")
    parse_corpus(["in"], "out")
    assert initial_times.items() < get_modification_times(tmp_path / "out").items()
    assert pq.read_table("out/graphs").equals(graphs)

    parse_corpus(["in/a.jsonl"], "trees", "conllu")
    parts = sorted(tmp_path.glob("trees/graphs/*.conllu"))
    trees = conllu.parse("".join(path.read_text("utf-8") for path in parts))
    assert len({tree.metadata["sent_id"] for tree in trees}) == len(trees) == len(rows) // 3
    for tree, row in zip(trees, rows, strict=False):
        tree_text = "".join(word["form"] + ("" if word["misc"] else " ") for word in tree)
        assert tree_text.strip() == tree.metadata["text"] == " ".join(row["text"].split())
        assert [word["head"] - 1 for word in tree] == (row["parse_head"] or [-1])

    graph = cwsflow.model.graph.heterograph(graphs)
    assert graph.num_nodes("ngram") == sum(len(row["ngram_id"]) for row in rows)


def test_a_corpus_of_blank_lines_gives_no_sentences(tmp_path):
    run, parser = create_run(tmp_path), locate_parser("none")
    options = ParseOptions(run.settings.reading, run.settings.ngrams)
    for shard_count, text in enumerate(["", "\n \n"]):
        (path := tmp_path / "blank.txt").write_text(text)
        output_directory = tmp_path / str(shard_count)
        output = Store.from_location(output_directory)
        assert parse_files(run.runtime, options, [path], parser, output) == shard_count
        row_counts = [len(pq.read_table(file)) for file in output_directory.rglob("*.parquet")]
        assert row_counts == [0] * (shard_count + 1)
