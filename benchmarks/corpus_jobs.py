"""`segment-corpus` and `parse-corpus` compared with plain Ray Data jobs, on all cores.

    python benchmarks/corpus_jobs.py --text RAW... [--model REF] [--only segment parse]

Both sides use the same Ray instance, read and write Parquet, and are timed after a warm-up run that
loads their models. The start-up of Prefect and Ray is excluded. The driver's fraction is its CPU
time divided by that of all processes.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from common import print_comparison, read_text

from cwsflow.conf.loading import load_settings
from cwsflow.conf.workspace import Workspace
from cwsflow.model.files.paths import expand_path
from cwsflow.model.parsing.source import BUNDLED_PARSER_DIRECTORY, locate_parser
from cwsflow.model.text.folding import simplify_text
from cwsflow.model.text.sentences import split_raw_sentences
from cwsflow.tasks.corpus.parse import ParseOptions, parse_files
from cwsflow.tasks.corpus.segment import SegmentOptions, segment_files, share_model
from cwsflow.tasks.run import Run
from cwsflow.tasks.runtime.storage import Store

Job = Callable[[Path, Path], object]
FILE_COUNT = 8


def write_input(directory: Path, lines: list[str], character_count: int) -> int:
    """Write records with ids to several files and row groups. Return their character count."""
    directory.mkdir()
    line_cycle = cycle(lines)
    row_count = character_count * len(lines) // sum(map(len, lines)) // FILE_COUNT
    written_count = 0
    for file_index in range(FILE_COUNT):
        texts = list(islice(line_cycle, row_count))
        table = pa.table({"id": np.arange(row_count) + file_index * row_count, "text": texts})
        path = directory / f"{file_index}.parquet"
        pq.write_table(table, path, row_group_size=20_000, use_dictionary=False)
        written_count += sum(map(len, texts))
    return written_count


def get_child_cpu_seconds() -> float:
    cpu_seconds = 0.0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            cpu_seconds += sum(child.cpu_times()[:4])
    return cpu_seconds


def time_job(job: Job, source: Path, output: Path) -> tuple[float, float, float]:
    """Return the wall time, the CPU time of all processes and the driver's CPU time, in seconds."""
    shutil.rmtree(output, ignore_errors=True)
    child_start_seconds = get_child_cpu_seconds()
    driver_seconds = time.process_time()
    start = time.perf_counter()
    job(source, output)
    seconds, driver_seconds = time.perf_counter() - start, time.process_time() - driver_seconds
    return seconds, driver_seconds + get_child_cpu_seconds() - child_start_seconds, driver_seconds


def compare_jobs(
    name: str, lines: list[str], character_count: int, round_count: int, *jobs: Job
) -> None:
    with tempfile.TemporaryDirectory() as temporary_directory:
        warm_up_input, timed_input, output = (
            Path(temporary_directory, subdirectory) for subdirectory in ("small", "large", "output")
        )
        write_input(warm_up_input, lines, character_count // 10)
        character_count = write_input(timed_input, lines, character_count)
        for job in jobs:
            time_job(job, warm_up_input, output)
        results = [[time_job(job, timed_input, output) for job in jobs] for _ in range(round_count)]
    (candidate_seconds, candidate_cpu, driver_cpu), (baseline_seconds, baseline_cpu, _) = map(
        min, zip(*results, strict=True)
    )
    note = (
        f"{baseline_cpu / candidate_cpu:.2f}x by CPU time; "
        f"the driver's fraction {driver_cpu / candidate_cpu:.1%}"
    )
    print_comparison(name, character_count, candidate_seconds, baseline_seconds, note)


def create_ray_data_job(
    process_batch: Callable[[pa.Table], pa.Table], batch_size: int | None
) -> Job:
    import ray.data

    ray.data.DataContext.get_current().enable_progress_bars = False
    return lambda source, output: (
        ray.data.read_parquet(str(source), override_num_blocks=FILE_COUNT)
        .map_batches(process_batch, batch_format="pyarrow", batch_size=batch_size)
        .write_parquet(str(output))
    )


def segment_with_rjieba(batch: pa.Table) -> pa.Table:
    import rjieba

    words = list(map(rjieba.cut, batch["text"].to_pylist()))
    return batch.append_column("words", pa.array(words, pa.list_(pa.string())))


def parse_with_ltp(batch: pa.Table) -> pa.Table:
    import ltp

    # Cached on the module, because Ray pickles this script's functions again for each task.
    if not hasattr(ltp, "loaded"):
        ltp.loaded = ltp.LTP(str(BUNDLED_PARSER_DIRECTORY))
        ltp.loaded.tokenizer.batch_encode_plus = ltp.loaded.tokenizer.__call__
    texts = list(map(simplify_text, batch["text"].to_pylist()))
    words, trees = ltp.loaded.pipeline(texts, tasks=["cws", "dep"]).to_tuple()
    return batch.append_column("words", [words]).append_column("tree", [trees])


def main() -> None:
    argument_parser = argparse.ArgumentParser(description=__doc__)
    argument_parser.add_argument("--text", nargs="+", type=Path, required=True)
    argument_parser.add_argument("--model", default="fast")
    argument_parser.add_argument("--only", nargs="+", default=["segment", "parse"])
    argument_parser.add_argument("--segment-characters", type=int, default=128_000_000)
    argument_parser.add_argument("--parse-characters", type=int, default=480_000)
    argument_parser.add_argument("--rounds", type=int, default=1)
    options = argument_parser.parse_args()
    text = read_text(options.text).replace(" ", "")
    run = Run(Workspace.find().create(), load_settings())
    runtime, settings = run.runtime, run.settings
    with closing(runtime.cluster):
        runtime.cluster.connect()
        if "segment" in options.only:
            model, _ = share_model(runtime.store, run.registry, options.model)
            segment_options = SegmentOptions(settings.reading, "parquet")
            compare_jobs(
                "segment-corpus / rjieba",
                list(filter(None, text.split("\n"))),
                options.segment_characters,
                options.rounds,
                lambda source, output: segment_files(
                    runtime,
                    segment_options,
                    expand_path(source),
                    model,
                    Store.from_location(output),
                ),
                create_ray_data_job(segment_with_rjieba, 4096),
            )
        if "parse" in options.only:
            parser = locate_parser("bundled")
            parse_options = ParseOptions(settings.reading, settings.ngrams)
            compare_jobs(
                "parse-corpus / LTP.pipeline",
                # LTP's pipeline would truncate a text that is longer than a sentence.
                split_raw_sentences(text).packed.to_strings(),
                options.parse_characters,
                options.rounds,
                lambda source, output: parse_files(
                    runtime, parse_options, expand_path(source), parser, Store.from_location(output)
                ),
                create_ray_data_job(parse_with_ltp, 32),
            )


if __name__ == "__main__":
    main()
