"""Settings of `cwsflow train-parser`: the sizes and schedules of the parser and its teacher."""

from pydantic import Field

from ..neural.settings import DEFAULT_ENCODER, OptimizationSettings
from ..settings import Section


class ParserTrainingSettings(Section):
    teacher: str = Field(
        DEFAULT_ENCODER,
        description="The pretrained encoder of the teacher parser, which labels the raw text: a "
        "Hugging Face model id, a local directory, or `random`.",
    )
    teacher_layers: int | None = Field(
        8,
        gt=0,
        description="Number of layers of the teacher's encoder to keep, counted from the input. "
        "null keeps all layers.",
    )
    teacher_train: OptimizationSettings = OptimizationSettings(
        epochs=6, batch_characters=640, evaluations=3
    )
    raw_characters: int = Field(
        1_500_000,
        ge=0,
        description="Maximum number of characters of raw text that the teacher labels.",
    )
    width: int = Field(
        192,
        gt=0,
        multiple_of=16,
        description="Hidden size of the student parser. It must be a multiple of 16.",
    )
    layers: int = Field(6, gt=0, description="Number of transformer layers of the student parser.")
    characters: int = Field(
        5500, gt=0, description="Number of most frequent characters in the parser's vocabulary."
    )
    train: OptimizationSettings = OptimizationSettings(
        epochs=6, batch_characters=2048, learning_rate=2e-3, encoder_learning_rate=2e-3
    )
