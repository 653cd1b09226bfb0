import pickle

import pytest
from support import make_corpus, make_sentence_table

import cwsflow
from cwsflow.model.fast import fine_tuning
from cwsflow.model.fast.fine_tuning import fine_tune, select_consistent_words
from cwsflow.model.segmenter.segmenter import Segmenter

NO_SENTENCES = make_sentence_table([["一"]])[:0]
CORRECTION = ["学生", "到", "图书", "馆", "寻找", "问题"]


@pytest.fixture(scope="module")
def base(bundles):
    return cwsflow.load(bundles["fast"]).model


def test_a_correction_changes_only_its_own_words_and_leaves_the_base_intact(base):
    base_state = pickle.dumps(base)
    model = fine_tune(base, NO_SENTENCES, make_sentence_table([CORRECTION]), is_weak=False)
    assert Segmenter(model).cut("".join(CORRECTION)) == CORRECTION
    assert pickle.dumps(base) == base_state
    texts = ["".join(words) for words in make_corpus(200, seed=1) if "图书馆" not in words]
    assert Segmenter(model).cut_batch(texts) == Segmenter(base).cut_batch(texts)


def test_labelled_words_and_punctuated_corrections_become_training_words(base):
    sentences, corrections = (make_sentence_table([words]) for words in (["新词"], ["他", "……"]))
    words = fine_tune(base, sentences, corrections, is_weak=False).get_training_words()
    assert words == [*base.get_training_words(), "新词", "……"]


def test_a_word_that_would_override_a_correction_is_no_entry(base):
    corrections = make_sentence_table([["长江", "大桥"], ["修理自行车"]])
    words = ["长江大桥", "修理自行车"]
    assert select_consistent_words(base, words, corrections) == ["修理自行车"]


def test_no_row_is_added_beyond_the_limit_of_the_hash_table(base, monkeypatch):
    corrections = make_sentence_table(make_corpus(50, seed=2))
    assert len(fine_tune(base, NO_SENTENCES, corrections, False).rows) > len(base.rows) + 4
    monkeypatch.setattr(fine_tuning, "MAX_ROW_COUNT", len(base.rows) + 4)
    assert len(fine_tune(base, NO_SENTENCES, corrections, False).rows) <= len(base.rows) + 4
