"""The cost of data preparation in a first nightly run and in later ones, by corpus size.

    python benchmarks/scale.py --train LABELLED [--millions 20 200] [--grow raw labelled]

The large corpus consists of copies of LABELLED with the ideographs permuted in each. The second run
adds 1% as a new file, and the third appends 1% to the large file. Times are the CPU time of the
flow's process and Ray's workers. Starting Ray and compiling kernels are not timed.
"""

import argparse
import multiprocessing
import os
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import psutil
from common import generate_permuted_copies

from cwsflow.conf.loading import load_settings
from cwsflow.conf.workspace import Workspace
from cwsflow.model.scoring.files import read_gold_corpus
from cwsflow.tasks.data.dataset import ShardSubset, Split
from cwsflow.tasks.data.graphs import write_graphs
from cwsflow.tasks.data.ingest import Source, find_sources, ingest_sources
from cwsflow.tasks.data.lexicon import build_lexicon
from cwsflow.tasks.data.ngrams import count_ngrams
from cwsflow.tasks.data.parse import parse_dataset
from cwsflow.tasks.data.split import get_held_out_percentages, split_corpora
from cwsflow.tasks.preflight import locate_required_parser
from cwsflow.tasks.run import Run
from cwsflow.tasks.runtime.connection import bind_ray_to_loopback, open_ray_session
from cwsflow.tasks.runtime.storage import Store
from cwsflow.tasks.training.update import plan_update
from cwsflow.tasks.training.worker import TrainingSettings


@contextmanager
def count_reads(counts: Counter[str]) -> Iterator[None]:
    """Count the bytes that this process reads, and the files that it opens in the storage."""
    initial_bytes = psutil.Process().io_counters().read_chars

    def count_calls(method):
        return lambda *arguments: counts.update(["opened"]) or method(*arguments)

    patched_methods = {
        name: count_calls(getattr(Store, name)) for name in ("open", "read_table", "has_table")
    }
    with patch.multiple(Store, **patched_methods):
        yield
    counts["read"] += psutil.Process().io_counters().read_chars - initial_bytes


def run_with_read_counts(function, job):
    with count_reads(counts := Counter[str]()):
        return function(job), counts


def list_ray_workers() -> list[psutil.Process]:
    return [
        child
        for child in psutil.Process().children(recursive=True)
        if child.name().startswith("ray::")
    ]


def get_worker_cpu_seconds() -> float:
    return sum(sum(process.cpu_times()[:2]) for process in list_ray_workers())


class NightlyRun:
    def __init__(self, root: Path, parser: str) -> None:
        self.run = Run(Workspace(root).create(), load_settings(overrides=[f"parser={parser}"]))
        self.seconds, self.driver_seconds = Counter[str](), Counter[str]()
        self.counts, self.max_task_bytes = Counter[str](), 0
        self._map_unordered = self.run.runtime.cluster.map_unordered
        self.run.runtime.cluster.map_unordered = self.map_with_read_counts

    def map_with_read_counts(self, function, jobs, *arguments):
        for index, (result, counts) in self._map_unordered(
            partial(run_with_read_counts, function), jobs, *arguments
        ):
            self.counts += counts + Counter(tasks=1)
            self.max_task_bytes = max(self.max_task_bytes, counts["read"])
            yield index, result

    def time_stage(self, stage, function, *arguments):
        worker_start_seconds, driver_seconds = get_worker_cpu_seconds(), time.process_time()
        with count_reads(counts := Counter[str]()), redirect_stdout(None):
            result = function(self.run.runtime, *arguments)
        self.counts += counts
        self.driver_seconds[stage] += (driver_seconds := time.process_time() - driver_seconds)
        self.seconds[stage] += driver_seconds + get_worker_cpu_seconds() - worker_start_seconds
        return result

    def prepare_data(
        self, sources: list[Source], trained_subsets: list[ShardSubset] | None = None
    ) -> list[ShardSubset]:
        """Run the stages that precede training. With `trained_subsets`, prepare a warm start."""
        settings, time_stage = self.run.settings, self.time_stage
        corpora = time_stage("ingest", ingest_sources, settings.reading, sources)
        dataset = time_stage(
            "split", split_corpora, get_held_out_percentages(settings.splits, corpora), corpora
        )
        ngrams = time_stage("variety", count_ngrams, settings.ngrams, dataset)
        vocabulary = time_stage("lexicon", build_lexicon, settings.word_list, dataset, ngrams)
        parses = time_stage(
            "parse", parse_dataset, locate_required_parser(settings, ["hgnseg"]), dataset
        )
        training = TrainingSettings.from_settings(settings, "hgnseg")
        update = trained_subsets and time_stage(
            "graphs", plan_update, training, dataset, trained_subsets
        )
        time_stage("graphs", write_graphs, dataset, parses, vocabulary, update and update.selection)
        return dataset.get_subsets(Split.TRAIN)

    def print_report(self, name: str, first_run: "NightlyRun") -> None:
        total_seconds, counts = self.seconds.total(), self.counts
        driver_fraction = self.driver_seconds["ingest"] / self.seconds["ingest"]
        stages = ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in self.seconds.items())
        relative_cost = total_seconds / first_run.seconds.total()
        print(f"  {name}: {total_seconds:.1f} s, {relative_cost:.1%} ({stages})")
        print(
            f"    {counts['read'] / 1e6:,.0f} MB read, {counts['opened']:,} files opened, "
            f"{counts['tasks']} tasks, the largest read {self.max_task_bytes / 1e6:.0f} MB; "
            f"the driver's fraction of ingest {driver_fraction:.1%}",
            flush=True,
        )


def monitor_peak_memory(peaks: Counter[str]) -> None:
    processes_by_role = {"driver": [psutil.Process()], "largest worker": list_ray_workers()}
    while not time.sleep(0.25):
        for role, processes in processes_by_role.items():
            with suppress(psutil.Error):
                peaks[role] = max(
                    peaks[role], *(process.memory_info().rss for process in processes)
                )


def measure_runs(train: str, millions: float, grow: str, parser: str, cpu_count: int) -> None:
    bind_ray_to_loopback()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cpu_count])
    separator = " " if grow == "labelled" else ""
    text = "".join(separator.join(words) + "\n" for words in read_gold_corpus(train, None, "auto"))
    copies = generate_permuted_copies(text, 10**12)
    next(copies)  # the labelled corpus itself

    def append_text(path: Path, character_count: float) -> None:
        with path.open("a", encoding="utf-8") as file:
            while character_count > 0:
                copy = next(copies)
                size = len("".join(copy.split()))
                file.write(
                    copy[: copy.find("\n", int(len(copy) * character_count / size)) + 1 or None]
                )
                character_count -= size

    def create_sources(*paths: Path) -> list[Source]:
        patterns = list(map(str, paths))
        return find_sources(patterns) if grow == "labelled" else find_sources([train], raw=patterns)

    with open_ray_session(""), tempfile.TemporaryDirectory() as temporary_directory:
        sample_path, large_path, new_path, root = (
            Path(temporary_directory, name) for name in ("s", "large", "new", "workspace")
        )
        append_text(sample_path, 9e6)
        NightlyRun(Path(temporary_directory, "warm"), "none").prepare_data(
            create_sources(sample_path)
        )
        append_text(large_path, millions * 1e6)
        append_text(new_path, millions * 1e4)
        print(f"{millions:g}M characters, {grow}, parser {parser}")
        peaks = Counter[str]()
        threading.Thread(target=monitor_peak_memory, args=(peaks,), daemon=True).start()
        first_run = NightlyRun(root, parser)
        trained_subsets = first_run.prepare_data(create_sources(large_path))
        first_run.print_report("first run", first_run)
        sizes = {
            directory.name: sum(path.stat().st_size for path in directory.rglob("*"))
            for directory in root.iterdir()
        }
        second_run = NightlyRun(root, parser)
        trained_subsets = second_run.prepare_data(
            create_sources(large_path, new_path), trained_subsets
        )
        second_run.print_report("a new file", first_run)
        append_text(large_path, millions * 1e4)
        third_run = NightlyRun(root, parser)
        third_run.prepare_data(create_sources(large_path, new_path), trained_subsets)
        third_run.print_report("appended", first_run)
    megabytes = {name: size / 1e6 for name, size in (sizes | peaks).items() if size > 1e6}
    print("  MB: " + ", ".join(f"{name} {size:,.0f}" for name, size in megabytes.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train", required=True)
    parser.add_argument("--millions", type=float, nargs="+", default=[20, 200])
    parser.add_argument(
        "--grow", nargs="+", choices=["raw", "labelled"], default=["raw", "labelled"]
    )
    parser.add_argument("--parser", default="none")
    parser.add_argument("--cpus", type=int, default=2)
    options = parser.parse_args()
    for grow in options.grow:
        for millions in options.millions:
            arguments = (options.train, millions, grow, options.parser, options.cpus)
            process = multiprocessing.get_context("fork").Process(
                target=measure_runs, args=arguments
            )
            process.start()
            process.join()


if __name__ == "__main__":
    main()
