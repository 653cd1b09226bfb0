"""The SVG of a sentence graph."""

from xml.etree.ElementTree import fromstring

from support import make_sentence_table, make_vocabulary

from cwsflow.model.graph.building import build_graphs
from cwsflow.model.graph.drawing import draw_graphs
from cwsflow.model.graph.parse import Parse, build_parse_table

LINES = [["长江", "大桥", "<a>&\x07"], ["长江大桥", "很", "长"]]
PARSES = [Parse([0, 2, 4], [2, 4, 9], [1, -1, 1]), Parse([0, 4, 5], [4, 5, 6], [2, 2, -1])]


def test_every_node_and_arc_is_drawn_in_position_and_text_stays_text():
    graphs = build_graphs(
        make_sentence_table(LINES), build_parse_table(PARSES), make_vocabulary(LINES)
    )
    svg = fromstring(draw_graphs(graphs, ["word"]))
    groups = {group.get("id"): group for group in svg.findall("{*}g")}
    characters = groups["characters"].findall("{*}text")
    assert "".join(item.text for item in characters) == "长江大桥<a>&\ufffd长江大桥很长"
    assert "ngram" not in groups and not svg.findall(".//{*}a")

    def get_centre(first, last):
        return (int(characters[first].get("x")) + int(characters[last].get("x"))) // 2

    nodes = [(item.text, int(item.get("x"))) for item in groups["word"].findall("{*}text")]
    assert {("长江", get_centre(0, 1)), ("长江大桥", get_centre(9, 12))} <= set(nodes)
    assert len(nodes) == sum(map(len, graphs["word_id"].to_pylist()))
    tips = [item.get("points").split()[-1] for item in groups["parse"].findall("{*}polygon")]
    dependents = [(0, 1), (4, 8), (9, 12), (13, 13)]
    assert sorted(int(tip.split(",")[0]) for tip in tips) == [get_centre(*d) for d in dependents]
