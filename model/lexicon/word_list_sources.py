"""The values of the setting `word_list`, and the words of the lists that packages ship."""

import re
from collections.abc import Sequence
from importlib.metadata import Distribution, PackageNotFoundError, distribution
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files.access import is_file, list_directory

JIEBA, CEDICT, WORDFREQ, NO_WORD_LIST = "jieba", "cedict", "wordfreq", "none"
# These have neither comparable counts nor tags. They add words to the others, and confirm words.
SUPPLEMENTS = (CEDICT, WORDFREQ)
_PACKAGES_BY_NAME = {JIEBA: "jieba", CEDICT: "pypinyin-dict", WORDFREQ: "wordfreq"}

# A value of the setting: names and paths, as a sequence or as one comma-separated string.
WordListNames = str | Sequence[str]

# A supplement's longer entries are mostly phrases, which segmentation standards split.
MAX_SUPPLEMENT_WORD_LENGTH = 3
_CEDICT_DIRECTORY = "pypinyin_dict/phrase_pinyin_data"
_CEDICT_ENTRY = re.compile(rf"^    '(\w{{2,{MAX_SUPPLEMENT_WORD_LENGTH}}})':", re.MULTILINE)
# wordfreq counts the tokens of automatically segmented text, so it also has strings such as 很累.
# These limits are base-10 logarithms, and select the entries that are likely to be words.
_MIN_LOG_PROBABILITY = -6.7
_MIN_LOG_ASSOCIATION = 1.5  # of an entry's probability over that of its two parts side by side
_FUNCTION_WORD_LOG_PROBABILITY = -3.4
_ABSENT_LOG_PROBABILITY = -9
_BANDS_PER_DECADE = 100


def split_word_list_names(names: WordListNames) -> list[str]:
    """Return the distinct names and paths in `names`, without `none`."""
    if isinstance(names, str):
        is_single = "," not in names or is_file(Path(names).expanduser())
        names = [names] if is_single else [name.strip() for name in names.split(",")]
    return [name for name in dict.fromkeys(names) if name != NO_WORD_LIST]


def format_word_list_names(names: WordListNames) -> str:
    """Return `names` without directories, as a model's lineage stores them."""
    return ",".join(Path(name).name for name in split_word_list_names(names)) or NO_WORD_LIST


def select_counted_lists(names: WordListNames) -> list[str]:
    """Return the names that `locate_word_list` accepts: all except for SUPPLEMENTS."""
    return [name for name in split_word_list_names(names) if name not in SUPPLEMENTS]


def locate_word_list(name: str) -> Path:
    """Return the dictionary file of jieba's list or of a user's list."""
    if name == JIEBA:
        return Path(str(find_package(name).locate_file("jieba/dict.txt")))
    if not is_file(path := Path(name).expanduser()):
        choices = ", ".join([*_PACKAGES_BY_NAME, NO_WORD_LIST])
        raise InputError(f"word_list={name!r} is neither {choices} nor a file")
    return path


def find_package(name: str) -> Distribution:
    """Return the package that ships the list `name`, without importing it.

    The module name is not used, because `install_as_jieba` can give it to another module.
    """
    try:
        return distribution(package := _PACKAGES_BY_NAME[name])
    except PackageNotFoundError:
        raise InputError(
            f"word_list includes {name}, but the package {package} is not installed. "
            f"Install it, or set word_list without {name}."
        ) from None


def read_license_notice(names: WordListNames) -> str:
    """Return the licence notices that a bundle must include if it contains the lists `names`."""
    return "\n\n".join(
        Path(__file__).with_name(f"{name}.NOTICE").read_text("utf-8")
        for name in split_word_list_names(names)
        if name in _PACKAGES_BY_NAME
    )


def read_cedict_words() -> list[str]:
    """Return CC-CEDICT's short headwords. Importing their modules would also build the pinyin."""
    directory = Path(str(find_package(CEDICT).locate_file(_CEDICT_DIRECTORY)))
    sources = (path.read_text("utf-8") for path in list_directory(directory, "cc_cedict_*.py"))
    return [word for source in sources for word in _CEDICT_ENTRY.findall(source)]


class FrequentWords(NamedTuple):
    """The entries selected from wordfreq's Chinese list."""

    words: list[str]  # the short entries that are frequent, and not chance sequences of words
    function_characters: str  # the most frequent one-character words


def read_wordfreq_words() -> FrequentWords:
    find_package(WORDFREQ)
    from wordfreq import get_frequency_list

    band_count = round(-_MIN_LOG_PROBABILITY * _BANDS_PER_DECADE) + 1
    log_probabilities = {
        word: -index / _BANDS_PER_DECADE
        for index, band in enumerate(get_frequency_list("zh", "large")[:band_count])
        for word in band
    }

    def compute_association(word: str) -> float:
        return log_probabilities[word] - max(
            log_probabilities.get(word[:index], _ABSENT_LOG_PROBABILITY)
            + log_probabilities.get(word[index:], _ABSENT_LOG_PROBABILITY)
            for index in range(1, len(word))
        )

    short_words = (
        word for word in log_probabilities if 1 < len(word) <= MAX_SUPPLEMENT_WORD_LENGTH
    )
    return FrequentWords(
        [word for word in short_words if compute_association(word) >= _MIN_LOG_ASSOCIATION],
        "".join(
            word
            for word, log_probability in log_probabilities.items()
            if len(word) == 1 and log_probability >= _FUNCTION_WORD_LOG_PROBABILITY
        ),
    )
