import pytest

from cwsflow.conf.workspace import Workspace


@pytest.fixture
def empty_workspace(tmp_path):
    return Workspace(tmp_path / "workspace").create()
