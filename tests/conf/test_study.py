from operator import attrgetter

import pytest
from example_study import STUDY_YAML

from cwsflow.conf.study import BUILTIN_STUDIES_DIRECTORY, CorpusPaths, plan_study
from cwsflow.model.errors import InputError
from cwsflow.model.lexicon.word_list_sources import split_word_list_names


@pytest.mark.parametrize(
    "path", sorted(BUILTIN_STUDIES_DIRECTORY.iterdir()), ids=lambda path: path.stem
)
def test_a_builtin_study_needs_only_paths_and_has_distinct_variants(path):
    trials = plan_study(path.stem, corpus_paths=CorpusPaths(train="a", test="b", raw="c")).trials
    distinct_inputs = {(trial.settings, trial.paths.model_dump_json()) for trial in trials}
    assert len(distinct_inputs) == len(trials) == 3 * len({trial.variant for trial in trials})
    assert len(trials) > 3
    with pytest.raises(InputError, match="no corpus has paths: give --train"):
        plan_study(str(path))


def test_overrides_apply_to_a_study_but_not_to_the_settings_of_its_variants():
    overrides = ["hgnseg.graph_width=8", "hgnseg.ngram_share=0.5", "seed=7"]
    plan = plan_study("hgnseg-figure-3", [], CorpusPaths(train="a"), ["40%"], 2, "cpu", overrides)
    trial_settings = [trial.settings for trial in plan.trials]
    networks = [settings.hgnseg for settings in trial_settings]
    assert [(network.graph_width, network.ngram_share) for network in networks] == [(8, 0.4)] * 2
    seeds_and_gpus = [(settings.seed, settings.workers.gpu) for settings in trial_settings]
    assert seeds_and_gpus == [(7, False), (8, False)]


def test_a_variant_can_give_its_word_lists_as_a_yaml_list(tmp_path):
    study = STUDY_YAML.replace("adapt.strength: 0", "word_list: [jieba, cedict]")
    (path := tmp_path / "study.yaml").write_text(study, "utf-8")
    trials = plan_study(str(path), variant_names=["n-grams alone {0}"]).trials
    assert split_word_list_names(trials[0].settings.word_list) == ["jieba", "cedict"]


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_message"),
    [
        ("seeds", "seed", "seed: unknown key"),
        ("seeds: 2", "paper: true\nmodel: fast", "the model fast has no paper"),
        ("name: full", "name: small", "two variants are named 'small'"),
        ("against: $untrained$", "against: nobody", "no variant is named 'nobody'"),
        ("adapt.strength", "adapt.strenght", "n-grams alone .0.: .*did you mean adapt.strength"),
        ("adapt.strength: 0", "workers.count: 2", "workers cannot vary"),
        ("adapt.strength: 0", "warm_start: true", "warm_start cannot vary"),
        ("adapt.strength: 0", "fast.teacher: false", "fast.teacher cannot vary"),
        ("adapt.strength: 0", "parser_command: [sh]", "only in a config file"),
        ("MSR: {train: , test: }", "MSR: {test: a}", "corpora.MSR has no train path"),
        ("MSR: {train: , test: }", "新闻: {train: a}", "line 8: .*新闻.* twice"),
        (", raw: ../raw.txt", "", "with and without raw text"),
        ("seeds: 2", "seeds: [2", r"study\.yaml, line \d+: not valid YAML"),
    ],
)
def test_an_invalid_study_is_rejected(tmp_path, old_text, new_text, expected_message):
    (tmp_path / "study.yaml").write_text(STUDY_YAML.replace(old_text, new_text), "utf-8")
    with pytest.raises(InputError, match=expected_message):
        plan_study(str(tmp_path / "study.yaml"))


# Every value that a paper states, and the value that disables each of our additions.
HGNSEG_PAPER = {
    "word_list": "none",
    "parser": "LTP/small",
    "splits.dev_percent": 10,
    "ngrams.min_count": 5,
    "ngrams.max_len": 5,
    "adapt.strength": 0,
    "adapt.ngrams": True,
    "hgnseg.encoder": "hfl/chinese-roberta-wwm-ext",
    "hgnseg.encoder_layers": None,
    "hgnseg.fold_punctuation": True,
    "hgnseg.graph": True,
    "hgnseg.graph_layers": 2,
    "hgnseg.syntax": True,
    "hgnseg.lexicon": True,
    "hgnseg.ngrams": True,
    "hgnseg.ngram_share": 1,
    "hgnseg.embedded_words": 500_000,
    "hgnseg.traits": False,
    "hgnseg.hide_words": 0,
    "hgnseg.int8": False,
}
CLNN_PAPER = {
    "word_list": "none",
    "adapt.strength": 0,
    "clnn.layers": 6,
    "clnn.width": 512,
    "clnn.bilstm": True,
    "clnn.dropout": 0.4,
    "clnn.train.learning_rate": 1e-4,
    "clnn.grouping": "gmm",
    "clnn.max_words": None,
    "clnn.rare_classes": False,
    "clnn.matches": False,
    "clnn.traits": False,
}
UNSTATED_FIELDS = {"train", "dropout", "graph_width", "backend", "top_k"}


@pytest.mark.parametrize(
    ("study", "variant", "expected", "expected_f1"),
    [
        ("hgnseg-table-2", "RoBERTa + graph", HGNSEG_PAPER, {"PKU": 96.81, "SXU": 97.64}),
        ("hgnseg-table-3", "n-grams", HGNSEG_PAPER, {"DM": 90.31, "ZX": 86.66}),
        ("hgnseg-table-4", "whole", HGNSEG_PAPER, {"MSR": 98.26}),
        ("hgnseg-table-5", "whole", HGNSEG_PAPER, {"CITYU": 98.36}),
        ("hgnseg-figure-2", "LTP", HGNSEG_PAPER, {}),
        ("hgnseg-figure-3", "100%", HGNSEG_PAPER, {"DL": 92.16}),
        ("clnn-tables", "paper", CLNN_PAPER, {"PKU": 88.4}),
        ("clnn-clustering", "gmm", CLNN_PAPER, {"MSR": 94.2}),
        ("clnn-bilstm", "BiLSTM and attention", CLNN_PAPER | {"clnn.layers": 4}, {}),
    ],
)
def test_a_paper_variant_has_the_settings_of_its_paper(study, variant, expected, expected_f1):
    (trial,) = plan_study(study, [], CorpusPaths(train="a"), [variant], seeds=1).trials
    assert {key: attrgetter(key)(trial.settings) for key in expected} == expected
    assert {name: trial.published[name]["f1"] for name in expected_f1} == expected_f1
    # A new setting of a model must be added to the paper's values, or to UNSTATED_FIELDS.
    field_names = type(trial.settings.get_model_settings(trial.model)).model_fields
    assert {f"{trial.model}.{name}" for name in field_names.keys() - UNSTATED_FIELDS} <= {*expected}
