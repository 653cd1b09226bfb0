"""Reading a workspace's labelled text outside a run, so that it is not suggested for labelling."""

from collections.abc import Callable, Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from ...conf.settings import ReadingSettings
from ...conf.workspace import Workspace
from ...model.errors import FileError
from ...model.files.access import is_directory
from ...model.files.paths import list_input_files
from ...model.text.tables import join_sentences
from ..data.ingest import FileKind, read_sentence_tables
from ..registry.stored_model import StoredModel
from ..registry.version import Version

# A block is a shard or one table of a file. This many hold tens of millions of characters.
_MAX_BLOCK_COUNT = 500


def read_inbox_text(
    workspace: Workspace,
    subdirectory: str,
    kind: FileKind,
    reading: ReadingSettings,
    warn: Callable[[str], object],
) -> Iterator[str]:
    """Yield blocks of the sentences in `inbox/<subdirectory>`, whether or not a run read them."""
    directory = workspace.inbox_directory / subdirectory

    def read_blocks() -> Iterator[str]:
        for path in list_input_files(directory) if is_directory(directory) else ():
            try:
                yield from map(join_sentences, read_sentence_tables(path, kind, reading))
            except FileError as error:
                warn(f"Skipped an unreadable file, so its text may be suggested again: {error}")

    return islice(read_blocks(), _MAX_BLOCK_COUNT)


def read_run_text(workspace: Workspace, version: Version, only_held_out: bool) -> Iterator[str]:
    """Yield blocks of the labelled sentences of the run that trained `version`.

    `only_held_out` omits the model's training sentences. Shards deleted by `prune` are skipped.
    """
    model_directory = f"models/{version.run_id}"
    stored = StoredModel.from_version(version, workspace)
    store = stored.get_parent_store()
    shard_names = stored.read_shard_names()
    for manifest in store.list_entries("runs"):
        if model_directory in (used_paths := store.read_json(f"runs/{manifest.base_name}") or ()):
            shard_names.update(
                path
                for path in used_paths
                if path.startswith("sentences/") and path.endswith(".parquet")
            )
    labeled_shards = (
        name
        for name in sorted(shard_names)
        if store.has_table(name) and len(pc.list_flatten(store.read_table(name, ["starts"])[0]))
    )
    excluded_ids = pa.array(stored.get_training_ids() if only_held_out else [], pa.uint64())
    for table in map(store.read_table, islice(labeled_shards, _MAX_BLOCK_COUNT)):
        yield join_sentences(table.filter(pc.invert(pc.is_in(table["id"], excluded_ids))))
