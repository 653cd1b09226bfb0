"""Train and score HGNSeg or CLNN in one process, without Ray, Prefect or MLflow.

    python benchmarks/single_process.py clnn --train FILE --test FILE --preset gpu --device cuda
    python benchmarks/single_process.py --study hgnseg-table-2 --variant "BERT + graph" \\
        --train FILE --test FILE

The stages are those of `cwsflow retrain`, and they store their results under `--directory`. The
same command therefore resumes from the last checkpoint, and a finished training is only scored
again. The scores are those of the saved bundle, on text without spaces. They are printed as JSON.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from cwsflow.conf.loading import load_settings
from cwsflow.conf.names import ModelName
from cwsflow.conf.study import CorpusPaths, Trial, plan_study
from cwsflow.model.catalog import NEURAL_MODELS, load_model
from cwsflow.model.errors import InputError
from cwsflow.model.graph.parse import build_parse_table
from cwsflow.model.parsing.source import LocatedParser
from cwsflow.model.scoring.counts import compute_f1, count_words
from cwsflow.model.scoring.files import evaluate_model, read_gold_corpus
from cwsflow.model.segmenter.loading import create_segmenter
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.tables import table_to_sentences
from cwsflow.tasks.data.dataset import Dataset, Split
from cwsflow.tasks.data.ingest import ingest_sources
from cwsflow.tasks.data.lexicon import build_lexicon
from cwsflow.tasks.data.ngrams import count_ngrams
from cwsflow.tasks.data.parse import Parses, parse_dataset
from cwsflow.tasks.data.split import get_held_out_percentages, split_corpora
from cwsflow.tasks.preflight import locate_required_parser
from cwsflow.tasks.registry.lineage import Lineage
from cwsflow.tasks.registry.stored_model import StoredModel
from cwsflow.tasks.runtime.cluster import Cluster
from cwsflow.tasks.runtime.context import Runtime
from cwsflow.tasks.runtime.progress import report_progress, subscribe_to_progress
from cwsflow.tasks.runtime.storage import Store
from cwsflow.tasks.study.published import find_published_result
from cwsflow.tasks.study.trials import find_trial_sources
from cwsflow.tasks.training.adaptation import (
    AdaptationSettings,
    plan_adaptation,
    write_adapted_model,
)
from cwsflow.tasks.training.candidate import Candidate
from cwsflow.tasks.training.plan import plan_training
from cwsflow.tasks.training.worker import TrainingJob, TrainingSettings, run_training_job


class InProcessCluster(Cluster):
    """Runs the jobs of a stage sequentially in this process."""

    def map_unordered[Job, Result](
        self, function: Callable[[Job], Result], jobs: Iterable[Job], *_: object, **__: object
    ) -> Iterator[tuple[int, Result]]:
        return enumerate(map(function, jobs))

    def are_visible_to_workers(self, paths: Iterable[object]) -> bool:
        return True


@dataclass(frozen=True)
class LocalTracker:
    """Replaces `Tracker`: a model's directory is named by its cache key, not by an MLflow run."""

    runtime: Runtime

    def get_or_create_candidate(
        self, name: ModelName, key: str, dataset: Dataset, **lineage_fields: Any
    ) -> Candidate:
        stored = StoredModel(Store(f"{self.runtime.store.uri}/models/{key}"))
        return Candidate(name, name, key, stored, Lineage(key=key).replace_fields(**lineage_fields))


def plan_trial(options: argparse.Namespace) -> Trial:
    # The extra dev sets are test corpora to the stages, so nothing is trained or selected on them.
    held_out_paths = options.extra_dev + options.test
    paths = CorpusPaths(train=options.train, dev=options.dev, test=held_out_paths, raw=options.raw)
    if options.study:
        variants = [options.variant] if options.variant else []
        plan = plan_study(options.study, [], paths, variants, 1, options.preset, options.set)
        return plan.trials[0]
    settings = load_settings(options.preset or "cpu", overrides=options.set)
    return Trial("", "", "", options.model, paths, settings)


def parse_on_device(
    runtime: Runtime, located: LocatedParser, dataset: Dataset, device: str
) -> Parses:
    """Write the missing parse tables first, because `parse_dataset` gets its device from Ray."""
    store, parses = runtime.store, Parses(runtime.store, located)
    shards = {
        parses.get_table_name(dataset.shards[index].text_key): dataset.shards[index]
        for index in dataset.find_shards(Split.TRAIN, Split.DEV)
    }
    missing_names = [name for name in shards if not store.has_table(name)]
    if missing_names and located.can_use_gpu:
        parser = located.open(device)
        for count, name in enumerate(missing_names, 1):
            texts = store.read_table(shards[name].name, ["text"])["text"].to_pylist()
            store.write_table(name, build_parse_table(parser.parse(texts)))
            report_progress("Parse", count / len(missing_names))
    return parse_dataset(runtime, located, dataset)


def train_trial(trial: Trial, store: Store, device: str) -> tuple[TrainingJob, Candidate]:
    """Run every stage whose result is missing. Return the training job and the final model."""
    settings = trial.settings
    runtime = Runtime(store, InProcessCluster(settings.workers, store))
    tracker: Any = LocalTracker(runtime)
    corpora = ingest_sources(runtime, settings.reading, find_trial_sources(trial))
    dataset = split_corpora(runtime, get_held_out_percentages(settings.splits, corpora), corpora)
    ngrams = count_ngrams(runtime, settings.ngrams, dataset)
    vocabulary = build_lexicon(runtime, settings.word_list, dataset, ngrams)
    parser = locate_required_parser(settings, [trial.model])
    parses = parse_on_device(runtime, parser, dataset, device)
    training_settings = TrainingSettings.from_settings(settings, trial.model)
    inputs = training_settings, dataset, parses, vocabulary, None
    job = plan_training(tracker, *inputs, settings.ngrams, settings.adapt.ngrams)
    if not job.candidate.stored.is_complete:
        print(f"Training. Progress: {store.get_path(job.progress_path)}", file=sys.stderr)
        run_training_job(job, device)
    adaptation_settings = AdaptationSettings.from_settings(settings)
    candidate = plan_adaptation(tracker, adaptation_settings, job)
    if not candidate.stored.is_complete:
        write_adapted_model(job, adaptation_settings, candidate, device)
    return job, candidate


def compare_groupings(model: Any, dev: pa.Table) -> dict[str, dict[str, float]]:
    """Return each grouping's dev F1, and its agreement with the grouping `label`."""
    original_settings, predictions = model.network.settings, {}
    for grouping in ("vote", "label", "gmm", "kmeans"):
        model.network.settings = original_settings.model_copy(update={"grouping": grouping})
        predictions[grouping] = Segmenter(model).cut_batch(dev["text"].to_pylist())
    model.network.settings = original_settings
    references = {"f1": table_to_sentences(dev).to_word_lists(), "agreement": predictions["label"]}
    return {
        grouping: {
            name: round(float(compute_f1(count_words(words, predicted).sum(0))), 2)
            for name, words in references.items()
        }
        for grouping, predicted in predictions.items()
    }


def score_trial(trial: Trial, options: argparse.Namespace) -> dict[str, Any]:
    settings, store = trial.settings, Store.from_location(options.directory)
    job, candidate = train_trial(trial, store, options.device)
    directory, history = candidate.stored.fetch_bundle(), store.read_json(job.progress_path)
    model = load_model(directory, options.device, lambda: settings.parser_command)
    segmenter = create_segmenter(model, directory)
    dev = job.dataset.sample_sentences(Split.DEV, settings.splits.dev_characters)
    reading = settings.reading
    gold_sets = {"dev": table_to_sentences(dev).to_word_lists()} if len(dev) else {}
    for path in options.extra_dev + ([] if options.dev_only else options.test):
        gold_sets[path] = read_gold_corpus(
            path, reading.encoding, reading.corpus_format, reading.column
        )
    result = {
        "bundle": str(directory),
        "checkpoints": [round(score, 2) for _, score in history["dev"]],
        "terms": candidate.stored.read_lineage().terms,
        "scores": {
            name: evaluate_model(segmenter, lines, keep_spaces=False)
            for name, lines in gold_sets.items()
        },
        "published": {
            path: published.scores
            for path in options.test
            if (published := find_published_result(trial, path))
        },
    }
    if options.groupings:
        result["groupings"] = compare_groupings(model, dev)
    return result


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    selection = parser.add_mutually_exclusive_group(required=True)
    selection.add_argument("model", nargs="?", choices=NEURAL_MODELS)
    selection.add_argument("--study", help="a study file, or the name of a built-in study")
    parser.add_argument("--variant", help="the name of the study's variant; default: the first")
    path_options = {
        "--train": "labelled training text",
        "--dev": "labelled text that selects the checkpoint; default: a fraction of --train",
        "--extra-dev": "labelled text that is only scored, also with --dev-only",
        "--test": "labelled text that is only scored",
        "--raw": "unlabelled text",
    }
    for name, description in path_options.items():
        parser.add_argument(name, action="append", default=[], metavar="PATH", help=description)
    parser.add_argument("--dev-only", action="store_true", help="do not score --test")
    parser.add_argument("--groupings", action="store_true", help="compare CLNN's groupings on dev")
    parser.add_argument("--preset", help="default: the study's preset, or cpu")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--directory", type=Path, default=Path("workspace/single-process"))
    options = parser.parse_args()
    if not options.train:
        parser.error("--train is required")
    if options.variant and not options.study:
        parser.error("--variant needs --study")
    return options


def main() -> None:
    options = parse_options()
    start, cpu_start = time.perf_counter(), time.process_time()

    def print_progress(stage: str, fraction: float) -> None:
        print(f"{time.perf_counter() - start:6.0f} s  {stage}: {fraction:.0%}", file=sys.stderr)

    try:
        with subscribe_to_progress(print_progress):
            result = score_trial(plan_trial(options), options)
    except InputError as error:
        sys.exit(f"error: {error}")
    times = {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu_start}
    rounded_times = {name: round(seconds) for name, seconds in times.items()}
    print(json.dumps({"arguments": sys.argv[1:], **rounded_times, **result}, ensure_ascii=False))


if __name__ == "__main__":
    main()
