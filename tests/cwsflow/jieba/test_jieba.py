"""`cwsflow.jieba`, compared with the real jieba."""

import inspect
import io
import json
import pickle
from pathlib import Path

import jieba as real_jieba
import pytest
from hypothesis import given
from hypothesis import strategies as st
from registered import run_python
from sklearn.feature_extraction.text import CountVectorizer

import cwsflow
import cwsflow.jieba as jieba

TEXT = "今天我们去北京研究历史。"
WORDS = ["今天", "我们", "去", "北京", "研究", "历史", "。"]
FRAGMENTS = [
    *WORDS,
    "长江大桥",
    "貔貅饕餮",
    "Blue Harbor",
    "3.5",
    *" \t\r\n\u3000\x1c",
    "\r\n",
    "👍🏽",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS)).map("".join)


@pytest.fixture(scope="module")
def loaded_tokenizer(bundles):
    jieba.use(bundles["fast"], dictionary=["长江大桥", "Blue Harbor", "Blue", "Harbor"])
    tokenizer = jieba.Tokenizer()
    tokenizer.initialize()
    return tokenizer


def list_parameters(function):
    return [
        (parameter.name, parameter.default)
        for parameter in inspect.signature(function).parameters.values()
    ]


@pytest.mark.parametrize("name", sorted(set(jieba.__all__) - {"install_as_jieba", "use"}))
def test_signatures_and_constants_match_jieba(name):
    member, jieba_member = getattr(jieba, name), getattr(real_jieba, name)
    if name.isupper():
        assert member == jieba_member
    elif callable(jieba_member) and name != "strdecode":
        assert inspect.isgeneratorfunction(member) == inspect.isgeneratorfunction(jieba_member)
        assert list_parameters(member) == list_parameters(
            getattr(real_jieba, name.replace("lcut", "cut"))
        )
    else:
        assert type(member).__name__ == type(jieba_member).__name__


@given(TEXTS)
def test_whitespace_tokens_match_jieba(loaded_tokenizer, text):
    text = text.replace("Blue Harbor", "")
    expected = real_jieba.re_skip_default.findall(text)
    for words in (
        loaded_tokenizer.lcut(text),
        loaded_tokenizer.lcut(text, True),
        loaded_tokenizer.lcut_for_search(text),
    ):
        assert [word for word in words if not word.strip()] == expected


@given(TEXTS, st.booleans())
def test_tokens_cover_the_text_and_search_mode_only_adds_tokens(loaded_tokenizer, text, hmm):
    tokens = list(loaded_tokenizer.tokenize(text, HMM=hmm))
    assert [word for word, _, _ in tokens] == loaded_tokenizer.lcut(text, HMM=hmm)
    assert "".join(loaded_tokenizer.cut(text, HMM=hmm)) == text
    search_tokens = list(loaded_tokenizer.tokenize(text, "search", hmm))
    assert [token for token in search_tokens if token in tokens] == tokens
    assert [word for word, _, _ in search_tokens] == list(
        loaded_tokenizer.cut_for_search(text, hmm)
    )
    assert all(
        type(token) is tuple and text[token[1] : token[2]] == token[0] for token in search_tokens
    )
    assert not any(token[0].isspace() for token in set(search_tokens) - set(tokens))


def test_search_and_full_mode(loaded_tokenizer):
    assert loaded_tokenizer.lcut_for_search("去 长江大桥") == [
        "去",
        " ",
        "长江",
        "大桥",
        "长江大桥",
    ]
    assert loaded_tokenizer.lcut_for_search("长江大桥", HMM=False) == ["长江", "大桥", "长江大桥"]
    full = ["去", "武汉市", "市长", "长江", "长江大桥", "大桥", "Python"]
    assert loaded_tokenizer.lcut("去武汉市长江大桥Python", cut_all=True) == full


def test_unknown_words_are_split_without_hmm(loaded_tokenizer):
    text = "今天貔貅去饕餮研究觊觎。"
    assert {"貔貅", "饕餮", "觊觎"} & set(loaded_tokenizer.lcut(text))
    assert loaded_tokenizer.lcut(text, HMM=False) == ["今天", *"貔貅去饕餮", "研究", *"觊觎。"]


def test_bytes_are_utf8_or_gbk():
    assert jieba.lcut(TEXT.encode()) == list(jieba.cut(TEXT.encode("gbk"))) == WORDS
    with pytest.raises(ValueError, match="str"):
        list(jieba.tokenize(TEXT.encode()))


def test_last_entry_for_a_word_applies():
    other_tokenizer = jieba.Tokenizer()
    jieba.add_word("北京研究", 10, "n")
    assert "北京研究" in jieba.lcut(TEXT)
    assert other_tokenizer.lcut(TEXT) == WORDS
    jieba.del_word("北京研究")
    jieba.del_word("历史")
    assert jieba.lcut(TEXT) == [*WORDS[:5], "历", "史", "。"]
    jieba.add_word("历史".encode())
    assert jieba.lcut(TEXT) == WORDS
    jieba.add_word("天我", tag="force")
    assert "天我" in jieba.lcut(TEXT)


def test_suggest_freq_joins_a_word_and_splits_a_tuple():
    assert (jieba.suggest_freq("去北京"), jieba.suggest_freq(("今", "天"))) == (1, 0)
    assert jieba.lcut(TEXT) == WORDS
    jieba.suggest_freq("去北京", True)
    jieba.suggest_freq(("今", "天"), tune=True)
    assert jieba.lcut(TEXT) == ["今", "天", "我们", "去北京", *WORDS[4:]]
    jieba.suggest_freq(("去", "北京"), True)
    assert jieba.lcut(TEXT)[3:5] == ["去", "北京"]


@pytest.mark.parametrize("source_type", ["name", "path", "binary", "text", "lines"])
def test_load_userdict_accepts_paths_and_files(tmp_path, source_type):
    content = "\ufeff北京研究 3 n\r\n\r\n历史 0\r\n"
    (path := tmp_path / "words.txt").write_bytes(content.encode())
    files = {"binary": io.BytesIO(content.encode()), "text": io.StringIO(content)}
    jieba.load_userdict(
        {"name": str(path), "path": path, "lines": content.split("\n"), **files}[source_type]
    )
    assert jieba.lcut(TEXT) == [*WORDS[:3], "北京研究", "历", "史", "。"]


def test_use_changes_the_model_and_keeps_added_words(character_bundle, tmp_path):
    jieba.add_word("北京研究")
    assert jieba.lcut(TEXT)[:4] == [*WORDS[:3], "北京研究"]
    jieba.use(cwsflow.load(character_bundle))
    with pytest.raises(cwsflow.InputError):
        jieba.use(tmp_path)
    assert jieba.lcut(TEXT)[:6] == [*"今天我们去", "北京研究"]
    assert jieba.Tokenizer().lcut(TEXT)[:2] == ["今", "天"]


def test_a_pickled_vectorizer_keeps_its_model(character_bundle):
    jieba.add_word("北京研究")
    pickled = pickle.dumps(CountVectorizer(tokenizer=jieba.lcut, token_pattern=None))
    jieba.use(character_bundle)
    assert {"今天", "北京研究"} < set(pickle.loads(pickled).fit([TEXT]).vocabulary_)


@pytest.mark.parametrize("start_method", ["forkserver", "spawn", "fork"])
def test_pool_workers_inherit_the_model_and_added_words(character_bundle, start_method):
    program = Path(__file__).with_name("jieba_pool_program.py")
    results = json.loads(run_python(program, start_method, character_bundle))
    assert results["default"] == [WORDS, WORDS]
    assert results["added_words"] == [*WORDS[:3], "北京研究", "历", "史", "。"]
    expected, new_tokenizer_words = results["parent"]
    assert expected == ["今", "天", "我们", "去", "北京研究", "历", "史", "。"]
    assert new_tokenizer_words[:5] == ["今", "天", "我们", "去", "北"]
    assert results["pool"] == results["nested_executor"] == results["parent"]
    assert results["bound_method"] == expected


def test_a_main_dictionary_replaces_the_added_words(tmp_path):
    (path := tmp_path / "dict.txt.big").write_text("北京研究 3 n\n史 9 n\n", "utf-8")
    expected = [*WORDS[:3], "北京研究", *WORDS[5:]]
    assert jieba.Tokenizer(dictionary=path).lcut(TEXT) == expected
    jieba.del_word("今天")
    jieba.set_dictionary(str(path))
    assert (jieba.dt.dictionary, jieba.lcut(TEXT)) == (str(path), expected)
    assert "史" not in jieba.dt.get_segmenter().entries
    with jieba.get_dict_file() as file:
        assert file.read() == path.read_bytes()
    jieba.add_word("今天我们")
    jieba.initialize(path)
    with pytest.raises(cwsflow.InputError, match="missing"):
        jieba.set_dictionary(tmp_path / "missing")
    assert jieba.lcut(TEXT) == ["今天我们", *expected[2:]]


def test_the_path_of_the_default_dictionary_selects_no_file():
    path = Path(jieba.__file__).with_name(jieba.DEFAULT_DICT_NAME)
    jieba.add_word("北京研究")
    jieba.set_dictionary(path)
    jieba.load_userdict(path)
    assert (jieba.dt.dictionary, jieba.lcut(TEXT)) == (None, WORDS)


def test_frequencies_follow_the_training_words_and_the_entries():
    assert not jieba.dt.initialized
    assert jieba.dt.FREQ["。"] > jieba.dt.FREQ["北京"] > 0
    assert jieba.dt.initialized
    assert jieba.get_FREQ("北京研究") is None
    jieba.add_word("北京研究")
    jieba.del_word("历史")
    assert (jieba.get_FREQ("北京研究"), jieba.get_FREQ("历史")) == (1, 0)
    assert real_jieba.Tokenizer.gen_pfdict(jieba.get_dict_file())[1] == jieba.dt.total
    assert jieba.get_DAG("北京研究") == {0: [1, 3], 1: [1], 2: [3], 3: [3]}


def test_parallel_and_paddle_modes_give_the_same_words():
    assert jieba.__version__ == real_jieba.__version__
    jieba.enable_paddle()
    jieba.enable_parallel(4)
    assert jieba.lcut(f"{TEXT}\n{TEXT}", use_paddle=True) == [*WORDS, "\n", *WORDS]
    jieba.disable_parallel()


def test_an_invalid_entry_fails_at_once_and_is_not_kept():
    for word, tag in [("长" * 201, None), ("北京研究", "two words")]:
        with pytest.raises(cwsflow.InputError):
            jieba.add_word(word, tag=tag)
    assert jieba.lcut(TEXT) == WORDS


def test_unsupported_features_raise_errors_that_name_them():
    for name in ("calc", "finalseg"):
        with pytest.raises(AttributeError, match=f"has no attribute {name}"):
            getattr(jieba, name)
