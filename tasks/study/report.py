"""The report of a study: tables aggregated over seeds, plots, and all scores as JSON."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...conf.study import StudyPlan
from ...conf.workspace import Workspace
from ...model.files.atomic_writes import write_file_atomically
from ...model.scoring.counts import (
    GOLD,
    SCORE_NAMES,
    bootstrap_f1_gain,
    compute_f1,
    summarize_counts,
)
from ..data.dataset import Split
from ..release.tabulation import Table, escape_markdown, format_markdown
from ..runtime.storage import compute_cache_key
from .plots import write_plot
from .published import PublishedResult, build_published_table, find_published_result
from .trials import TrialResult

_TABLE_SCORE_KEYS = ("f1", "oov_recall", "iv_recall", "f1_without_oov")
_PLOT_SCORE_KEYS = ("f1", "oov_recall")
_METHOD_NOTE = (
    "Scores are computed by character span, on text without spaces. Each cell shows the mean and "
    "the standard deviation over seeds. The interval is from a paired bootstrap over sentences, "
    "with the seeds pooled, so it measures the sampling variance of the text and not the variance "
    "of training."
)
# Maps a variant's name to one array of per-sentence word counts for each seed.
CountsByVariant = dict[str, list[np.ndarray]]
PublishedByVariant = dict[str, PublishedResult]


@dataclass(frozen=True)
class StudyReport:
    tables: list[Table]
    path: Path


def write_study_report(
    workspace: Workspace, plan: StudyPlan, results: Sequence[TrialResult]
) -> StudyReport:
    """Write report.md, results.json and the plots to a directory under `experiments/`."""
    # The key is (training corpus, split, held-out corpus).
    counts_by_set: dict[tuple[str, str, str], CountsByVariant] = defaultdict(
        lambda: defaultdict(list)
    )
    published_by_set: dict[tuple[str, str, str], PublishedByVariant] = defaultdict(dict)
    records = []
    for result in results:
        trial = result.trial
        for split, evaluation in result.evaluations.items():
            for held_out_name in dict.fromkeys(evaluation.corpus_names):
                counts = evaluation.counts[evaluation.corpus_names == held_out_name]
                counts_by_set[trial.corpus, split, held_out_name][trial.variant].append(counts)
                if split == Split.TEST.label and (
                    published := find_published_result(trial, held_out_name)
                ):
                    published_by_set[trial.corpus, split, held_out_name][trial.variant] = published
                records.append(
                    {
                        "corpus": trial.corpus,
                        "variant": trial.variant,
                        "split": split,
                        "text": held_out_name,
                        "mlflow_run": result.run_id,
                        "seed": trial.settings.seed,
                        **summarize_counts(counts),
                    }
                )
    baselines = {trial.variant: trial.baseline_variant for trial in plan.trials}
    counts_by_title = {
        f"{corpus}: {split}, {held_out_name}": variants
        for (corpus, split, held_out_name), variants in counts_by_set.items()
    }
    tables = [
        build_comparison_table(title, variants, baselines, published_by_set.get(key))
        for key, (title, variants) in zip(counts_by_set, counts_by_title.items(), strict=True)
    ]
    if not published_by_set and any(trial.published for trial in plan.trials):
        tables.append(build_published_table(plan.trials))
    if plan.skipped_corpora:
        rows = [[name] for name in plan.skipped_corpora]
        tables.append(Table("Corpora skipped because they have no paths", ["Corpus"], rows))

    # The name contains a hash of the results, so a different run never overwrites this report.
    directory = workspace.root / "experiments" / f"{plan.name}-{compute_cache_key(records)[:8]}"
    sections = [f"# {escape_markdown(plan.title)}", _METHOD_NOTE, format_markdown(tables)]
    for score_key in _PLOT_SCORE_KEYS if counts_by_title else ():
        panels = {
            title: {
                variant: _compute_seed_scores(seed_counts, score_key)
                for variant, seed_counts in variants.items()
            }
            for title, variants in counts_by_title.items()
        }
        write_plot(directory / f"{score_key}.svg", SCORE_NAMES[score_key], panels)
        sections.append(f"![{SCORE_NAMES[score_key]}]({score_key}.svg)")
    contents = {
        "results.json": json.dumps(records, ensure_ascii=False, indent=1),
        "report.md": "\n\n".join(sections),
    }
    for file_name, content in contents.items():
        with write_file_atomically(directory / file_name) as file:
            file.write(f"{content}\n".encode())
    return StudyReport(tables, directory / "report.md")


def _compute_seed_scores(seed_counts: list[np.ndarray], score_key: str) -> list[float]:
    return [
        score
        for counts in seed_counts
        if (score := summarize_counts(counts)[score_key]) is not None
    ]


def build_comparison_table(
    title: str,
    variants: CountsByVariant,
    baselines: dict[str, str],
    published: PublishedByVariant | None = None,
) -> Table:
    """Tabulate each variant's scores, and its F1 gain over the variant that `baselines` names.

    A score is followed by the figure that `published` has for it.
    """
    rows, published = [], published or {}
    for variant, seed_counts in variants.items():
        published_scores = published[variant].scores if variant in published else {}
        score_cells = [
            _format_mean_and_std(_compute_seed_scores(seed_counts, key))
            + (f" ({published_scores[key]:.2f})" if key in published_scores else "")
            for key in _TABLE_SCORE_KEYS
        ]
        baseline = baselines[variant]
        gain_cells = (
            ["-"] * 3
            if baseline == variant
            else [baseline, *_format_gain(seed_counts, variants.get(baseline))]
        )
        rows.append([variant, str(len(seed_counts)), *score_cells, *gain_cells])
    score_columns = [SCORE_NAMES[key] for key in _TABLE_SCORE_KEYS]
    columns = ["Variant", "Seeds", *score_columns, "Baseline", "F1 gain", "95% interval"]
    corpus_names = " and ".join(dict.fromkeys(result.corpus for result in published.values()))
    note = f"In parentheses: the published score on {corpus_names}, at the paper's size."
    return Table(title, columns, rows, note if published else "")


def _format_mean_and_std(values: list[float]) -> str:
    if len(values) < 2:
        return f"{values[0]:.2f}" if values else "-"
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1):.2f}"


def _format_gain(
    seed_counts: list[np.ndarray], baseline_seed_counts: list[np.ndarray] | None
) -> list[str]:
    """Return the table cells for the F1 gain and for its confidence interval."""
    # A variant that changes the splits is scored on different sentences than its baseline.
    if baseline_seed_counts is None or not np.array_equal(
        seed_counts[0][:, GOLD], baseline_seed_counts[0][:, GOLD]
    ):
        return ["different text", "-"]
    counts, baseline_counts = np.sum(seed_counts, 0), np.sum(baseline_seed_counts, 0)
    low, high = bootstrap_f1_gain(counts, baseline_counts)
    gain = compute_f1(counts.sum(0)) - compute_f1(baseline_counts.sum(0))
    return [f"{gain:+.2f}", f"{low:+.2f} to {high:+.2f}"]
