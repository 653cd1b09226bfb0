"""The base class of every settings section."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A section rejects unknown keys, and is hashable so that it can be part of a cache key."""

    model_config = ConfigDict(extra="forbid", frozen=True)
