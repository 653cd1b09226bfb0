"""`cwsflow.jieba.analyse`."""

import pytest
from support import make_corpus

import cwsflow
import cwsflow.jieba as jieba
from cwsflow.jieba import analyse
from cwsflow.jieba.posseg import pair
from cwsflow.model import bundle
from cwsflow.model.segmenter.resources import MissingTaggerError, Resources
from cwsflow.model.segmenter.segmenter import Segmenter
from cwsflow.model.tagging.tagger import Tagger

TEXT = "今天我们去北京研究历史。今天我们去北京研究Python。今天"
LONG_TEXT = "".join(map("".join, make_corpus(30))).replace("Python", "茶")  # It has the tag eng.


@pytest.mark.parametrize(
    ("function", "method", "tags"),
    [(analyse.extract_tags, "tfidf", None), (analyse.textrank, "textrank", ["ns", "n", "v"])],
)
def test_keywords_are_those_of_the_segmenter(tagged_bundle, function, method, tags):
    segmenter = cwsflow.load(tagged_bundle)
    expected = segmenter.extract_keywords(LONG_TEXT, None, method=method, allowed_tags=tags)
    assert len(expected) > 3
    for top_k in (None, 0, 3, -1):
        assert function(LONG_TEXT, topK=top_k, withWeight=True) == expected[: top_k or None]
    assert function(LONG_TEXT.encode()) == [word for word, _ in expected[:20]]
    assert function("") == []


def test_allowed_tags_and_flags(tagged_bundle):
    assert analyse.tfidf(TEXT, allowPOS=["eng"]) == ["Python"]
    assert analyse.tfidf(TEXT, allowPOS=["nrt"]) == []
    assert analyse.tfidf(TEXT, withFlag=True) == analyse.tfidf(TEXT)
    jieba.add_word("北京研究", tag="nt")
    assert analyse.tfidf(TEXT, allowPOS="nt", withFlag=True) == [pair("北京研究", "nt")]
    assert analyse.textrank(TEXT, 1, True, ("nt",), True) == [(pair("北京研究", "nt"), 1.0)]


def test_stop_words_come_from_a_file_or_from_the_attribute(monkeypatch, tmp_path):
    for extractor in (analyse.default_tfidf, analyse.default_textrank):
        monkeypatch.setattr(extractor, "stop_words", {"我们"})
    assert set(analyse.extract_tags(TEXT)) == {"今天", "北京", "研究", "历史", "Python"}
    (path := tmp_path / "stop.txt").write_bytes("\ufeff今天\r\n\r\npython \r\n".encode())
    analyse.set_stop_words(str(path))
    assert set(analyse.textrank(TEXT)) == {"北京", "研究", "历史"}
    analyse.default_tfidf.stop_words.add("研究")
    assert set(analyse.extract_tags(TEXT)) == {"北京", "历史"}
    assert "今天" in analyse.TFIDF().extract_tags(TEXT)


def test_idf_file_gives_the_weights(tmp_path):
    (path := tmp_path / "idf.txt").write_text("历史 8\n北京 1\n今天 2\n", "utf-8")
    extractor = analyse.TFIDF()
    default_keywords = extractor.extract_tags("北京研究历史历史", withWeight=True)
    extractor.set_idf_path(path)
    expected = [("历史", 4.0), ("研究", 0.5), ("北京", 0.25)]
    for instance in (extractor, analyse.TFIDF(str(path))):
        assert instance.extract_tags("北京研究历史历史", withWeight=True) == expected
    assert default_keywords != expected


def test_a_model_without_tags_skips_only_the_default_filter():
    assert "今天" in analyse.textrank(TEXT)
    for function in (analyse.extract_tags, analyse.textrank):
        with pytest.raises(MissingTaggerError):
            function(TEXT, allowPOS=["ns", "n", "vn", "v"])


def test_another_tag_set_skips_the_default_filter_and_rejects_pku_tags(tagged_bundle):
    tagger = Tagger.from_bytes((tagged_bundle / bundle.TAGGER_FILENAME).read_bytes())
    renamed_tagger = Tagger([name.upper() for name in tagger.tag_names], tagger.tables)
    model = cwsflow.load(tagged_bundle).model
    jieba.use(Segmenter(model, resources=Resources(renamed_tagger.to_bytes())))
    jieba.load_userdict(["历史 n", "研究 v"])
    assert "今天" in analyse.textrank(TEXT)
    assert analyse.textrank(TEXT, allowPOS=["NS"]) == ["北京"]
    with pytest.raises(cwsflow.InputError, match="none of the model's tags"):
        analyse.textrank(TEXT, allowPOS=["ns"])


def test_a_subclass_can_filter_words_but_not_change_the_window(tagged_bundle):
    class FilteredTextRank(analyse.TextRank):
        def pairfilter(self, wp):
            return wp.flag in self.pos_filt and wp.word != "北京"

    ranker = FilteredTextRank()
    assert set(ranker.textrank(TEXT, allowPOS=["t", "ns"])) == {"今天"}
    ranker.span = 2
    with pytest.raises(cwsflow.InputError, match="span"):
        ranker.textrank(TEXT)
