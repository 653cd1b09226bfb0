import numpy as np
import pytest
from support import make_corpus, make_sentence_table, make_vocabulary

from cwsflow.model.fast.entries import build_entries
from cwsflow.model.fast.features import BIGRAM_CLASS, FIRST_CHARACTER_ROW, PADDING_ID
from cwsflow.model.fast.folds import build_examples, split_folds
from cwsflow.model.fast.training_text import (
    assign_character_ids,
    build_training_text,
    compute_streams,
)
from cwsflow.model.text.packing import PackedStrings, decode


@pytest.mark.parametrize("word", ["饕餮", "饕餮纹", "饕餮纹饰"])
def test_a_word_of_only_one_fold_has_the_features_of_an_unseen_string(word):
    lines = [[word, "。", word, "。"], *make_corpus(100)]
    table, vocabulary = make_sentence_table(lines), make_vocabulary(lines)
    text = build_training_text(table, table[:0], 0)
    character_ids = assign_character_ids(text, vocabulary)
    ids, id_count = text.to_character_ids(character_ids), int(character_ids.max()) + 1
    folds, no_words = split_folds(text, ids), PackedStrings.from_strings([])
    assert len(folds) == 10 and all(ids[fold.start] == PADDING_ID for fold in folds)
    entries = build_entries(
        ids, text.starts, folds, vocabulary, character_ids, 2 * FIRST_CHARACTER_ROW, no_words
    )
    examples = build_examples(text, ids, id_count, folds, entries, np.random.default_rng(0))

    slots, position = entries.build_slots(), decode(text.codes).index(word)
    final, unseen = (
        compute_streams(ids, entries.pilots, table_slots)[position, BIGRAM_CLASS:].tolist()
        for table_slots in (slots, np.zeros_like(slots))
    )
    assert examples.streams[position, BIGRAM_CLASS:].tolist() == unseen != final
