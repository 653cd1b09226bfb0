"""`suggest`, called as a function."""

from pathlib import Path

import pytest
from support import make_corpus, write_corpus

from cwsflow.cli.suggest import suggest
from cwsflow.model.errors import InputError


def test_suggest_excludes_inbox_text_and_never_overwrites(fast_model):
    write_corpus(Path("raw.txt"), lines := make_corpus(40, seed=3), separator="")
    write_corpus(Path("workspace/inbox/test/held_out.txt"), lines[:20])
    write_corpus(Path("workspace/inbox/corrections/corrected.txt"), lines[20:39])
    suggest(["raw.txt"], "next.txt", fast_model)
    suggestions = Path("next.txt").read_text("utf-8").partition("\n")[2]
    assert suggestions and all(
        text in "".join(lines[39]) for text in suggestions.replace(" ", "").split()
    )
    with pytest.raises(InputError, match="name a new file"):
        suggest(["raw.txt"], "next.txt", fast_model)
    write_corpus(Path("more.txt"), lines[39:])
    with pytest.raises(InputError, match="nothing to suggest"):
        suggest(["raw.txt"], "none.txt", fast_model, corrections=["more.txt"])
    assert not Path("none.txt").exists()
