"""Speed of keyword extraction, including segmentation, beside `jieba.analyse`.

    python benchmarks/keywords.py --model fast [--show 5] TEXT...

Each line of TEXT is a document for the IDF. The same text is then cut into short posts and into
long documents. `--show` prints both programs' keywords for that many lines.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import measure_best_times, print_comparison, read_text

import cwsflow
from cwsflow.model.keywords.extractor import KeywordExtractor, Method
from cwsflow.model.keywords.frequencies import count_document_frequencies
from cwsflow.model.keywords.idf import compute_idf
from cwsflow.model.text.stop_words import STOP_WORDS

ExtractFunction = Callable[[str], list[tuple[str, float]]]
DOCUMENT_LENGTHS = (20, 100, 5000)
TIMED_CHARACTER_COUNT = 50_000
ROUND_COUNT = 3


def extract_from_documents(extract: ExtractFunction, documents: list[str]) -> None:
    for document in documents:
        extract(document)


def main() -> None:
    import jieba.analyse

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--model", default="fast")
    parser.add_argument("--show", type=int, default=0)
    options = parser.parse_args()
    segmenter, text = cwsflow.load(options.model), read_text(options.paths)
    frequencies = count_document_frequencies(text, segmenter.spans(text)).prune()
    extractor = KeywordExtractor(compute_idf(frequencies), STOP_WORDS)

    def extract(method: Method, document: str) -> list[tuple[str, float]]:
        return extractor.extract_keywords(document, segmenter.spans(document), 20, method)

    baselines: dict[Method, ExtractFunction] = {
        "tfidf": partial(jieba.analyse.extract_tags, withWeight=True),
        "textrank": partial(jieba.analyse.textrank, withWeight=True),
    }
    for method, baseline in baselines.items():
        functions = partial(extract, method), baseline
        for line in text.split("\n", options.show)[: options.show]:
            print(line)
            for name, function in zip((method, "jieba"), functions, strict=True):
                print(f"  {name:<10}", *(word for word, _ in function(line)[:8]))
        sample = text[:TIMED_CHARACTER_COUNT]
        for length in DOCUMENT_LENGTHS:
            documents = [sample[start : start + length] for start in range(0, len(sample), length)]
            jobs = [partial(extract_from_documents, function, documents) for function in functions]
            seconds, baseline_seconds = measure_best_times(
                ROUND_COUNT, *jobs, clock=time.process_time
            )
            name = f"{method}, {length:,} characters"
            print_comparison(name, len(sample), seconds, baseline_seconds)


if __name__ == "__main__":
    main()
