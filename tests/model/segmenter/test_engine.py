from segmenter_support import load_cached
from support import make_corpus


def test_batch_of_many_groups_equals_its_texts_segmented_separately(bundles):
    segmenter = load_cached(bundles["fast"])
    texts = [
        "".join(words)[: index % 23] * (index % 97 or 200)
        for index, words in enumerate(make_corpus(600))
    ]
    assert segmenter.tokenize_batch(texts) == list(map(segmenter.tokenize, texts))
