"""A trained model in storage: its bundle, and the sentences that it was trained on."""

import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from ...conf.workspace import Workspace
from ...model import bundle
from ...model.catalog import load_model
from ...model.errors import CorruptFileError, FileError
from ...model.files.dictionary import Entry
from ...model.segmenter.loading import create_segmenter
from ...model.segmenter.segmenter import Segmenter
from ...model.tagging.tables import TAGGED_SCHEMA, get_tagged_mask, with_tags
from ...model.tagging.tagger import Tagger
from ...model.text.tables import SENTENCE_SCHEMA
from ..data.corrected_words import find_corrected_words
from ..data.dataset import Dataset, ShardSubset, Split
from ..runtime.placement import get_worker_device
from ..runtime.storage import Store
from .lineage import Lineage
from .stored_bundle import CorruptModelError, fetch_bundle, read_stored_manifest, verify_bundle
from .version import BUNDLE_DIRECTORY, Version

SCORES_FILE = "scores.json"
_SHARDS_FILE = "shards.json"
_SUBSETS_FILE = "parts.json"
_TRAINING_IDS_FILE = "learnt.parquet"
_CORRECTIONS_FILE = "corrections.parquet"
_TAGGED_CORRECTIONS_FILE = "tagged-corrections.parquet"


@dataclass(frozen=True)
class StoredModel:
    store: Store  # the artifact directory of its MLflow run

    @classmethod
    def from_version(cls, version: Version, workspace: Workspace) -> "StoredModel":
        uri = version.get_bundle_uri(workspace).removesuffix(f"/{BUNDLE_DIRECTORY}")
        return cls(Store.from_location(uri))

    @property
    def _bundle(self) -> Store:
        return Store(f"{self.store.uri}/{BUNDLE_DIRECTORY}")

    @property
    def is_complete(self) -> bool:
        return self.store.has_directory(BUNDLE_DIRECTORY)

    @property
    def is_scored(self) -> bool:
        """Whether its registration has begun, after which its bundle must not change."""
        return self.store.exists(SCORES_FILE)

    def verify_files(self) -> None:
        """Read every file that loading or evaluation needs, and raise if one is corrupt."""
        self.read_lineage()
        self.read_shard_names()
        for name, read_file in (
            (_TRAINING_IDS_FILE, self.get_training_ids),
            (_CORRECTIONS_FILE, self.read_corrections),
            (_TAGGED_CORRECTIONS_FILE, self.read_tagged_corrections),
        ):
            try:
                read_file()
            except FileError as error:
                if isinstance(error, CorruptFileError) or not self.store.exists(name):
                    raise CorruptModelError.from_file(self.store, name) from error
                raise
        verify_bundle(self._bundle)

    def find_corruption(self) -> CorruptModelError | None:
        """Return the corruption that `verify_files` finds. Unreachable storage still raises."""
        try:
            self.verify_files()
        except CorruptModelError as error:
            return error
        return None

    def _read_json(self, name: str, expected_type: type) -> Any:
        if not isinstance(value := self.store.read_json(name), expected_type):
            raise CorruptModelError.from_file(self.store, name)
        return value

    def write_files(
        self,
        directory: Path,
        dataset: Dataset,
        inherited_ids: Iterable[np.ndarray] = (),
        inherited_words: Collection[str] = (),
        corrected_words: Sequence[str] | None = None,
    ) -> None:
        """Record the training data, and upload the bundle in `directory`.

        The dataset's dictionary and corrected words are first added to that bundle.
        `inherited_words` are the corrected words of the previous model. `corrected_words` replaces
        the selection of those words from the dataset.
        """
        training_corpora = [corpus for corpus in dataset.corpora if corpus.role in ("train", "raw")]
        self.store.write_json(
            _SHARDS_FILE, [shard.name for corpus in training_corpora for shard in corpus.shards]
        )
        self.store.write_json(
            _SUBSETS_FILE, [subset.to_json() for subset in dataset.get_subsets(Split.TRAIN)]
        )
        subsets = dataset.get_subsets(Split.TRAIN, Split.CORRECTION)
        training_ids = [
            *(subset.read_sentences()["id"].to_numpy() for subset in subsets),
            *inherited_ids,
        ]
        self._write_training_ids(training_ids)
        if len(corrections := dataset.read_corrections()):
            self.store.write_table(_CORRECTIONS_FILE, corrections)
        if corrected_words is None:
            corrected_words = find_corrected_words(dataset, inherited_words).words
        bundle.add_dictionary(directory, corrected_words, dataset.read_dictionary())
        self.store.upload_directory(BUNDLE_DIRECTORY, directory)

    def write_bundle(self, directory: Path, training_ids: Iterable[np.ndarray]) -> None:
        """Upload the bundle in `directory` as a model that has no dataset."""
        self.store.write_json(_SHARDS_FILE, [])
        self._write_training_ids(training_ids)
        self.store.upload_directory(BUNDLE_DIRECTORY, directory)

    def _write_training_ids(self, arrays: Iterable[np.ndarray]) -> None:
        ids = np.unique(np.concatenate([np.empty(0, np.uint64), *arrays]))
        self.store.write_table(_TRAINING_IDS_FILE, pa.table({"id": ids}))

    def replace_optional_files(
        self, contents: Mapping[str, bytes | None], lineage: Lineage | None = None
    ) -> None:
        """Write or, for None, delete files of the complete bundle, and set its `lineage`.

        The manifest lists no file while it changes, so an interruption leaves a valid bundle.
        """
        manifest = self.read_manifest()
        checksums = manifest["crc32"]
        if stale_names := checksums.keys() & contents.keys():
            for name in stale_names:
                del checksums[name]
            self._write_bundle_file(bundle.MANIFEST_FILENAME, bundle.encode_manifest(manifest))
        for name, content in contents.items():
            if content is None:
                self._bundle.delete(name)
            else:
                self._write_bundle_file(name, content)
                checksums[name] = zlib.crc32(content)
        manifest |= {"lineage": lineage.to_json()} if lineage else {}
        self._write_bundle_file(bundle.MANIFEST_FILENAME, bundle.encode_manifest(manifest))

    def _write_bundle_file(self, name: str, content: bytes) -> None:
        with self._bundle.create(name) as file:
            file.write(content)

    def has_bundle_file(self, name: str) -> bool:
        return name in self.read_manifest()["crc32"]

    def read_tagger(self) -> Tagger | None:
        if not self.has_bundle_file(bundle.TAGGER_FILENAME):
            return None
        with self._bundle.open(bundle.TAGGER_FILENAME) as file:
            return Tagger.from_bytes(file.read())

    def read_entry_tags(self) -> dict[str, str]:
        if not self.has_bundle_file(bundle.ENTRY_TAGS_FILENAME):
            return {}
        return self._read_json(f"{BUNDLE_DIRECTORY}/{bundle.ENTRY_TAGS_FILENAME}", dict)

    def write_tagged_corrections(self, corrections: pa.Table) -> None:
        if get_tagged_mask(corrections).any():
            self.store.write_table(_TAGGED_CORRECTIONS_FILE, corrections)
        else:
            self.store.delete(_TAGGED_CORRECTIONS_FILE)

    def read_tagged_corrections(self) -> pa.Table:
        """Return the result of `read_corrections`, with any part-of-speech tags."""
        if not self.store.exists(_TAGGED_CORRECTIONS_FILE):
            return with_tags(self.read_corrections(), None)
        return self.store.read_table(_TAGGED_CORRECTIONS_FILE).cast(TAGGED_SCHEMA)

    def read_corrections(self) -> pa.Table:
        """Return the corrections that the model was trained on."""
        if not self.store.exists(_CORRECTIONS_FILE):
            return SENTENCE_SCHEMA.empty_table()
        return self.store.read_table(_CORRECTIONS_FILE).cast(SENTENCE_SCHEMA)

    def read_dictionary(self) -> list[Entry]:
        """Return the entries of the user dictionary in the bundle."""
        return [Entry(*entry) for entry in self._read_dictionary_list("entries")]

    def read_corrected_words(self) -> list[str]:
        """Return the words that corrections have added to the bundle's dictionary."""
        return self._read_dictionary_list("corrected")

    def _read_dictionary_list(self, key: str) -> list[Any]:
        if not self.has_bundle_file(bundle.DICTIONARY_FILENAME):
            return []
        return self._read_json(f"{BUNDLE_DIRECTORY}/{bundle.DICTIONARY_FILENAME}", dict)[key]

    def get_training_ids(self) -> np.ndarray:
        """Return the sentence hashes that the model, its teacher or an ancestor was trained on."""
        return self.store.read_table(_TRAINING_IDS_FILE)["id"].to_numpy()

    def read_training_subsets(self, store: Store) -> list[ShardSubset] | None:
        """Return the training sentences as subsets of shards in `store`, or None if unrecorded."""
        rows = self.store.read_json(_SUBSETS_FILE)
        return rows and [ShardSubset(store, *row) for row in rows]

    def get_not_trained_mask(self, sentences: pa.Table) -> np.ndarray:
        return ~np.isin(sentences["id"].to_numpy(), self.get_training_ids())

    def get_parent_store(self) -> Store:
        """Return the storage of the run that trained this model, which has its shards."""
        return Store(self.store.uri.rpartition("/models/")[0])

    def read_shard_names(self) -> set[str]:
        """Return the content-addressed shard names of the model's training and raw corpora."""
        return set(self._read_json(_SHARDS_FILE, list))

    def read_manifest(self) -> dict[str, Any]:
        return read_stored_manifest(self._bundle)

    def read_lineage(self) -> Lineage:
        try:
            return Lineage(**self.read_manifest()["lineage"])
        except ValidationError as error:
            raise CorruptModelError.from_file(self._bundle, bundle.MANIFEST_FILENAME) from error

    def has_more_data_than(self, other: "StoredModel") -> bool:
        """Return whether this model has corpora or domain adaptation that `other` lacks.

        Dev text of another domain cannot measure either advantage.
        """
        lineage, other_lineage = self.read_lineage(), other.read_lineage()
        # Shard names alone are insufficient: a new release may rename the same file's shards.
        other_corpora = {(corpus.role, corpus.digest) for corpus in other_lineage.corpora}
        has_new_files = any(
            (corpus.role, corpus.digest) not in other_corpora for corpus in lineage.corpora
        )
        has_new_corpora = bool(has_new_files and self.read_shard_names() - other.read_shard_names())
        return has_new_corpora or (lineage.is_adapted and not other_lineage.is_adapted)

    def read_scores(self) -> dict[str, Any]:
        """Return the scores for each split and corpus, as measured at registration."""
        return self.store.read_json(SCORES_FILE)

    def read_training_words(self) -> list[str]:
        return self._read_json(f"{BUNDLE_DIRECTORY}/{bundle.WORDS_FILENAME}", list)

    def fetch_bundle(self) -> Path:
        return fetch_bundle(self._bundle)

    def load_segmenter(self, parser_command: tuple[str, ...]) -> Segmenter:
        """Return the segmenter for use in a task. Each worker loads it only once."""
        return _load_segmenter(self, get_worker_device(), parser_command)


@lru_cache(maxsize=2)
def _load_segmenter(stored: StoredModel, device: str, parser_command: tuple[str, ...]) -> Segmenter:
    model = load_model(directory := stored.fetch_bundle(), device, lambda: parser_command)
    return create_segmenter(model, directory)
