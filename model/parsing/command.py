"""An external parser, such as CoreNLP, Stanza or UDPipe, that is run as a command.

The command reads one sentence per line and writes CoNLL-U.
"""

import subprocess
from collections.abc import Iterator, Sequence

from ..errors import InputError
from ..files.conllu import Tree, get_validated_heads, read_trees
from ..graph.parse import Parse
from .parser import LabeledParse

_OUTPUT_NAME = "the output of parser_command"
_STARTUP_TIMEOUT_SECONDS = 600
_MIN_CHARACTERS_PER_SECOND = 100
_MAX_STDERR_LENGTH = 500  # in an error message


class CommandParser:
    def __init__(self, command: Sequence[str]) -> None:
        self.command = list(command)

    def parse(self, texts: Sequence[str]) -> list[Parse]:
        return [parse for parse, _ in self.parse_with_relations(texts)]

    def parse_with_relations(self, texts: Sequence[str]) -> list[LabeledParse]:
        lines = "".join(" ".join(text.split()) + "\n" for text in texts)
        try:
            result = subprocess.run(
                self.command,
                input=lines,
                capture_output=True,
                encoding="utf-8",
                timeout=_STARTUP_TIMEOUT_SECONDS + len(lines) / _MIN_CHARACTERS_PER_SECOND,
            )
        except (OSError, UnicodeError, subprocess.TimeoutExpired) as error:
            raise InputError(f"parser_command failed: {error}") from error
        if result.returncode:
            stderr_tail = result.stderr.strip()[-_MAX_STDERR_LENGTH:]
            raise InputError(
                f"parser_command exited with status {result.returncode}: {stderr_tail}"
            )
        trees = read_trees(_OUTPUT_NAME, enumerate(result.stdout.split("\n"), 1))
        return [_align_trees(text, trees) for text in texts]


def _align_trees(text: str, trees: Iterator[Tree]) -> LabeledParse:
    """Return the parse of `text`, consuming as many `trees` as are needed to cover it.

    A parser may split one input line into several trees.
    """
    positions = [position for position, character in enumerate(text) if not character.isspace()]
    compact_text = "".join(text.split())
    parse, relations, offset = Parse([], [], []), [], 0
    while offset < len(compact_text):
        tree = next(trees, None)
        if tree is None:
            raise InputError(f"{_OUTPUT_NAME} ends before the sentence {text!r:.60}")
        first_word_index = len(parse.heads)
        relations += tree.relations
        for word, head in zip(tree.words, get_validated_heads(_OUTPUT_NAME, tree), strict=True):
            word = "".join(word.split())
            if not word or not compact_text.startswith(word, offset):
                raise InputError(
                    f"{_OUTPUT_NAME} has the word {word!r}, which is not in {text!r:.60}"
                )
            parse.starts.append(positions[offset])
            offset += len(word)
            parse.ends.append(positions[offset - 1] + 1)
            parse.heads.append(first_word_index + head - 1 if head else -1)
    return parse, relations
