"""Removed and shortened inbox files keep their last good content until a person confirms."""

import gzip
import random
import shutil
from contextlib import suppress

import numpy as np
import pytest
from support import create_run, make_corpus, write_corpus

from cwsflow.model.errors import FileError, InputError
from cwsflow.tasks.data import ingest
from cwsflow.tasks.data.inbox import (
    NightlyState,
    confirm_removals,
    list_corpus_names,
    save_inbox_state,
    scan_inbox,
)
from cwsflow.tasks.data.ingest import ingest_sources
from cwsflow.tasks.data.removals import find_shrunken_files, plan_removals


class InboxSimulation:
    """Reads the inbox as a nightly run does."""

    def __init__(self, directory):
        self.run = create_run(directory)
        self.root, self.training_ids = self.run.workspace.root / "inbox", np.empty(0, np.uint64)

    def read_ids(self, is_promoted=True):
        """Return the ids of the sentences that the run uses."""
        runtime, reading = self.run.runtime, self.run.settings.reading
        self.inbox = inbox = scan_inbox(self.run.workspace, 0)
        while True:
            corpora = ingest_sources(runtime, reading, inbox.sources, errors := [])
            if errors:
                inbox.reject_files(errors)
            elif lost := find_shrunken_files(
                runtime, reading, inbox, corpora, lambda: self.training_ids
            ):
                inbox.keep_shrunken_files(lost)
            else:
                break
        ids = {
            sentence_id
            for corpus in corpora
            for shard in corpus.shards
            for sentence_id in runtime.store.read_table(shard.name)["id"].to_pylist()
        }
        save_inbox_state(self.run.workspace, inbox, NightlyState())
        if is_promoted:
            self.training_ids = np.array(sorted(ids), np.uint64)
        return ids

    def confirm(self, path):
        confirm_removals(self.run.workspace, [str(path)])


@pytest.fixture
def simulation(tmp_path):
    return InboxSimulation(tmp_path)


@pytest.mark.parametrize("directory", ["labelled", "dev", "test", "raw"])
def test_a_stalled_copy_does_not_replace_a_corpus(simulation, directory):
    path, separator = simulation.root / directory / "my news.txt", " " * (directory != "raw")
    write_corpus(path, make_corpus(100), separator)
    expected_ids = simulation.read_ids()
    write_corpus(path, make_corpus(50), separator)
    assert simulation.read_ids() == simulation.read_ids() == expected_ids
    (warning,) = simulation.inbox.list_warnings()
    assert "has lost 50% of its sentences. Its last good content is used instead." in warning
    assert warning.endswith(f"run `cwsflow confirm-removal '{directory}/my news.txt'`.")

    simulation.confirm(path)
    write_corpus(path, make_corpus(20), separator)  # the confirmation was for other content
    assert simulation.read_ids() == expected_ids
    simulation.confirm(f"{directory}/my news.txt")
    assert len(simulation.read_ids()) == 20
    assert list_corpus_names(simulation.inbox.removed_files) == ["my news.txt"]
    scored_names = list_corpus_names(simulation.inbox.removed_files, ("train", "dev"))
    assert bool(scored_names) == (directory in ("labelled", "dev"))
    with pytest.raises(FileError, match="not a corpus that was removed or changed"):
        simulation.confirm(path)


def test_ordinary_changes_need_no_confirmation(simulation):
    root = simulation.root
    first, second = (write_corpus(root / f"labelled/{n}.txt", make_corpus(100, n)) for n in (1, 2))
    corrections = write_corpus(root / "corrections/a.txt", [["噬魂棒"]])
    write_corpus(root / "raw/today.txt", make_corpus(100, 3), separator="")
    simulation.read_ids()
    rejected = write_corpus(root / "labelled/rejected.txt", make_corpus(100, 4))
    simulation.read_ids(is_promoted=False)

    merged_lines = (first.read_bytes() + second.read_bytes()).splitlines(keepends=True)
    (root / "labelled/merged.txt.gz").write_bytes(gzip.compress(b"".join(merged_lines[5:])))
    write_corpus(root / "raw/today.txt", make_corpus(100, 5), separator="")
    for path in (first, second, corrections, rejected):
        path.unlink()
    assert len(simulation.read_ids()) == 195 + 100
    assert not simulation.inbox.needs_attention


def test_without_a_champion_every_sentence_is_protected(simulation):
    path = write_corpus(simulation.root / "labelled/a.txt", make_corpus(100))
    expected_ids = simulation.read_ids(is_promoted=False)
    write_corpus(path, make_corpus(50))
    assert simulation.read_ids(is_promoted=False) == expected_ids


def test_a_missing_inbox_withdraws_no_correction(simulation):
    write_corpus(simulation.root / "labelled/a.txt", make_corpus(100))
    write_corpus(simulation.root / "corrections/a.txt", [["噬魂棒"]])
    simulation.read_ids()
    shutil.rmtree(simulation.root)
    with pytest.raises(InputError, match=r"every file of .* is missing"):
        simulation.read_ids()
    simulation.confirm(".")
    assert simulation.read_ids() == set()


@pytest.mark.parametrize("directory", ["labelled", "corrections"])
def test_an_unchanged_file_that_a_new_reader_rejects_keeps_its_content(
    simulation, monkeypatch, directory
):
    def reject_file(source, *_):
        raise FileError(source, 3, "a stricter check failed")

    write_corpus(simulation.root / directory / "a.txt", make_corpus(100))
    expected_ids = simulation.read_ids()
    monkeypatch.setattr(ingest, "_READER_VERSION", ingest._READER_VERSION + 1)
    monkeypatch.setattr(ingest, "_read_labeled_lines", reject_file)
    assert simulation.read_ids() == simulation.read_ids() == expected_ids
    warning = "".join(map(str, simulation.inbox.list_warnings()[-1]))
    assert "a stricter check failed" in warning and "last good content is used" in warning


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_changes_loses_sentences_without_a_confirmation(simulation, seed):
    generator, directory, known_ids = random.Random(seed), simulation.root / "labelled", set()
    paths = [directory / name for name in ("a.txt", "b.txt", "more/c.txt", "more/d.txt")]
    (directory / "more").mkdir()
    for step in range(1, 25):
        path, other_path = generator.sample(paths, 2)
        operation = generator.choice(["write", "remove", "halve", "empty", "rename", "confirm"])
        if operation == "confirm":
            with suppress(FileError):
                simulation.confirm(path)
        elif operation == "write" or not path.exists():
            write_corpus(path, make_corpus(20, 100 * seed + step))
        elif operation == "remove":
            path.unlink()
        elif operation == "rename":
            path.replace(other_path)
        else:
            lines = path.read_bytes().splitlines(keepends=True)
            path.write_bytes(b"".join(lines[: len(lines) // 2 * (operation == "halve")]))
        ids = simulation.read_ids()
        assert known_ids <= ids or simulation.inbox.removed_files, (step, operation)
        known_ids = ids


def test_a_removal_applies_to_each_outdated_champion_until_the_file_is_restored(simulation):
    corpus = write_corpus(simulation.root / "labelled" / "secret.txt", make_corpus(20))
    workspace, models = simulation.run.workspace, ["clnn", "fast"]
    removed_files = {"labelled/secret.txt": scan_inbox(workspace, 0).digests[corpus]}
    state = NightlyState(removed_files=removed_files, outdated_runs=["old clnn"])
    champion_runs = {"clnn": "old clnn", "fast": "new fast"}
    assert plan_removals(scan_inbox(workspace, 0), state, champion_runs, models) == ({}, {}, {})
    corpus.unlink()
    plan = plan_removals(scan_inbox(workspace, 0), state, champion_runs, models)
    assert plan == (removed_files, {"clnn": "old clnn"}, {"clnn": ["secret.txt"]})


@pytest.mark.parametrize(("directory", "expected"), [("raw", []), ("labelled", ["news.txt"])])
def test_a_confirmation_covers_only_the_corpus_in_its_own_role(simulation, directory, expected):
    for seed, name in enumerate(["raw", "labelled"]):
        write_corpus(simulation.root / name / "news.txt", make_corpus(50, seed))
    simulation.read_ids()
    (simulation.root / directory / "news.txt").unlink()
    simulation.confirm(f"{directory}/news.txt")
    inbox = scan_inbox(simulation.run.workspace, 0)
    plan = plan_removals(inbox, NightlyState(), {"fast": "run"}, ["fast"])
    assert plan.removed_corpora == {"fast": expected}
