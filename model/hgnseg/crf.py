"""A CRF over B, M, E and S, whose loss and decoder do not step through tokens in Python."""

import numpy as np
import torch
from torch import Tensor, nn

from ..neural.tags import TAG_COUNT, find_best_tags

_LOG_ZERO = -1e4  # a finite value, because -inf would give NaN gradients


class CRF(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # Named as in pytorch-crf, whose weights therefore load.
        self.start_transitions = nn.Parameter(torch.empty(TAG_COUNT).uniform_(-0.1, 0.1))
        self.end_transitions = nn.Parameter(torch.empty(TAG_COUNT).uniform_(-0.1, 0.1))
        self.transitions = nn.Parameter(torch.empty(TAG_COUNT, TAG_COUNT).uniform_(-0.1, 0.1))

    def compute_loss(self, scores: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        """Return the summed negative log-likelihood of [rows, row length, 4] scores.

        Each run of True in a row of `mask` is one sentence.
        """
        padded_mask = nn.functional.pad(mask, (1, 1))
        is_first, is_last = ~padded_mask[:, :-2], ~padded_mask[:, 2:]
        # [rows, row length, previous tag, tag]. A sentence's first matrix ignores the previous
        # tag, so the sentences of a row form one chain whose factors are independent.
        matrices = torch.where(is_first[..., None, None], self.start_transitions, self.transitions)
        matrices = matrices + (scores + is_last[..., None] * self.end_transitions)[:, :, None]
        gold_entries = (tags.roll(1, 1) * TAG_COUNT + tags)[..., None]
        gold_score = (matrices.flatten(2).gather(2, gold_entries)[..., 0] * mask).sum()
        # The sum over paths is a product of matrices in log space. Multiplying neighbours in
        # pairs takes log2(row length) rounds instead of one for each token.
        identity = (1 - torch.eye(TAG_COUNT, device=scores.device)) * _LOG_ZERO
        matrices = torch.where(mask[..., None, None], matrices, identity)
        while matrices.shape[1] > 1:
            if matrices.shape[1] % 2:
                matrices = torch.cat(
                    [matrices, identity.expand(len(mask), 1, TAG_COUNT, TAG_COUNT)], 1
                )
            matrices = (matrices[:, 0::2, :, :, None] + matrices[:, 1::2, None]).logsumexp(3)
        return matrices[:, 0, 0].logsumexp(1).sum() - gold_score

    def get_transitions(self) -> Tensor:
        """Return [6, 4]: the transition matrix, then the start and the end transitions."""
        return torch.vstack([self.transitions, self.start_transitions, self.end_transitions])


def decode_tags(
    scores: np.ndarray, offsets: np.ndarray, transitions: np.ndarray, bonuses: np.ndarray
) -> np.ndarray:
    """Return the best valid tags, for `transitions` from `CRF.get_transitions`."""
    return find_best_tags(
        scores, offsets, transitions[:TAG_COUNT], *transitions[TAG_COUNT:], bonuses
    )
