"""Completing a trained model's bundle with the run's tagger, entry tags and document frequencies.

None of these affects the weights, so they are not in a training's key. A registered bundle never
changes: if its tags are outdated, a new candidate gets a copy of its weights.
"""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...model import bundle
from ...model.keywords.frequencies import DocumentFrequencies, merge_document_frequencies
from ...model.redaction import copy_redacted_bundle
from ..data.dataset import Dataset
from ..data.tags import read_tagged_corrections
from ..registry.base_model import get_stored_base
from ..registry.changed_strings import read_changed_strings, write_changed_strings
from ..registry.stored_model import StoredModel
from ..runtime.storage import compute_cache_key
from .candidate import Candidate, Tracker
from .frequencies import compute_frequencies, plan_frequencies
from .ray_train import METRIC_NAMES
from .tagger import RunTags

# The lineage fields that describe a run, and that a copy therefore does not take from its source.
_RUN_FIELDS = {"created", "cwsflow", "mlflow_run", "key", "corpora"}


def complete_candidate(
    tracker: Tracker,
    candidate: Candidate,
    dataset: Dataset,
    tags: RunTags,
    counting_model: StoredModel | None,
    parser_command: tuple[str, ...],
) -> Candidate:
    """Return `candidate`, or a copy of it, with `tags` and the document frequencies of `dataset`.

    `counting_model` segments the raw text for the frequencies. By default the candidate does.
    A fine-tuned model keeps the tagger of its base, and adds to the base's frequencies.
    """
    base_frequencies = None
    if base := candidate.stored.read_lineage().base:
        directory = get_stored_base(dataset.store, base.directory).fetch_bundle()
        base_frequencies = bundle.read_optional_file(directory, bundle.FREQUENCIES_FILENAME)
        if tagger := bundle.read_optional_file(directory, bundle.TAGGER_FILENAME):
            tags = replace(tags, tagger_key=base.digest, tagger_bytes=tagger)
    if candidate.stored.is_scored and _has_outdated_tags(candidate.stored, tags):
        candidate = _copy_candidate(tracker, candidate, dataset, tags)
    stored = candidate.stored
    plan = plan_frequencies(tracker.runtime, dataset, counting_model or stored)
    if stored.is_scored:
        return candidate
    stored.write_tagged_corrections(read_tagged_corrections(dataset))
    entry_tags = bundle.encode_entry_tags(tags.entry_tags) if tags.entry_tags else None
    stored.replace_optional_files(
        {bundle.TAGGER_FILENAME: tags.tagger_bytes, bundle.ENTRY_TAGS_FILENAME: entry_tags},
        stored.read_lineage().replace_fields(tags=tags.input_key, tagger=tags.tagger_key),
    )
    frequencies = compute_frequencies(tracker.runtime, plan, parser_command)
    if base_frequencies:
        shards = frequencies, DocumentFrequencies.from_bytes(base_frequencies)
        frequencies = merge_document_frequencies(shards).prune()
    if frequencies.document_count:
        stored.replace_optional_files({bundle.FREQUENCIES_FILENAME: frequencies.to_bytes()})
    return candidate


def _has_outdated_tags(stored: StoredModel, tags: RunTags) -> bool:
    """A model of a release without tags is outdated only if the run has a tagger."""
    lineage = stored.read_lineage()
    records_tags = "tags" in lineage.model_fields_set
    return lineage.tagger != tags.tagger_key or (records_tags and lineage.tags != tags.input_key)


def _copy_candidate(
    tracker: Tracker, source: Candidate, dataset: Dataset, tags: RunTags
) -> Candidate:
    lineage = source.stored.read_lineage()
    fields = lineage.model_dump(by_alias=False, exclude_unset=True, exclude=_RUN_FIELDS)
    key = compute_cache_key(lineage.weights_key, tags.input_key, tags.tagger_key)
    copy = tracker.get_or_create_candidate(
        source.name, key, dataset, **fields | {"copy_of": lineage.weights_key}
    )
    if not copy.stored.is_complete:
        tracker.registry.copy_metric_history(source.run_id, copy.run_id, METRIC_NAMES.values())
        tracker.runtime.cluster.run_task(partial(_copy_model, source.stored, dataset, copy))
    return copy


def _copy_model(source: StoredModel, dataset: Dataset, copy: Candidate) -> None:
    with tempfile.TemporaryDirectory() as temporary_path:
        manifest = copy_redacted_bundle(source.fetch_bundle(), directory := Path(temporary_path))
        manifest["lineage"] = copy.lineage.to_json()
        bundle.write_manifest(directory, bundle.read_words(directory), **manifest)
        words = source.read_corrected_words()
        write_changed_strings(copy.stored, read_changed_strings(source))
        final_words = words if copy.lineage.base else None
        copy.stored.write_files(directory, dataset, [source.get_training_ids()], words, final_words)
