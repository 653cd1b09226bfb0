"""The command that prints the keywords of text files."""

import json
from collections.abc import Iterable
from functools import partial
from typing import Annotated, Literal

from typer import Argument, Option

from .. import load
from ..model.catalog import DEFAULT_MODEL
from ..model.errors import InputError, Parameter, attribute_errors
from . import options

_MAX_DOCUMENT_CHARACTERS = 20_000_000


def keywords(
    paths: Annotated[
        list[str],
        Argument(
            metavar="PATH...", help="The text: files, directories, globs, or - for standard input."
        ),
    ],
    top: Annotated[int, Option(min=1, metavar="N", help="The maximum number of keywords.")] = 20,
    method: Annotated[
        Literal["tfidf", "textrank"], Option(help="The method that ranks the words.")
    ] = "tfidf",
    per_line: Annotated[
        bool,
        Option(
            "--per-line",
            help="Treat each input line or record as a document, and print one line for it.",
        ),
    ] = False,
    tags: Annotated[
        list[str] | None,
        Option(
            "--tag",
            metavar="TAG",
            help="Allow only words with this part-of-speech tag. This option can be repeated.",
        ),
    ] = None,
    stop_words: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="A file with a stop word on each line, which extends the built-in list.",
        ),
    ] = None,
    as_json: options.Json = False,
    model: options.Reference = DEFAULT_MODEL,
    dictionaries: options.Dictionaries = None,
    encoding: options.Encoding = None,
    dict_encoding: options.DictionaryEncoding = None,
    column: options.Column = None,
    device: options.Device = "cpu",
    config: options.Config = None,
    workspace: options.Workspace = None,
) -> None:
    """Print the keywords of a text with their weights, best first."""
    from ..model.files.dictionary_loading import read_tagged_dictionaries
    from ..model.files.raw import read_raw_text
    from .destination import check_output_is_not_input, expand_inputs

    inputs = expand_inputs(paths)
    check_output_is_not_input(inputs, None)
    entries = read_tagged_dictionaries(dictionaries, dict_encoding)
    stop_word_set = _read_stop_words(stop_words)
    segmenter = load(model, entries, workspace=workspace, device=device, config=config)
    extract = partial(
        segmenter.extract_keywords,
        top_k=top,
        method=method,
        stop_words=stop_word_set,
        allowed_tags=tags or None,
    )
    blocks = (block for path in inputs for block in read_raw_text(path, encoding, column))
    lines = (line for block in blocks for line in block.split("\n")[:-1])
    for document in lines if per_line else [_join_blocks(blocks)]:
        pairs = extract(document)
        if as_json:
            print(json.dumps(pairs, ensure_ascii=False))
        elif per_line:
            print(*(word for word, _ in pairs))
        else:
            print("".join(f"{word}\t{weight:.4f}\n" for word, weight in pairs), end="")


@attribute_errors("stop_words")
def _read_stop_words(pattern: str | None) -> frozenset[str]:
    from ..model.files.decoding import read_lines
    from ..model.files.file_splits import to_file_split
    from ..model.files.paths import expand_path
    from ..model.text.stop_words import STOP_WORDS

    paths = expand_path(pattern) if pattern else []
    return STOP_WORDS.union(
        line.strip() for path in paths for _, line in read_lines(to_file_split(path))
    )


def _join_blocks(blocks: Iterable[str]) -> str:
    parts, character_count = [], 0
    for block in blocks:
        parts.append(block)
        character_count += len(block)
        if character_count > _MAX_DOCUMENT_CHARACTERS:
            limit = f"the input is one document of over {_MAX_DOCUMENT_CHARACTERS:,} characters"
            raise InputError((limit, ": pass less text, or use ", Parameter("per_line")))
    return "".join(parts)
