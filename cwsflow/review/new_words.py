"""Find the words of raw text that neither the model nor a general word list has.

A candidate is a token, or a run of tokens that mostly occur together. It must have varied
neighbours on both sides, which a fragment of a longer word does not.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from itertools import accumulate
from typing import NamedTuple

import regex

from ..model.files.clauses import is_clause
from ..model.segmenter.segmenter import Segmenter
from ..model.text.folding import fold_text
from ..model.text.privacy import is_private_word
from ..model.text.stop_words import STOP_WORDS

_CHINESE_WORD = regex.compile(r"\p{Han}+")
# A quantity, or a string with a negation, an adverb of degree or a particle at an end, is a phrase.
_PHRASE = regex.compile("^[一二两三四五六七八九十几半第不没很太挺蛮较这那]|[的了吗呢吧啊是中]$")
# So is a run with one of these tokens: auxiliaries, light verbs, classifiers and localisers.
_PHRASE_TOKENS = frozenset("可能会要用让帮来去到看说道只正另越虽不一个们地者中上下里时前后")
_MAX_TOKEN_COUNT, _MAX_WORD_LENGTH = 3, 6
_MIN_COUNT, _MIN_VARIETY = 4, 3
# The minimum fraction of the rarer part's occurrences that are in the run.
_MIN_COHESION = 0.4
_MAX_WORD_COUNT, _EXAMPLE_COUNT, _CONTEXT_LENGTH = 2000, 3, 18

Run = tuple[str, ...]


class NewWord(NamedTuple):
    word: str
    occurrence_count: int
    tokens: list[str]  # the model's commonest segmentation
    examples: list[tuple[str, str]]  # the text before and after the word


def find_unlisted_words(
    segmenter: Segmenter, text: str, listed_words: Collection[str]
) -> list[NewWord]:
    """Return the new words in the lines of `text`, most frequent first.

    `listed_words` are the folded words of a general word list.
    """
    spans = segmenter.spans(text := f"\n{text}\n").tolist()
    positions_by_run = _index_runs(text, spans)
    candidates: defaultdict[str, list[Run]] = defaultdict(list)
    for run, positions in positions_by_run.items():
        if len(positions) >= _MIN_COUNT and _is_cohesive(run, positions_by_run):
            candidates["".join(run)].append(run)
    new_words = []
    for word in _filter_unknown_words(segmenter, list(candidates), listed_words):
        runs = sorted(candidates[word], key=lambda run: -len(positions_by_run[run]))
        starts = [start for run in runs for start in positions_by_run[run]]
        if all(_count_neighbours(text, starts, side) >= _MIN_VARIETY for side in (-1, len(word))):
            step = len(starts) // _EXAMPLE_COUNT
            examples = [_get_context(text, start, word) for start in starts[::step]]
            new_words.append(NewWord(word, len(starts), list(runs[0]), examples[:_EXAMPLE_COUNT]))
    return sorted(new_words, key=lambda word: -word.occurrence_count)[:_MAX_WORD_COUNT]


def _index_runs(text: str, spans: list[list[int]]) -> dict[Run, list[int]]:
    """Map each run of adjacent Chinese tokens without a stop word to its start positions."""
    tokens = [text[start:end] for start, end in spans]
    content_words = set(filter(_CHINESE_WORD.fullmatch, set(tokens) - STOP_WORDS))
    positions_by_run = defaultdict(list)
    for first, (start, _) in enumerate(spans):
        run: Run = ()
        end = start
        for index in range(first, min(first + _MAX_TOKEN_COUNT, len(tokens))):
            if tokens[index] not in content_words or spans[index][0] != end:
                break
            if (end := spans[index][1]) - start <= _MAX_WORD_LENGTH:
                positions_by_run[run := (*run, tokens[index])].append(start)
    return positions_by_run


def _is_cohesive(run: Run, positions_by_run: dict[Run, list[int]]) -> bool:
    """Return whether every way of dividing `run` leaves a part that mostly occurs in it."""
    # Whether a compound of two longer words is one word depends on the standard.
    if sum(len(token) > 1 for token in run) > 1 or not _PHRASE_TOKENS.isdisjoint(run):
        return False
    max_count = len(positions_by_run[run]) / _MIN_COHESION
    return all(
        min(len(positions_by_run[run[:index]]), len(positions_by_run[run[index:]])) <= max_count
        for index in range(1, len(run))
    )


def _filter_unknown_words(
    segmenter: Segmenter, words: list[str], listed_words: Collection[str]
) -> Iterator[str]:
    known_spans = set(map(tuple, segmenter.known_spans("\n".join(words)).tolist()))
    entries = {entry if isinstance(entry, str) else entry.word for entry in segmenter.entries}
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    for word, start in zip(words, starts, strict=False):
        folded_word = fold_text(word)
        is_known = (start, start + len(word)) in known_spans or word in entries
        is_ordinary = folded_word in listed_words or folded_word in STOP_WORDS
        is_phrase = _PHRASE.search(folded_word) or is_clause(word)
        if len(word) > 1 and not (is_known or is_ordinary or is_phrase or is_private_word(word)):
            yield word


def _count_neighbours(text: str, starts: list[int], offset: int) -> int:
    """Count the distinct characters at `offset`. Each one that is not a letter counts anew."""
    counts = Counter(text[start + offset] for start in starts)
    return sum(1 if character.isalpha() else count for character, count in counts.items())


def _get_context(text: str, start: int, word: str) -> tuple[str, str]:
    end = start + len(word)
    before = text[max(0, start - _CONTEXT_LENGTH) : start].rpartition("\n")[2]
    return before, text[end : end + _CONTEXT_LENGTH].partition("\n")[0]
