"""A trainable parser made of LTP's own modules, and saved in LTP's format."""

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from ltp.nerual import LTP
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from transformers import PreTrainedTokenizerFast

from ..neural.devices import Batch
from ..neural.encoder import Encoder
from ..neural.layout import IGNORED_LABEL
from ..neural.network import Network
from ..text.folding import simplify_text
from ..text.packing import encode
from .collation import ParserCollator
from .ltp import BACKBONE_LOADER_NAME, TARGET_KEY, LtpParser, compute_relation_scores
from .settings import ParserTrainingSettings

_SPECIAL_TOKENS = {
    "pad_token": "[PAD]",
    "unk_token": "[UNK]",
    "cls_token": "[CLS]",
    "sep_token": "[SEP]",
}
_SPECIAL_TOKEN_IDS = {"pad": 0, "cls": 2, "bos": 2, "sep": 3, "eos": 3}
_TEACHER_ARC_WIDTH = 256
_TAG_LOSS_WEIGHT, _RELATION_LOSS_WEIGHT = 2, 0.5  # relative to the arc loss


class ParserNetwork(Network):
    def __init__(
        self, backbone: dict[str, Any], tokenizer: Tokenizer, relations: list[str], arc_width: int
    ) -> None:
        super().__init__()
        self.config = _build_ltp_config(backbone, relations, arc_width)
        self.ltp = LTP(config=self.config)
        self.parser = LtpParser(self.ltp, tokenizer)
        self.relation_ids = {name: index for index, name in enumerate(relations)}

    @classmethod
    def create_teacher(
        cls, settings: ParserTrainingSettings, tokenizer: Tokenizer, relations: list[str]
    ) -> "ParserNetwork":
        encoder = Encoder.from_pretrained(
            settings.teacher, settings.teacher_layers, "train_parser.teacher"
        )
        config = encoder.transformer.config.to_dict() | {"vocab_size": tokenizer.get_vocab_size()}
        network = cls(config, tokenizer, relations, _TEACHER_ARC_WIDTH)
        embeddings = _extract_pretrained_embeddings(encoder, tokenizer)
        encoder.transformer.set_input_embeddings(nn.Embedding.from_pretrained(embeddings))
        network.ltp.model.backbone = encoder.transformer
        return network

    @classmethod
    def create_student(
        cls,
        settings: ParserTrainingSettings,
        tokenizer: Tokenizer,
        relations: list[str],
        teacher_embeddings: Tensor | None,
    ) -> "ParserNetwork":
        """Return the small parser. Its embeddings start from a PCA of `teacher_embeddings`."""
        # With rotary positions and local attention, segmentation converges far sooner than in BERT.
        backbone = {
            "model_type": "modernbert",
            "vocab_size": tokenizer.get_vocab_size(),
            "hidden_size": settings.width,
            "intermediate_size": 2 * settings.width,
            "num_hidden_layers": settings.layers,
            "num_attention_heads": 4,
            "layer_types": [
                "sliding_attention" if layer < 2 else "full_attention"
                for layer in range(settings.layers)
            ],
            "local_attention": 6,
            "rope_parameters": {
                "sliding_attention": {"rope_type": "default", "rope_theta": 50.0},
                "full_attention": {"rope_type": "default", "rope_theta": 500.0},
            },
            "max_position_embeddings": 512,
            "embedding_dropout": 0.1,
            "initializer_range": 0.05,
            **{f"{name}_token_id": index for name, index in _SPECIAL_TOKEN_IDS.items()},
        }
        network = cls(backbone, tokenizer, relations, settings.width * 2 // 3)
        if teacher_embeddings is not None and min(teacher_embeddings.shape) >= settings.width:
            components, singular_values, _ = torch.pca_lowrank(
                teacher_embeddings, settings.width, niter=4
            )
            initial_embeddings = components * singular_values
            network.ltp.model.backbone.get_input_embeddings().weight.data = (
                0.1 * initial_embeddings / initial_embeddings.std()
            )
        return network

    def get_encoder_parameters(self) -> list[nn.Parameter]:
        return list(self.ltp.model.backbone.parameters())

    @property
    def collator(self) -> ParserCollator:
        return ParserCollator(self.parser.tokenizer, self.relation_ids)

    def forward(self, batch: Batch) -> Tensor:
        model, mask, heads = self.ltp.model, batch["attention_mask"], batch["heads"]
        outputs = model.backbone(input_ids=batch["input_ids"], attention_mask=mask)
        tags = model.task_heads["cws"](*model.processor["cws"](outputs, mask)).logits
        # [sentences, root and words, width]
        words, _ = model.processor["dep"](outputs, mask, batch["firsts"], None)
        biaffine = model.task_heads["dep"]
        as_head, as_dependent = biaffine.mlp_arc(words).chunk(2, -1)
        arcs = biaffine.arc_atten(as_dependent[:, 1:], as_head).squeeze(1).float()
        is_padding = nn.functional.pad(heads == IGNORED_LABEL, (1, 0))
        arcs = arcs.masked_fill(is_padding[:, None], -torch.inf)
        relations = compute_relation_scores(biaffine, words, heads.clamp(min=0))
        return (
            _TAG_LOSS_WEIGHT * cross_entropy(tags.flatten(0, 1), batch["tags"].flatten())
            + cross_entropy(arcs.flatten(0, 1), heads.flatten())
            + _RELATION_LOSS_WEIGHT
            * cross_entropy(relations.flatten(0, 1), batch["relations"].flatten())
        )

    def save(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        (directory / "config.json").write_text(json.dumps(self.config, indent=1), encoding="utf-8")
        weights = {name: value.half().cpu() for name, value in self.ltp.model.state_dict().items()}
        torch.save(weights, directory / "pytorch_model.bin")
        PreTrainedTokenizerFast(
            tokenizer_object=self.parser.tokenizer,
            model_input_names=["input_ids", "attention_mask"],
            **_SPECIAL_TOKENS,
        ).save_pretrained(directory)


def build_character_tokenizer(texts: Iterable[str], character_count: int) -> Tokenizer:
    """Return a tokenizer for the `character_count` most frequent characters of `texts`."""
    normalizer = normalizers.Sequence(
        [
            normalizers.NFKC(),
            normalizers.Replace(Regex(r"\d"), "0"),
            normalizers.Replace(Regex(r"\p{Latin}"), "a"),
            normalizers.Replace("。", "."),  # treebanks and raw text use different full stops
        ]
    )
    counts = Counter(
        character for text in texts for character in normalizer.normalize_str(simplify_text(text))
    )
    tokens = [
        *_SPECIAL_TOKENS.values(),
        *(token for token, _ in counts.most_common(character_count)),
    ]
    tokenizer = Tokenizer(
        models.WordLevel({token: index for index, token in enumerate(tokens)}, "[UNK]")
    )
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Split(Regex("."), "isolated")]
    )
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer


def _extract_pretrained_embeddings(encoder: Encoder, tokenizer: Tokenizer) -> Tensor:
    """Return the input embeddings of `encoder`, in the order of the ids of `tokenizer`."""
    tokens = sorted(token_ids := tokenizer.get_vocab(), key=token_ids.__getitem__)
    padding_id, unknown_id, first_id, last_id = encoder.special_ids.tolist()
    characters = "".join(tokens[len(_SPECIAL_TOKENS) :]).replace(".", "。")
    ids = [
        padding_id,
        unknown_id,
        first_id,
        last_id,
        *encoder.token_table.get_ids(encode(characters)).tolist(),
    ]
    return encoder.transformer.get_input_embeddings().weight.detach()[ids]


def _build_ltp_config(
    backbone: dict[str, Any], relations: list[str], arc_width: int
) -> dict[str, Any]:
    width, package = backbone["hidden_size"], "ltp_core.models"
    return {
        "nerual": True,  # LTP's spelling
        "vocabs": {"cws": ["B-W", "I-W"], "dep": relations},
        "model": {
            TARGET_KEY: f"{package}.ltp_model.LTPModule",
            "backbone": {TARGET_KEY: BACKBONE_LOADER_NAME, "config": backbone},
            "processor": {
                "cws": {TARGET_KEY: f"{package}.processor.TokenOnly"},
                "dep": {TARGET_KEY: f"{package}.processor.WordsWithHead"},
            },
            "heads": {
                "cws": {
                    TARGET_KEY: f"{package}.components.token.MLPTokenClassifier",
                    "input_size": width,
                    "num_labels": 2,
                },
                "dep": {
                    TARGET_KEY: f"{package}.components.graph.BiaffineClassifier",
                    "input_size": width,
                    "num_labels": len(relations),
                    "arc_hidden_size": arc_width,
                    "rel_hidden_size": 32,
                },
            },
        },
    }
