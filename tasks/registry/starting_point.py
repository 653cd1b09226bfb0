"""Completing a run's input with the champion's corpora, or with a base model.

A run *continues* the previous model if it has no labelled corpus of its own. It then inherits that
model's corpora. If the labelled ones are gone, that model becomes the base.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...conf.reference import parse_reference
from ...model.errors import InputError, Parameter
from ..data.ingest import INBOX_ORIGINS, OVERRIDE_ROLES, Corpus, Role
from ..runtime.context import Runtime
from .base_model import JIEBA_BASE, Base, find_base_of, get_stored_base, store_base
from .champions import ReleasedModel
from .inheritance import extract_overrides, read_recorded_corpora, restore_corpora

_LABELED_ROLES: tuple[Role, ...] = ("train", "dev", "test")


@dataclass(frozen=True)
class BaseRequest:
    """The value of `--base` or `base_model`, and the result of `locate_base` for it."""

    reference: str
    source: ReleasedModel | Path | None

    @property
    def is_alias(self) -> bool:
        """Whether it names the champion or another alias, which the run's result may move."""
        is_version = isinstance(self.source, ReleasedModel)
        return is_version and isinstance(parse_reference(self.reference)[1], str)


@dataclass(frozen=True)
class StartingPoint:
    corpora: list[Corpus]  # the inherited ones first, so that the run's own override them
    base: Base | None = None
    notices: list[str] = field(default_factory=list)
    is_continuation: bool = False

    @property
    def has_training_corpus(self) -> bool:
        return any(corpus.role == "train" for corpus in self.corpora)


def select_starting_point(
    runtime: Runtime,
    corpora: Sequence[Corpus],
    request: BaseRequest | None,
    previous: ReleasedModel | None,
    is_nightly: bool,
    had_inbox_corpus: bool,
) -> StartingPoint:
    """Add the requested base to the run's own `corpora`, and what they inherit from `previous`.

    `had_inbox_corpus` says whether the last nightly run read a corpus in inbox/labelled.
    """
    base = _store_requested_base(runtime, request, previous) if request else None
    start = (
        _continue_model(runtime, corpora, base, previous, is_nightly, had_inbox_corpus)
        if previous
        else StartingPoint(list(corpora), base)
    )
    if not (start.base and start.base.directory):
        return start
    stored = get_stored_base(runtime.store, start.base.directory)
    dictionaries = extract_overrides(runtime, stored, start.base.name, ["dictionary"])
    base_corpora = [replace(corpus, origin="base") for corpus in dictionaries]
    return replace(start, corpora=[*base_corpora, *start.corpora])


def is_continuation(model: ReleasedModel) -> bool:
    """Return whether `model` has a base, or has both corpora of the inbox and other ones."""
    origins = {corpus.origin for corpus in read_recorded_corpora(model.stored) or ()}
    return bool(model.stored.read_lineage().base) or origins >= {"inbox", "argument"}


def _store_requested_base(
    runtime: Runtime, request: BaseRequest, previous: ReleasedModel | None
) -> Base:
    if (source := request.source) is None:
        return JIEBA_BASE
    if isinstance(source, Path) or not request.is_alias:
        return store_base(runtime, source, keeps_dictionary=True)
    # Otherwise each run would start from the previous run's result, and keep withdrawn corrections.
    is_inherited = previous is not None and previous.stored == source.stored
    return find_base_of(runtime, source.stored) or store_base(runtime, source, not is_inherited)


def _continue_model(
    runtime: Runtime,
    own_corpora: Sequence[Corpus],
    base: Base | None,
    previous: ReleasedModel,
    is_nightly: bool,
    had_inbox_corpus: bool,
) -> StartingPoint:
    version, notices = previous.version, []
    recorded_corpora = read_recorded_corpora(previous.stored)
    all_corpora = recorded_corpora or []
    if recorded_corpora is None:
        all_corpora = extract_overrides(runtime, previous.stored, str(version), OVERRIDE_ROLES)
    candidates = [
        corpus for corpus in all_corpora if _is_inherited(corpus, own_corpora, is_nightly)
    ]
    previous_base = find_base_of(runtime, previous.stored)
    if base and base.digest != (previous_base and previous_base.digest):
        # Another base replaces the previous model's labelled text, which may have another standard.
        candidates = [corpus for corpus in candidates if corpus.role not in _LABELED_ROLES]
    inherited, lost = restore_corpora(runtime, previous, candidates)

    base = base or previous_base
    # Without its dev or test corpus, a training corpus could leak held-out sentences.
    is_incomplete = any(corpus.role in _LABELED_ROLES for corpus in lost)
    if is_incomplete:
        inherited = [corpus for corpus in inherited if corpus.role != "train"]
    had_corpus = any(corpus.role == "train" for corpus in all_corpora)
    needs_base = is_incomplete or not had_corpus or previous.stored.read_lineage().base
    # The inbox's labelled text can be removed on purpose, and a base's weights would retain it.
    has_inbox_text = (recorded_corpora is None and had_inbox_corpus) or any(
        (corpus.role, corpus.origin) == ("train", "inbox") for corpus in all_corpora
    )
    if base is None and needs_base and has_inbox_text and not is_nightly:
        reason = (
            f"the workspace cannot restore the text of inbox/labelled on which {version} was "
            "trained: put your files in the inbox and run `cwsflow nightly`, or pass ",
            Parameter("train"),
        )
        raise InputError(reason, parameter="train")
    if base is None and needs_base and not has_inbox_text:
        base = store_base(runtime, previous, keeps_dictionary=False)
        notices.append(
            f"The workspace cannot restore the labelled text of {version}, so that model is the "
            "base of this run."
        )
    if names := ", ".join(corpus.name for corpus in lost):
        notices.append(f"These corpora of {version} are missing from storage: {names}.")
    return StartingPoint([*inherited, *own_corpora], base, notices, is_continuation=True)


def _is_inherited(corpus: Corpus, own_corpora: Sequence[Corpus], is_nightly: bool) -> bool:
    """Return whether the previous model's `corpus` is a part of this run's input.

    The inbox defines which of its files a nightly run uses. `retrain`'s corrections or dictionaries
    replace all of the earlier ones, and those of the inbox are added to them. Any other corpus of
    the run replaces one with the same name.
    """
    if corpus.origin == "base" or (is_nightly and corpus.origin in INBOX_ORIGINS):
        return False
    same_role = [own for own in own_corpora if own.role == corpus.role]
    if any(own.digest == corpus.digest for own in same_role):
        return False
    if corpus.role in OVERRIDE_ROLES:
        return is_nightly or not same_role
    return all(own.name != corpus.name for own in same_role)
