import json
import tracemalloc
from copy import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st
from segmenter_support import LINES, TEXTS, load_cached, to_output_record
from tagged_bundle import get_tagged_bundle

from cwsflow.model.writers.formatting import format_json_fields, format_lines


@given(LINES, st.booleans())
def test_each_output_line_has_the_tokens_of_its_input_line(bundles, lines, search):
    segmenter, block = load_cached(bundles["fast"]), "".join(line + "\n" for line in lines)
    expected = [to_output_record(segmenter.tokenize(line, search)) for line in lines]
    text = format_lines(segmenter, "text", search, block).decode()
    assert text == "".join(" ".join(record["words"]) + "\n" for record in expected)
    json_lines = format_lines(segmenter, "jsonl", search, block).split(b"\n")[:-1]
    assert list(map(json.loads, json_lines)) == expected
    assert segmenter.cut_lines(block) == format_lines(segmenter, "text", False, block).decode()


@given(st.lists(TEXTS | st.just("山" * 1200), max_size=4), st.booleans())
def test_json_arrays_have_the_tokens_of_each_text(bundles, texts, search):
    segmenter = load_cached(bundles["fast"])
    expected = [to_output_record(segmenter.tokenize(text, search)) for text in texts]
    words, offsets = json.loads(
        (b"{%b}" % format_json_fields(segmenter, texts, search)).decode()
    ).values()
    assert words == [record["words"] for record in expected]
    assert offsets == [record["offsets"] for record in expected]
    assert segmenter.cut_batch(texts, search) == words


@given(LINES)
def test_each_format_has_the_tags_of_its_words(bundles, lines):
    segmenter = copy(load_cached(get_tagged_bundle(bundles["fast"])))
    segmenter.add_words("😊", tag='表情"\\' * 20)
    block, token_lists = "".join(line + "\n" for line in lines), segmenter.tag_batch(lines)
    assert format_lines(segmenter, "text", False, block, pos=True).decode() == "".join(
        " ".join(f"{token.word}/{token.tag}" for token in tokens) + "\n" for tokens in token_lists
    )
    tags = [[token.tag for token in tokens] for tokens in token_lists]
    json_lines = format_lines(segmenter, "jsonl", False, block, pos=True).split(b"\n")[:-1]
    assert list(map(json.loads, json_lines)) == [
        to_output_record(tokens) | {"tags": row}
        for tokens, row in zip(token_lists, tags, strict=True)
    ]
    fields = format_json_fields(segmenter, lines, False, with_offsets=False, pos=True)
    assert json.loads(b"{%b}" % fields) == {"words": segmenter.cut_batch(lines), "tags": tags}


@pytest.mark.parametrize(
    ("output_format", "search"), [("jsonl", False), ("jsonl", True), ("text", True)]
)
def test_peak_memory_is_proportional_to_line_length(bundles, output_format, search):
    segmenter, line = load_cached(bundles["fast"]), "今天工程师在武汉市研究计算机" * 30_000 + "\n"
    segmenter.warm()
    tracemalloc.start()
    format_lines(segmenter, output_format, search, line)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 64 * len(line)  # This includes reserved pages that are never written.
