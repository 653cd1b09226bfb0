"""The `fast` weights of a base model: its own, or those of a student of its weak labels.

The weak labels are never stored as a corpus, so their text remains raw text for every other stage.
"""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from ...conf.settings import Settings
from ...model import bundle
from ...model.catalog import DEFAULT_MODEL
from ...model.fast.model import FastModel
from ...model.fast.settings import FastSettings
from ...model.fast.weak_labels import (
    MAX_RAW_CHARACTERS,
    generate_texts,
    label_texts,
    train_on_weak_labels,
)
from ...model.files.dictionary import TaggedEntry
from ...model.lexicon.settings import NgramSettings
from ...model.lexicon.word_list import (
    compute_word_list_digest,
    read_word_list,
)
from ...model.lexicon.word_list_sources import (
    JIEBA,
    WordListNames,
    format_word_list_names,
    read_license_notice,
    split_word_list_names,
)
from ...model.segmenter.jieba_segmenter import JiebaSegmenter
from ..data.dataset import Dataset, Split
from ..data.shards import compute_text_key
from ..registry.base_model import BASE_DIRECTORY, Base, find_stored_base, get_stored_base
from ..registry.lineage import Lineage
from ..registry.stored_model import StoredModel
from ..runtime.context import Runtime
from ..runtime.storage import compute_cache_key

SegmentWithModel = Callable[[str, StoredModel, Sequence[str]], list[list[str]]]
HELD_OUT_FILE = "held-out.parquet"  # the weak labels that a student was not trained on
WEAK_LABELS_KEY = "weak_labels"  # true in a student's manifest
_CACHE_VERSION = 1
_HELD_OUT_PERCENT = 4
# The files of a base bundle that a model derived from it also has.
_INHERITED_FILENAMES = (
    bundle.DICTIONARY_FILENAME,
    bundle.ENTRY_TAGS_FILENAME,
    bundle.TAGGER_FILENAME,
    bundle.FREQUENCIES_FILENAME,
)


@dataclass(frozen=True)
class WeakLabelSettings:
    model: FastSettings
    ngrams: NgramSettings
    word_list: WordListNames
    seed: int

    def to_key(self) -> dict[str, object]:
        return {
            "model": self.model,
            "ngrams": self.ngrams,
            "word_list": compute_word_list_digest(self.word_list),
            "seed": self.seed,
        }

    @classmethod
    def from_settings(cls, settings: Settings) -> "WeakLabelSettings":
        model_settings = settings.get_model_settings(DEFAULT_MODEL)
        return cls(model_settings, settings.ngrams, settings.word_list, settings.seed)


def prepare_base_weights(
    runtime: Runtime,
    settings: WeakLabelSettings,
    dataset: Dataset,
    base: Base,
    previous_directory: str | None,
    segment_with_model: SegmentWithModel,
) -> str:
    """Return the storage directory of a `fast` bundle that segments as `base` does.

    `previous_directory` is the previous run's result for the same base. A new student keeps its
    segmentation where it can.
    """
    store = runtime.store
    teacher = get_stored_base(store, base.directory) if base.directory else None
    if base.directory and teacher and teacher.read_manifest()["model"] == DEFAULT_MODEL:
        return base.directory
    max_characters = min(settings.model.label_characters, MAX_RAW_CHARACTERS)
    raw = dataset.sample_sentences(Split.RAW, max_characters)
    # A student that learnt a dictionary entry would keep it after its withdrawal.
    dictionary_files = [] if teacher else dataset.dictionary_files
    compatibility_key = compute_cache_key(_CACHE_VERSION, settings, base.digest, dictionary_files)
    recipe = compute_cache_key(compatibility_key, compute_text_key(raw["text"].to_pylist()))
    previous = find_stored_base(store, previous_directory) if previous_directory else None
    previous_lineage = previous.read_lineage() if previous else Lineage()
    if previous_directory and previous_lineage.recipe == recipe:
        runtime.record_usage([previous_directory])
        return previous_directory
    if previous_lineage.key != compatibility_key:
        previous = previous_directory = None
    directory = f"{BASE_DIRECTORY}/{compute_cache_key(recipe, previous_directory)}"
    runtime.record_usage([directory])
    if find_stored_base(store, directory):
        return directory

    is_held_out = raw["id"].to_numpy() % 100 < _HELD_OUT_PERCENT
    texts = [raw.filter(mask)["text"].to_pylist() for mask in (~is_held_out, is_held_out)]
    generate = partial(generate_texts, max_characters=max(max_characters, 1000), seed=settings.seed)
    if teacher:
        segment = partial(segment_with_model, f"Label raw text with {base.name}", teacher)
        texts[0] = [*generate(teacher.read_training_words()), *texts[0]]
        labels = [label_texts(segment, part) for part in texts]
    else:
        task = partial(_label_with_jieba, dataset, generate)
        (labels,) = runtime.cluster.map(f"Label raw text with {base.name}", task, [texts])
    word_list_name = format_word_list_names(settings.word_list)
    lineage = Lineage(key=compatibility_key, recipe=recipe, word_list=word_list_name)
    # The word list is read here, because a worker may not have its file.
    word_list = read_word_list(settings.word_list), _build_notice(settings.word_list, teacher)
    train = partial(
        _train_student, settings, dataset, labels, word_list, teacher, previous, lineage
    )
    runtime.cluster.map(f"Learn from {base.name}", train, [get_stored_base(store, directory)])
    return directory


def copy_inherited_files(base: StoredModel, directory: Path, *filenames: str) -> None:
    """Copy those of `filenames` that the bundle of `base` has to `directory`."""
    source_directory = base.fetch_bundle()
    for filename in filter(base.has_bundle_file, filenames):
        shutil.copyfile(source_directory / filename, directory / filename)


def _build_notice(word_list: WordListNames, teacher: StoredModel | None) -> str:
    """A student also has words of its base, which is `teacher`, or jieba if that is None."""
    if teacher is None:
        return read_license_notice([*split_word_list_names(word_list), JIEBA])
    notice = read_license_notice(word_list)
    inherited = bundle.read_optional_file(teacher.fetch_bundle(), bundle.NOTICE_FILENAME) or b""
    return notice if inherited.decode() in notice else f"{notice}\n\n{inherited.decode()}".lstrip()


def _label_with_jieba(
    dataset: Dataset, generate: Callable[[list[str]], list[str]], texts: list[list[str]]
) -> list[pa.Table]:
    jieba = JiebaSegmenter(TaggedEntry(*entry, 1, "") for entry in dataset.read_dictionary())
    training_texts, held_out_texts = texts
    parts = [*generate(jieba.list_words()), *training_texts], held_out_texts
    return [label_texts(jieba.cut_batch, part) for part in parts]


def _train_student(
    settings: WeakLabelSettings,
    dataset: Dataset,
    labels: list[pa.Table],
    word_list: tuple[pa.Table, str],
    teacher: StoredModel | None,
    previous: StoredModel | None,
    lineage: Lineage,
    student: StoredModel,
) -> None:
    (sentences, held_out), (words, notice) = labels, word_list
    model = train_on_weak_labels(
        sentences,
        [] if teacher else dataset.read_dictionary(),
        words,
        settings.ngrams,
        settings.model,
        FastModel.load(previous.fetch_bundle(), previous.read_manifest()) if previous else None,
        settings.seed,
    )
    student.store.write_table(HELD_OUT_FILE, held_out)
    with tempfile.TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path)
        if notice:
            (directory / bundle.NOTICE_FILENAME).write_text(notice, "utf-8")
        if teacher:
            copy_inherited_files(teacher, directory, *_INHERITED_FILENAMES)
        fields = {"settings": settings.model.model_dump(), "lineage": lineage.to_json()}
        model.save(directory, **fields, **{WEAK_LABELS_KEY: True})
        student.write_bundle(directory, [teacher.get_training_ids()] if teacher else [])
