"""The routes, called in this process."""

from types import SimpleNamespace

from fastapi.testclient import TestClient
from segmenter_support import load_cached
from tagged_bundle import get_tagged_bundle

from cwsflow.serving.app import create_app


def test_pos_adds_tags_or_names_the_reason_that_it_cannot(bundles, tmp_path):
    champion = SimpleNamespace(segmenter=load_cached(get_tagged_bundle(bundles["fast"])))
    client = TestClient(create_app(champion, 1000, "", tmp_path))
    payload = {"texts": ["今天\n茶", ""], "pos": True}
    expected = {"model": None, "words": [["今天", "茶"], []], "tags": [["t", "n"], []]}
    assert client.post("/segment", json=payload).json() == expected
    response = client.post("/segment", json=payload | {"search": True})
    assert response.status_code == 422 and "search" in response.json()["detail"]
    champion.segmenter = load_cached(bundles["fast"])
    response = client.post("/segment", json=payload)
    assert response.status_code == 422 and "no part-of-speech tagger" in response.json()["detail"]
    assert str(bundles["fast"]) not in response.text
