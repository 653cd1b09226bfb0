import sys

from segmenter_support import get_constant_segmenter

from cwsflow.model.native.token_pool import get_token_pool


def test_reuse_changes_neither_a_retained_token_nor_a_hash():
    segmenter, retained, expected = get_constant_segmenter(False), [], []
    for index in range(5 * len(get_token_pool())):
        word, start = f"word{index}", index % 7
        (token,) = segmenter.tokenize(" " * start + word)
        assert hash(token) == hash((word, start, start + len(word)))
        if index % 3 == 0:
            retained.append(token)
            expected.append((word, start, start + len(word)))
    assert retained == expected


def test_pool_releases_a_word_and_never_retains_a_long_one():
    segmenter = get_constant_segmenter(False)
    short_word, long_word = (segmenter.tokenize("a" * length)[0].word for length in (9, 1000))
    assert sys.getrefcount(short_word) == sys.getrefcount(long_word) + 1
    for _ in range(len(get_token_pool())):
        segmenter.tokenize("b")
    assert sys.getrefcount(short_word) == sys.getrefcount(long_word)
