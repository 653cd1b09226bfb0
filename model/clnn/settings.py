"""CLNN's settings. A bundle stores the settings that its model was trained with."""

from typing import Literal

from pydantic import Field

from ..neural.settings import NetworkSettings


class CLNNSettings(NetworkSettings):
    ARCHITECTURE_FIELDS = ("layers", "width", "bilstm", "matches", "traits")

    layers: int = Field(
        2,
        gt=0,
        description="Number of layers, each with a BiLSTM, a self-attention and a feed-forward "
        "sub-layer.",
    )
    width: int = Field(
        128, gt=0, multiple_of=2, description="Hidden size of every layer. It must be even."
    )
    bilstm: bool = Field(True, description="Whether each layer has its BiLSTM sub-layer.")
    dropout: float = Field(
        0.1,
        ge=0,
        lt=1,
        description="Dropout probability on the embeddings and on the output of each sub-layer.",
    )
    max_words: int | None = Field(
        6000,
        ge=0,
        description="Maximum number of multi-character words that get their own label, most "
        "frequent first. null sets no limit.",
    )
    rare_classes: bool = Field(
        True,
        description="Whether the characters of a word without its own label are labelled by "
        "position (begin, middle, end or single), so that unseen words can be "
        "predicted. The paper does not do this.",
    )
    matches: bool = Field(
        True,
        description="Whether the model receives the positions of the lexicon words found in the "
        "text. The paper does not use them.",
    )
    top_k: int = Field(
        10,
        gt=0,
        description="Number of most probable labels per character that rectification compares "
        "with the text.",
    )
    grouping: Literal["vote", "label", "gmm", "kmeans"] = Field(
        "vote",
        description="How labels are converted to words: `vote` decodes the best tag sequence "
        "from all matching labels, `label` joins adjacent characters with equal "
        "labels, and `gmm` and `kmeans` cluster the label embeddings as in the "
        "paper.",
    )

    @property
    def supports_terms(self) -> bool:
        return self.grouping == "vote"
