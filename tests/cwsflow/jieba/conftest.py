import pytest
from tagged_bundle import get_tagged_bundle

import cwsflow.jieba as jieba
from cwsflow.jieba import tokenizer as tokenizer_module


@pytest.fixture(autouse=True)
def reset_module_state(bundles, monkeypatch):
    monkeypatch.setenv("CWSFLOW_MODEL", str(bundles["fast"]))
    monkeypatch.setattr(tokenizer_module, "_selected_template", None)
    jieba.dt.__init__()


@pytest.fixture
def tagged_bundle(bundles, monkeypatch, reset_module_state):
    """Make a model with a tagger the default one."""
    bundle = get_tagged_bundle(bundles["fast"])
    monkeypatch.setenv("CWSFLOW_MODEL", str(bundle))
    return bundle
