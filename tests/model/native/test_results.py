import gc
import pickle
import sys
import tracemalloc
from copy import copy
from itertools import pairwise

import pytest
from segmenter_support import get_constant_segmenter, load_cached

from cwsflow.model.segmenter.objects import Term, Token


def test_calls_leak_no_references_or_memory(bundles):
    segmenter, text = copy(load_cached(bundles["fast"])), "今天工程师在武汉市研究Python。" * 30

    def run_calls():
        segmenter.cut(text), segmenter.spans(text), segmenter.tokenize_batch([text, ""], True)
        get_constant_segmenter(True).cut(text), segmenter.analyze_text(text)
        with pytest.raises(TypeError):
            segmenter.cut_batch([text * 20, None])

    def measure_usage():
        gc.collect()
        return (
            sys.getrefcount(Token) + sys.getrefcount(Term),
            sys.getrefcount(text),
            tracemalloc.get_traced_memory()[0],
        )

    segmenter.add_words(["今天工程师", "程师"])
    tracemalloc.start()
    run_calls()
    usages = [measure_usage()]
    for _ in range(4):
        for _ in range(200):
            run_calls()
        usages.append(measure_usage())
    tracemalloc.stop()
    assert usages[-1][:2] == usages[0][:2]
    # A leak grows in every round. The allocations of Ray's and Prefect's threads do not.
    assert min(later[2] - earlier[2] for earlier, later in pairwise(usages)) < 8000


def test_token_behaves_as_a_named_tuple(bundles):
    (token,) = load_cached(bundles["fast"]).tokenize(" " * 300 + "茶")
    assert type(token) is Token and token._asdict() == {"word": "茶", "start": 300, "end": 301}
    assert {pickle.loads(pickle.dumps(token))} == {token} == {("茶", 300, 301)}
