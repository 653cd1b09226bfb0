"""`fast` on a small real corpus: word lists, corrections, weight averaging and margins."""

import pickle
from collections import Counter
from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
from support import (
    list_words_by_frequency,
    make_sentence_table,
    make_vocabulary,
    read_peoples_daily,
)

from cwsflow.model.fast import entries
from cwsflow.model.fast.settings import FastSettings
from cwsflow.model.fast.training import train_fast
from cwsflow.model.fast.uncertainty import select_low_margin_spans
from cwsflow.model.files.dictionary import Entry
from cwsflow.model.lexicon.terms import Terms
from cwsflow.model.lexicon.word_list import merge_dictionary, read_word_list
from cwsflow.model.scoring.counts import compute_f1, count_words
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.packing import PackedStrings
from cwsflow.model.text.sentences import to_raw_text
from cwsflow.model.text.tables import table_to_sentences

SENTENCES = table_to_sentences(make_sentence_table(read_peoples_daily(1400))).to_word_lists()
TRAIN_SENTENCES, NEW_SENTENCES, TEST_SENTENCES = (
    SENTENCES[:2000],
    SENTENCES[2000:2020],
    SENTENCES[2100:],
)


def train_model(sentences, word_list=None, corrections=(), champion=None):
    vocabulary, words = make_vocabulary(sentences, word_list), list_words_by_frequency(sentences)
    correction_table = make_sentence_table(corrections) if corrections else None
    table = make_sentence_table(sentences)
    return train_fast(table, vocabulary, words, FastSettings(), correction_table, champion)


def segment_sentences(model, sentences=TEST_SENTENCES):
    return Segmenter(model).cut_batch(map("".join, sentences))


def compute_test_f1(model):
    return compute_f1(count_words(TEST_SENTENCES, segment_sentences(model)).sum(0))


def compute_churn(old_model, new_model):
    """Return the fraction of test sentences that the two models segment differently."""
    pairs = zip(segment_sentences(old_model), segment_sentences(new_model), strict=True)
    return np.mean([old_words != new_words for old_words, new_words in pairs])


@pytest.fixture(scope="module")
def champion():
    return train_model(TRAIN_SENTENCES)


@pytest.fixture(scope="module")
def open_track_model():
    return train_model(TRAIN_SENTENCES, read_word_list("jieba"))


def test_the_word_list_raises_f1_and_the_corpus_takes_precedence(champion, open_track_model):
    model = open_track_model
    assert compute_test_f1(model) > compute_test_f1(champion) + 2
    # The word list has this name as one word.
    assert segment_sentences(model, [["江泽民说"]]) == [["江", "泽民", "说"]]


def test_overlapping_words_are_not_merged_into_an_invented_word(open_track_model):
    texts = ["结婚的和尚未结婚的青年都来了", "他说的确实在理", "提高产品质量", "部分居民生活水平"]
    words = set(chain.from_iterable(Segmenter(open_track_model).cut_batch(texts)))
    assert not words & {"和尚未", "的确实", "确实在", "高产品", "产品质", "部分居", "居民生"}


def test_a_query_is_segmented_as_it_is_in_a_sentence(open_track_model):
    lines, segmenter = segment_sentences(open_track_model), Segmenter(open_track_model)
    words = {word for line in lines for word in line if len(word) > 1}
    assert np.mean([len(parts) > 1 for parts in segmenter.cut_batch(words)]) < 0.025
    pairs = [line[2:4] for line in lines if len(line) > 4]
    actual = segment_sentences(open_track_model, pairs)
    assert compute_f1(count_words(pairs, actual).sum(0)) > 94


@pytest.mark.parametrize("word_list", ["none", "jieba"])
def test_raw_text_adds_its_new_words_but_no_phrases(champion, open_track_model, word_list):
    new_word, phrase = "码农", "很硬"
    context_sentences = [words for words in TEST_SENTENCES if len(words) > 8][:120]
    raw_sentences = [
        [*words[:2], new_word, *words[2:6], *phrase, *words[6:]] for words in context_sentences
    ]
    raw_vocabulary = make_vocabulary(TRAIN_SENTENCES + raw_sentences)
    vocabulary = replace(
        make_vocabulary(TRAIN_SENTENCES, read_word_list(word_list)),
        ngrams=raw_vocabulary.ngrams,
        ngram_varieties=raw_vocabulary.ngram_varieties,
        ngram_counts=raw_vocabulary.ngram_counts,
    )
    table, words = make_sentence_table(TRAIN_SENTENCES), champion.get_training_words()
    model = train_fast(table, vocabulary, words, FastSettings())

    baseline = champion if word_list == "none" else open_track_model
    assert baseline.copy_without_raw_text() is None
    reverted = pickle.loads(pickle.dumps(model)).copy_without_raw_text()
    assert segment_sentences(reverted) == segment_sentences(baseline)
    old_counts, new_counts = (
        Counter(chain.from_iterable(segment_sentences(version, raw_sentences)))
        for version in (baseline, model)
    )
    assert new_counts[new_word] > max(0.85 * len(context_sentences), old_counts[new_word] + 15)
    assert new_counts[phrase] <= old_counts[phrase]


@pytest.mark.parametrize(
    "words", [["我"], ["我们"], ["a", "b"], ["中华人民共和国驻英国大使馆", "。"]]
)
def test_a_corpus_of_one_short_sentence_is_reproduced(words):
    assert Segmenter(train_model([words])).cut(to_raw_text([words])[0]) == words


def test_a_champion_with_other_features_is_not_averaged(champion):
    old_champion = replace(champion, rows=-champion.rows, feature_version=1)
    assert np.array_equal(train_model(TRAIN_SENTENCES, champion=old_champion).rows, champion.rows)


def test_dictionary_entries_never_evict_words_of_the_word_list(monkeypatch, tmp_path):
    listed_words, user_words = ["甲乙", "丙丁"], ["戊己", "庚辛", "壬癸"]
    (path := tmp_path / "list.txt").write_text("\n".join(listed_words), "utf-8")
    word_list = merge_dictionary(
        read_word_list(str(path)), [Entry(word, "keep") for word in user_words]
    )
    monkeypatch.setattr(entries, "_MAX_LISTED_WORD_COUNT", len(listed_words))
    vocabulary = make_vocabulary([["我们"]], word_list)
    ids, offsets = entries._select_listed_words(vocabulary, np.arange(0x10000)).ids
    strings = PackedStrings(ids.astype(np.uint32), offsets).to_strings()
    assert sorted(strings) == sorted(listed_words + user_words)


def test_weight_averaging_reduces_churn_without_lowering_f1(champion):
    sentences = TRAIN_SENTENCES + NEW_SENTENCES
    independent_model = train_model(sentences)
    averaged_model = train_model(sentences, champion=champion)
    assert compute_churn(champion, averaged_model) < compute_churn(champion, independent_model) / 2
    assert compute_test_f1(averaged_model) > compute_test_f1(champion) - 0.1


def test_a_corrected_corpus_overrides_the_champion_in_one_run():
    mislabeled_sentences = [
        " ".join(words).replace("发展", "发 展").split() for words in TRAIN_SENTENCES
    ]
    old_model = train_model(mislabeled_sentences)
    new_model = train_model(TRAIN_SENTENCES, champion=old_model)
    old_count, new_count, gold_count = (
        sum(words.count("发展") for words in sentences)
        for sentences in (
            segment_sentences(old_model),
            segment_sentences(new_model),
            TEST_SENTENCES,
        )
    )
    assert old_count == 0 and new_count >= 0.95 * gold_count > 0


def test_corrections_are_reproduced_without_lowering_f1(champion):
    unseen_sentences = SENTENCES[2000:2100]
    pairs = zip(unseen_sentences, segment_sentences(champion, unseen_sentences), strict=True)
    corrections = [gold for gold, predicted in pairs if gold != predicted][:40]
    model = train_model(TRAIN_SENTENCES, corrections=corrections, champion=champion)
    pairs = zip(corrections, segment_sentences(model, corrections), strict=True)
    assert sum(gold == predicted for gold, predicted in pairs) >= 38
    assert compute_test_f1(model) > compute_test_f1(champion) - 0.05


def test_clauses_with_a_low_margin_or_a_term_are_selected_for_the_teacher(champion):
    sentences = make_sentence_table(
        [["我们，", "我们，", "饕餮魍魉龃龉囹圄。"], ["我们"], ["我们，", "我们的，", "我们"]]
    )

    def select_spans(threshold, *strings):
        terms = Terms(PackedStrings.from_strings(strings), np.ones(len(strings), np.float32))
        indices, spans = select_low_margin_spans(sentences, champion.compiled, threshold, terms)
        return list(zip(indices.tolist(), spans, strict=True))

    assert select_spans(0) == []
    assert select_spans(2, "们的") == [(0, "饕餮魍魉龃龉囹圄。"), (2, "我们的，")]
    assert select_spans(100) == list(enumerate(sentences["text"].to_pylist()))
