"""The tagger and the document frequencies of a bundle.

Their files are parsed, and their modules imported, on first use. A program that only segments
therefore does not wait for them.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from .arguments import parse_stop_words
from .model_protocol import Model

if TYPE_CHECKING:
    from ..keywords.extractor import KeywordExtractor
    from ..keywords.key_table import KeyTable
    from ..tagging.tagger import Tagger

_MAX_CACHED_EXTRACTORS = 16


class MissingTaggerError(InputError):
    """Tags were requested from a model without a tagger. `model_name` is its version or path."""

    def __init__(self, model_name: str | None) -> None:
        subject = f"the model {model_name}" if model_name else "this model"
        super().__init__(
            f"{subject} has no part-of-speech tagger: to get one, run `cwsflow retrain` on "
            "labelled text with tags, such as word/tag, word_TAG or CoNLL-U"
        )
        self.model_name = model_name
        self.args = (model_name,)  # pickle passes these to the constructor


class Resources:
    """The contents of a bundle's optional files. Copies of a segmenter share one instance.

    Args:
        tagger_data: The result of `Tagger.to_bytes`, or None.
        frequency_data: The result of `DocumentFrequencies.to_bytes`, or None.
        location: The bundle's directory, by which errors name a model that has no version.
    """

    def __init__(
        self,
        tagger_data: bytes | None = None,
        frequency_data: bytes | None = None,
        location: str | None = None,
    ) -> None:
        self.tagger_data, self.frequency_data, self.location = tagger_data, frequency_data, location
        self._idf: KeyTable | None = None
        self._extractors: dict[frozenset[str], KeywordExtractor] = {}  # by stop words

    @cached_property
    def tagger(self) -> "Tagger | None":
        from ..tagging.tagger import Tagger

        return None if self.tagger_data is None else Tagger.from_bytes(self.tagger_data)

    def get_idf(self, model: Model) -> "KeyTable":
        """Without document frequencies, the IDF is estimated from the training words of `model`."""
        if self._idf is None:
            from ..keywords.frequencies import DocumentFrequencies
            from ..keywords.idf import compute_idf, estimate_idf

            self._idf = (
                estimate_idf(model.get_training_words())
                if self.frequency_data is None
                else compute_idf(DocumentFrequencies.from_bytes(self.frequency_data))
            )
        return self._idf

    def get_extractor(self, model: Model, stop_words: Iterable[str] | None) -> "KeywordExtractor":
        stop_word_set = parse_stop_words(stop_words)
        if (extractor := self._extractors.get(stop_word_set)) is None:
            from ..keywords.extractor import KeywordExtractor

            if len(self._extractors) >= _MAX_CACHED_EXTRACTORS:
                self._extractors.clear()
            extractor = KeywordExtractor(self.get_idf(model), stop_word_set)
            self._extractors[stop_word_set] = extractor
        return extractor

    def __reduce__(self) -> tuple[Any, ...]:
        return Resources, (self.tagger_data, self.frequency_data, self.location)
