from cwsflow.model.graph.parse import Parse, compute_attachment_scores


def test_an_arc_is_correct_only_if_both_of_its_words_are_correct():
    gold = Parse([0, 2, 3], [2, 3, 5], [1, -1, 1])
    predicted = Parse([0, 2, 3, 4], [2, 3, 4, 5], [3, -1, 1, 1])
    assert compute_attachment_scores([gold], [predicted]) == {
        "word_f1": 400 / 7,
        "attachment_f1": 200 / 7,
    }
