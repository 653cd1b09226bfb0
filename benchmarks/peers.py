"""F1 and speed of `fast` and of other segmenters, on one core, in one run.

    python benchmarks/peers.py --model fast --train TRAIN --test TEST [--plot FILE]

Requires the extra `peers`. TRAIN is the corpus that the model was trained on, and the LTP
perceptron is trained on it too. The other segmenters use their own pretrained models, and therefore
their own segmentation standards.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import measure_best_times

import cwsflow
from cwsflow.model.scoring.counts import compute_f1, count_words
from cwsflow.model.scoring.files import read_gold_corpus

SegmentFunction = Callable[[str], list[str]]
ROUND_COUNT = 5
MAX_REPEATED_SECONDS = 2  # a slower segmenter is timed only once


def segment_lines(segment: SegmentFunction, lines: list[str]) -> None:
    for line in lines:
        segment(line)


def create_peer_segmenters(
    train_path: str, temporary_directory: Path
) -> dict[str, SegmentFunction]:
    import jieba
    import rjieba
    import thulac
    import wapic
    from ltp_extension.perceptron import Algorithm, CWSTrainer

    corpus_path = temporary_directory / "train.txt"
    corpus_path.write_text(
        "\n".join(map(" ".join, read_gold_corpus(train_path, None, "auto"))), "utf-8"
    )
    trainer = CWSTrainer()
    trainer.epoch, trainer.algorithm, trainer.verbose = 10, Algorithm("AP"), False
    trainer.load_train_data(str(corpus_path))
    thulac_segmenter = thulac.thulac(seg_only=True)
    return {
        "rjieba": rjieba.cut,
        "jieba": jieba.lcut,
        "thulac": lambda line: thulac_segmenter.cut(line, text=True).split(),
        "wapic": wapic.Segmenter().segment,
        "LTP perceptron": trainer.train().predict,
    }


def measure_accuracy_and_speed(
    segmenters: dict[str, SegmentFunction], test_path: str
) -> dict[str, tuple[float, float]]:
    gold = read_gold_corpus(test_path, None, "auto")
    lines = ["".join(words) for words in gold]
    results = {}
    for name, segment in segmenters.items():
        start = time.perf_counter()
        words = [segment(line) for line in lines]
        seconds = time.perf_counter() - start
        if seconds < MAX_REPEATED_SECONDS:
            (seconds,) = measure_best_times(ROUND_COUNT, partial(segment_lines, segment, lines))
        # Some peers change or drop characters. Such a line counts as one wrong word.
        words = [
            line_words if "".join(line_words) == line else [line]
            for line_words, line in zip(words, lines, strict=True)
        ]
        f1 = float(compute_f1(count_words(gold, words).sum(0)))
        results[name] = (f1, len("".join(lines)) / seconds)
        print(f"{name:<16} F1 {results[name][0]:.2f} {results[name][1]:>13,.0f} characters/s")
    return results


def plot_results(results: dict[str, tuple[float, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, (score, speed) in results.items():
        color = "#c2410c" if name.startswith("cwsflow") else "#475569"
        axes.scatter(speed, score, color=color, zorder=2)
        axes.annotate(
            name, (speed, score), (0, 6), textcoords="offset points", ha="center", color=color
        )
    axes.set(xscale="log", xlabel="Characters a second (one core, a call a line)", ylabel="Word F1")
    axes.margins(0.12)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--train", required=True)
    parser.add_argument("--test", required=True)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as temporary_directory:
        segmenters = {"cwsflow fast": cwsflow.load(options.model).cut}
        results = measure_accuracy_and_speed(
            segmenters | create_peer_segmenters(options.train, Path(temporary_directory)),
            options.test,
        )
    if options.plot:
        plot_results(results, options.plot)


if __name__ == "__main__":
    main()
