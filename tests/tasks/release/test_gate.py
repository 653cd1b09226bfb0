"""The gate's decisions, on synthetic word counts."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cwsflow.conf.settings import GateSettings
from cwsflow.model.scoring.comparison import is_worse
from cwsflow.model.scoring.counts import CORRECT
from cwsflow.tasks.registry.registered_model import ChampionRecord, RegisteredModel
from cwsflow.tasks.registry.version import Version
from cwsflow.tasks.release.comparison import Baseline, Comparison, has_too_few_unseen_sentences
from cwsflow.tasks.release.evaluation import Evaluation
from cwsflow.tasks.release.gate import (
    CorrectionMetrics,
    GateInput,
    decide_promotion,
    select_best_baselines,
)
from cwsflow.tasks.release.report import build_check_table

GATE = GateSettings()
NEW_TEXT = "it was trained on new text"


def make_evaluation(news_errors, novel_errors=20, seed=0, is_unseen=True):
    """Simulate 1,000 news and 200 novel sentences of 10 words, with at most one error each."""
    generator, counts = np.random.default_rng(seed), np.tile([10, 10, 10, 0, 0], (1200, 1))
    counts[generator.choice(1000, news_errors, replace=False), CORRECT] -= 1
    counts[1000 + generator.choice(200, novel_errors, replace=False), CORRECT] -= 1
    corpus_names = np.array(["news"] * 1000 + ["novel"] * 200, object)
    return Evaluation(corpus_names, [], counts, np.broadcast_to(is_unseen, 1200))


CHAMPION = Baseline("fast:2", make_evaluation(300, seed=1))


@pytest.mark.parametrize(
    ("challenger", "references", "tie_break_reason", "expected_promote", "expected_reason"),
    [
        (make_evaluation(250), [], "", True, "dev F1 is 0.42 above the champion's 97.33"),
        (
            make_evaluation(345),
            [],
            NEW_TEXT,
            False,
            "0.38 below the best version's (fast:2), which exceeds gate.tie=0.2",
        ),
        (make_evaluation(305), [], "", False, "not above the champion's (-0.04)"),
        (
            make_evaluation(305),
            [],
            NEW_TEXT,
            True,
            "ties the best version (-0.04 against fast:2, within gate.tie=0.2)",
        ),
        (
            make_evaluation(305),
            [make_evaluation(270, seed=2)],
            NEW_TEXT,
            False,
            "0.29 below the best version's (fast:1), which exceeds gate.tie=0.2",
        ),
        (
            make_evaluation(100, novel_errors=90),
            [],
            NEW_TEXT,
            False,
            "on novel is 3.50 below fast:2's, which significantly exceeds gate.max_drop=0.5",
        ),
        (make_evaluation(250, novel_errors=32), [], "", True, "above the champion"),
        (
            make_evaluation(200, 36),
            [make_evaluation(400, 0)],
            "",
            False,
            "on novel is 1.80 below fast:1",
        ),
        (make_evaluation(0, is_unseen=False), [], NEW_TEXT, False, "no dev sentence"),
    ],
)
def test_the_reason_names_the_deciding_rule(
    challenger, references, tie_break_reason, expected_promote, expected_reason
):
    baselines = [Baseline("fast:1", evaluation) for evaluation in references]
    decision = decide_promotion(GATE, GateInput(challenger, CHAMPION, baselines, tie_break_reason))
    assert decision.promote == expected_promote
    assert expected_reason in decision.reason


def test_a_significant_drop_within_gate_tie_passes_only_with_changed_corrections():
    counts = CHAMPION.evaluation.counts.copy()
    counts[:20, CORRECT] -= 1
    gate_input = GateInput(replace(CHAMPION.evaluation, counts=counts), CHAMPION, [], NEW_TEXT)
    decision = decide_promotion(GATE, gate_input)
    assert not decision.promote
    assert "0.17 below fast:2's, and a statistically significant drop" in decision.reason
    corrections = CorrectionMetrics(added_count=1)
    assert decide_promotion(GATE, replace(gate_input, corrections=corrections)).promote


def test_a_champion_below_a_reference_can_still_be_replaced():
    champion = Baseline("fast:2", make_evaluation(300, 90))
    reference = Baseline("fast:1", make_evaluation(400, 0))
    gate_input = GateInput(make_evaluation(250, 70), champion, [reference])
    assert decide_promotion(GATE, gate_input).promote
    assert select_best_baselines(gate_input) == {"fast:1"}


def test_a_first_version_needs_only_min_f1():
    gate_input = GateInput(make_evaluation(900), None)
    assert decide_promotion(GATE, gate_input).promote
    decision = decide_promotion(GateSettings(min_f1=95), gate_input)
    assert not decision.promote
    assert decision.reason.startswith("dev F1 92.33 is below gate.min_f1=95")


def test_min_f1_without_unseen_sentences_reports_no_score():
    gate_input = GateInput(make_evaluation(0, is_unseen=False), None)
    decision = decide_promotion(GateSettings(min_f1=95), gate_input)
    assert not decision.promote and decision.checks[-1].measured is None
    assert decision.reason.startswith("gate.min_f1=95.0 cannot be checked")


def test_the_report_lists_each_check_with_its_measurement_and_limit():
    original_labels = Comparison(make_evaluation(700), CHAMPION)
    gate_input = GateInput(
        make_evaluation(250), CHAMPION, original_labels=original_labels, rewritten_count=450
    )
    decision = decide_promotion(GateSettings(min_f1=95), gate_input)
    assert decision.is_held and not decision.promote
    assert decision.reason.startswith("the corrections rewrite the labels of 450 of 1,200 dev")
    assert [row[1:5] for row in build_check_table({"fast:3": decision.checks}).rows] == [
        ["Files in another standard", "passed", "0", "at most 0"],
        ["Dev F1", "passed", "97.75", "at least 95.00"],
        ["F1 drop on a corpus", "passed", "0.00", "at most 0.50"],
        ["F1 drop on uncorrected labels", "held", "4.00", "at most 0.50"],
        ["Unseen dev sentences", "passed", "1,200", "at least 1"],
        ["Dev F1 gain", "passed", "0.42", "at least 0.00"],
    ]
    decision = decide_promotion(GateSettings(min_f1=99), gate_input)
    assert not decision.is_held and decision.reason.startswith("dev F1 97.75 is below")


def test_corrections_that_cost_little_on_the_uncorrected_labels_are_promoted():
    original_labels = Comparison(make_evaluation(340), CHAMPION)
    gate_input = GateInput(make_evaluation(260), CHAMPION, original_labels=original_labels)
    assert decide_promotion(GATE, gate_input).promote


@pytest.mark.parametrize("accepts_missing_text", [False, True])
def test_a_drop_on_a_missing_corpus_is_named_and_holds_unless_accepted(accepts_missing_text):
    gate_input = GateInput(
        make_evaluation(250),
        CHAMPION,
        earlier_text=Comparison(make_evaluation(300, novel_errors=140), CHAMPION),
        accepts_missing_text=accepts_missing_text,
    )
    decision = decide_promotion(GATE, gate_input)
    assert (decision.promote, decision.is_held) == (accepts_missing_text, not accepts_missing_text)
    assert "of novel, which is missing or changed in this run, is 6.00 below" in decision.reason


@pytest.mark.parametrize(("news_errors", "expected_promote"), [(345, True), (600, False)])
def test_after_a_confirmed_removal_a_model_is_promoted_or_held(news_errors, expected_promote):
    gate_input = GateInput(make_evaluation(news_errors), CHAMPION, is_confirmed_removal=True)
    decision = decide_promotion(GATE, gate_input)
    assert (decision.promote, decision.is_held) == (expected_promote, not expected_promote)


def add_tiny_corpus(evaluation, correct_counts):
    """Append a corpus with one 10-word sentence for each element of `correct_counts`."""
    sentence_count = len(correct_counts)
    counts = np.r_[evaluation.counts, [[10, 10, count, 0, 0] for count in correct_counts]]
    corpus_names = np.r_[evaluation.corpus_names, ["tiny"] * sentence_count]
    not_trained_mask = np.r_[evaluation.not_trained_mask, [True] * sentence_count]
    return Evaluation(corpus_names, [], counts, not_trained_mask)


@pytest.mark.parametrize("sentence_count", [1, 3, 9])
def test_a_corpus_under_min_sentence_count_cannot_reject_a_better_model(sentence_count):
    champion = Baseline("fast:1", add_tiny_corpus(make_evaluation(400), [10] * sentence_count))
    challenger = add_tiny_corpus(make_evaluation(50), [5] * sentence_count)
    assert decide_promotion(GATE, GateInput(challenger, champion)).promote


def test_tiny_corpora_are_checked_as_one_group():
    def make_with_tiny_corpora(news_errors, correct_count):
        evaluation = add_tiny_corpus(make_evaluation(news_errors), [correct_count] * 60)
        evaluation.corpus_names[-60:] = [f"{number}.txt" for number in range(60)]
        return evaluation

    champion = Baseline("fast:1", make_with_tiny_corpora(400, 10))
    decision = decide_promotion(GATE, GateInput(make_with_tiny_corpora(0, 8), champion))
    assert not decision.promote
    assert decision.reason.startswith(
        "dev F1 on the small corpora is 20.00 below fast:1's, which significantly exceeds "
        "gate.max_drop=0.5"
    )


def test_one_unseen_sentence_does_not_replace_a_champion_trained_on_the_others():
    champion = add_tiny_corpus(make_evaluation(0, 0, is_unseen=False), [5])
    challenger = add_tiny_corpus(make_evaluation(1000, 200), [10])
    assert has_too_few_unseen_sentences(challenger, champion)
    decision = decide_promotion(GATE, GateInput(challenger, Baseline("fast:1", champion)))
    assert not decision.promote
    assert "all 1,000 sentences were scored, because only 0 are unseen" in decision.reason


def test_a_model_with_less_training_data_does_not_pass_on_one_dev_sentence():
    def make_one_sentence(correct_count):
        counts = np.array([[10, 10, correct_count, 0, 0]])
        return Evaluation(np.array(["tiny"]), [], counts, np.ones(1, bool))

    gate_input = GateInput(make_one_sentence(10), Baseline("fast:1", make_one_sentence(8)))
    assert decide_promotion(GATE, gate_input).promote
    decision = decide_promotion(GATE, replace(gate_input, has_less_training_data=True))
    assert not decision.promote
    assert "needs at least 30 unseen dev sentences, but has 1" in decision.reason


class SimulatedDevSet:
    """Dev sentences of several corpora. As in real text, some are difficult for every model."""

    def __init__(self, corpus_sizes, generator):
        self.corpus_sizes, self.generator = np.array(corpus_sizes), generator
        self.corpus_indices = np.repeat(np.arange(len(corpus_sizes)), corpus_sizes)
        self.word_counts = generator.integers(4, 45, len(self.corpus_indices))
        self.difficulties = generator.gamma(2, 0.5, len(self.corpus_indices))

    def sample_evaluation(self, true_f1):
        """Simulate a model whose expected F1 on corpus i is approximately `true_f1[i]`."""
        error_rates = (self.difficulties * (1 - true_f1[self.corpus_indices] / 100)).clip(0, 1)
        words = self.word_counts
        errors = 2 * self.generator.binomial(words // 2, error_rates)  # two words per boundary
        counts = np.c_[words, words, words - errors, 0 * errors, 0 * errors]
        return Evaluation(self.corpus_indices.astype(str), [], counts, np.ones(len(counts), bool))


def select_references(gate_input):
    best_versions = select_best_baselines(gate_input)
    return [baseline for baseline in gate_input.baselines if baseline.version in best_versions]


CORPUS_SIZES = st.lists(st.floats(0, 4).map(lambda power: round(10**power)), min_size=1, max_size=5)


@settings(max_examples=40)
@given(CORPUS_SIZES, st.integers(0, 1000))
def test_over_many_runs_no_corpus_drops_far_below_its_best_and_better_models_pass(sizes, seed):
    generator = np.random.default_rng(seed)
    dev = SimulatedDevSet([2000, *sizes], generator)
    # The check resolves five standard errors of a difference, and nothing under 10 sentences.
    tolerance = np.where(dev.corpus_sizes >= 10, 70 / np.sqrt(dev.corpus_sizes), np.inf)
    best_f1 = champion_f1 = np.full(len(tolerance), 80.0)
    champion, references = Baseline("0", dev.sample_evaluation(champion_f1)), []
    for run_number in range(1, 25):
        is_better = run_number % 8 == 0
        if is_better:
            challenger_f1 = best_f1 + 3
        else:  # a gain on the first corpus offsets small drops on the others
            challenger_f1 = champion_f1 + np.r_[0.4, generator.uniform(-0.8, 0.1, len(sizes))]
        gate_input = GateInput(dev.sample_evaluation(challenger_f1), champion, references, NEW_TEXT)
        decision = decide_promotion(GATE, gate_input)
        assert decision.promote or not is_better, decision.reason
        if decision.promote:
            references = select_references(gate_input)
            champion, champion_f1 = Baseline(str(run_number), gate_input.challenger), challenger_f1
            best_f1 = np.maximum(best_f1, champion_f1)
        assert (champion_f1 >= best_f1 - GATE.max_drop - tolerance).all()


def select_rows(evaluation, mask):
    fields = evaluation.corpus_names, evaluation.counts, evaluation.not_trained_mask
    corpus_names, counts, not_trained_mask = (values[mask] for values in fields)
    return Evaluation(corpus_names, [], counts, not_trained_mask)


class SimulatedWorkspace:
    """The real gate and champion record, applied to models with known F1 on the original labels."""

    def __init__(self, seed):
        self.generator = np.random.default_rng(seed)
        self.dev = SimulatedDevSet([3000] * 3, self.generator)
        self.true_f1, self.evaluations, self.versions = {}, {}, {}
        self.tags, self.aliases = {}, {}
        self.is_missing, self.is_confirmed = np.zeros(3, bool), np.zeros(3, bool)
        self.save_record(ChampionRecord(self.add_version(np.full(3, 70.0))))
        self.accept_champion()

    @property
    def record(self):
        model = RegisteredModel("fast", "fast", self.tags, self.aliases, self.versions)
        return model.champion_record

    def add_version(self, true_f1):
        number = len(self.true_f1) + 1
        self.true_f1[number], self.evaluations[number] = (
            true_f1,
            self.dev.sample_evaluation(true_f1),
        )
        self.versions[number] = Version("fast", number, str(number), "", number)
        return number

    def save_record(self, record):
        self.tags["standing"], self.aliases["champion"] = record.to_tag(""), record.champion

    def accept_champion(self):
        self.accepted_f1 = self.true_f1[self.record.champion]

    def run_nightly(self, gains, corrected_gain=None):
        record, dev = self.record, self.dev
        number = self.add_version(self.true_f1.get(record.champion, self.accepted_f1) + gains)
        # A model forgets a corpus that is not in its training text.
        self.true_f1[number] -= 3 * self.is_missing
        self.evaluations[number] = evaluation = dev.sample_evaluation(self.true_f1[number])

        def compare(challenger, corpus_mask):
            mask = corpus_mask[dev.corpus_indices]
            champion, *references = (
                other and Baseline(str(other), select_rows(self.evaluations[other], mask))
                for other in (record.champion, *record.references)
            )
            return select_rows(challenger, mask), champion, references

        is_present, is_unconfirmed = ~self.is_missing, self.is_missing & ~self.is_confirmed
        original_labels = None
        if corrected_gain is not None:
            original_labels = Comparison(*compare(evaluation, is_present))
            corrected = dev.sample_evaluation(self.true_f1[number] - gains + corrected_gain)
        gate_input = GateInput(
            *compare(evaluation if corrected_gain is None else corrected, is_present),
            NEW_TEXT,
            original_labels=original_labels,
            earlier_text=Comparison(*compare(evaluation, is_unconfirmed)),
            pinned_champion="pinned" * record.pinned,
            deleted_champion="deleted" * (record.champion is None),
        )
        decision = decide_promotion(GATE, gate_input)
        if decision.promote:
            references = sorted(map(int, select_best_baselines(gate_input)))
            self.save_record(record.promote(number, references))
            self.accepted_f1 = np.maximum(self.accepted_f1, self.true_f1[number])
        self.aliases["challenger"] = number if decision.is_held else 0
        return decision

    def add_better_text(self):
        is_blocked = self.record.pinned or self.record.champion is None
        is_blocked = is_blocked or (self.is_missing & ~self.is_confirmed).any()
        decision = self.run_nightly(np.full(3, 2.0))
        assert decision.promote or is_blocked, decision.reason

    def add_skewed_text(self):
        self.run_nightly(np.array([1.5, -0.7, -0.7]))

    def add_corrections_of_another_standard(self):
        assert not self.run_nightly(np.full(3, -4.0), corrected_gain=4).promote

    def add_corrections_of_one_convention(self):
        self.run_nightly(np.full(3, -0.7), corrected_gain=1)

    def remove_corpus(self):
        self.is_missing[self.generator.integers(1, 3)] = True
        self.run_nightly(np.full(3, 1.0))

    def confirm_removal(self):
        self.is_confirmed |= self.is_missing

    def accept_challenger(self):
        if number := self.aliases.pop("challenger", 0):
            self.save_record(self.record.promote(number, ()))
            self.accept_champion()

    def roll_back(self):
        if record := self.record.roll_back():
            self.save_record(record)
            self.accept_champion()

    def lift_pin(self):
        if (record := self.record).champion:
            self.save_record(record.promote(record.champion, record.references))

    def delete_champion_alias(self):
        champion = self.record.champion
        self.aliases.pop("champion", None)
        assert self.record.champion == champion

    def delete_champion_version(self):
        record = self.record
        self.versions.pop(record.champion, None)
        self.aliases.pop("champion", None)
        assert self.record.champion == next(reversed(record.previous_champions), None)
        if self.record.champion:
            self.accept_champion()
        else:
            assert self.run_nightly(np.full(3, -10.0)).is_held


OPERATIONS = [
    *[SimulatedWorkspace.add_skewed_text, SimulatedWorkspace.add_corrections_of_one_convention] * 3,
    SimulatedWorkspace.add_better_text,
    SimulatedWorkspace.add_corrections_of_another_standard,
    SimulatedWorkspace.remove_corpus,
    SimulatedWorkspace.confirm_removal,
    SimulatedWorkspace.accept_challenger,
    SimulatedWorkspace.roll_back,
    SimulatedWorkspace.lift_pin,
    SimulatedWorkspace.delete_champion_alias,
    SimulatedWorkspace.delete_champion_version,
]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(OPERATIONS), min_size=8, max_size=14), st.integers(0, 1000))
def test_no_operation_lowers_the_champion_unless_a_person_accepts_the_loss(operations, seed):
    workspace, tolerance = SimulatedWorkspace(seed), 70 / np.sqrt(3000)
    for operation in operations:
        operation(workspace)
        if champion := workspace.record.champion:
            drops = (workspace.accepted_f1 - workspace.true_f1[champion])[~workspace.is_confirmed]
            assert (drops <= GATE.max_drop + tolerance).all()


def test_successive_small_changes_of_convention_are_held_and_acceptance_resets_the_baseline():
    workspace = SimulatedWorkspace(seed=0)
    assert any(workspace.run_nightly(np.full(3, -0.4), 1).is_held for _ in range(8))
    assert workspace.record.champion > 1
    workspace.accept_challenger()
    assert workspace.run_nightly(np.zeros(3), 1).promote


def test_small_drops_in_successive_runs_do_not_accumulate():
    dev = SimulatedDevSet([10_000, 3000], np.random.default_rng(0))
    champion_f1 = np.array([80.0, 95.0])
    champion, references = Baseline("0", dev.sample_evaluation(champion_f1)), []
    for run_number in range(1, 9):
        challenger_f1 = champion_f1 + np.array([1, -0.7])
        gate_input = GateInput(dev.sample_evaluation(challenger_f1), champion, references)
        if decide_promotion(GATE, gate_input).promote:
            references = select_references(gate_input)
            champion, champion_f1 = Baseline(str(run_number), gate_input.challenger), challenger_f1
    assert 93.5 < champion_f1[1] < 95


@pytest.mark.parametrize("sentence_count", [1, 5, 20, 300])
def test_the_significance_test_has_few_false_positives_on_equal_models(sentence_count):
    generator, false_positive_count = np.random.default_rng(0), 0
    for _ in range(500):
        dev = SimulatedDevSet([sentence_count], generator)
        first, second = (dev.sample_evaluation(np.array([90.0])) for _ in range(2))
        false_positive_count += is_worse(first.counts, second.counts)
    assert false_positive_count <= 10


GAINED = CorrectionMetrics(champion_reproduced_count=8, gained_count=12, added_count=20)


@pytest.mark.parametrize(
    ("news_errors", "corrections", "expected_promote", "expected_fragments"),
    [
        (305, GAINED, True, ["reproduces 12 more correction(s), and dev F1 ties"]),
        (345, GAINED, False, ["correction(s), but dev F1 is 0.38 below"]),
        (
            305,
            CorrectionMetrics(removed_entry_count=2),
            True,
            ["drops 2 word(s) of the champion's dictionary"],
        ),
        (305, CorrectionMetrics(removed_count=1), True, ["drops 1 correction(s)"]),
        (305, CorrectionMetrics(champion_reproduced_count=20), False, ["not above"]),
        (
            250,
            CorrectionMetrics(
                champion_reproduced_count=20, gained_count=50, regressed=["甲 乙", "丙"]
            ),
            False,
            ["2 corrections, which exceeds the limit of 1 ", "although dev", "[甲 乙], [丙]"],
        ),
        (
            250,
            CorrectionMetrics(champion_reproduced_count=500, regressed=["甲"] * 11),
            False,
            ["regresses on 11 corrections, which exceeds the limit of 10 "],
        ),
    ],
)
def test_corrections_and_dictionary_changes_affect_the_decision(
    news_errors, corrections, expected_promote, expected_fragments
):
    gate_input = GateInput(make_evaluation(news_errors), CHAMPION, corrections=corrections)
    decision = decide_promotion(GATE, gate_input)
    assert decision.promote == expected_promote
    for fragment in expected_fragments:
        assert fragment in decision.reason


@given(st.integers(1, 1000), st.integers(0, 1), st.integers(0, 30), st.sampled_from([250, 305]))
def test_one_regressed_correction_and_any_overridden_ones_do_not_block_promotion(
    reproduced_count, regressed_count, overridden_count, news_errors
):
    corrections = CorrectionMetrics(
        champion_reproduced_count=reproduced_count + overridden_count,
        regressed=["甲"] * regressed_count,
        overridden=["乙"] * overridden_count,
    )
    gate_input = GateInput(
        make_evaluation(news_errors), CHAMPION, tie_break_reason=NEW_TEXT, corrections=corrections
    )
    decision = decide_promotion(GATE, gate_input)
    assert decision.promote
    failed_count = regressed_count + overridden_count
    assert (f"fails {failed_count} correction" in decision.reason) == bool(failed_count)


@pytest.mark.parametrize(("news_errors", "is_held"), [(330, False), (600, True)])
def test_a_significant_drop_in_tag_accuracy_holds_the_version(news_errors, is_held):
    tags = Comparison(make_evaluation(news_errors), CHAMPION)
    decision = decide_promotion(GATE, GateInput(make_evaluation(250), CHAMPION, tags=tags))
    assert (decision.is_held, decision.promote) == (is_held, not is_held)
    assert ("tag accuracy on news is 3.00 below fast:2's" in decision.reason) == is_held


@pytest.mark.parametrize(
    ("changes", "expected_promote", "expected_reason"),
    [
        ({}, False, "are those of the champion"),
        ({"tie_break_reason": NEW_TEXT}, True, NEW_TEXT),
        ({"has_new_base": True}, True, "another base model"),
        ({"corrections": CorrectionMetrics(gained_count=5)}, True, "reproduces 5 more"),
        ({"corrections": CorrectionMetrics(9, 5, ["a", "b"])}, False, "regresses on 2"),
    ],
)
def test_without_dev_text_a_fine_tuned_model_is_judged_on_its_corrections(
    changes, expected_promote, expected_reason
):
    evaluation = select_rows(make_evaluation(0), np.zeros(1200, bool))
    gate_input = GateInput(evaluation, Baseline("fast:1", evaluation), **changes)
    assert not decide_promotion(GATE, gate_input).promote
    decision = decide_promotion(GATE, replace(gate_input, is_fine_tuned=True))
    assert decision.promote == expected_promote and expected_reason in decision.reason


@pytest.mark.parametrize(("news_errors", "is_held"), [(340, False), (500, True)])
def test_a_fine_tuned_model_may_lose_up_to_max_drop_on_the_corpus_of_its_base(news_errors, is_held):
    corrections = CorrectionMetrics(gained_count=5)
    gate_input = GateInput(make_evaluation(news_errors), CHAMPION, corrections=corrections)
    assert not decide_promotion(GATE, gate_input).promote
    decision = decide_promotion(GATE, replace(gate_input, is_fine_tuned=True))
    assert (decision.promote, decision.is_held) == (not is_held, is_held)
