"""HGNSeg in int8 compared with the same weights in floating point, on one core.

    python benchmarks/int8.py --bundle DIRECTORY --test FILE [--lines N]

The times include parsing.
"""

import argparse
import time
from pathlib import Path

import torch

from cwsflow.model.bundle import read_manifest
from cwsflow.model.hgnseg.model import HGNSegModel
from cwsflow.model.neural.devices import enable_mixed_precision
from cwsflow.model.scoring.counts import compute_f1, count_words
from cwsflow.model.scoring.files import read_gold_corpus
from cwsflow.model.segmenter.segmenter import Segmenter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bundle", type=Path, required=True)
    parser.add_argument("--test", required=True)
    parser.add_argument("--lines", type=int, default=500)
    options = parser.parse_args()
    torch.set_num_threads(1)
    manifest = read_manifest(options.bundle)
    gold = list(read_gold_corpus(options.test, None, "auto"))
    gold = gold[: options.lines]
    texts = list(map("".join, gold))
    for precision in ("fp32", "auto", "int8"):  # auto is bf16 where the CPU has it
        manifest["settings"]["int8"] = precision == "int8"
        segmenter = Segmenter(HGNSegModel.load(options.bundle, manifest, "cpu", tuple))
        with enable_mixed_precision(torch.device("cpu"), precision):
            segmenter.cut_batch(texts[:5])
            start = time.process_time()
            words = segmenter.cut_batch(texts)
        rate = len("".join(texts)) / (time.process_time() - start)
        f1 = compute_f1(count_words(gold, words).sum(0))
        print(f"{precision}: {rate:,.0f} characters/s, F1 {f1:.2f}")


if __name__ == "__main__":
    main()
