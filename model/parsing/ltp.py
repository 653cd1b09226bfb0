"""Parsing with a model in LTP's format.

LTP builds the network, but its `pipeline` is not used. That method silently truncates long text,
misaligns offsets at spaces, and spends most of its time on padding and on relation labels.
"""

import pickle
import re
import shutil
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ltp.nerual import LTP
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from ..errors import FileError
from ..files.nesting import read_json_file
from ..graph.parse import Parse
from ..neural.batching import BatchPlanner
from ..neural.devices import get_inference_token_budget, move_to_device, run_inference
from ..neural.layout import pad_sequences
from ..text.characters import get_character_flags
from ..text.packing import PackedStrings, encode, lengths_to_offsets
from ..text.sentences import MAX_SENTENCE_LENGTH, find_sentence_spans
from .eisner import decode_trees
from .model_files import find_weights_file, list_config_files
from .parser import LabeledParse
from .tokenization import Tokens, tokenize_texts

TARGET_KEY = "_ltp_target_"
BACKBONE_LOADER_NAME = "ltp_core.models.utils.load_transformers"
# LTP imports and calls every target in a config, so only its own model classes are allowed.
_TRUSTED_TARGET_PATTERN = re.compile(
    r"ltp_core\.models\.(ltp_model\.LTPModule|utils(\.transformer)?\.load_transformers"
    r"|processor\.[A-Z]\w+|components\.(token|graph|sent)\.\w+Classifier)"
)
_MAX_TOKEN_COUNT = 512


class LtpParser:
    def __init__(self, ltp: LTP, tokenizer: Tokenizer) -> None:
        # The LTP object itself is not stored, because it cannot be pickled for another process.
        self.model, self.tags, self.relations = ltp.model, ltp.cws_vocab, ltp.dep_vocab
        self.tokenizer = tokenizer
        tokenizer.no_padding()
        tokenizer.enable_truncation(_MAX_TOKEN_COUNT)

    @property
    def device(self) -> torch.device:
        return next(self.model.parameters()).device

    @classmethod
    def load(cls, directory: Path, device: str = "cpu") -> "LtpParser":
        config = read_config(directory)
        try:
            ltp = LTP(config=config)
            # Published checkpoints carry buffers that transformers has since dropped.
            missing_keys = ltp.model.load_state_dict(
                read_weights(directory), strict=False
            ).missing_keys
            tokenizer = AutoTokenizer.from_pretrained(directory, config=ltp.model.backbone.config)
        except (OSError, RuntimeError, ValueError, TypeError, pickle.UnpicklingError) as error:
            raise FileError(directory, None, f"cannot load this LTP model: {error}") from error
        if missing_keys:
            raise FileError(directory, None, f"this LTP model has no weights for {missing_keys[0]}")
        return cls(ltp.to(device).eval(), tokenizer.backend_tokenizer)

    def parse(self, texts: Sequence[str]) -> list[Parse]:
        return [parse for parse, _ in self._parse(texts, with_relations=False)]

    def parse_with_relations(self, texts: Sequence[str]) -> list[LabeledParse]:
        return self._parse(texts, with_relations=True)

    def _parse(self, texts: Sequence[str], with_relations: bool) -> list[LabeledParse]:
        """Return each text's parse. A long text is parsed in spans, with one root each."""
        spans = [(row, *span) for row, text in enumerate(texts) for span in _split_into_spans(text)]
        span_parses = self._parse_spans(
            [texts[row][start:end] for row, start, end in spans], with_relations
        )
        if all(len(text) <= MAX_SENTENCE_LENGTH for text in texts):
            return span_parses
        results = [_create_empty_parse() for _ in texts]
        for (row, span_offset, _), (span_parse, span_relations) in zip(
            spans, span_parses, strict=True
        ):
            parse, relations = results[row]
            first_word_index = len(parse.heads)
            parse.starts.extend(start + span_offset for start in span_parse.starts)
            parse.ends.extend(end + span_offset for end in span_parse.ends)
            parse.heads.extend(
                head + first_word_index if head >= 0 else -1 for head in span_parse.heads
            )
            relations.extend(span_relations)
        return results

    def _parse_spans(self, texts: Sequence[str], with_relations: bool) -> list[LabeledParse]:
        tokenize_texts(self.tokenizer, [""])  # configures it before several threads use it
        planner = BatchPlanner(2 * get_inference_token_budget(self.device))
        plans = planner.plan_batches(np.array([len(text) + 2 for text in texts]))
        batches = [plan.sentence_indices.tolist() for plan in plans]
        jobs = [[texts[index] for index in indices] for indices in batches]
        outputs = run_inference(partial(self._parse_batch, with_relations), jobs, self.device)
        results: dict[int, LabeledParse] = {}
        for indices, parses in zip(batches, outputs, strict=True):
            results.update(zip(indices, parses, strict=True))
        return [results[index] for index in range(len(texts))]

    def _parse_batch(self, with_relations: bool, texts: list[str]) -> list[LabeledParse]:
        tokens, model = tokenize_texts(self.tokenizer, texts), self.model
        if not tokens.counts.any():
            return [_create_empty_parse() for _ in texts]
        inputs = move_to_device(tokens.to_inputs(), self.device)
        outputs = model.backbone(**inputs)
        is_first = self._find_first_tokens(outputs, inputs["attention_mask"], tokens)
        word_counts = is_first.sum(1)
        first_tokens = self._pad_on_device(np.nonzero(is_first)[1], word_counts)
        words, _ = model.processor["dep"](outputs, None, first_tokens, None)

        biaffine = model.task_heads["dep"]
        as_head, as_dependent = biaffine.mlp_arc(words).float().chunk(2, -1)
        with torch.autocast(self.device.type, enabled=False):  # bf16 scores would often tie
            # [sentences, dependent, head], where index 0 is the root
            arcs = biaffine.arc_atten(as_dependent, as_head).squeeze(1).contiguous()
        heads = decode_trees(arcs.cpu().numpy(), word_counts)
        relations: list[str] = []
        if with_relations:
            scores = compute_relation_scores(
                biaffine, words, self._pad_on_device(heads, word_counts)
            )
            is_word = np.arange(word_counts.max()) < word_counts[:, None]
            relation_ids = scores.argmax(-1).cpu().numpy()[is_word].tolist()
            relations = [self.relations[relation_id] for relation_id in relation_ids]
        starts = tokens.offsets[is_first]
        ends = _find_word_ends(PackedStrings.from_strings(texts), starts, word_counts)
        columns = starts.tolist(), ends.tolist(), (heads - 1).tolist()
        return [
            (Parse(*[column[first:end] for column in columns]), relations[first:end])
            for first, end in pairwise(lengths_to_offsets(word_counts).tolist())
        ]

    def _find_first_tokens(self, outputs: Any, mask: torch.Tensor, tokens: Tokens) -> np.ndarray:
        """Return a grid like `tokens.offsets` that is True where a token begins a word."""
        tagger_output = self.model.task_heads["cws"](*self.model.processor["cws"](outputs, mask))
        is_token = np.arange(tokens.offsets.shape[1]) < tokens.counts[:, None]
        if tagger_output.crf is None:
            tags = tagger_output.logits.argmax(-1).cpu().numpy()
        else:
            crf_mask = tagger_output.attention_mask.clone()
            crf_mask[:, 0] = True  # required by LTP, even for a text without tokens
            paths = tagger_output.crf.decode(tagger_output.logits.float().log_softmax(-1), crf_mask)
            tags = pad_sequences(np.concatenate(paths), tokens.counts.clip(1))
        is_begin_tag = np.array([tag.startswith(("B", "S")) for tag in self.tags])
        # One character may become several tokens, and only its first can begin a word.
        is_first = is_begin_tag[tags] & (np.diff(tokens.offsets, prepend=-1) > 0)
        is_first[:, 0] = True
        return is_first & is_token

    def _pad_on_device(self, values: np.ndarray, lengths: np.ndarray) -> torch.Tensor:
        return move_to_device({"grid": pad_sequences(values, lengths)}, self.device)["grid"]


def _create_empty_parse() -> LabeledParse:
    return Parse([], [], []), []


def _find_word_ends(
    texts: PackedStrings, starts: np.ndarray, word_counts: np.ndarray
) -> np.ndarray:
    """A word extends to the next word or to the end of its text, without trailing white space."""
    text_starts = np.repeat(texts.offsets[:-1], word_counts)
    next_starts = np.r_[(text_starts + starts)[1:], len(texts.codes)]
    limits = np.minimum(next_starts, np.repeat(texts.offsets[1:], word_counts))
    is_space = np.strings.isspace(texts.codes.view("U1"))
    trimmed_ends = np.maximum.accumulate(np.where(is_space, 0, np.arange(1, len(is_space) + 1)))
    return np.maximum(trimmed_ends[limits - 1] - text_starts, starts)


def compute_relation_scores(
    biaffine: Any, words: torch.Tensor, heads: torch.Tensor
) -> torch.Tensor:
    """Return [sentences, words, relations] scores of the arcs from each word to its head.

    LTP would score every pair of words instead of only the pairs in `heads`.
    """
    as_head, as_dependent = biaffine.mlp_rel(words).chunk(2, -1)
    as_head = as_head.take_along_dim(heads[..., None], 1)
    pairs = (vectors.flatten(0, 1)[:, None] for vectors in (as_dependent[:, 1:], as_head))
    return biaffine.rel_atten(*pairs).view(*heads.shape, -1)


def read_weights(directory: Path) -> dict[str, torch.Tensor]:
    path = find_weights_file(directory)
    if path.suffix == ".safetensors":
        return load_file(path)
    return torch.load(path, "cpu", weights_only=True)


def copy_as_safetensors(source_directory: Path, output_directory: Path) -> None:
    output_directory.mkdir()
    for path in list_config_files(source_directory):
        shutil.copyfile(path, output_directory / path.name)
    weights = {
        name: value.contiguous().clone() for name, value in read_weights(source_directory).items()
    }
    save_file(weights, output_directory / "model.safetensors")


def read_config(directory: Path) -> dict[str, Any]:
    path = directory / "config.json"
    try:
        config = read_json_file(path)
        is_usable = config["nerual"] and {"cws", "dep"} <= config["model"]["heads"].keys()
    except (KeyError, TypeError) as error:
        raise FileError(path, None, f"not the config of an LTP model ({error!r})") from error
    if not is_usable:
        raise FileError(
            path, None, "this LTP model is not a neural model with both a cws and a dep head"
        )
    _check_targets(path, config["model"])
    return config


def _check_targets(path: Path, node: object) -> None:
    if isinstance(node, dict):
        if TARGET_KEY in node and not _TRUSTED_TARGET_PATTERN.fullmatch(str(node[TARGET_KEY])):
            raise FileError(path, None, f"{node[TARGET_KEY]} is not one of LTP's own classes")
        for value in node.values():
            _check_targets(path, value)


def _split_into_spans(text: str) -> list[list[int]]:
    if len(text) <= MAX_SENTENCE_LENGTH:
        return [[0, len(text)]]
    can_split = np.ones(len(text), np.uint8)
    return find_sentence_spans(
        encode(text), get_character_flags(), can_split, MAX_SENTENCE_LENGTH
    ).tolist()
