"""Dynamic batching: one call of a neural model serves all pending requests."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ClassVar

import numpy as np

from ..model.segmenter.segmenter import Model
from ..model.text.packing import NEWLINE_CODE
from . import metrics

_TARGET_BATCH_CHARACTERS = 1 << 14
_LINE_END = np.array([NEWLINE_CODE], np.uint32)


class BatchingModel:
    """Wraps a model, and merges concurrent predictions into batches.

    There is no batching delay. A batch contains the requests that arrived during the previous one.
    """

    uses_all_cores: ClassVar[bool] = True

    def __init__(self, model: Model) -> None:
        self._model = model
        self._pending_requests: deque[tuple[np.ndarray, Future[np.ndarray]]] = deque()
        self._executor = ThreadPoolExecutor(1)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def predict_word_starts(self, codes: np.ndarray) -> np.ndarray:
        future: Future[np.ndarray] = Future()
        self._pending_requests.append((codes, future))
        self._executor.submit(self._run_batch)
        return future.result()

    def _run_batch(self) -> None:
        batch, character_count = [], 0
        while self._pending_requests and character_count < _TARGET_BATCH_CHARACTERS:
            batch.append(self._pending_requests.popleft())
            character_count += len(batch[-1][0])
        if not batch:
            return
        metrics.BATCHES.observe(len(batch))
        self._predict_batch(batch)

    def _predict_batch(self, batch: list[tuple[np.ndarray, Future[np.ndarray]]]) -> None:
        batch_codes = np.concatenate([part for codes, _ in batch for part in (codes, _LINE_END)])
        try:
            starts = self._model.predict_word_starts(batch_codes)
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            else:  # only the request that causes the error may fail
                for request in batch:
                    self._predict_batch([request])
            return
        for codes, future in batch:
            future.set_result(starts[: len(codes)])
            starts = starts[len(codes) + 1 :]
