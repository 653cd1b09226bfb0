"""Helpers that fill a workspace with raw text, and read what the review page has saved."""

from support import make_corpus, write_corpus

from cwsflow.model.files.labeled_corpus import read_corrections
from cwsflow.tasks.data.inbox import scan_inbox

NEW_WORDS = ["噬魂棒", "鑫淼垚"]
MARKUP = "<img/src=x onerror=alert(1)>"


def write_raw_text(workspace, line_count=200):
    """Write sentences that end with markup, of which a third contain one of NEW_WORDS."""
    lines = make_corpus(line_count, seed=7)
    for index, words in enumerate(lines):
        words[-1] = MARKUP
        if index % 3 == 0:
            words[3] = NEW_WORDS[index % 2]
    return write_corpus(workspace.root / "inbox/raw/posts.txt", lines, separator="")


def read_saved_corrections(workspace):
    """Return the corrections in the order in which a nightly run would read them now."""
    inbox = scan_inbox(workspace, settle_seconds=0)
    assert not inbox.list_warnings()
    paths = [path for item in inbox.sources if item.role == "corrections" for path in item.files]
    return [words for path in paths for _, words in read_corrections(path)]
