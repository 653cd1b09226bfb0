"""`retrain` with the default word list, which the smoke preset of the other flow tests disables."""

from pathlib import Path

from support import read_peoples_daily, write_corpus

import cwsflow
from cwsflow.conf.loading import load_settings
from cwsflow.flows.retrain import retrain
from cwsflow.model.lexicon.word_list_sources import read_license_notice
from cwsflow.tasks.registry.client import Registry


def test_the_default_word_list_raises_oov_recall_and_ships_its_notice(workspace, tmp_path):
    lines = read_peoples_daily(700)
    train_lines, test_lines = lines[:400], lines[400:]
    write_corpus(tmp_path / "train.txt", train_lines)
    known_words = {word for words in train_lines for word in words}
    default_list = load_settings().word_list

    def count_recalled_oov_words(word_list: str, version: int) -> int:
        overrides = [f"word_list={word_list}"]
        retrain(["train.txt"], models=["fast"], preset="smoke", overrides=overrides)
        segmenter = cwsflow.load(f"fast:{version}", workspace=workspace.root)
        predictions = segmenter.cut_batch(["".join(words) for words in test_lines])
        return sum(
            len((set(predicted) & set(gold)) - known_words)
            for predicted, gold in zip(predictions, test_lines, strict=True)
        )

    baseline_count = count_recalled_oov_words("none", 1)
    assert count_recalled_oov_words(default_list, 2) > 1.2 * baseline_count
    bundle = Path(Registry(workspace).get_version("fast", 2).source)
    assert read_license_notice(default_list) in (bundle / "NOTICE").read_text("utf-8")
