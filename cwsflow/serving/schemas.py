"""The request and response schemas, which also appear in the OpenAPI documentation."""

from pydantic import BaseModel, ConfigDict, Field

_MODEL_FIELD = Field(
    description="The model as name:version, or null for a bundle directory.", examples=["fast:3"]
)


class SegmentRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    texts: list[str] = Field(fail_fast=True, examples=[["今天下雨"]])
    offsets: bool = Field(False, description="Whether to also return each word's start and end.")
    search: bool = Field(
        False, description="Whether to precede each long word with the known words inside it."
    )
    pos: bool = Field(False, description="Whether to also return each word's part-of-speech tag.")


class SegmentResponse(BaseModel):
    model: str | None = _MODEL_FIELD
    words: list[list[str]] = Field(
        description="A list of words for each text.", examples=[[["今天", "下雨"]]]
    )
    offsets: list[list[tuple[int, int]]] = Field(
        default_factory=list,
        description="The [start, end) of each word in code points, if the request set `offsets`.",
        examples=[[[[0, 2], [2, 4]]]],
    )
    tags: list[list[str]] = Field(
        default_factory=list,
        description="The part-of-speech tag of each word, if the request set `pos`.",
        examples=[[["t", "v"]]],
    )


class Health(BaseModel):
    model: str | None = _MODEL_FIELD
    stale: bool = Field(
        description="Whether the champion or a dictionary cannot be loaded. The log has the error."
    )


class Refusal(BaseModel):
    detail: str = Field(description="The error message.")
