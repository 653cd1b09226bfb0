"""The gate: the checks that decide whether a challenger becomes the champion.

Each function in `_CHECKS` returns a `Check`, or None if it does not apply to the run. The
challenger is promoted if every check passes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ...conf.settings import GateSettings
from ...model.scoring.comparison import compute_f1_gain, is_worse
from ...model.scoring.counts import compute_f1
from ..training.dev_text import MIN_SENTENCE_COUNT
from .checks import Check, Decision, find_deciding_failure
from .comparison import MIN_RANKING_SENTENCE_COUNT, Comparison, get_paired_counts

_GAIN_CHECK = "Dev F1 gain"
_INPUT_CHECK = "Changed input"
_TAG_CHECK = "Tag accuracy drop"
_MAX_LISTED_FILES = 3
# Without a tolerance, one correction that the champion reproduces by chance would block every run.
_MAX_REGRESSED_FRACTION = 0.02
_MAX_LISTED_CORRECTIONS = 3


@dataclass(frozen=True)
class CorrectionMetrics:
    """How the challenger and the champion differ on the run's corrections and dictionary."""

    champion_reproduced_count: int = 0  # corrections that the champion reproduces
    gained_count: int = 0  # corrections that only the challenger reproduces
    # Corrections that only the champion reproduces. They are `overridden` if a rule, a dictionary
    # entry or another correction contradicts them, and `regressed` otherwise.
    regressed: Sequence[str] = ()
    overridden: Sequence[str] = ()
    added_count: int = 0  # corrections of this run that the champion was not trained on
    removed_count: int = 0  # corrections that the champion was trained on and this run lacks
    added_entry_count: int = 0
    removed_entry_count: int = 0

    @property
    def max_regressed_count(self) -> int:
        return max(1, int(_MAX_REGRESSED_FRACTION * self.champion_reproduced_count))

    @property
    def tie_break_reason(self) -> str:
        """Why these changes let the challenger win a tie, or "" if they do not."""
        if (net_gain := self.gained_count - len(self.regressed) - len(self.overridden)) > 0:
            return f"it reproduces {net_gain:,} more correction(s)"
        if self.added_entry_count or self.removed_entry_count:
            return "it has a changed dictionary"
        if self.added_count or self.removed_count:
            return "it was trained on changed corrections"
        return ""

    def describe_losses(self) -> list[str]:
        """Describe the corrections and entries that the champion has and the challenger lacks."""
        messages, lost_corrections = [], [*self.regressed, *self.overridden]
        if lost_corrections:
            examples = ", ".join(f"[{text}]" for text in lost_corrections[:_MAX_LISTED_CORRECTIONS])
            suffix = " and others" * (len(lost_corrections) > _MAX_LISTED_CORRECTIONS)
            messages.append(
                f"it fails {len(lost_corrections):,} correction(s) that the champion reproduces: "
                f"{examples}{suffix}"
            )
        if self.removed_count:
            messages.append(
                f"it drops {self.removed_count:,} correction(s) that are not in this run's input"
            )
        if self.removed_entry_count:
            messages.append(
                f"it drops {self.removed_entry_count:,} word(s) of the champion's dictionary"
            )
        return messages


@dataclass(frozen=True)
class GateInput(Comparison):
    """The comparison on the run's dev sentences with corrected labels, and the other evidence."""

    tie_break_reason: str = ""  # a change of training text that the dev set cannot measure
    has_less_training_data: bool = False  # the challenger has fewer sentences than the champion
    has_fallback_dev: bool = False  # the champion's stored dev set was added to this run's
    corrections: CorrectionMetrics = CorrectionMetrics()
    original_labels: Comparison | None = None  # the same sentences, without applying corrections
    rewritten_count: int = 0  # dev sentences whose labels the corrections change
    earlier_text: Comparison | None = None  # the champion's corpora that have changed or are gone
    accepts_missing_text: bool = False  # a drop on `earlier_text` is only reported
    is_confirmed_removal: bool = False
    standard_errors: Sequence[str] = ()  # one for each training file in another standard
    tags: Comparison | None = None  # tag accuracy, if both it and the champion have a tagger
    has_lost_tagger: bool = False  # only the champion has one
    has_changed_tags: bool = False  # it adds a tagger, or the same text has other tags
    is_fine_tuned: bool = False  # from a base model, so there may be no dev sentence
    has_new_base: bool = False  # that is neither the champion nor the champion's base
    # Each of these is the champion's version, if it is in that state.
    pinned_champion: str = ""
    corrupt_champion: str = ""
    deleted_champion: str = ""  # and no earlier champion exists

    @property
    def requested_change(self) -> str:
        """A change that a user asked for, which wins a tie even if the F1 drop is significant."""
        tag_reason = "it has new part-of-speech tags" if self.has_changed_tags else ""
        base_reason = "it starts from another base model" if self.has_new_base else ""
        return base_reason or self.corrections.tie_break_reason or tag_reason


def decide_promotion(gate: GateSettings, gate_input: GateInput) -> Decision:
    checks = [check for run_check in _CHECKS if (check := run_check(gate, gate_input))]
    gain_check = next(
        (check for check in checks if check.name in (_GAIN_CHECK, _INPUT_CHECK)), None
    )
    if failure := find_deciding_failure(checks):
        reason = failure.reason
        if gain_check and gain_check.passed and not gate_input.standard_errors:
            reason += f", although {gain_check.reason}"
    elif gain_check:
        reason = gain_check.reason
    elif gate_input.corrupt_champion:
        reason = f"the previous champion, {gate_input.corrupt_champion}, is corrupt"
    else:
        reason = "there was no champion to compare with"
    # A drop that has no limit is still a loss, so the reason states it.
    losses = [
        check.reason
        for check in checks
        if check.limit is None and (check.measured or 0) > gate.max_drop
    ]
    return Decision("; ".join([reason, *losses, *gate_input.corrections.describe_losses()]), checks)


def select_best_baselines(gate_input: GateInput) -> set[str]:
    """Return the versions that remain references after the challenger is promoted."""
    comparisons = [gate_input, gate_input.original_labels]
    comparisons += [] if gate_input.accepts_missing_text else [gate_input.earlier_text]
    return {
        version
        for comparison in filter(None, comparisons)
        for version in comparison.find_best_versions()
    }


def _check_standard(gate: GateSettings, gate_input: GateInput) -> Check:
    errors = gate_input.standard_errors
    reason = "; ".join(errors[:_MAX_LISTED_FILES]) or "the training text follows one standard"
    return Check("Files in another standard", not errors, reason, len(errors), 0)


def _check_min_f1(gate: GateSettings, gate_input: GateInput) -> Check | None:
    if (limit := gate.min_f1) is None:
        return None
    counts = gate_input.challenger.counts[gate_input.challenger.not_trained_mask]
    dev_f1 = float(compute_f1(counts.sum(0))) if len(counts) else None
    passed = dev_f1 is not None and dev_f1 >= limit
    reason = (
        f"gate.min_f1={limit} cannot be checked, because there is no dev sentence that it was not "
        "trained on"
        if dev_f1 is None
        else f"dev F1 {dev_f1:.2f} is {'not ' * passed}below gate.min_f1={limit}"
    )
    return Check("Dev F1", passed, reason, dev_f1, limit, is_lower_limit=True)


def _check_corpus_drop(gate: GateSettings, gate_input: GateInput) -> Check | None:
    if not gate_input.baselines:
        return None
    scores_seen = not gate_input.has_fallback_dev
    check = _check_drop("F1 drop on a corpus", "dev F1 on {}", gate, gate_input, scores_seen)
    return replace(
        check, can_be_accepted=gate_input.is_confirmed_removal or gate_input.is_fine_tuned
    )


def _check_original_labels(gate: GateSettings, gate_input: GateInput) -> Check | None:
    """Corrections change the labels that judge them, so the uncorrected labels are scored too."""
    if gate_input.original_labels is None:
        return None
    subject = (
        f"the corrections rewrite the labels of {gate_input.rewritten_count:,} of "
        f"{len(gate_input.challenger.counts):,} dev sentences, and F1 on the uncorrected labels "
        "of {}"
    )
    return _check_drop("F1 drop on uncorrected labels", subject, gate, gate_input.original_labels)


def _check_earlier_text(gate: GateSettings, gate_input: GateInput) -> Check | None:
    if gate_input.earlier_text is None:
        return None
    subject = "F1 on the earlier dev text of {}, which is missing or changed in this run,"
    has_limit = not gate_input.accepts_missing_text
    return _check_drop(
        "F1 drop on removed text", subject, gate, gate_input.earlier_text, has_limit=has_limit
    )


def _check_tags(gate: GateSettings, gate_input: GateInput) -> Check | None:
    if gate_input.has_lost_tagger:
        reason = "the champion has a part-of-speech tagger, and this run has no tags to train one"
        return Check(_TAG_CHECK, False, reason, None, gate.max_drop, can_be_accepted=True)
    if gate_input.tags is None:
        return None
    return _check_drop(_TAG_CHECK, "tag accuracy on {}", gate, gate_input.tags)


def _check_drop(
    name: str,
    subject: str,
    gate: GateSettings,
    comparison: Comparison,
    scores_seen: bool = False,
    has_limit: bool = True,
) -> Check:
    """Compare each corpus with gate.max_drop. `subject` has a placeholder for the corpus's name."""
    limit = gate.max_drop if has_limit else None
    if (drop := comparison.find_worst_drop(gate.max_drop, scores_seen)) is None:
        reason = f"{subject.format('each corpus')} is not compared: fewer than "
        return Check(name, True, f"{reason}{MIN_SENTENCE_COUNT} sentences are unseen", None, limit)
    direction = "below" if drop.points > 0 else "above"
    reason = f"{subject.format(drop.corpus)} is {abs(drop.points):.2f} {direction} {drop.version}'s"
    if has_limit and drop.points > gate.max_drop:
        verb = "significantly exceeds" if drop.is_regression else "does not significantly exceed"
        reason += f", which {verb} gate.max_drop={gate.max_drop}"
    passed = not (has_limit and drop.is_regression)
    return Check(name, passed, reason + drop.note, drop.points, limit, can_be_accepted=True)


def _check_baseline(gate: GateSettings, gate_input: GateInput) -> Check | None:
    if not gate_input.deleted_champion:
        return None
    reason = (
        f"the champion, {gate_input.deleted_champion}, was deleted in MLflow, and no earlier "
        "champion is left to compare with"
    )
    return Check("Baselines", False, reason, 0, 1, is_lower_limit=True, can_be_accepted=True)


def _check_sentence_count(gate: GateSettings, gate_input: GateInput) -> Check | None:
    if gate_input.champion is None:
        return None
    count = len(get_paired_counts(gate_input.challenger, gate_input.champion.evaluation)[0])
    if gate_input.is_fine_tuned and not count:
        return None
    limit = MIN_RANKING_SENTENCE_COUNT if gate_input.has_less_training_data else 1
    if not count:
        reason = "no dev sentence is unseen by both it and the champion, so F1 cannot be compared"
    elif count < limit:
        reason = (
            f"it was trained on fewer sentences than the champion, so it needs at least {limit} "
            f"unseen dev sentences, but has {count}"
        )
    else:
        reason = "neither it nor the champion was trained on these sentences"
    is_removal = gate_input.is_confirmed_removal
    name = "Unseen dev sentences"
    return Check(
        name, count >= limit, reason, count, limit, is_lower_limit=True, can_be_accepted=is_removal
    )


def _check_gain(gate: GateSettings, gate_input: GateInput) -> Check | None:
    """Require a higher F1 than the champion's, or a tie with a reason to win it."""
    if gate_input.champion is None:
        return None
    counts = get_paired_counts(gate_input.challenger, gate_input.champion.evaluation)
    if not len(counts[0]):
        return _check_changed_input(gate_input) if gate_input.is_fine_tuned else None
    gain = compute_f1_gain(*counts)
    check = Check(_GAIN_CHECK, gain > 0, "", gain, 0.0, is_lower_limit=True)
    if gain > 0:
        champion_f1 = compute_f1(counts[1].sum(0))
        return replace(check, reason=f"dev F1 is {gain:.2f} above the champion's {champion_f1:.2f}")
    if gate_input.is_confirmed_removal:
        passed = gain >= -gate.max_drop
        reason = (
            f"it was trained from scratch without the removed text, and dev F1 is {abs(gain):.2f} "
            f"below the champion's, which {'is within' if passed else 'exceeds'} "
            f"gate.max_drop={gate.max_drop}"
        )
        limit = -gate.max_drop
        return replace(check, passed=passed, reason=reason, limit=limit, can_be_accepted=True)
    if gate_input.is_fine_tuned and gate_input.requested_change:
        # It cannot train on the base's corpus, so its gain on the corrections may cost F1 there.
        passed = not is_worse(*counts, gate.max_drop)
        reason = (
            f"{gate_input.requested_change}, {'and' if passed else 'but'} dev F1 is "
            f"{abs(gain):.2f} below the champion's, which "
            f"{'does not significantly exceed' if passed else 'significantly exceeds'} "
            f"gate.max_drop={gate.max_drop}"
        )
        limit = -gate.max_drop
        return replace(check, passed=passed, reason=reason, limit=limit, can_be_accepted=True)
    if gate_input.requested_change or gate_input.tie_break_reason:
        return _check_tie(gate, gate_input)
    reason = (
        f"dev F1 is not above the champion's ({gain:+.2f}), and a tie passes only with new "
        "training text or tags, changed corrections or a changed dictionary"
    )
    return replace(check, reason=reason)


def _check_changed_input(gate_input: GateInput) -> Check:
    """Without dev text, require a reason to replace the champion. Agreement is never one."""
    removal = "it was trained without the removed text" if gate_input.is_confirmed_removal else ""
    change = gate_input.requested_change or gate_input.tie_break_reason or removal
    reason = change or "its text, corrections and dictionary are those of the champion"
    return Check(_INPUT_CHECK, bool(change), reason, int(bool(change)), 1, is_lower_limit=True)


def _check_tie(gate: GateSettings, gate_input: GateInput) -> Check:
    """Measure a tie against the best baseline, so that successive ties cannot lower F1."""
    requested_change = gate_input.requested_change
    paired_counts = {
        version: get_paired_counts(gate_input.challenger, evaluation)
        for version, evaluation in gate_input.baselines
    }
    gains = {version: compute_f1_gain(*counts) for version, counts in paired_counts.items()}
    best_version = min(gains, key=gains.__getitem__)
    worse_than = next((version for version in gains if is_worse(*paired_counts[version])), None)
    passed = False
    if (gain := gains[best_version]) < -gate.tie:
        result = (
            f"but dev F1 is {-gain:.2f} below the best version's ({best_version}), which exceeds "
            f"gate.tie={gate.tie}"
        )
    # A user's corrections may cost a significant amount of F1: the dev labels may contradict them.
    elif worse_than and not requested_change:
        result = (
            f"but dev F1 is {-gains[worse_than]:.2f} below {worse_than}'s, and a statistically "
            f"significant drop is not a tie even within gate.tie={gate.tie}"
        )
    else:
        passed = True
        result = (
            f"and dev F1 ties the best version ({gain:+.2f} against {best_version}, within "
            f"gate.tie={gate.tie})"
        )
    reason = f"{requested_change or gate_input.tie_break_reason}, {result}"
    return Check(_GAIN_CHECK, passed, reason, gain, -gate.tie, is_lower_limit=True)


def _check_corrections(gate: GateSettings, gate_input: GateInput) -> Check | None:
    corrections = gate_input.corrections
    if not corrections.champion_reproduced_count:
        return None
    count, limit = len(corrections.regressed), corrections.max_regressed_count
    verb = "exceeds" if count > limit else "is within"
    reason = (
        f"it regresses on {count:,} corrections, which {verb} the limit of {limit:,} "
        f"({_MAX_REGRESSED_FRACTION:.0%} of the champion's "
        f"{corrections.champion_reproduced_count:,}, and at least 1)"
    )
    return Check("Corrections lost", count <= limit, reason, count, limit)


def _check_pin(gate: GateSettings, gate_input: GateInput) -> Check | None:
    if not gate_input.pinned_champion:
        return None
    reason = f"{gate_input.pinned_champion} is pinned by a rollback"
    return Check("Pinned champions", False, reason, 1, 0)


_CHECKS: Sequence[Callable[[GateSettings, GateInput], Check | None]] = (
    _check_standard,
    _check_min_f1,
    _check_corpus_drop,
    _check_original_labels,
    _check_earlier_text,
    _check_tags,
    _check_baseline,
    _check_sentence_count,
    _check_gain,
    _check_corrections,
    _check_pin,
)
