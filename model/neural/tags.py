"""The position tags B, M, E and S, and Viterbi decoding of the best valid tag sequence."""

import numpy as np

from ..native.kernels import kernel

B, M, E, S = range(4)
TAG_COUNT = 4


def convert_starts_to_tags(starts: np.ndarray) -> np.ndarray:
    is_first = starts.astype(bool)
    # The last character wraps to the first, which always begins a word.
    is_last = np.roll(is_first, -1)
    return np.where(is_first, np.where(is_last, S, B), np.where(is_last, E, M))


def convert_tags_to_starts(tags: np.ndarray) -> np.ndarray:
    return ((tags == B) | (tags == S)).astype(np.uint8)


@kernel
def find_best_tags(
    scores: np.ndarray,
    offsets: np.ndarray,
    transitions: np.ndarray,
    start_transitions: np.ndarray,
    end_transitions: np.ndarray,
    bonuses: np.ndarray,
) -> np.ndarray:
    """Return the best tags for [characters, 4] `scores`. Invalid transitions are never taken.

    `offsets` delimits the sentences. A word of `length` characters that ends at `position` also
    scores `bonuses[position, length]`.
    """
    tags = np.empty(len(scores), np.int64)
    backpointers = np.empty((len(scores), TAG_COUNT), np.int8)
    best_scores = np.full((len(scores), TAG_COUNT), -np.inf)
    # The length of the word with a bonus that ends at each position on the best path to E, or 0.
    bonus_lengths = np.zeros(len(scores), np.int8)
    for row in range(len(offsets) - 1):
        start, end = offsets[row], offsets[row + 1]
        for tag in (B, S):
            best_scores[start, tag] = start_transitions[tag] + scores[start, tag]
        for position in range(start + 1, end):
            previous_scores = best_scores[position - 1]
            for tag in range(TAG_COUNT):
                previous_tag, other_tag = (E, S) if tag in (B, S) else (B, M)
                path_score = previous_scores[previous_tag] + transitions[previous_tag, tag]
                other_score = previous_scores[other_tag] + transitions[other_tag, tag]
                if other_score > path_score:
                    previous_tag, path_score = other_tag, other_score
                backpointers[position, tag] = previous_tag
                best_scores[position, tag] = path_score + scores[position, tag]
            for length in range(2, bonuses.shape[1]):
                if bonuses[position, length] > 0:
                    word_score = best_scores[position - length + 1, B] + bonuses[position, length]
                    tag = B
                    for inner_position in range(position - length + 2, position):
                        word_score = word_score + transitions[tag, M] + scores[inner_position, M]
                        tag = M
                    word_score += transitions[tag, E] + scores[position, E]
                    if word_score > best_scores[position, E]:
                        best_scores[position, E], bonus_lengths[position] = word_score, length
        position = end - 1
        score_with_e = best_scores[position, E] + end_transitions[E]
        score_with_s = best_scores[position, S] + end_transitions[S]
        tag = E if score_with_e > score_with_s else S
        while position >= start:
            tags[position] = tag
            if tag == E and bonus_lengths[position]:
                word_start = position - bonus_lengths[position] + 1
                tags[word_start + 1 : position] = M
                position, tag = word_start, B
            else:
                tag = backpointers[position, tag]
                position -= 1
    return tags
