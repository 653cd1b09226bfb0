"""Masking personal data in text that leaves the workspace: HTML reports and notifications."""

import re
from itertools import accumulate, pairwise

from ...model.scoring.segmentation import Segmentation
from ...model.text.privacy import is_private_word

_MASK = "•"
# Narrower than `is_private_word`, which would also match the scores and file names in a message.
_ADDRESS_OR_LONG_NUMBER = re.compile(
    r"(?a:[\w.+-]{1,64}[@＠][\w-]+(?:\.[\w-]+)+)"
    r"|\d{9,}|(?<![\d-])\d{3,4}[- ]\d{4}[- ]?\d{3,4}(?!\d)"
)


def mask_message(text: str) -> str:
    """Mask the e-mail addresses, phone numbers and other long numbers in `text`."""
    return _ADDRESS_OR_LONG_NUMBER.sub(lambda match: _mask_characters(match[0]), text)


def mask_segmentation(segmentation: Segmentation) -> Segmentation:
    """Mask each private word, and each address or number that is split into several words."""
    text = mask_message("".join(segmentation.words))
    bounds = pairwise(accumulate(map(len, segmentation.words), initial=0))
    words = (
        _mask_characters(text[start:end]) if is_private_word(word) else text[start:end]
        for word, (start, end) in zip(segmentation.words, bounds, strict=True)
    )
    return Segmentation(words, segmentation.marked)


def _mask_characters(text: str) -> str:
    return "".join(_MASK if character.isalnum() else character for character in text)
