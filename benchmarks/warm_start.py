"""CPU time and dev F1 of a first training and of the incremental update that follows it.

    python benchmarks/warm_start.py clnn --train FILE --test FILE [--lines N] [--new FILE] [--full]

The update adds 1% more lines: the next lines of `--train`, or the first lines of `--new`. `--test`
is only excluded from training. Everything runs in one process, and the parser is `none`.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from prepared_data import PreparedData, limit_characters, prepare_data

from cwsflow.conf.loading import load_settings
from cwsflow.model.catalog import CATALOG
from cwsflow.model.graph.building import build_graphs
from cwsflow.model.graph.parse import NoParser, build_parse_table
from cwsflow.model.neural.examples import Examples
from cwsflow.model.neural.loop import train_network
from cwsflow.model.neural.warm_start import compute_replay_size, scale_for_update
from cwsflow.model.scoring.counts import compute_f1_from_starts
from cwsflow.model.scoring.files import read_gold_corpus
from cwsflow.model.text.sentences import split_labeled_sentences
from cwsflow.model.text.tables import build_sentence_table, get_gold_starts, get_sentence_lengths
from cwsflow.tasks.data.grouping import hash_to_unit_interval


def score_network(network, sentences: pa.Table) -> float:
    parses = build_parse_table(NoParser().parse(sentences["text"].to_pylist()))
    graphs = build_graphs(sentences, parses, network.vocabulary)
    return compute_f1_from_starts(get_gold_starts(graphs), network.predict_word_starts(graphs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["hgnseg", "clnn"])
    parser.add_argument("--train", required=True)
    parser.add_argument("--test", type=Path, required=True)
    parser.add_argument("--lines", type=int, help="lines of the first run; default: 99%% of all")
    parser.add_argument("--new", help="another domain, whose last 500 lines are scored too")
    parser.add_argument("--full", action="store_true", help="also warm-start on all the text")
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    settings = load_settings("cpu", overrides=options.set)
    model_settings = settings.get_model_settings(options.model)
    lines = list(read_gold_corpus(options.train, None, "auto"))
    line_count = options.lines or len(lines) * 100 // 101
    added_lines = (
        list(read_gold_corpus(options.new, None, "auto")) if options.new else lines[line_count:]
    )

    def prepare_lines(gold: list[list[str]]) -> PreparedData:
        with tempfile.TemporaryDirectory() as temporary_directory:
            path = Path(temporary_directory, "train.txt")
            path.write_text("".join(" ".join(words) + "\n" for words in gold), "utf-8")
            return prepare_data(path, options.test, settings, NoParser())

    old_data = prepare_lines(lines[:line_count])
    new_data = prepare_lines(lines[:line_count] + added_lines[: line_count // 100])
    evaluation_sets = {"dev": old_data.dev}
    if options.new:
        evaluation_sets["new domain"] = build_sentence_table(
            split_labeled_sentences(added_lines[-500:]), is_labeled=True
        )

    def train_and_score(name: str, data: PreparedData, rows: pa.Table, optimization, parent=None):
        torch.manual_seed(settings.seed)
        network = CATALOG[options.model].model_class.create_network(model_settings, data.vocabulary)
        if parent is not None:
            network.inherit_weights(parent)
        dev = limit_characters(data.dev, settings.splits.checkpoint_characters)
        start = time.process_time()
        train_network(
            network,
            Examples.from_table(rows),
            lambda: score_network(network, dev),
            optimization,
            settings.seed,
        )
        seconds = time.process_time() - start
        scores = ", ".join(
            f"{key} F1 {score_network(network, sentences):.2f}"
            for key, sentences in evaluation_sets.items()
        )
        print(
            f"{name}: {get_sentence_lengths(rows).sum():,} characters, {seconds:.0f} s, {scores}",
            flush=True,
        )
        return network

    first_network = train_and_score("first run", old_data, old_data.train, model_settings.train)
    ids, lengths = new_data.train["id"].to_numpy(), get_sentence_lengths(new_data.train)
    is_new = ~np.isin(ids, old_data.train["id"].to_numpy())
    replay_fraction = compute_replay_size(lengths[is_new].sum(), 0, lengths.sum()) / lengths.sum()
    is_selected = is_new | (hash_to_unit_interval(ids, settings.seed) < replay_fraction)
    update_settings = scale_for_update(
        model_settings.train, lengths[is_selected].sum() / lengths.sum()
    )
    train_and_score(
        "update", new_data, new_data.train.filter(is_selected), update_settings, first_network
    )
    if options.full:
        train_and_score(
            "full warm start", new_data, new_data.train, model_settings.train, first_network
        )


if __name__ == "__main__":
    main()
