import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ltp import LTP

from cwsflow.model.errors import InputError
from cwsflow.model.graph.parse import Parse
from cwsflow.model.parsing.source import BUNDLED_PARSER_DIRECTORY, locate_parser

SENTENCES = ["他在图书馆看书。", "我们明年去北京参观博物馆，然后回上海工作。", "这是1998年的事。"]


@pytest.fixture(scope="module")
def bundled_parser():
    return locate_parser("bundled").open()


def test_the_bundled_parser_finds_subject_and_object(bundled_parser):
    (parse,) = bundled_parser.parse(["我们喜欢音乐。"])
    assert parse == Parse([0, 2, 4, 6], [2, 4, 6, 7], [1, -1, 1, 1])
    assert sum(path.stat().st_size for path in BUNDLED_PARSER_DIRECTORY.iterdir()) <= 8_000_000


def test_parses_equal_those_of_the_ltp_pipeline(bundled_parser):
    ltp = LTP(str(BUNDLED_PARSER_DIRECTORY))
    ltp.tokenizer.batch_encode_plus = ltp.tokenizer.__call__  # removed in transformers 5
    words, trees = ltp.pipeline(SENTENCES, tasks=["cws", "dep"]).to_tuple()
    for row, (parse, relations) in enumerate(
        labeled_parses := bundled_parser.parse_with_relations(SENTENCES)
    ):
        spans = zip(parse.starts, parse.ends, strict=True)
        assert [SENTENCES[row][start:end] for start, end in spans] == words[row]
        assert {"head": [head + 1 for head in parse.heads], "label": relations} == trees[row]
    assert bundled_parser.parse(SENTENCES) == [parse for parse, _ in labeled_parses]


@given(st.text("他看书。 \u200b㎡…ﬁ𠮷[SEP]\u0301", max_size=30), st.sampled_from([1, 40]))
def test_offsets_stay_aligned_in_long_texts_and_with_unusual_characters(
    bundled_parser, unit, repeat_count
):
    text = unit * repeat_count
    ((parse, relations),) = bundled_parser.parse_with_relations([text])
    assert len(relations) == len(parse.heads)
    boundaries = [
        boundary for span in zip(parse.starts, parse.ends, strict=True) for boundary in span
    ]
    assert boundaries == sorted(boundaries)
    words = [text[start:end] for start, end in zip(parse.starts, parse.ends, strict=True)]
    assert all(word and word == word.strip() for word in words)
    assert "".join(words).replace(" ", "") == text.replace(" ", "")
    assert all(-1 <= head < len(words) and head != index for index, head in enumerate(parse.heads))


@pytest.mark.parametrize("target", ["os.system", "ltp_core.models.processor.torch.load"])
def test_a_config_with_an_untrusted_target_is_rejected(tmp_path, target):
    directory = shutil.copytree(BUNDLED_PARSER_DIRECTORY, tmp_path / "parser")
    config = json.loads((directory / "config.json").read_bytes())
    config["model"]["backbone"]["config"] = {"_ltp_target_": target}
    (directory / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="not one of LTP's own"):
        locate_parser(str(directory)).open()
