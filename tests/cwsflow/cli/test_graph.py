"""`graph`, called as a function."""

from xml.etree.ElementTree import parse

import pytest

from cwsflow.cli.graph import graph
from cwsflow.model.errors import InputError


def test_graph_draws_the_nodes_and_arcs_of_hgnseg(bundles, tmp_path):
    path, model = tmp_path / "graph.svg", str(bundles["hgnseg"])
    graph("今天我们在图书馆\n研究了生命。", str(path), model)
    groups = {group.get("id"): group for group in parse(path).findall("{*}g")}
    assert "图书馆" in groups["word"].itertext() and "图书馆" in groups["ngram"].itertext()
    assert groups["parse"].findall("{*}path")
    with pytest.raises(InputError, match="251 characters, but expected 1 to 250"):
        graph("长" * 251, str(path), model)
    with pytest.raises(InputError, match=r"use a \.svg file"):
        graph("长江", "graph.png", model)
