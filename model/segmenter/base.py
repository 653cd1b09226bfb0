"""The state of a segmenter: its model, its dictionary, and the tables that the kernels read."""

from collections.abc import Iterable
from copy import copy
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple, Self

from ..files.dictionary import Action, Entry, read_tagged_dictionary
from ..native.records import PinnedRecord
from ..postprocessing.conventions import Conventions, derive_conventions
from .arguments import DictionaryArgument, EntryArgument, parse_entries
from .dictionary_state import DictionaryState, Snapshot, attach_tags
from .engine import load_engine, pin_tables
from .model_protocol import Model
from .resources import MissingTaggerError, Resources

if TYPE_CHECKING:
    from ..keywords.key_table import KeyTable


class _TaggingTables(NamedTuple):
    tables: PinnedRecord  # the engine's tables with a tagger
    tag_names: tuple[str, ...]


class SegmenterBase:
    """The members of `Segmenter` that do not process a text."""

    def __init__(
        self,
        model: Model,
        dictionary: DictionaryArgument | None = None,
        version: str | None = None,
        bundled_entries: Iterable[EntryArgument] = (),
        resources: Resources | None = None,
    ) -> None:
        self.version = version
        self._model, self._engine, self._lock = model, load_engine(), Lock()
        self._conventions: Conventions = derive_conventions(model.get_training_words())
        self._dictionary, self._resources = DictionaryState(), resources or Resources()
        self._tables: PinnedRecord | None = None  # None until the next call applies new entries
        self._tagging: _TaggingTables | None = None  # likewise, for the calls that return tags
        if isinstance(dictionary, str | PathLike):
            dictionary = read_tagged_dictionary(Path(dictionary).expanduser())
        self.add_words(bundled_entries)
        self.add_words(() if dictionary is None else dictionary)
        self._refresh_tables()

    @property
    def model(self) -> Model:
        """The model that predicts word boundaries, before the rules and the dictionary apply."""
        return self._model

    @property
    def has_tagger(self) -> bool:
        """Whether the model has a part-of-speech tagger, which it gets from tagged training text.

        Examples:
            >>> segmenter.has_tagger
            True
        """
        return self._resources.tagger_data is not None

    @property
    def tag_names(self) -> tuple[str, ...]:
        """The tags that the model's tagger predicts. It is empty if the model has no tagger.

        Examples:
            >>> "v" in segmenter.tag_names
            True
        """
        tagger = self._resources.tagger
        return tuple(tagger.tag_names) if tagger else ()

    @property
    def idf(self) -> "KeyTable":
        """The model's inverse document frequencies, in the form that `KeywordExtractor` takes."""
        return self._resources.get_idf(self._model)

    def add_words(
        self, words: str | Iterable[EntryArgument], force: bool = False, tag: str | None = None
    ) -> None:
        """Add words to this segmenter's dictionary, so that each is kept as one token.

        Entries ignore case, width and script, and a later entry overrides an earlier one for the
        same word. The time depends on the number of new words, not on the dictionary's size.

        Args:
            words: A word, or an iterable of words, `(word, action)` pairs and
                `(word, action, tag)` triples. An action is `"keep"`, `"force"` or `"split"`.
            force: If false, an entry applies only where it is plausible in its context. If true,
                it applies wherever the rules allow. It has no effect on a pair or a triple.
            tag: The part-of-speech tag of the entries that have none. It overrides the tagger's
                prediction. With `None`, a word keeps the tag of an earlier entry, if there is one.

        Raises:
            TypeError: If an entry has none of those forms.
            InputError: If a word has more than 200 characters, or a tag contains white space.

        Examples:
            >>> segmenter.add_words(["长江大桥"])
            >>> segmenter.cut("武汉市长江大桥")
            ['武汉市', '长江大桥']
        """
        self._add_entries(words, "force" if force else "keep", "" if tag is None else tag)

    def split_words(self, words: str | Iterable[str]) -> None:
        """Add words to this segmenter's dictionary that must not be returned as one token.

        Args:
            words: A word, or an iterable of words. Spaces in a word mark where to split it. A
                word without spaces is split into the most probable training words.

        Raises:
            TypeError: If an entry is not a `str`.
            InputError: If a word has more than 200 characters.

        Examples:
            >>> segmenter.split_words("武汉 市")
            >>> segmenter.cut("武汉市")
            ['武汉', '市']
        """
        self._add_entries(words, "split")

    @property
    def entries(self) -> list[str | Entry]:
        """The dictionary without its tags, in the form that `cwsflow.load` and `add_words` accept.

        An ordinary entry is a `str`. An entry to force or to split is an `Entry(word, action)`.

        Examples:
            >>> segmenter.add_words("云计算")
            >>> segmenter.add_words("和服", force=True)
            >>> segmenter.entries
            ['云计算', Entry(word='和服', action='force')]
        """
        return [
            word if action == "keep" else Entry(word, action)
            for word, action in self._dictionary.revision.merge_actions().items()
        ]

    @property
    def tagged_entries(self) -> list[tuple[str, Action, str]]:
        """The dictionary as `(word, action, tag)` triples. An entry without a tag has `""`.

        Examples:
            >>> segmenter.add_words("云计算", tag="nz")
            >>> segmenter.tagged_entries
            [('云计算', 'keep', 'nz')]
        """
        revision = self._dictionary.revision
        return attach_tags(revision.merge_actions(), revision.merge_tags())

    def _add_entries(
        self, words: str | Iterable[EntryArgument], action: Action, tag: str = ""
    ) -> None:
        actions, tags = parse_entries([words] if isinstance(words, str) else words, action, tag)
        with self._lock:
            self._dictionary.add_actions(actions, tags)
            self._tables = self._tagging = None

    def _take_snapshot(self) -> Snapshot:
        with self._lock:
            return self._dictionary.take_snapshot(self._conventions)

    def _refresh_tables(self) -> PinnedRecord:
        """Apply the new entries, if there are any, and return the current tables."""
        with self._lock:
            if self._tables is None:
                snapshot = self._dictionary.take_snapshot(self._conventions)
                self._tables = pin_tables(self._model, self._conventions, snapshot)
            return self._tables

    def _refresh_tagging(self) -> _TaggingTables:
        """Like `_refresh_tables`, for the calls that return tags."""
        if (tagger := self._resources.tagger) is None:
            raise MissingTaggerError(self.version or self._resources.location)
        from .tagging import create_tagger_kernel

        with self._lock:
            if self._tagging is None:
                snapshot = self._dictionary.take_snapshot(self._conventions)
                tag_tables = self._dictionary.build_tag_tables(tagger.tag_names)
                kernel = create_tagger_kernel(tagger, *tag_tables)
                tables = pin_tables(self._model, self._conventions, snapshot, kernel)
                self._tagging = _TaggingTables(tables, kernel.tag_names)
            return self._tagging

    def __copy__(self) -> Self:
        """Share every table. Later changes to either dictionary do not affect the other."""
        self._refresh_tables()
        clone = object.__new__(type(self))
        with self._lock:
            vars(clone).update(vars(self))
            clone._dictionary, clone._lock = copy(self._dictionary), Lock()
        return clone
