"""The base class of pydantic models that are stored as JSON."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class StoredRecord(BaseModel):
    """Each field declares its JSON key as an alias, so renaming the field changes no file."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        for name, field in cls.model_fields.items():
            if field.alias is None:
                raise TypeError(f"{cls.__name__}.{name} needs Field(alias=...) for its JSON key")
