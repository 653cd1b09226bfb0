import json
from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
from fastapi.testclient import TestClient
from prometheus_client import REGISTRY
from support import make_corpus

import cwsflow
from cwsflow.serving.app import create_app
from cwsflow.serving.batching import BatchingModel
from cwsflow.serving.champion import ChampionWatcher
from cwsflow.serving.dictionary import SharedDictionary
from cwsflow.serving.settings import MAX_BYTES, ServeSettings

EDGE_CASE_TEXTS = [
    "",
    " ",
    '他说"好"\\\n\t\x00 again',
    "👩‍👩‍👧去 www.a.cn/b 看𠮷",
    "武汉市长江大桥",
    "今天\ud83d下雨\ude00",
]


def test_concurrent_requests_share_calls_of_a_neural_model(bundles, tmp_path):
    settings = ServeSettings(str(bundles["clnn"]), MAX_BYTES, "cpu", None, tmp_path)
    (dictionary := SharedDictionary(tmp_path)).write_entries(["长江大桥"])
    watcher = ChampionWatcher(settings, tmp_path / "last_good", dictionary)
    app = create_app(watcher, MAX_BYTES, "", tmp_path)
    texts = [*EDGE_CASE_TEXTS, *map("".join, make_corpus(40, seed=4))]
    initial_batch_count = REGISTRY.get_sample_value("cwsflow_batch_requests_count")
    with TestClient(app) as client, ThreadPoolExecutor(16) as pool:
        bodies = [json.dumps({"texts": [text]}) for text in texts]
        responses = list(
            pool.map(lambda body: client.post("/segment", content=body).json(), bodies)
        )
    expected = cwsflow.load(bundles["clnn"], ["长江大桥"]).cut_batch(texts)
    assert responses == [{"model": None, "words": [words]} for words in expected]
    assert (
        REGISTRY.get_sample_value("cwsflow_batch_requests_count") - initial_batch_count
        < len(texts) - 10
    )


def test_an_error_fails_only_the_request_that_causes_it():
    def predict_word_starts(codes):
        if 0 in codes:
            raise MemoryError
        return codes

    model = BatchingModel(SimpleNamespace(predict_word_starts=predict_word_starts))
    futures = [Future() for _ in range(3)]
    model._predict_batch(list(zip(np.array([[1], [0], [2]]), futures, strict=True)))
    assert isinstance(futures[1].exception(), MemoryError)
    assert [future.result().tolist() for future in futures[::2]] == [[1], [2]]
