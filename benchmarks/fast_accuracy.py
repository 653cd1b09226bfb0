"""Train `fast` without a teacher in this process, and score its saved bundle.

    python benchmarks/fast_accuracy.py --train FILE --test FILE [--raw FILE] [--set word_list=none]

The split and the de-duplication are those of `cwsflow retrain`, and the test text has no spaces.
`inconsistent_words` is the percentage of the distinct Chinese words in the model's output that it
splits when they stand alone, like a search query.
"""

import argparse
import json
import tempfile
import time
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import regex
from in_memory import build_vocabulary

import cwsflow
from cwsflow.conf.loading import load_settings
from cwsflow.conf.settings import Settings
from cwsflow.model.fast.training import train_fast
from cwsflow.model.lexicon.word_list import read_word_list
from cwsflow.model.scoring.files import evaluate_model, read_gold_corpus
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.tables import table_to_sentences
from cwsflow.tasks.data.dataset import HeldOutPercentages, Split
from cwsflow.tasks.data.ingest import read_sentence_tables
from cwsflow.tasks.data.split import assign_splits


def read_splits(paths: dict[Split, Path], settings: Settings) -> dict[Split, pa.Table]:
    """Return the training, dev and raw sentences of the files that have the roles in `paths`."""
    tables = [
        pa.concat_tables(
            read_sentence_tables(path, "raw" if role == Split.RAW else "labelled", settings.reading)
        )
        for role, path in paths.items()
    ]
    table, roles = pa.concat_tables(tables), np.repeat(list(paths), list(map(len, tables)))
    percentages = HeldOutPercentages(settings.splits.dev_percent, 0)
    splits, _ = assign_splits(table["id"].to_numpy(), roles, percentages, roles, roles)
    return {split: table.filter(splits == split) for split in (Split.TRAIN, Split.DEV, Split.RAW)}


def score_lines(segmenter: Segmenter, lines: list[list[str]]) -> dict[str, object]:
    scores = evaluate_model(segmenter, lines, keep_spaces=False)
    output_words = set(chain.from_iterable(segmenter.cut_batch(map("".join, lines))))
    queries = filter(regex.compile(r"\p{Han}{2,}").fullmatch, output_words)
    is_split = [len(words) > 1 for words in segmenter.cut_batch(queries)]
    return {
        "f1": scores["f1"],
        "oov_recall": scores["oov_recall"],
        "inconsistent_words": round(100 * float(np.mean(is_split)), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", type=Path, required=True)
    parser.add_argument("--test", type=Path, required=True)
    parser.add_argument("--raw", type=Path)
    parser.add_argument("--dev-only", action="store_true", help="do not score the test set")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument(
        "--output", type=Path, help="an empty directory in which to keep the bundle"
    )
    options = parser.parse_args()
    settings = load_settings("cpu", overrides=options.set)
    paths = {Split.TRAIN: options.train, Split.TEST: options.test, Split.RAW: options.raw}
    splits = read_splits({role: path for role, path in paths.items() if path}, settings)
    start = time.process_time()
    vocabulary, words = build_vocabulary(
        splits[Split.TRAIN], [splits[Split.RAW]], read_word_list(settings.word_list)
    )
    model = train_fast(splits[Split.TRAIN], vocabulary, words, settings.fast, seed=settings.seed)
    result: dict[str, object] = {"cpu_seconds": round(time.process_time() - start)}
    with tempfile.TemporaryDirectory() as temporary_path:
        directory = options.output or Path(temporary_path)
        directory.mkdir(parents=True, exist_ok=True)
        model.save(directory, settings=settings.fast.model_dump(), lineage={})
        result["megabytes"] = round(sum(path.stat().st_size for path in directory.iterdir()) / 1e6)
        segmenter = cwsflow.load(directory)
    result["dev"] = score_lines(segmenter, table_to_sentences(splits[Split.DEV]).to_word_lists())
    if not options.dev_only:
        lines = read_gold_corpus(str(options.test), None, "auto")
        result["test"] = score_lines(segmenter, lines)
        if baseline := model.copy_without_raw_text():
            result["new_words"] = len(model.new_word_patch)
            result["test_without_raw_text"] = score_lines(Segmenter(baseline), lines)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
