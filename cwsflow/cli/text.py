"""The commands that process text files without starting a flow."""

import os
import sys
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .. import load
from ..model.catalog import DEFAULT_MODEL
from ..model.errors import FileError
from ..model.files.formats import JSON_SUFFIXES, OutputFormat, get_format_suffix
from . import options

if TYPE_CHECKING:
    from ..model.files.corpus_parsers import LabeledSentence
    from ..model.scoring.counts import Scores
    from ..model.segmenter.segmenter import Segmenter


def segment(
    files: Annotated[
        list[str] | None,
        Argument(metavar="[FILE]...", help="The files to segment. The default is standard input."),
    ] = None,
    model: options.Reference = DEFAULT_MODEL,
    dictionaries: options.Dictionaries = None,
    output_format: Annotated[
        OutputFormat | None,
        Option(
            "--format",
            help="The output format. `text` separates words with spaces, and the others write "
            "records. By default it is inferred from the suffix of --output.",
        ),
    ] = None,
    search: options.Search = False,
    pos: options.Pos = False,
    output: Annotated[
        str | None,
        Option("--output", "-o", help="The output file. The default is standard output."),
    ] = None,
    encoding: options.Encoding = None,
    dict_encoding: options.DictionaryEncoding = None,
    column: options.Column = None,
    device: options.Device = "cpu",
    config: options.Config = None,
    workspace: options.Workspace = None,
) -> None:
    """Split text into words, and write one line or record for each input line or record."""
    from ..model.files.dictionary_loading import read_dictionaries, read_tagged_dictionaries
    from ..model.files.file_splits import to_file_split
    from ..model.files.paths import expand_path
    from ..model.files.raw import TEXT_COLUMN
    from ..model.files.records import read_parquet_schemas
    from ..model.threads import map_in_threads
    from ..model.writers.file_writer import FileWriter
    from .destination import check_output_is_not_input, expand_inputs, open_output

    output_format = _resolve_output_format(output, output_format)
    paths = expand_inputs(files or "-")
    check_output_is_not_input(
        [*paths, *(path for pattern in dictionaries or () for path in expand_path(pattern))], output
    )
    entries = (read_tagged_dictionaries if pos else read_dictionaries)(dictionaries, dict_encoding)
    segmenter = load(model, entries or None, workspace=workspace, device=device, config=config)
    schema = None
    if output_format == "parquet" and all(
        path and to_file_split(path).is_parquet for path in paths
    ):
        from ..model.files.tables import merge_schemas

        schema = merge_schemas(read_parquet_schemas(to_file_split(path) for path in paths if path))
    writer = FileWriter(output_format, search, column or TEXT_COLUMN, schema, pos=pos)
    blocks = writer.read_blocks(paths, encoding, column)
    with open_output(output) as file:
        writer.write(
            file, segmenter, blocks, map if segmenter.model.uses_all_cores else map_in_threads
        )


def _resolve_output_format(
    output: str | None, requested_format: OutputFormat | None
) -> OutputFormat:
    """Return `requested_format`, or else the format that the suffix of `output` implies.

    A spreadsheet suffix is an error, and so is a Parquet suffix with another format.
    """
    suffix = get_format_suffix(output or "")
    if suffix in (".csv", ".tsv", ".xls", ".xlsx"):
        raise FileError(
            output, None, "segment cannot write spreadsheets: use a .txt, .jsonl or .parquet file"
        )
    if suffix != ".parquet":
        return requested_format or ("jsonl" if suffix in JSON_SUFFIXES else "text")
    if requested_format not in (None, "parquet"):
        raise FileError(
            output, None, f"the suffix requires Parquet, but --format is {requested_format}"
        )
    return "parquet"


def score(
    gold: Annotated[str, Argument(help="The labelled text, with the correct segmentation.")],
    predicted: Annotated[str, Argument(help="The same text, with the segmentation to score.")],
    train_words: Annotated[
        str | None,
        Option(
            help="The training word list or corpus. It is needed for out-of-vocabulary (OOV) "
            "and in-vocabulary (IV) recall."
        ),
    ] = None,
    as_json: options.Json = False,
    encoding: options.Encoding = None,
    corpus_format: options.CorpusFormatName = None,
    column: options.Column = None,
) -> None:
    """Score a segmented file against a gold file, by comparing the character spans of words."""
    from ..model.scoring.files import score_files
    from .display import print_scores

    scores = score_files(gold, predicted, train_words, encoding, corpus_format or "auto", column)
    print_scores(scores, as_json)


def evaluate(
    gold: Annotated[str, Argument(help="The labelled text: a file, directory or glob.")],
    model: options.Reference = DEFAULT_MODEL,
    dictionaries: options.Dictionaries = None,
    as_json: options.Json = False,
    errors: Annotated[
        bool,
        Option(
            "--errors",
            help="Also list the most frequent errors with their context, and count the errors by "
            "kind, word length, tag and OOV.",
        ),
    ] = False,
    top: Annotated[
        int, Option(min=0, help="The number of errors of each kind that --errors lists.")
    ] = 10,
    spaces: Annotated[
        bool,
        Option(
            help="Keep the space between two Latin or numeric words in the model's input. "
            "The SIGHAN bakeoffs did not keep it."
        ),
    ] = True,
    encoding: options.Encoding = None,
    dict_encoding: options.DictionaryEncoding = None,
    corpus_format: options.CorpusFormatName = None,
    column: options.Column = None,
    device: options.Device = "cpu",
    config: options.Config = None,
    workspace: options.Workspace = None,
) -> None:
    """Score a model on labelled text, and its part-of-speech tags if both have them."""
    from ..model.files.dictionary_loading import read_tagged_dictionaries
    from ..model.scoring.error_analysis import ErrorAnalysis
    from ..model.scoring.files import evaluate_model, read_gold_sentences
    from ..tasks.release.error_report import build_error_tables, build_tag_error_table
    from ..tasks.runtime.progress import report_progress
    from .display import print_json, print_scores, print_tables, show_progress_bars

    sentences = read_gold_sentences(gold, encoding, corpus_format or "auto", column)
    lines = [sentence.words for sentence in sentences]
    entries = read_tagged_dictionaries(dictionaries, dict_encoding)
    segmenter = load(model, entries or None, workspace=workspace, device=device, config=config)
    analysis = ErrorAnalysis(set(segmenter.model.get_training_words())) if errors else None

    def count_errors(rows: slice, predicted: list[list[str]]) -> None:
        if analysis:
            analysis.add_lines(
                lines[rows], predicted, [line.tags or [] for line in sentences[rows]]
            )

    with show_progress_bars(quiet_in_pipes=True):
        scores = evaluate_model(
            segmenter, lines, spaces, partial(report_progress, "Evaluate"), count_errors
        )
    if segmenter.has_tagger and any(sentence.tags for sentence in sentences):
        scores |= _evaluate_tags(segmenter, segmenter.version or model, workspace, sentences)
    if analysis and as_json:
        print_json({**scores, "errors": analysis.to_json(top)})
        return
    print_scores(scores, as_json)
    if analysis:
        print()
        print_tables([*build_error_tables(analysis, top), build_tag_error_table(analysis)])


def _evaluate_tags(
    segmenter: Segmenter,
    reference: str,
    workspace: options.Workspace,
    sentences: list[LabeledSentence],
) -> Scores:
    from ..conf.workspace import Workspace
    from ..model.bundle import TAGGER_FILENAME, read_optional_file
    from ..model.scoring.tags import evaluate_tagger
    from ..model.tagging.tagger import Tagger
    from ..tasks.registry.locate import locate_bundle

    data = read_optional_file(locate_bundle(reference, Workspace.find(workspace)), TAGGER_FILENAME)
    assert data is not None
    entry_tags = {word: tag for word, _, tag in segmenter.tagged_entries if tag}
    if not (scores := evaluate_tagger(Tagger.from_bytes(data), entry_tags, sentences)):
        message = f"Tags are not scored: the gold text and {reference} have different tag sets."
        print(message, file=sys.stderr)
    return scores


def ngrams(
    paths: Annotated[
        list[str], Argument(metavar="PATH...", help="The raw text: files, directories or globs.")
    ],
    output: Annotated[
        str, Option("--output", "-o", help="The output file: a .tsv, .csv or .parquet file.")
    ],
    min_count: Annotated[
        int, Option(min=1, help="The minimum number of occurrences of an n-gram.")
    ] = 5,
    max_len: Annotated[
        int, Option(min=2, max=12, help="The maximum n-gram length, in characters.")
    ] = 5,
    min_av: Annotated[int, Option(min=1, help="The minimum accessor variety of an n-gram.")] = 2,
    encoding: options.Encoding = None,
    column: options.Column = None,
    config: options.Config = None,
    overrides: options.Overrides = None,
    workspace: options.Workspace = None,
) -> None:
    """List n-grams in descending order of accessor variety.

    If $RAY_ADDRESS is set, the n-grams are counted on that Ray cluster.
    """
    from ..model.files.paths import expand_paths
    from ..model.files.raw import read_raw_text
    from ..model.files.tables import write_ngrams
    from ..model.lexicon.accessor_variety import count_ngrams_in_text
    from ..model.lexicon.settings import NgramSettings
    from ..tasks.runtime.progress import report_progress
    from .destination import check_output_is_not_input, open_output
    from .display import show_progress_bars

    files = expand_paths(paths)
    check_output_is_not_input(files, output)
    settings = NgramSettings(min_count=min_count, max_len=max_len, min_av=min_av)
    with open_output(output) as file, ExitStack() as stack:
        if os.environ.get("RAY_ADDRESS"):
            from ..tasks.corpus.ngrams import stream_ngrams
            from .launching import add_reading_overrides, prepare_run, redirect_output_to_log

            overrides = add_reading_overrides(overrides, encoding=encoding, column=column)
            run = prepare_run(workspace, config, "cpu", overrides)
            terminal = stack.enter_context(redirect_output_to_log(run.workspace, "ngrams"))
            stack.enter_context(show_progress_bars(terminal))
            stack.callback(run.runtime.cluster.close)
            ngram_stream = stream_ngrams(run.runtime, run.settings.reading, settings, files)
            rows = stack.enter_context(ngram_stream)
        else:
            stack.enter_context(show_progress_bars(quiet_in_pipes=True))
            blocks = (block for path in files for block in read_raw_text(path, encoding, column))
            rows = count_ngrams_in_text(blocks, settings, report_progress).to_reader()
        ngram_count = write_ngrams(rows, file, get_format_suffix(output))
    print(f"{ngram_count:,} n-grams in {output}", file=sys.stderr)
