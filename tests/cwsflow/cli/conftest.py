import pytest


@pytest.fixture
def fast_model(bundles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CWSFLOW_WORKSPACE", raising=False)
    return str(bundles["fast"])
