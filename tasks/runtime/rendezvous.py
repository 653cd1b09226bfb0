"""Ray Train on a private Ray, with a file as the workers' rendezvous store.

The default is torch's TCP store, which listens on every interface without authentication. This
module does not import torch, so neither does the trainer's process nor Ray Train's controller.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from ray.train import get_context
from ray.train.backend import Backend, BackendConfig
from ray.train.collective import broadcast_from_rank_zero

from .ray_adapter import create_private_trainer
from .scratch import get_process_scratch_directory


class _StorelessBackend(Backend):
    share_cuda_visible_devices = True


class _FileRendezvous(BackendConfig):
    """A backend config that creates no process group, because `open_process_group` does."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _StorelessBackend


PrivateTrainer = partial(create_private_trainer, backend_config=_FileRendezvous())


@contextmanager
def open_process_group(gpu: bool) -> Iterator[None]:
    """Initialize torch's process group for this block, unless it exists or there is one worker."""
    from torch import distributed

    rank, world_size = get_context().get_world_rank(), get_context().get_world_size()
    if distributed.is_initialized() or world_size == 1:
        yield
        return
    with tempfile.TemporaryDirectory(dir=get_process_scratch_directory()) as directory:
        init_method = f"file://{broadcast_from_rank_zero(directory)}/store"
        distributed.init_process_group(
            "nccl" if gpu else "gloo", init_method, None, world_size, rank
        )
        yield
        distributed.destroy_process_group()
