"""A reader for CoNLL-U, which treebanks and external parsers provide."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..errors import FileError

CONLLU_COLUMN_COUNT = 10
_ID_COLUMN, _FORM_COLUMN, _HEAD_COLUMN, _DEPREL_COLUMN = 0, 1, 6, 7
_UPOS_COLUMN, _XPOS_COLUMN = 3, 4


class Tree(NamedTuple):
    """The dependency tree of one sentence. `line` is the line number of its first word."""

    line: int
    words: list[str]
    heads: list[int | None]  # 1-based word indices; 0 for the root, None if the file has no head
    relations: list[str]
    tags: list[str]  # XPOS, or UPOS if the word has none; "" if it has neither


def read_trees(source_name: object, lines: Iterable[tuple[int, str]]) -> Iterator[Tree]:
    """Yield a tree for each sentence in the numbered `lines`. Errors name `source_name`."""
    tree = None
    for line_number, line in lines:
        fields = line.strip().split("\t")
        if not line.strip() or line.startswith("#"):
            continue
        if len(fields) != CONLLU_COLUMN_COUNT:
            reason = (
                f"CoNLL-U has {CONLLU_COLUMN_COUNT} columns separated by tabs, "
                f"but this line has {len(fields)}"
            )
            raise FileError(source_name, line_number, reason)
        word_id, head = fields[_ID_COLUMN], fields[_HEAD_COLUMN]
        if not word_id.isdecimal():  # a multi-word range (1-2) or an empty node (1.1)
            continue
        # The word ids delimit the sentences, so missing or repeated blank lines are harmless.
        if tree is None or word_id == "1":
            if tree is not None:
                yield tree
            tree = Tree(line_number, [], [], [], [])
        if int(word_id) != len(tree.words) + 1:
            reason = f"word ids are not consecutive: word {word_id} follows word {len(tree.words)}"
            raise FileError(source_name, line_number, reason)
        tree.words.append(fields[_FORM_COLUMN])
        tree.heads.append(int(head) if head.isdecimal() else None)
        tree.relations.append(fields[_DEPREL_COLUMN])
        tags = fields[_XPOS_COLUMN], fields[_UPOS_COLUMN]
        tree.tags.append(next((tag for tag in tags if tag != "_"), ""))
    if tree is not None:
        yield tree


def get_validated_heads(source_name: object, tree: Tree) -> list[int]:
    """Return `tree.heads`. Raise `FileError` unless each is the root or a word of the sentence."""
    heads = [head for head in tree.heads if head is not None and head <= len(tree.words)]
    if len(heads) != len(tree.words):
        reason = "a word of this sentence has no head, or its HEAD is out of range"
        raise FileError(source_name, tree.line, reason)
    return heads
