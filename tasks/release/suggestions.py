"""Writing the file of raw-text spans that a user should label next."""

import time
from functools import partial

from ...conf.workspace import Workspace
from ...model.catalog import CATALOG
from ...model.files.access import path_exists
from ...model.files.atomic_writes import write_file_atomically
from ...model.scoring.suggestions import encode_lines, get_pool_size, suggest_spans
from ...model.text.tables import join_sentences
from ..data.dataset import Dataset, Split
from ..registry.champions import ReleasedModel
from ..registry.changed_strings import read_changed_strings
from ..registry.stored_model import StoredModel
from ..runtime.storage import compute_cache_key
from .evaluation import DistributedSegmenter
from .reviewed_text import SKIPPED_SPANS, read_review_list
from .tabulation import Table

_TITLE = "Labelling suggestions"
# Per split. Complete shards are read, so spans are checked against a few times this much text.
_LABELED_SAMPLE_CHARACTERS = 10_000_000


def write_suggestions(
    workspace: Workspace, segmenter: DistributedSegmenter, dataset: Dataset, model: ReleasedModel
) -> Table:
    """Write `suggestions/DATE-KEY.txt` if there is raw text, and return the report's section."""
    if not dataset.find_shards(Split.RAW):
        return Table(_TITLE, [], [])
    skipped_spans = read_review_list(workspace, SKIPPED_SPANS)
    task = partial(_select_spans, dataset, segmenter.parser_command, skipped_spans)
    uses_gpu = CATALOG[model.version.name].uses_gpu
    (lines,) = segmenter.runtime.cluster.map("Suggest", task, [model.stored], uses_gpu)
    if not lines:
        return Table(_TITLE, [], [], "None: every span of the raw text is already labelled.")
    # The name contains a hash of the content, so a rerun does not overwrite a user's edits.
    file_name = f"{time.strftime('%Y-%m-%d')}-{compute_cache_key(lines)[:6]}.txt"
    if not path_exists(path := workspace.root / "suggestions" / file_name):
        with write_file_atomically(path) as file:
            file.write(encode_lines(lines))
    note = (
        f"{path} contains {len(lines):,} spans of raw text, segmented by {model.version}, with the "
        "most useful first. Correct such spans in `cwsflow review`. Or correct the spaces in the "
        "file, delete the lines that you did not check and the first line, and move the file to "
        "inbox/corrections/."
    )
    return Table(_TITLE, [], [], note)


def _select_spans(
    dataset: Dataset, parser_command: tuple[str, ...], skipped_spans: list[str], model: StoredModel
) -> list[str]:
    labeled_texts = (
        join_sentences(dataset.read_sentences(shard_index, split))
        for split in (Split.TRAIN, Split.DEV, Split.TEST)
        for shard_index in dataset.sample_shards(split, _LABELED_SAMPLE_CHARACTERS)[0]
    )
    segmenter = model.load_segmenter(parser_command)
    raw_text = join_sentences(dataset.sample_sentences(Split.RAW, get_pool_size(segmenter)))
    return suggest_spans(
        segmenter,
        raw_text,
        labeled_texts=labeled_texts,
        corrections_text="\n".join([join_sentences(dataset.read_corrections()), *skipped_spans]),
        changed_strings=read_changed_strings(model),
    )
