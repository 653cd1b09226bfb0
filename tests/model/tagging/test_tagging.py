import pickle
import random
from collections import Counter

import numpy as np
import pytest

from cwsflow.model.errors import InputError
from cwsflow.model.tagging import training
from cwsflow.model.tagging.corpus import MAX_TAG_COUNT, TaggedCorpus, select_compatible_corpora
from cwsflow.model.tagging.training import MAX_FILE_BYTES, train_tagger

# The tag of 研究 depends on the previous word, and that of 在 on the word after the next one.
PATTERNS = [
    "他们/r 研究/v NOUN/n 。/w",
    "NOUN/n 的/u 研究/vn 。/w",
    "PLACE/ns 有/v NUMBER/m 个/q NOUN/n ，/w",
    "PERSON/nr 在/p PLACE/ns 研究/v NOUN/n 。/w",
    "PERSON/nr 在/v PLACE/ns 。/w",
]
NAME_CHARACTERS = "安宁平康华明东西南北江河湖海山林金银玉石春夏秋冬"


def parse_sentence(line):
    return [tuple(token.rsplit("/", 1)) for token in line.split()]


def generate_sentences(count, seed=0):
    rng = random.Random(seed)

    def generate_word(word):
        name = "".join(rng.choices(NAME_CHARACTERS, k=2))
        return {
            "NOUN": rng.choice(["历史", "电脑", "问题", "文化"]),
            "PLACE": name + "县",
            "PERSON": "王" + name,
            "NUMBER": str(rng.randrange(10_000)),
        }.get(word, word)

    patterns = map(parse_sentence, rng.choices(PATTERNS, k=count))
    return [[(generate_word(word), tag) for word, tag in pattern] for pattern in patterns]


def get_words(sentences):
    return [[word for word, _ in sentence] for sentence in sentences]


def get_tags(sentences):
    return [[tag for _, tag in sentence] for sentence in sentences]


def train(sentences, **options):
    return train_tagger([TaggedCorpus.from_sentences(sentences)], **options)


def tag_line(tagger, line, tags_by_word=None):
    return " ".join(tagger.tag_sentences([line.split()], tags_by_word)[0])


@pytest.fixture(scope="module")
def tagger():
    return train(generate_sentences(600))


def test_new_sentences_are_tagged_by_context_and_spelling(tagger):
    sentences = generate_sentences(200, seed=1)
    assert tagger.tag_sentences(get_words(sentences)) == get_tags(sentences)


def test_script_width_and_unseen_symbols_are_folded(tagger):
    assert tag_line(tagger, "安寧縣 有 ８８ 個 電腦 ！") == "ns v m q n w"
    assert tag_line(tagger, "他们 研究 历史 …… 😊") == "r v n w w"


def test_a_long_line_is_tagged_like_its_sentences_at_any_chunk_offset(tagger):
    words = [word for sentence in get_words(generate_sentences(60, seed=2)) for word in sentence]
    tags = [tag for sentence in get_tags(generate_sentences(60, seed=2)) for tag in sentence]
    lines = [["。"] * count + words for count in range(70)]
    assert [line[-len(tags) :] for line in tagger.tag_sentences(lines)] == [tags] * 70


def test_a_line_has_the_same_tags_alone_and_among_other_lines(tagger):
    rng = random.Random(0)
    words = ["在", "研究", "的", "。", "安宁县", "x", "𠀀", "\ud800", "哈" * 300]
    lines = [rng.choices(words, k=rng.choice([0, 1, 2, 3, 61, 62, 63, 130])) for _ in range(80)]
    assert tagger.tag_sentences(lines) == [tagger.tag_sentences([line])[0] for line in lines]
    assert tagger.tag_sentences([]) == []


def test_the_tag_of_an_entry_overrides_the_prediction(tagger):
    line = "他们 研究 電腦 GPU 。"
    tags_by_word = {"研究": "vn", "电脑": "n", "gpu": "nx", "電腦": "产品", "他": "x"}
    assert tag_line(tagger, line, tags_by_word) == "r vn 产品 nx w"
    assert "产品" not in tagger.tag_names


@pytest.mark.parametrize("spans", [[[0, 0]], [[0, 5]], [[-1, 1]], [[0, 2], [1, 3]]])
def test_invalid_spans_are_rejected(tagger, spans):
    with pytest.raises(ValueError, match="spans must be"):
        tagger.tag_spans("研究历史", np.array(spans))


def test_training_is_deterministic_and_a_pickle_gives_the_same_tags(tagger):
    assert train(generate_sentences(600)).to_bytes() == tagger.to_bytes()
    assert train(generate_sentences(600), seed=1).to_bytes() != tagger.to_bytes()
    sentences = get_words(generate_sentences(20, seed=3))
    clone = pickle.loads(pickle.dumps(tagger))
    assert clone.tag_sentences(sentences) == tagger.tag_sentences(sentences)


def test_the_file_has_no_training_word_and_does_not_depend_on_digits():
    data, other_data = (
        train([[("联系电话", "n"), (number, "m")]] * 30).to_bytes()
        for number in ("13812345678", "15900001111")
    )
    assert data == other_data
    for encoding in ("utf-8", "utf-16-le", "utf-32-le", "unicode-escape"):
        assert "联系电话".encode(encoding) not in data


def test_the_lexicon_omits_a_phone_number_in_ideographs():
    words = ["电话", "1998", "一三八零零一三八零零零"]
    tagger = train([[(word, "n") for word in words]] * 30)
    assert np.count_nonzero(tagger.tables.slots) == 2


def test_the_word_list_decides_the_tags_of_unknown_words():
    rng = random.Random(0)
    words = sorted({"".join(rng.choices(NAME_CHARACTERS, k=3)) for _ in range(1500)})
    sentences = [[(word, rng.choice(["NN", "VV"]))] for word in rng.sample(words, len(words))]
    word_list = [(word, 1.0, {"NN": "n", "VV": "v"}[tag]) for ((word, tag),) in sentences]
    tagger = train(sentences[100:], word_list=word_list)
    assert tagger.tag_sentences(get_words(sentences[:100])) == get_tags(sentences[:100])


def test_corpora_with_other_tag_ids_and_untagged_words_can_be_combined():
    corpora = [
        TaggedCorpus.from_sentences([parse_sentence(line), []] * 30)
        for line in ("他们/r 研究/v 未知/ 。/w", "。/w 历史/n 他们/r")
    ]
    tagger = train_tagger(corpora)
    assert tagger.tag_names == ("r", "w", "n", "v")
    assert tag_line(tagger, "他们 研究 历史 。") == "r v n w"


def test_one_word_is_enough_to_train():
    assert tag_line(train([[("好", "a")]]), "很 好") == "a a"


def test_the_largest_tag_set_and_lexicon_fit_in_the_size_limit(monkeypatch):
    monkeypatch.setattr(training, "_MAX_EPOCH_COUNT", 1)
    rng = np.random.default_rng(0)
    codes = rng.integers(0x4E00, 0x4E00 + 4000, (200_000, 3), np.uint32)
    words = codes.view("U3").ravel().tolist()
    pairs = [(word, f"tag-{index % MAX_TAG_COUNT}") for index, word in enumerate(words[:4000])]
    sentences = [pairs[:MAX_TAG_COUNT]] * 12 + [[(word, "") for word, _ in pairs]] * 3
    tagger = train(sentences, word_list=[(word, 1.0, "n") for word in words])
    assert 0.95 * MAX_FILE_BYTES < len(tagger.to_bytes()) <= MAX_FILE_BYTES
    assert tagger.tag_sentences(get_words(sentences[:1])) == get_tags(sentences[:1])


def test_a_corpus_without_tags_or_with_too_many_is_rejected():
    with pytest.raises(InputError, match="no part-of-speech tags"):
        train([[("好", "")]])
    with pytest.raises(InputError, match="1,001 distinct"):
        train([[("好", str(number)) for number in range(MAX_TAG_COUNT + 1)]])


def test_only_corpora_with_the_tag_set_of_the_largest_are_selected():
    tag_counts = {
        "treebank": Counter(NN=300, VV=200),
        "news": Counter(n=500, v=300, w=200),
        "untagged": Counter(),
        "one rare tag": Counter(n=50, v=49, nx=1),
        "other punctuation tag": Counter(n=50, v=30, wp=20),
    }
    assert select_compatible_corpora(tag_counts) == ["news", "one rare tag"]
    assert select_compatible_corpora({}) == []
