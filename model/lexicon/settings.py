"""The settings that select n-grams by count and accessor variety."""

from pydantic import Field

from ..settings import Section

MAX_NGRAM_LENGTH = 12


class NgramSettings(Section):
    min_count: int = Field(5, ge=1, description="Minimum number of occurrences of an n-gram.")
    max_len: int = Field(
        5, ge=2, le=MAX_NGRAM_LENGTH, description="Maximum length of an n-gram, in characters."
    )
    min_av: int = Field(2, ge=1, description="Minimum accessor variety of an n-gram.")
    keep: int = Field(
        1_000_000,
        gt=0,
        description="Maximum number of n-grams. Those with the highest accessor variety are kept.",
    )
