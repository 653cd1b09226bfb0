"""No file of a bundle contains a private training word."""

import json
import tarfile
import zlib
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from support import make_corpus, train_tiny_model

import cwsflow
from cwsflow.model import bundle
from cwsflow.model.catalog import MODELS
from cwsflow.model.lexicon.terms import Terms
from cwsflow.model.redaction import copy_redacted_bundle
from cwsflow.model.scoring.files import evaluate_model
from cwsflow.model.text.packing import PackedStrings

BUNDLES_DIRECTORY = Path(__file__).parents[1] / "bundles"
SECRETS = [
    *("13812345678", "６２２２０２１２３４５６７８９０", "zhangsan@example.com"),
    *("https://example.com/reset?token=abc", "幺三九八七六五四三二一", "李四@某厂.中国"),
]
PRIVATE_WORDS = [*SECRETS, "电话13812345678转"]


def find_secrets(directory):
    """Return the SECRETS that any file contains as UTF-8, as code points or as JSON escapes."""
    content = b"".join(path.read_bytes() for path in directory.rglob("*") if path.is_file())
    return [
        secret
        for secret in SECRETS
        for data in (secret.encode(), secret.encode("utf-32-le"), json.dumps(secret)[1:-1].encode())
        if data in content
    ]


@pytest.mark.parametrize("name", MODELS)
def test_a_new_bundle_has_no_private_word_and_the_same_oov_rate(name, tmp_path):
    private_lines = [["联系", word, "。"] for word in PRIVATE_WORDS]
    train_tiny_model(name, [*make_corpus(20), *private_lines * 2], tmp_path, epochs=1)
    assert find_secrets(tmp_path) == []
    gold = [*private_lines, ["联系", "13812345679", "。"]]
    oov_rate = evaluate_model(cwsflow.load(tmp_path), gold)["oov_rate"]
    assert oov_rate == pytest.approx(100 / (3 * len(gold)), abs=1e-3)


@pytest.mark.parametrize(("version", "name"), [(1, "fast"), (3, "fast"), (3, "clnn")])
def test_a_copy_of_an_earlier_bundle_has_no_private_word_and_the_same_output(
    version, name, tmp_path
):
    source, output = tmp_path / "source", tmp_path / "output"
    with tarfile.open(BUNDLES_DIRECTORY / f"{version}-{name}.tar.xz") as archive:
        archive.extractall(source, filter="data")
    manifest, words = bundle.read_manifest(source), bundle.read_words(source)
    (source / bundle.WORDS_FILENAME).write_text(json.dumps(words + PRIVATE_WORDS))
    bundle.write_dictionary(source, ["噬魂棒", *PRIVATE_WORDS], [("95588热线", "keep")])
    terms = Terms(PackedStrings.from_strings(SECRETS[-2:]), np.ones(2, np.float32))
    safetensors.numpy.save_file(terms.to_arrays(), source / bundle.TERMS_FILENAME)
    for filename in (bundle.WORDS_FILENAME, bundle.DICTIONARY_FILENAME, bundle.TERMS_FILENAME):
        manifest["crc32"][filename] = zlib.crc32((source / filename).read_bytes())
    (source / bundle.MANIFEST_FILENAME).write_text(json.dumps(manifest))
    assert set(find_secrets(source)) == set(SECRETS)

    assert copy_redacted_bundle(source, output)["format"] == version
    assert find_secrets(output) == []
    assert bundle.read_dictionary(output) == ["噬魂棒", ["95588热线", "keep"]]
    texts = json.loads((BUNDLES_DIRECTORY / f"{version}.json").read_bytes())["texts"]
    assert cwsflow.load(output).cut_batch(texts) == cwsflow.load(source).cut_batch(texts)
