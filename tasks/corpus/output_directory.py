"""A corpus job's output directory: part files, each written atomically, and then `_SUCCESS`."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from ...model.errors import FileError, attribute_errors
from ...model.files.atomic_writes import TEMPORARY_SUFFIX
from ..runtime.context import Runtime
from ..runtime.progress import report_progress
from ..runtime.storage import Store, compute_cache_key
from .partitions import Partition

PartitionWriter = Callable[[BinaryIO, Partition], None]

_JOB_KEY_FILE = ".job.json"
_SUCCESS_FILE = "_SUCCESS"
_COPY_BUFFER_BYTES = 1 << 23
_IN_USE_MESSAGE = (
    "contains other files, or the output of another corpus or model: specify a new directory"
)


def get_scratch_store(store: Store, owner: str) -> Store:
    """Return a job's scratch directory. `prune` deletes it a week after the job is abandoned."""
    return Store(f"{store.uri}/imports/{compute_cache_key('scratch', owner)}")


@attribute_errors("output")
def check_output_directory(output: Store) -> None:
    """Raise unless `output` is empty or belongs to a corpus job."""
    names = [entry.base_name for entry in output.list_entries("")]
    if _JOB_KEY_FILE not in names and any(not name.endswith(TEMPORARY_SUFFIX) for name in names):
        raise FileError(output.uri, None, _IN_USE_MESSAGE)


def copy_file(source: Store, source_name: str, target: Store, target_name: str) -> None:
    with source.open(source_name) as source_file, target.create(target_name) as target_file:
        shutil.copyfileobj(source_file, target_file, _COPY_BUFFER_BYTES)


@dataclass(frozen=True)
class OutputDirectory:
    runtime: Runtime
    store: Store

    @property
    def scratch(self) -> Store:
        return get_scratch_store(self.runtime.store, self.store.uri)

    def claim_for_job(
        self, job_key: str, name_template: str, partitions: Sequence[Partition]
    ) -> list[tuple[str, Partition]]:
        """Reserve the directory for `job_key`. Return (name, partition) for each missing file."""
        check_output_directory(self.store)
        if not self.store.exists(_JOB_KEY_FILE):
            self.store.write_json(_JOB_KEY_FILE, job_key)
        elif self.store.read_json(_JOB_KEY_FILE) != job_key:
            raise FileError(self.store.uri, None, _IN_USE_MESSAGE)
        prefix_length = len(self.store.get_path("")) + 1
        existing_names = {
            entry.path[prefix_length:] for entry in self.store.list_entries("", recursive=True)
        }
        jobs = [
            (name_template.format(f"part-{partition.number:07}"), partition)
            for partition in partitions
        ]
        missing_jobs = [(name, partition) for name, partition in jobs if name not in existing_names]
        for name in existing_names:
            if name.endswith(TEMPORARY_SUFFIX) or (missing_jobs and name == _SUCCESS_FILE):
                self.store.delete(name)
        return missing_jobs

    def write_partitions(
        self,
        stage: str,
        writer: PartitionWriter,
        jobs: list[tuple[str, Partition]],
        may_use_gpu: bool,
        use_spare_cores: bool = False,
    ) -> None:
        """Run `writer` on the workers for each of `jobs`.

        If they cannot access the directory, they write to `scratch` and this process moves the
        files.
        """
        cluster = self.runtime.cluster
        is_direct = not jobs or cluster.are_visible_to_workers(
            [f"{self.store.uri}/{_JOB_KEY_FILE}"]
        )
        write_file = partial(_write_partition, writer, self.store if is_direct else self.scratch)
        report_progress(stage, 0 if jobs else 1)
        results = (
            cluster.map_unordered(write_file, jobs, may_use_gpu, use_spare_cores)
            if jobs
            else iter(())
        )
        for finished_count, (index, _) in enumerate(results, 1):
            if not is_direct:
                name = jobs[index][0]
                copy_file(self.scratch, name, self.store, name)
                self.scratch.delete(name)
            report_progress(stage, finished_count / len(jobs))

    def mark_complete(self) -> None:
        with self.store.create(_SUCCESS_FILE):
            pass
        self.scratch.delete("")


def _write_partition(writer: PartitionWriter, target: Store, job: tuple[str, Partition]) -> None:
    name, partition = job
    with target.create(name) as file:
        writer(file, partition)
