"""A BERT-like encoder that returns one vector per character.

The encoder's own tokenizer merges, drops and lower-cases characters, so token ids are looked up by
code point in a table instead.
"""

from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer

from ..errors import InputError
from .devices import Batch
from .dropout import replace_dropout_layers
from .hub import describe_alternative, resolve_model_directory
from .settings import RANDOM_ENCODER
from .tokens import TokenTable

# Higher code points share the table's last entry, which is the unknown token.
_TABLE_SIZE = 0x30000
_SPECIAL_TOKEN_COUNT = 4
# Maps a folded character to the variant that encoders were mostly, or only, pretrained on.
_FALLBACK_CHARACTERS = dict(zip(",:;!?()“”‘’—…0 ", "，：；！？（）「」『』─⋯1□", strict=True))
_RANDOM_ENCODER_CONFIG = {
    "model_type": "bert",
    "vocab_size": 4096,
    "hidden_size": 32,
    "num_hidden_layers": 1,
}
_RANDOM_ENCODER_CONFIG |= {"num_attention_heads": 2, "intermediate_size": 64}
# Architectures that take a full attention mask, and position ids that count from 0.
_ROW_SHARING_MODEL_TYPES = ("bert", "electra")


class Encoder(nn.Module):
    character_ids: Tensor
    special_ids: Tensor  # the ids of [PAD], [UNK], [CLS] and [SEP]

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer
        if getattr(transformer, "pooler", None) is not None:
            self.transformer.pooler = None
        replace_dropout_layers(transformer)
        self.register_buffer("special_ids", torch.arange(_SPECIAL_TOKEN_COUNT))
        self.register_buffer("character_ids", torch.zeros(_TABLE_SIZE, dtype=torch.int32))
        self.register_load_state_dict_post_hook(Encoder.update_token_table)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Encoder":
        """Return an untrained encoder that assigns ids by code point modulo the vocabulary size."""
        encoder = cls(AutoModel.from_config(AutoConfig.for_model(**config)))
        id_count = encoder.transformer.config.vocab_size - _SPECIAL_TOKEN_COUNT
        encoder.character_ids[:] = _SPECIAL_TOKEN_COUNT + torch.arange(_TABLE_SIZE) % id_count
        encoder.update_token_table()
        return encoder

    @classmethod
    def from_pretrained(
        cls, name: str, layer_count: int | None, setting: str, dropout: float = 0.1
    ) -> "Encoder":
        """Load the first `layer_count` layers of `name`, a hub model or a directory.

        `setting` is the settings key that holds `name`, for error messages.
        """
        # Without attention dropout, the fused attention kernel also runs on a CPU.
        config_overrides = {"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": 0.0}
        if name == RANDOM_ENCODER:
            return cls.from_config(_RANDOM_ENCODER_CONFIG | config_overrides)
        directory = resolve_model_directory(name, setting)
        try:
            config = AutoConfig.from_pretrained(directory, **config_overrides)
            if layer_count and layer_count > config.num_hidden_layers:
                raise ValueError(
                    f"it has {config.num_hidden_layers} layers, "
                    f"fewer than the requested {layer_count}"
                )
            config.num_hidden_layers = layer_count or config.num_hidden_layers
            tokenizer = AutoTokenizer.from_pretrained(directory)
            if not any("一" <= token <= "鿿" for token in tokenizer.get_vocab()):
                raise ValueError("its vocabulary is missing, or has no Chinese characters")
            encoder = cls(_load_transformer(directory, config))
        except (OSError, ValueError, RuntimeError, SafetensorError, UnpicklingError) as error:
            message = f"{setting} is {name!r}, which cannot be used: {error}. "
            raise InputError((message, describe_alternative(setting))) from error
        encoder.transformer.config.name_or_path = ""  # keeps a local path out of the bundle
        # The embeddings are frozen: they are a third of a truncated encoder's weights, and
        # fine-tuning would update few of their rows.
        encoder.transformer.get_input_embeddings().requires_grad_(False)
        encoder._load_token_ids(tokenizer)
        return encoder

    def _load_token_ids(self, tokenizer: Any) -> None:
        special_roles = ("pad", "unk", "cls", "sep")
        self.special_ids[:] = torch.tensor(
            [getattr(tokenizer, f"{role}_token_id") for role in special_roles]
        )
        token_ids = {
            token: index for token, index in tokenizer.get_vocab().items() if len(token) == 1
        }
        token_ids |= {
            folded: token_ids[variant]
            for folded, variant in _FALLBACK_CHARACTERS.items()
            if variant in token_ids
        }
        table = np.full(_TABLE_SIZE, tokenizer.unk_token_id, np.int32)
        table[[min(ord(token), _TABLE_SIZE - 2) for token in token_ids]] = list(token_ids.values())
        self.character_ids[:] = torch.from_numpy(table)
        self.update_token_table()

    def update_token_table(self, *_: object) -> None:
        """Copy the id tables to the CPU, where batches are collated for any device."""
        padding_id, _, first_id, last_id = self.special_ids.tolist()
        character_ids = self.character_ids.cpu().numpy().copy()
        self.token_table = TokenTable(character_ids, padding_id, first_id, last_id)

    @property
    def width(self) -> int:
        return self.transformer.config.hidden_size

    @property
    def can_share_rows(self) -> bool:
        return self.transformer.config.model_type in _ROW_SHARING_MODEL_TYPES

    def forward(self, batch: Batch) -> Tensor:
        """Return [rows, row length, width]: a vector for every token."""
        segments = batch["segment_ids"]
        if self.can_share_rows:
            # Block-diagonal. Padding attends to padding, so that no token has an empty softmax.
            inputs = {
                "attention_mask": (segments[:, :, None] == segments[:, None, :])[:, None],
                "position_ids": batch["position_ids"],
                "token_type_ids": torch.zeros_like(segments),
            }
        else:
            inputs = {"attention_mask": segments > 0}
        return self.transformer(input_ids=batch["input_ids"], **inputs).last_hidden_state


def _load_transformer(directory: Path, config: Any) -> Any:
    """Load the model in `directory`. Raise ValueError if any required weight is not loaded.

    Without this check, transformers would initialise the missing weights at random.
    """
    transformer, loading_info = AutoModel.from_pretrained(
        directory,
        config=config,
        dtype=torch.float32,
        ignore_mismatched_sizes=True,  # lists them in `loading_info` instead of raising
        output_loading_info=True,
    )
    unloaded_keys = {
        *loading_info["missing_keys"],
        *(name for name, *_ in loading_info["mismatched_keys"]),
    }
    if required_keys := sorted(name for name in unloaded_keys if not name.startswith("pooler.")):
        raise ValueError(
            f"{len(required_keys)} of the weights that its config.json describes are missing or of "
            f"another shape, such as {required_keys[0]}"
        )
    return transformer
