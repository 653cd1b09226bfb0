import pytest
from pydantic import Field, create_model

from cwsflow.tasks.registry.stored_record import StoredRecord


def test_renaming_a_field_keeps_its_json_key():
    record_class = create_model("Record", __base__=StoredRecord, new=(int, Field(alias="old")))
    assert record_class(new=1).model_dump() == {"old": 1}
    assert record_class(old=1).new == 1
    with pytest.raises(TypeError, match="needs Field"):
        create_model("Record", __base__=StoredRecord, new=(int, 0))
