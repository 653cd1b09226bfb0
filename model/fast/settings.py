"""The settings of `fast`. A bundle stores the settings that it was trained with."""

from pydantic import Field

from ..settings import Section


class FastSettings(Section):
    epochs: int = Field(8, gt=0, description="The number of passes over the training text.")
    max_characters: int = Field(
        10_000_000,
        gt=0,
        description="The maximum number of training characters. The limit applies separately to "
        "gold text and to text that the teacher has labelled, and a larger corpus is sampled.",
    )
    teacher: bool = Field(
        True,
        description="Whether to also train on raw text that a neural model (the teacher) labels.",
    )
    label_characters: int = Field(
        5_000_000,
        ge=0,
        description="The maximum number of characters of not yet examined raw text that one run "
        "searches for clauses for the teacher to label.",
    )
    sure_margin: float = Field(
        1.6,
        ge=0,
        description="The teacher labels a clause if the margin of `fast`, in log odds, is below "
        "this value at some gap between two characters. 100 selects every clause.",
    )
