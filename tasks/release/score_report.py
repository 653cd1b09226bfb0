"""The report's tables about the held-out text: scores, tag accuracy, errors and disagreements."""

from collections.abc import Mapping, Sequence
from itertools import compress, islice

import numpy as np

from ...model.scoring.counts import GOLD, OOV, summarize_counts
from ...model.scoring.error_analysis import ErrorAnalysis
from ...model.scoring.segmentation import Segmentation
from ...model.tagging.tables import extract_word_lists
from ..registry.lineage import Lineage
from .error_report import build_error_tables, build_tag_error_table
from .evaluation import ALL_CORPORA, Evaluation, HeldOutSet
from .outcome import ReleaseOutcome
from .tabulation import Table, format_percent
from .tag_evaluation import TaggedHeldOutSet

_LISTED_ERRORS_PER_KIND = 5
_MAX_DISAGREEMENT_COUNT = 5
_MAX_DISAGREEMENT_WORDS = 24  # longer sentences are not listed
_SCORE_NOTE = (
    "Scores are percentages of words, on labelled text that was not trained on, or a sample of it. "
    "The gate judges on the dev set, and the test set decides nothing. An OOV word is not in the "
    "training text."
)
_NO_SCORE_NOTE = (
    "Accuracy is not measured, because no labelled sentence is held out. To measure it, pass "
    "labelled text to `retrain` as dev, or put it in inbox/dev/."
)


def build_score_table(dev: HeldOutSet, outcomes: Sequence[ReleaseOutcome]) -> Table:
    rows = []
    for outcome in outcomes:
        dev_mask, champion_evaluation = outcome.dev.not_trained_mask, None
        if champion := outcome.gate_result.champion:
            champion_evaluation = dev.evaluate_model(champion.stored, str(champion.version))
            dev_mask = dev_mask & champion_evaluation.not_trained_mask
        splits = (
            ("dev", outcome.dev, champion_evaluation, dev_mask),
            ("test", outcome.test, None, outcome.test.not_trained_mask),
        )
        rows += [
            [str(outcome.version), corpus, split, *_format_scores(evaluation, baseline, row_mask)]
            for split, evaluation, baseline, mask in splits
            for corpus, row_mask in _group_by_corpus(evaluation, mask).items()
        ]
    if not rows:
        return Table("Scores", [], [], _NO_SCORE_NOTE)
    columns = ["Model", "Corpus", "Set", "Sentences", "F1", "Champion's F1 before this run"]
    columns += ["Precision", "Recall", "Recall of OOV words", "Recall of other words"]
    columns += ["F1 on sentences without an OOV word"]
    note = _SCORE_NOTE
    if len(dev.corrections):
        note += " The corrections were applied to the dev and test labels."
    return Table("Scores", columns, rows, note)


def _group_by_corpus(evaluation: Evaluation, mask: np.ndarray) -> dict[str, np.ndarray]:
    """Map each corpus to its rows of `mask`. Several corpora are followed by their total."""
    names = evaluation.corpus_names
    masks = {name: mask & (names == name) for name in dict.fromkeys(names[mask])}
    return masks | {ALL_CORPORA: mask} if len(masks) > 1 else masks


def _format_scores(
    evaluation: Evaluation, baseline: Evaluation | None, mask: np.ndarray
) -> list[str]:
    counts = evaluation.counts[mask]
    scores, oov_count = summarize_counts(counts), int(counts[:, OOV].sum())
    baseline_f1 = summarize_counts(baseline.counts[mask])["f1"] if baseline else None

    def format_with_count(key: str, count: int, unit: str) -> str:
        return f"{format_percent(scores[key])} ({count:,} {unit}{'s' * (count != 1)})"

    return [
        f"{len(counts):,}",
        *map(format_percent, [scores["f1"], baseline_f1, scores["precision"], scores["recall"]]),
        format_with_count("oov_recall", oov_count, "word"),
        format_with_count("iv_recall", int(counts[:, GOLD].sum()) - oov_count, "word"),
        format_with_count("f1_without_oov", int((counts[:, OOV] == 0).sum()), "sentence"),
    ]


def build_agreement_table(lineages_by_version: Mapping[str, Lineage]) -> Table:
    rows = [
        [version, lineage.base.name, format_percent(lineage.base.agreement)]
        for version, lineage in lineages_by_version.items()
        if lineage.base and lineage.base.agreement is not None
    ]
    note = (
        "Agreement is the percentage of words in a sample of raw text that both models output. It "
        "is not accuracy: it falls as your corrections take effect."
    )
    columns = ["Model", "Base model", "Agreement"]
    return Table("Agreement with the base model", columns, rows, note)


def build_tag_table(outcomes: Sequence[ReleaseOutcome]) -> Table:
    rows = [
        [
            *(str(outcome.version), corpus, split, f"{scores['tagged_words']:,}"),
            format_percent(scores["tag_accuracy"]),
        ]
        for outcome in outcomes
        for split, scores_by_corpus in outcome.tag_scores.items()
        for corpus, scores in scores_by_corpus.items()
        if corpus != ALL_CORPORA or len(scores_by_corpus) > 2
    ]
    columns = ["Model", "Corpus", "Set", "Words", "Tag accuracy"]
    note = "The accuracy is a percentage. The tagger is given the correct word boundaries."
    return Table("Part-of-speech tags", columns, rows, note)


def build_dev_error_tables(
    dev: HeldOutSet, tagged_dev: TaggedHeldOutSet, outcome: ReleaseOutcome
) -> list[Table]:
    """Analyse the errors of `outcome` on the dev sentences that it was not trained on."""
    if not (mask := outcome.dev.not_trained_mask).any():
        return []
    known_words = set(outcome.stored.read_training_words())
    gold, predicted = (list(compress(lines, mask)) for lines in (dev.gold_words, outcome.dev.words))
    scope = (
        f"These sections compare {outcome.version} with the labels of {len(gold):,} dev sentences."
    )
    analysis = ErrorAnalysis(known_words).add_lines(gold, predicted)
    # Of a large dev set, the tagged sentences are a different sample.
    tagged = tagged_dev.table.filter(outcome.stored.get_not_trained_mask(tagged_dev.table))
    stage = f"Find the errors of {outcome.version} by tag"
    predicted = dev.segmenter.segment_texts(stage, outcome.stored, tagged["text"].to_pylist())
    tag_analysis = ErrorAnalysis(known_words).add_lines(
        extract_word_lists(tagged), predicted, tagged["tags"].to_pylist()
    )
    tables = build_error_tables(analysis, _LISTED_ERRORS_PER_KIND, scope)
    return [*tables, build_tag_error_table(tag_analysis)]


def build_disagreement_table(dev: HeldOutSet, outcomes: Sequence[ReleaseOutcome]) -> Table:
    columns = ["Labelled as", *(str(outcome.version) for outcome in outcomes)]
    sentences = zip(dev.gold_words, *(outcome.dev.words for outcome in outcomes), strict=True)
    disagreements = (
        [Segmentation(words) for words in (gold_words, *predictions)]
        for gold_words, *predictions in sentences
        if len(gold_words) <= _MAX_DISAGREEMENT_WORDS
        and any(words != predictions[0] for words in predictions[1:])
    )
    rows = list(islice(disagreements, _MAX_DISAGREEMENT_COUNT))
    return Table("Dev sentences on which the models disagree", columns, rows)
