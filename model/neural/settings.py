"""Settings that all neural models share."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field

from ..settings import Section

DEFAULT_ENCODER = "google-bert/bert-base-chinese"
RANDOM_ENCODER = "random"


class OptimizationSettings(Section):
    """The length, batch size and learning rates of one training run."""

    epochs: float = Field(
        1, gt=0, description="Number of passes over the training sentences. It may be fractional."
    )
    max_characters: int | None = Field(
        None,
        gt=0,
        description="Approximate maximum number of characters that a segmentation model is "
        "trained on. A larger corpus is reduced to a fixed sample, and null uses all "
        "of it. Parser training ignores this setting.",
    )
    batch_characters: int = Field(
        1024, gt=0, description="Number of characters in one worker's batch, including padding."
    )
    learning_rate: float = Field(
        1e-3, gt=0, description="Peak learning rate of the layers outside the encoder."
    )
    encoder_learning_rate: float = Field(
        1e-4,
        gt=0,
        description="Peak learning rate of the encoder. CLNN has no encoder and ignores this "
        "setting.",
    )
    evaluations: int = Field(
        4,
        gt=0,
        description="Number of times per training run that the dev set is scored and a "
        "checkpoint is saved.",
    )
    precision: Literal["auto", "fp32", "bf16"] = Field(
        "auto",
        description="Floating-point precision of training and of inference on a GPU. `auto` "
        "selects bf16 on hardware that supports it natively, and fp32 otherwise.",
    )


class NetworkSettings(Section):
    """The settings and properties through which the workflow handles any neural model."""

    # Two networks have compatible weights only if these fields are equal.
    ARCHITECTURE_FIELDS: ClassVar[tuple[str, ...]]

    traits: bool = Field(
        True,
        description="Whether the model receives lexicon features, which describe how the corpus "
        "and the word list use each matched string. The paper does not use them.",
    )
    train: OptimizationSettings = OptimizationSettings()

    @classmethod
    def from_manifest(cls, manifest: dict[str, Any]) -> Self:
        """Return the settings that a bundle of any format version was trained with."""
        # A manifest of an older format lacks these fields, and its model does not use them.
        legacy_defaults = {
            name: False for name in ("matches", "traits", "int8") if name in cls.model_fields
        }
        return cls(**legacy_defaults | manifest["settings"])

    @property
    def pretrained_encoder(self) -> str | None:
        """The hub model or directory that training starts from, or None if there is none."""
        return None

    @property
    def pretrained_layer_count(self) -> int | None:
        """The number of layers of `pretrained_encoder` that are used, or None for all."""
        return None

    @property
    def needs_parses(self) -> bool:
        return False

    @property
    def needs_ngrams(self) -> bool:
        return False

    @property
    def supports_terms(self) -> bool:
        """Whether the decoder can add a bonus for domain terms found in raw text."""
        return True
