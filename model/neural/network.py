"""The interfaces that training and inference require of a network."""

from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from ..lexicon.terms import Terms
from ..lexicon.vocabulary import Vocabulary
from ..text.packing import lengths_to_offsets
from ..text.tables import get_sentence_lengths
from .batching import BatchPlan, BatchPlanner
from .devices import Batch, get_inference_token_budget, move_to_device, run_inference
from .layout import BatchLayout, Collator, concatenate_ranges
from .settings import NetworkSettings

_MAX_ACTIVATION_COUNT = 2**28  # of one layer at inference: 1 GiB in float32


class Network(nn.Module):
    """A module that `train_network` can train. Its `forward` returns a batch's mean loss."""

    @property
    def collator(self) -> Collator:
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def get_encoder_parameters(self) -> list[nn.Parameter]:
        """Return the parameters that use `train.encoder_learning_rate`."""
        return []

    def get_compilable_regions(self) -> list[tuple[nn.Module, str]]:
        """Return the methods to compile, as (module, name). Their input shapes must be fixed."""
        return []

    def create_batch(
        self,
        sentences: pa.Table,
        layout: BatchLayout | None = None,
        rng: np.random.Generator | None = None,
    ) -> Batch:
        """Collate onto this network's device. By default each sentence has its own row."""
        layout = layout or BatchLayout.from_token_counts(self.collator.count_tokens(sentences))
        return move_to_device(self.collator.collate(sentences, layout, rng), self.device)


class SegmentingNetwork(Network):
    settings: NetworkSettings
    vocabulary: Vocabulary
    terms = Terms()
    allows_padding = True  # in a batch at inference

    def describe_architecture(self) -> dict[str, Any]:
        """Return what a manifest needs, in addition to the settings, to rebuild this network."""
        return {}

    def compute_scores(self, batch: Batch) -> Tensor:
        """Return [rows, row length, classes]: the scores of every token, padding included."""
        raise NotImplementedError

    def predict_batch(self, graphs: pa.Table, layout: BatchLayout) -> np.ndarray:
        """Return a flag for each character of one batch: 1 where a word begins."""
        raise NotImplementedError

    def get_row_names(self) -> dict[str, list[str]]:
        """Map each weight that has one row per vocabulary entry to those entries."""
        raise NotImplementedError

    def prepare_for_inference(self) -> None:
        """Optimise a network that is on its device and will not be trained or saved again."""

    def get_token_budget(self, device: torch.device) -> int:
        """Return the tokens per inference batch. A wide layer, like CLNN's output, lowers it."""
        widths = [layer.out_features for layer in self.modules() if isinstance(layer, nn.Linear)]
        return min(get_inference_token_budget(device), _MAX_ACTIVATION_COUNT // max(widths))

    def predict_word_starts(self, graphs: pa.Table) -> np.ndarray:
        """Return a flag for each character of any number of graphs: 1 where a word begins."""
        graphs, lengths = graphs.combine_chunks(), get_sentence_lengths(graphs)
        offsets = lengths_to_offsets(lengths)
        starts = np.empty(offsets[-1], np.uint8)

        def predict_plan(plan: BatchPlan) -> None:
            indices, layout = plan
            positions = concatenate_ranges(offsets[indices], lengths[indices])
            starts[positions] = self.predict_batch(graphs.take(indices), layout)

        plans = self._plan_inference(self.collator.count_tokens(graphs))
        run_inference(predict_plan, plans, self.device, self.settings.train.precision)
        return starts

    def _plan_inference(self, token_counts: np.ndarray) -> list[BatchPlan]:
        planner = BatchPlanner(self.get_token_budget(self.device))
        if self.device.type == "cuda":
            planner = BatchPlanner.from_collator(self.collator, planner.token_budget, is_gpu=True)
        plans = planner.plan_batches(token_counts)
        if self.allows_padding:
            return plans
        return [
            BatchPlan(group, BatchLayout.from_token_counts(token_counts[group]))
            for indices, _ in plans
            for group in np.split(indices, np.flatnonzero(np.diff(token_counts[indices])) + 1)
        ]

    def inherit_weights(self, parent: "SegmentingNetwork") -> None:
        """Load the weights of `parent`, which has the same architecture but any vocabulary."""
        weights, initial_weights = parent.state_dict(), self.state_dict()
        parent_names = parent.get_row_names()
        for key, names in self.get_row_names().items():
            if key in initial_weights:
                parent_rows = {name: row for row, name in enumerate(parent_names[key])}
                rows = [row for row, name in enumerate(names) if name in parent_rows]
                initial_weights[key][rows] = weights[key][[parent_rows[names[row]] for row in rows]]
                weights[key] = initial_weights[key]
        self.load_state_dict(weights)
