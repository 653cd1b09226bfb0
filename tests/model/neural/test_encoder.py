"""A pretrained encoder is either loaded completely or rejected."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import BertConfig, BertForMaskedLM

from cwsflow.model.errors import InputError
from cwsflow.model.neural.encoder import Encoder

TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"他看书"]


@pytest.fixture
def encoder_directory(tmp_path):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(TOKENS), num_hidden_layers=2, **sizes)
    BertForMaskedLM(config).save_pretrained(tmp_path)
    (tmp_path / "vocab.txt").write_text("\n".join(TOKENS), "utf-8")
    return tmp_path


def rename_weights(encoder_directory):
    weights = load_file(path := encoder_directory / "model.safetensors")
    save_file({f"module.{name}": value.clone() for name, value in weights.items()}, path)


def create_config_modifier(**changes):
    def modify_config(encoder_directory):
        path = encoder_directory / "config.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return modify_config


def test_an_encoder_loads_without_a_pooler_and_with_fewer_layers(encoder_directory):
    saved_weights = load_file(encoder_directory / "model.safetensors")
    weights = Encoder.from_pretrained(
        str(encoder_directory), 1, "hgnseg.encoder"
    ).transformer.state_dict()
    assert weights
    assert all(torch.equal(value, saved_weights[f"bert.{name}"]) for name, value in weights.items())


@pytest.mark.parametrize(
    ("corrupt", "expected_message"),
    [
        (rename_weights, "are missing .* such as embeddings"),
        (create_config_modifier(num_hidden_layers=3), "are missing .* such as encoder.layer.2"),
        (create_config_modifier(intermediate_size=16), "another shape, such as encoder.layer.0"),
        (lambda directory: (directory / "model.safetensors").write_bytes(b"truncated"), "header"),
        (lambda directory: (directory / "vocab.txt").unlink(), "vocabulary is missing"),
    ],
    ids=["other names", "too few layers", "other shapes", "truncated", "no vocabulary"],
)
def test_an_encoder_that_would_start_from_random_weights_is_rejected(
    encoder_directory, corrupt, expected_message
):
    corrupt(encoder_directory)
    with pytest.raises(
        InputError, match=f"hgnseg.encoder is .* cannot be used.*{expected_message}"
    ):
        Encoder.from_pretrained(str(encoder_directory), None, "hgnseg.encoder")
