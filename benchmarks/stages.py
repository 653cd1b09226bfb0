"""Each stage of preparation and inference compared with a plain implementation, on one core.

    python benchmarks/stages.py --text RAW... [--only variety parsing graphs hgnseg clnn]

The results of both implementations must agree. `hgnseg`, `clnn` and `graphs` use the workspace's
champions.
"""

import argparse
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import regex
from common import (
    create_reference_crf,
    generate_permuted_copies,
    measure_best_times,
    print_comparison,
    read_text,
)

import cwsflow
from cwsflow.model.lexicon.accessor_variety import count_ngrams_in_text
from cwsflow.model.lexicon.settings import NgramSettings
from cwsflow.model.text.sentences import split_raw_sentences

NgramRows = set[tuple[str, int, int, int, int]]
BATCH_SIZE = 32  # of the plain implementations


def count_with_sets(text: str) -> NgramRows:
    counts, left_neighbors, right_neighbors = Counter[str](), defaultdict(set), defaultdict(set)
    for run in regex.split(r"[\s\p{P}]+", text):
        boundary = (run,)
        for start in range(len(run) - 1):
            for end in range(start + 2, min(len(run), start + 5) + 1):
                ngram = run[start:end]
                counts[ngram] += 1
                left_neighbors[ngram].add(run[start - 1] if start else boundary)
                right_neighbors[ngram].add(run[end] if end < len(run) else boundary)
    rows = (
        (ngram, count, len(left_neighbors[ngram]), len(right_neighbors[ngram]))
        for ngram, count in counts.items()
        if count >= 5
    )
    return {(*row, min(row[2:])) for row in rows if min(row[2:]) >= 2}


def count_with_cwsflow(text: str) -> object:
    return count_ngrams_in_text([text], NgramSettings())


def measure_counting(
    count_ngrams: Callable[[str], object], text: str
) -> tuple[object, float, float]:
    """Return the result, the shorter CPU time of two runs, and the added peak memory in MB.

    Call it in a new process, because the peak memory of a process never decreases.
    """
    count_ngrams(text[:1000])
    initial_kibibytes, times = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, []
    for _ in range(2):
        start = time.process_time()
        result = count_ngrams(text)
        times.append(time.process_time() - start)
    return (
        result,
        min(times),
        (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - initial_kibibytes) / 1024,
    )


def measure_command_seconds(command: list) -> float:
    initial_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - initial_seconds


def benchmark_variety(text: str) -> None:
    text = text[:2_000_000]
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        table, candidate_seconds, candidate_memory = pool.apply(
            measure_counting, (count_with_cwsflow, text)
        )
        rows, baseline_seconds, baseline_memory = pool.apply(
            measure_counting, (count_with_sets, text)
        )
    assert {tuple(row.values()) for row in table.to_pylist()} == rows
    print_comparison(
        "Accessor variety",
        len(text),
        candidate_seconds,
        baseline_seconds,
        f"{candidate_memory:.0f} / {baseline_memory:.0f} MB",
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        input_path, character_count = Path(temporary_directory, "in.txt"), 0
        with input_path.open("w", encoding="utf-8") as file:
            character_count = sum(map(file.write, generate_permuted_copies(text, 20_000_000)))
        command = [
            Path(sys.executable).with_name("cwsflow"),
            "ngrams",
            input_path,
            "-o",
            f"{input_path}.tsv",
        ]
        seconds = min(measure_command_seconds(command) for _ in range(2))
    print_comparison(
        "cwsflow ngrams, whole process",
        character_count,
        seconds,
        baseline_seconds * character_count / len(text),
    )


def take_sentences(text: str, character_count: int) -> list[str]:
    return split_raw_sentences(text[:character_count].replace(" ", "")).packed.to_strings()


def split_into_batches(items: list[str]) -> list[list[str]]:
    return [items[first : first + BATCH_SIZE] for first in range(0, len(items), BATCH_SIZE)]


def create_ltp_pipeline() -> Callable[[list[str]], list[tuple[list[str], list[int]]]]:
    from ltp import LTP

    from cwsflow.model.parsing.source import BUNDLED_PARSER_DIRECTORY
    from cwsflow.model.text.folding import simplify_text

    ltp = LTP(str(BUNDLED_PARSER_DIRECTORY))
    ltp.tokenizer.batch_encode_plus = ltp.tokenizer.__call__

    def parse(texts: list[str]) -> list[tuple[list[str], list[int]]]:
        words, trees = ltp.pipeline(
            list(map(simplify_text, texts)), tasks=["cws", "dep"]
        ).to_tuple()
        return [
            (line, [head - 1 for head in tree["head"]])
            for line, tree in zip(words, trees, strict=True)
        ]

    return parse


def compare_outputs(
    name: str, texts: list[str], candidate: Callable[[], list], baseline: Callable[[], list]
) -> None:
    results: list[list] = []
    times = measure_best_times(
        2, lambda: results.append(candidate()), lambda: results.append(baseline())
    )
    equal_count = sum(
        actual == expected for actual, expected in zip(results[0], results[1], strict=True)
    )
    print_comparison(
        name, sum(map(len, texts)), *times, f"{equal_count} of {len(texts)} sentences are equal"
    )


def benchmark_parsing(text: str) -> None:
    from cwsflow.model.parsing.source import locate_parser

    texts = take_sentences(text, 40_000)
    parser = locate_parser("bundled").open()
    pipeline = create_ltp_pipeline()
    compare_outputs(
        "Parsing",
        texts,
        lambda: [
            (np.subtract(parse.ends, parse.starts).tolist(), parse.heads)
            for parse in parser.parse(texts)
        ],
        lambda: [
            (list(map(len, words)), heads)
            for batch in split_into_batches(texts)
            for words, heads in pipeline(batch)
        ],
    )


def benchmark_graphs(text: str) -> None:
    from cwsflow.model.graph.building import build_graphs
    from cwsflow.model.graph.parse import NoParser, build_parse_table
    from cwsflow.model.text.folding import fold_text
    from cwsflow.model.text.tables import build_sentence_table

    vocabulary = cwsflow.load("hgnseg").model.network.vocabulary
    table = build_sentence_table(split_raw_sentences(text[:500_000]), is_labeled=False)
    texts = table["text"].to_pylist()
    parses = build_parse_table(NoParser().parse(texts))
    entry_ids_by_kind = [
        {string: index for index, string in enumerate(packed.to_strings())}
        for packed in (vocabulary.words, vocabulary.ngrams)
    ]
    max_lengths = [max(map(len, entries)) for entries in entry_ids_by_kind]

    def find_matches_in_python() -> list[list[list[tuple[int, int, int]]]]:
        return [
            [
                [
                    (start, end - start, entries[folded[start:end]])
                    for start in range(len(folded))
                    for end in range(start + 2, min(len(folded), start + max_length) + 1)
                    if folded[start:end] in entries
                ]
                for entries, max_length in zip(entry_ids_by_kind, max_lengths, strict=True)
            ]
            for folded in map(fold_text, texts)
        ]

    actual_matches = [
        [
            list(zip(*(row[f"{kind}_{field}"] for field in ("start", "length", "id")), strict=True))
            for kind in ("word", "ngram")
        ]
        for row in build_graphs(table, parses, vocabulary).to_pylist()
    ]
    assert actual_matches == find_matches_in_python()
    times = measure_best_times(
        2, lambda: build_graphs(table, parses, vocabulary), find_matches_in_python
    )
    print_comparison("Graph building", sum(map(len, texts)), *times)


def benchmark_hgnseg(text: str) -> None:
    import torch
    from plain_hgnseg import compute_plain_scores

    from cwsflow.model.graph.building import build_graphs
    from cwsflow.model.graph.parse import Parse, build_parse_table
    from cwsflow.model.neural.tags import B, E, M, S, convert_tags_to_starts
    from cwsflow.model.neural.windows import predict_in_windows
    from cwsflow.model.segmenter.segmenter import Segmenter
    from cwsflow.model.text.packing import PackedStrings, lengths_to_offsets
    from cwsflow.model.text.sentences import Sentences
    from cwsflow.model.text.tables import build_sentence_table

    segmenter, pipeline = cwsflow.load("hgnseg"), create_ltp_pipeline()
    network, texts = segmenter.model.network, take_sentences(text, 8000)

    # cwsflow's decoder never takes an invalid transition, so pytorch-crf's must not either.
    with torch.no_grad():
        for previous_tag, tag in [*product((B, M), (B, S)), *product((E, S), (M, E))]:
            network.crf.transitions[previous_tag, tag] = -1e4
        network.crf.start_transitions[[M, E]] = network.crf.end_transitions[[B, M]] = -1e4

    @torch.inference_mode()
    def predict_batch(batch: list[str]) -> np.ndarray:
        bounds = [
            (lengths_to_offsets(list(map(len, words))).tolist(), heads)
            for words, heads in pipeline(batch)
        ]
        parses = build_parse_table(
            [Parse(offsets[:-1], offsets[1:], heads) for offsets, heads in bounds]
        )
        table = build_sentence_table(
            Sentences(PackedStrings.from_strings(batch), np.empty(0)), is_labeled=False
        )
        scores, mask = compute_plain_scores(
            network, network.create_batch(build_graphs(table, parses, network.vocabulary))
        )
        return convert_tags_to_starts(
            np.concatenate(create_reference_crf(network.crf).decode(scores, mask))
        )

    class PlainModel:
        get_training_words = segmenter.model.get_training_words

        def predict_word_starts(self, codes: np.ndarray) -> np.ndarray:
            return predict_in_windows(codes, predict_batch).astype(np.uint8)

    plain_segmenter = Segmenter(PlainModel())
    compare_outputs(
        "HGNSeg inference",
        texts,
        lambda: segmenter.cut_batch(texts),
        lambda: [
            words
            for batch in split_into_batches(texts)
            for words in plain_segmenter.cut_batch(batch)
        ],
    )


def benchmark_clnn(text: str) -> None:
    from cwsflow.model.scoring.counts import compute_f1, count_words

    texts = take_sentences(text, 20_000)
    vote_segmenter = cwsflow.load("clnn")
    gmm_segmenter = cwsflow.load("clnn")
    network = gmm_segmenter.model.network
    network.settings = network.settings.model_copy(update={"grouping": "gmm"})
    agreement = compute_f1(
        count_words(vote_segmenter.cut_batch(texts), gmm_segmenter.cut_batch(texts)).sum(0)
    )
    times = measure_best_times(
        1, lambda: vote_segmenter.cut_batch(texts), lambda: gmm_segmenter.cut_batch(texts)
    )
    print_comparison(
        "CLNN inference", sum(map(len, texts)), *times, f"{agreement:.1f}% agreement on words"
    )


def main() -> None:
    stages = {
        "variety": benchmark_variety,
        "parsing": benchmark_parsing,
        "graphs": benchmark_graphs,
        "hgnseg": benchmark_hgnseg,
        "clnn": benchmark_clnn,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, nargs="+", required=True)
    parser.add_argument("--only", nargs="+", choices=stages, default=stages)
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ["OMP_NUM_THREADS"] = "1"
    text = read_text(options.text)
    for name in options.only:
        stages[name](text)


if __name__ == "__main__":
    main()
