"""Adaptation to raw text of a new domain, when the dev set covers only the original domain."""

import random
from itertools import permutations

from raw_text_support import TERM, make_corpus_with_term, run_retrain
from support import SLOTS, make_corpus, write_corpus

import cwsflow
from cwsflow.model import bundle
from cwsflow.tasks.registry.client import Registry
from cwsflow.tasks.registry.stored_model import StoredModel


def make_compound_corpus(line_count):
    """Return lines with a pair of known words, which is labelled as one compound in 30% of them.

    The bonus decides only near ties. In `make_corpus`, a trained model has none. Here, as
    in real corpora, it cannot know whether a new pair is a compound, however long it is trained.
    """
    generator = random.Random(0)
    words = [word for slot in SLOTS for word in slot.split() if len(word) == 2]
    pairs = [pair for pair in permutations(words, 2) if "".join(pair) != TERM]
    lines = make_corpus(line_count)
    for line, pair in zip(lines, generator.sample(pairs, line_count), strict=True):
        index = generator.randint(1, 5)
        line[index:index] = ["".join(pair)] if generator.random() < 0.3 else pair
    return lines


def get_champion(workspace, name):
    return StoredModel.from_version(Registry(workspace).get_version(name), workspace)


def read_champion_lineage(workspace, name):
    return get_champion(workspace, name).read_lineage()


def read_network_checksums(workspace):
    checksums = get_champion(workspace, "hgnseg").read_manifest()["crc32"]
    return checksums[bundle.WEIGHTS_FILENAME], checksums[bundle.VOCABULARY_FILENAME]


def test_the_gate_promotes_adapted_models_and_fast_inherits_their_terms(workspace, tmp_path):
    write_corpus(tmp_path / "train.txt", make_compound_corpus(900))
    write_corpus(tmp_path / "raw.txt", make_corpus_with_term(60, 1), separator="")
    texts = ["".join(words) for words in make_corpus_with_term(20, 2)]

    def train_and_count_terms(*overrides, **paths):
        """Return in how many `texts` hgnseg and fast keep TERM as one token."""
        # The dev set is so small that one wrong word exceeds the default of gate.tie.
        assert "not promoted" not in run_retrain("gate.tie=1", *overrides, **paths).summary
        models = (cwsflow.load(name, workspace=workspace.root) for name in ("hgnseg", "fast"))
        return [sum(TERM in words for words in model.cut_batch(texts)) for model in models]

    unadapted_count = max(train_and_count_terms())
    assert unadapted_count < 5
    checksums_without_raw_text = read_network_checksums(workspace)
    assert min(train_and_count_terms(raw=["raw.txt"])) >= unadapted_count + 5
    assert read_champion_lineage(workspace, "hgnseg").term_strength == 1
    # Raw text adds only terms. The network and its n-grams are those of the first run.
    assert read_network_checksums(workspace) == checksums_without_raw_text

    # If a strong bonus joins TERM where the dev set has two words, the strength is reduced.
    dev_lines = [
        " ".join(words).replace(TERM, "历史 天气").split() for words in make_corpus_with_term(50, 3)
    ]
    write_corpus(tmp_path / "dev.txt", dev_lines)
    assert train_and_count_terms("adapt.strength=2", raw=["raw.txt"], dev=["dev.txt"])[0] < 5
    assert read_champion_lineage(workspace, "hgnseg").term_strength < 2


def test_raw_text_is_not_used_without_a_dev_set(workspace, tmp_path):
    write_corpus(tmp_path / "train.txt", make_corpus(200))
    write_corpus(tmp_path / "raw.txt", make_corpus_with_term(60, 1), separator="")
    report = run_retrain("splits.dev_percent=0", raw=["raw.txt"])
    assert read_champion_lineage(workspace, "hgnseg").terms == 0
    assert read_champion_lineage(workspace, "fast").teacher is None
    assert all("at least 10 unseen dev sentences" in row[-1] for row in report.decisions.rows)
