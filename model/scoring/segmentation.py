"""A segmentation for display: a string that also has its words."""

from collections.abc import Iterable


class Segmentation(str):
    """`words` separated by spaces, with brackets around those whose indices are in `marked`.

    A renderer reads `words` and `marked`, because the text itself may contain brackets.
    """

    words: list[str]
    marked: range

    def __new__(cls, words: Iterable[str], marked: range = range(0)) -> "Segmentation":
        words = list(words)
        segmentation = super().__new__(cls, " ".join(bracket_words(words, marked)))
        segmentation.words, segmentation.marked = words, marked
        return segmentation

    def __getnewargs__(self) -> tuple[list[str], range]:  # type: ignore[override]
        return self.words, self.marked


def bracket_words(words: list[str], marked: range) -> list[str]:
    """Return `words` with `[` before the first of the indices `marked`, and `]` after the last."""
    return [
        "[" * (index in marked[:1]) + word + "]" * (index in marked[-1:])
        for index, word in enumerate(words)
    ]
