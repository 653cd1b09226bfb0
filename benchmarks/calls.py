"""Each method of a `fast` segmenter compared with its rjieba equivalent, on one core.

    python benchmarks/calls.py --model fast --text RAW...

Requires the extra `peers`. Use text that the model was not trained on. Each ratio is rjieba's CPU
time divided by cwsflow's. rjieba has no keywords, so those are compared with jieba. The rows for
tags require a model with a tagger.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jieba.analyse
import numpy as np
import pyarrow as pa
import rjieba
from common import measure_best_times, read_text

import cwsflow
from cwsflow.model.text.stop_words import STOP_WORDS

ROUND_COUNT = 7
DICTIONARY_SIZE = 16_000
NEW_ENTRY_COUNT = 1000
KEYWORD_CHARACTER_COUNT = 20_000  # jieba is too slow for the whole sample
TEXT_LENGTHS = {"8-character queries": 8, "35-character posts": 35}
RJIEBA_EXPRESSIONS_BY_OPTIONS = {
    "": '" ".join(peer.cut(line))',
    "--search": '" ".join(peer.cut_for_search(line))',
    "--pos": '" ".join(map("/".join, peer.tag(line)))',
    "--format jsonl": "format_record(peer.tokenize(line))",
    "--format jsonl --search": 'format_record(peer.tokenize(line, "search"))',
}
RJIEBA_SCRIPT = """
import json, sys, rjieba
peer, dumps = rjieba._DEFAULT_JIEBA, json.JSONEncoder(ensure_ascii=False).encode
def format_record(tokens):
    return dumps({{"words": [t[0] for t in tokens], "offsets": [t[1:] for t in tokens]}})
for word in open(sys.argv[3], encoding="utf-8").read().split() if sys.argv[3:] else ():
    peer.add_word(word, None, None)
with open(sys.argv[1], encoding="utf-8") as lines, open(sys.argv[2], "w", encoding="utf-8") as out:
    for line in lines:
        line = line.rstrip("\\n")
        out.write({} + "\\n")
"""


def select_dictionary_words(text: str, training_words: set[str]) -> list[str]:
    """Return jieba's most frequent words in `text` that are not in `training_words`.

    As dictionary entries, these words actually match the text.
    """
    counts = Counter(word for word in rjieba.cut(text) if len(word) > 1 and word.isalpha())
    new_words = [word for word, _ in counts.most_common() if word not in training_words]
    return new_words[:DICTIONARY_SIZE]


def call_per_text(function: Callable[..., Any], texts: list[str], *arguments: object) -> None:
    if arguments:
        (argument,) = arguments
        for text in texts:
            function(text, argument)
    else:
        for text in texts:
            function(text)


def analyze_with_peer(peer: Any, text: str) -> list[tuple[str, int, int]]:
    """Return the search tokens and their characters, in lower case and without stop words."""
    tokens = [
        (word.lower(), start, end)
        for word, start, end in peer.tokenize(text, "search")
        if word.isalnum() and word not in STOP_WORDS
    ]
    characters = {
        position: (character, position, position + 1)
        for word, start, _ in tokens
        if len(word) > 1 and not word.isascii()
        for position, character in enumerate(word, start)
    }
    return [*tokens, *characters.values()]


def create_job_pairs(
    segmenter: Any, peer: Any, texts: list[str]
) -> dict[str, tuple[Callable[[], object], ...]]:
    """Map each method name to a cwsflow job and the equivalent rjieba job."""
    column = pa.array(texts)
    job_pairs: dict[str, tuple[Callable[[], object], ...]] = {
        "cut": (
            partial(call_per_text, segmenter.cut, texts),
            partial(call_per_text, peer.cut, texts),
        ),
        "cut(search=True)": (
            partial(call_per_text, segmenter.cut, texts, True),
            partial(call_per_text, peer.cut_for_search, texts),
        ),
        "tokenize": (
            partial(call_per_text, segmenter.tokenize, texts),
            partial(call_per_text, peer.tokenize, texts),
        ),
        "tokenize(search=True)": (
            partial(call_per_text, segmenter.tokenize, texts, True),
            partial(call_per_text, peer.tokenize, texts, "search"),
        ),
        "analyze_text": (
            partial(call_per_text, segmenter.analyze_text, texts),
            partial(call_per_text, partial(analyze_with_peer, peer), texts),
        ),
        "cut_arrow": (
            lambda: segmenter.cut_arrow(column),
            lambda: pa.array(map(peer.cut, column.to_pylist()), pa.list_(pa.string())),
        ),
        "cut_batch": (lambda: segmenter.cut_batch(texts), lambda: list(map(peer.cut, texts))),
        "tokenize_batch": (
            lambda: segmenter.tokenize_batch(texts),
            lambda: list(map(peer.tokenize, texts)),
        ),
        "tokenize_batch(search=True)": (
            lambda: segmenter.tokenize_batch(texts, True),
            lambda: [peer.tokenize(text, "search") for text in texts],
        ),
    }
    if segmenter.has_tagger:
        job_pairs["tag_words"] = (
            partial(call_per_text, segmenter.tag_words, texts),
            partial(call_per_text, peer.tag, texts),
        )
        job_pairs["tag_batch"] = (
            lambda: segmenter.tag_batch(texts),
            lambda: list(map(peer.tag, texts)),
        )
    return job_pairs


def compare_jobs(label: str, character_count: int, *jobs: Callable[[], object]) -> None:
    seconds, peer_seconds = measure_best_times(ROUND_COUNT, *jobs, clock=time.process_time)
    rate = character_count / seconds / 1e6
    print(f"{label:<64}{rate:7.1f}M characters/s{peer_seconds / seconds:6.2f}x")


def benchmark_keywords(model: str, text: str) -> None:
    segmenter = cwsflow.load(model)
    baselines = {"tfidf": jieba.analyse.extract_tags, "textrank": jieba.analyse.textrank}
    for name, length in (TEXT_LENGTHS | {"1,000-character texts": 1000}).items():
        texts = [text[start : start + length] for start in range(0, len(text), length)]
        for method, baseline in baselines.items():
            functions = partial(segmenter.extract_keywords, method=method), baseline
            jobs = [partial(call_per_text, function, texts) for function in functions]
            compare_jobs(f"{f'extract_keywords({method})':<29}{name}", len(text), *jobs)


def benchmark_calls(model: str, text: str, words: list[str]) -> None:
    for entries in ([], words):
        segmenter, peer = cwsflow.load(model, entries), rjieba.Jieba()
        for word in entries:
            peer.add_word(word, None, None)
        for name, length in TEXT_LENGTHS.items():
            texts = [text[start : start + length] for start in range(0, len(text), length)]
            for method_name, jobs in create_job_pairs(segmenter, peer, texts).items():
                label = f"{method_name:<29}{name:<21}{len(entries):>6} entries"
                compare_jobs(label, len(text), *jobs)


def get_child_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def benchmark_files(
    model: str, text: str, words: list[str], character_count: int, temporary_directory: Path
) -> None:
    input_path, dictionary_path = temporary_directory / "in.txt", temporary_directory / "words.txt"
    copy_count = -(-character_count // len(text))
    input_path.write_text(text * copy_count, "utf-8")
    dictionary_path.write_text("\n".join(words), "utf-8")
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
    command = [sys.executable, "-m", "cwsflow", "segment", "--model", model]
    has_tagger = cwsflow.load(model).has_tagger
    for output_options, expression in RJIEBA_EXPRESSIONS_BY_OPTIONS.items():
        if output_options == "--pos" and not has_tagger:
            continue
        script = [sys.executable, "-c", RJIEBA_SCRIPT.format(expression), input_path, os.devnull]
        for dictionary_options in ([], ["--dict", dictionary_path]):
            run_cwsflow = partial(
                run, [*command, input_path, *output_options.split(), *dictionary_options]
            )
            cwsflow_seconds, rjieba_seconds = measure_best_times(
                1,
                run_cwsflow,
                partial(run, script + dictionary_options[1:]),
                clock=get_child_cpu_seconds,
            )
            rate = len(text) * copy_count / cwsflow_seconds / 1e6
            row = f"segment {output_options} {'--dict' if dictionary_options else ''}"
            print(
                f"{row:<64}{rate:7.1f}M characters/s{rjieba_seconds / cwsflow_seconds:6.2f}x",
                flush=True,
            )
    script = [sys.executable, "-c", f"import cwsflow; cwsflow.load({model!r}).cut('你好')"]
    startup_seconds = measure_best_times(
        5,
        partial(run, command, input="你好".encode()),
        partial(run, script),
        clock=get_child_cpu_seconds,
    )
    print(
        "To the first word and exit: {:.2f} s by command, {:.2f} s in Python".format(
            *startup_seconds
        )
    )
    random_codes = np.random.default_rng(0).integers(0x4E00, 0x6200, (500_000, 4))
    dictionary_path.write_text(
        "".join("".join(map(chr, row)) + " 3 n\n" for row in random_codes), "utf-8"
    )
    (seconds,) = measure_best_times(
        1, lambda: cwsflow.load(model, dictionary_path), clock=time.process_time
    )
    print(f"Loading 500,000 entries: {seconds:.2f} s")
    for dictionary in (words, dictionary_path):
        benchmark_new_entries(cwsflow.load(model, dictionary))


def benchmark_new_entries(segmenter: Any) -> None:
    entry_count, start = len(segmenter.entries), time.process_time()
    for index in range(NEW_ENTRY_COUNT):
        segmenter.add_words(f"新词{index}")
        segmenter.cut("今天下雨")
    microseconds = (time.process_time() - start) / NEW_ENTRY_COUNT * 1e6
    print(f"add_words and cut, with {entry_count:,} entries: {microseconds:.0f} µs")


def benchmark_pool(model: str, lines: list[str]) -> None:
    segmenter = cwsflow.load(model)
    with multiprocessing.Pool(1) as pool:
        jobs = (partial(pool.imap, function, lines) for function in (segmenter.cut, list))
        times = measure_best_times(3, *(lambda job=job: deque(job(), 0) for job in jobs))
    cut_microseconds, list_microseconds = (seconds / len(lines) * 1e6 for seconds in times)
    print(
        f"Pool.imap: {cut_microseconds:.0f} µs per item for cut, "
        f"and {list_microseconds:.0f} µs for list"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--text", type=Path, nargs="+", required=True, help="raw text to time")
    parser.add_argument("--call-characters", type=int, default=500_000)
    parser.add_argument("--file-characters", type=int, default=50_000_000)
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    text = read_text(options.text)
    words = select_dictionary_words(
        text, set(cwsflow.load(options.model).model.get_training_words())
    )
    lines = text.split("\n")
    sample = lines[:: max(1, len(text) // options.call_characters)]
    benchmark_calls(options.model, "".join(sample), words)
    benchmark_keywords(options.model, "".join(sample)[:KEYWORD_CHARACTER_COUNT])
    benchmark_pool(options.model, sample[:2000])
    if options.file_characters:
        with tempfile.TemporaryDirectory() as temporary_directory:
            benchmark_files(
                options.model, text, words, options.file_characters, Path(temporary_directory)
            )


if __name__ == "__main__":
    main()
