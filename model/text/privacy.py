"""Replace private training words, such as phone numbers and e-mail addresses, with pseudonyms.

A word's *mask* has `0` for each digit and `a` for each letter, which is all that the models and the
rules read. Its *pseudonym* is the mask with a short fingerprint inserted, so that scoring can still
tell whether a word is out of vocabulary. Many words share each fingerprint by design: a complete
hash of a phone number could be inverted by trying every number.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Container, Sequence

from .cleaning import clean_text

# These are private in Chinese characters too, so their mask also hides the ideographs.
_ADDRESS_OR_NUMERALS = re.compile(
    r"[:：][/／]{2}|[wWｗＷ]{3}[.．]|\w[@＠]\w"
    r"|(?:[〇○零幺一二三四五六七八九壹贰叁肆伍陆柒捌玖][-－]?){7}"
)
_DIGIT = r"\d²³¹⁰⁴-⁹₀-₉①-⑨⑴-⑼⒈-⒐⓪⓵-⓽⓿❶-❾➀-➈➊-➒"
# Four digits are enough, because a corpus may split a card number into its groups.
_NUMBER = re.compile(rf"(?!\d{{4}}年$)(?:[^{_DIGIT}]*[{_DIGIT}]){{4}}")
_DOMAIN_NAME = re.compile(r"\w[.．][A-Za-zＡ-Ｚａ-ｚ]{2}")
_IDEOGRAPH = re.compile("[〇\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_IDEOGRAPH_MASK = "某"

# Unicode's seven-segment digits. The rules read them as digits, and a mask leaves them unchanged.
_FINGERPRINT_DIGITS = "".join(map(chr, range(0x1FBF0, 0x1FBFA)))
_TO_FINGERPRINT_DIGITS = str.maketrans("0123456789", _FINGERPRINT_DIGITS)
# The fingerprint follows this match, so that it changes no symbol's neighbours.
_FINGERPRINT_POSITION = re.compile(r"0|a(?=a)|\Z")
# A fingerprint has this many more digits than the count of the words with the same mask. So at most
# one in 1,000 other words matches a pseudonym by chance.
_EXTRA_DIGIT_COUNT = 3
_MAX_FINGERPRINT_LENGTH = 10


def mask_private_word(word: str) -> str:
    """Return the mask of `word`, which has the same length, or `word` if it is not private."""
    hides_ideographs = bool(_ADDRESS_OR_NUMERALS.search(word))
    if not (hides_ideographs or _NUMBER.match(word) or _DOMAIN_NAME.search(word)):
        return word
    return "".join(_mask_character(character, hides_ideographs) for character in word)


def is_private_word(word: str) -> bool:
    return mask_private_word(word) != word


def pseudonymize_words(words: Sequence[str]) -> list[str]:
    """Replace each private word with its pseudonym. A pseudonym is not private, so it is kept."""
    masks = list(map(mask_private_word, words))
    mask_counts = Counter(masks)
    return [
        word
        if mask == word
        else _build_pseudonym(word, mask, len(str(mask_counts[mask])) + _EXTRA_DIGIT_COUNT)
        for word, mask in zip(words, masks, strict=True)
    ]


def is_known_word(word: str, known_words: Container[str]) -> bool:
    """Return whether `known_words` contains `word`, its cleaned form or its pseudonym."""
    if word in known_words or (word := clean_text(word)) in known_words:
        return True
    return (mask := mask_private_word(word)) != word and any(
        _build_pseudonym(word, mask, length) in known_words
        for length in range(_EXTRA_DIGIT_COUNT + 1, _MAX_FINGERPRINT_LENGTH + 1)
    )


def _mask_character(character: str, hides_ideographs: bool) -> str:
    if _IDEOGRAPH.match(character):
        return _IDEOGRAPH_MASK if hides_ideographs else character
    if character.isdigit() and character not in _FINGERPRINT_DIGITS:
        return "0"
    return "a" if character.isalpha() else character


def _build_pseudonym(word: str, mask: str, fingerprint_length: int) -> str:
    digest = hashlib.sha256(word.encode("utf-8", "surrogatepass")).hexdigest()
    fingerprint = str(int(digest, 16))[-fingerprint_length:].translate(_TO_FINGERPRINT_DIGITS)
    return _FINGERPRINT_POSITION.sub(rf"\g<0>{fingerprint}", mask, count=1)
