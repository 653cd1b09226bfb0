"""Select the spans of raw text that are most useful to label.

Each gap between two characters has an estimated probability of a segmentation error. The sum of
these probabilities over a bigram's occurrences is its utility, so the most useful bigrams are both
uncertain and frequent. Selection is greedy: take the span with the highest utility per character,
reduce the utility of its bigrams, and repeat.

The frequent strings whose segmentation the raw text has changed come first, because no labelled
text has confirmed those changes, and one wrong change repeats throughout the domain.
"""

import heapq
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from ..files.validation import UNREVIEWED_HEADER
from ..native.boundary_kernel import MAX_MARGIN
from ..native.kernels import inline_kernel, kernel
from ..segmenter.segmenter import Segmenter
from ..text.characters import ALPHANUMERIC, CODE_POINT_COUNT, GRAPHEME_JOINING, get_character_flags
from ..text.cleaning import clean_text
from ..text.folding import get_folding_table
from ..text.hashing import update_hash
from ..text.packing import decode, encode, lengths_to_offsets
from ..text.sentences import hash_sentences, split_raw_sentences
from . import SUGGESTED_CHARACTERS
from .raw_text_changes import find_adapted_strings

_IDEOGRAPH_RANGES = ((0x3007, 0x3008), (0x3400, 0x4DC0), (0x4E00, 0xA000), (0x20000, 0x31350))
_CHINESE, _LATIN, _COMMA = 1, 2, 3  # the character classes that a span can contain
MIN_SPAN_LENGTH, _MAX_SPAN_LENGTH = 6, 20
# The ranks of a word that is not in the training text, and of a word in the dictionary.
_OOV_RANK, _DICTIONARY_RANK = -1, -2
_MAX_SPANS_PER_START = 4
# A pool of this size takes a few seconds to process.
_POOL_CHARACTERS, _NEURAL_POOL_CHARACTERS = 1_000_000, 100_000
_MAX_CHANGED_STRINGS = 20

# Margins are in twelfths of a nat. These values were chosen on dev text by benchmarks/suggest.py.
_TEMPERATURE = 14
_MIN_ERROR_PROBABILITY, _OOV_ERROR_PROBABILITY = 0.003, 0.02
_CONFIDENT_MARGIN, _CONFIDENT_MARGIN_NEAR_OOV = 36, 84
_COMMON_WORD_COUNT = 20_000
# A bigram's utility is multiplied by this each time it is selected or corrected. A model learns a
# new word from one example, but needs several to outweigh the corpus on a common word.
_UTILITY_DECAY, _COMMON_WORD_UTILITY_DECAY = 0.25, 0.85


class Suggestion(NamedTuple):
    """A span as the model segments it, with the rest of its sentence."""

    before: str
    words: list[str]
    after: str
    uncertain_gaps: list[int]  # the offset in the span of the character after each such gap
    changed_string: str = ""  # set if the span was selected because the raw text changed this


class _Pool(NamedTuple):
    """Analysed raw text. The flat arrays have an item for each character, or the gap before it."""

    text: str
    word_spans: np.ndarray  # [words, 2]
    codes: np.ndarray
    classes: np.ndarray
    is_boundary: np.ndarray  # a word starts or ends here
    error_probabilities: np.ndarray
    is_in_common_word: np.ndarray
    is_safe_boundary: np.ndarray  # a span can start or end here with no risk of splitting a word
    is_uncertain: np.ndarray


def get_pool_size(segmenter: Segmenter) -> int:
    """Return the maximum number of characters from which to select spans for `segmenter`."""
    return _POOL_CHARACTERS if hasattr(segmenter.model, "compiled") else _NEURAL_POOL_CHARACTERS


def sample_sentences(blocks: Iterable[str], character_count: int) -> str:
    """Return about `character_count` characters of distinct, cleaned sentences, one on each line.

    The sample consists of the sentences with the lowest hashes, so it covers `blocks` uniformly.
    """
    sample, max_hash = dict[int, str](), np.uint64(2**64 - 1)
    size = 0

    def trim_sample() -> dict[int, str]:
        keys = sorted(sample)
        count = lengths_to_offsets([len(sample[key]) for key in keys]).searchsorted(character_count)
        return {key: sample[key] for key in keys[:count]}

    for block in blocks:
        sentences = split_raw_sentences(clean_text(block).replace("\r", "\n")).packed
        hashes, text, bounds = hash_sentences(sentences), decode(sentences.codes), sentences.offsets
        for row in np.flatnonzero(hashes <= max_hash).tolist():
            if (key := int(hashes[row])) not in sample:
                sample[key] = text[bounds[row] : bounds[row + 1]]
                size += len(sample[key])
        if size > 2 * character_count:
            sample, size = trim_sample(), character_count
            max_hash = np.uint64(max(sample))
    return "\n".join(trim_sample().values())


def encode_lines(lines: list[str]) -> bytes:
    """Return a file of suggestions. The readers reject it until a person deletes its header."""
    return "".join(f"{line}\n" for line in [UNREVIEWED_HEADER, *lines]).encode()


def suggest_spans(
    segmenter: Segmenter,
    text: str,
    character_budget: int = SUGGESTED_CHARACTERS,
    labeled_texts: Iterable[str] = (),
    corrections_text: str = "",
    changed_strings: Sequence[str] = (),
) -> list[str]:
    """Return the result of `select_suggestions` as lines with spaces between the words."""
    suggestions = select_suggestions(
        segmenter, text, character_budget, labeled_texts, corrections_text, changed_strings
    )
    return [" ".join(suggestion.words) for suggestion in suggestions]


def select_suggestions(
    segmenter: Segmenter,
    text: str,
    character_budget: int = SUGGESTED_CHARACTERS,
    labeled_texts: Iterable[str] = (),
    corrections_text: str = "",
    changed_strings: Sequence[str] = (),
) -> list[Suggestion]:
    """Return spans of the lines of `text`, most useful first, as `segmenter` segments them.

    No span has MIN_SPAN_LENGTH consecutive characters in common with another span, with
    `labeled_texts` or with `corrections_text`. `changed_strings` are those that training has
    recorded, in addition to those that `find_adapted_strings` finds.
    """
    pool = _analyze_pool(segmenter, f"\n{text}\n")
    folded_codes = get_folding_table()[pool.codes]
    bigram_hashes, bigram_ids = np.unique(_hash_ngrams(folded_codes, 2), return_inverse=True)
    bigram_ids = np.roll(bigram_ids, 1)  # a gap's bigram starts one character before the gap
    utilities = np.bincount(bigram_ids, pool.error_probabilities)
    is_common = 2 * np.bincount(bigram_ids, pool.is_in_common_word) > np.bincount(bigram_ids)
    decays = np.where(is_common, _COMMON_WORD_UTILITY_DECAY, _UTILITY_DECAY)
    utilities *= decays ** np.bincount(
        _find_ngram_ids(bigram_hashes, corrections_text, 2), minlength=len(utilities)
    )
    shingle_hashes, shingle_ids = np.unique(
        _hash_ngrams(folded_codes, MIN_SPAN_LENGTH), return_inverse=True
    )
    is_shingle_used = np.zeros(len(shingle_hashes), np.bool_)
    for block in chain([corrections_text], labeled_texts):
        is_shingle_used[_find_ngram_ids(shingle_hashes, block, MIN_SPAN_LENGTH)] = True
    spans = _find_candidate_spans(pool.classes, pool.is_safe_boundary)
    state = bigram_ids, utilities, decays, shingle_ids, is_shingle_used
    suggestions = list[Suggestion]()
    # The two lists were counted in different samples, so they alternate.
    pairs = zip_longest(
        changed_strings, find_adapted_strings(segmenter, pool.text, pool.word_spans)
    )
    for string in dict.fromkeys(filter(None, chain.from_iterable(pairs))):
        if len(suggestions) == _MAX_CHANGED_STRINGS:
            break
        if string not in corrections_text:
            candidates = _filter_covering_spans(pool, spans, string)
            for start, end in _select_spans(candidates, *state, character_budget, 1).tolist():
                suggestions.append(_create_suggestion(pool, start, end, string))
                character_budget -= end - start
    selected_spans = _select_spans(spans, *state, character_budget, len(spans))
    return suggestions + [_create_suggestion(pool, *span) for span in selected_spans.tolist()]


def _filter_covering_spans(pool: _Pool, spans: np.ndarray, string: str) -> np.ndarray:
    """Return the `spans` in which `string` occurs between two word boundaries."""
    starts = np.array([match.start() for match in re.finditer(re.escape(string), pool.text)], int)
    starts = starts[pool.is_boundary[starts] & pool.is_boundary[starts + len(string)]]
    last_starts = spans[:, 1] - len(string)
    return spans[starts.searchsorted(spans[:, 0]) < starts.searchsorted(last_starts, "right")]


def _find_ngram_ids(sorted_hashes: np.ndarray, text: str, length: int) -> np.ndarray:
    """Return the index in `sorted_hashes` of each matching n-gram of `text`, ignoring spaces."""
    hashes = np.sort(_hash_ngrams(get_folding_table()[encode(text.replace(" ", ""))], length))
    indices = sorted_hashes.searchsorted(hashes).clip(max=len(sorted_hashes) - 1)
    return indices[sorted_hashes[indices] == hashes]


@cache
def _get_class_table() -> np.ndarray:
    flags, classes = get_character_flags(), np.zeros(CODE_POINT_COUNT, np.uint8)
    classes[(flags & ALPHANUMERIC != 0) & (flags & GRAPHEME_JOINING == 0)] = _LATIN
    for start, end in _IDEOGRAPH_RANGES:
        classes[start:end] = _CHINESE
    classes[encode("，、")] = _COMMA
    return classes


def _analyze_pool(segmenter: Segmenter, text: str) -> _Pool:
    codes, spans = encode(text), segmenter.spans(text)
    classes, is_boundary = _get_class_table()[codes], np.zeros(len(codes), np.bool_)
    is_boundary[spans.ravel()] = True
    ranks = _get_word_ranks(segmenter, text, spans)
    is_near_oov = (ranks == _OOV_RANK) | (np.roll(ranks, 1) == _OOV_RANK)
    if boundary_kernel := getattr(segmenter.model, "compiled", None):
        model_boundaries, margins = boundary_kernel.predict_boundaries(codes)
        # A rule or the dictionary determines these gaps, so the model's margin does not apply.
        is_inside_entry = ~is_boundary & (ranks == _DICTIONARY_RANK)
        margins[(model_boundaries != is_boundary) | is_inside_entry] = MAX_MARGIN
        is_confident = margins >= np.where(
            is_near_oov, _CONFIDENT_MARGIN_NEAR_OOV, _CONFIDENT_MARGIN
        )
    else:  # a neural model provides no margins, so only OOV words count as uncertain
        margins, is_confident = np.full(len(codes), MAX_MARGIN, np.uint8), ~is_near_oov
    is_letter, is_chinese = (classes == _CHINESE) | (classes == _LATIN), classes == _CHINESE
    is_ambiguous = is_letter & np.roll(is_letter, 1) & (is_chinese | np.roll(is_chinese, 1))
    is_in_common_word = ~is_boundary & (ranks >= 0) & (ranks < _COMMON_WORD_COUNT)
    probability_by_margin = (
        1 / (1 + np.exp(np.arange(MAX_MARGIN + 1) / _TEMPERATURE)) + _MIN_ERROR_PROBABILITY
    )
    error_probabilities = (
        probability_by_margin[margins] + _OOV_ERROR_PROBABILITY * is_near_oov
    ) * is_ambiguous
    is_uncertain = margins < _CONFIDENT_MARGIN if boundary_kernel else is_near_oov
    return _Pool(
        text,
        spans,
        codes,
        classes,
        is_boundary,
        error_probabilities,
        is_in_common_word,
        is_boundary & (is_confident | ~is_ambiguous),
        is_uncertain & is_ambiguous,
    )


def _get_word_ranks(segmenter: Segmenter, text: str, spans: np.ndarray) -> np.ndarray:
    """Return the frequency rank of each character's word, or _OOV_RANK or _DICTIONARY_RANK."""
    rank_by_word = {word: rank for rank, word in enumerate(segmenter.model.get_training_words())}
    rank_by_word |= {
        entry if isinstance(entry, str) else entry.word: _DICTIONARY_RANK
        for entry in segmenter.entries
    }
    ranks = np.zeros(2 * len(spans) + 1, np.int32)
    ranks[1::2] = [
        rank_by_word.get(text[start:end], _OOV_RANK)
        for start, end in zip(*spans.T.tolist(), strict=True)
    ]
    return np.repeat(ranks, np.diff(spans.ravel(), prepend=0, append=len(text)))


def _create_suggestion(pool: _Pool, start: int, end: int, changed_string: str = "") -> Suggestion:
    text = pool.text
    boundaries = start + np.flatnonzero(pool.is_boundary[start : end + 1])
    return Suggestion(
        text[text.rindex("\n", 0, start) + 1 : start],
        [text[first:last] for first, last in pairwise(boundaries.tolist())],
        text[end : text.index("\n", end)],
        (1 + np.flatnonzero(pool.is_uncertain[start + 1 : end])).tolist(),
        changed_string,
    )


@kernel
def _hash_ngrams(codes: np.ndarray, length: int) -> np.ndarray:
    """Return the hash of the `length` characters that start at each position."""
    hashes = np.ones(len(codes), np.uint64)
    for position in range(len(codes)):
        for code in codes[position : position + length]:
            hashes[position] = update_hash(hashes[position], code)
    return hashes


@kernel
def _find_candidate_spans(classes: np.ndarray, is_safe_boundary: np.ndarray) -> np.ndarray:
    """Return [spans, 2] spans that are at least two-thirds Chinese.

    The only punctuation that a span can contain is a comma, and not at either end.
    """
    bounds = []
    for start in range(len(classes)):
        if not is_safe_boundary[start] or classes[start] == _COMMA:
            continue
        end, chinese_count, span_count = start, 0, 0
        while classes[end] and end - start < _MAX_SPAN_LENGTH and span_count < _MAX_SPANS_PER_START:
            chinese_count, end = chinese_count + (classes[end] == _CHINESE), end + 1
            is_eligible = end - start >= MIN_SPAN_LENGTH and 3 * chinese_count >= 2 * (end - start)
            if is_eligible and is_safe_boundary[end] and classes[end - 1] != _COMMA:
                bounds.append(start)
                bounds.append(end)
                span_count += 1
    return np.array(bounds, np.int32).reshape(-1, 2)


@inline_kernel
def _score_span(span: np.ndarray, bigram_ids: np.ndarray, utilities: np.ndarray) -> float:
    """Return the utility of the span's distinct bigrams, per character."""
    start, end, total = span[0], span[1], 0.0
    for gap in range(start + 1, end):
        is_repeated = False
        for earlier_gap in range(start + 1, gap):
            is_repeated |= bigram_ids[earlier_gap] == bigram_ids[gap]
        total += 0 if is_repeated else utilities[bigram_ids[gap]]
    return total / (end - start)


@kernel
def _select_spans(
    spans: np.ndarray,
    bigram_ids: np.ndarray,
    utilities: np.ndarray,
    decays: np.ndarray,
    shingle_ids: np.ndarray,
    is_shingle_used: np.ndarray,
    character_budget: int,
    max_count: int,
) -> np.ndarray:
    """Return the `spans` that lazy greedy selection takes, in order, and update the other arrays.

    Utilities only decrease, so a span that still heads the queue after rescoring is the best one.
    """
    queue = [(-_score_span(spans[row], bigram_ids, utilities), row) for row in range(len(spans))]
    heapq.heapify(queue)
    selected_rows: list[int] = []
    while queue and character_budget >= MIN_SPAN_LENGTH and len(selected_rows) < max_count:
        row = heapq.heappop(queue)[1]
        start, end = spans[row]
        if (
            end - start > character_budget
            or is_shingle_used[shingle_ids[start : end - MIN_SPAN_LENGTH + 1]].any()
        ):
            continue
        priority = -_score_span(spans[row], bigram_ids, utilities)
        if queue and priority > queue[0][0]:
            heapq.heappush(queue, (priority, row))
            continue
        selected_rows.append(row)
        character_budget -= end - start
        span_bigrams = np.unique(bigram_ids[start + 1 : end])
        utilities[span_bigrams] *= decays[span_bigrams]
        is_shingle_used[shingle_ids[start : end - MIN_SPAN_LENGTH + 1]] = True
    return spans[np.array(selected_rows, np.int64)]
