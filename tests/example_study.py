"""A small study file, for the tests of its validation and of the `experiment` flow."""

from support import make_corpus, write_corpus

STUDY_YAML = """
title: 消融 <b>
preset: smoke
seeds: 2
settings: {workers.cpus: 1, hgnseg: {train: {epochs: 1}}}
corpora:
  新闻: {train: ../train.txt, test: [../test.txt], raw: ../raw.txt}
  MSR: {train: , test: }
variants:
  - name: full
    published: {新闻: {f1: 12.34}}
  - name: $untrained$
    settings: {hgnseg.train.epochs: 0.02}
  - name: n-grams alone {0}
    settings: {adapt.strength: 0}
  - {name: small, model: fast, raw: false, against: $untrained$}
"""


def write_study(directory):
    """Write the study and its corpora, and return its path relative to `directory`."""
    write_corpus(directory / "train.txt", make_corpus(500))
    write_corpus(directory / "test.txt", make_corpus(50, seed=1))
    write_corpus(directory / "raw.txt", make_corpus(100, seed=2), separator="")
    (directory / "studies").mkdir()
    (directory / "studies" / "example.yaml").write_text(STUDY_YAML, "gbk")
    return "studies/example.yaml"
