import pytest
from support import make_corpus, make_sentence_table

from cwsflow.model.fast.fine_tuning import fine_tune
from cwsflow.model.fast.settings import FastSettings
from cwsflow.model.fast.weak_labels import (
    generate_texts,
    remove_contradicted_words,
    train_on_weak_labels,
)
from cwsflow.model.files.dictionary import Entry
from cwsflow.model.lexicon.settings import NgramSettings
from cwsflow.model.lexicon.word_list import read_word_list
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.text.corrections import select_corrected_words


def train_student(lines, entries=()):
    settings = read_word_list("none"), NgramSettings(), FastSettings(epochs=3)
    return train_on_weak_labels(make_sentence_table(lines), entries, *settings)


@pytest.mark.parametrize("line_count", [150, 1500, 6000])
def test_no_amount_of_weak_labels_outvotes_a_correction_or_an_entry(line_count):
    # The labels have each of the two joined words once, which makes it a training word.
    student = train_student([*make_corpus(line_count), ["看了", "我们在"]])
    corrections = make_sentence_table(
        [["昨天", "他", "去", "火车", "站", "买", "茶"], ["周末", "老师", "看了", "历史"]]
    )
    entries = [Entry("我们在", "keep"), Entry("自行 车", "split")]
    model = remove_contradicted_words(student, corrections, entries)
    model = fine_tune(model, corrections[:0], corrections, is_weak=True)
    segmenter = Segmenter(model, [*select_corrected_words(corrections, corrections[:0]), *entries])

    replacements = {"火车站": "火车 站", "看 了": "看了", "我们 在": "我们在", "自行车": "自行 车"}
    lines = [" ".join(words) for words in make_corpus(400, seed=1)]
    for weak_label, correct_label in replacements.items():
        texts = [line.replace(" ", "") for line in lines if weak_label in line]
        assert all(weak_label in " ".join(Segmenter(student).cut(text)) for text in texts[:2])
        assert all(correct_label in " ".join(words) for words in segmenter.cut_batch(texts))
    assert not {"火车站", "看了", "我们在", "自行车"} & set(model.get_training_words())


def test_a_student_learns_dictionary_entries_that_its_labels_split():
    student = train_student(make_corpus(300), [Entry("我们在", "keep")])
    assert Segmenter(student).cut("今天我们在北京")[1] == "我们在"


def test_generated_text_is_bounded_and_prefers_frequent_words():
    words = [chr(0x4E00 + rank) * 2 for rank in range(1000)]
    texts = generate_texts(words, 5000, seed=0)
    assert len(text := "".join(texts)) == 5000 and texts == generate_texts(words, 5000, seed=0)
    assert text.count(words[0]) > 5 * text.count(words[-1]) + 10
