"""HGNSeg's settings. A bundle stores the settings that its model was trained with."""

from typing import Literal

from pydantic import Field

from ..neural.settings import DEFAULT_ENCODER, RANDOM_ENCODER, NetworkSettings


class HGNSegSettings(NetworkSettings):
    ARCHITECTURE_FIELDS = (
        "encoder",
        "encoder_layers",
        "graph",
        "graph_width",
        "graph_layers",
        "traits",
    )

    encoder: str = Field(
        DEFAULT_ENCODER,
        description="The BERT-like pretrained encoder: a Hugging Face model id, a local "
        "directory, or `random` for a tiny untrained encoder.",
    )
    encoder_layers: int | None = Field(
        None,
        gt=0,
        description="Number of encoder layers to keep, counted from the input. null keeps all "
        "layers.",
    )
    fold_punctuation: bool = Field(
        False,
        description="Whether every punctuation mark is replaced by the same mark in the "
        "encoder's input.",
    )
    graph: bool = Field(
        True,
        description="Whether the graph network is used. If false, the CRF receives only the "
        "encoder's output.",
    )
    syntax: bool = Field(
        True,
        description="Whether the graph has dependency edges from the parser. If false, no text "
        "is parsed.",
    )
    lexicon: bool = Field(
        True, description="Whether the graph has a node for each lexicon word found in the text."
    )
    ngrams: bool = Field(
        True,
        description="Whether the graph has a node for each vocabulary n-gram found in the text.",
    )
    ngram_share: float = Field(
        1,
        ge=0,
        le=1,
        description="Fraction of the n-gram vocabulary that gets graph nodes, sampled evenly "
        "across frequencies.",
    )
    graph_width: int = Field(192, gt=0, description="Hidden size of the graph layers.")
    graph_layers: int = Field(2, gt=0, description="Number of gated graph layers.")
    embedded_words: int = Field(
        10_000,
        ge=0,
        description="Maximum number of frequent training words that get their own embedding.",
    )
    hide_words: float = Field(
        0.1,
        ge=0,
        le=1,
        description="Probability that a word node is dropped from the graph during training.",
    )
    dropout: float = Field(
        0.1, ge=0, lt=1, description="Dropout probability inside the encoder and on its output."
    )
    int8: bool = Field(
        True,
        description="Whether the trained encoder's linear layers run in 8-bit integers during "
        "inference on a CPU with AVX2.",
    )
    backend: Literal["torch", "dgl"] = Field(
        "torch",
        description="The library that aggregates each node's messages during training. Both give "
        "the same result, and a loaded model always uses `torch`.",
    )

    @property
    def needs_parses(self) -> bool:
        return self.graph and self.syntax

    @property
    def needs_ngrams(self) -> bool:
        return True

    @property
    def pretrained_encoder(self) -> str | None:
        return None if self.encoder == RANDOM_ENCODER else self.encoder

    @property
    def pretrained_layer_count(self) -> int | None:
        return self.encoder_layers
