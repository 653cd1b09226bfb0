"""The evidence on which a person promotes or rejects a challenger."""

from typing import Any

import numpy as np

from ..model.scoring.segmentation_diff import Change, ChangeSummary, SegmentationDiff
from ..model.scoring.suggestions import get_pool_size, sample_sentences
from ..model.text.packing import NEWLINE_CODE, encode
from ..tasks.registry.decisions import promote_verified_version, require_challenger
from ..tasks.registry.registered_model import GateRecord
from ..tasks.registry.version import Version
from .models import Models
from .raw_text import read_run_blocks

_SAMPLE_FRACTION = 0.2  # of the model's pool, so that the comparison takes a few seconds
_MAX_CHANGE_COUNT = 50


def describe_challenger(models: Models, version: Version, raw_text: str) -> dict[str, Any]:
    """Return the gate's result, and the changes in `raw_text`, or else in the training text."""
    registry = models.registry
    challenger = registry.get_version(version.name, version.number)  # this has the tags
    champion_number = registry.get_champion_record(version.name).champion
    champion = registry.get_version(version.name, champion_number) if champion_number else None
    summary = ChangeSummary()
    if champion:
        old, new = map(models.load_segmenter, (champion, challenger))
        blocks = [raw_text] if raw_text else read_run_blocks(models.workspace, challenger, True)
        if text := sample_sentences(blocks, int(_SAMPLE_FRACTION * get_pool_size(new))):
            text += "\n"
            offsets = np.r_[0, 1 + np.flatnonzero(encode(text) == NEWLINE_CODE)]
            diff = SegmentationDiff.from_spans(text, offsets, old.spans(text), new.spans(text))
            summary.add_diff(diff)
    return {
        "challenger": _describe_version(challenger),
        "champion": champion and _describe_version(champion),
        "gate": challenger.tags.get("gate", ""),
        "is_held": GateRecord.from_version(challenger).is_held,
        "is_raw_text": bool(raw_text),
        "sentence_count": summary.line_count,
        "changed_count": summary.changed_line_count,
        "changes": list(map(_describe_change, summary.get_most_common(_MAX_CHANGE_COUNT))),
    }


def promote_challenger(models: Models, version: Version) -> None:
    """Promote `version`, unless a run has replaced it since the page showed it."""
    with models.registry.lock:
        require_challenger(models.registry, version)
        promote_verified_version(models.registry, version)


def _describe_change(change: Change) -> dict[str, Any]:
    words, marked = change.example.words, change.example.marked
    return {
        "occurrence_count": change.occurrence_count,
        "old": change.old.words,
        "new": change.new.words,
        "before": words[: marked.start],
        "after": words[marked.stop :],
    }


def _describe_version(version: Version) -> dict[str, Any]:
    scores = {key: version.tags.get(key) for key in ("dev_f1", "test_f1")}
    return {"name": str(version), "created": version.created, **scores}
