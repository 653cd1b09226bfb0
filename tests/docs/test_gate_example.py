"""The worked example in docs/reference/gate.md, decided by the real gate."""

import re
from pathlib import Path

import numpy as np
import pytest

from cwsflow.conf.settings import GateSettings
from cwsflow.model.scoring.counts import CORRECT, GOLD, PREDICTED
from cwsflow.tasks.release.checks import find_deciding_failure
from cwsflow.tasks.release.comparison import Baseline
from cwsflow.tasks.release.evaluation import Evaluation
from cwsflow.tasks.release.gate import CorrectionMetrics, GateInput, decide_promotion

PAGE = (Path(__file__).parents[2] / "docs/reference/gate.md").read_text("utf-8")
SCORES = r" \| ([\d.]+) \| ([\d.]+) \| ([\d.]+) \|"
BASELINES = re.findall(rf"^\| `(fast:\d)`[^|]*{SCORES}$", PAGE, re.MULTILINE)
CHALLENGERS = re.findall(
    rf"^\| ([\w ]+){SCORES} (\d+) \| (\w+) \| \*([\w ]+)\*", PAGE, re.MULTILINE
)
SENTENCE_COUNT, SENTENCE_LENGTH, CORRECTION_COUNT = 1000, 10, 100


def create_evaluation(news_f1, reviews_f1, total_f1, seed):
    """Return an evaluation with these scores, whose errors are in random sentences."""
    assert (float(news_f1) + float(reviews_f1)) / 2 == pytest.approx(float(total_f1))
    rng, word_count = np.random.default_rng(seed), SENTENCE_COUNT * SENTENCE_LENGTH
    is_correct = [
        rng.permutation(word_count) < round(word_count * float(f1) / 100)
        for f1 in (news_f1, reviews_f1)
    ]
    counts = np.zeros((2 * SENTENCE_COUNT, 5), np.int64)
    counts[:, [GOLD, PREDICTED]] = SENTENCE_LENGTH
    counts[:, CORRECT] = np.reshape(is_correct, (-1, SENTENCE_LENGTH)).sum(1)
    corpora = np.repeat(np.array(["news", "reviews"], object), SENTENCE_COUNT)
    return Evaluation(corpora, [], counts, np.ones(len(counts), bool))


def test_example_is_found():
    assert (len(BASELINES), len(CHALLENGERS)) == (2, 6)


@pytest.mark.parametrize("row", CHALLENGERS)
def test_gate_makes_the_documented_decision(row):
    change, *scores, lost_count, expected_decision, check_name = row
    champion, *references = (
        Baseline(version, create_evaluation(*baseline_scores, seed=index))
        for index, (version, *baseline_scores) in enumerate(BASELINES, 1)
    )
    corrections = CorrectionMetrics(
        champion_reproduced_count=CORRECTION_COUNT,
        regressed=["word"] * int(lost_count),
        added_entry_count=int(change == "A dictionary"),
    )
    gate_input = GateInput(
        create_evaluation(*scores, seed=0),
        champion,
        references,
        tie_break_reason="it was trained on new text" if change == "New text" else "",
        corrections=corrections,
    )
    decision = decide_promotion(GateSettings(), gate_input)
    assert decision.promote == (expected_decision == "Promoted"), decision.reason
    assert check_name in {check.name for check in decision.checks}
    failure = find_deciding_failure(decision.checks)
    assert failure is None or failure.name == check_name, decision.reason
