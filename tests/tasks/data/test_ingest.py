"""Reading corpora into sentence shards."""

import resource
from contextlib import contextmanager

import pytest
from support import (
    create_run,
    get_modification_times,
    ingest_corpora,
    make_corpus,
    write_corpus,
)

from cwsflow.model.errors import FileError, InputError
from cwsflow.model.files.paths import compute_file_digest
from cwsflow.model.text.tables import table_to_sentences
from cwsflow.tasks.data import ingest
from cwsflow.tasks.data.ingest import find_sources, ingest_sources
from cwsflow.tasks.runtime.cluster import Cluster

pytestmark = pytest.mark.usefixtures("ray")


@contextmanager
def simulate_full_disk():
    """Limit every file that this process writes to 1,000 bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_failed_write_leaves_no_shard_and_rejects_no_corpus(tmp_path):
    run, corpus = create_run(tmp_path), write_corpus(tmp_path / "a.txt", make_corpus(500))
    ingest_corpora(create_run(tmp_path / "warm"), corpus)
    with pytest.raises(InputError, match=r"sentences/.*cannot write"), simulate_full_disk():
        ingest_sources(
            run.runtime, run.settings.reading, find_sources([str(corpus)]), rejected_files=[]
        )
    assert not list(run.workspace.root.glob("sentences/*"))
    assert ingest_sources(run.runtime, run.settings.reading, find_sources([str(corpus)]))[0].shards


def test_workers_read_file_splits_and_many_small_files_in_few_tasks(tmp_path, monkeypatch):
    monkeypatch.setattr(ingest, "MAX_LOCAL_BYTES", 0)
    run, lines = create_run(tmp_path), make_corpus(600)
    for number in range(200):
        write_corpus(tmp_path / "many" / f"{number:03}.txt", lines[3 * number :][:3])
    (tmp_path / "many" / "bad.txt").write_bytes("我们 去\n".encode() + b"\0")
    job_counts, errors, map_jobs = [], [], Cluster.map
    monkeypatch.setattr(
        Cluster,
        "map",
        lambda *arguments: job_counts.append(len(arguments[3])) or map_jobs(*arguments),
    )

    def ingest_lines(path):
        sources = find_sources([str(path)])
        (corpus,) = ingest_sources(run.runtime, run.settings.reading, sources, errors)
        tables = [run.runtime.store.read_table(shard.name) for shard in corpus.shards]
        return [words for table in tables for words in table_to_sentences(table).to_word_lists()]

    assert ingest_lines(tmp_path / "many") == lines and job_counts == [1]
    assert [(error.path, error.line) for error in errors] == [(str(tmp_path / "many/bad.txt"), 2)]
    monkeypatch.setattr(ingest, "FILE_SPLIT_BYTES", 5000)
    path = write_corpus(tmp_path / "one.txt", lines)
    assert ingest_lines(path) == lines and job_counts[-1] > 4
    initial_times = get_modification_times(run.workspace.root / "sentences", "*")
    assert ingest_lines(write_corpus(path, lines + lines[:3])) == lines + lines[:3]
    final_times = get_modification_times(run.workspace.root / "sentences", "*")
    assert len(final_times.items() - initial_times.items()) <= 5
    job_counts.clear()
    path.touch()
    assert ingest_lines(path) == lines + lines[:3] and not job_counts


def test_a_known_digest_replaces_the_file_only_if_its_content_was_ingested(tmp_path):
    run, path = create_run(tmp_path), write_corpus(tmp_path / "a.txt", make_corpus(9))
    corpora = ingest_corpora(run, path)
    write_corpus(path, make_corpus(8))
    unread_digest = compute_file_digest(path)
    write_corpus(path, make_corpus(7))

    def ingest_with_digest(digest):
        sources = [ingest.Source("a.txt", "train", {path: digest}, parameter="train")]
        return ingest_sources(run.runtime, run.settings.reading, sources)

    with pytest.raises(FileError, match="changed"):
        ingest_with_digest(unread_digest)
    path.unlink()
    assert ingest_with_digest(corpora[0].digest) == corpora


@pytest.mark.parametrize("role", ingest.OVERRIDE_ROLES)
def test_an_emptied_override_file_gives_a_corpus_without_shards(tmp_path, role):
    run, path = create_run(tmp_path), tmp_path / "a.txt"
    path.write_text("# 噬魂棒\n", "utf-8")
    (source,) = find_sources([], **{role: [str(path)]})
    ingest.check_source(source, run.settings.reading)
    for _ in ("read", "cached"):
        (corpus,) = ingest_sources(run.runtime, run.settings.reading, [source])
        assert (corpus.role, corpus.shards) == (role, [])


def test_an_earlier_readers_result_is_used_only_if_its_file_is_gone(tmp_path, monkeypatch):
    run, path = create_run(tmp_path), write_corpus(tmp_path / "a.txt", make_corpus(9))
    sources = [ingest.Source("a.txt", "train", {path: compute_file_digest(path)})]
    corpora = ingest_sources(run.runtime, run.settings.reading, sources)

    def reject_file(file_split, *_, **__):
        raise FileError(file_split, 1, "rejected by the new reader")

    monkeypatch.setattr(ingest, "_READER_VERSION", ingest._READER_VERSION + 1)
    monkeypatch.setattr(ingest, "read_sentence_tables", reject_file)
    with pytest.raises(FileError, match="new reader"):
        ingest_sources(run.runtime, run.settings.reading, sources)
    path.unlink()
    assert ingest_sources(run.runtime, run.settings.reading, sources) == corpora
