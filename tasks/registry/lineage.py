"""The provenance of a model, as recorded in its bundle."""

from typing import Annotated, Any

from pydantic import ConfigDict, Field

from .stored_record import StoredRecord


class CorpusRecord(StoredRecord):
    name: Annotated[str, Field(alias="name")]
    role: Annotated[str, Field(alias="role")]
    digest: Annotated[str, Field(alias="digest")]


class BaseRecord(StoredRecord):
    """The model from which a model without its own corpus was fine-tuned."""

    name: Annotated[str, Field(alias="name")]  # jieba, a version, or the name of a directory
    digest: Annotated[str, Field(alias="digest")]  # identifies that model's content
    # the storage directory of the `fast` weights before fine-tuning
    directory: Annotated[str, Field(alias="directory")]
    # Word F1 against the base model's own segmentation of raw text. It is not accuracy.
    agreement: Annotated[float | None, Field(alias="agreement")] = None


class Lineage(StoredRecord):
    """Every field has a default, because bundles of earlier releases lack the newer fields."""

    model_config = ConfigDict(frozen=True)

    created: Annotated[str, Field(alias="created")] = ""
    cwsflow: Annotated[str, Field(alias="cwsflow")] = ""  # the release that trained it
    mlflow_run: Annotated[str, Field(alias="mlflow_run")] = ""
    key: Annotated[str, Field(alias="key")] = ""  # a hash of all inputs that affect the weights
    corpora: Annotated[list[CorpusRecord], Field(alias="corpora")] = Field(default_factory=list)
    word_list: Annotated[str, Field(alias="word_list")] = "none"

    # `key`, computed without the initial weights
    recipe: Annotated[str | None, Field(alias="recipe")] = None
    parent: Annotated[str | None, Field(alias="parent")] = None  # the warm-start version
    base: Annotated[BaseRecord | None, Field(alias="base")] = None

    # the key of the same weights without domain terms
    unadapted: Annotated[str | None, Field(alias="unadapted")] = None
    terms: Annotated[int, Field(alias="terms")] = 0
    term_strength: Annotated[float, Field(alias="term_strength")] = 0

    teacher: Annotated[str | None, Field(alias="teacher")] = None
    teacher_terms: Annotated[int, Field(alias="teacher_terms")] = 0
    teacher_gain: Annotated[float | None, Field(alias="teacher_gain")] = None  # in dev F1

    # True if raw text was not used, because the model had been trained on too much of the dev text.
    unchecked: Annotated[bool, Field(alias="unchecked")] = False

    # A hash of all tags in the run's input, and the key of its tagger. None means that it had none.
    tags: Annotated[str | None, Field(alias="tags")] = None
    tagger: Annotated[str | None, Field(alias="tagger")] = None
    # the key of the model with other tags from which the weights were copied
    copy_of: Annotated[str | None, Field(alias="copy_of")] = None

    @property
    def weights_key(self) -> str:
        """A key that is equal for models that differ only in their tags."""
        return self.copy_of or self.key

    @property
    def is_adapted(self) -> bool:
        """Whether the model has domain terms, or was distilled from a teacher that has them."""
        return bool(self.terms or self.teacher_terms)

    def replace_fields(self, **fields: Any) -> "Lineage":
        # Unknown keys in a stored lineage are ignored, but here that would silently drop a value.
        if unknown_fields := fields.keys() - Lineage.model_fields.keys():
            raise TypeError(f"Lineage has no field {', '.join(sorted(unknown_fields))}")
        return Lineage(**self.model_dump(by_alias=False, exclude_unset=True) | fields)

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)
