"""A segmenter's dictionary as a chain of revisions, and the tables that are updated from it."""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TYPE_CHECKING

from ..files.dictionary import Action
from ..postprocessing.conventions import Conventions
from ..postprocessing.dictionary import Dictionary

if TYPE_CHECKING:
    from ..tagging.entry_tags import EntryTags

# After this many new tags, the table of all tags is rebuilt. Until then, they form a second table.
_MAX_RECENT_TAG_COUNT = 1000


@dataclass(frozen=True, eq=False)
class Revision:
    """The entries of one change. Copies of a segmenter share revisions. The root is empty."""

    parent: "Revision | None" = field(repr=False)
    actions: dict[str, Action]
    tags: dict[str, str]  # An entry without a tag keeps the tag of an earlier one.

    def iterate_ancestors(self) -> Iterator["Revision"]:
        """Yield this revision and its ancestors, newest first."""
        revision: Revision | None = self
        while revision:
            yield revision
            revision = revision.parent

    def merge_actions(self, base: "Revision | None" = None) -> dict[str, Action]:
        """Return the actions after the ancestor `base`, in order of each word's last occurrence."""
        revisions = takewhile(lambda revision: revision is not base, self.iterate_ancestors())
        return _merge_mappings([revision.actions for revision in revisions][::-1])

    def merge_tags(self) -> dict[str, str]:
        return _merge_mappings([revision.tags for revision in self.iterate_ancestors()][::-1])


def _merge_mappings[Value](mappings: list[dict[str, Value]]) -> dict[str, Value]:
    """Return each word's last value, in order of each word's last occurrence."""
    merged: dict[str, Value] = {}
    for mapping in mappings:
        for word in merged.keys() & mapping.keys():
            del merged[word]
        merged.update(mapping)
    return merged


def attach_tags(actions: dict[str, Action], tags: dict[str, str]) -> list[tuple[str, Action, str]]:
    """Return the entries as triples. The tag is "" for an entry without one."""
    return [(word, action, tags.get(word, "")) for word, action in actions.items()]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """While a snapshot is referenced, its `dictionary` has exactly the entries of `revision`."""

    dictionary: Dictionary
    revision: Revision


class DictionaryState:
    """The dictionary of one segmenter, which must hold its lock during each call.

    A shallow copy is independent of the original.
    """

    def __init__(self) -> None:
        self._root = self.revision = Revision(None, {}, {})
        self._snapshot: Snapshot | None = None
        self._entry_tags: EntryTags | None = None
        self._recent_tags: dict[str, str] = {}  # those that `_entry_tags` lacks

    def add_actions(self, actions: dict[str, Action], tags: dict[str, str] | None = None) -> None:
        if actions:
            self.revision = Revision(self.revision, actions, tags or {})
        if tags and self._entry_tags:
            self._recent_tags = _merge_mappings([self._recent_tags, tags])
            if len(self._recent_tags) > _MAX_RECENT_TAG_COUNT:
                self._entry_tags, self._recent_tags = None, {}

    def build_tag_tables(self, tag_names: tuple[str, ...]) -> tuple["EntryTags", "EntryTags"]:
        """Return the tables of the earlier tags and of the recent ones, which override them."""
        from ..tagging.entry_tags import build_entry_tags

        if self._entry_tags is None:
            self._entry_tags = build_entry_tags(tag_names, self.revision.merge_tags())
        return self._entry_tags, build_entry_tags(self._entry_tags.tag_names, self._recent_tags)

    def take_snapshot(self, conventions: Conventions) -> Snapshot:
        """Return the tables of the current revision, in amortised time linear in the new actions.

        The previous tables are changed in place, unless a running call or a copy of the segmenter
        still references their snapshot.
        """
        if self._snapshot and self._snapshot.revision is self.revision:
            return self._snapshot
        dictionary = self._update_dictionary()
        if dictionary is None:
            actions, tags = self.revision.merge_actions(), self.revision.merge_tags()
            self.revision = Revision(self._root, actions, tags)
            dictionary = Dictionary(self.revision.actions, conventions)
        self._snapshot = Snapshot(dictionary, self.revision)
        return self._snapshot

    def _update_dictionary(self) -> Dictionary | None:
        """Return the previous tables with the new actions, or None if they lack the capacity."""
        if self._snapshot is None:
            return None
        dictionary = self._snapshot.dictionary
        actions = self.revision.merge_actions(self._snapshot.revision)
        snapshot_reference, self._snapshot = weakref.ref(self._snapshot), None
        if not dictionary.has_capacity(actions):
            return None
        if snapshot_reference() is not None:
            dictionary = dictionary.copy()
        dictionary.add_entries(actions)
        return dictionary
