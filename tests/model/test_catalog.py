import json
import shutil

import pytest
from smoke_networks import LINES
from support import make_corpus, train_tiny_model

import cwsflow
from cwsflow.model import bundle
from cwsflow.model.catalog import MODELS, NEURAL_MODELS
from cwsflow.model.segmenter.segmenter import Segmenter


@pytest.mark.parametrize("name", MODELS)
def test_each_model_overfits_a_tiny_corpus_and_its_bundle_predicts_the_same(name, tmp_path):
    segmenter = Segmenter(train_tiny_model(name, LINES * 3, tmp_path, epochs=30))
    assert segmenter.cut_batch(map("".join, LINES)) == LINES
    unseen_texts = ["".join(reversed(words)) for words in make_corpus(30, seed=9)]
    if name in NEURAL_MODELS:
        segmenter.model.network.prepare_for_inference()
    assert cwsflow.load(tmp_path).cut_batch(unseen_texts) == segmenter.cut_batch(unseen_texts)
    assert {path.suffix for path in tmp_path.rglob("*.*")} == {".json", ".safetensors"}


def test_a_corrupt_or_newer_bundle_is_rejected(bundles, tmp_path):
    directory = shutil.copytree(bundles["fast"], tmp_path / "copy")
    weights, manifest = directory / "weights.safetensors", directory / "bundle.json"
    weights.write_bytes(weights.read_bytes()[:-1])
    with pytest.raises(cwsflow.InputError, match=r"weights\.safetensors.*corrupt"):
        cwsflow.load(directory)
    manifest.write_text(json.dumps({"format": bundle.BUNDLE_FORMAT_VERSION + 1}))
    with pytest.raises(cwsflow.InputError, match="newer"):
        cwsflow.load(directory)
