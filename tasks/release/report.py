"""The report of a training run. The tables that may need a user's action come first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...model.scoring.segmentation import Segmentation
from ..data.dataset import Dataset, Split
from ..registry.client import Registry
from ..registry.lineage import Lineage
from ..training.dev_text import MIN_SENTENCE_COUNT
from .checks import Check
from .diff_report import (
    CorpusDiff,
    build_diff_tables,
    build_new_word_table,
    compute_corpus_diffs,
    segment_corpus_samples,
    select_headline_diff,
)
from .evaluation import HeldOutSet
from .outcome import HELD, PENDING, PROMOTED, UNCHANGED, ReleaseOutcome
from .score_report import (
    build_agreement_table,
    build_dev_error_tables,
    build_disagreement_table,
    build_score_table,
    build_tag_table,
)
from .suggestions import write_suggestions
from .tabulation import Status, Table, drop_empty_tables, format_percent
from .tag_evaluation import TaggedHeldOutSet
from .trend import build_trend_table, load_score_curves

__all__ = ["ReleaseOutcome", "Report", "build_report"]

_SAMPLE_TEXT = "武汉市长江大桥下，研究生命起源的科学家一边散步一边讨论。"


@dataclass(frozen=True)
class Report:
    """The terminal, Markdown and HTML each show `headline` and then `get_tables()`."""

    headline: str  # the gate's decisions in one sentence
    decision: str  # each version's status, without a reason
    summary: str  # each version's status, with the complete reason
    notices: list[str]  # what a person should know or do, with the command for it
    decisions: Table
    checks: dict[str, Sequence[Check]]  # by version
    correction_tables: list[Table]
    diff_tables: list[Table]
    trend: Table
    suggestions: Table
    new_words: Table
    scores: Table
    agreement: Table  # with a base model's words, which is never called F1
    tag_scores: Table
    error_tables: list[Table]
    corpora: Table
    conflicts: Table
    samples: Table
    disagreements: Table
    versions: list[str]  # all versions of this run
    champions: list[str]  # the names of the models whose version from this run is the champion
    path: Path | None = None  # the HTML file, once it is written

    def get_tables(self) -> list[Table]:
        notices = Table("Needs attention", ["Notice"], [[notice] for notice in self.notices])
        gate = notices, self.decisions, build_check_table(self.checks), self.trend
        actionable = *self.diff_tables, *self.correction_tables, self.suggestions, self.new_words
        held_out = self.scores, self.agreement, self.tag_scores, *self.error_tables
        details = self.disagreements, self.corpora, self.conflicts, self.samples
        return drop_empty_tables([*gate, *actionable, *held_out, *details])


def build_report(
    registry: Registry,
    dataset: Dataset,
    dev: HeldOutSet,
    tagged_dev: TaggedHeldOutSet,
    outcomes: Sequence[ReleaseOutcome],
    correction_tables: list[Table],
    notices: list[str],
) -> Report:
    """Build the report, and write the file of labelling suggestions that it refers to.

    Suggestions, new words and errors are computed only for the last of `outcomes`.
    """
    samples = [
        segment_corpus_samples(dev.segmenter, dataset, outcome, outcome is outcomes[-1])
        for outcome in outcomes
    ]
    diffs = [diff for sample in samples for diff in compute_corpus_diffs(sample)]
    lineages = {str(outcome.version): outcome.stored.read_lineage() for outcome in outcomes}
    return Report(
        headline=_format_headline(outcomes, diffs),
        decision=_format_decision(outcomes),
        summary=" ".join(map(str, outcomes)),
        notices=notices,
        decisions=Table(
            "Decision",
            ["Model", "Decision", "Reason", "Trained from"],
            list(map(_build_decision_row, outcomes, lineages.values())),
            "The champion is the version that applications load. A challenger waits for a person "
            "to promote it.",
        ),
        checks={str(outcome.version): outcome.gate_result.decision.checks for outcome in outcomes},
        correction_tables=correction_tables,
        diff_tables=build_diff_tables(diffs),
        trend=build_trend_table(
            load_score_curves(registry, [outcome.version for outcome in outcomes])
        ),
        suggestions=write_suggestions(
            registry.workspace, dev.segmenter, dataset, outcomes[-1].preferred_model
        ),
        new_words=build_new_word_table(samples[-1]),
        scores=build_score_table(dev, outcomes),
        agreement=build_agreement_table(lineages),
        tag_scores=build_tag_table(outcomes),
        error_tables=build_dev_error_tables(dev, tagged_dev, outcomes[-1]),
        corpora=_build_corpus_table(dataset),
        conflicts=_build_conflict_table(dataset),
        samples=_build_sample_table(dev, outcomes),
        disagreements=build_disagreement_table(dev, outcomes),
        versions=[str(outcome.version) for outcome in outcomes],
        champions=[
            outcome.version.name for outcome in outcomes if outcome.status in (PROMOTED, UNCHANGED)
        ],
    )


def build_check_table(checks_by_version: Mapping[str, Sequence[Check]]) -> Table:
    def format_value(value: float | None) -> str:
        return f"{value:,}" if isinstance(value, int) else format_percent(value)

    def format_row(version: str, check: Check) -> list[str]:
        failure = Status.HELD if check.can_be_accepted else Status.FAILED
        result = Status.PASSED if check.passed else failure
        bound = "at least" if check.is_lower_limit else "at most"
        limit = "none" if check.limit is None else f"{bound} {format_value(check.limit)}"
        return [version, check.name, result, format_value(check.measured), limit, check.reason]

    rows = [
        format_row(version, check)
        for version, checks in checks_by_version.items()
        for check in checks
    ]
    columns = ["Model", "Check", "Result", "Measured", "Limit", "Details"]
    note = (
        "A version must pass every check. If a check holds it, a person may still promote it. "
        "Gains and drops are in percentage points."
    )
    return Table("Checks", columns, rows, note)


def _format_decision(outcomes: Sequence[ReleaseOutcome]) -> str:
    clauses = []
    for status in dict.fromkeys(outcome.status for outcome in outcomes):
        *other_versions, last_version = (
            str(outcome.version) for outcome in outcomes if outcome.status == status
        )
        clauses.append(
            f"{', '.join(other_versions)} and {last_version} {status.plural_phrase}"
            if other_versions
            else f"{last_version} {status.singular_phrase}"
        )
    return "; ".join(clauses)


def _format_headline(outcomes: Sequence[ReleaseOutcome], diffs: Sequence[CorpusDiff]) -> str:
    headline = _format_decision(outcomes)
    if len(outcomes) == 1:  # with one model, include the first clause of the reason
        headline = str(outcomes[0]).removesuffix(".").partition("; ")[0]
    passed_versions = {
        outcome.version for outcome in outcomes if outcome.status in (PROMOTED, PENDING, HELD)
    }
    passed_diffs = (diff for diff in diffs if diff.challenger in passed_versions)
    if headline_diff := select_headline_diff(passed_diffs):
        subject = "it" if len(outcomes) == 1 else headline_diff.challenger
        headline += (
            f"; {subject} changes {headline_diff.summary.changed_line_percent:.1f}% of the "
            f"sentences sampled from {headline_diff.corpus.name}"
        )
    return f"{headline}."


def _build_sample_table(dev: HeldOutSet, outcomes: Sequence[ReleaseOutcome]) -> Table:
    rows = []
    for outcome in outcomes:
        stage = f"Segment the sample with {outcome.version}"
        (words,) = dev.segmenter.segment_texts(stage, outcome.stored, [_SAMPLE_TEXT])
        rows.append([str(outcome.version), Segmentation(words)])
    return Table("A sample sentence", ["Model", "Words"], rows)


def _build_conflict_table(dataset: Dataset) -> Table:
    rows = [
        [winner, Segmentation(winner_text.split()), loser, Segmentation(loser_text.split())]
        for winner, winner_text, loser, loser_text in dataset.conflicts
    ]
    columns = ["Kept from", "Kept segmentation", "Dropped from", "Dropped segmentation"]
    return Table("Sentences with conflicting labels", columns, rows)


def _build_corpus_table(dataset: Dataset) -> Table:
    labels = {
        Split.TRAIN: "Used for training",
        Split.DEV: "Held out for dev",
        Split.TEST: "Held out for test",
        Split.RAW: "Used as raw text",
    }
    labels |= (
        {Split.CORRECTION: "Used as corrections"} if dataset.find_shards(Split.CORRECTION) else {}
    )
    labels |= {
        Split.REPEATED: "Dropped as a duplicate",
        Split.CONFLICT: "Dropped for a conflicting label",
        Split.HELD_OUT: "Dropped as a copy of dev or test text",
    }
    columns = ["Corpus", "Characters", *labels.values()]
    rows = []
    for index, corpus in enumerate(dataset.corpora):
        shard_mask = dataset.corpus_indices == index
        counts = [
            dataset.character_counts[shard_mask].sum(),
            *dataset.sentence_counts[shard_mask][:, list(labels)].sum(0),
        ]
        rows.append([corpus.name, *(f"{count:,}" for count in counts)])
    return Table("Corpora", columns, rows, "Each column after Characters counts sentences.")


def _build_decision_row(outcome: ReleaseOutcome, lineage: Lineage) -> list[str]:
    base_name = lineage.base.name if lineage.base else None
    source = base_name or lineage.parent or lineage.teacher or "the corpora only"
    if lineage.terms:
        source += f", and {lineage.terms:,} terms from the raw text"
    if lineage.teacher_gain is not None:
        source += f" (the teacher's labels changed dev F1 by {lineage.teacher_gain:+.2f})"
    if lineage.unchecked:
        source += (
            f" (raw text was not used: validating its effect needs at least {MIN_SENTENCE_COUNT} "
            "unseen dev sentences)"
        )
    return [str(outcome.version), outcome.status.label, outcome.gate_result.decision.reason, source]
