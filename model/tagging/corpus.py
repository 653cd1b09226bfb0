"""Tagged training text, and the choice of one tag set among several corpora."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..text.packing import PackedStrings, lengths_to_offsets
from .features import NO_TAG

MAX_TAG_COUNT = 1000  # With this many tags, the index of every weight row still fits in a uint16.
# A corpus shares a tag set if at least this fraction of its tagged words have a tag from the set.
_MIN_SHARED_FRACTION = 0.9


class TaggedCorpus(NamedTuple):
    """Sentences in corpus order. Sentence i has the words from `sentence_offsets[i]` on."""

    words: PackedStrings  # None may be empty.
    tag_ids: np.ndarray  # for each word, an index into `tag_names`, or NO_TAG if it has no tag
    tag_names: Sequence[str]
    sentence_offsets: np.ndarray

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[tuple[str, str]]]) -> "TaggedCorpus":
        """Build a corpus from (word, tag) pairs. A word with the tag "" serves only as context."""
        sentences = list(sentences)
        tags = [tag for sentence in sentences for _, tag in sentence]
        tag_names = [name for name in dict.fromkeys(tags) if name]
        _check_tag_count(len(tag_names))
        ids_by_name = {name: tag_id for tag_id, name in enumerate(tag_names)} | {"": NO_TAG}
        return cls(
            PackedStrings.from_strings([word for sentence in sentences for word, _ in sentence]),
            np.fromiter(map(ids_by_name.__getitem__, tags), np.uint16, len(tags)),
            tag_names,
            lengths_to_offsets([len(sentence) for sentence in sentences]),
        )

    def count_tags(self) -> Counter[str]:
        counts = np.bincount(self.tag_ids[self.tag_ids != NO_TAG], minlength=len(self.tag_names))
        return +Counter(dict(zip(self.tag_names, counts.tolist(), strict=True)))


def select_compatible_corpora(tag_counts: Mapping[str, Counter[str]]) -> list[str]:
    """Return the names of the corpora that share the tag set of the one with most tagged words.

    `tag_counts` has the result of `count_tags` for each corpus. A tagger that was trained on two
    tag sets would switch between them inside a sentence.
    """
    reference_tags = max(tag_counts.values(), key=Counter.total, default=Counter())
    return [
        name
        for name, counts in tag_counts.items()
        if counts and has_tag_set(counts, reference_tags)
    ]


def has_tag_set(tag_counts: Counter[str], tag_names: Iterable[str]) -> bool:
    """Return whether a corpus with these `tag_counts` uses the tag set `tag_names`."""
    return sum(tag_counts[name] for name in tag_names) >= _MIN_SHARED_FRACTION * tag_counts.total()


def concatenate_corpora(corpora: Sequence[TaggedCorpus]) -> TaggedCorpus:
    """Join `corpora`. The result's `tag_names` are the tags that occur, most frequent first."""
    tag_counts = sum((corpus.count_tags() for corpus in corpora), Counter[str]())
    if not tag_counts:
        raise InputError("the training text has no part-of-speech tags")
    _check_tag_count(len(tag_counts))
    tag_names = sorted(tag_counts, key=lambda name: (-tag_counts[name], name))
    ids_by_name = {name: tag_id for tag_id, name in enumerate(tag_names)}
    tag_ids = []
    for corpus in corpora:
        new_ids = np.full(NO_TAG + 1, NO_TAG, np.uint16)
        new_ids[: len(corpus.tag_names)] = [
            ids_by_name.get(name, NO_TAG) for name in corpus.tag_names
        ]
        tag_ids.append(new_ids[corpus.tag_ids])
    word_lengths = np.concatenate([corpus.words.lengths for corpus in corpora])
    if not word_lengths.all():
        raise ValueError("a tagged corpus contains an empty word")
    sentence_lengths = np.concatenate([np.diff(corpus.sentence_offsets) for corpus in corpora])
    codes = np.concatenate([corpus.words.codes for corpus in corpora])
    return TaggedCorpus(
        PackedStrings(codes, lengths_to_offsets(word_lengths)),
        np.concatenate(tag_ids),
        tag_names,
        lengths_to_offsets(sentence_lengths[sentence_lengths > 0]),
    )


def _check_tag_count(tag_count: int) -> None:
    if tag_count > MAX_TAG_COUNT:
        raise InputError(
            f"the training text has {tag_count:,} distinct part-of-speech tags, "
            f"and the limit is {MAX_TAG_COUNT:,}"
        )
