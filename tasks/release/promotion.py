"""Running the gate on a registered version, and moving the champion alias if it passes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...conf.settings import GateSettings
from ...model.bundle import TAGGER_FILENAME
from ...model.text.tables import hash_examples
from ..registry.base_model import compute_bundle_digest
from ..registry.champions import ReleasedModel, get_verified_version
from ..registry.client import Registry
from ..registry.decisions import is_rejected
from ..registry.registered_model import ChampionRecord, GateRecord
from ..registry.stored_model import StoredModel
from ..training.dev_text import MIN_SENTENCE_COUNT
from .checks import Check, Decision
from .comparison import Baseline, Comparison, has_too_few_unseen_sentences
from .corrections import compute_correction_metrics
from .evaluation import HeldOutSet
from .gate import GateInput, decide_promotion, select_best_baselines
from .stored_dev import read_stored_dev, select_changed_corpora, write_stored_dev
from .tag_evaluation import TaggedHeldOutSet

ALREADY_CHAMPION_REASON = "it is already the champion"
_REJECTED_REASON = "a person has rejected this version"


@dataclass(frozen=True)
class PromotionRules:
    gate: GateSettings
    standard_errors: Sequence[str] = ()  # one for each training file in another standard
    is_cold_start: bool = False  # warm_start=false, in which case removing text wins a tie
    is_confirmed_removal: bool = False  # the champion predates a removal that a person confirmed
    removed_corpora: Collection[str] = ()  # the training and dev corpora in that removal
    has_explicit_corpora: bool = False  # a person listed them, and so accepts any that is missing


@dataclass(frozen=True)
class GateResult:
    decision: Decision
    champion: ReleasedModel | None = None  # the champion that the challenger was compared with
    references: tuple[int, ...] = ()  # version numbers that remain baselines after a promotion
    needs_manual_promotion: bool = False  # it is held, or it passed and gate.promote is "manual"


def run_gate(
    registry: Registry,
    rules: PromotionRules,
    challenger: ReleasedModel,
    dev: HeldOutSet,
    tagged_dev: TaggedHeldOutSet,
) -> GateResult:
    """Evaluate `challenger` against the baselines, and record the decision in the registry.

    Evaluation takes minutes, so the registry is locked only while the decision is recorded.
    """
    version = challenger.version
    while True:
        record = registry.get_champion_record(version.name)
        is_champion = record.champion == version.number
        result = (
            GateResult(Decision(ALREADY_CHAMPION_REASON))
            if is_champion
            else _compute_gate_result(registry, rules, challenger, record, dev, tagged_dev)
        )
        is_pending_stale = _is_pending_stale(registry, rules, record, challenger)
        with registry.lock:
            # If the champion changed during the evaluation, repeat it against the new champion.
            if registry.get_champion_record(version.name) != record:
                continue
            if is_pending_stale:
                registry.clear_challenger(version.name)
            if is_champion:
                return result
            if is_rejected(registry, version):
                check = Check("Manual rejection", False, _REJECTED_REASON, 1, 0)
                decision = Decision(_REJECTED_REASON, [check, *result.decision.checks])
                result = GateResult(decision, result.champion)
            decision = result.decision
            registry.set_version_tag(version, "gate", decision.reason)
            if result.needs_manual_promotion:
                registry.set_challenger(version, result.references, decision.is_held)
                purpose = "to accept it anyway, " * decision.is_held
                reason = f"{decision.reason} ({purpose}run `cwsflow models promote {version}`)"
                return replace(result, decision=replace(decision, reason=reason))
            if decision.promote:
                registry.promote_version(version, result.references)
                registry.clear_challenger(version.name)
            return result


def _has_withdrawn_input(old_model: StoredModel, new_model: StoredModel) -> bool:
    """Return whether `old_model` has a correction or a dictionary entry that `new_model` lacks."""
    old_hashes, new_hashes = (
        hash_examples(model.read_corrections()) for model in (old_model, new_model)
    )
    old_entries, new_entries = (dict(model.read_dictionary()) for model in (old_model, new_model))
    return not (
        np.isin(old_hashes, new_hashes).all() and old_entries.items() <= new_entries.items()
    )


def _is_pending_stale(
    registry: Registry, rules: PromotionRules, record: ChampionRecord, latest: ReleasedModel
) -> bool:
    """Return whether the run of `latest` invalidates the version that awaits promotion."""
    if (number := registry.get_challenger(latest.version.name)) is None:
        return False
    pending = get_verified_version(registry, latest.version.name, number)
    return (
        pending is None
        or pending.version == latest.version
        or rules.is_confirmed_removal
        or not GateRecord.from_version(pending.version).has_passed(record)
        or _has_withdrawn_input(pending.stored, latest.stored)
    )


def _compute_gate_result(
    registry: Registry,
    rules: PromotionRules,
    challenger: ReleasedModel,
    record: ChampionRecord,
    dev: HeldOutSet,
    tagged_dev: TaggedHeldOutSet,
) -> GateResult:
    name, is_manual = challenger.version.name, rules.gate.promote == "manual"
    champion = get_verified_version(registry, name, record.champion)
    is_champion_corrupt = record.champion is not None and champion is None
    reference_numbers = dict.fromkeys(
        [*record.references, *(record.previous_champions[-1:] if is_champion_corrupt else ())]
    )
    references = [
        reference
        for number in reference_numbers
        if (reference := get_verified_version(registry, name, number))
    ]
    deleted = None if record.champion else record.deleted or registry.find_last_champion(name)
    is_lost = deleted and deleted.run_id != challenger.version.run_id
    # With the champion's weights, any drop against a reference has already been accepted.
    is_copy = champion is not None and _has_same_weights(challenger.stored, champion.stored)
    gate_input = _build_gate_input(rules, challenger, champion, [] if is_copy else references, dev)
    tagged_dev.save_with_model(challenger.stored)
    if predecessor := champion or next(reversed(references), None):
        gate_input = _add_tag_evidence(gate_input, rules, challenger, predecessor, tagged_dev)
    gate_input = replace(
        gate_input,
        standard_errors=rules.standard_errors,
        corrupt_champion=f"{name}:{record.champion}" if is_champion_corrupt else "",
        deleted_champion=f"{name}:{deleted.number}" if deleted and is_lost else "",
        pinned_champion=f"{name}:{record.champion}" if record.pinned and not is_manual else "",
    )
    decision = decide_promotion(rules.gate, gate_input)
    best_versions = select_best_baselines(gate_input)
    best_versions |= {str(reference.version) for reference in references if is_copy}
    baselines = [*filter(None, [champion]), *references]
    best_numbers = tuple(
        version.number for version, _ in baselines if str(version) in best_versions
    )
    needs_manual_promotion = decision.is_held or (decision.promote and is_manual)
    return GateResult(decision, champion, best_numbers, needs_manual_promotion)


def _has_same_weights(first: StoredModel, second: StoredModel) -> bool:
    key = first.read_lineage().weights_key
    return bool(key) and key == second.read_lineage().weights_key


def _has_new_base(model: StoredModel, predecessor: ReleasedModel) -> bool:
    """Return whether `model` has a base that is neither `predecessor` nor that model's base."""
    if (base := model.read_lineage().base) is None:
        return False
    previous_base = predecessor.stored.read_lineage().base
    own_digest = compute_bundle_digest(predecessor.stored.read_manifest())
    return base.digest not in (own_digest, previous_base and previous_base.digest)


def _add_tag_evidence(
    gate_input: GateInput,
    rules: PromotionRules,
    challenger: ReleasedModel,
    champion: ReleasedModel,
    tagged_dev: TaggedHeldOutSet,
) -> GateInput:
    new_model, old_model = challenger.stored, champion.stored
    has_tagger, had_tagger = (
        model.has_bundle_file(TAGGER_FILENAME) for model in (new_model, old_model)
    )
    comparison = None
    if has_tagger and had_tagger:
        if not rules.has_explicit_corpora:
            tagged_dev = tagged_dev.with_earlier_tags(old_model, rules.removed_corpora)
        comparison = tagged_dev.compare_models(challenger, champion)
    is_retagged = (
        new_model.read_lineage().tags != old_model.read_lineage().tags
        and new_model.read_shard_names() == old_model.read_shard_names()
    )
    return replace(
        gate_input,
        tags=comparison,
        has_lost_tagger=had_tagger and not has_tagger,
        has_changed_tags=is_retagged or (has_tagger and not had_tagger),
    )


def _build_gate_input(
    rules: PromotionRules,
    challenger: ReleasedModel,
    champion: ReleasedModel | None,
    references: list[ReleasedModel],
    dev: HeldOutSet,
) -> GateInput:
    """Evaluate all the models, and store the dev sentences for the challenger's successor."""

    def compare_models(sentences: HeldOutSet) -> Comparison:
        def to_baseline(model: ReleasedModel) -> Baseline:
            label = str(model.version)
            return Baseline(label, sentences.evaluate_model(model.stored, label))

        baselines = champion and to_baseline(champion), list(map(to_baseline, references))
        return Comparison(to_baseline(challenger).evaluation, *baselines)

    if (predecessor := champion or next(reversed(references), None)) is None:
        write_stored_dev(challenger, dev)
        return GateInput(compare_models(dev).challenger, None)
    stored_dev = read_stored_dev(predecessor, dev, rules.removed_corpora)
    gate_dev = _select_gate_dev(challenger, predecessor, dev, stored_dev)
    # Another base model may follow another standard, so it does not inherit the dev text.
    has_new_base = _has_new_base(challenger.stored, predecessor)
    keeps_stored_dev = (gate_dev is not dev or not rules.has_explicit_corpora) and not has_new_base
    write_stored_dev(challenger, dev.with_sentences(stored_dev) if keeps_stored_dev else dev)

    original_labels = (
        compare_models(gate_dev.without_corrections()) if len(dev.corrections) else None
    )
    earlier_text = None
    if len((changed_dev := select_changed_corpora(stored_dev, dev)).table):
        earlier_text = compare_models(changed_dev)
        # Sentences that have become corrections must count, since they carry the original labels.
        all_rows = np.ones(len(changed_dev.table), bool)
        evaluation = replace(earlier_text.challenger, not_trained_mask=all_rows)
        earlier_text = replace(earlier_text, challenger=evaluation)
    comparison = compare_models(gate_dev)
    gate_input = GateInput(
        comparison.challenger,
        comparison.champion,
        comparison.references,
        has_fallback_dev=gate_dev is not dev,
        original_labels=original_labels,
        rewritten_count=gate_dev.count_corrected_sentences(),
        earlier_text=earlier_text,
        accepts_missing_text=rules.has_explicit_corpora,
        is_confirmed_removal=rules.is_confirmed_removal,
        is_fine_tuned=challenger.stored.read_lineage().base is not None,
        has_new_base=has_new_base,
    )
    if champion is None:
        return gate_input
    # Corrections do not count as training data here, because CorrectionMetrics covers them.
    correction_ids = np.concatenate(
        [model.stored.read_corrections()["id"].to_numpy() for model in (challenger, champion)]
    )
    challenger_ids, champion_ids = (
        ids[~np.isin(ids, correction_ids)]
        for ids in (challenger.stored.get_training_ids(), champion.stored.get_training_ids())
    )
    tie_break_reason = ""
    if challenger.stored.has_more_data_than(champion.stored):
        tie_break_reason = "it was trained on new text"
    elif rules.is_cold_start and not np.isin(champion_ids, challenger_ids).all():
        tie_break_reason = "it was trained from scratch without the removed text"
    return replace(
        gate_input,
        tie_break_reason=tie_break_reason,
        has_less_training_data=len(challenger_ids) < len(champion_ids) and not rules.is_cold_start,
        corrections=compute_correction_metrics(
            dev.segmenter, dev.corrections, challenger, champion
        ),
    )


def _select_gate_dev(
    challenger: ReleasedModel, champion: ReleasedModel, dev: HeldOutSet, stored_dev: HeldOutSet
) -> HeldOutSet:
    """Return `dev`, extended by the champion's `stored_dev` if too little of it is unseen."""
    challenger_evaluation, champion_evaluation = (
        dev.evaluate_model(stored, str(version)) for version, stored in (challenger, champion)
    )
    if not has_too_few_unseen_sentences(challenger_evaluation, champion_evaluation):
        return dev
    unseen_dev = stored_dev.select_rows(challenger.stored.get_not_trained_mask(stored_dev.table))
    extended_dev = dev.with_sentences(unseen_dev, f"the dev text of {champion.version}")
    return extended_dev if len(extended_dev.table) - len(dev.table) >= MIN_SENTENCE_COUNT else dev
