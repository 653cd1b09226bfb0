import pytest

from cwsflow.tasks.registry.lineage import Lineage


def test_replace_fields_rejects_an_unknown_field():
    assert Lineage(key="a").replace_fields(terms=2).to_json() == {"key": "a", "terms": 2}
    with pytest.raises(TypeError, match="no field term_count"):
        Lineage().replace_fields(term_count=2)
