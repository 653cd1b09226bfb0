"""The bodies of the page's requests."""

from typing import Annotated

from pydantic import BaseModel, Field

from ..model.catalog import MODELS
from ..model.text.sentences import MAX_SENTENCE_LENGTH

Text = Annotated[str, Field(max_length=MAX_SENTENCE_LENGTH)]
Word = Annotated[str, Field(pattern=r"^[^\s\x00\x1c-\x1f]+$", max_length=MAX_SENTENCE_LENGTH)]
Session = Annotated[str, Field(min_length=1, max_length=64)]  # identifies one open page


class ClaimRequest(BaseModel):
    session: Session
    held_keys: Annotated[list[Word], Field(max_length=1000)] = []
    item_count: Annotated[int, Field(ge=0, le=20)]


class WordsRequest(BaseModel):
    words: Annotated[list[Word], Field(min_length=1, max_length=MAX_SENTENCE_LENGTH)]


class AcceptRequest(WordsRequest):
    # The conflicts that the person has seen, each as the earlier words with spaces between them.
    seen_conflicts: list[str] = []


class UndoRequest(WordsRequest):
    session: Session
    was_accepted: bool


class SearchRequest(BaseModel):
    query: Text


class WithdrawRequest(BaseModel):
    file: str
    line: int
    words: list[str]


class VersionRequest(BaseModel):
    """Only a registered version can be named, so that a request never loads a directory."""

    version: Annotated[str, Field(pattern=rf"^({'|'.join(MODELS)}):[1-9][0-9]{{0,8}}$")]


class TextRequest(VersionRequest):
    text: Text
