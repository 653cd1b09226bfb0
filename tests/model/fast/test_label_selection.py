import pytest
from support import make_corpus, make_sentence_table, train_tiny_model

from cwsflow.model.fast.label_selection import combine_labels
from cwsflow.model.text.tables import table_to_sentences


@pytest.fixture(scope="module")
def student(tmp_path_factory):
    return train_tiny_model("fast", make_corpus(600), tmp_path_factory.mktemp("fast"), epochs=4)


def combine_lines(student, *lines):
    labels = combine_labels(make_sentence_table([line.split() for line in lines]), student)
    return [" ".join(words) for words in table_to_sentences(labels).to_word_lists()]


def test_a_confident_student_overrides_the_teacher_except_for_a_repeated_new_word(student):
    assert combine_lines(
        student,
        "今天 老师在 北京 看 了 Python 3 。",
        "昨天 学生 去 学 校 买了 茶 。",
        "周末 农民 到 市场 买了 苹果 。",
    ) == [
        "今天 老师 在 北京 看 了 Python 3 。",
        "昨天 学生 去 学校 买了 茶 。",
        "周末 农民 到 市场 买了 苹果 。",
    ]


def test_labels_on_which_the_models_agree_are_unchanged(student):
    labels = make_sentence_table(make_corpus(50))
    assert combine_labels(labels, student).equals(labels)
    assert not len(combine_labels(labels[:0], student))
