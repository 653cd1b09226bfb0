"""Scanning the inbox, including incomplete, invalid and unreadable files."""

import os

import pytest
from permissions import restrict_access
from support import create_run, make_corpus, write_corpus

from cwsflow.conf.workspace import Workspace
from cwsflow.model.errors import InputError, PermissionDeniedError
from cwsflow.tasks.data.inbox import NightlyState, scan_inbox
from cwsflow.tasks.data.ingest import ingest_sources


def ingest_inbox(run):
    inbox, errors = scan_inbox(run.workspace, 0), []
    corpora = ingest_sources(run.runtime, run.settings.reading, inbox.sources, errors)
    inbox.reject_files(errors)
    return inbox, corpora


def test_an_incomplete_file_falls_back_to_its_previous_content(tmp_path):
    workspace = create_run(tmp_path).workspace
    directory = workspace.root / "inbox" / "labelled"
    old_path, new_path = write_corpus(directory / "old.txt", make_corpus(9)), directory / "new.txt"
    first_scan = scan_inbox(workspace, 0)
    NightlyState("", first_scan.digests_by_relative_path).save_state(workspace)
    with old_path.open("w"), new_path.open("w"):
        second_scan = scan_inbox(workspace, 0)
    assert (second_scan.incomplete_files, second_scan.sources) == (
        [new_path, old_path],
        first_scan.sources,
    )


def test_an_invalid_test_file_prevents_training(ray, tmp_path):
    run = create_run(tmp_path)
    root = run.workspace.root / "inbox"
    write_corpus(root / "labelled" / os.fsdecode("语料.txt".encode("gbk")), make_corpus(9))
    (root / "raw" / "truncated.txt").write_bytes("第一行\n第二".encode() + bytes(900))
    inbox, (corpus,) = ingest_inbox(run)
    assert corpus.name.encode().endswith(b".txt")
    assert [error.line for error in inbox.rejected_files] == [2]
    inbox.require_held_out()
    write_corpus(root / "test" / "t.txt", make_corpus(9), separator="")
    with pytest.raises(InputError, match=r"held-out text is missing: .*t\.txt, line 1"):
        ingest_inbox(run)[0].require_held_out()


def test_a_directory_named_like_another_role_causes_a_warning(tmp_path):
    workspace = create_run(tmp_path).workspace
    write_corpus(workspace.root / "inbox" / "labelled" / "test" / "t.txt", make_corpus(9))
    (warning,) = scan_inbox(workspace, 0).list_warnings()
    assert "is read as a corpus of inbox/labelled/, not as inbox/test/" in warning


@pytest.fixture
def inbox_workspace(tmp_path):
    workspace = Workspace(tmp_path).create()
    for name in ("labelled/a.txt", "test/b.txt", "test/nested/c.txt"):
        write_corpus(tmp_path / "inbox" / name, make_corpus(5))
    NightlyState().save_state(workspace)
    return workspace


@pytest.mark.parametrize("name", ["inbox", "inbox/test", "inbox/labelled", "nightly.json"])
def test_an_unreadable_inbox_is_not_empty(inbox_workspace, name):
    path = inbox_workspace.root / name
    with restrict_access(path), pytest.raises(PermissionDeniedError) as raised:
        scan_inbox(inbox_workspace, 0)
    assert str(raised.value).endswith(f"lacks read (r) permission on {path}")


@pytest.mark.parametrize(
    ("name", "mode"),
    [("test", 0o400), ("test/nested", 0), ("test/nested", 0o400), ("test/b.txt", 0)],
)
def test_an_unreadable_test_corpus_prevents_training(inbox_workspace, name, mode):
    path = inbox_workspace.root / "inbox" / name
    with restrict_access(path, mode):
        inbox = scan_inbox(inbox_workspace, 0)
    with pytest.raises(InputError, match="held-out text is missing") as raised:
        inbox.require_held_out()
    assert str(raised.value).endswith(f"permission on {path}")


def test_the_corrections_of_the_review_page_come_last(tmp_path):
    workspace = create_run(tmp_path).workspace
    directory = workspace.root / "inbox" / "corrections"
    (directory / "review").mkdir()
    for name in ("a.txt", "review/b.txt", "纠错.txt"):
        write_corpus(directory / name, make_corpus(1))
    names = [source.name for source in scan_inbox(workspace, 0).sources]
    assert names == ["a.txt", "纠错.txt", "review"]
