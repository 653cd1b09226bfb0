"""The `gpu` preset's hub models, as small random models of the same architecture in a hub cache."""

import json

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from ltp import LTP
from ltp_core.models.utils import instantiate
from support import make_corpus, make_graphs, make_vocabulary
from transformers import BertConfig, BertForMaskedLM

import cwsflow
from cwsflow.conf.loading import load_settings
from cwsflow.model.hgnseg.model import HGNSegModel
from cwsflow.model.neural.model import NeuralModel
from cwsflow.model.parsing.source import locate_parser
from cwsflow.model.segmenter.segmenter import Segmenter

LINES = make_corpus(12)
TEXTS = ["".join(words) for words in LINES]
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "python", *sorted(set("".join(TEXTS)))]
SIZES = {"vocab_size": len(TOKENS), "hidden_size": 32, "intermediate_size": 32}
SIZES |= {"num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.5}
REVISION = "a" * 40
GPU_SETTINGS = load_settings("gpu")


def create_ltp_config_node(name, **arguments):
    return {"_ltp_target_": f"ltp_core.models.{name}", **arguments}


def write_ltp_small(directory):
    """Write Electra with six heads. The weights are a pickle that includes an obsolete buffer."""
    heads = {
        "cws": ("TokenOnly", "token.MLPTokenClassifier"),
        "pos": ("WordsOnly", "token.MLPTokenClassifier"),
        "ner": ("WordsOnly", "token.RelTransformerTokenClassifier"),
        "srl": ("WordsOnly", "token.BiaffineTokenClassifier"),
        "dep": ("WordsWithHead", "graph.BiaffineClassifier"),
        "sdp": ("WordsWithHead", "graph.BiaffineClassifier"),
    }
    electra = SIZES | {"model_type": "electra", "embedding_size": 16, "torch_dtype": "float32"}
    electra |= {"transformers_version": "4.20.1", "position_embedding_type": "absolute"}
    model = create_ltp_config_node(
        "ltp_model.LTPModule",
        backbone=create_ltp_config_node("utils.load_transformers", config=electra),
        processor={
            task: create_ltp_config_node(f"processor.{class_name}")
            for task, (class_name, _) in heads.items()
        },
        heads={
            task: create_ltp_config_node(f"components.{class_name}", input_size=32, num_labels=2)
            for task, (_, class_name) in heads.items()
        },
    )
    vocabs = {task: ["A", "B"] for task in heads if task != "cws"}
    config = {"nerual": True, "vocabs": vocabs, "model": model}
    (directory / "config.json").write_text(json.dumps(config))
    (directory / "tokenizer_config.json").write_text('{"tokenizer_class": "ElectraTokenizer"}')
    obsolete_buffers = {"backbone.embeddings.position_ids": torch.arange(512)[None]}
    torch.save(instantiate(model).state_dict() | obsolete_buffers, directory / "pytorch_model.bin")


def write_roberta(directory):
    """Write the RoBERTa encoder, which is a BERT saved as a pickle with its masked-LM head."""
    model = BertForMaskedLM(BertConfig(**SIZES))
    model.config.save_pretrained(directory)
    torch.save(model.state_dict(), directory / "pytorch_model.bin")


@pytest.fixture
def hub_snapshots(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    torch.manual_seed(0)
    directories = []
    for name, write in (
        (GPU_SETTINGS.parser, write_ltp_small),
        (GPU_SETTINGS.hgnseg.encoder, write_roberta),
    ):
        repository = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        (directory := repository / "snapshots" / REVISION).mkdir(parents=True)
        (repository / "refs").mkdir()
        (repository / "refs" / "main").write_text(REVISION)
        (directory / "vocab.txt").write_text("\n".join(TOKENS), "utf-8")
        write(directory)
        directories.append(directory)
    return directories


def test_ltp_small_parses_as_its_own_pipeline_does(hub_snapshots):
    ltp = LTP(str(hub_snapshots[0]))
    ltp.tokenizer.batch_encode_plus = ltp.tokenizer.__call__  # removed in transformers 5
    texts = [text for text in TEXTS if not any(map(str.isascii, text))]
    parses = locate_parser(GPU_SETTINGS.parser).open().parse(texts)
    assert len({len(parse.heads) for parse in parses}) > 2
    for text, parse in zip(texts, parses, strict=True):
        words = [text[start:end] for start, end in zip(parse.starts, parse.ends, strict=True)]
        expected = ltp.pipeline([text], tasks=["cws", "dep"])
        assert (words, [head + 1 for head in parse.heads]) == (
            expected.cws[0],
            expected.dep[0]["head"],
        )


def test_a_bundle_contains_its_encoder_and_references_its_parser(hub_snapshots, tmp_path):
    located_parser, vocabulary = locate_parser(GPU_SETTINGS.parser), make_vocabulary(LINES)
    network = HGNSegModel.create_network(GPU_SETTINGS.hgnseg, vocabulary).eval()
    saved_weights = torch.load(hub_snapshots[1] / "pytorch_model.bin")
    for name, value in network.encoder.transformer.state_dict().items():
        assert torch.equal(value, saved_weights[f"bert.{name}"])
    assert network.encoder.token_table.get_ids(np.array([ord("。")])).tolist() == [
        TOKENS.index("。")
    ]
    assert all(make_graphs(LINES, vocabulary, located_parser.open())["parse_head"].to_pylist())

    (directory := tmp_path / "bundle").mkdir()
    HGNSegModel.save(directory, network, located_parser, [], {})
    manifest = (directory / "bundle.json").read_text("utf-8")
    assert f"LTP/small@{REVISION}" in manifest and str(tmp_path) not in manifest
    in_memory_segmenter = Segmenter(NeuralModel(network, located_parser.open(), []))
    assert cwsflow.load(directory).cut_batch(TEXTS) == in_memory_segmenter.cut_batch(TEXTS)
    write_ltp_small(hub_snapshots[0])
    with pytest.raises(cwsflow.InputError, match="differ from those that this model was trained"):
        cwsflow.load(directory)
