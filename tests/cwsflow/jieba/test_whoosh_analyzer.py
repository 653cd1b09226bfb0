import pytest

from cwsflow.jieba import analyse

pytest.importorskip("whoosh")


def test_a_stored_index_finds_and_highlights_words_phrases_and_prefixes(tmp_path):
    from whoosh import fields, index, qparser

    schema = fields.Schema(text=fields.TEXT(analyse.ChineseAnalyzer(), stored=True))
    with index.create_in(str(tmp_path), schema).writer() as writer:
        for text in ("今天我们去北京，研究历史。", "我们研究 Bridges"):
            writer.add_document(text=text)
    with index.open_dir(str(tmp_path)).searcher() as searcher:
        parser = qparser.QueryParser("text", searcher.schema)

        def search(query):
            return sorted(hit.docnum for hit in searcher.search(parser.parse(query)))

        queries = ["研究", '"我们研究"', "bridge", "Bri*", "上海"]
        assert list(map(search, queries)) == [[0, 1], [1], [1], [1], []]
        assert ">北京</b>" in searcher.search(parser.parse("北京"))[0].highlights("text")
