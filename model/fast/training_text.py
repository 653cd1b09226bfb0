"""The training sentences as one array of characters, with padding between lines."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..lexicon.vocabulary import Vocabulary
from ..text.characters import CLOSING, SENTENCE_FINAL, get_character_flags
from ..text.folding import get_folding_table
from ..text.packing import SPACE_CODE
from ..text.tables import get_gold_starts, pack_text
from .features import PADDING_ID, PADDING_LENGTH, STREAM_COUNT, UNKNOWN_ID, extract_features

_BMP_SIZE = 0x10000  # code points in the Basic Multilingual Plane
_MAX_CHARACTER_COUNT = 20_000
_JOIN_PROBABILITY = 0.5


class TrainingText(NamedTuple):
    codes: np.ndarray  # SPACE_CODE is padding
    starts: np.ndarray  # 1 where a gold word starts
    corrections_start: int  # the position at which the corrections start

    def to_character_ids(self, character_ids: np.ndarray) -> np.ndarray:
        return character_ids.take(self.codes, mode="clip")


def build_training_text(sentences: pa.Table, corrections: pa.Table, seed: int) -> TrainingText:
    """Concatenate `sentences` and `corrections`, with padding between lines.

    At inference time a line often has several sentences. So a random half of the sentences that end
    in final or closing punctuation are joined to the next one without padding.
    """
    table = pa.concat_tables([sentences, corrections])
    text = pack_text(table)
    ends = text.offsets[1:]
    joins_next = get_character_flags()[text.codes[ends - 1]] & (SENTENCE_FINAL | CLOSING) != 0
    joins_next &= np.random.default_rng(seed).random(len(ends)) < _JOIN_PROBABILITY
    joins_next[len(sentences) - 1 :] = False
    padding_positions = np.repeat(np.r_[0, ends[~joins_next]], PADDING_LENGTH + 1)
    corrections_offset = text.offsets[len(sentences)]
    return TrainingText(
        np.insert(text.codes, padding_positions, SPACE_CODE),
        np.insert(get_gold_starts(table), padding_positions, 1),
        int(corrections_offset + np.searchsorted(padding_positions, corrections_offset)),
    )


def assign_character_ids(text: TrainingText, vocabulary: Vocabulary) -> np.ndarray:
    """Return the id of each code point. The last item is the id of all higher code points."""
    folded_codes = get_folding_table()[:_BMP_SIZE]
    folded_codes = np.where(folded_codes < _BMP_SIZE, folded_codes, np.arange(_BMP_SIZE))
    words = vocabulary.words
    listed_codes = words.codes[np.repeat(vocabulary.list_levels > 0, words.lengths)]
    codes = np.r_[text.codes, text.codes[text.corrections_start :]]
    counts = np.bincount(folded_codes[codes[codes < _BMP_SIZE]], minlength=_BMP_SIZE)
    # A character that occurs once stays unknown, which trains the rows for unseen characters.
    counts[counts == 1] = 0
    counts[listed_codes[listed_codes < _BMP_SIZE]] += 1
    counts[SPACE_CODE] = 0
    known_count = min(_MAX_CHARACTER_COUNT, np.count_nonzero(counts))
    known_codes = np.argsort(-counts, kind="stable")[:known_count]
    ids = np.full(_BMP_SIZE, UNKNOWN_ID, np.uint16)
    ids[known_codes] = UNKNOWN_ID + 1 + np.arange(len(known_codes))
    ids[SPACE_CODE] = PADDING_ID
    return np.append(ids[folded_codes], np.uint16(UNKNOWN_ID))


def compute_streams(ids: np.ndarray, pilots: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Return the feature streams [positions, STREAM_COUNT] of the character `ids`."""
    streams = np.zeros((len(ids), STREAM_COUNT), np.uint32)
    empty_weights = np.empty((0, 1), np.int8)  # only prefetched, which cannot cause a memory fault
    extract_features(ids, pilots, slots, empty_weights, streams)
    return streams
