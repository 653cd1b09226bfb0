"""Converting each character's most probable labels to words, by clustering or by voting."""

import warnings
from itertools import pairwise

import numpy as np

from ..native.kernels import kernel
from ..neural.tags import TAG_COUNT, B, E, M, S, convert_tags_to_starts, find_best_tags
from ..text.packing import PackedStrings

_VOTE_SMOOTHING = 1e-4  # keeps the logarithm finite for a tag without votes


@kernel
def rectify_labels(
    candidates: np.ndarray,
    probabilities: np.ndarray,
    text: PackedStrings,
    label_names: PackedStrings,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each character's rectified label, and its [characters, 4] votes for the tags.

    The rectified label is the most probable of `candidates` whose name matches `text` at that
    character, or the most probable one if none matches. Each matching label adds its probability to
    the vote for the tag that the character has in that word.
    """
    labels = candidates[:, 0].copy()
    votes = np.zeros((len(candidates), TAG_COUNT), np.float32)
    for row in range(len(text.offsets) - 1):
        sentence_start, sentence_end = text.offsets[row], text.offsets[row + 1]
        for position in range(sentence_start, sentence_end):
            for rank in range(candidates.shape[1] - 1, -1, -1):
                label = candidates[position, rank]
                if label < TAG_COUNT:
                    labels[position] = label
                    votes[position, label] += probabilities[position, rank]
                name_offset = label_names.offsets[label]
                length = label_names.offsets[label + 1] - name_offset
                first_start = max(sentence_start, position - length + 1)
                last_start = min(position, sentence_end - length)
                for start in range(first_start, last_start + 1):
                    match_length = 0
                    while (
                        match_length < length
                        and text.codes[start + match_length]
                        == label_names.codes[name_offset + match_length]
                    ):
                        match_length += 1
                    if match_length == length:
                        is_last = position == start + length - 1
                        tag = (S if is_last else B) if position == start else (E if is_last else M)
                        labels[position] = label
                        votes[position, tag] += probabilities[position, rank]
    return labels, votes


def decode_votes(votes: np.ndarray, offsets: np.ndarray, bonuses: np.ndarray) -> np.ndarray:
    """Return the word-start flags of the best valid tag sequence under `votes` and `bonuses`."""
    transitions = np.zeros((TAG_COUNT, TAG_COUNT), np.float32)
    return convert_tags_to_starts(
        find_best_tags(
            np.log(votes + _VOTE_SMOOTHING),
            offsets,
            transitions,
            transitions[0],
            transitions[0],
            bonuses,
        )
    )


def cluster_labels(
    labels: np.ndarray, offsets: np.ndarray, vectors: np.ndarray, method: str
) -> np.ndarray:
    """Cluster each sentence's label vectors, with as many clusters as it has distinct labels."""
    if method == "label":  # the result that `gmm` and `kmeans` approximate
        return labels
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    clusters = np.zeros_like(labels)
    for start, end in pairwise(offsets):
        cluster_count = len(set(labels[start:end]))
        if cluster_count > 1:
            model = (
                KMeans(cluster_count, random_state=0)
                if method == "kmeans"
                else GaussianMixture(cluster_count, covariance_type="diag", random_state=0)
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                clusters[start:end] = model.fit_predict(vectors[labels[start:end]].astype(float))
    return clusters


@kernel
def decode_clusters(
    labels: np.ndarray, clusters: np.ndarray, offsets: np.ndarray, label_lengths: np.ndarray
) -> np.ndarray:
    """Return word-start flags, where a word is a run of characters in one cluster.

    A word is no longer than its label, so 研究研究 remains two words.
    """
    starts = np.ones(len(labels), np.uint8)
    for row in range(len(offsets) - 1):
        word_start = offsets[row]
        for position in range(word_start + 1, offsets[row + 1]):
            previous_label, label = labels[position - 1], labels[position]
            if previous_label < TAG_COUNT or label < TAG_COUNT:
                is_joined = previous_label in (B, M) and label in (M, E)
            else:
                is_same_cluster = clusters[position - 1] == clusters[position]
                is_joined = is_same_cluster and position - word_start < label_lengths[label]
            if is_joined:
                starts[position] = 0
            else:
                word_start = position
    return starts
