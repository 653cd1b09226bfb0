"""Jump connections: non-adjacent words to which a neural model assigns the same label."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from ..errors import InputError

if TYPE_CHECKING:
    from ..segmenter.segmenter import Segmenter, Token


@runtime_checkable
class WordLabeler(Protocol):
    def predict_word_labels(self, text: str) -> Sequence[int]:
        """Return the label of each character's word, or 0 if the word has no dedicated label."""


def jump_connections(segmenter: "Segmenter", text: str) -> list[list["Token"]]:
    """Find the groups of non-adjacent words to which CLNN assigns the same label.

    CLNN labels each character with the word that it belongs to, so a word that recurs in a text,
    as in 一边 … 一边, forms a group. Only words that consist of letters or Chinese characters and
    have a dedicated label (see the setting `clnn.max_words`) are grouped.

    Args:
        segmenter: A segmenter whose model is `clnn`.
        text: The text to segment.

    Returns:
        One list of tokens per label, in order of first occurrence. Each list is in text order,
        and at least two of its tokens are separated by other text. The result is empty if `text`
        has no jump connection.

    Raises:
        InputError: If the model of `segmenter` is not `clnn`.

    Examples:
        The result depends on the corpus that the model was trained on.

        ```python
        import cwsflow
        from cwsflow.model.neural import jump_connections

        jump_connections(cwsflow.load("clnn"), "他一边看书一边喝茶")
        # [[Token(word='一边', start=1, end=3), Token(word='一边', start=5, end=7)]]
        ```
    """
    if not isinstance(segmenter.model, WordLabeler):
        raise InputError("jump_connections requires a segmenter whose model is clnn")
    labels, groups = segmenter.model.predict_word_labels(text), defaultdict(list)
    for token in segmenter.tokenize(text):
        if labels[token.start] and token.word.isalpha():
            groups[labels[token.start]].append(token)
    return [
        group
        for group in groups.values()
        if group[-1].end - group[0].start > sum(len(token.word) for token in group)
    ]
