"""A spaCy tokenizer, which is registered as `cwsflow.Tokenizer.v1`.

A saved pipeline contains the tokenizer's model and dictionary, so it loads without a workspace.

Examples:
    >>> tokenizer = {"@tokenizers": "cwsflow.Tokenizer.v1", "model": "fast"}
    >>> nlp = spacy.blank("zh", config={"nlp": {"tokenizer": tokenizer}})
    >>> [token.text for token in nlp("武汉市长江大桥")]
    ['武汉市', '长江', '大桥']
"""

import json
from collections.abc import Callable
from functools import cached_property
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self
from zipfile import ZipFile

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import DummyTokenizer
from spacy.vocab import Vocab

from .. import load
from ..conf.workspace import Workspace
from ..model.bundle import read_manifest
from ..model.catalog import DEFAULT_MODEL
from ..model.errors import FileError
from ..model.files.nesting import read_json_file
from ..model.redaction import copy_redacted_bundle
from ..model.segmenter.segmenter import Segmenter
from ..model.writers.batch import find_tokens
from ..tasks.registry.locate import locate_bundle

_BUNDLE_DIRECTORY, _DICTIONARY_FILENAME = "bundle", "dictionary.json"
_WHITE_SPACE_TAG = "_SP"  # as in spaCy's own pipelines


def create_tokenizer(
    model: str = DEFAULT_MODEL,
    dictionary: str | list[str] | None = None,
    workspace: str | None = None,
    device: str = "cpu",
    pos: bool | None = None,
) -> Callable[[Language], Tokenizer]:
    """Return the function that spaCy calls to create the tokenizer of a pipeline.

    The arguments are the keys of the `[nlp.tokenizer]` section of a spaCy config.

    Args:
        model: A model name, `"name:version"`, an MLflow URI, or the path of a bundle directory.
        dictionary: A list of words, or the path of a dictionary file. These entries extend and
            override the dictionary that is stored with the model.
        workspace: The workspace directory, with the same default as in `cwsflow.load`.
        device: The device on which a neural model runs, such as `"cpu"` or `"cuda"`.
        pos: Whether to set `token.tag_`. With `None` it is set if the model has a tagger, unless
            the pipeline has a component that assigns tags, which would not overwrite it.

    Returns:
        A function that takes a spaCy `Language` and returns a `Tokenizer`.
    """
    return lambda nlp: Tokenizer(nlp.vocab, model, dictionary, workspace, device, pos, nlp)


# `spacy package` requires the distribution of each registered function's module. cwsflow is not on
# PyPI, so pip would install whatever another party has published there under that name.
create_tokenizer.__module__ = None  # type: ignore[assignment]


class _LoadedModel(NamedTuple):
    segmenter: Segmenter
    bundle: Path
    manifest: dict[str, Any]


class Tokenizer(DummyTokenizer):
    """A spaCy tokenizer that splits text with a cwsflow model, which it loads on first use.

    Args:
        vocab: The vocabulary of the spaCy pipeline.
        model: The model, as in `create_tokenizer`.
        dictionary: The additional dictionary, as in `create_tokenizer`.
        workspace: The workspace directory, as in `create_tokenizer`.
        device: The device on which a neural model runs.
        pos: Whether to set `token.tag_`, as in `create_tokenizer`.
        nlp: The pipeline, whose components are inspected if `pos` is `None`.
    """

    def __init__(
        self,
        vocab: Vocab,
        model: str,
        dictionary: Any,
        workspace: str | None,
        device: str,
        pos: bool | None = None,
        nlp: Language | None = None,
    ) -> None:
        self.vocab = vocab
        self._model, self._dictionary = model, dictionary
        self._workspace, self._device = workspace, device
        self._pos, self._nlp = pos, nlp

    @property
    def segmenter(self) -> Segmenter:
        """The underlying segmenter. Words that are added to it are saved with the pipeline."""
        return self._loaded_model.segmenter

    @cached_property
    def _loaded_model(self) -> _LoadedModel:
        """Loaded lazily, because `spacy.load` creates a tokenizer before it calls `from_disk`."""
        bundle = locate_bundle(self._model, Workspace.find(self._workspace))
        return self._load_bundle(bundle, self._dictionary)

    def _load_bundle(self, bundle: Path, dictionary: Any) -> _LoadedModel:
        segmenter = load(bundle, dictionary, workspace=self._workspace, device=self._device)
        return _LoadedModel(segmenter, bundle.resolve(), read_manifest(bundle))

    def _is_tagging_enabled(self) -> bool:
        if self._pos is not None:
            return self._pos
        if not self.segmenter.has_tagger:
            return False
        return self._nlp is None or not any(
            "token.tag" in self._nlp.get_pipe_meta(name).assigns for name in self._nlp.pipe_names
        )

    def __call__(self, text: str) -> Doc:
        """Split a text into tokens.

        As in spaCy's own tokenizer, a single space is attached to the preceding word. Any other
        white space becomes a token.

        Args:
            text: The text to segment.

        Returns:
            A `Doc` whose `text` equals the input.
        """
        spans, tagged = find_tokens(self.segmenter, text, False, self._is_tagging_enabled())
        words, spaces, position = [], [], 0
        for start, end in spans.tolist():
            if start > position:
                words.append(text[position:start])
                spaces.append(False)
            words.append(text[start:end])
            spaces.append(text.startswith(" ", end))
            position = end + spaces[-1]
        if position < len(text):
            words.append(text[position:])
            spaces.append(False)
        if tagged is None:
            return Doc(self.vocab, words, spaces)
        word_tags = map(tagged.tag_names.__getitem__, tagged.tag_ids.tolist())
        tags, offset, word_starts = [], 0, set(spans[:, 0].tolist())
        for word, has_space in zip(words, spaces, strict=True):
            tags.append(next(word_tags) if offset in word_starts else _WHITE_SPACE_TAG)
            offset += len(word) + has_space
        return Doc(self.vocab, words, spaces, tags=tags)

    def to_disk(self, path: str | Path, **_: Any) -> None:
        """Save the model's bundle and the dictionary.

        Args:
            path: The directory to write.

        Raises:
            InputError: If the bundle on disk has been replaced since it was loaded.
        """
        segmenter, bundle, manifest = self._loaded_model
        if read_manifest(bundle) != manifest:
            raise FileError(bundle, None, "no longer contains the model that was loaded from it")
        if bundle != (target := Path(path, _BUNDLE_DIRECTORY).resolve()):
            copy_redacted_bundle(bundle, target)
        Path(path, _DICTIONARY_FILENAME).write_text(json.dumps(segmenter.tagged_entries), "ascii")

    def from_disk(self, path: str | Path, **_: Any) -> Self:
        """Load the model and the dictionary that `to_disk` saved.

        Args:
            path: The directory that `to_disk` wrote.

        Returns:
            This tokenizer.
        """
        entries = read_json_file(Path(path, _DICTIONARY_FILENAME))
        self._loaded_model = self._load_bundle(Path(path, _BUNDLE_DIRECTORY), entries or None)
        return self

    def to_bytes(self, **_: Any) -> bytes:
        """Serialise the model's bundle and the dictionary.

        Returns:
            A ZIP archive of the files that `to_disk` writes.
        """
        with TemporaryDirectory() as directory, ZipFile(data := BytesIO(), "w") as archive:
            self.to_disk(directory)
            for file in sorted(Path(directory).rglob("*")):
                archive.write(file, file.relative_to(directory))
        return data.getvalue()

    def from_bytes(self, data: bytes, **_: Any) -> Self:
        """Load the model and the dictionary that `to_bytes` serialised.

        Args:
            data: The result of `to_bytes`.

        Returns:
            This tokenizer.
        """
        # The directory must live as long as the tokenizer, because `to_disk` copies from it.
        self._extracted_directory = TemporaryDirectory()
        with ZipFile(BytesIO(data)) as archive:
            archive.extractall(self._extracted_directory.name)
        return self.from_disk(self._extracted_directory.name)

    def __reduce__(self) -> tuple[Any, ...]:
        pos = self._is_tagging_enabled()
        arguments = (self.vocab, self._model, None, self._workspace, self._device, pos)
        return Tokenizer, arguments, self.to_bytes()

    __setstate__ = from_bytes
