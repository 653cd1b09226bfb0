"""The choice of attention kernels for batches whose shapes vary."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import torch

_lock = Lock()
_user_count = 0
_was_enabled = False


@contextmanager
def disable_cudnn_attention() -> Iterator[None]:
    """cuDNN builds a plan for each new shape, which takes far longer than the batch itself.

    The flag belongs to the whole process, so the last of several concurrent users restores it.
    """
    global _user_count, _was_enabled
    with _lock:
        if not _user_count:
            _was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
            torch.backends.cuda.enable_cudnn_sdp(False)
        _user_count += 1
    try:
        yield
    finally:
        with _lock:
            _user_count -= 1
            if not _user_count:
                torch.backends.cuda.enable_cudnn_sdp(_was_enabled)
